"""The CSV in which people list sightings, confirmations, rejections and clues."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from manyseek.errors import InputError
from manyseek.mission.mission import Mission
from manyseek.sensing.detector import MAX_RANGE_M
from manyseek.sensing.observations import MOST_SURE, Clue, Sighting, Verdict
from manyseek.sensing.sensors import Camera
from manyseek.sorties.columns import POSITION_COLUMNS, metres_in, position_in
from manyseek.sorties.flights import takeoff_altitude_m
from manyseek.sorties.logbook import Outside
from manyseek.sorties.photos import read_photo
from manyseek.tables import Row
from manyseek.terrain.paths import Point
from manyseek.vision.frame import Pinhole
from manyseek.vision.locate import Place, locate_by_terrain

SIGHTING_COLUMNS = {
    **POSITION_COLUMNS,
    "kind": ["status", "verdict", "result", "outcome", "type"],
    "radius": ["radius_m", "radius_ft", "error_radius", "error_m"],
    "sure": ["confidence", "how_sure", "probability", "certainty"],
    "note": ["notes", "comment", "comments", "description"],
    "photo": ["image", "file"],
    "x": ["x_px", "pixel_x"],
    "y": ["y_px", "pixel_y"],
}
KINDS = {
    **dict.fromkeys(["sighting", "sighted", "seen", "lead"], "sighting"),
    **dict.fromkeys(["confirmed", "confirm", "confirmation", "found"], "confirmation"),
    **dict.fromkeys(["rejected", "reject", "rejection", "false alarm"], "rejection"),
    "clue": "clue",
}
_RADII_M = {"sighting": 20.0, "confirmation": 0.0, "rejection": 30.0, "clue": 200.0}
_SURE_WORDS = {
    **dict.fromkeys(["low", "possible", "possibly", "maybe", "unsure"], 0.2),
    "medium": 0.5,
    **dict.fromkeys(["probable", "probably", "likely"], 0.7),
    "high": 0.8,
    **dict.fromkeys(["certain", "sure", "definite"], 1.0),
}
_MOST_RADIUS_M = 5000
_MISTYPED_BEYOND_M = 5000  # from the map
_COMPASS_ERROR = math.radians(5)  # a drone's heading, which its gimbal inherits


class Entry(NamedTuple):
    kind: str
    content: Sighting | Verdict | Clue | Outside
    line: int
    identity: str  # the same whenever this row is read, even with its note edited or the file saved anew


def read_entries(
    mission: Mission, rows: Sequence[Row], photos: Mapping[str, list[Path]], takeoff: Point
) -> Iterator[Entry]:
    """`photos` are looked in, by file name in lower case, for one that is not beside the CSV."""
    repeats: Counter[str] = Counter()
    for row in rows:
        if (kind := KINDS.get(row.text("kind").lower() or "sighting")) is None:
            raise row.error(f"{row.text('kind')!r} is not a kind. Write sighting, confirmed, rejected or clue.")
        if re.fullmatch(r"(lead )?l ?\d+", row.text("position").lower()):
            raise row.error(f"give the position of {row.text('position')}, since leads are numbered anew each time.")
        if "photo" in row and not ("lat" in row or "position" in row):
            x_m, y_m, radius_m = _in_photo(mission, row, photos, takeoff)
            radius_m = max(radius_m, _RADII_M[kind])
            where = f"{PureWindowsPath(row.text('photo')).name.lower()} {row.number('x'):.0f} {row.number('y'):.0f}"
        else:
            lat, lon = position_in(row)
            (x_m, y_m), radius_m, where = mission.grid.to_xy(lat, lon), _RADII_M[kind], f"{lat:.5f} {lon:.5f}"
        if "radius" in row and not 0 <= (radius_m := metres_in(row, "radius")) <= _MOST_RADIUS_M:
            raise row.error(f"the radius must be from 0 to {_MOST_RADIUS_M} m.")
        grid = mission.grid
        off_m = max(-x_m, -y_m, x_m - grid.width_m, y_m - grid.height_m)
        if not off_m <= _MISTYPED_BEYOND_M:
            raise row.error(f"{where} is far from the mission's map. Check the order and signs of its numbers.")
        sure, note = _sure(row), row.text("note")[:200]
        content: Sighting | Verdict | Clue | Outside
        if off_m > 0 or (kind == "sighting" and not mission.expected_targets[grid.cell_at(x_m, y_m)]):
            content = Outside(kind, *(round(float(angle), 6) for angle in grid.to_lat_lon(x_m, y_m)))
        elif kind == "sighting":
            content = Sighting(x_m, y_m, radius_m, sure, note)
        elif kind == "clue":
            content = Clue(x_m, y_m, radius_m, note=note)
        else:
            content = Verdict(x_m, y_m, kind == "confirmation", radius_m, note)
        clock = re.search(r"(\d{1,2}):(\d\d)", row.text("datetime"))
        identity = (
            f"{kind} {where} {radius_m * ('radius' in row):.0f} {sure:.2f} {clock and (int(clock[1]) % 12, clock[2])}"
        )
        repeats[identity] += 1
        yield Entry(kind, content, row.line, f"{identity} {repeats[identity]}")


def _sure(row: Row) -> float:
    if "sure" not in row:
        return 0.5
    sure = _SURE_WORDS.get(row.text("sure").lower()) or row.number("sure")
    if sure >= 10 or ("%" in row.header("sure") and "%" not in row.text("sure") and sure >= 1):
        sure /= 100
    if not 0 < sure <= 1:
        raise row.error(f"write how sure as a share, such as 0.6 or 60%, not {row.text('sure')!r}.")
    return min(sure, MOST_SURE)


def _in_photo(mission: Mission, row: Row, photos: Mapping[str, list[Path]], takeoff: Point) -> Place:
    written = PureWindowsPath(row.text("photo"))
    beside = row.source.path.parent / written.as_posix()
    paths = [beside] if beside.is_file() else photos.get(written.name.lower(), [])
    if len(paths) != 1:
        trouble = "more than one of the photos has that name" if paths else "there is no such photo"
        raise row.error(f"{written.as_posix()}: {trouble}. Give its path from the CSV's folder.")
    photo = read_photo(paths[0])
    if "x" not in row or "y" not in row:
        raise row.error("a place in a photo needs x and y, in pixels from its top left corner.")
    across, down = np.divide([row.number("x"), row.number("y")], photo.size_px)
    if not (0 <= across <= 1 and 0 <= down <= 1):
        raise row.error(f"x and y lie outside the photo, which is {photo.size_px[0]} by {photo.size_px[1]} pixels.")
    try:
        pose = photo.pose(mission, takeoff_altitude_m(mission, takeoff))
    except InputError as error:
        raise row.error(str(error)) from None
    pinhole = Pinhole(photo.lens_on(Camera(range_m=MAX_RANGE_M)), pose)
    if (place := locate_by_terrain(pinhole, mission.terrain, np.array([across, down, across, down]))) is None:
        raise row.error(
            f"that pixel shows sky, or ground that is unknown or more than {MAX_RANGE_M:g} m away. "
            "Give your best guess at its position, with a radius."
        )
    away_m = math.hypot(place.x_m - pose.x_m, place.y_m - pose.y_m)
    return place._replace(radius_m=math.hypot(place.radius_m, away_m * _COMPASS_ERROR))
