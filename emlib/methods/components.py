"""What PCA, PMFA, SPMFA and GMF share: checking the data, and using the fitted components."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils.validation import check_is_fitted

from emlib.compiled import one_blas_thread
from emlib.errors import InputError, check_whole
from emlib.methods.base import Estimator
from emlib.methods.samples import (
    LEAST_ERROR,
    Samples,
    cell_weights,
    centre,
    normal_equations,
    spanned,
    squares,
)
from emlib.network.align import align_samples


class Components(ClassNamePrefixFeaturesOutMixin, Estimator):
    """An estimator that describes each sample as the mean plus a mix of a few components."""

    n_components: int
    _noise: np.ndarray

    def _reactions(self, X: Any) -> pd.Index:
        """The labels of the components' entries."""
        raise NotImplementedError

    def _find(self, centred: np.ndarray, samples: Samples) -> np.ndarray:
        """Components × all reactions, from samples × measured reactions."""
        raise NotImplementedError

    def fit(self, X: Any, y: None = None, deviations: Any = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X
            Samples × reactions: a DataFrame, matched by column name, or an array in the network's
            order. An absent column or an empty cell is unmeasured, which never means zero. Arrays
            that are passed to the other methods later must have the columns that this X has.
        y
            Ignored.
        deviations
            Standard deviations, shaped like X. An uncertain cell counts for less, and gives way
            to what the other cells predict for it. Zeros and gaps are allowed.
        """
        reactions = self._reactions(X)
        values, deviations = align_samples(X, deviations, reactions)
        samples, self.measured_ = training_samples(values, deviations, self.n_components)
        with one_blas_thread():
            centred, known_mean = centre(samples, self.n_components)
            components = self._find(centred, samples) + 0.0  # no negative zeros
            self._learn_spread(centred, samples.weights, components[:, self.measured_])
        if deviations is not None:
            self._noise = np.maximum(self._noise, np.nanmedian(deviations[~np.isnan(values)] ** 2))
        mean = np.full(len(reactions), np.nan)
        mean[self.measured_] = known_mean
        numbers = pd.RangeIndex(1, self.n_components + 1, name="component")
        self.loadings_ = pd.DataFrame(components, numbers, reactions)
        self._keep_columns(X)
        self.components_, self.mean_ = self._ordered(components), self._ordered(mean)
        return self

    def _learn_spread(self, centred: np.ndarray, weights: np.ndarray, W: np.ndarray) -> None:
        """Keep the covariance of the scores, and the variance that they leave in each reaction."""
        # A mix of unit components that is this short on the measured reactions is rounding.
        self._inverse = np.linalg.pinv(W @ W.T + 1e-14 * np.eye(len(W)), 1e-12, hermitian=True)
        scores = centred @ W.T @ self._inverse
        self._covariance = scores.T @ scores / len(scores)
        misses = scores @ W - centred
        left = np.einsum("ij,ij->j", misses, misses) / np.einsum("ij,ij->j", weights, weights)
        # The components were fitted to these very cells, so a reaction's own share is too low.
        self._noise = left + left.mean() + LEAST_ERROR * np.vdot(centred, centred) / centred.size

    def transform(self, X: Any, deviations: Any = None) -> np.ndarray:
        """Samples × components: the scores, or coordinates, that best rebuild each sample.

        For a complete sample they are those of least squares. Otherwise they are the scores that
        the complete sample is expected to have, given how the training samples' scores vary. So
        they shrink towards 0 as the evidence thins, and are NaN with none. A cell counts for less
        if its deviation exceeds the usual error of its reaction in the training samples.
        """
        centred, deviations, W = self._on_measured(X, deviations)
        weights = 1.0 * ~np.isnan(centred)
        if deviations is not None:
            weights *= self._noise / np.fmax(deviations**2, self._noise)
        # The mean of t given x = t·W + noise, where t has covariance C and the noise is s²/weight.
        gram, overlaps = normal_equations(Samples(centred, weights / self._noise), W)
        C = self._covariance
        expected = np.linalg.solve(C @ gram + np.eye(len(W)), C @ overlaps[..., None])[..., 0]
        completed = weights * np.nan_to_num(centred) + (1 - weights) * (expected @ W)
        scores = completed @ W.T @ self._inverse
        return np.where(weights.any(axis=1, keepdims=True), scores, np.nan)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Samples × the columns of `loadings_`, from scores. NaN for an unmeasured reaction."""
        check_is_fitted(self)
        return self._mix(X, "scores", self.mean_)

    def score(self, X: Any, y: None = None, deviations: Any = None) -> float:
        """The share of X's variance about the training mean that lies in the components' span.

        Empty cells are left out, and deviations weight the others as they do in `fit`.
        """
        centred, deviations, W = self._on_measured(X, deviations)
        if np.isnan(centred).all():
            raise InputError("X has no value for any reaction that the model was fitted to.")
        samples = Samples(centred, cell_weights(centred, deviations, np.zeros(W.shape[1])))
        total = squares(samples).sum()
        return float(min(spanned(samples, W).sum() / total, 1)) if total else 1.0

    def _on_measured(
        self, X: Any, deviations: Any
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        """The centred samples, their deviations and the components, on the measured reactions."""
        values, deviations = self._align(X, deviations)
        if not len(values):
            raise InputError("X has no samples.")
        known = self.measured_
        deviations = None if deviations is None else deviations[:, known]
        return (values - np.asarray(self.mean_))[:, known], deviations, self.components_[:, known]

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


def training_samples(
    values: np.ndarray, deviations: np.ndarray | None, count: int
) -> tuple[Samples, np.ndarray]:
    """Check the data for `count` components. Return them, and which reactions they measure."""
    present = ~np.isnan(values)
    measured = present.any(axis=0)
    cells = np.ix_(present.any(axis=1), measured)
    values = values[cells]
    samples, reactions = values.shape
    if samples < 2:
        raise InputError(f"Components need at least 2 samples with values, but X has {samples}.")
    if (np.nanmax(values, axis=0) == np.nanmin(values, axis=0)).all():
        raise InputError("X is constant: no reaction differs between the samples.")
    why = f", the most that {samples} samples of {reactions} measured reactions allow"
    check_whole("n_components", count, min(samples - 1, reactions), why)
    weights = cell_weights(values, None if deviations is None else deviations[cells])
    return Samples(values, weights), measured


def orient(components: np.ndarray) -> np.ndarray:
    """Make each row's largest entry positive, or the first of several that are about as large."""
    sizes = abs(components)
    first = (sizes >= 0.999 * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return components * np.sign(components[np.arange(len(components)), first])[:, None]
