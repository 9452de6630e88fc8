"""Shaded relief, for pictures of the terrain."""

import numpy as np

from manyseek.terrain.grid import Floats
from manyseek.terrain.terrain import Terrain


def hillshade(terrain: Terrain) -> Floats:
    """Brightness from 0 to 1 under a light 45° up in the north-west. Row 0 is south; unknown ground is NaN."""
    heights_m = np.pad(terrain.elevation_m, 1, mode="reflect", reflect_type="odd")
    north, east = np.nan_to_num(np.gradient(heights_m, terrain.grid.cell_m))[:, 1:-1, 1:-1]
    light = (np.sqrt(0.5) + 0.5 * east - 0.5 * north) / np.sqrt(1 + east**2 + north**2)
    return np.where(terrain.known, light.clip(0, 1), np.nan)
