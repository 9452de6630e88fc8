"""Every rectangle between some edges of a grid, and sums over all of them."""

from collections.abc import Iterable, Iterator

import numpy as np
from numba import njit

from manyseek.belief.pair_matrix import PairMatrix
from manyseek.mission.route import Waypoint
from manyseek.sensing.observations import Rectangle
from manyseek.terrain.grid import Cells, Floats, Grid

# Rectangles are too many to hold at once, so their values come in a batch for each first row, from the last one up.
# A batch is shaped (last rows, spans of columns).
Batches = Iterator[Floats]


def waypoint_for(grid: Grid, rectangle: Rectangle) -> Waypoint:
    """Go over the middle of a rectangle and read it."""
    x_m = grid.cell_m * (rectangle.first_column + rectangle.end_column) / 2
    y_m = grid.cell_m * (rectangle.first_row + rectangle.end_row) / 2
    return Waypoint(x_m, y_m, dwell=True, rectangle=rectangle)


def any_best(values: Floats, rng: np.random.Generator) -> int:
    """Ties are drawn at random, or robots that know the same would all take the same look."""
    return int(rng.choice(_ties(values, values.max())))


def _ties(values: Floats, best: float) -> Cells:
    return np.flatnonzero(values >= best - 1e-9 * abs(best))


class Rectangles:
    """The edges cut the grid into tiles, and each rectangle is made of whole tiles."""

    def __init__(self, row_edges: Cells, column_edges: Cells) -> None:
        self._row_edges, self._column_edges = row_edges, column_edges
        self._shape = len(row_edges) - 1, len(column_edges) - 1
        firsts, ends = (np.arange(len(column_edges))[:, None] < np.arange(len(column_edges))).nonzero()
        self._spans = column_edges[firsts], column_edges[ends]

    @classmethod
    def of(cls, grid: Grid) -> "Rectangles":
        """All of them: each cell is a tile."""
        return cls(np.arange(grid.rows + 1), np.arange(grid.columns + 1))

    @property
    def tiles(self) -> Cells:
        """Each cell's tile."""
        rows, columns = (np.arange(len(e) - 1).repeat(np.diff(e)) for e in (self._row_edges, self._column_edges))
        return np.add.outer(rows * self._shape[1], columns).ravel()

    def sizes(self) -> Batches:
        """In cells."""
        widths = (self._spans[1] - self._spans[0]).astype(float)
        for row in reversed(range(self._shape[0])):
            yield (self._row_edges[row + 1 :, None] - self._row_edges[row]) * widths

    def sums(self, by_tile: Floats) -> Batches:
        """The total of a value over each rectangle's tiles."""
        values = np.ascontiguousarray(by_tile, float).reshape(self._shape)
        for row in reversed(range(len(values))):
            yield _sums(values[row:])

    def pair_sums(self, by_pair: PairMatrix) -> Batches:
        """The total of a value over each rectangle's pairs of tiles."""
        rows, columns = self._shape
        crossings = np.zeros((rows, columns, columns))
        for row in reversed(range(rows)):
            strip = by_pair.strip(row * columns, (row + 1) * columns)
            yield _pair_sums(strip.reshape(-1, columns, columns), crossings[row:])

    def best(self, scores: Iterable[Floats], rng: np.random.Generator) -> Rectangle:
        """One of those with the highest score."""
        top, leaders = -np.inf, []
        for row, batch in zip(reversed(range(self._shape[0])), scores, strict=True):
            top = max(top, batch.max())
            places = _ties(batch, top)
            leaders.append((np.full(len(places), row), places, batch.ravel()[places]))
        rows, places, values = map(np.concatenate, zip(*reversed(leaders), strict=True))
        chosen = any_best(values, rng)
        row, (more_rows, span) = rows[chosen], divmod(places[chosen], len(self._spans[0]))
        ends = self._row_edges[row], self._row_edges[row + more_rows + 1], self._spans[0][span], self._spans[1][span]
        return Rectangle(*map(int, ends))


@njit(cache=True)
def _sums(values: Floats) -> Floats:
    rows, columns = values.shape
    totals, band = np.empty((rows, columns * (columns + 1) // 2)), np.zeros(columns)
    for last_row in range(rows):
        band += values[last_row]
        span = 0
        for first in range(columns):
            total = 0.0
            for last in range(first, columns):
                total += band[last]
                totals[last_row, span] = total
                span += 1
    return totals


@njit(cache=True)
def _pair_sums(strip: Floats, crossings: Floats) -> Floats:
    """A band of rows grows a row at a time, and a span of columns within it a column at a time.

    strip[r, c, d] is tile (r, c) against tile d of the first row. It is added to `crossings`, which so comes to hold
    tile (r, c) against the tiles of column d in the rows from the first up to r.
    """
    rows, columns = strip.shape[:2]
    totals = np.empty((rows, columns * (columns + 1) // 2))
    band, edges = np.zeros((columns, columns)), np.empty(columns)
    for last_row in range(rows):
        times = 2.0 if last_row else 1.0  # a pair in two rows counts both ways
        for one in range(columns):
            for other in range(columns):
                crossings[last_row, one, other] += times * strip[last_row, one, other]
                band[one, other] += crossings[last_row, one, other]
        for first in range(columns - 1, -1, -1):
            spans = totals[last_row, first * (2 * columns - first + 1) // 2 :]
            spans[0] = edges[first] = total = band[first, first]
            for last in range(first + 1, columns):
                edges[last] += band[first, last] + band[last, first]
                total += edges[last]
                spans[last - first] = total
    return totals
