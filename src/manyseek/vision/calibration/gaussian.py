"""The one-sided Gaussian that best explains a detector's scores on targets."""

import numpy as np
from scipy.optimize import minimize

from manyseek.sensing.detector import RANGE_BINS, SCORE_STEPS, GaussianDetector, range_bins
from manyseek.terrain.grid import Cells, Floats


def fit_gaussian(steps: Cells, ranges_m: Floats, floor: float, with_misses: bool) -> GaussianDetector:
    """By maximum likelihood. Step 0 is a miss; without misses, the fit allows for the scores lost under the floor."""
    counts = np.zeros((RANGE_BINS, SCORE_STEPS + 1))
    np.add.at(counts, (range_bins(ranges_m), steps), 1 / len(steps))
    seen, typical_m = counts.nonzero(), float(ranges_m.mean())

    def detector(values: Floats) -> GaussianDetector:
        sigma, sigma_growth, miss, miss_growth = (*values.tolist(), 0.0, 0.0)[:4]
        return GaussianDetector(
            sigma=sigma,
            sigma_per_m=min(sigma_growth / typical_m, 1),
            floor=floor,
            miss=miss,
            miss_per_m=miss_growth / typical_m,
        )

    def surprise(values: Floats) -> float:
        return -float(counts[seen] @ np.log(target_chances(detector(values), with_misses)[seen]))

    count = 4 if with_misses else 2
    return detector(minimize(surprise, np.full(count, 0.1), bounds=[(0, 1)] * count, method="SLSQP", tol=1e-8).x)


def target_chances(detector: GaussianDetector, with_misses: bool) -> Floats:
    """By range bin and score step. Without misses, they are the chances given that the target was reported."""
    chances = np.maximum(detector.score_chances(1.0)[1], 1e-30)
    return chances if with_misses else chances / chances[:, 1:].sum(axis=1, keepdims=True)
