"""How far likely maps disagree on the count of targets in a rectangle, and the search for where they disagree most."""

from collections.abc import Callable, Sequence

import numpy as np
from numba import njit

from manyseek.belief.pair_matrix import PairMatrix
from manyseek.belief.target_moves import Maps
from manyseek.policies.rectangles import Rectangles
from manyseek.sensing.observations import Rectangle
from manyseek.terrain.grid import Cells, Floats, Grid

MOST_TILES = 256  # the work of weighing every rectangle grows as the square of this
_CUTS = 8  # of a larger grid into tiles


class Doubt:
    """What is left once the `known` counts are read, each with its variance of noise, whatever they turn out to be."""

    def __init__(self, grid: Grid, maps: Sequence[Maps], known: Sequence[tuple[Rectangle, float]]) -> None:
        self._grid = grid
        self._counts = np.concatenate([each.counts for each in maps])
        self._cells = np.concatenate([each.occupied for each in maps])
        owners, (rows, columns) = (
            np.arange(len(self._counts)).repeat(self._counts),
            np.divmod(self._cells, grid.columns),
        )
        # What the maps' counts are regressed on: a constant, which takes out the mean, and the known counts.
        regressors = np.ones((len(known) + 1, len(self._counts)))
        for counts, ((first_row, end_row, first_column, end_column), _) in zip(regressors[1:], known, strict=True):
            inside = (first_row <= rows) & (rows < end_row) & (first_column <= columns) & (columns < end_column)
            counts[:] = np.bincount(owners, inside, len(counts))
        moments = regressors @ regressors.T / len(self._counts) + np.diag([0, *(noise for _, noise in known)])
        self._regressors = np.linalg.inv(np.linalg.cholesky(moments)) @ regressors

    def between(self, tiles: Cells) -> PairMatrix:
        """The covariance of the tiles' counts, from each cell's tile."""
        together, explained = _moments(self._counts, tiles[self._cells], tiles.max() + 1, self._regressors)
        return PairMatrix.of(np.ones(1), together, explained)

    def most_telling(self, noise: Callable[[Floats], Floats], rng: np.random.Generator) -> Rectangle:
        """The rectangle whose count has the most variance for its noise, which follows from its size.

        A large grid is cut into tiles several times over. Each cut keeps the edges of the best rectangle so far.
        """
        grid = self._grid
        best = Rectangle(0, grid.rows, 0, grid.columns)
        chance = np.bincount(self._cells, minlength=grid.size).reshape(grid.shape) / len(self._counts)
        unsure = chance * (1 - chance)
        rows = min(grid.rows, max(round(MOST_TILES**0.5), MOST_TILES // grid.columns))
        for _ in range(1 if grid.size <= MOST_TILES else _CUTS):
            row_edges = _edges(unsure.sum(axis=1), rows, best[:2], rng)
            rectangles = Rectangles(row_edges, _edges(unsure.sum(axis=0), MOST_TILES // rows, best[2:], rng))
            variances = rectangles.pair_sums(self.between(rectangles.tiles))
            best = rectangles.best(map(np.divide, variances, map(noise, rectangles.sizes())), rng)
        return best


def _edges(unsure: Floats, parts: int, kept: tuple[int, ...], rng: np.random.Generator) -> Cells:
    """Cut a line into parts, most likely beside what is unsure."""
    if len(unsure) <= parts:
        return np.arange(len(unsure) + 1)
    # The order of arrival in a race is a draw without replacement.
    arrivals = rng.standard_exponential(len(unsure) + 1) / (np.convolve(unsure, [1, 1]) + 1e-9)
    arrivals[[0, -1, *kept]] = 0
    return np.sort(arrivals.argsort()[: parts + 1])


@njit(cache=True)
def _moments(counts: Cells, tiles: Cells, size: int, regressors: Floats) -> tuple[Floats, Floats]:
    """Across the maps, the mean product of two tiles' counts, and of a regressor and a tile's count."""
    together, explained, each = np.zeros((size, size)), np.zeros((len(regressors), size)), 1 / len(counts)
    first = 0
    for index, count in enumerate(counts):
        for one in range(first, first + count):
            for other in range(first, first + count):
                together[tiles[one], tiles[other]] += each
            for row in range(len(regressors)):
                explained[row, tiles[one]] += each * regressors[row, index]
        first += count
    return together, explained
