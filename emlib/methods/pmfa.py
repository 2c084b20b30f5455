"""Principal metabolic flux mode analysis."""

import numpy as np

from emlib.methods.ascent import ascend
from emlib.methods.cholesky import analyse
from emlib.methods.samples import principal_axes
from emlib.methods.selection import Penalised


class _Solver:
    def __init__(self, model, centred, bound):
        net = model.network
        self.model, self.centred, self.bound = model, centred, bound
        self.pattern = analyse(net.stoichiometry)
        self.measured = np.flatnonzero(model.measured_)
        self.low = -1.0 * (net.backward | (not model.directional))
        self.high = 1.0 * (net.forward | (not model.directional))

    def grid(self):
        top = principal_axes(self.centred, 1)[0][0] ** 2 / len(self.centred)
        return top * np.logspace(-3, 2, 6) / 4

    def fit(self, lam):
        W, self.objective = self.run(self.centred, self.model.n_components, lam, 3, 1e-7, 1000)
        return W

    def path(self, training, count, grid):
        for lam in grid:
            yield [self.run(X, count, lam, 1, 1e-3, 100)[0] for X in training]

    def run(self, X, count, lam, axes, tol, steps):
        A, found = X / np.sqrt(len(X)), []
        for _ in range(count):
            singular, V = principal_axes(A, axes)
            top = max(singular[0], 1e-8)
            starts = np.zeros((2 * len(V), len(self.low)))
            starts[:, self.measured] = np.vstack([V, -V])
            fixed = (
                self.pattern,
                np.ascontiguousarray(A / top),
                self.measured,
                self.low,
                self.high,
            )
            penalty = (max(lam / top**2, 1e-100), self.model.penalty == "l1", self.bound)
            runs = [ascend(*fixed, *penalty, start, tol, steps) for start in starts]
            w, value = max(runs, key=lambda run: run[1])
            found.append((w, value * top**2))
            t = A @ w[self.measured]
            A = A - np.outer(t, t @ A) / max(t @ t, 1e-300)
        return tuple(np.array(part) for part in zip(*found, strict=True))


class PMFA(Penalised):
    """Principal metabolic flux mode analysis."""

    def __init__(
        self,
        network,
        n_components=3,
        lam="auto",
        penalty="l2",
        directional=True,
        random_state=0,
        lam_grid=None,
    ):
        self.network = network
        self.n_components = n_components
        self.lam = lam
        self.penalty = penalty
        self.directional = directional
        self.random_state = random_state
        self.lam_grid = lam_grid

    def _prepare(self, centred):
        return _Solver(self, centred, 1e9)

    def _record(self, solver):
        self.objective_ = solver.objective


class SPMFA(PMFA):
    """Sparse PMFA."""

    def __init__(
        self,
        network,
        n_components=3,
        lam="auto",
        l1_bound="auto",
        penalty="l2",
        directional=True,
        random_state=0,
        lam_grid=None,
    ):
        super().__init__(network, n_components, lam, penalty, directional, random_state, lam_grid)
        self.l1_bound = l1_bound

    def _prepare(self, centred):
        auto = max(1.5, abs(principal_axes(centred, 1)[1]).sum() / 2)
        self.l1_bound_ = float(auto if self.l1_bound == "auto" else self.l1_bound)
        return _Solver(self, centred, self.l1_bound_)
