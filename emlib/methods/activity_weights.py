"""Non-negative weights that fit the samples as closely as their noise warrants, and that noise.

A sample's weights t stay near a prior guess p, in the sense of relative entropy:

    minimise  ‖x − tE‖² / 2σ²  +  Σⱼ (tⱼ log(tⱼ / pⱼ) − tⱼ) / θ

The problem is strictly convex, so its solution does not depend on the order of the modes. It has
the form tⱼ = pⱼ exp(u·eⱼ), which leaves Newton's method only the few coordinates of u to find.
"""

from typing import NamedTuple

import numpy as np

from emlib.methods.activity_problem import Problem, Span, times

# θ as a share of the sample's size: the weight that one mode may readily gain.
SPREAD = 0.4
# A wider θ, for estimating the noise, lest a poor prior guess be taken for noise.
WIDE_SPREAD = 10.0
# Tables and modes are rounded: no noise is taken to be below this share of a typical flux.
LEAST_NOISE = 1e-4
# The gain in log-likelihood that it takes to believe that the noise grows with the flux.
EVIDENCE = 5.0
MAX_STEPS = 200


class Noise(NamedTuple):
    """A cell has the variance `variance` × (1 + (flux / `knee`)²) / trust²."""

    variance: float
    freedom: float  # the degrees of freedom behind the estimate
    knee: float = np.inf


class _Newton:
    def __init__(self, problem: Problem, prior: np.ndarray, spread: float) -> None:
        self.problem, self.spread = problem, spread
        self.dual = np.zeros_like(problem.target)
        # The logarithms of the weights, as shares of each sample's size.
        self.logs = np.tile(np.log(prior / (prior @ problem.span.counts)), (len(self.dual), 1))

    def weights(self) -> np.ndarray:
        # The floor keeps clear of subnormal numbers, which are very slow.
        return np.exp(np.maximum(self.logs, -200)) * self.problem.size[:, None]

    def step(self, variance: float) -> float:
        """Move, and return the largest mean squared change in a sample's log weights."""
        problem, span, size = self.problem, self.problem.span, self.problem.size
        weights, ridge = self.weights(), (variance / (self.spread * size))[:, None]
        fit, covariance = span.mean(weights), span.covariance(weights)
        inverse = np.linalg.inv(problem.information @ covariance + ridge[..., None] * span.identity)
        step = times(inverse, problem.pull(fit) - ridge * self.dual)
        change = step @ span.modes.T
        # The quadratic model holds while no weight that matters grows more than e^1.5 times.
        room = np.maximum(-np.log(span.counts.sum()) - self.logs, 0) + 1.5
        length = 1 / np.maximum((change / room).max(axis=1, keepdims=True), 1)
        self.dual += length * step
        self.logs += length * change
        moved = times(covariance, step)
        self.fluxes = (fit + moved) @ span.axes
        self.parameters = step.size - ridge[:, 0] @ np.trace(inverse, axis1=1, axis2=2)
        return max(np.max(np.sum(step * moved, axis=1) / size), 1 - length.min())


def fit_weights(problem: Problem, prior: np.ndarray) -> np.ndarray:
    """Samples × modes. `prior` holds the modes' expected shares, up to a factor."""
    newton = _Newton(problem, prior, SPREAD)
    for _ in range(MAX_STEPS):
        if newton.step(problem.variance) < 1e-9:
            break
    return newton.weights()


def estimate_noise(span: Span, values: np.ndarray, trust: np.ndarray, may_grow: bool) -> Noise:
    """The noise, which if `may_grow` is allowed to be larger in larger fluxes."""
    noise, fluxes = _settle_noise(span, values, trust)
    if not may_grow or noise.variance <= _least_variance(values, trust):
        return noise
    measured = trust > 0
    knees = np.sqrt(np.mean(values[measured] ** 2)) * np.r_[np.inf, 2.0 ** np.arange(2, -6, -1)]
    # The first fit smears the errors of large fluxes over the small ones: hence a second look.
    for _ in range(2):
        shapes = 1 + (fluxes[measured] / knees[:, None]) ** 2
        squares = (values - fluxes)[measured] ** 2
        costs = np.log(np.mean(squares / shapes, axis=1)) + np.mean(np.log(shapes), axis=1)
        if noise.freedom / 2 * (costs[0] - costs.min()) < EVIDENCE:
            break
        knee = float(knees[costs.argmin()])
        noise, fluxes = _settle_noise(span, values, discount(span, values, trust, knee))
        noise = noise._replace(knee=knee)
    return noise


def discount(span: Span, values: np.ndarray, trust: np.ndarray, knee: float) -> np.ndarray:
    """Lower the trust in large fluxes, as judged by least squares: a single cell would mislead."""
    if knee == np.inf:
        return trust
    return trust / np.hypot(1, Problem(span, values, trust, 0.0).fluxes / knee)


def _settle_noise(span: Span, values: np.ndarray, trust: np.ndarray) -> tuple[Noise, np.ndarray]:
    """MacKay's fixed point: σ² is the squared residual over the degrees of freedom that are left.

    Those are the cells, less the effective number of parameters of a fit with a flat prior. Noise
    therefore shows not only outside the span of the modes, but also outside their cone, and along
    directions in which they hardly differ.
    """
    least = _least_variance(values, trust)
    variance = 0.1**2 * least / LEAST_NOISE**2
    newton = _Newton(Problem(span, values, trust, variance), np.ones(len(span.modes)), WIDE_SPREAD)
    for _ in range(MAX_STEPS):
        change, previous = newton.step(variance), variance
        freedom = max(np.count_nonzero(trust) - newton.parameters, 1e-9)
        variance = max(np.sum((trust * (values - newton.fluxes)) ** 2) / freedom, least)
        if change < 1e-2 and abs(variance - previous) < 1e-3 * variance:
            break
    return Noise(float(variance), float(freedom)), newton.fluxes


def _least_variance(values: np.ndarray, trust: np.ndarray) -> float:
    return float(LEAST_NOISE**2 * np.sum((trust * values) ** 2) / np.count_nonzero(trust))
