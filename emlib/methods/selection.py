"""Choosing λ, the weight of the network against the data, by cross-validation or as ∞."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from emlib.compiled import in_threads
from emlib.errors import InputError, check_number
from emlib.methods.components import Components
from emlib.methods.samples import Samples, centre, held_out, spanned, squares
from emlib.network.model import Network

MOST_TO_LEAVE_ONE_OUT = 20
FOLDS = 5
SMALL = 500  # reactions, up to which a solver's step costs next to nothing
GRID = 4.0 ** np.arange(-4, 4)  # times the λ at which data and penalty weigh about the same

# (centred samples, number of components, ascending λ, thorough?) → λ × components × reactions
Solver = Callable[[np.ndarray, int, np.ndarray, bool], np.ndarray]


class NoSteadyStateError(InputError):
    """Exact balance was asked for, and no balanced component was found."""


class Penalised(Components):
    """Components that trade variance against a penalty from the network, weighted by λ."""

    network: Network
    lam: float | str
    lam_grid: Sequence[float] | None

    def _solver(self, centred: np.ndarray) -> Solver:
        """Check the parameters, and do the work that all folds and all values of λ share."""
        raise NotImplementedError

    def _grid(self, centred: np.ndarray) -> np.ndarray:
        """The default candidates for λ."""
        raise NotImplementedError

    def _reactions(self, X: Any) -> pd.Index:
        if not isinstance(self.network, Network):
            raise InputError(f"network must be a Network, not {type(self.network).__name__}.")
        return self.network.reactions

    def _exact(self) -> bool:
        """Whether λ is ∞: as asked, or by default for fluxes of which some are unmeasured.

        Any finite λ lets a component make its products from small leaks in unmeasured reactions,
        and held-out samples cannot show that. Expression need not balance. It has values only for
        reactions with a gene rule, and for more of them than any study of fluxes measures.
        """
        if self.lam != "auto" or self.lam_grid is not None:
            return self.lam == np.inf
        measured, ruled = self.measured_, self.network.rules.to_numpy() != ""
        expression = ruled[measured].all() and measured.sum() >= min(500, 0.9 * ruled.sum())
        return self._balances() and not (measured.all() or expression)

    def _find(self, centred: np.ndarray, samples: Samples) -> np.ndarray:
        check_number("lam", self.lam, 0, np.inf, "auto", "1se", "min")
        solver, self.cv_ = self._solver(centred), None
        if not isinstance(self.lam, str):
            return self._solve(solver, centred, float(self.lam))
        if self._exact():
            try:
                return self._solve(solver, centred, np.inf)
            except NoSteadyStateError as error:
                warnings.warn(f"{error} So λ is finite, and the components leak.", stacklevel=2)
        grid = self._grid(centred) if self.lam_grid is None else _check(self.lam_grid)
        if len(centred) < 3 and self.lam != "min":  # no sample can be held out
            return self._solve(solver, centred, float(grid[len(grid) // 2]))
        self.cv_ = cross_validate(solver, samples, self.measured_, self.n_components, grid)
        return self._solve(solver, centred, choose(self.cv_, self.lam))

    def _solve(self, solver: Solver, centred: np.ndarray, lam: float) -> np.ndarray:
        """The final components, at one λ."""
        W = solver(centred, self.n_components, np.array([lam]), True)[0]
        S = self.network.stoichiometry
        if lam == np.inf and self._balances():
            steady, scores = balanced(S, W), centred @ W[0, self.measured_]
            if not steady[0] or scores @ scores < 1e-14 * np.vdot(centred, centred):
                raise NoSteadyStateError(
                    "No steady state was found that runs through a measured reaction which varies. "
                    "Look for dead ends, closed uptakes or too tight an l1_bound."
                )
            # Once the network has no further steady state to offer, the last one repeats.
            W = W[np.maximum.accumulate(np.arange(len(W)) * steady)]
        self.lam_, self.imbalance_ = lam, ((S @ W.T) ** 2).sum(axis=0)
        return W

    def _balances(self) -> bool:
        """Whether the penalty is on Sw."""
        return True


def balanced(S: sparse.csr_array, W: np.ndarray) -> np.ndarray:
    """Which unit rows of W are steady states, as nearly as the solvers can tell."""
    return (1e-8 * np.maximum(abs(S).sum(axis=1), 1) >= abs(S @ W.T).T).all(axis=-1)


def typical(penalties: np.ndarray) -> float:
    """The median penalty of a unit loading, over the reactions that have one."""
    return float(np.median(penalties[penalties > 0])) if penalties.any() else 1.0


def cross_validate(
    solver: Solver, samples: Samples, measured: np.ndarray, count: int, grid: np.ndarray
) -> pd.DataFrame:
    """For each λ, the mean share of a held-out sample that the components leave unexplained.

    Nothing of a held-out sample reaches its fold's fit: no mean, no filled cell and no start.
    """
    if (size := len(samples.values)) < 3:
        raise InputError("Choosing λ needs at least 3 samples. Give lam a number.")

    def fold(test: np.ndarray) -> np.ndarray:
        rank = min(count, int((~test).sum()) - 1)
        training, mean = centre(samples.take(~test), rank)
        fits = solver(training, rank, grid, False)[..., measured]
        # A reaction that only the held-out samples have has no mean, and is left out.
        unseen = Samples(samples.values[test] - mean, samples.weights[test] * ~np.isnan(mean))
        total = squares(unseen)
        return (total - spanned(unseen, fits).sum(axis=-1)) / np.maximum(total, 1e-300)

    folds = size if size <= MOST_TO_LEAVE_ONE_OUT else FOLDS
    threads = 1 if len(measured) <= SMALL else 3  # each holds its own copies of the table
    shares = np.hstack(list(in_threads(fold, held_out(size, folds), threads)))
    spread = shares.std(axis=1, ddof=1) / np.sqrt(shares.shape[1])
    table = {"error": shares.mean(axis=1), "standard_error": spread}
    return pd.DataFrame(table, pd.Index(grid, name="lam"))


def choose(cv: pd.DataFrame, rule: str) -> float:
    """The λ of least error ("min"), or the largest within one standard error of it."""
    error, spread = cv.to_numpy().T
    best = error.argmin()
    # Errors that differ by rounding alone are equal.
    limit = error[best] + (spread[best] if rule != "min" else 0) + 1e-12
    return float(cv.index[error <= limit].max())


def _check(grid: Any) -> np.ndarray:
    if np.ndim(grid) != 1 or not len(grid):
        raise InputError("lam_grid must be a list of numbers.")
    for lam in grid:
        check_number("Each entry of lam_grid", lam, 0, np.inf)
    return np.unique(np.asarray(grid, float))
