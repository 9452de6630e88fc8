"""Every rectangle of a grid, and sums over all of them at once."""

import numpy as np
from numba import njit

from manyseek.mission.route import Waypoint
from manyseek.sensing.observations import Rectangle
from manyseek.terrain.grid import Floats, Grid


def waypoint_for(grid: Grid, rectangle: Rectangle) -> Waypoint:
    """Go over the middle of a rectangle and read it."""
    x_m = grid.cell_m * (rectangle.first_column + rectangle.end_column) / 2
    y_m = grid.cell_m * (rectangle.first_row + rectangle.end_row) / 2
    return Waypoint(x_m, y_m, dwell=True, rectangle=rectangle)


class Rectangles:
    """Arrays by rectangle run through the spans of rows and, within each, the spans of columns."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._rows, self._columns = np.triu_indices(grid.rows + 1, 1), np.triu_indices(grid.columns + 1, 1)
        self.sizes = np.outer(self._rows[1] - self._rows[0], self._columns[1] - self._columns[0]).ravel()

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Rectangle:
        rows, columns = divmod(index, len(self._columns[0]))
        return Rectangle(*(int(ends[rows]) for ends in self._rows), *(int(ends[columns]) for ends in self._columns))

    def waypoint(self, index: int) -> Waypoint:
        return waypoint_for(self.grid, self[index])

    def sums(self, by_cell: Floats) -> Floats:
        """The total of a value over each rectangle's cells."""
        return _sums(np.ascontiguousarray(by_cell, float).reshape(self.grid.shape)).ravel()

    def pair_sums(self, by_pair: Floats) -> Floats:
        """The total of a symmetric matrix of cells by cells over each rectangle's pairs of cells."""
        return _pair_sums(np.ascontiguousarray(by_pair, float).reshape(*self.grid.shape, *self.grid.shape)).ravel()


@njit(cache=True)
def _sums(values: Floats) -> Floats:
    rows, columns = values.shape
    totals = np.empty(rows * (rows + 1) // 2 * (columns * (columns + 1) // 2))
    index = 0
    for first_row in range(rows):
        band = np.zeros(columns)
        for last_row in range(first_row, rows):
            band += values[last_row]
            for first in range(columns):
                total = 0.0
                for last in range(first, columns):
                    total += band[last]
                    totals[index] = total
                    index += 1
    return totals


@njit(cache=True)
def _pair_sums(values: Floats) -> Floats:
    """A band of rows grows a row at a time, and a span of columns within it a column at a time."""
    rows, columns = values.shape[:2]
    totals = np.empty((rows * (rows + 1) // 2, columns * (columns + 1) // 2))
    # crossings[r, c, d]: cell (r, c) against the cells of column d in the rows from the band's first up to r.
    crossings = np.zeros((rows, columns, columns))
    band, edges = np.empty((columns, columns)), np.empty(columns)
    for first_row in range(rows - 1, -1, -1):
        band[:] = 0
        for last_row in range(first_row, rows):
            times = 1.0 if last_row == first_row else 2.0  # a pair in two rows counts both ways
            for one in range(columns):
                for other in range(columns):
                    crossings[last_row, one, other] += times * values[last_row, one, first_row, other]
                    band[one, other] += crossings[last_row, one, other]
            spans = totals[_span_index(first_row, last_row, rows)]
            for first in range(columns - 1, -1, -1):
                edges[first] = total = band[first, first]
                start = _span_index(first, first, columns)
                spans[start] = total
                for last in range(first + 1, columns):
                    edges[last] += band[first, last] + band[last, first]
                    total += edges[last]
                    spans[start + last - first] = total
    return totals


@njit(cache=True, inline="always")
def _span_index(first: int, last: int, length: int) -> int:
    return first * (2 * length - first + 1) // 2 + last - first
