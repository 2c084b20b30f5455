"""How active each flux mode is, from a non-negative decomposition of the samples."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.utils.validation import check_is_fitted

from emlib.methods.activity.noise import estimate_noise
from emlib.methods.activity.relevance import expected_shares
from emlib.methods.activity.weights import Problem, Span, fit_weights
from emlib.methods.mixture import ModeMixture, read_training, share_left
from emlib.network.align import sample_labels

RESAMPLES = 40
# Resampling refits this many leading modes one by one, and the rest in groups, each larger than
# the last by one part in COARSENING.
LEADING = 1200
COARSENING = 100
# A resample counts towards a mode's frequency if the mode carries this share of a sample.
NOTABLE = 0.05
# The chance that the noise exceeds the tolerance of `status_` in any cell of the table.
RISK = 0.05


class ModeActivity(ModeMixture):
    """Score every mode by the share of the samples' flux that it carries.

    Each sample is taken to be a non-negative mixture of modes, plus noise::

        X = T·E + noise,   T ≥ 0

    A network has far more modes than independent fluxes, so many T fit equally well. What tells
    them apart is that a cell runs few pathways, and that related samples run the same ones. With
    every mode scaled to unit total flux, Σ|e| = 1, the fit has three steps and no setting:

    1. The noise is estimated from what no mixture can explain. It is Gaussian, unless the
       residuals show that it grows with the flux.
    2. A spike-and-slab model, shared by the samples, gives each mode its expected share.
    3. Each sample gets the weights that are closest to those shares, in relative entropy, and
       that match its fluxes as well as the noise warrants.

    Neither the order of the modes nor their scale affects the result, and modes that the data
    cannot tell apart get equal scores. A high score is a ranking and no proof: see `status_`.

    Parameters
    ----------
    modes
        Modes × reactions, as from `elementary_modes`: a DataFrame or an array. To let a mode run
        both ways, give it twice, with opposite signs.

    Attributes
    ----------
    activity_
        Each mode's share of the total flux of all samples. The shares add up to 1.
    weights_
        Samples × modes, in the units of the given modes. An unused mode's weight is tiny, not 0.
    noise_
        The estimated standard deviation of a cell, in the units of X: the root mean square if it
        grows with the flux, and that of a typical cell if `deviations` were given.
    components_, loadings_
        The modes as they were given: an array, and the same with labels.

    Notes
    -----
    Noise that moves a sample to another likely mixture cannot be seen. When no more reactions are
    measured than the modes have dimensions, `noise_` is rough, and errs on the low side.

    The limits are 1,000,000 modes, 20,000,000 for modes × samples, and 250,000,000 for modes ×
    the square of the number of dimensions that they span.

    Examples
    --------
    Respiration is certain. Glucose that became ethanol may have taken either of two routes.

    >>> import pandas as pd
    >>> import emlib
    >>> modes = pd.DataFrame(
    ...     [[1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 1, 0], [1, 0, 1, 0, 0, 1], [1, 0, 0, 1, 0, 0]],
    ...     index=["respiration", "ethanol by EMP", "ethanol by ED", "growth"],
    ...     columns=["glucose", "CO2", "ethanol", "biomass", "EMP", "ED"],
    ... )
    >>> X = pd.DataFrame({"glucose": [5, 3], "CO2": [4, 2], "ethanol": [1, 1], "biomass": [0, 0]})
    >>> model = emlib.ModeActivity(modes).fit(X)
    >>> pd.concat([model.activity_.round(2), model.status_], axis=1)
                    activity    status
    respiration         0.67  required
    ethanol by EMP      0.17  possible
    ethanol by ED       0.17  possible
    growth              0.00  excluded
    """

    def __init__(self, modes: Any) -> None:
        self.modes = modes

    def fit(self, X: Any, y: None = None, deviations: Any = None) -> Self:
        """Decompose the samples. X and `deviations` are as for `PEMA.fit`.

        The deviations set how much each cell counts against the others. The overall level of the
        noise is still estimated.
        """
        modes, values, trust = read_training(self.modes, X, deviations)
        present = trust.any(axis=1)
        self._totals = abs(modes.to_numpy()).sum(axis=1)
        span = Span(modes.to_numpy() / self._totals[:, None], trust)
        noise = estimate_noise(span, values, trust, find_kind=deviations is None)
        trusted = noise.discount(span, values, trust)
        problem = Problem(span, values, trusted, noise.variance)
        prior = expected_shares(problem)
        weights = fit_weights(problem, prior)

        for name in ("stability_", "status_"):
            self.__dict__.pop(name, None)
        self._noise, self._prior = noise, prior
        self._measured = values[present], trusted[present]
        self.loadings_ = modes
        self._keep_columns(X)
        growth = trust[trust > 0] / trusted[trust > 0]
        self.noise_ = float(np.sqrt(noise.variance * np.mean(growth**2)))
        self.activity_ = pd.Series(_activity(problem, weights), modes.index, name="activity")
        weights[~present] = np.nan
        self.weights_ = pd.DataFrame(weights / self._totals, sample_labels(X), modes.index)
        return self

    @cached_property
    def stability_(self) -> pd.DataFrame:
        """How each score moves when the fit is repeated 40 times with fresh noise added to X.

        `low` and `high` are the 5th and 95th percentiles of the score, widened if need be to take
        in the score itself. `frequency` is the share of repeats in which the mode carries, in some
        sample, over 5% of the mean sample's flux. This shows the effect of noise alone, not that
        of other mixtures that fit equally well: in simulations, nearly nine intervals in ten hold
        the median score of repeated experiments, which need not be the mode's true share.

        Computed on first use. Beyond the leading 1,200, modes of nearly the same rank are refitted
        as one, and share their relative spread.
        """
        check_is_fitted(self)
        activity, variance = self.activity_.to_numpy(), self._noise.variance
        (values, trust), order = self._measured, np.argsort(-activity)
        starts = [0]
        while starts[-1] < len(order):
            starts.append(starts[-1] + max(1, (starts[-1] - LEADING) // COARSENING))
        counts = np.diff(np.minimum(starts, len(order)))
        chosen = order[starts[:-1]]
        span = Span(self._unit(chosen), trust, counts)
        spread = np.sqrt(variance) / np.where(trust > 0, trust, np.inf)
        rng, scores, found = np.random.default_rng(0), [], []
        # The first fit has no fresh noise. It is what the others are compared with.
        for noisy in [values, *rng.normal(values, spread, (RESAMPLES, *spread.shape))]:
            problem = Problem(span, noisy, trust, variance)
            weights = fit_weights(problem, expected_shares(problem))
            scores.append(_activity(problem, weights))
            found.append(weights.max(axis=0) > NOTABLE * np.mean(weights @ counts))
        group = np.repeat(np.arange(len(chosen)), counts)[np.argsort(order)]
        low, high = (np.quantile(scores[1:], [0.05, 0.95], axis=0) / scores[0])[:, group]
        frequency = np.mean(found[1:], axis=0)[group]
        low, high = np.minimum(low, 1) * activity, np.maximum(high, 1) * activity
        return pd.DataFrame(
            {"low": low, "high": high, "frequency": frequency}, self.activity_.index
        )

    @cached_property
    def status_(self) -> pd.Series:
        """What the data prove about each mode, whatever its score.

        Consider every mixture that matches all measured fluxes within the noise, by a tolerance
        that the whole table keeps with 95% confidence. A mode is ``"required"`` if some sample
        has no such mixture without it. It is ``"excluded"`` if none gives it as much as 1% of the
        mean sample's flux. Otherwise it is ``"possible"``.

        Computed on first use, by linear programming. Beyond 2,000 modes the search for proofs of
        exclusion is cut short, so a mode that could be excluded may be left as possible.
        """
        from emlib.methods.activity.status import classify

        check_is_fitted(self)
        values, trust = self._measured
        measured, modes = trust > 0, self._unit()
        weights = self.weights_.dropna().to_numpy() * self._totals
        size = weights.sum(axis=1).mean()
        quantile = -stdtrit(max(self._noise.freedom, 0.5), RISK / 2 / measured.sum())
        tolerance = np.full(measured.shape, np.inf)
        tolerance[measured] = quantile * np.sqrt(self._noise.variance) / trust[measured]
        # An outlier must not leave a sample with no feasible mixture, or hardly any.
        tolerance = np.maximum(tolerance, 1.5 * abs(values - weights @ modes))
        low, high = (values - tolerance) / size, (values + tolerance) / size
        status = classify(modes, low, high, weights / size)
        return pd.Series(status, self.activity_.index, name="status")

    def transform(self, X: Any, deviations: Any = None) -> np.ndarray:
        """Samples × modes: the weights, as in `weights_`. NaN for a sample with no measurement."""
        values, trust = self._read(X, deviations)
        return np.where(trust.any(axis=1, keepdims=True), self._weigh(values, trust), np.nan)

    def score(self, X: Any, y: None = None, deviations: Any = None) -> float:
        """The share of ‖X‖² that the mixture explains, over the measured cells, as weighted."""
        values, trust = self._read(X, deviations)
        return 1 - share_left(values, trust, self._weigh(values, trust) @ self.loadings_.to_numpy())

    def _weigh(self, values: np.ndarray, trust: np.ndarray) -> np.ndarray:
        span, noise = Span(self._unit(), trust), self._noise
        problem = Problem(span, values, noise.discount(span, values, trust), noise.variance)
        return fit_weights(problem, self._prior) / self._totals

    def _unit(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The modes, scaled to unit total flux."""
        return self.loadings_.to_numpy()[rows] / self._totals[rows, None]


def _activity(problem: Problem, weights: np.ndarray) -> np.ndarray:
    carried = weights.sum(axis=0)
    # Modes that the data cannot tell apart must tie, rather than be ranked by rounding error.
    fraction, exponent = np.frexp(carried / (carried @ problem.span.counts))
    return np.ldexp(np.round(fraction * 2**24), exponent - 24)
