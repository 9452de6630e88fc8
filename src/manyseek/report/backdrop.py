"""The part of a map that never changes: shaded ground, contours and outlines."""

import math

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image

from manyseek.terrain.grid import Floats
from manyseek.terrain.shading import hillshade
from manyseek.terrain.terrain import Terrain

_SIDE_PIXELS = 1100
_CONTOUR_SAMPLES_A_SIDE = 160
_MOST_CONTOURS = 14
_MOST_CONTOUR_POINTS = 40_000
_LOW, _HIGH, _TREES = np.array([[236, 240, 228], [255, 252, 245], [178, 212, 170]], np.float32)
_SHADOW, _OUTSIDE = np.array([[62, 76, 100], [240, 242, 244]], np.float32)


def backdrop(terrain: Terrain) -> NDArray[np.uint8]:
    """(rows, columns, 3), north first. Ground outside the area is pale, and unknown ground is striped."""
    scale = _SIDE_PIXELS / max(terrain.grid.shape)
    step = math.ceil(1 / scale)
    some = np.s_[step // 2 :: step, step // 2 :: step] if min(terrain.grid.shape) > step else np.s_[:, :]

    def mix(colour: Floats, other: Floats, share: Floats) -> Floats:
        return colour + (other - colour) * np.nan_to_num(share[some].astype(np.float32))[..., None]

    colour = mix(_LOW, _HIGH, (terrain.elevation_m - terrain.lowest_m) / max(_relief_m(terrain), 1))
    colour = mix(colour, _TREES, terrain.canopy)
    colour = mix(colour, _SHADOW, 1.15 * (0.88 - hillshade(terrain)).clip(0, 0.62) ** 1.3)
    colour = mix(colour, _OUTSIDE, 0.55 * ~terrain.area)
    size = max(round(terrain.grid.columns * scale), 1), max(round(terrain.grid.rows * scale), 1)
    picture = np.array(Image.fromarray(colour[::-1].astype(np.uint8)).resize(size, Image.Resampling.BICUBIC))
    # Striped, so that it shows through the belief's colours.
    rows, columns = np.asarray(Image.fromarray(~terrain.known[::-1]).resize(size, Image.Resampling.NEAREST)).nonzero()
    picture[rows, columns] = np.where((rows - columns)[:, None] % 12 < 4, 70, 200)
    return picture


def contour_interval_m(terrain: Terrain) -> int | None:
    """None where the ground is flat."""
    relief_m = _relief_m(terrain)
    intervals_m = 2, 5, 10, 20, 25, 50, 100, 200, 500, 1000
    return next((m for m in intervals_m if m < relief_m <= m * _MOST_CONTOURS), None)


def contours(terrain: Terrain) -> Floats:
    """Rows of x_m and y_m, with a row of NaN between lines."""
    grid, interval_m = terrain.grid, contour_interval_m(terrain)
    step = math.ceil(max(grid.shape) / _CONTOUR_SAMPLES_A_SIDE)
    heights_m = terrain.elevation_m[::step, ::step]
    if interval_m is None or min(heights_m.shape) < 2:
        return np.empty((0, 2))
    x_m, y_m = ((np.arange(0, cells, step) + 0.5) * grid.cell_m for cells in (grid.columns, grid.rows))
    tracer = contourpy.contour_generator(x_m, y_m, heights_m, line_type="Separate")
    first_m = math.ceil(terrain.lowest_m / interval_m) * interval_m
    levels_m = np.arange(first_m, terrain.lowest_m + _relief_m(terrain), interval_m)
    lines = [np.asarray(line) for level_m in levels_m for line in tracer.lines(level_m)]
    return _joined(lines if sum(map(len, lines)) < _MOST_CONTOUR_POINTS else [])  # so many would show only noise


def polygons(terrain: Terrain, outline: shapely.Geometry) -> list[list[Floats]]:
    """Each polygon's rings, the outer one first and anticlockwise, to a twentieth of a cell."""
    parts = shapely.get_parts(shapely.get_parts(shapely.simplify(outline, terrain.grid.cell_m / 20)))
    return [
        [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.orient_polygons(part))]
        for part in parts
        if isinstance(part, shapely.Polygon) and not part.is_empty
    ]


def borders(terrain: Terrain, outline: shapely.Geometry) -> Floats:
    """An outline's rings, in the form of `contours`."""
    return _joined([ring for rings in polygons(terrain, outline) for ring in rings])


def _joined(lines: list[Floats]) -> Floats:
    gap = np.full((1, 2), np.nan)
    return np.concatenate([np.empty((0, 2)), *(part for line in lines for part in (line, gap))])


def _relief_m(terrain: Terrain) -> float:
    return float(np.nanmax(terrain.elevation_m)) - terrain.lowest_m
