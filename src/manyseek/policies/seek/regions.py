"""`seek` for a region sensor: read the rectangle that tells most about where the targets are."""

import math

import numpy as np

from manyseek.belief.readings import region_sensor
from manyseek.belief.spike_slab import RegionBelief
from manyseek.belief.target_moves import moments
from manyseek.mission.mission import Mission
from manyseek.mission.route import Waypoint
from manyseek.mission.team import Robot
from manyseek.policies.policy import Policy, Situation
from manyseek.policies.rectangles import Rectangles
from manyseek.sensing.observations import Observation, Rectangle
from manyseek.terrain.grid import Floats


class SeekRegions(Policy):
    def __init__(self, mission: Mission, robot: Robot, rng: np.random.Generator, maps: int = 256) -> None:
        super().__init__(mission, robot, rng)
        self._sensor = region_sensor(mission, robot.sensor, "seek with a region sensor")
        self._belief = RegionBelief(mission, rng, maps)
        self._rectangles = Rectangles(mission.grid)
        self._noise = self._count_noise(self._rectangles.sizes)

    def observe(self, observation: Observation) -> None:
        self._belief.add(observation)

    def choose(self, situation: Situation) -> Waypoint:
        grid = self.mission.grid
        _, covariance = moments(self._belief.maps, grid.size)
        for rectangle in self._pending(situation):
            inside = np.zeros(grid.shape)
            inside[rectangle.slices] = 1
            shared = covariance @ inside.ravel()
            covariance -= np.outer(shared, shared / (shared @ inside.ravel() + self._count_noise(rectangle.size)))
        return self._rectangles.waypoint(int((self._rectangles.pair_sums(covariance) / self._noise).argmax()))

    def _count_noise(self, sizes: Floats) -> Floats:
        return np.hypot(sizes * (self._sensor.sigma / self._sensor.amplitude) ** 2, 1 / 12)

    def _pending(self, situation: Situation) -> list[Rectangle]:
        return [
            t.intent[0].rectangle
            for t in situation.teammates.values()
            if t.intent and t.intent[0].rectangle and situation.time_s - t.heard_s < self._sensor.period_s
        ]
