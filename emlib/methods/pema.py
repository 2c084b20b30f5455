"""Principal elementary mode analysis."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from emlib.errors import InputError
from emlib.methods.mixture import ModeMixture, read_modes, read_samples
from emlib.methods.pema_search import select_modes


class PEMA(ModeMixture):
    """Principal elementary mode analysis."""

    def __init__(self, modes: Any, n_components: int = 3, scale: bool = False) -> None:
        self.modes = modes
        self.n_components = n_components
        self.scale = scale

    def fit(self, X: Any, y: None = None, deviations: Any = None) -> Self:
        """Choose the modes. X is samples × reactions, and `deviations` is shaped like it."""
        modes = read_modes(self.modes, X)
        size = self.n_components
        if not isinstance(size, Integral) or not 1 <= size <= len(modes):
            raise InputError(f"n_components must be from 1 to {len(modes):,}, not {size!r}.")
        values, trust = read_samples(X, deviations, modes)
        if not values.any():
            raise InputError("Every flux in X is zero, so there is nothing to explain.")
        self.scale_ = _spread(values, trust > 0) if self.scale else np.ones(modes.shape[1])
        if deviations is None:
            trust /= self.scale_
        chosen, self.exact_ = select_modes(modes.to_numpy(), values, trust, int(size))
        self.loadings_ = modes.iloc[chosen]
        self.selected_ = self.loadings_.index
        self.explained_ = self._explained(values, trust)
        return self

    def _read(self, X: Any, deviations: Any) -> tuple[np.ndarray, np.ndarray]:
        values, trust = super()._read(X, deviations)
        return values, trust / self.scale_ if deviations is None else trust

    def _weigh(self, values: np.ndarray, trust: np.ndarray) -> np.ndarray:
        columns = self.components_.T
        return np.array(
            [nnls(w[:, None] * columns, w * x)[0] for x, w in zip(values, trust, strict=True)]
        )


def _spread(values: np.ndarray, measured: np.ndarray) -> np.ndarray:
    spread = pd.DataFrame(values).where(measured).std().to_numpy()
    return np.where(spread > 1e-12 * np.abs(values).max(axis=0), spread, 1.0)
