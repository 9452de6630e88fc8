"""The true world, and what a sensor gives when pointed at it."""

from functools import lru_cache

import numpy as np

from manyseek.errors import InputError
from manyseek.mission.mission import Mission
from manyseek.mission.route import Waypoint
from manyseek.mission.team import Robot
from manyseek.runs.run import Truth
from manyseek.sensing.detector import Detector
from manyseek.sensing.observations import Content, Look, RegionReading
from manyseek.sensing.pose import Pose
from manyseek.sensing.sensors import CellSensor, RegionSensor
from manyseek.sensing.sight import SECTORS, sector_of
from manyseek.sim.scenario import Scenario
from manyseek.terrain.grid import Floats

_sampler = lru_cache(maxsize=16)(Detector.sampler)


class World:
    """Targets and look-alikes. Subclass it and replace `sense` to take looks from elsewhere."""

    def __init__(self, mission: Mission, scenario: Scenario, rng: np.random.Generator) -> None:
        self.mission = mission
        self.scenario = scenario
        self.truth = _place(mission, scenario, rng)
        self._hidden_sectors = {
            cell: set(rng.permutation(SECTORS)[: int(SECTORS * mission.hidden_share[cell] + rng.random())].tolist())
            for cell in self.truth.targets
        }
        self._amplitude_deviates = rng.standard_normal(len(self.truth.targets))
        self._occupied = np.zeros(mission.grid.size, bool)
        self._occupied[self.truth.targets + self.truth.lookalikes] = True

    def sense(self, robot: Robot, pose: Pose, waypoint: Waypoint | None, rng: np.random.Generator) -> Content | None:
        """One look by `robot` from `pose`, or None if it gives nothing."""
        sensor = self.mission.sensors[robot.sensor]
        if isinstance(sensor, RegionSensor):
            return self._read_region(robot.sensor, sensor, waypoint, rng)
        return self._look(robot.sensor, sensor, sensor.aim(pose), rng)

    def _look(self, name: str, sensor: CellSensor, pose: Pose, rng: np.random.Generator) -> Look:
        terrain = self.mission.terrain
        cells = sensor.footprint(terrain, pose)
        ranges_m = sensor.ranges_m(terrain, pose, cells)
        like_target = self._occupied[cells]
        for index in like_target.nonzero()[0]:
            cell = int(cells[index])
            if cell in self._hidden_sectors:
                x_m, y_m = terrain.grid.center_of(cell)
                like_target[index] = sector_of(pose.x_m - x_m, pose.y_m - y_m) not in self._hidden_sectors[cell]
            else:
                like_target[index] = ranges_m[index] > sensor.detector.close_range_m
        scores = _sampler(sensor.detector, self.scenario.noise_scale).scores(ranges_m, like_target, rng)
        return Look.of(terrain.grid, name, pose, cells, scores)

    def _read_region(
        self, name: str, sensor: RegionSensor, waypoint: Waypoint | None, rng: np.random.Generator
    ) -> RegionReading | None:
        if waypoint is None or waypoint.rectangle is None:
            return None
        amplitudes = np.zeros(self.mission.grid.shape)
        amplitudes.flat[self.truth.targets] = sensor.amplitude + sensor.amplitude_sigma * self._amplitude_deviates
        signal = amplitudes[waypoint.rectangle.slices].sum() / np.sqrt(waypoint.rectangle.size)
        noise = self.scenario.noise_scale * sensor.sigma * rng.standard_normal()
        return RegionReading(name, waypoint.rectangle, float(signal + noise))


def _place(mission: Mission, scenario: Scenario, rng: np.random.Generator) -> Truth:
    taken: list[int] = []

    def draw(count: int, weights: Floats) -> list[int]:
        free = weights.astype(float)
        free[taken] = 0
        if count > np.count_nonzero(free):
            raise InputError("The scenario has more targets and look-alikes than the prior has cells for.")
        cells = rng.choice(len(free), count, replace=False, p=free / free.sum()).tolist() if count else []
        taken.extend(cells)
        return cells

    if scenario.target_cells is None:
        strays = int(rng.binomial(scenario.targets, scenario.stray_share))
        targets = draw(scenario.targets - strays, mission.target_share)
        targets += draw(strays, mission.terrain.area.ravel().astype(float))
    else:
        targets = list(dict.fromkeys(scenario.target_cells))
        if not all(0 <= cell < mission.grid.size for cell in targets):
            raise InputError(f"target_cells must lie between 0 and {mission.grid.size - 1}.")
        taken.extend(targets)
    return Truth(targets, draw(scenario.lookalikes, mission.target_share))
