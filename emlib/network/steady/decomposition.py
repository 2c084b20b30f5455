"""Writing a steady state as a sum of elementary modes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import solve_triangular

from emlib.compiled import in_threads
from emlib.errors import InputError, LimitError, examples
from emlib.network.align import align, sample_labels
from emlib.network.model import Network
from emlib.network.naming import name_modes
from emlib.network.steady.elimination import eliminate, impose_balances, project, walk
from emlib.network.steady.lumps import BALANCE
from emlib.network.steady.samples import Bounds, directions

MAX_ACTIVE = 5_000
_EXACT = 1e-5  # of a sample's largest flux; it allows for a table with six digits
_PRECISE = 1e-9  # likewise: what an attempt aims for
_LEFTOVER = 1e-12
_ATTEMPTS = 8
_TRIES, _KEPT = 32, 8  # modes that `nearest` finds, and returns
_MOST_PROJECTED = 150  # degrees of freedom, beyond which it would take too long
_ADVICE = "complete_fluxes turns measured fluxes into steady states."


def decompose(
    net: Network, V: Any, *, bounds: Bounds | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Write steady states as sums of elementary modes: ``V = weights @ modes``.

    A steady state usually has many such sums. This one takes large modes out first, and has at
    most one mode for each degree of freedom of a sample's active reactions. No mode runs a reaction
    against the sample's own flux. An internal loop in V is among the modes, named as a cycle.

    Parameters
    ----------
    net
        The network.
    V
        Samples × all reactions, as from `complete_fluxes`. At most 5,000 may be active in a sample.
    bounds
        The bounds of single samples, if `complete_fluxes` was given any.

    Returns
    -------
    weights : pandas.DataFrame
        Samples × modes, none negative.
    modes : pandas.DataFrame
        Modes × reactions, the most used first, each with a largest absolute flux of 1. Each keeps
        the directions, and balances every metabolite to a millionth of its own turnover.

    Examples
    --------
    >>> import emlib
    >>> net = emlib.Network.from_equations(
    ...     ["in: -> A", "f: A -> B", "out_B: B ->", "g: A -> C", "out_C: C ->"]
    ... )
    >>> weights, modes = emlib.decompose(net, [[5, 3, 3, 2, 2], [1, 1, 1, 0, 0]])
    >>> weights.round(6)
    mode  1: A → B  2: A → C
    0          3.0       2.0
    1          1.0       0.0
    """
    values, samples = align(V, net.reactions, "V"), sample_labels(V)
    if (gaps := np.isnan(values).any(axis=0)).any():
        raise InputError(f"V has no value for {examples(net.reactions[gaps])}. {_ADVICE}")
    S, ways = net.stoichiometry.tocsc(), directions(net, samples, bounds)

    def take_apart(task: tuple) -> dict[bytes, tuple[float, sparse.csr_array]]:
        sample, v, (forward, backward) = task
        against = np.where(v > 0, ~forward, ~backward)
        if (wrong := against & (abs(v) > _EXACT * abs(v).max())).any():
            raise InputError(
                f"Sample {sample!r} runs {examples(net.reactions[wrong])} against the bounds. "
                "Give the `bounds=` that it was completed with."
            )
        parts = modes_within(S, v * ~against)
        if _error(v, parts) > _EXACT * abs(v).max():
            share = abs(S @ v) / (abs(S) @ abs(v) + _EXACT * abs(v).max())
            raise InputError(
                f"Sample {sample!r} is not a steady state: {net.metabolites[share.argmax()]!r} "
                f"does not balance. {_ADVICE}"
            )
        return {signature(mode): (weight, sparse.csr_array(mode[None])) for weight, mode in parts}

    sums = list(in_threads(take_apart, zip(samples, values, ways, strict=True)))
    found = {key: mode for parts in reversed(sums) for key, (_, mode) in parts.items()}
    weights = pd.DataFrame([{key: parts[key][0] for key in parts} for parts in sums], samples)
    weights = weights[weights.sum().sort_values(ascending=False, kind="stable").index].fillna(0.0)
    rows = sparse.vstack([S[:0].tocsr(), *map(found.get, weights)]).toarray()
    modes = pd.DataFrame(rows, columns=net.reactions, copy=False)
    modes.index = weights.columns = name_modes(modes, net)
    return weights, modes


def signature(mode: np.ndarray) -> bytes:
    """An elementary mode is fixed, up to its size, by the signs of its fluxes."""
    used = np.flatnonzero(mode)
    return np.where(mode[used] > 0, used, ~used).tobytes()


