import numpy as np
import pytest
from missions import small_mission

from manyseek.errors import InputError
from manyseek.mission.mission import Mission
from manyseek.mission.route import Waypoint
from manyseek.mission.team import Drone, Rover
from manyseek.terrain.grid import Grid
from manyseek.terrain.terrain import Terrain

GRID = Grid(30, 30, 20.0)


def rough_mission(rng):
    elevation = 500 + rng.normal(0, 15, GRID.shape).cumsum(axis=0)
    elevation[12:15, 5:20] = np.nan
    no_go = np.zeros(GRID.shape, bool)
    no_go[20:22, 10:] = True
    return Mission(Terrain.from_elevation(GRID, elevation, no_go=no_go), [Drone(name="d")], (300.0, 10.0))


def random_routes(mission, name, rng):
    motion = mission.motions[name]
    pose = motion.launch_pose(mission.home)
    for _ in range(15):
        route = motion.route(pose, Waypoint(*rng.uniform(-50, 650, 2), rng.uniform(0, 200)))
        yield route
        pose = route.pose_at(rng.uniform(0.3, 1.2) * route.duration_s)


def finely(route):
    times_s = np.linspace(0, route.duration_s, 2000)
    return np.column_stack([np.interp(times_s, route.times_s, axis) for axis in route.points.T])


def cells_under(points):
    return (points[:, 1] // 20).astype(int), (points[:, 0] // 20).astype(int)


@pytest.mark.parametrize("seed", range(5))
def test_a_drone_keeps_its_limits_along_every_leg(seed):
    rng = np.random.default_rng(seed)
    mission = rough_mission(rng)
    for route in random_routes(mission, "d", rng):
        points = finely(route)
        assert (points[:, 2] - mission.terrain.highest_m[cells_under(points)] >= 30 - 1e-3).all()  # NaN fails
        assert not mission.terrain.no_go[cells_under(points)].any()
        steps, seconds = np.diff(route.points, axis=0), np.diff(route.times_s) + 1e-9
        assert (np.abs(steps[:, 2]) <= 3 * seconds).all() and (np.hypot(*steps[:, :2].T) <= 10 * seconds).all()


@pytest.mark.parametrize("tolerance_m", [0, 3, 20])
def test_a_thinned_route_is_never_lower_and_never_much_higher(tolerance_m):
    rng = np.random.default_rng(0)
    kept = every = 0
    for route in random_routes(rough_mission(rng), "d", rng):
        thin = route.thinned(tolerance_m)
        along, thin_along = (np.r_[0, np.hypot(*np.diff(r.points[:, :2], axis=0).T).cumsum()] for r in (route, thin))
        assert thin_along[-1] == pytest.approx(along[-1])
        if along[-1]:
            above_m = np.interp(along, thin_along, thin.points[:, 2]) - route.points[:, 2]
            assert above_m.min() >= -1e-6 and above_m.max() <= tolerance_m + 1e-6
        kept, every = kept + len(thin.points), every + len(route.points)
    assert kept < every / 2 or tolerance_m < 20


def test_a_rover_goes_round_a_cliff():
    elevation = np.full(GRID.shape, 100.0)
    elevation[15, :24] = 130
    mission = Mission(Terrain.from_elevation(GRID, elevation), [Rover(name="r")], (100.0, 100.0))
    motion = mission.motions["r"]
    route = motion.route(motion.launch_pose(mission.home), Waypoint(100, 500))
    assert route.points[-1].tolist() == [100, 500, 101.5]
    assert route.points[:, 2].max() == 101.5


def test_drones_share_no_level():
    levels_m = sorted(level for motion in small_mission(drones=4).motions.values() for level in motion.levels_m)
    assert np.diff(levels_m).min() >= 6 and levels_m[0] >= 40 and levels_m[-1] <= 120


def test_too_many_drones_for_the_slots_is_refused():
    with pytest.raises(InputError, match="no level between 40 and 120 m"):
        small_mission(drones=20)


def test_a_start_in_a_no_go_zone_is_refused():
    with pytest.raises(InputError, match="no-go zone"):
        small_mission(no_go=np.ones((30, 30), bool))
