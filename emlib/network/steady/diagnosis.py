"""Two reasons why measured fluxes may not fit a network: its medium, and their signs."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from emlib.network.model import Network
from emlib.network.steady.completion import admit_compounds
from emlib.network.steady.exchanges import exchanges
from emlib.network.steady.programme import Programme
from emlib.network.steady.samples import Bounds, Fluxes, read_fluxes

# The standard deviations by which a flux must differ from zero to be tested, and to open an uptake.
_CLEAR, _CERTAIN = 3.0, 4.0
_OPEN = 1000.0
_MATCH = 0.25, 0.5  # the largest mismatch that names a reaction, in one sample and in many
_WITNESSES = 8  # samples, for each sign that is in doubt


def needed_uptakes(
    net: Network, X: Any, deviations: Any = None, *, bounds: Bounds | None = None
) -> dict[Any, dict[str, tuple[float, float]]]:
    """The changes to each sample's medium without which some measured flux is impossible.

    A model comes with one medium, often glucose, and the cells may have had another. Where no
    steady state runs a reaction in the direction in which it clearly ran, the uptake that makes it
    possible is opened. That sample also loses an open substrate that it shows no sign of: one that
    measured reactions consume in other samples, but in this one they are all zero.

    The parameters are those of `complete_fluxes`. A reaction that `bounds` names stays as it is.

    Returns
    -------
    dict
        ``{sample: {reaction: (lower, upper)}}``, to pass on as ``bounds``, with the changes alone.

    Examples
    --------
    >>> import emlib
    >>> import pandas as pd
    >>> net = emlib.Network.from_equations(
    ...     ["EX_ac: acetate ->", "acs: acetate <-> B", "EX_glc: -> glucose", "hk: glucose -> B",
    ...      "growth: B ->"]
    ... )
    >>> X = pd.DataFrame({"hk": [2, 0], "acs": [-1, 3]}, ["on glucose", "on acetate"])
    >>> emlib.needed_uptakes(net, X)
    {'on acetate': {'EX_ac': (-1000.0, inf), 'EX_glc': (0.0, 0.0)}}
    """
    fluxes = read_fluxes(net, X, deviations, bounds)
    ways, inward = fluxes.ways, _inward(net)
    uptakes = np.array([inward > 0, inward < 0])
    if not (uptakes & ~ways).any():
        return {}
    programme = Programme(net, fluxes.measured, ways | uptakes)
    clear = np.where(_clarity(fluxes) > _CERTAIN, fluxes.values, 0.0)
    prices, absent = _substrates(programme, clear, np.isnan(fluxes.values), inward)
    carbon = np.maximum(programme.outside.atoms @ abs(programme.outside.made), 1)
    taken = (programme.lumps * (inward * carbon)).maximum(0)

    media, needed = _Media(programme), {}
    for row, (sample, given) in enumerate(zip(fluxes.samples, ways, strict=True)):
        free = uptakes & ~net.reactions.isin(list((bounds or {}).get(sample, ())))
        costs = taken @ (prices[row] * (absent[row] | (free & ~given).any(axis=0)))
        # First with all the model's substrates, since a flux that needs more is the surest sign.
        rich = media.open(clear[row], given, free, costs)
        own = media.open(clear[row], rich & ~(free & absent[row] & given), free, costs)
        if (own & ~given).any():
            changed = np.flatnonzero((own != given).any(axis=0)).tolist()
            needed[sample] = {net.reactions[j]: _bounds(net, j, *own[:, j]) for j in changed}
    return needed


def _clarity(fluxes: Fluxes) -> np.ndarray:
    """|x|/σ, where σ is at least 1% of a typical sample: a small one may be mostly noise."""
    sizes = np.nan_to_num(abs(fluxes.values))
    typical = np.median(fluxes.scales[sizes.any(axis=1)]) if sizes.any() else 0.0
    return sizes / np.maximum(fluxes.deviations, 0.01 * np.maximum(typical / fluxes.scales - 1, 0))


def _inward(net: Network) -> np.ndarray:
    """For a reaction that exchanges one metabolite, the sign of an uptake. For any other, 0."""
    S, outside = net.stoichiometry.tocsc(), exchanges(net)
    single = (np.diff(S.indptr) == 1) & (~outside.biomass @ abs(outside.made) > 0)
    return single * np.sign(S.sum(axis=0))


def _substrates(
    programme: Programme, clear: np.ndarray, gaps: np.ndarray, inward: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Samples × reactions: the price of each uptake, and whether only other samples use it.

    What the measured reactions use more of than they make is cheap, the more so the fewer the
    samples in which they do: a wrong sign leaves a compound lacking in all of them.
    """
    lacking = clear @ programme.consumed.T > 0
    idle = ((clear != 0) | gaps) @ abs(programme.consumed.T) == 0
    absent = lacking.any(axis=0) & idle & ~programme.outside.mineral
    prices = np.select([absent, lacking], [200.0, 10 * lacking.mean(axis=0)], 100.0)
    species = abs(programme.outside.made * inward).sign()
    return prices @ species, absent @ species > 0


