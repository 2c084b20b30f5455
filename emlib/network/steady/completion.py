"""Each sample's simplest steady state."""

from typing import Any

import numpy as np
import pandas as pd

from emlib.errors import InputError
from emlib.network.align import align
from emlib.network.model import Network
from emlib.network.steady.programme import FLUX_PRICE, Programme
from emlib.network.steady.samples import Bounds, Fluxes, read_fluxes

# The prices of a carbon atom that leaves or enters unmeasured, in the units of FLUX_PRICE.
_PRICES = 200, 60, 20, 6, 2, 0.6, 0.2
_ADMITTED = 10 * FLUX_PRICE
_DISCOUNT = 0.99  # on a substrate that the measured reactions use more of than they make
# Amounts, beside a sample's largest flux of 1.
_LACKING = 0.05
TRACE = 0.01
_OUTLIER = 4.0  # standard deviations


def complete_fluxes(
    net: Network, X: Any, deviations: Any = None, *, bounds: Bounds | None = None
) -> pd.DataFrame:
    """Fill in the unmeasured fluxes: for each sample, the simplest steady state that fits it.

    A linear programme minimises Σ|x − v|/σ plus a small price on the total flux. An unmeasured
    by-product or substrate appears only if it takes away a large part of the misfit: half, for the
    first by-product. Water, O₂, CO₂, salts and biomass are free. A measured growth rate counts for
    more than any other flux. Samples do not influence each other, and units do not matter.

    The measurements seldom fix every flux. The result is then one steady state of many, with the
    shortest routes; it is no estimate of an unmeasured route. `misfits` shows how well it fits.

    Parameters
    ----------
    net
        The network. Only the signs of its bounds count: they close a direction or leave it open.
    X
        Samples × measured reactions: a DataFrame, or an array over all reactions. NaN is a gap.
    deviations
        Standard deviations, shaped like X. Where there is none, σ is 5% of the flux plus 1% of the
        sample's largest flux. A fifth of that is the least that any flux has.
    bounds
        The medium or knock-outs of single samples, as ``{sample: {reaction: (lower, upper)}}``.
        They replace the network's, and hold even against a measurement.

    Returns
    -------
    pandas.DataFrame
        Samples × all reactions. A sample with no measurement is all zero.

    Examples
    --------
    >>> import emlib
    >>> import pandas as pd
    >>> net = emlib.Network.from_equations('''
    ...     external: glucose, O2, CO2, lactate
    ...     glycolysis: glucose -> 2 PYR + 2 NADH
    ...     ldh: PYR + NADH -> lactate
    ...     tca: PYR -> 3 CO2 + 5 NADH
    ...     etc: 2 NADH + O2 ->
    ... ''')
    >>> X = pd.DataFrame({"glycolysis": [1, 4], "etc": [6, 3]}, ["aerobic", "short of oxygen"])
    >>> emlib.complete_fluxes(net, X).round(6)
    reaction         glycolysis  ldh  tca  etc
    aerobic                 1.0  0.0  2.0  6.0
    short of oxygen         4.0  7.0  1.0  3.0
    """
    fluxes = read_fluxes(net, X, deviations, bounds)
    V = complete_all(Programme(net, fluxes.measured, fluxes.ways), fluxes)
    return pd.DataFrame(V, fluxes.samples, net.reactions)


def misfits(net: Network, X: Any, V: Any, deviations: Any = None) -> pd.DataFrame:
    """How far each measurement lies from the completed fluxes V, in standard deviations.

    The result is samples × measured reactions: (X − V)/σ, with the σ of `complete_fluxes`, and NaN
    in a gap. Beyond about ±3, a measurement contradicts the others or the network.

    Examples
    --------
    >>> import emlib
    >>> import pandas as pd
    >>> net = emlib.Network.from_equations(["in: -> A", "f: A -> B", "out: B ->"])
    >>> X = pd.DataFrame({"in": [10], "f": [10], "out": [20]})
    >>> emlib.misfits(net, X, emlib.complete_fluxes(net, X)).round(1)
    reaction   in    f  out
    0         0.0  0.0  8.3
    """
    fluxes = read_fluxes(net, X, deviations)
    if isinstance(V, pd.DataFrame) and V.index.is_unique and fluxes.samples.isin(V.index).all():
        V = V.loc[fluxes.samples]
    if len(fitted := align(V, net.reactions, "V")) != len(fluxes.samples):
        raise InputError("The samples of V are not those of X.")
    distances = (fluxes.values - fitted[:, fluxes.measured] / fluxes.scales) / fluxes.deviations
    return pd.DataFrame(distances, fluxes.samples, net.reactions[fluxes.measured])


def complete_all(programme: Programme, fluxes: Fluxes) -> np.ndarray:
    """Samples × reactions, in the units of the measurements."""

    def complete(programme: Programme, row: int) -> np.ndarray:
        x, weights = np.nan_to_num(fluxes.values[row]), fluxes.weights[row]
        programme.aim(x, fluxes.ways[row])
        z, prices = admit_compounds(programme, x, weights)
        # A measurement that is far off would go on pulling at the others, so it loses its weight.
        outlier = abs(programme.seen @ z - x) * (weights > 0) > _OUTLIER * fluxes.deviations[row]
        if outlier.any():
            weights = np.where(outlier, weights / 10, weights)
            z = programme.solve(weights, weights, prices)
        return programme.members @ z

    return np.array(programme.map(complete, range(len(fluxes.values)))) * fluxes.scales


def admit_compounds(
    programme: Programme, x: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lower the price of unmeasured compounds for as long as those that enter earn their place.

    They must lower (misfit + noise) × (1 + by-products) × √(1 + substrates). A compound that has
    entered becomes nearly free, lest its price bias the fit. Returns the lumps' fluxes and prices.
    """
    unseen = weights @ abs(programme.seen) == 0
    lacking = programme.consumed @ x > _LACKING
    load = unseen * (programme.load - _DISCOUNT * (lacking @ programme.taken))
    noise = 2 + 0.1 * np.count_nonzero(weights)
    least, admitted = np.inf, np.zeros(len(load), bool)
    for price in _PRICES:
        z = programme.solve(weights, weights, load * np.where(admitted, _ADMITTED, price))
        entered = unseen & ~admitted & (z * programme.load > TRACE / 10)
        if least < np.inf and not entered.any():
            continue
        admitted |= entered
        prices = load * np.where(admitted, _ADMITTED, _PRICES[0])
        if entered.any():
            z = programme.solve(weights, weights, prices)
        misfit = weights @ abs(programme.seen @ z - x)
        products = np.count_nonzero(programme.released @ (z * unseen) > TRACE)
        substrates = np.count_nonzero(programme.taken @ (z * unseen) > TRACE)
        score = (misfit + noise) * (1 + products) * np.sqrt(1 + substrates)
        if score > 1.01 * least:
            break
        least, best = score, (z, prices)
        if misfit < noise:
            break
    return best


def prices_after(programme: Programme, carbon: np.ndarray) -> np.ndarray:
    """Prices that keep to the compounds of earlier states, given as species × states in carbon.

    The traces that growth cannot do without stay possible, and dear.
    """

    def price(most: np.ndarray) -> np.ndarray:
        return np.select([most > TRACE, most > 0], [_ADMITTED, _PRICES[0]], 100 * _PRICES[0])

    released, taken = price(carbon.max(axis=1)), price(-carbon.min(axis=1))
    return released @ programme.released + taken @ programme.taken
