"""The share of variance that components explain."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from emlib.errors import InputError, check_choice
from emlib.network.align import align, group_by_gaps

_TOLERANCE = 1e-9  # below this share of its length, a direction adds nothing new


def explained_variance(
    X: Any, components: ArrayLike, kind: str = "span", *, mean: ArrayLike | None = None
) -> np.ndarray:
    """The cumulative share of the variance of X that the first 1, 2, … components explain.

    Parameters
    ----------
    X
        Samples × reactions. Absent reactions and empty cells are left out of the reckoning.
    components
        Components × reactions: a model's `loadings_`, or an array in the order of X's columns.
    kind
        ``"span"`` is the share of the centred data that lies in the span of the components. It
        is the same for any basis of that span, so compare methods by it. ``"adjusted"`` adds up
        the variance of each component's scores that earlier scores do not account for.
    mean
        What to centre on, in the order of X's columns. For held-out samples, pass the mean of
        the training samples. By default, the mean of X.

    Examples
    --------
    >>> X = [[3, 0], [-3, 0], [0, 1], [0, -1]]
    >>> explained_variance(X, [[1, 0], [1, 1]]).round(2)
    array([0.9, 1. ])
    """
    check_choice("kind", kind, "span", "adjusted")
    centred, loadings = _centre_and_match(pd.DataFrame(X), components, mean, hasattr(X, "columns"))
    total = np.nansum(centred**2)
    if total == 0:
        raise InputError("X does not vary, so there is no variance to explain.")
    if kind == "adjusted":
        scores = np.nan_to_num(centred) @ loadings.T
        return np.cumsum(np.sum(_orthonormal(scores.T) * scores.T, axis=1) ** 2) / total
    gaps = np.isnan(centred)
    captured = np.zeros(len(loadings))
    for rows in group_by_gaps(gaps):
        seen = ~gaps[rows[0]]
        captured += np.sum(
            (centred[rows][:, seen] @ _orthonormal(loadings[:, seen]).T) ** 2, axis=0
        )
    return np.cumsum(captured) / total


def _centre_and_match(
    X: pd.DataFrame, components: ArrayLike, mean: ArrayLike | None, labelled: bool
) -> tuple[np.ndarray, np.ndarray]:
    X = X - (X.mean() if mean is None else np.asarray(mean))
    if labelled and isinstance(components, pd.DataFrame):
        centred, loadings = align(X, components.columns), components.to_numpy(float)
    else:
        centred = align(X, X.columns)
        loadings = align(np.asarray(components), X.columns, "components")
    norms = np.linalg.norm(loadings, axis=1, keepdims=True)
    return centred, loadings / np.where(norms > 0, norms, 1)


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    """Gram-Schmidt. Unlike QR, it gives a redundant row zeros and not an invented direction."""
    basis = np.zeros_like(rows)
    floor = _TOLERANCE * np.linalg.norm(rows, axis=1).max()
    for index, row in enumerate(rows):
        for _ in range(2):
            row = row - basis.T @ (basis @ row)
        if (norm := np.linalg.norm(row)) > floor:
            basis[index] = row / norm
    return basis


def variance_curves(
    methods: Mapping[str, Any], X: pd.DataFrame, sizes: list[int], folds: int = 4
) -> pd.DataFrame:
    """Span variance for each method and number of components, on training and held-out samples.

    Every `folds`-th sample is held out in turn and centred on the mean of the others. Returns
    the columns ``method``, ``components``, ``training`` and ``held out``.
    """
    from sklearn.base import clone

    fold_of = np.arange(len(X)) % folds
    rows = []
    for name, method in methods.items():
        for size in sizes:
            model = clone(method).set_params(n_components=size)
            training = explained_variance(X, model.fit(X).loadings_)[-1]
            shares, totals = [], []
            for fold in np.unique(fold_of):
                train, test = X[fold_of != fold], X[fold_of == fold]
                loadings = model.fit(train).loadings_
                shares.append(explained_variance(test, loadings, mean=train.mean())[-1])
                totals.append(np.nansum((test - train.mean()) ** 2))
            rows.append((name, size, training, np.average(shares, weights=totals)))
    return pd.DataFrame(rows, columns=["method", "components", "training", "held out"])
