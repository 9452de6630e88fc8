"""NATS as its paper writes it, with whole matrices and an inverse for each candidate."""

import numpy as np


def sensing_matrix(cells, size):
    return np.eye(size)[np.asarray(cells, int)]


def posterior(size, cells, scores, variances, em_steps=30, a=0.1, b=1.0):
    """The mean, the covariance, and the prior variances that gave them."""
    x, noise = sensing_matrix(cells, size), np.diag(1 / np.asarray(variances))
    following = np.full(size, 1e8)
    for _ in range(em_steps):
        gamma = following
        covariance = np.linalg.inv(x.T @ noise @ x + np.diag(1 / gamma))
        mean = covariance @ x.T @ noise @ scores
        following = (np.diag(covariance) + mean**2 + 2 * b) / (1 + 2 * a)
    return mean, covariance, gamma


def support(values):
    return np.round(values) > values.max() / 2


def losses(looks, sample, gamma, cells, scores, variances, norm=1):
    result = []
    for look in range(len(looks)):
        entries = slice(looks.starts[look], looks.starts[look + 1])
        x = sensing_matrix(np.append(cells, looks.cells[entries]), len(sample))
        noise = np.diag(np.append(1 / np.asarray(variances), looks.precisions[entries]))
        readings = np.append(scores, sample[looks.cells[entries]])
        mean = np.linalg.inv(x.T @ noise @ x + np.diag(1 / gamma)) @ (x.T @ noise @ readings)
        result.append(np.linalg.norm(mean - sample, norm) + 0.01 * (support(mean) != support(sample)).any())
    return np.array(result)


def decide(looks, pose, size, cells, scores, variances, rng, travel_weight=0.1):
    """One whole decision, from the readings to the index of a look."""
    mean, covariance, gamma = posterior(size, cells, scores, variances)
    drawn = np.maximum(mean + np.linalg.cholesky(covariance) @ rng.standard_normal(size), 0)
    loss = losses(looks, (drawn > drawn.max() / 2).astype(float), gamma, cells, scores, variances)
    distances_m = looks.distances_m(pose)
    return int((loss / loss.mean() + travel_weight * distances_m / distances_m.mean()).argmin())
