"""Which modes the samples have in common: a spike-and-slab model, by expectation propagation.

A mode is *relevant* with some small probability. A relevant mode takes part in each sample with
probability `USE`, and then has a half-normal weight; every other weight is zero. The exact
posterior sums over all subsets of modes. Expectation propagation (EP) replaces the prior of each
weight by a Gaussian *site*, and adjusts each site until it gives that weight the mean and variance
that the true prior would give it, with the other sites in place.
"""

import math
from functools import partial

import numpy as np

from emlib.compiled import in_threads, kernel
from emlib.methods.activity.weights import Problem, times

USE = 0.45
# The number of modes expected in a sample, for each dimension that the modes span.
MODES_PER_DIMENSION = 0.6
# EP oscillates when the data are nearly exact, so it allows every sample this relative misfit.
SLACK = 0.03
# The ranking settles long before the sites do. A fixed count keeps the result smooth in the data.
ROUNDS = 14
DAMPING = 0.5
BLOCK = 5_000  # modes that one thread updates at a time


def expected_shares(problem: Problem) -> np.ndarray:
    """Each mode's expected weight, up to a factor: how likely it is, times how large it can be."""
    span, information, size = problem.span, problem.information, problem.size
    per_sample = MODES_PER_DIMENSION * span.rank
    chance = min(per_sample / (USE * span.counts.sum()), 0.9)
    scale = 1.5 * size / per_sample
    means = np.outer(chance * USE * scale * math.sqrt(2 / math.pi), np.ones(len(span.modes)))
    variances = np.outer(chance * USE * scale**2, np.ones(len(span.modes)))
    seen = np.sum(span.axes**2, axis=0) @ span.mean_square
    slack = seen * (SLACK * size[:, None, None]) ** 2 * span.identity
    relevance, starts = np.empty(len(span.modes)), range(0, len(span.modes), BLOCK)
    for _ in range(ROUNDS):
        covariance = span.covariance(variances) + slack
        inverse = np.linalg.inv(information @ covariance + problem.variance * span.identity)
        fit = span.mean(means)
        dual = times(inverse, problem.pull(fit))
        curvature, slope = span.quadratic(inverse @ information), dual @ span.modes.T
        sites = curvature, slope, scale, chance, means, variances, relevance
        list(in_threads(partial(_update_sites, *sites), starts, len(starts)))
    shares = relevance * _ceilings(problem, fit + times(covariance, dual))
    # No mode is ruled out altogether: a sample may yet need it.
    return shares / shares.max() + 1e-9


def _ceilings(problem: Problem, fit: np.ndarray) -> np.ndarray:
    """How much of a mode a the samples have room for: (aᵀΣ⁻¹a)^−½, for their second moment Σ.

    This is Capon's estimate. It sees what lies below `SLACK`: precise samples that mix a few modes
    span just those modes, and leave no room for any other.
    """
    span, samples = problem.span, problem.least_squares(fit)
    noise = problem.variance / np.diag(problem.information.mean(axis=0)).mean()
    moment = samples.T @ samples / len(samples) + 4 * noise * span.identity
    room = span.quadratic(np.linalg.inv(moment)[None])[0]
    # A mode that the measured reactions hardly see could be any size, and gets a usual one.
    return (room + 1 / np.mean(problem.size**2)) ** -0.5


@kernel
def _update_sites(
    curvature: np.ndarray,
    slope: np.ndarray,
    scale: np.ndarray,
    chance: float,
    means: np.ndarray,
    variances: np.ndarray,
    relevance: np.ndarray,
    start: int,
) -> None:
    """One round of EP for a block of modes, in place. The tables are samples × modes."""
    work = np.empty((len(scale), 5))
    for j in range(start, min(start + BLOCK, len(relevance))):
        odds = chance / (1 - chance)
        for i in range(len(scale)):
            # What the data say of this weight t without its site: exp(shift·t − precision·t²/2).
            undo = 1 / max(1 - variances[i, j] * curvature[i, j], 1e-9)
            precision = curvature[i, j] * undo
            shift = (slope[i, j] + means[i, j] * curvature[i, j]) * undo
            # Times the half-normal prior, that is a normal density cut off at zero.
            width = 1 / math.sqrt(precision + 1 / scale[i] ** 2)
            z = min(max(shift * width, -20.0), 8.0)
            mass = math.erfc(-z / math.sqrt(2)) * math.exp(z * z / 2)
            hazard = math.sqrt(2 / math.pi) / mass
            used = USE * mass * width / scale[i]
            odds = min(max(odds * (1 - USE + used), 1e-150), 1e150)
            work[i, 0], work[i, 1], work[i, 2] = precision, shift, used / (1 - USE + used)
            work[i, 3] = width * (max(shift * width, z) + hazard)
            work[i, 4] = width**2 * (1 - hazard * (z + hazard))
        relevance[j] = odds / (1 + odds)
        for i in range(len(scale)):
            precision, shift, on = work[i, 0], work[i, 1], relevance[j] * work[i, 2]
            mean = on * work[i, 3]
            spread = on * (work[i, 4] + (1 - on) * work[i, 3] ** 2)
            # An undecided weight can call for a negative site variance: it gets a wide one.
            site = spread / max(1 - precision * spread, spread / (2 * scale[i] ** 2))
            means[i, j] += DAMPING * (mean + site * (mean * precision - shift) - means[i, j])
            variances[i, j] += DAMPING * (site - variances[i, j])
