"""Graph-regularised matrix factorisation, by alternating least squares."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from emlib.compiled import helper, kernel
from emlib.errors import InputError, check_choice, check_number
from emlib.methods.cholesky import Pattern, analyse, factorise, solve
from emlib.methods.components import orient
from emlib.methods.samples import Samples, principal_axes
from emlib.methods.selection import GRID, Penalised, Solver, typical
from emlib.network.model import Network

DEFAULT_MU = 0.01  # of the largest singular value
FAINT = 1e-8  # a factor that the penalty removes is kept this weak, so that it has a direction


class GMF(Penalised):
    r"""Graph-regularised matrix factorisation: loadings that are smooth over the network.

    GMF writes the centred data as :math:`HW^\top`, and finds all components at once:

    .. math:: \min_{H, W} \; \|X_c - HW^\top\|^2
              + \operatorname{tr} W^\top (\lambda L + \mu I) W + \mu \|H\|^2

    The first term covers the measured reactions, and the penalty covers all. Directions play no
    part. The thesis's own equations are not to hand: this is a reconstruction from its abstract.

    Any rotation of W is as good, so the components are the singular vectors of the fit
    :math:`HW^\top`, as the measured reactions see it. A factor that explains less than it costs
    shrinks to nothing; its component is then the direction that came closest to paying.

    Parameters
    ----------
    network, n_components, lam, lam_grid
        As for `PMFA`, but λ has the units of the data. With the graph Laplacian, which knows no
        balance, ``"auto"`` is always ``"1se"``.
    mu
        The ridge μ, above zero. ``"auto"`` is 1% of the largest singular value of the centred
        data. At λ = 0 it is subtracted from each singular value, and the components are PCA's.
    laplacian
        ``"stoichiometric"`` is :math:`L = S^\top S`, which asks for balanced metabolites.
        ``"graph"`` asks for similar loadings on reactions that share a metabolite. A metabolite
        in r reactions links each pair with weight 1/r, so that ATP and water do not dominate.

    Attributes
    ----------
    components_, loadings_
        Components × all reactions, as an array and with labels. Each row has unit norm, and its
        largest entry is positive. The rows are orthogonal on the measured reactions.
    mu_
        The μ that was used.
    imbalance_, lam_, cv_, mean_, measured_
        As for `PMFA`.

    Examples
    --------
    What is taken up and does not leave to the left must leave to the right.

    >>> import emlib
    >>> import pandas as pd
    >>> net = emlib.Network.from_equations(["uptake: -> A", "left: A ->", "right: A ->"])
    >>> X = pd.DataFrame({"uptake": [3.0, 6.0, 9.0], "left": [1.0, 2.0, 3.0]})
    >>> emlib.GMF(net, n_components=1).fit(X).loadings_.round(2).to_dict("records")
    [{'uptake': 0.8, 'left': 0.27, 'right': 0.53}]
    """

    def __init__(
        self,
        network: Network,
        n_components: int = 3,
        lam: float | str = "auto",
        mu: float | str = "auto",
        laplacian: str = "stoichiometric",
        lam_grid: Sequence[float] | None = None,
    ) -> None:
        self.network = network
        self.n_components = n_components
        self.lam = lam
        self.mu = mu
        self.laplacian = laplacian
        self.lam_grid = lam_grid

    def _solver(self, centred: np.ndarray) -> Solver:
        check_choice("laplacian", self.laplacian, "stoichiometric", "graph")
        check_number("mu", self.mu, 0, "auto")
        if self.mu == 0:
            raise InputError("mu must be above 0, or W would shrink for ever while H grows.")
        mu = None if self.mu == "auto" else float(self.mu)
        self.mu_ = mu or DEFAULT_MU * float(principal_axes(centred, 1)[0][0])
        L = _laplacian(self.network.stoichiometry, self.laplacian == "graph")
        return partial(_components, L, self.measured_, mu)

    def _balances(self) -> bool:
        return self.laplacian == "stoichiometric"

    def _grid(self, centred: np.ndarray) -> np.ndarray:
        S = self.network.stoichiometry
        diagonal = (S != 0 if self.laplacian == "graph" else S.power(2)).sum(axis=0)
        return GRID * principal_axes(centred, 1)[0][0] / typical(diagonal)

    def _find(self, centred: np.ndarray, samples: Samples) -> np.ndarray:
        return orient(super()._find(centred, samples))


class Laplacian(NamedTuple):
    """L = diag(degree) + sign·BᵀB, with a sparse B. It is never formed."""

    B: Pattern
    degree: np.ndarray
    sign: float


def _laplacian(S: sparse.csr_array, graph: bool) -> Laplacian:
    if not graph:
        return Laplacian(analyse(S), np.zeros(S.shape[1]), 1.0)
    used = (S != 0).astype(float)
    B = sparse.diags_array(np.maximum(used.sum(axis=1), 1) ** -0.5) @ used
    return Laplacian(analyse(B), used.sum(axis=0), -1.0)


def _components(
    L: Laplacian,
    measured: np.ndarray,
    mu: float | None,
    centred: np.ndarray,
    count: int,
    lams: np.ndarray,
    thorough: bool,
) -> np.ndarray:
    """λ × components × reactions. Unless `thorough`, only their span is roughly right."""
    singular, axes = principal_axes(centred, count)
    top = singular[0] or 1.0
    mu = DEFAULT_MU if mu is None else mu / top
    # H = Uᵀ·diag(√d), where U has orthonormal rows. At λ = 0 this start is the optimum.
    U = np.linalg.qr(centred @ axes.T)[0].T.copy()
    d = np.maximum(singular / top - mu, FAINT)
    # Data of too low a rank get a trace of variance along further axes, for the last factors.
    X = np.zeros((len(centred), len(measured)))
    X[:, measured] = centred / top + U.T * (1e-5 * (singular < 1e-5 * top)) @ axes
    W = np.zeros((len(lams), count, len(measured)))
    limits = (1e-7, 500) if thorough else (1e-2, 30)
    # Beyond these limits λ changes nothing but the rounding error.
    lams = np.clip(lams / top, 1e-30, 1e12 if L.sign > 0 else 1e9)
    change = _alternate(L, X, measured, lams, mu, U, d, W, *limits)
    if thorough:
        if change > 1e-4:
            warnings.warn("GMF did not converge.", ConvergenceWarning, stacklevel=2)
        # The fit H·Wᵀ on the measured reactions sets the rotation. W's own singular vectors
        # would depend on how the penalties happen to split that product.
        W *= np.sqrt(d)[:, None]
        W = np.linalg.svd(W[..., measured], full_matrices=False)[0].mT @ W
    return W / np.maximum(np.linalg.norm(W, axis=-1, keepdims=True), 1e-300)


# From here on each factor is a row: W is factors × reactions, and H and U are factors × samples.
# The matrices are tiny. With numpy.linalg in place of the loops, a fit takes a quarter longer, and
# compiling over three times as long.
@kernel
def _alternate(
    L: Laplacian,
    X: np.ndarray,
    measured: np.ndarray,
    lams: np.ndarray,
    mu: float,
    U: np.ndarray,
    d: np.ndarray,
    fits: np.ndarray,
    tolerance: float,
    rounds: int,
) -> float:
    """Put W for each λ in `fits`, each starting where the last ended. Return the last change."""
    change = 0.0
    for place in range(len(lams)):
        last = U
        for turn in range(rounds):
            gram, cost = _solve_loadings(L, X, measured, lams[place], mu, U, d, fits[place])
            new_U, new_d = _solve_scores(X, mu, fits[place], gram, cost)
            turned, change = _outside(new_U, U), 0.0
            for i in range(len(d)):
                grown = abs(new_d[i] - d[i]) / (new_d[i] + 0.01)
                change, d[i] = max(change, grown, np.sqrt(_inner(turned, i, i))), new_d[i]
            # Nesterov's momentum, for when the last factor is barely stronger than the next.
            U, last, momentum = _outside(new_U, last), new_U, min(turn / (turn + 10), 0.9)
            for i in range(len(d)):
                for j in range(len(X)):
                    U[i, j] = new_U[i, j] + momentum * U[i, j]
            _orthonormalise(U)
            if change < tolerance:
                break
    return change


@helper
def _solve_loadings(
    L: Laplacian,
    X: np.ndarray,
    measured: np.ndarray,
    lam: float,
    mu: float,
    U: np.ndarray,
    d: np.ndarray,
    W: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The best W for H: (λL + μI + d·M)·w = √d·Xᵀu for each factor, where M marks the measured.

    Returns W·M·Wᵀ, and the cost W·(λL + μI)·Wᵀ, which follows from those equations.
    """
    count, size = W.shape
    pull, metabolites = np.dot(U, X), len(L.B.rows.start) - 1
    a, e, y = np.zeros(size), np.zeros(metabolites), np.zeros(metabolites)
    gram, cost = np.zeros((count, count)), np.zeros((count, count))
    for i in range(count):
        for j in range(size):
            a[j] = lam * L.degree[j] + mu + d[i] * measured[j]
            W[i, j] = pull[i, j] = np.sqrt(d[i]) * pull[i, j]
        for row in range(metabolites):
            e[row], y[row] = L.sign / lam, 0.0
        solve(L.B, factorise(L.B, a, e), W[i], y)
        for k in range(i + 1):
            shared = pulled = 0.0
            for j in range(size):
                shared += W[i, j] * W[k, j] * measured[j]
                pulled += pull[i, j] * W[k, j]
            gram[i, k], cost[i, k] = shared, pulled - d[i] * shared
    return gram, cost


