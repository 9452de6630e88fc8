"""The named shapes of a map, and how users pick among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from manyseek.errors import InputError, unknown_name
from manyseek.terrain.notes import counted, listed

POINT, LINE, POLYGON = "point", "line", "polygon"

_MOST_CHOICES_LISTED = 40


@dataclass(frozen=True)
class Feature:
    """A valid geometry of one kind, in longitude and latitude."""

    name: str
    folder: str
    geometry: BaseGeometry
    repaired: bool = False

    @property
    def kind(self) -> str:
        return (POINT, LINE, POLYGON)[shapely.get_dimensions(self.geometry)]

    def is_called(self, name: str) -> bool:
        return plain_name(name) in (plain_name(self.name), plain_name(self.folder))

    def filled(self, gap_share: float = 0.0) -> "Feature":
        """A line that ends within `gap_share` of its length from its start becomes a polygon, as GPX has none."""
        if self.kind != LINE:
            return self
        lines = [shapely.get_coordinates(line) for line in shapely.get_parts(self.geometry)]
        gap = gap_share * self.geometry.length
        if not all(len(line) >= 4 and np.hypot(*(line[0] - line[-1])) <= gap for line in lines):
            return self
        inside = shapely.union_all([enclosed(shapely.Polygon(line)) for line in lines])
        return self if inside.is_empty else replace(self, geometry=inside)


@dataclass(frozen=True)
class MapFile:
    path: Path
    features: Sequence[Feature]
    shapeless: int  # entries with nothing to draw, such as folders and base layers

    def named(self, names: Sequence[str]) -> list[Feature]:
        """The features with these names or in these folders, or all of them if no name is given."""
        choices = {name for feature in self.features for name in (feature.name, feature.folder) if name}
        for name in names:
            if not any(feature.is_called(name) for feature in self.features):
                error = str(unknown_name("name", name, choices))
                short = error if len(choices) <= _MOST_CHOICES_LISTED else error.partition(" Choose from")[0]
                raise InputError(f"{self.path}: {short}")
        return [feature for feature in self.features if not names or any(map(feature.is_called, names))]

    def taken(self, used: Sequence[Feature], purpose: str) -> str:
        names = listed(feature.name for feature in used if feature.name)
        text = f"{self.path.name}: read {tally(used)}{f' ({names})' if names else ''} as {purpose}."
        repaired = listed(feature.name for feature in used if feature.repaired)
        return text + (f" Repaired where the outline crosses itself: {repaired}." if repaired else "")

    def skipped(self, used: Sequence[Feature]) -> str:
        taken = set(map(id, used))
        others = [feature for feature in self.features if id(feature) not in taken]
        text = f" Skipped {tally(others)}, as not chosen or not outlines." if others else ""
        return text + (f" Skipped {counted(self.shapeless, 'item')} with no usable shape." if self.shapeless else "")


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    return " ".join(name.casefold().split())


def enclosed(geometry: Any) -> Any:
    """A valid geometry with all that an outline encloses, even where it loops over itself."""
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)


def tally(features: Sequence[Feature]) -> str:
    kinds = [feature.kind for feature in features]
    return (
        ", ".join(counted(kinds.count(kind), kind) for kind in (POLYGON, LINE, POINT) if kind in kinds) or "no shapes"
    )
