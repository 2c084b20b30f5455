"""Describing components: their balance, their sparsity and the reactions that they lean on."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from emlib.evaluation.variance import explained_variance
from emlib.network.model import Network

NEGLIGIBLE = 1e-6  # a loading of a unit vector that does not count as using the reaction


def describe(loadings: pd.DataFrame, X: pd.DataFrame, net: Network) -> dict[str, float]:
    """Span variance of all the components; balance and sparsity of the first."""
    w = loadings.iloc[0].reindex(net.reactions, fill_value=0.0).to_numpy()
    used = np.abs(w) > NEGLIGIBLE
    # A component and its negative are the same axis, so count for the better of the two.
    against = min(np.sum(used & np.where(v > 0, ~net.forward, ~net.backward)) for v in (w, -w))
    span = explained_variance(X, loadings)
    return {
        "variance, all": span[-1],
        "variance": span[0],
        "adjusted variance": explained_variance(X, loadings, "adjusted")[0],
        "imbalance": float(np.sum((net.stoichiometry @ w) ** 2)),
        "reactions": int(used.sum()),
        "wrong way": int(against),
        "l1 norm": float(np.abs(w).sum()),
    }


def compare_methods(
    methods: Mapping[str, Any], X: pd.DataFrame, net: Network, **fit: Any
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
        rows[name] = describe(method.loadings_, X, net) | {"seconds": seconds}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def trade_off(
    method: Any, X: pd.DataFrame, net: Network, lams: Iterable[float], **fit: Any
) -> pd.DataFrame:
    """Refit the first component at each λ, and describe it as `compare_methods` does."""
    from sklearn.base import clone

    models = {lam: clone(method).set_params(lam=lam, n_components=1) for lam in lams}
    rows = {lam: describe(model.fit(X, **fit).loadings_, X, net) for lam, model in models.items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("λ")


def leading_reactions(loading: pd.Series, net: Network, count: int = 10) -> pd.DataFrame:
    """The reactions with the largest loadings in one component, by name or else by equation."""
    top = loading[loading.abs() > NEGLIGIBLE].sort_values(key=abs, ascending=False).head(count)
    names = [
        net.equation(key) if name == key else name for key, name in net.names[top.index].items()
    ]
    table = pd.DataFrame({"name": names, "subsystem": net.subsystems[top.index]})
    return table.loc[:, (table != "").any()].assign(loading=top).rename_axis("reaction")


def subsystem_shares(loadings: pd.DataFrame, net: Network) -> pd.DataFrame:
    """Subsystems × components: each one's share of the squared loadings, largest first.

    Reactions without a subsystem are left out, so a column may add up to less than one.
    """
    squares = (loadings**2).T
    shares = (squares / squares.sum()).groupby(net.subsystems[squares.index].to_numpy()).sum()
    shares = shares.drop("", errors="ignore").rename_axis("subsystem")
    return shares.loc[shares.max(axis=1).sort_values(ascending=False).index]
