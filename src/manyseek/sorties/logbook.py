"""All that has been flown and seen in one search, kept in the observation log between commands."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from manyseek.errors import InputError
from manyseek.mission.mission import Mission
from manyseek.runs.store import Note, Store
from manyseek.sensing.observations import Look, Observation
from manyseek.sensing.sensors import Camera

_OWNER = "ingest"


class Flown(NamedTuple):
    aircraft: str
    source: str  # the file's name
    checked: bool
    track: list[list[float]]  # rows of time_s, x_m, y_m and altitude_amsl_m

    def is_same_flight(self, other: "Flown") -> bool:
        """Whether the two were in one place halfway through this one."""
        time_s, *place, _ = self.track[len(self.track) // 2]
        times_s, *path, _ = np.transpose(other.track)
        apart_m = np.hypot(*(np.interp(time_s, times_s, axis) - here for axis, here in zip(path, place, strict=True)))
        return bool(times_s[0] <= time_s <= times_s[-1] and apart_m < 50)


@dataclass(frozen=True)
class Logbook:
    mission: Mission  # with the cameras of aircraft that have since left the team
    observations: list[Observation]
    flights: list[Flown]

    @property
    def unchecked(self) -> list[Flown]:
        checked = [flight for flight in self.flights if flight.checked]
        return [
            flight for flight in self.flights if not flight.checked and not any(map(flight.is_same_flight, checked))
        ]


def default_log(mission_file: Path) -> Path:
    return mission_file.with_suffix(".log.sqlite")


def read_logbook(mission: Mission, path: Path | str) -> Logbook:
    """Empty if there is no log yet."""
    path = Path(path)
    # An ingest that was stopped at once can leave a file with nothing in it, or a journal that empties it.
    if not path.exists() or not path.stat().st_size:
        return Logbook(mission, [], [])
    with _open(mission, path) as store:
        observations, flights = store.observations(), [Flown(*note.data) for note in store.notes("flight")]
        cameras = dict(note.data for note in store.notes("camera"))
    retired = {name: Camera.model_validate_json(text) for name, text in cameras.items() if name not in mission.sensors}
    if retired:
        mission = dataclasses.replace(mission, sensors={**mission.sensors, **retired})
    return Logbook(mission, observations, flights)


def add_to_logbook(
    mission: Mission, path: Path, observations: Sequence[Observation], flights: Sequence[Flown], now_s: float
) -> None:
    """All of it or none of it."""
    sensors = {observation.content.sensor for observation in observations if isinstance(observation.content, Look)}
    notes = [Note("camera", now_s, (name, mission.sensors[name].model_dump_json())) for name in sorted(sensors)]
    with _open(mission, path) as store:
        store.add(observations, now_s, [*notes, *(Note("flight", f.track[0][0], tuple(f)) for f in flights)])


def _open(mission: Mission, path: Path) -> Store:
    try:
        return Store(path, mission.grid, _OWNER)
    except InputError as error:
        advice = " Put the area and cell_m back as they were, or move this log away and ingest the flights again."
        raise InputError(f"{error}{advice if 'another map' in str(error) else ''}") from error
