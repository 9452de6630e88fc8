"""The region methods written out literally, with whole matrices and an inverse for each candidate."""

import itertools

import numpy as np
from scipy import stats

from manyseek.sensing.observations import Rectangle


def all_rectangles(grid):
    rows, columns = (itertools.combinations(range(side + 1), 2) for side in grid.shape)
    return [Rectangle(*band, *span) for band, span in itertools.product(rows, columns)]


def weights_of(grid, rectangles):
    weights = np.zeros((len(rectangles), *grid.shape))
    for row, rectangle in zip(weights, rectangles, strict=True):
        row[rectangle.slices] = rectangle.size**-0.5
    return weights.reshape(len(rectangles), grid.size)


def gain(prior, weights, variances):
    return prior @ weights.T @ np.linalg.inv(np.diag(variances) + weights @ prior @ weights.T)


def posterior(prior, weights, values, variances):
    matrix = gain(prior, weights, variances)
    return matrix @ values, prior - matrix @ weights @ prior


def block_em(weights, values, variances, scales, length):
    """The last posterior of 30 steps and the prior that follows it, over whole blocks, cut down to the real cells."""
    cells = weights.shape[1]
    weights = np.pad(weights, [(0, 0), (0, len(scales) * length - cells)])
    within, blocks = np.eye(length), [slice(first, first + length) for first in range(0, cells, length)]
    for _ in range(30):
        mean, covariance = posterior(np.kron(np.diag(scales), within), weights, values, variances)
        moments = [covariance[block, block] + np.outer(mean[block], mean[block]) for block in blocks]
        scales = np.array([np.trace(np.linalg.inv(within) @ moment) / length for moment in moments])
        within = np.mean([moment / scale for moment, scale in zip(moments, scales, strict=True)], axis=0)
    return mean[:cells], covariance[:cells, :cells], np.kron(np.diag(scales), within)[:cells, :cells]


def loss(prior, weights, values, variances, look_weights, look_variances, sample):
    """E‖sample - m⁺‖² for one more look, which may have several rows."""
    matrix = gain(prior, np.vstack([weights, look_weights]), np.append(variances, look_variances))
    bias = matrix @ np.append(values, look_weights @ sample) - sample
    return bias @ bias + (matrix[:, len(values) :] ** 2 * look_variances).sum()


def spats_decision(grid, weights, values, sigma, scales, length, rng):
    variances = np.full(len(values), sigma**2)
    mean, covariance, prior = block_em(weights, values, variances, scales, length)
    sample = np.maximum(rng.multivariate_normal(mean, covariance), 0)
    return min(
        all_rectangles(grid),
        key=lambda look: loss(prior, weights, values, variances, weights_of(grid, [look]), [sigma**2], sample),
    )


def information(chances, means):
    """The nats that a reading with unit noise tells of which of `means` it has, by numerical integration."""
    values, step = np.linspace(min(means) - 9, max(means) + 9, 4000, retstep=True)
    density = np.asarray(chances) @ stats.norm.pdf(values - np.asarray(means)[:, None])
    return -(density * np.log(density + 1e-300)).sum() * step - stats.norm.entropy()


def target_chances(mission, weights, values, count_shape):
    """The exact chance of a target in each cell, from every possible set of targets."""
    sensor, expected = mission.sensors["sensor"], mission.search.expected_targets
    share, count_prior = (
        mission.expected_targets / expected,
        stats.nbinom(count_shape, 1 / (1 + expected / count_shape)),
    )
    maps = np.array(list(itertools.product([False, True], repeat=mission.grid.size)))
    chances = []
    for occupied in maps:
        count, seen = occupied.sum(), weights[:, occupied]
        spread = sensor.sigma**2 * np.eye(len(values)) + sensor.amplitude_sigma**2 * seen @ seen.T
        prior = count_prior.pmf(count) * np.prod(np.arange(1, count + 1) * share[occupied])
        chances.append(prior * stats.multivariate_normal.pdf(values, sensor.amplitude * seen.sum(axis=1), spread))
    return chances @ maps / sum(chances)
