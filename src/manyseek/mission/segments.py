"""The search manager's segments and their probabilities."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import shapely

from manyseek.errors import InputError
from manyseek.mission.mission import Segment
from manyseek.tables import read_table
from manyseek.terrain.drawing import Drawing
from manyseek.terrain.features import POLYGON, plain_name
from manyseek.terrain.outlines import to_local
from manyseek.terrain.terrain import Terrain

ROUNDING = 0.02  # by which probabilities typed as whole percentages may miss a total of 1

_OUTSIDE_NAMES = ("row", "rest of world", "rest of the world", "outside")
_COLUMNS = {
    "segment": ["name", "region", "title", "sector", "area"],
    "probability": ["poa", "poc", "chance", "prob", "percent", "share", "probability of area"],
}


def read_chances(given: Mapping[str, float] | Path) -> tuple[dict[str, float], float | None]:
    """Each segment's probability, and the probability given for the rest of the world, if any."""
    chances = _from_table(given) if isinstance(given, Path) else dict(given)
    source = f"{given}:" if isinstance(given, Path) else "In prior.segments:"
    if len(set(map(plain_name, chances))) < len(chances):
        raise InputError(f"{source} a segment is listed twice.")
    total = sum(chances.values())
    if abs(total - 100) <= 100 * ROUNDING:
        chances = {name: percent / 100 for name, percent in chances.items()}
    elif total > 1 + ROUNDING:
        raise InputError(
            f"{source} the probabilities add up to {total:g}. As shares they cannot exceed 1; "
            'if they are percentages, write them like "40%".'
        )
    outside = [chances.pop(name) for name in list(chances) if plain_name(name) in _OUTSIDE_NAMES]
    if not sum(chances.values()) > 0:
        raise InputError(f"{source} no segment has a probability above zero.")
    return chances, sum(outside) if outside else None


def _from_table(path: Path) -> dict[str, float]:
    chances: dict[str, float] = {}
    seen = set()
    for row in read_table(path, _COLUMNS, required=_COLUMNS):
        name = row.text("segment")
        if not name or plain_name(name) in seen:
            raise row.error(f"the segment {name!r} is listed twice." if name else "the segment has no name.")
        header = row.header("probability").casefold()
        bare_percent = ("%" in header or "percent" in header) and "%" not in row.text("probability")
        chances[name] = row.number("probability") / (100 if bare_percent else 1)
        if chances[name] < 0:
            raise row.error("a probability cannot be negative.")
        seen.add(plain_name(name))
    return chances


def find_segments(drawing: Drawing, terrain: Terrain, names: list[str]) -> list[Segment]:
    """First the polygons or folders with these names, in order; then the area's other polygons. All lie in the area."""
    if drawing.area_map is None:
        if names:
            raise InputError("prior.segments needs [area] to name a map file, which holds the segments' outlines.")
        return []
    polygons = [feature.filled() for feature in drawing.area_map.features]
    area_map = replace(drawing.area_map, features=[feature for feature in polygons if feature.kind == POLYGON])
    segments = []
    for name in names:
        features = area_map.named([name])
        shapes = to_local([feature.geometry for feature in features], terrain.grid)
        outline = shapely.union_all(shapes).intersection(terrain.area_outline).buffer(0)
        if outline.is_empty:
            raise InputError(
                f"The segment {name!r} has a probability but is not in the area. Add it to names in [area]."
            )
        spelt = features[0].name if plain_name(features[0].name) == plain_name(name) else features[0].folder
        segments.append(Segment(spelt, outline))
    others = [feature for feature in drawing.area if not any(map(feature.is_called, names))]
    uses = Counter(segment.name for segment in segments)
    for feature, outline in zip(others, to_local([f.geometry for f in others], terrain.grid), strict=True):
        name = feature.name or "Segment"
        uses[name] += 1
        segments.append(Segment(name if uses[name] == 1 else f"{name} ({uses[name]})", outline))
    return segments
