"""The probability that each mode is in use at all, by expectation propagation."""

import math

import numpy as np
from numba import njit

from emlib.methods.activity_weights import Problem

USE = 0.3


def relevance(problem: Problem, variance: float) -> np.ndarray:
    """One probability per mode."""
    A, H = problem.modes, problem.information
    per_sample = 0.6 * problem.rank
    share = min(per_sample / len(A) / USE, 0.9)
    scale = 1.5 * problem.size / per_sample
    means = np.outer(0.8 * share * USE * scale, np.ones(len(A)))
    variances = np.outer(share * USE * scale**2, np.ones(len(A)))
    identity, found = np.eye(A.shape[1]), np.empty(len(A))
    slack = (0.03 * problem.size[:, None, None]) ** 2 * identity * np.sum(A**2) / len(A)
    for _ in range(25):
        inverse = np.linalg.inv(H @ (problem.covariance(variances) + slack) + variance * identity)
        dual = inverse @ (problem.target[..., None] - H @ (means @ A)[..., None])
        _update(
            problem.quadratic(inverse @ H),
            dual[..., 0] @ A.T,
            scale,
            share,
            means,
            variances,
            found,
        )
    return found


@njit(cache=True, fastmath=True, error_model="numpy")
def _update(
    curvature: np.ndarray,
    slope: np.ndarray,
    scale: np.ndarray,
    share: float,
    means: np.ndarray,
    variances: np.ndarray,
    found: np.ndarray,
) -> None:
    samples = len(scale)
    work = np.empty((5, samples))
    for j in range(len(found)):
        odds = math.log(share / (1 - share))
        for i in range(samples):
            keep = 1 / max(1 - variances[i, j] * curvature[i, j], 1e-9)
            precision = curvature[i, j] * keep
            shift = (slope[i, j] + means[i, j] * curvature[i, j]) * keep
            width = (precision + scale[i] ** -2) ** -0.5
            z = shift * width
            c = min(max(z, -20.0), 8.0)
            mills = math.erfc(-c / 2**0.5) * math.exp(c * c / 2)
            hazard = (2 / math.pi) ** 0.5 / mills
            ratio = USE * mills * width / scale[i]
            odds += math.log(1 - USE + ratio)
            work[0, i], work[1, i], work[2, i] = precision, shift, ratio / (1 - USE + ratio)
            work[3, i], work[4, i] = (
                width * (max(z, c) + hazard),
                width**2 * (1 - hazard * (c + hazard)),
            )
        found[j] = 1 / (1 + math.exp(-max(odds, -60.0)))
        for i in range(samples):
            precision, shift, on = work[0, i], work[1, i], found[j] * work[2, i]
            mean = on * work[3, i]
            spread = on * (work[4, i] + (1 - on) * work[3, i] ** 2)
            site = spread / max(1 - precision * spread, spread / (2 * scale[i] ** 2))
            means[i, j] += 0.4 * (mean + site * (mean * precision - shift) - means[i, j])
            variances[i, j] += 0.4 * (site - variances[i, j])
