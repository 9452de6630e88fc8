"""`seek` for robots that travel and see on the way."""

import math

import numpy as np

from manyseek.errors import InputError
from manyseek.mission.mission import Mission
from manyseek.mission.route import Waypoint
from manyseek.mission.team import Hopper, Robot
from manyseek.policies.policy import Policy, Situation
from manyseek.policies.seek.foresight import Sketch, Vehicle, fly, sketch_of, vehicle_of
from manyseek.policies.seek.improve import DRAWS, Outlook, improve
from manyseek.policies.seek.territory import Territories
from manyseek.sensing.observations import Look, Observation
from manyseek.sensing.pose import Pose
from manyseek.sensing.sensors import Camera
from manyseek.terrain.grid import Floats

_HORIZON_WIDTHS = 12  # a plan is this many views long
_FADE = 0.7  # of the horizon: a find this late counts 1/e
_TRUST = 2.0  # of the horizon: a teammate's claim this far ahead counts 1/e
_INTENT_LIFE = 2.0  # horizons: then it expires, in case its author died before flying it
_WORTH_MOVING = 1.3  # how much better distant ground must be
_CELL_VISITS = 500_000  # the work of one decision, whatever the map
_FEWEST_TRIALS = 60
_REPLANS = 7  # in one horizon: every 20 s for a default drone
_SITES = 48


