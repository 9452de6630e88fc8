import numpy as np
import pytest
import shapely
from scipy import ndimage

from manyseek.errors import InputError
from manyseek.terrain.grid import Grid
from manyseek.terrain.paths import Router


@pytest.mark.parametrize("seed", range(8))
def test_a_path_enters_no_blocked_cell_and_ends_at_any_goal_that_can_be_reached(seed):
    rng = np.random.default_rng(seed)
    grid = Grid(40, 50, 10.0)
    blocked = ndimage.gaussian_filter(rng.standard_normal(grid.shape), 1.5) > 0.1
    blocked[0, 0] = False
    walls = shapely.union_all([shapely.box(c * 10, r * 10, c * 10 + 10, r * 10 + 10) for r, c in np.argwhere(blocked)])
    regions, _ = ndimage.label(~blocked)
    router, start = Router(grid, blocked, (5.0, 5.0)), (5.0, 5.0)
    for goal in map(tuple, rng.uniform(0, [500, 400], (10, 2))):
        path = router.path(start, goal)
        assert not shapely.LineString(path).intersects(walls.buffer(-1e-6))
        assert (path[-1] == goal) == (regions.flat[grid.cell_at(*goal)] == regions[0, 0])
        start = path[-1]


def test_a_path_round_a_long_wall_is_nearly_the_shortest():
    grid = Grid(100, 100, 10.0)
    blocked = np.zeros(grid.shape, bool)
    blocked[50, :90] = True
    path = Router(grid, blocked, (105.0, 405.0)).path((105.0, 405.0), (105.0, 605.0))
    assert shapely.LineString(path).length < 1.03 * (2 * np.hypot(795, 95) + 10)


def test_the_grid_measures_true_metres_on_earth():
    from pyproj import Geod

    grid = Grid(100, 100, 20.0, -33.9, 151.2)
    (lat0, lat1), (lon0, lon1) = grid.to_lat_lon([1000, 1000], [0, 2000])
    bearing, _, distance_m = Geod(ellps="WGS84").inv(lon0, lat0, lon1, lat1)
    assert (bearing, distance_m) == pytest.approx((0, 2000), abs=0.01)
    assert grid.to_xy(-33.9, 151.2) == pytest.approx((1000, 1000))


def test_an_oversized_grid_names_a_cell_size_that_fits():
    with pytest.raises(InputError, match="Set cell_m to 11"):
        Grid(20_000, 20_000, 1.0)
