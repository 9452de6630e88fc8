"""Taking what was flown and seen into the log. Taking it in again changes nothing."""

import hashlib
import math
import time
from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from manyseek.errors import InputError
from manyseek.mission.mission import Mission
from manyseek.mission.team import Drone
from manyseek.report.style import count
from manyseek.sensing.observations import Look, Observation, Sighting
from manyseek.sorties.columns import FIRST_DATE_S
from manyseek.sorties.empty_looks import checked_look
from manyseek.sorties.fleet import aircraft_for, camera_of
from manyseek.sorties.flights import Flight, Frame, flight_of_track, flights_of_photos
from manyseek.sorties.logbook import Flown, Logbook, add_to_logbook, read_logbook
from manyseek.sorties.photos import Photo, read_photo
from manyseek.sorties.sightings import KINDS, SIGHTING_COLUMNS, read_entries
from manyseek.sorties.tracks import HEIGHT_COLUMNS, TRACK_COLUMNS, Heights, Track, read_gpx, read_tlog, track_from_rows
from manyseek.tables import Row, read_table
from manyseek.terrain.coordinates import LatLon
from manyseek.terrain.paths import Point

_PHOTOS, _TABLES = (".jpg", ".jpeg"), (".csv", ".tsv", ".txt")
_TRACK_READERS = {".gpx": read_gpx, ".tlog": read_tlog}
_SAME_FRAME_S, _SAME_FRAME_M = 15.0, 25.0  # two records of one flight may be this far apart


class Receipt(NamedTuple):
    source: str
    added: int  # observations
    text: str  # what was read, or why it was skipped


