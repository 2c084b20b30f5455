"""Gene expression of Escherichia coli along an oxygen gradient, simulated from known fluxes."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from emlib.datasets.files import bundled_model
from emlib.datasets.study import Study
from emlib.network.model import Network

_GROWTH, _OXYGEN = "BIOMASS_Ec_iJO1366_core_53p95M", "EX_o2_e"
_SUPPLIES = (0, 10, 25, 50, 100)  # per cent of the oxygen that unlimited growth takes up
_HOURS = (0, 0.2, 0.5, 1, 3, 8, 24)


def simulate_oxygen_series(seed: int = 0) -> Study:
    """Simulate 20 steady states and two shifts to anaerobic growth, on the iJO1366 network.

    The true fluxes give the fastest growth with the least total flux. A gene's log2 expression
    is a baseline, plus log2(1 + 10 × the largest flux among its reactions), plus noise with a
    standard deviation of 0.25. In the shifts, oxygen decays with a time constant of one hour,
    and a tenth of the genes show a passing stress response that has nothing to do with flux.
    """
    from emlib.io.models import read_network
    from emlib.network.expression import map_expression

    net = read_network(bundled_model("iJO1366"))
    samples = _sample_sheet()
    hours = samples["hours"].fillna(0).to_numpy()
    supply = samples["oxygen"].to_numpy() * np.exp(-hours)
    # A mixture of steady states is a steady state, so fluxes between solved levels are sound.
    mixture = [np.interp(supply, _SUPPLIES, level) for level in np.eye(len(_SUPPLIES))]
    truth = pd.DataFrame(np.transpose(mixture) @ _steady_states(net), samples.index, net.reactions)

    genes_of = net.rules.map(re.compile(r"[bs]\d{4}").findall).explode().dropna()
    load = truth.abs()[genes_of.index].T.groupby(genes_of.to_numpy()).max().T
    rng = np.random.default_rng(seed)
    count = load.shape[1]
    stress = rng.normal(0, 1.5, count) * (rng.random(count) < 0.1)
    genes = (
        np.log2(1 + 10 * load)
        + rng.normal(7, 1, count)
        + np.outer(hours * np.exp(1 - hours), stress)
        + rng.normal(0, 0.25, load.shape)
    )
    title = "gene expression of Escherichia coli simulated by emlib, on the iJO1366 network"
    X = map_expression(genes, net, scale="log2")
    return Study(title, net, X, truth=truth, genes=genes, samples=samples)


def _sample_sheet() -> pd.DataFrame:
    rows = {
        f"steady {supply}% {repeat}": ("steady state", supply, np.nan)
        for supply in _SUPPLIES
        for repeat in "abcd"
    } | {
        f"shift {supply}% {hours} h {repeat}": (f"shift from {supply}%", supply, hours)
        for supply in (25, 100)
        for hours in _HOURS
        for repeat in "ab"
    }
    sheet = pd.DataFrame.from_dict(rows, orient="index", columns=["series", "oxygen", "hours"])
    return sheet.rename_axis("sample")


def _steady_states(net: Network) -> np.ndarray:
    """Parsimonious flux balance at each oxygen supply."""
    oxygen = net.reactions.get_loc(_OXYGEN)
    aerobic = _parsimonious(net, net.lower)
    states = []
    for supply in _SUPPLIES[:-1]:
        lower = net.lower.copy()
        lower[oxygen] = aerobic[oxygen] * supply / 100
        states.append(_parsimonious(net, lower))
    return np.array([*states, aerobic])


def _parsimonious(net: Network, lower: np.ndarray) -> np.ndarray:
    from scipy.optimize import linprog

    S, size, growth = net.stoichiometry, len(lower), net.reactions.get_loc(_GROWTH)
    balanced = np.zeros(S.shape[0])
    bounds = np.column_stack([lower, net.upper])
    fastest = linprog(-np.eye(1, size, growth)[0], A_eq=S, b_eq=balanced, bounds=bounds).x[growth]
    bounds[growth, 0] = 0.999 * fastest
    # Forward and backward parts of each flux make the total flux linear.
    parts = np.vstack([bounds, -bounds[:, ::-1]]).clip(0)
    split = linprog(np.ones(2 * size), A_eq=sparse.hstack([S, -S]), b_eq=balanced, bounds=parts).x
    return split[:size] - split[size:]
