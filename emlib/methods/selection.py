"""Choosing λ, the weight of the network against the data, by cross-validation."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from emlib.errors import InputError
from emlib.methods.components import Components, is_number
from emlib.methods.samples import Samples, centre, unexplained
from emlib.network.model import Network

MOST_TO_LEAVE_ONE_OUT = 20
FOLDS = 5


class Penalised(Components):
    """Components that trade variance against a penalty from the network, weighted by λ."""

    network: Network
    lam: float | str
    lam_grid: Iterable[float] | None

    def _reactions(self, X: Any) -> pd.Index:
        if not isinstance(self.network, Network):
            raise InputError(f"network must be a Network, not {type(self.network).__name__}.")
        return self.network.reactions

    def _prepare(self, centred: np.ndarray) -> Any:
        """Check the parameters, and return a solver with `grid`, `fit` and `path`."""
        raise NotImplementedError

    def _find(self, centred: np.ndarray, samples: Samples) -> np.ndarray:
        if not is_number(self.lam, 0) and self.lam not in ("auto", "min"):
            raise InputError(f"lam must be 'auto', 'min' or a number from 0 up, not {self.lam!r}.")
        solver = self._prepare(centred)
        if isinstance(self.lam, str):
            grid = solver.grid() if self.lam_grid is None else _check_grid(self.lam_grid)
            self.cv_ = cross_validate(solver, samples, self.measured_, self.n_components, grid)
            self.lam_ = choose(self.cv_, self.lam)
        else:
            self.cv_, self.lam_ = None, float(self.lam)
        components = solver.fit(self.lam_)
        self.imbalance_ = ((self.network.stoichiometry @ components.T) ** 2).sum(axis=0)
        self._record(solver)
        return components

    def _record(self, solver: Any) -> None:
        pass


def held_out(count: int) -> Iterator[np.ndarray]:
    """The samples that each fold leaves out. Folds interleave, since tables are often sorted."""
    folds = count if count <= MOST_TO_LEAVE_ONE_OUT else FOLDS
    return (np.arange(count) % folds == fold for fold in range(folds))


def cross_validate(
    solver: Any, samples: Samples, measured: np.ndarray, count: int, grid: np.ndarray
) -> pd.DataFrame:
    """For each λ, the mean share of a held-out sample that the components leave unexplained."""
    if len(samples.values) < 3:
        raise InputError("Choosing λ needs at least 3 samples. Give lam a number.")
    tests = list(held_out(len(samples.values)))
    count = min(count, int((~tests[0]).sum()) - 1)
    training, means = zip(*(centre(samples.take(~test), count) for test in tests), strict=True)
    shares = np.zeros((len(grid), len(samples.values)))
    for row, fits in zip(shares, solver.path(training, count, grid), strict=True):
        for test, mean, components in zip(tests, means, fits, strict=True):
            centred, weights = samples.values[test] - mean, samples.weights[test]
            left = np.nansum(weights * unexplained(centred, components[:, measured]) ** 2, axis=1)
            row[test] = left / np.maximum(np.nansum(weights * centred**2, axis=1), 1e-300)
    spread = shares.std(axis=1, ddof=1) / np.sqrt(shares.shape[1])
    table = {"error": shares.mean(axis=1), "standard_error": spread}
    return pd.DataFrame(table, pd.Index(grid, name="lam"))


def choose(cv: pd.DataFrame, rule: str) -> float:
    """The λ of least error ("min"), or the largest within one standard error of it ("auto")."""
    error, spread = cv.to_numpy().T
    best = error.argmin()
    # Errors that differ by rounding alone are equal.
    limit = error[best] + (spread[best] if rule == "auto" else 0) + 1e-9
    return float(cv.index[error <= limit].max())


def _check_grid(grid: Any) -> np.ndarray:
    if np.ndim(grid) != 1 or not len(grid) or not all(is_number(lam, 0) for lam in grid):
        raise InputError("lam_grid must be a list of numbers from 0 up.")
    return np.unique(np.asarray(grid, float))
