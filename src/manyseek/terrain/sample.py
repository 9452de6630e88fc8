"""Real terrain that needs no download: the Jacksboro fault in Tennessee, which Matplotlib ships."""

from typing import Any

import numpy as np
from scipy import ndimage

from manyseek.terrain.grid import Floats, Grid


def sample_elevation(size_m: float, cell_m: float, offset_m: tuple[float, float] = (0, 0)) -> tuple[Grid, Floats]:
    """A square of the model, centred `offset_m` east and north of the model's own centre."""
    from matplotlib import cbook

    model: Any = cbook.get_sample_data("jacksboro_fault_dem.npz")
    north, west = float(model["ymin"]), float(model["xmin"])  # the file's "ymin" is its northern edge
    side = round(size_m / cell_m)
    whole = Grid(side, side, cell_m, (north + float(model["ymax"])) / 2, (west + float(model["xmax"])) / 2)
    grid = Grid(
        side, side, cell_m, *whole.to_lat_lon(whole.width_m / 2 + offset_m[0], whole.height_m / 2 + offset_m[1])
    )
    lat, lon = grid.to_lat_lon(*grid.center_of(np.arange(grid.size)))
    pixels = (north - lat) / model["dy"] - 0.5, (lon - west) / model["dx"] - 0.5
    return grid, ndimage.map_coordinates(model["elevation"].astype(float), pixels, order=1).reshape(grid.shape)


def sample_forest(grid: Grid, share: float, rng: np.random.Generator) -> Floats:
    """Made-up patches of full canopy, a few hundred metres across, over `share` of the grid."""
    density = ndimage.gaussian_filter(rng.standard_normal(grid.shape), 100 / grid.cell_m)
    return (density > np.quantile(density, 1 - share)).astype(np.float32)
