"""Shapes on the search grid."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from rasterio.features import rasterize
from shapely.geometry.base import BaseGeometry

from manyseek.errors import InputError
from manyseek.terrain.coordinates import LatLon
from manyseek.terrain.grid import Grid, Mask

MAX_SPAN_DEG = 5.0  # of an area; shapes are also cut off this far from the grid, where its projection still holds
_LONGEST_EDGE_DEG = 0.02  # a longer edge bends between degrees and metres


@lru_cache(maxsize=32)  # a grid keeps its projection, which is slow to set up
def grid_at(place: LatLon) -> Grid:
    """A grid of no size, to measure in metres from a place."""
    return Grid(0, 0, 1.0, *place)


def to_local(geometry: Any, grid: Grid) -> Any:
    """One geometry or a list of them, from longitude and latitude to local metres."""
    lat, lon = grid.center_lat, grid.center_lon
    shapes = np.array(geometry, object, ndmin=1)
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    points[:, 0] += 360 * np.round((lon - shapely.bounds(shapes)[owners, 0]) / 360)
    shapes = shapely.set_coordinates(shapes, points)
    nearby = shapely.box(
        lon - MAX_SPAN_DEG, max(lat - MAX_SPAN_DEG, -90), lon + MAX_SPAN_DEG, min(lat + MAX_SPAN_DEG, 90)
    )
    far = ~shapely.covers(nearby, shapes)
    shapes[far] = shapely.intersection(shapes[far], nearby)
    shapes = shapely.segmentize(shapes, _LONGEST_EDGE_DEG)
    shapes = shapely.make_valid(
        shapely.transform(shapes, lambda x, y: grid.to_xy(y, x), interleaved=False), method="structure"
    )
    return shapes[0] if isinstance(geometry, BaseGeometry) else list(shapes)


def to_degrees(geometry: BaseGeometry, grid: Grid) -> BaseGeometry:
    def convert(x_m: Any, y_m: Any) -> tuple[Any, Any]:
        lat, lon = grid.to_lat_lon(x_m, y_m)
        return lon + 360 * np.round((grid.center_lon - lon) / 360), lat

    return shapely.transform(geometry, convert, interleaved=False)


def square(center: LatLon, size_m: float) -> BaseGeometry:
    """In longitude and latitude."""
    outline = shapely.segmentize(shapely.box(-size_m / 2, -size_m / 2, size_m / 2, size_m / 2), 500)
    return to_degrees(outline, grid_at(center))


def middle_of(shapes: Sequence[BaseGeometry]) -> LatLon:
    """The middle of the box round some shapes, which are in longitude and latitude."""
    west, south, east, north = shapely.total_bounds(shapes)
    if max(east - west, north - south) > MAX_SPAN_DEG:
        raise InputError(
            f"The area spans {max(east - west, north - south):.0f} degrees, far more than a team can search. "
            "Choose a smaller one, or some of its shapes by name."
        )
    return (south + north) / 2, (west + east) / 2


def grid_around(shapes: Sequence[BaseGeometry], cell_m: float) -> Grid:
    """The smallest grid that holds some shapes in longitude and latitude, to a hundredth of a cell."""
    lat, lon = middle_of(shapes)
    for _ in range(2):  # north turns a little as the centre moves
        ruler = grid_at((lat, lon))
        west, south, east, north = shapely.total_bounds(to_local(shapes, ruler))
        lat, lon = ruler.to_lat_lon((west + east) / 2, (south + north) / 2)
    rows, columns = (max(math.ceil(side_m / cell_m - 0.01), 1) for side_m in (north - south, east - west))
    return Grid(rows, columns, cell_m, round(lat, 8), round(lon, 8))


def cells_inside(outline: Any, grid: Grid) -> Mask:
    """The cells whose centres are inside one or several shapes, and at least one for each part, however small."""
    parts = [part for part in shapely.get_parts(outline) if not part.is_empty]
    return _burn([*parts, *shapely.point_on_surface(parts)], grid, all_touched=False)


def cells_touching(shapes: Sequence[BaseGeometry], grid: Grid) -> Mask:
    return _burn([shape for shape in shapes if not shape.is_empty], grid, all_touched=True)


def _burn(shapes: list[BaseGeometry], grid: Grid, all_touched: bool) -> Mask:
    if not shapes:
        return np.zeros(grid.shape, bool)
    burnt = rasterize(shapes, grid.shape, transform=grid.north_up_transform, all_touched=all_touched, dtype="uint8")
    return burnt[::-1] > 0
