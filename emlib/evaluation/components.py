"""Describing components: their balance, their sparsity and the reactions that they lean on."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu
from sklearn.base import clone

from emlib.evaluation.variance import explained_variance
from emlib.network.align import align
from emlib.network.model import Network

ZERO_LOADING = 1e-6  # a loading of a unit vector that does not count as using the reaction


def describe(
    loadings: pd.DataFrame, X: pd.DataFrame, net: Network, deviations: Any = None
) -> dict[str, float]:
    """Span variance of all the components; balance and sparsity of the first."""
    w = loadings.iloc[0].reindex(net.reactions, fill_value=0.0).to_numpy()
    used = np.abs(w) > ZERO_LOADING
    # A component and its negative are the same axis, so count for the better of the two.
    against = min(np.sum(used & np.where(v > 0, ~net.forward, ~net.backward)) for v in (w, -w))
    span = explained_variance(X, loadings, deviations=deviations)
    return {
        "variance, all": span[-1],
        "variance": span[0],
        "adjusted variance": explained_variance(X, loadings, "adjusted", deviations=deviations)[0],
        "imbalance": float(np.sum((net.stoichiometry @ w) ** 2)),
        "reactions": int(used.sum()),
        "wrong way": int(against),
        "l1 norm": float(np.abs(w).sum()),
    }


def compare_methods(
    methods: Mapping[Any, Any], X: pd.DataFrame, net: Network, **fit: Any
) -> pd.DataFrame:
    """Fit each method to X, in place, and describe it in a row.

    ``variance, all`` is the span variance of all components, and ``seconds`` the time of the
    fit. The rest describe the first component w: its span and adjusted variance, its imbalance
    ‖Sw‖₂², the reactions it uses, how many of those run the wrong way, and ‖w‖₁.
    """
    rows = {}
    for name, method in methods.items():
        start = time.perf_counter()
        method.fit(X, **fit)
        seconds = time.perf_counter() - start
        found = describe(method.loadings_, X, net, fit.get("deviations"))
        rows[name] = found | {"seconds": seconds}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def trade_off(
    method: Any, X: pd.DataFrame, net: Network, lams: Iterable[float], **fit: Any
) -> pd.DataFrame:
    """Refit the first component at each λ, and describe it as `compare_methods` does."""
    models = {lam: clone(method).set_params(lam=lam, n_components=1) for lam in lams}
    return compare_methods(models, X, net, **fit).drop(columns="seconds").rename_axis("λ")


def null_space_share(W: Any, net: Network) -> pd.Series:
    """For each row of W, the share of its squared length that lies in the null space of S.

    A steady state has 1. Unlike ‖Sw‖², the share does not depend on how the metabolites' equations
    are scaled, and it has a baseline: a random vector's is, on average, the dimension of the null
    space over the number of reactions. Directions play no part.

    Parameters
    ----------
    W
        Components or fluxes × reactions, or a Series. A reaction that it lacks counts as zero.
    net
        The network.

    Examples
    --------
    >>> import emlib
    >>> net = emlib.Network.from_equations(["uptake: -> A", "export: A ->"])
    >>> emlib.evaluation.null_space_share([[1, 1], [1, 0], [1, -1]], net).round(6).tolist()
    [1.0, 0.5, 0.0]
    """
    W = W.to_frame().T if isinstance(W, pd.Series) else W
    V = np.nan_to_num(align(W, net.reactions, "W")).T
    S = net.stoichiometry[net.stoichiometry.count_nonzero(axis=1) > 0]
    S = sparse.diags_array(S.power(2).sum(axis=1) ** -0.5) @ S
    # Conserved moieties make S·Sᵀ singular. A ridge mends that, and repetition undoes its bias.
    gram = sparse.csc_array(S @ S.T + 1e-12 * sparse.eye_array(S.shape[0]))
    factor, inside = splu(gram, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}), V
    for _ in range(4):
        inside = inside - S.T @ factor.solve(S @ inside)
    lengths = np.sum(V**2, axis=0)
    shares = np.sum(inside**2, axis=0) / np.where(lengths > 0, lengths, np.nan)
    return pd.Series(shares, W.index if isinstance(W, pd.DataFrame) else None, name="null space")


def leading_reactions(loading: pd.Series, net: Network, count: int = 10) -> pd.DataFrame:
    """The reactions with the largest loadings in one component, by name or else by equation."""
    top = loading[loading.abs() > ZERO_LOADING].sort_values(key=abs, ascending=False).head(count)
    names = [
        net.equation(key) if name == key else name for key, name in net.names[top.index].items()
    ]
    table = pd.DataFrame({"name": names, "subsystem": net.subsystems[top.index]})
    return table.loc[:, (table != "").any()].assign(loading=top).rename_axis("reaction")


def subsystem_shares(loadings: pd.DataFrame, net: Network) -> pd.DataFrame:
    """Subsystems × components: each one's share of the squared loadings, largest first.

    A reaction counts in each of its subsystems, and in none if it has none. So a column need not
    add up to one.
    """
    squares, named = (loadings**2).T, subsystems_of(net, loadings.columns)
    shares = (squares / squares.sum()).loc[named.index].groupby(named.to_numpy()).sum()
    order = shares.max(axis=1).sort_values(ascending=False).index
    return shares.loc[order].rename_axis("subsystem")


def subsystems_of(net: Network, reactions: pd.Index) -> pd.Series:
    """A row for each subsystem of each reaction. The readers join several with a semicolon."""
    named = net.subsystems[reactions].str.split("; ").explode()
    return named[named != ""]
