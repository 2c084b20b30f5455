"""How active each flux mode is, from a non-negative decomposition of the samples."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.utils.validation import check_is_fitted

from emlib.methods.activity_problem import Problem, Span, pose
from emlib.methods.activity_relevance import expected_shares
from emlib.methods.activity_weights import discount, estimate_noise, fit_weights
from emlib.methods.mixture import ModeMixture, read_training

RESAMPLES = 40
# Resampling refits this many leading modes one by one, and the rest in groups.
LEADING = 1200
# A resample counts towards a mode's frequency if the mode carries this share of some sample.
NOTABLE = 0.05
# The chance that the noise exceeds the tolerance of `status_` in any cell of the table.
RISK = 0.05


class ModeActivity(ModeMixture):
    """Score every mode by the share of the samples' flux that it carries."""

    def __init__(self, modes: Any) -> None:
        self.modes = modes

    def fit(self, X: Any, y: None = None, deviations: Any = None) -> Self:
        """Decompose the samples. X is samples × reactions, and `deviations` is shaped like it."""
        modes, values, trust = read_training(self.modes, X, deviations)
        span = Span(_unit(modes.to_numpy()), trust.any(axis=0))
        noise = estimate_noise(span, values, trust, may_grow=deviations is None)
        trusted = discount(span, values, trust, noise.knee)
        problem = pose(span, values, trusted, noise.variance)
        prior = expected_shares(problem, noise.variance)
        weights = fit_weights(problem, prior, noise.variance)

        for name in ("stability_", "status_"):
            vars(self).pop(name, None)
        self._noise, self._prior = noise, prior
        self._values, self._trust, self._size = values, trusted, problem.size
        self.loadings_ = modes
        growth = trust[trust > 0] / trusted[trust > 0]
        self.noise_ = float(np.sqrt(noise.variance * np.mean(growth**2)))
        self.activity_ = pd.Series(_activity(problem, weights), modes.index, name="activity")
        samples = X.index if isinstance(X, pd.DataFrame) else None
        self.weights_ = pd.DataFrame(weights / _total(self.components_), samples, modes.index)
        return self

    @cached_property
    def stability_(self) -> pd.DataFrame:
        """Per mode: `low`, `high` and `frequency`."""
        check_is_fitted(self)
        activity, variance = self.activity_.to_numpy(), self._noise.variance
        order = np.argsort(-activity)
        starts = [0]
        while starts[-1] < len(order):
            starts.append(starts[-1] + max(1, 2 * starts[-1] // LEADING))
        counts = np.diff(np.minimum(starts, len(order)))
        chosen = order[starts[:-1]]
        span = Span(_unit(self.components_[chosen]), self._trust.any(axis=0), counts)
        spread = np.sqrt(variance) / np.where(self._trust > 0, self._trust, np.inf)
        rng, scores, found = np.random.default_rng(0), [], []
        for _ in range(RESAMPLES):
            values = self._values + spread * rng.standard_normal(spread.shape)
            problem = pose(span, values, self._trust, variance)
            weights = fit_weights(problem, expected_shares(problem, variance), variance)
            scores.append(_activity(problem, weights))
            found.append((weights.T > NOTABLE * (weights @ counts)).any(axis=1))
        group = np.repeat(np.arange(len(chosen)), counts)[np.argsort(order)]
        low, high = (np.quantile(scores, [0.05, 0.95], axis=0) / activity[chosen])[:, group]
        frequency = np.mean(found, axis=0)[group]
        columns = {"low": low * activity, "high": high * activity, "frequency": frequency}
        return pd.DataFrame(columns, self.activity_.index)

    @cached_property
    def status_(self) -> pd.Series:
        """Per mode: "required", "possible" or "excluded"."""
        from emlib.methods.activity_status import classify

        check_is_fitted(self)
        measured, size = self._trust > 0, self._size[:, None]
        weights, modes = self.weights_.to_numpy(), self.components_
        quantile = -stdtrit(max(self._noise.freedom, 0.5), RISK / 2 / measured.sum())
        tolerance = np.full(measured.shape, np.inf)
        tolerance[measured] = quantile * np.sqrt(self._noise.variance) / self._trust[measured]
        # An outlier must not leave a sample with no feasible mixture, or hardly any.
        tolerance = np.maximum(tolerance, 1.5 * abs(self._values - weights @ modes))
        low, high = (self._values - tolerance) / size, (self._values + tolerance) / size
        status = classify(_unit(modes), low, high, weights * _total(modes) / size)
        return pd.Series(status, self.activity_.index, name="status")

    def _weigh(self, values: np.ndarray, trust: np.ndarray) -> np.ndarray:
        span, noise = Span(_unit(self.components_), trust.any(axis=0)), self._noise
        problem = pose(span, values, discount(span, values, trust, noise.knee), noise.variance)
        return fit_weights(problem, self._prior, noise.variance) / _total(self.components_)


def _total(modes: np.ndarray) -> np.ndarray:
    return abs(modes).sum(axis=1)


def _unit(modes: np.ndarray) -> np.ndarray:
    return modes / _total(modes)[:, None]


def _activity(problem: Problem, weights: np.ndarray) -> np.ndarray:
    carried = weights.sum(axis=0)
    # Modes that the data cannot tell apart must tie, rather than be ranked by rounding error.
    fraction, exponent = np.frexp(carried / (carried @ problem.span.counts))
    return np.ldexp(np.round(fraction * 2**24), exponent - 24)