class _Media:
    """Which directions each medium allows. Samples ask much the same, so the answers are kept."""

    def __init__(self, programme: Programme) -> None:
        self._programme = programme
        self._possible: dict[bytes, np.ndarray] = {}
        self._remedies: dict[bytes, np.ndarray] = {}

    def open(
        self, x: np.ndarray, ways: np.ndarray, uptakes: np.ndarray, costs: np.ndarray
    ) -> np.ndarray:
        """Add to `ways` the cheapest uptakes for each impossible flux of x, the largest first."""
        while (x := self._impossible(x, ways)).any():
            largest = x * (np.arange(len(x)) == abs(x).argmax())
            key = b"".join(part.tobytes() for part in (np.sign(largest), ways | uptakes, costs))
            if key not in self._remedies:
                v = self._programme.members @ self._drive(largest, ways | uptakes, costs)
                self._remedies[key] = np.array([v > 1e-6, v < -1e-6])
            ways, x = ways | uptakes & self._remedies[key], x - largest
        return ways

    def _impossible(self, x: np.ndarray, ways: np.ndarray) -> np.ndarray:
        """The fluxes of x whose direction no steady state has. The others become 0."""
        possible = self._possible.setdefault(ways.tobytes(), np.full(2 * len(x), np.nan))
        places = np.arange(len(x)) + len(x) * (x < 0)
        while (untried := x * np.isnan(possible[places])).any():
            z = self._drive(untried, ways, np.zeros(len(self._programme.load)))
            reached = (self._programme.seen @ z) * untried > 1e-3 * untried**2
            possible[places[reached if reached.any() else untried != 0]] = reached.any()
        return x * (possible[places] == 0)

    def _drive(self, x: np.ndarray, ways: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """The cheapest steady state that reaches or passes as many of the fluxes x as can be."""
        self._programme.aim(x, ways)
        return self._programme.solve(2e4 * (x > 0), 2e4 * (x < 0), costs)


def _bounds(net: Network, j: int, forward: bool, backward: bool) -> tuple[float, float]:
    lower = float(net.lower[j]) if net.backward[j] else -_OPEN
    upper = float(net.upper[j]) if net.forward[j] else _OPEN
    return lower if backward else 0.0, upper if forward else 0.0


def flipped_signs(
    net: Network, X: Any, deviations: Any = None, *, bounds: Bounds | None = None
) -> pd.Series:
    """The measured reactions whose sign is probably the opposite of the model's.

    Each reaction x is left out in turn, and `complete_fluxes` predicts it from the others, as p,
    in up to 8 samples where it is largest. Its sign is flipped if p matches −x. The surest sign is
    mended before the next is judged, so that one wrong sign does not bring its neighbours in.

    The parameters are those of `complete_fluxes`.

    Returns
    -------
    pandas.Series
        ‖p + x‖ / ‖p − x‖ for each reaction where that is small: from below 0.25 on the evidence
        of one sample, to below 0.5 on that of eight. The nearer 0, the surer.

    Examples
    --------
    >>> import emlib
    >>> import pandas as pd
    >>> net = emlib.Network.from_equations(["in: -> A", "f: B <-> A", "out: B ->"])
    >>> X = pd.DataFrame({"in": [10, 4], "f": [9, 4], "out": [10, 4]})
    >>> emlib.flipped_signs(net, X).round(2).to_dict()
    {'f': 0.04}
    """
    fluxes = read_fluxes(net, X, deviations, bounds)
    ways, measured = fluxes.ways, fluxes.measured
    programme = Programme(net, measured, ways)
    values, weights = np.nan_to_num(fluxes.values), fluxes.weights

    @cache
    def prices(row: int) -> np.ndarray:
        return admit_compounds(programme, values[row], weights[row])[1]

    def predict(i: int, row: int) -> float:
        programme.aim(values[row], ways[row])
        costs, others = prices(row), weights[row] * (np.arange(len(measured)) != i)
        return (programme.seen @ programme.solve(others, others, costs))[i]

    def mismatch(i: int, count: int) -> float:
        rows = np.argsort(-clarity[:, i])[:count]
        p, x = np.array([predict(i, row) for row in rows]), values[rows, i]
        return float(np.linalg.norm(p + x) / (np.linalg.norm(p - x) + 1e-12))

    clarity = _clarity(fluxes)
    rows, columns = clarity.argmax(axis=0), np.arange(len(measured))
    may_turn = ways[rows, (values[rows, columns] > 0).astype(int), measured]
    # In the order of their clearest samples, the programmes differ least from one to the next.
    clear = [i for i in np.argsort(rows) if may_turn[i] and clarity[rows[i], i] > _CLEAR]
    counts = np.minimum((clarity > 1).sum(axis=0), _WITNESSES)
    limits = np.interp(counts, [1, _WITNESSES], _MATCH)
    doubts = sorted((mismatch(i, counts[i]), i) for i in [i for i in clear if mismatch(i, 1) < 1])
    found = {}
    for first, i in doubts:
        if first < limits[i] and (share := mismatch(i, counts[i])) < limits[i]:
            found[net.reactions[measured[i]]] = share
            values[:, i] *= -1
    return pd.Series(found, name="mismatch", dtype=float).rename_axis("reaction")