def modes_within(S: sparse.csc_array, v: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """The weights and the modes of a sum that comes to v, or as near to it as can be."""
    attempts = []
    for seed in range(_ATTEMPTS):
        parts = Subnetwork(S, v, seed).take_apart()
        attempts.append((_error(v, parts), seed, parts))
        if attempts[-1][0] <= _PRECISE * abs(v).max():
            break
    return min(attempts)[2]


def is_elementary(S: sparse.csc_array, mode: np.ndarray) -> bool:
    """The rank test, by a fresh elimination: the reactions used have one degree of freedom."""
    return len(Subnetwork(S, mode, seed=_ATTEMPTS).basis) == 1


def _error(v: np.ndarray, parts: list[tuple[float, np.ndarray]]) -> float:
    return abs(v - sum(weight * mode for weight, mode in parts)).max()


class Subnetwork:
    """The reactions that a steady state v uses, in the directions in which it uses them.

    The seed orders them, and so decides how rounding errors fall.
    """

    def __init__(self, S: sparse.csc_array, v: np.ndarray, seed: int = 0) -> None:
        if (count := int(np.count_nonzero(v))) > MAX_ACTIVE:
            raise LimitError(
                f"{count:,} reactions carry flux in one sample, and the limit is {MAX_ACTIVE:,}."
            )
        self._used = np.random.default_rng(seed).permutation(np.flatnonzero(v))
        self._signs, x = np.sign(v), abs(v[self._used])
        A = sparse.csr_array(S[:, self._used] * self._signs[self._used])
        # Cofactors come last, so that a redundant balance is one with a large turnover.
        sizes = np.diff(A.indptr)
        A = A[np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]]
        N, live = np.eye(count, dtype=complex), np.ones(count, bool)
        self._A, self._gross = A, abs(A)
        # Where v itself is a little out of balance, rounded coefficients may be the cause.
        # Or it is the solver's error, and slack would drop a true balance: odd seeds assume that.
        rounded = seed % 2 == 0 and (abs(A @ x) > 1e-11 * (self._gross @ x)).any()
        slack = 100 * BALANCE if rounded else 0.0
        impose_balances(N, live, x, A.indptr.astype(int), A.indices.astype(int), A.data, slack)
        self.basis, self._x = N[live], x[live] @ N[live].real

    def take_apart(self, most: float = np.inf) -> list[tuple[float, np.ndarray]]:
        """Take out as much as fits of the mode nearest to what is left, until nothing is."""
        N, x, live = self.basis.copy(), self._x.copy(), np.ones(len(self.basis), bool)
        parts: list[tuple[float, np.ndarray]] = []
        while live.any() and len(parts) < most:
            ray = _nearest_ray(N[live], x, np.ones(len(x)))
            room = np.divide(x, ray, out=np.full(len(x), np.inf), where=ray > 0)
            weight, closed = room.min(), room.argmin()
            # What rounding leaves of a flux that closed together with another makes no mode.
            if weight > _LEFTOVER * self._x.max() and self._holds(ray):
                parts.append((weight, self._expand(ray)))
                x -= weight * ray
            values = N[:, closed] * live
            eliminate(N, live, values, abs(values).argmax())
        return parts

    def nearest(self, metric: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """A few modes at a small angle to v, where `metric` says how much each reaction counts."""
        if not 1 < len(self.basis) <= _MOST_PROJECTED:
            return []
        # Reactions whose columns of the basis are parallel run as one.
        probe, other = rng.uniform(1, 2, (2, len(self.basis))) @ self.basis.real
        slopes = np.divide(other, probe, out=np.zeros(len(probe)), where=probe != 0)
        _, first, group = np.unique(slopes.round(11), return_index=True, return_inverse=True)
        ratio = np.divide(probe, probe[first][group], out=0 * probe, where=probe != 0)
        metric = np.sqrt(np.bincount(group, (metric[self._used] * ratio) ** 2))
        N, x = np.ascontiguousarray(self.basis[:, first]), np.maximum(self._x[first], 0)
        Q = solve_triangular(np.linalg.qr((N.real * metric).T, "r"), N.real, "T")
        P, rays = Q.T @ Q, {}
        for bias in rng.lognormal(0, 1.5, (_TRIES, len(x))):
            project(rows := N.copy(), live := np.ones(len(N), bool), x.copy(), P.copy(), bias)
            ray = rows[live.argmax()].real
            rays[round(abs(ray @ (metric**2 * x)) / np.linalg.norm(ray * metric), 9)] = ray
        best = (_scaled(rays[key][group] * ratio) for key in sorted(rays, reverse=True)[:_KEPT])
        return [self._expand(ray) for ray in best if self._holds(ray)]

    def _holds(self, ray: np.ndarray) -> bool:
        return ray.min() >= 0 and (abs(self._A @ ray) <= BALANCE * (self._gross @ ray)).all()

    def _expand(self, ray: np.ndarray) -> np.ndarray:
        mode = np.zeros(len(self._signs))
        mode[self._used] = ray
        return mode * self._signs + 0.0  # adding 0 turns −0 into 0


def _nearest_ray(N: np.ndarray, x: np.ndarray, metric: np.ndarray) -> np.ndarray:
    walk(N, live := np.ones(len(N), bool), x.copy(), metric)
    return _scaled(N[live.argmax()].real)


def _scaled(ray: np.ndarray) -> np.ndarray:
    return ray / ray[abs(ray).argmax()]
