"""What a belief means to a search manager: reports, leads, and ground that is still to be searched."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from manyseek.agent.events import Report
from manyseek.belief.belief import Belief
from manyseek.terrain.grid import Grid

SEARCHED_AT = 0.5  # below this chance of detection, a target would more likely have been missed than found


@dataclass(frozen=True)
class Place:
    cell: int
    x_m: float
    y_m: float
    lat: float
    lon: float
    probability: float

    @classmethod
    def of(cls, belief: Belief, cell: int) -> "Place":
        grid = belief.mission.grid
        x_m, y_m = grid.center_of(cell)
        lat, lon = grid.to_lat_lon(x_m, y_m)
        return cls(cell, x_m, y_m, lat, lon, float(belief.probability[cell]))


@dataclass(frozen=True)
class Find:
    """A report, and what the belief says of it now."""

    place: Place
    status: Literal["reported", "confirmed", "withdrawn", "rejected"]
    first: Report | None  # None if no robot declared it, and only the observations together show it

    @property
    def stands(self) -> bool:
        return self.status in ("reported", "confirmed")


@dataclass(frozen=True)
class Gap:
    cause: str
    area_m2: float
    prior_share: float


def finds(belief: Belief, declared: Sequence[Report] = ()) -> list[Find]:
    """The `declared` reports, one for each place, and then any other place that the belief is sure of."""
    grid, verdicts = belief.mission.grid, belief.evidence.verdict
    result, unclaimed = [], set(belief.found)
    for first in declared:
        # Later looks may move a target on a cell's border next door.
        sure = unclaimed & _around(grid, first.cell)
        unclaimed -= sure
        cell = _likeliest_first(belief, sure)[0] if sure else first.cell
        result.append((cell, first))
    listed = {near for cell, _ in result if cell in belief.found for near in _around(grid, cell)}
    undeclared = [(cell, None) for cell in _peaks(belief, unclaimed, listed)]

    def find(cell: int, first: Report | None) -> Find:
        place = Place.of(belief, cell)
        if verdicts[cell]:
            return Find(place, "confirmed" if verdicts[cell] > 0 else "rejected", first)
        return Find(place, "reported" if belief.found & _around(grid, cell) else "withdrawn", first)

    return [find(cell, first) for cell, first in (*result, *undeclared)]


def lead_cells(belief: Belief) -> list[int]:
    """Likeliest first, one for each place, and none beside a report."""
    reported = {near for cell in belief.found for near in _around(belief.mission.grid, cell)}
    return _peaks(belief, belief.leads, reported)


def ranked_leads(belief: Belief) -> list[Place]:
    return [Place.of(belief, cell) for cell in lead_cells(belief)]


def gaps(belief: Belief) -> list[Gap]:
    """The parts of the area where a target would more likely have been missed than found, by cause."""
    mission, terrain = belief.mission, belief.mission.terrain
    left = belief.detection_chance_by_cell() < SEARCHED_AT
    left[list(belief.leads)] = False
    causes = {
        "Height of the ground unknown": ~terrain.known,
        "In or beside a no-go zone": terrain.no_go,
        "Never in view": ~belief.evidence.by_sector.any(axis=1),
        "In view, but under trees": terrain.canopy >= 0.5,
        "In view, but not well enough": terrain.area,
    }
    result = []
    for cause, applies in causes.items():
        cells = left & applies.ravel()
        left &= ~cells
        if cells.any():
            share = mission.expected_targets[cells].sum() / mission.expected_targets.sum()
            result.append(Gap(cause, np.count_nonzero(cells) * mission.grid.cell_m**2, float(share)))
    return result


def _peaks(belief: Belief, cells: Iterable[int], covered: set[int]) -> list[int]:
    peaks = []
    for cell in _likeliest_first(belief, cells):
        if cell not in covered:
            peaks.append(cell)
            covered |= _around(belief.mission.grid, cell)
    return peaks


def _likeliest_first(belief: Belief, cells: Iterable[int]) -> list[int]:
    return sorted(cells, key=lambda cell: (-belief.evidence.verdict[cell], -belief.probability[cell], cell))


def _around(grid: Grid, cell: int) -> set[int]:
    row, column = divmod(cell, grid.columns)
    columns = range(max(column - 1, 0), min(column + 2, grid.columns))
    return {r * grid.columns + c for r in range(max(row - 1, 0), min(row + 2, grid.rows)) for c in columns}
