"""Readings as the published methods take them: linear in the map, with normal noise."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack, qr
from threadpoolctl import ThreadpoolController

from manyseek.belief import sparse_bayes
from manyseek.errors import InputError
from manyseek.mission.mission import Mission
from manyseek.sensing.observations import Look, Observation, RegionReading
from manyseek.sensing.sensors import RegionSensor
from manyseek.terrain.grid import Floats, Grid

MAX_DENSE_CELLS = 2500  # these methods keep a matrix of cells by cells

# On matrices this small, the thread pools of NumPy's and SciPy's BLAS wait on each other, and are many times slower.
one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


def check_size(grid: Grid, method: str) -> None:
    if grid.size > MAX_DENSE_CELLS:
        raise InputError(
            f"{method} takes up to {MAX_DENSE_CELLS:,} cells, and this grid has {grid.size:,} "
            f"({grid.columns:,} x {grid.rows:,}). Use larger cells or a smaller area."
        )


def region_sensor(mission: Mission, name: str, method: str) -> RegionSensor:
    """The sensor of that name, if `method` can work with it on this mission."""
    sensor = mission.sensors[name]
    if not isinstance(sensor, RegionSensor):
        raise InputError(f'{method} needs a sensor of kind "region", and {name!r} is of kind "{sensor.kind}".')
    check_size(mission.grid, method)
    for other_name, other in mission.sensors.items():
        if isinstance(other, RegionSensor) and _amplitudes(other) != _amplitudes(sensor):
            raise InputError(f"The sensors {name!r} and {other_name!r} must agree on amplitude and amplitude_sigma.")
    return sensor


def _amplitudes(sensor: RegionSensor) -> tuple[float, float]:
    return sensor.amplitude, sensor.amplitude_sigma


class LinearSystem(NamedTuple):
    """values = weights @ map + noise of unit variance."""

    weights: Floats  # (readings, cells)
    values: Floats

    def compressed(self) -> "LinearSystem":
        """A system with the same likelihood and no more rows than cells."""
        count, cells = self.weights.shape
        if count <= cells:
            return self
        triangle = qr(np.column_stack(self), mode="r")[0][:cells]
        return LinearSystem(np.ascontiguousarray(triangle[:, :-1]), triangle[:, -1])

    def solve(self, variances: Floats, values: Floats) -> Floats:
        """The posterior mean given `values`, for independent cells of mean 0 and these prior variances."""
        if not len(values):
            return np.zeros(len(variances))
        scaled = self.weights * np.sqrt(variances)
        return variances * (lapack.dpotrs(_root(scaled @ scaled.T), values, lower=1)[0] @ self.weights)

    def whitened(self, prior_rows: Floats) -> "LinearSystem":
        """Remixed so that the values are independent with unit variance under a prior of covariance S.

        `prior_rows` is `weights @ S`. With (A, z) returned, the posterior is N(S A'z, S - S A'A S).
        """
        if not len(self.values):
            return self
        inverse_root = lapack.dtrtri(_root(prior_rows @ self.weights.T), lower=1, overwrite_c=1)[0]
        weights = blas.dtrmm(1.0, inverse_root, self.weights.T, side=1, lower=1, trans_a=1).T
        return LinearSystem(weights, inverse_root @ self.values)


def _root(signal_covariance: Floats) -> Floats:
    """The lower Cholesky factor of the readings' covariance: the signal's, which is overwritten, plus the noise's."""
    signal_covariance.flat[:: len(signal_covariance) + 1] += 1
    root, failed = lapack.dpotrf(signal_covariance.T, lower=1, overwrite_a=1)
    if failed:
        raise InputError("The region sensor's sigma is too small beside its readings to compute with.")
    return root


class RegionReadings:
    """Collects the region readings among a robot's observations."""

    def __init__(self, mission: Mission) -> None:
        self._mission = mission
        self._readings: list[RegionReading] = []

    def __len__(self) -> int:
        return len(self._readings)

    def add(self, observation: Observation) -> None:
        if isinstance(observation.content, RegionReading):
            self._readings.append(observation.content)

    def system(self, first: int = 0) -> LinearSystem:
        """The readings from number `first` on, each divided by its sensor's noise."""
        grid, readings = self._mission.grid, self._readings[first:]
        weights, values = np.zeros((len(readings), *grid.shape)), np.empty(len(readings))
        for index, reading in enumerate(readings):
            sensor = self._mission.sensors[reading.sensor]
            assert isinstance(sensor, RegionSensor)
            weights[index][reading.rectangle.slices] = 1 / (sensor.sigma * math.sqrt(reading.rectangle.size))
            values[index] = reading.value / sensor.sigma
        return LinearSystem(weights.reshape(len(readings), grid.size), values).compressed()


class CellReadings:
    """Collects camera looks as the published methods take them: two sums for each cell."""

    def __init__(self, mission: Mission) -> None:
        self._mission = mission
        self._looks = 0
        self.precision = np.zeros(mission.grid.size)  # Σ 1/σ²
        self.weighted_score = np.zeros(mission.grid.size)  # Σ y/σ²

    def __len__(self) -> int:
        return self._looks

    def add(self, observation: Observation) -> None:
        if isinstance(observation.content, Look):
            cells, scores, precisions = sparse_bayes.readings(self._mission, observation.content)
            self.precision[cells] += precisions
            self.weighted_score[cells] += precisions * scores
            self._looks += 1
