"""`rsi`: region sensing index (Ma, Garnett and Schneider, AAAI 2017), the look most informative about one target."""

from functools import cache

import numpy as np
from scipy import ndimage

from manyseek.belief.readings import CellReadings, RegionReadings, region_sensor
from manyseek.belief.single_target import NextTarget, from_looks, from_regions
from manyseek.mission.mission import Mission
from manyseek.mission.route import Waypoint
from manyseek.mission.team import Robot
from manyseek.policies.candidates import Candidates
from manyseek.policies.policy import Policy, Situation
from manyseek.policies.rectangles import Rectangles
from manyseek.sensing.observations import Observation
from manyseek.sensing.sensors import RegionSensor
from manyseek.terrain.grid import Cells, Floats

_CHANCE_STEPS = 512
_SIGNAL_STEPS = 128
_CLEAR_SIGNAL = 12.0  # in deviations of the noise: a stronger signal tells no more


def rsi(mission: Mission, robot: Robot, rng: np.random.Generator) -> Policy:
    kind = RegionRSI if isinstance(mission.sensors[robot.sensor], RegionSensor) else CameraRSI
    return kind(mission, robot, rng)


class RegionRSI(Policy):
    def __init__(self, mission: Mission, robot: Robot, rng: np.random.Generator) -> None:
        super().__init__(mission, robot, rng)
        self._sensor = region_sensor(mission, robot.sensor, "rsi")
        self._readings = RegionReadings(mission)
        self._rectangles = Rectangles(mission.grid)

    def observe(self, observation: Observation) -> None:
        self._readings.add(observation)

    def choose(self, situation: Situation) -> Waypoint:
        values = rectangle_information(self._rectangles, self._next_target().chance, self._sensor)
        return self._rectangles.waypoint(_any_best(values, self.rng))

    def estimate(self) -> Cells:
        return self._next_target().declared

    def _next_target(self) -> NextTarget:
        return from_regions(self._readings.system(), self._sensor, self.mission.terrain.area.ravel())


class CameraRSI(Policy):
    """A look is asked whether the target is in its footprint, and answers with the noise of the cell that holds it."""

    def __init__(self, mission: Mission, robot: Robot, rng: np.random.Generator) -> None:
        super().__init__(mission, robot, rng)
        self._readings = CellReadings(mission)
        self._candidates = Candidates(mission, robot)

    def observe(self, observation: Observation) -> None:
        self._readings.add(observation)

    def choose(self, situation: Situation) -> Waypoint:
        looks = self._candidates.offer(situation, self.rng)
        chances = self._next_target().chance[looks.cells]
        inside = looks.totals(chances).repeat(np.diff(looks.starts))
        values = looks.totals(chances / np.maximum(inside, 1e-300) * information(inside, np.sqrt(looks.precisions)))
        return looks.waypoint(_any_best(values, self.rng))

    def estimate(self) -> Cells:
        return self._next_target().declared

    def _next_target(self) -> NextTarget:
        return from_looks(self._readings, self.mission.terrain.area.ravel())


def rectangle_information(rectangles: Rectangles, chance: Floats, sensor: RegionSensor) -> Floats:
    return information(rectangles.sums(chance), sensor.amplitude / sensor.sigma / np.sqrt(rectangles.sizes))


def information(chance: Floats, signal: Floats) -> Floats:
    """The nats that one reading tells of whether a signal, there with `chance` and in units of the noise, is there."""
    place = np.sqrt(chance.clip(0, 1)) * _CHANCE_STEPS, np.minimum(signal / _CLEAR_SIGNAL, 1) * _SIGNAL_STEPS
    return ndimage.map_coordinates(_information_table(), place, order=1, mode="nearest")


@cache
def _information_table() -> Floats:
    """By the root of the chance, which resolves small ones, and by signal. From Gauss-Hermite quadrature."""
    chance = np.linspace(0, 1, _CHANCE_STEPS + 1)[:, None] ** 2
    signal = np.linspace(0, _CLEAR_SIGNAL, _SIGNAL_STEPS + 1)
    noises, weights = np.polynomial.hermite_e.hermegauss(24)
    table = np.zeros((len(chance), len(signal)))
    for noise, weight in zip(noises, weights / weights.sum(), strict=True):
        other = np.exp(signal * (noise - signal / 2))  # the likelihood of the wrong answer over that of the right one
        for right in chance, 1 - chance:
            table -= weight * right * np.log(right + (1 - right) * other)
    return table


def _any_best(values: Floats, rng: np.random.Generator) -> int:
    """Ties are drawn at random, or robots that know the same would all take the same look."""
    return int(rng.choice((values >= values.max() - 1e-9 * abs(values.max())).nonzero()[0]))