class SeekLegs(Policy):
    """Keeps a plan a few minutes long, improves it at each decision, and announces all of it."""

    replans_on_leads = True

    def __init__(self, mission: Mission, robot: Robot, rng: np.random.Generator) -> None:
        super().__init__(mission, robot, rng)
        if not isinstance(self.sensor, Camera):
            raise InputError(f"{robot.name} travels, so `seek` needs it to carry a camera.")
        self._camera = self.sensor
        self._vehicles_by_level: dict[int, dict[str, Vehicle]] = {}
        self.replan_s = _horizon_s(self._vehicles(0)[robot.name]) / _REPLANS
        self._sketch: Sketch | None = None
        self._territories: Territories | None = None
        self._plan: Floats = np.empty((0, 3))
        self._last_look_s = -math.inf
        self._decided_s = -math.inf
        self._leads: set[int] = set()
        self._hidden_looks = np.zeros(mission.grid.size, np.uint8)

    def observe(self, observation: Observation) -> None:
        look = observation.content
        if observation.author != self.robot.name or not isinstance(look, Look) or look.sensor != self.robot.sensor:
            return
        self._last_look_s = observation.time_s
        promised, (seen, _) = self._camera.footprint(self.mission.terrain, look.pose), look.unpack(self.mission.grid)
        if len(seen) < len(promised):
            hidden = np.setdiff1d(promised, seen, assume_unique=True)
            self._hidden_looks[hidden] += self._hidden_looks[hidden] < 255

    def choose(self, situation: Situation) -> list[Waypoint]:
        vehicles = self._vehicles(situation.noise_level)
        vehicle, pose = vehicles[self.robot.name], situation.pose
        self._sketch = sketch = self._sketch or sketch_of(situation.belief, self._hidden_looks)
        self._territories = self._territories or Territories(situation.belief, self.robot.name, vehicles)
        horizon_s = _horizon_s(vehicle)
        sketch.counters[0] += 1
        sketch.block_weight[:] = self._territories.weights(situation)
        self._claim_for_teammates(situation, sketch, vehicles)

        outlook = Outlook(
            np.array(self.motion.levels_m),
            np.array(situation.levels_m),
            self._sites(situation, horizon_s * vehicle.speed_mps),
            self._first_look_m(situation, vehicle),
            horizon_s,
            _FADE * horizon_s,
        )
        draws = self.rng.random((self._trials(situation, vehicle), DRAWS))
        plan, finds = improve(sketch, vehicle, outlook, self._rest_of_plan(pose), draws)
        self._plan = plan[1:]

        place, rate = self._territories.best_move(situation, sketch.block_weight, horizon_s)
        if rate > _WORTH_MOVING * finds / horizon_s or not len(self._plan):
            self._plan = np.array([[*self.motion.router.nearest_open(*place), np.median(self.motion.levels_m)]])
        return [Waypoint(x_m, y_m, height_m) for x_m, y_m, height_m in self._plan.tolist()]

    def _vehicles(self, noise_level: int) -> dict[str, Vehicle]:
        """The team's travelling cameras. Teammates are taken to have the same conditions as this robot."""
        if noise_level not in self._vehicles_by_level:
            self._vehicles_by_level[noise_level] = {
                robot.name: vehicle_of(self.mission, robot, camera, noise_level)
                for robot in self.mission.team
                if isinstance(camera := self.mission.sensors[robot.sensor], Camera) and not isinstance(robot, Hopper)
            }
        return self._vehicles_by_level[noise_level]

    def _claim_for_teammates(self, situation: Situation, sketch: Sketch, vehicles: dict[str, Vehicle]) -> None:
        pose = situation.pose
        reach_m = _HORIZON_WIDTHS * vehicles[self.robot.name].width_m
        for name, teammate in situation.teammates.items():
            if name not in vehicles or not teammate.intent:
                continue
            vehicle, there = vehicles[name], teammate.pose
            horizon_s = _horizon_s(vehicle)
            apart_m = math.hypot(there.x_m - pose.x_m, there.y_m - pose.y_m)
            expired = situation.time_s - teammate.heard_s > _INTENT_LIFE * horizon_s
            if not expired and apart_m < reach_m + horizon_s * vehicle.speed_mps / 2:
                plan = [(there.x_m, there.y_m, self.mission.motions[name].height_of(there))]
                plan += [(step.x_m, step.y_m, step.height_agl_m) for step in teammate.intent]
                fly(sketch, vehicle, np.array(plan), vehicle.stride_m / 2, horizon_s, _TRUST * horizon_s, 1.0)

    def _trials(self, situation: Situation, vehicle: Vehicle) -> int:
        """How many changes to try. A plan made a moment ago needs few, unless there is a new lead."""
        staleness = min(max((situation.time_s - self._decided_s) / self.replan_s, 0.2), 1.0)
        effort = 1.0 if situation.belief.leads - self._leads else staleness
        self._decided_s, self._leads = situation.time_s, set(situation.belief.leads)
        # A look costs about as much as 30 cells to set up, and a cell three times as much if sight is checked.
        per_look = 30 + (vehicle.width_m / vehicle.lens.cell_m + 2) ** 2 * (3 if vehicle.lens.steepest else 1)
        looks = _horizon_s(vehicle) * vehicle.speed_mps / vehicle.stride_m
        return int(effort * max(_CELL_VISITS / (per_look * looks), _FEWEST_TRIALS))

    def _rest_of_plan(self, pose: Pose) -> Floats:
        x_m, y_m = self.motion.router.nearest_open(pose.x_m, pose.y_m)
        here = x_m, y_m, float(np.clip(self.motion.height_of(pose), self.motion.levels_m[0], self.motion.levels_m[-1]))
        if not len(self._plan):
            return np.array([here])
        arrived = math.dist(self._plan[0, :2], here[:2]) < self.mission.grid.cell_m / 4
        return np.vstack([here, self._plan[int(arrived) :]])

    def _first_look_m(self, situation: Situation, vehicle: Vehicle) -> float:
        since_m = (situation.time_s - self._last_look_s) * vehicle.speed_mps
        return vehicle.stride_m - since_m if 0 <= since_m < vehicle.stride_m else vehicle.stride_m

    def _sites(self, situation: Situation, reach_m: float) -> Floats:
        """Places drawn by their chance of a target, the nearer the more often, with the leads in reach."""
        grid, belief, pose = self.mission.grid, situation.belief, situation.pose
        east, north = self.rng.laplace(0, reach_m / 5, (2, 20 * _SITES))
        columns = ((pose.x_m + east) / grid.cell_m).astype(int).clip(0, grid.columns - 1)
        rows = ((pose.y_m + north) / grid.cell_m).astype(int).clip(0, grid.rows - 1)
        cells = rows * grid.columns + columns
        chances = belief.probability[cells].astype(float)
        ladder = (chances * (chances < self.mission.search.report_at) + 1e-30).cumsum()
        cells = cells[ladder.searchsorted(self.rng.random(_SITES) * ladder[-1])]
        here = pose.x_m, pose.y_m
        leads = sorted(belief.leads, key=lambda cell: (math.dist(here, grid.center_of(cell)), cell))[:4]
        leads = [cell for cell in leads if math.dist(here, grid.center_of(cell)) < reach_m]
        return np.column_stack(grid.center_of(np.concatenate([cells, np.repeat(leads, _SITES // 4).astype(int)])))


def _horizon_s(vehicle: Vehicle) -> float:
    return max(_HORIZON_WIDTHS * vehicle.width_m, 4 * vehicle.stride_m) / vehicle.speed_mps