def ingest(
    mission: Mission,
    log: Path | str,
    paths: Iterable[Path | str],
    *,
    checked: bool = False,
    aircraft: str | None = None,
    heights: Heights | None = None,
    takeoff: LatLon | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> list[Receipt]:
    """Add tracks, photos, lists of sightings and folders of these. If one cannot be used, none is added.

    Footage is evidence only if `checked`: somebody went through all of it, and listed whatever might be a target.
    `takeoff` is where the aircraft took off, if not at the mission's start; a track from the ground shows that itself.
    """
    book = read_logbook(mission, log)
    batch = _Batch(book, checked, aircraft, mission.grid.to_xy(*takeoff) if takeoff else mission.home)
    files, skipped = _files(map(Path, paths))
    photos: dict[Path, dict[Path, Photo]] = defaultdict(dict)
    lists: dict[Path, list[Row]] = {}
    for index, (path, in_folder) in enumerate(files.items()):
        suffix = path.suffix.lower()
        if suffix in _PHOTOS:
            try:
                photos[path.parent][path] = read_photo(path)
            except InputError as error:
                if not in_folder:
                    raise
                # Cards hold panoramas and thumbnails too. Leaving one out can only understate the search.
                skipped.append(Receipt(str(path), 0, f"skipped: {str(error).removeprefix(f'{path}: ')}"))
        elif suffix in _TRACK_READERS:
            batch.add_tracks(path, _TRACK_READERS[suffix](path), heights)
        elif _is_track(path, rows := read_table(path, SIGHTING_COLUMNS | TRACK_COLUMNS)):
            batch.add_tracks(path, [track_from_rows(rows)], heights)
        else:
            lists[path] = rows
        progress((index + 1) / len(files))
    by_name = defaultdict(list)
    for folder, in_it in photos.items():
        batch.add_photos(next(iter(in_it)) if len(in_it) == 1 else folder, list(in_it.values()))
        for path in in_it:
            by_name[path.name.lower()].append(path)
    # Last, so that no flight of this batch comes after them and settles them.
    for path, rows in lists.items():
        batch.add_entries(path, rows, by_name)
    if batch.observations or batch.flights:
        add_to_logbook(mission, Path(log), batch.observations, batch.flights, batch.now_s)
    return batch.receipts + skipped


def _files(paths: Iterable[Path]) -> tuple[dict[Path, bool], list[Receipt]]:
    """Each file, with whether it was only found in a folder; and what the folders hold besides."""
    readable = *_PHOTOS, *_TABLES, *_TRACK_READERS
    files: dict[Path, bool] = {}
    skipped = []
    for path in paths:
        if path.is_dir():
            inside = sorted(file for file in path.rglob("*") if file.is_file() and not file.name.startswith("."))
            wanted = [file for file in inside if file.suffix.lower() in readable and file.suffix.lower() != ".txt"]
            if not wanted:
                raise InputError(f"{path}: this folder holds no tracks, photos or CSV files.")
            files |= dict.fromkeys(wanted, True)
            others = Counter(file.suffix.lower() or "other" for file in set(inside) - set(wanted))
            skipped += [
                Receipt(str(path), 0, f"skipped {count(n, f'{kind} file')}") for kind, n in sorted(others.items())
            ]
        elif not path.is_file():
            raise InputError(f"{path}: there is no such file.")
        elif path.suffix.lower() in (".plan", ".waypoints"):
            raise InputError(f"{path}: a plan says what was meant to be flown. Ingest the flight's track or photos.")
        elif path.suffix.lower() not in readable:
            raise InputError(f"{path}: ingest reads .gpx, .csv and .tlog tracks, DJI .jpg photos and .csv sightings.")
        else:
            files[path] = False
    return files, skipped


def _is_track(path: Path, rows: Sequence[Row]) -> bool:
    if not rows:
        return False
    header = rows[0].header
    has_heights = any(map(header, HEIGHT_COLUMNS))
    if any(row.text("kind").lower() in KINDS for row in rows) or header("sure") or header("radius") or header("x"):
        return False
    if has_heights and header("datetime") and not header("note"):
        return True
    if not has_heights and (header("kind") or header("note") or not header("datetime")):
        return False
    raise InputError(
        f"{path}: this may be a track or a list of sightings. A track has columns for time, position and height, "
        "and none for notes; a list has a column named kind."
    )


class _Batch:
    """What one call adds, held back until every file has been read."""

    def __init__(self, book: Logbook, checked: bool, aircraft: str | None, takeoff: Point) -> None:
        self.now_s = time.time()
        self.observations: list[Observation] = []
        self.flights: list[Flown] = []
        self.receipts: list[Receipt] = []
        self._book, self._mission, self._checked, self._takeoff = book, book.mission, checked, takeoff
        self._aircraft = aircraft
        looks = (o for o in book.observations if isinstance(o.content, Look))
        self._frames = sorted((o.time_s, o.content.pose.x_m, o.content.pose.y_m) for o in looks)  # type: ignore[union-attr]
        self._streams = {(o.author, o.boot) for o in book.observations}

    def add_tracks(self, path: Path, tracks: Sequence[Track], heights: Heights | None) -> None:
        drone = aircraft_for(self._mission, path, self._aircraft)
        for track in tracks:
            with _naming(path):
                flight = flight_of_track(self._mission, camera_of(self._mission, drone), track, heights, self._takeoff)
            self._add_flight(path, drone, flight, f"{np.ptp(flight.track[:, 0]) / 60:.1f} minutes of track")

    def add_photos(self, path: Path, photos: Sequence[Photo]) -> None:
        drone = aircraft_for(self._mission, path, self._aircraft)
        with _naming(path):
            flights = list(flights_of_photos(self._mission, camera_of(self._mission, drone), photos, self._takeoff))
        for flight in flights:
            self._add_flight(path, drone, flight, count(len(flight.frames), "photo"))

    def add_entries(self, path: Path, rows: Sequence[Row], photos: dict[str, list[Path]]) -> None:
        """Each is dated as it is logged, in the order of the rows: after every flight that is known so far."""
        time_s = max(self.now_s, *(o.time_s for o in (*self._book.observations, *self.observations)), 0)
        kinds, known, remarks = Counter[str](), 0, []
        for kind, content, line, identity in read_entries(self._mission, rows, photos, self._takeoff):
            stream = "people", _number_for(identity)
            if content is None:
                remarks.append(f"the {kind} on line {line} is OUTSIDE the search area, and no plan will go there")
            elif stream in self._streams:
                known += 1
            else:
                self._streams.add(stream)
                kinds[kind] += 1
                self.observations.append(Observation(*stream, 0, time_s + 1e-3 * kinds.total(), content))
        parts = [", ".join(count(number, kind) for kind, number in kinds.items()) or "nothing new"]
        parts += [f"{count(known, 'row')} in the log already"] * bool(known)
        self.receipts.append(Receipt(str(path), kinds.total(), "; ".join(parts + remarks)))

    def _add_flight(self, path: Path, drone: Drone, flight: Flight, what: str) -> None:
        start_s, end_s = flight.track[[0, -1], 0].tolist()
        if not 0 <= start_s <= end_s < 1e10:
            raise InputError(f"{path}: its times are not those of a flight.")
        thinned = np.r_[0, np.flatnonzero(np.diff(flight.track[:, 0] // 2)) + 1, len(flight.track) - 1]
        flown = Flown(drone.name, path.name, self._checked, flight.track[np.unique(thinned)].round(2).tolist())
        twins = [
            f for f in (*self._book.flights, *self.flights) if f.checked >= flown.checked and flown.is_same_flight(f)
        ]
        looks, remarks = [], list(flight.remarks)
        if self._checked:
            frames = [frame for frame in flight.frames if not self._holds(frame)]
            # No flight may settle a sighting made during it. With the clock wrong, that could be any sighting.
            until_s = math.inf if end_s > self.now_s else end_s
            spared = self._sighted_cells(0.0 if end_s > self.now_s else start_s, until_s)
            seen = ((f, checked_look(self._mission, drone.sensor, f.camera, f.pose, spared)) for f in frames)
            looks = [(frame.time_s, look) for frame, look in seen if look]
            if spared and end_s > self.now_s:
                remarks.append("it ends after this computer's clock, so it settles no sighting")
            elif start_s < FIRST_DATE_S:
                remarks.append("it has no date, so it settles no sighting")
        boot = _number_for(repr([(time_s, look.pose) for time_s, look in looks]))
        for sequence, (time_s, look) in enumerate(looks):
            self.observations.append(Observation(drone.name, boot, sequence, time_s, look))
            insort(self._frames, (time_s, look.pose.x_m, look.pose.y_m))
        if not twins:
            self.flights.append(flown)
        if twins and not looks:
            outcome = "in the log already"
        elif self._checked:
            outcome = f"{count(len(looks), 'look')} added"
        else:
            outcome = "NOT CHECKED, so it counts for nothing until you ingest it with --checked"
        self.receipts.append(Receipt(str(path), len(looks), "; ".join([f"{what} by {drone.name}", outcome, *remarks])))

    def _holds(self, frame: Frame) -> bool:
        first = bisect_left(self._frames, (frame.time_s - _SAME_FRAME_S,))
        end = bisect_right(self._frames, (frame.time_s + _SAME_FRAME_S,))
        return any(
            math.hypot(x - frame.pose.x_m, y - frame.pose.y_m) < _SAME_FRAME_M for _, x, y in self._frames[first:end]
        )

    def _sighted_cells(self, from_s: float, until_s: float) -> list[int]:
        cells: set[int] = set()
        for observation in self._book.observations:
            if isinstance(sighting := observation.content, Sighting) and from_s <= observation.time_s <= until_s:
                cells.update(self._mission.grid.cells_within(sighting.x_m, sighting.y_m, sighting.radius_m).tolist())
        return sorted(cells)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _number_for(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest())