@helper
def _solve_scores(
    X: np.ndarray, mu: float, W: np.ndarray, gram: np.ndarray, cost: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best H for W, (W·M·Wᵀ + μI)·H = W·Xᵀ, and then the cheapest split of their product.

    With cost = R·Rᵀ, that split has U·diag(d·√μ) from the SVD of Rᵀ·H. Without this step, the two
    penalties take thousands of rounds to even out.
    """
    H, count = np.dot(W, X.T), len(W)
    C, R = _cholesky(gram, mu), _cholesky(cost, 0.0)
    for j in range(len(X)):
        for i in range(count):
            for k in range(i):
                H[i, j] -= C[i, k] * H[k, j]
            H[i, j] /= C[i, i]
        for i in range(count - 1, -1, -1):
            for k in range(i + 1, count):
                H[i, j] -= C[k, i] * H[k, j]
            H[i, j] /= C[i, i]
        for i in range(count):
            H[i, j] *= R[i, i]
            for k in range(i + 1, count):
                H[i, j] += R[k, i] * H[k, j]
    _rotate_apart(H)
    d = _orthonormalise(H)
    for i in range(count):
        d[i] = max(d[i] / np.sqrt(mu), FAINT)
    return H, d


@helper
def _cholesky(A: np.ndarray, ridge: float) -> np.ndarray:
    """Turn the lower triangle of A into C, where C·Cᵀ = A + ridge·I."""
    for i in range(len(A)):
        least = 1e-14 * abs(A[i, i]) + 1e-300  # rounding must not make a pivot negative
        for j in range(i + 1):
            for k in range(j):
                A[i, j] -= A[i, k] * A[j, k]
            A[i, j] = A[i, j] / A[j, j] if j < i else np.sqrt(max(abs(A[i, i] + ridge), least))
    return A


@helper
def _rotate_apart(H: np.ndarray) -> None:
    """Jacobi's SVD: rotate pairs of rows until all are orthogonal."""
    for _ in range(30):
        done = True
        for i in range(len(H)):
            for k in range(i):
                first, second, shared = _inner(H, k, k), _inner(H, i, i), _inner(H, i, k)
                if shared**2 > 1e-22 * first * second:
                    done, ratio = False, (second - first) / (2 * shared)
                    tangent = (1 if ratio > 0 else -1) / (abs(ratio) + np.sqrt(1 + ratio**2))
                    cosine = 1 / np.sqrt(1 + tangent**2)
                    for j in range(H.shape[1]):
                        x, y = cosine * H[k, j], cosine * H[i, j]
                        H[k, j], H[i, j] = x - tangent * y, y + tangent * x
        if done:
            break


@helper
def _orthonormalise(U: np.ndarray) -> np.ndarray:
    """Gram-Schmidt on the rows, in place. Returns the lengths that were divided out."""
    lengths = np.zeros(len(U))
    for i in range(len(U)):
        for k in range(i):
            shared = _inner(U, i, k)
            for j in range(U.shape[1]):
                U[i, j] -= shared * U[k, j]
        lengths[i] = np.sqrt(_inner(U, i, i))
        for j in range(U.shape[1]):
            U[i, j] /= max(lengths[i], 1e-300)
    return lengths


@helper
def _outside(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The part of each row that lies outside the span of an orthonormal basis."""
    rest = np.dot(np.dot(rows, basis.T), basis)
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            rest[i, j] = rows[i, j] - rest[i, j]
    return rest


@helper
def _inner(A: np.ndarray, i: int, k: int) -> float:
    total = 0.0
    for j in range(A.shape[1]):
        total += A[i, j] * A[k, j]
    return total
