"""Each sample's medium: the bounds that were given, and the uptakes that its fluxes need."""

from typing import Any

import pandas as pd

from emlib.analysis.experiment import Bounds, Experiment
from emlib.errors import examples
from emlib.network.model import Network
from emlib.network.steady.diagnosis import needed_uptakes


def open_medium(given: Experiment) -> tuple[dict[Any, Bounds], dict[Any, Bounds]]:
    """Each sample's bounds, and those of them that were opened. What the user closed stays so."""
    common = given.bounds.get(None, {})
    fixed = {sample: common | given.bounds.get(sample, {}) for sample in given.table.index}
    opened = needed_uptakes(given.net, given.table, given.deviations, bounds=fixed)
    bounds = {sample: given.bounds.get(sample, {}) | opened.get(sample, {}) for sample in fixed}
    return {sample: own for sample, own in bounds.items() if own}, opened


def widest(net: Network, bounds: dict[Any, Bounds], samples: pd.Index) -> Network:
    """The network in which a reaction may run in each way that some sample allows."""
    changed = {}
    for reaction in {reaction for own in bounds.values() for reaction in own}:
        place = net.reactions.get_loc(reaction)
        usual = net.lower[place], net.upper[place]
        pairs = [bounds.get(sample, {}).get(reaction, usual) for sample in samples]
        changed[reaction] = min(lower for lower, _ in pairs), max(upper for _, upper in pairs)
    return net.with_bounds(changed)


def describe_uptakes(changed: dict[Any, Bounds], net: Network, count: int) -> str:
    """Say which of the model's uptakes were opened or closed, and for which of `count` samples."""
    users: dict[bool, dict[str, list[Any]]] = {True: {}, False: {}}
    for sample, own in changed.items():
        for reaction, (lower, upper) in own.items():
            place = net.reactions.get_loc(reaction)
            wider = bool(lower < net.lower[place] or upper > net.upper[place])
            users[wider].setdefault(reaction, []).append(sample)

    def listed(samples_of: dict[str, list[Any]]) -> str:
        parts = [
            f"{reaction} for {'every sample' if len(samples) == count else examples(samples, 3)}"
            for reaction, samples in samples_of.items()
        ]
        return "; ".join(parts[:12]) + (f"; and {len(parts) - 12} more" if parts[12:] else "")

    closed = f" In their place, these were closed: {listed(users[False])}." if users[False] else ""
    return (
        "Some fluxes are possible only through uptakes that the model closes, so these were "
        f"opened: {listed(users[True])}.{closed} If your medium was another, give it with "
        "`bounds=`. If a flux has the wrong sign, flip it with `rename=`."
    )


def contradicted(given: Experiment) -> list[str]:
    """The large fluxes that a sample's own bounds forbid, as "reaction in sample"."""
    X = given.table
    clear = X.where(X.abs().gt(0.05 * X.abs().max(axis=1), axis=0))
    return [
        f"{reaction} in {sample}"
        for sample in X.index
        for reaction, (lower, upper) in given.bounds.get(sample, {}).items()
        if (flux := clear.loc[sample].get(reaction, 0)) > 0 >= upper or flux < 0 <= lower
    ]
