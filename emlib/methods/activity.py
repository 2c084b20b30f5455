"""How active each flux mode is, from a non-negative decomposition of the samples."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from emlib.errors import InputError
from emlib.methods.activity_relevance import relevance
from emlib.methods.activity_status import classify
from emlib.methods.activity_weights import Problem, fit_weights
from emlib.methods.mixture import ModeMixture, read_modes, read_samples


class ModeActivity(ModeMixture):
    """Score every mode by the share of the samples' flux that it carries."""

    def __init__(self, modes: Any) -> None:
        self.modes = modes

    def fit(self, X: Any, y: None = None, deviations: Any = None) -> Self:
        """Decompose the samples. X is samples × reactions, and `deviations` is shaped like it."""
        modes = read_modes(self.modes, X)
        values, trust = read_samples(X, deviations, modes)
        if not values.any():
            raise InputError("Every flux in X is zero, so there is nothing to explain.")
        for name in ("stability_", "status_"):
            vars(self).pop(name, None)
        self.loadings_, self._samples = modes, (values, trust)
        self._lengths = np.linalg.norm(self.components_, axis=1)
        problem = self._problem(values, trust)
        variance = fit_weights(problem, np.ones(len(modes)), None)[1]
        self._prior = relevance(problem, variance) ** 1.5
        weights = fit_weights(problem, self._prior, variance)[0]
        self.noise_ = float(np.sqrt(variance))
        self.activity_ = pd.Series(
            weights.sum(axis=0) / weights.sum(), modes.index, name="activity"
        )
        self.weights_ = pd.DataFrame(
            weights / self._lengths,
            getattr(X, "index", None) if isinstance(X, pd.DataFrame) else None,
            modes.index,
        )
        return self

    @cached_property
    def stability_(self) -> pd.DataFrame:
        """Per mode: `low`, `high` and `frequency`."""
        values, trust = self._samples
        rng, draws = np.random.default_rng(0), []
        for _ in range(40):
            noise = self.noise_ * rng.standard_normal(values.shape) / np.where(trust, trust, np.inf)
            problem = self._problem(values + noise, trust)
            prior = relevance(problem, self.noise_**2) ** 1.5
            weights = fit_weights(problem, prior, self.noise_**2)[0]
            draws.append(weights.sum(axis=0) / weights.sum())
        low, high = np.quantile(draws, [0.05, 0.95], axis=0)
        frequency = np.mean(np.array(draws) > 1 / len(low), axis=0)
        return pd.DataFrame(
            {"low": low, "high": high, "frequency": frequency}, self.activity_.index
        )

    @cached_property
    def status_(self) -> pd.Series:
        """Per mode: "required", "possible" or "excluded"."""
        size = self._problem(*self._samples).size
        status = classify(
            self.components_ / self._lengths[:, None], *self._samples, self.noise_, size
        )
        return pd.Series(status, self.activity_.index, name="status")

    def _problem(self, values: np.ndarray, trust: np.ndarray) -> Problem:
        return Problem(self.components_ / self._lengths[:, None], values, trust)

    def _weigh(self, values: np.ndarray, trust: np.ndarray) -> np.ndarray:
        problem = self._problem(values, trust)
        return fit_weights(problem, self._prior, self.noise_**2)[0] / self._lengths
