"""The size and the kind of the noise, from what no mixture of modes can explain.

Noise is taken to be Gaussian and the same in every cell, unless the residuals show clearly that it
grows with the flux. Then large fluxes get less trust, which is all that the fit knows of.
"""

from typing import NamedTuple

import numpy as np

from emlib.methods.activity.weights import MAX_STEPS, Newton, Problem, Span

# Tables and modes are rounded: no noise is taken to be below this share of a typical flux.
LEAST_NOISE = 1e-4
# The gain in log-likelihood that it takes to believe that the noise grows with the flux.
EVIDENCE = 5.0


class Noise(NamedTuple):
    """A cell has the variance `variance` × (1 + (flux / `knee`)²) / trust²."""

    variance: float
    freedom: float  # the degrees of freedom behind the estimate
    knee: float = np.inf

    def discount(self, span: Span, values: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """Lower the trust in large fluxes, judged by least squares, as one cell would mislead."""
        if self.knee == np.inf:
            return trust
        return trust / np.hypot(1, Problem(span, values, trust, 0.0).fluxes / self.knee)


def estimate_noise(span: Span, values: np.ndarray, trust: np.ndarray, find_kind: bool) -> Noise:
    """The noise. Without `find_kind` `trust` alone sets the cells apart."""
    # The prior is wide, lest its own misfit be taken for noise.
    first = Problem(span, values, trust, 0.01 * _mean_square(values, trust))
    noise = _settle(newton := Newton(first, np.ones(len(span.modes)), spread=10), values, trust)
    if not find_kind or noise.variance <= LEAST_NOISE**2 * _mean_square(values, trust):
        return noise
    measured = trust > 0
    knees = np.sqrt(_mean_square(values, trust)) * np.r_[np.inf, 2.0 ** np.arange(2, -6, -1)]
    # The first fit smears the errors of large fluxes over the small ones: hence a second look.
    for _ in range(2):
        squares = (values - newton.fluxes)[measured] ** 2
        shapes = 1 + (newton.fluxes[measured] / knees[:, None]) ** 2
        costs = np.log(np.mean(squares / shapes, axis=1)) + np.mean(np.log(shapes), axis=1)
        knee = float(knees[costs.argmin()])
        if knee == noise.knee or noise.freedom / 2 * (costs[0] - costs.min()) < EVIDENCE:
            break
        discounted = noise._replace(knee=knee).discount(span, values, trust)
        newton.problem = Problem(span, values, discounted, noise.variance)  # it goes on from here
        noise = _settle(newton, values, discounted)._replace(knee=knee)
    return noise


def _settle(newton: Newton, values: np.ndarray, trust: np.ndarray) -> Noise:
    """MacKay's fixed point: σ² is the squared residual over the degrees of freedom that are left.

    Those are the cells, less the effective number of parameters of a fit with a flat prior. Noise
    therefore shows not only outside the span of the modes, but also outside their cone, and along
    directions in which they hardly differ.
    """
    variance, least = newton.problem.variance, LEAST_NOISE**2 * _mean_square(values, trust)
    for _ in range(MAX_STEPS):
        change, previous = newton.step(variance), variance
        freedom = max(np.count_nonzero(trust) - newton.parameters, 1e-9)
        variance = max(np.sum((trust * (values - newton.fluxes)) ** 2) / freedom, least)
        if change < 1e-2 and abs(variance - previous) < 1e-3 * variance:
            break
    return Noise(float(variance), float(freedom))


def _mean_square(values: np.ndarray, trust: np.ndarray) -> float:
    return float(np.sum((trust * values) ** 2) / np.count_nonzero(trust))
