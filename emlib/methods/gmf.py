"""Graph-regularised matrix factorisation."""

import numpy as np

from emlib.methods.cholesky import analyse, factorise, solve
from emlib.methods.components import orient
from emlib.methods.samples import principal_axes
from emlib.methods.selection import Penalised


class _Solver:
    def __init__(self, model, centred):
        self.model, self.centred = model, centred
        self.top = principal_axes(centred, 1)[0][0]
        self.mu = model.mu_ = 0.01 * self.top if model.mu == "auto" else model.mu
        S = model.network.stoichiometry
        self.degree, self.sign = np.zeros(S.shape[1]), 1.0
        if model.laplacian == "graph":
            B = (S != 0).astype(float)
            S = B.multiply(np.maximum(B.sum(axis=1), 1)[:, None] ** -0.5).tocsr()
            self.degree, self.sign = B.sum(axis=0), -1.0
        self.pattern = analyse(S)

    def grid(self):
        return self.top * np.logspace(-3, 2, 6)

    def fit(self, lam):
        return self.run(self.centred, self.model.n_components, lam, 100)

    def path(self, training, count, grid):
        for lam in grid:
            yield [self.run(X, count, lam, 5) for X in training]

    def run(self, X, count, lam, steps):
        measured, mu, m = self.model.measured_, self.mu, len(self.pattern.rows.start) - 1
        singular, V = principal_axes(X, count)
        H = X @ V.T / np.sqrt(singular + mu)
        for _ in range(steps):
            d, turn = np.linalg.eigh(H.T @ H)
            W = np.zeros((count, len(measured)))
            W[:, measured] = (H @ turn).T @ X
            for w, shift in zip(W, d, strict=True):
                e = np.full(m, self.sign / max(lam, 1e-100))
                factor = factorise(self.pattern, mu + shift * measured + lam * self.degree, e)
                solve(self.pattern, factor, w, np.zeros(m))
            Wm = W[:, measured]
            H = np.linalg.solve(Wm @ Wm.T + mu * np.eye(count), Wm @ X.T).T
        return orient(np.linalg.svd(W, full_matrices=False)[2])


class GMF(Penalised):
    """Graph-regularised matrix factorisation."""

    def __init__(
        self,
        network,
        n_components=3,
        lam="auto",
        mu="auto",
        laplacian="stoichiometric",
        lam_grid=None,
    ):
        self.network = network
        self.n_components = n_components
        self.lam = lam
        self.mu = mu
        self.laplacian = laplacian
        self.lam_grid = lam_grid

    def _prepare(self, centred):
        return _Solver(self, centred)
