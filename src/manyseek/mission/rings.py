"""A prior from distance rings round the last known position."""

from collections.abc import Mapping

import numpy as np

from manyseek.terrain.grid import Floats


def share_within(distance_m: Floats, rings_m: Mapping[float, float]) -> Floats:
    """The chance of being within a distance, given each ring's radius by the percentage that it holds.

    From one ring to the next, each further metre holds the same share of what is left; so it goes on beyond the last.
    """
    radii_m = np.array([0.0, *rings_m.values()])
    log_beyond = np.log1p(-np.array([0.0, *rings_m]) / 100)
    tail_per_m = (log_beyond[-1] - log_beyond[-2]) / (radii_m[-1] - radii_m[-2])
    return -np.expm1(np.interp(distance_m, radii_m, log_beyond) + tail_per_m * np.maximum(distance_m - radii_m[-1], 0))


def cell_chances(distance_m: Floats, cell_m: float, rings_m: Mapping[float, float]) -> Floats:
    """The chance of each cell: that of a band one cell wide at its distance, over the number of cells in the band."""
    inner_m, outer_m = np.maximum(distance_m - cell_m / 2, 0), distance_m + cell_m / 2
    band = share_within(outer_m, rings_m) - share_within(inner_m, rings_m)
    return band * cell_m**2 / (np.pi * (outer_m**2 - inner_m**2))
