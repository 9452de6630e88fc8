"""`latsi`: Laplace Thompson sampling with information gain (Ghods, Banerjee and Schneider, UAI 2021)."""

import math

import numpy as np

from manyseek.belief.linear import one_thread
from manyseek.belief.single_target import from_regions
from manyseek.errors import InputError
from manyseek.mission.mission import Mission
from manyseek.mission.route import Waypoint
from manyseek.mission.team import Robot
from manyseek.policies.laplace_ts import LaplaceTS
from manyseek.policies.policy import Situation
from manyseek.policies.rectangles import waypoint_for
from manyseek.policies.rsi import rectangle_information


class LATSI(LaplaceTS):
    """RSI's information less Laplace-TS's loss, each over its mean. `loss_weight` is the paper's α."""

    name = "latsi"

    def __init__(
        self,
        mission: Mission,
        robot: Robot,
        rng: np.random.Generator,
        sparsity: float = 1.0,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__(mission, robot, rng, sparsity)
        if not 0 <= loss_weight < math.inf:
            raise InputError("The loss_weight of latsi must be a number, 0 or more.")
        self._loss_weight = loss_weight

    @one_thread
    def choose(self, situation: Situation) -> Waypoint:
        system = self.readings.system()
        chance = from_regions(system, self.region_sensor, self.mission.terrain.area.ravel()).chance
        gains = list(rectangle_information(self.rectangles, chance, self.region_sensor))
        losses = list(self.losses(system))
        all_gains, all_losses = (sum(map(np.sum, batches)) or 1 for batches in (gains, losses))
        rewards = map(lambda gain, loss: gain / all_gains - self._loss_weight / all_losses * loss, gains, losses)
        return waypoint_for(self.mission.grid, self.rectangles.best(rewards, self.rng))
