"""The main route of a mode: the few steps that carry most of its carbon."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emlib.errors import InputError, examples
from emlib.network.carbon import CO2, Step, carbon_steps
from emlib.network.compounds import BIOMASS, plain_name
from emlib.network.model import Network

# Shares of the carbon that is taken up.
_THRESHOLDS = 0.04 * 1.3 ** np.arange(30)  # below which a step is left out, tried in turn
_NOTABLE = 0.015  # for a product or a drain to be shown
_ALONE = 0.1  # for a step that is joined to no other to be shown
_BRANCH = 0.35  # above which a dead end is never cut back

_MOST_FLUXES = 2_000  # the largest are followed; a mode of Human-GEM has about 1,000
_HUBS = 4  # compounds of a route that are never merged away
_OBSCURE = 0.12  # of the reactions of the busiest compound: one with fewer is always merged away


@dataclass
class Route:
    """The main steps of a flux, the heaviest first, and what enters and leaves beside them.

    `released` has the net release of every compound with carbon, and `drained` what the compounds
    of the route lose to biomass and to the steps left out. Gains are negative in both.
    """

    compounds: list[str]
    steps: list[Step]
    released: pd.Series
    drained: pd.Series
    sizes: pd.Series
    grows: bool


def main_route(mode: pd.Series, net: Network, most: int = 23) -> Route:
    """Reduce a flux to a route through at most about `most` compounds.

    The smallest steps are left out, side branches are cut back to where they leave the route, and
    unbranched stretches are merged, keeping the compounds that the network uses most.
    """
    flux = _checked(mode, net)
    steps, sizes, released = carbon_steps(flux, net)
    if not steps:  # transport, a futile cycle, or a route of cofactors alone
        steps, sizes, released = carbon_steps(flux, net, literal=True)
    grows = bool(released.get(BIOMASS, 0) > 0)
    released = released.drop(BIOMASS, errors="ignore")
    released = released[(released * sizes[released.index]).abs() > 1e-9 * flux.abs().max()]
    exchanged, size = released * sizes[released.index], sizes.to_dict()
    steps.sort(key=lambda step: -_carbon(step, size))
    total = -exchanged.clip(upper=0).sum() or sum(_carbon(step, size) for step in steps[:1]) or 1
    ends = exchanged[exchanged.abs() >= _NOTABLE * total] / total
    counts = pd.Series(np.diff(net.stoichiometry.indptr), net.metabolite_names.map(plain_name))
    uses = counts.groupby(level=0).sum().reindex(sizes.index, fill_value=1)
    if _length(steps) > most:
        shares = {step: _carbon(step, size) / total for step in steps}
        for threshold in _THRESHOLDS:
            products = ends.index[ends >= threshold / 2].drop(CO2, errors="ignore")
            kept = _select(shares, threshold, ends.index[ends < 0], products)
            steps = _simplify(kept, products, set(ends.index), sizes / total, uses, most) or steps
            if _length(steps) <= most + 2:
                break

    # With no step at all, the route is the compounds that go in and out.
    names = _compounds(steps) or list(sizes.index.drop(BIOMASS, errors="ignore")[:most])
    drained = -released.reindex(names, fill_value=0.0)
    for step in steps:
        drained[list(step.made)] += list(step.made.values())
    drained = drained[(drained * sizes[drained.index]).abs() >= _NOTABLE * total]
    steps.sort(key=lambda step: -_carbon(step, size))
    return Route(names, steps, released, drained.drop(CO2, errors="ignore"), sizes, grows)


def _checked(mode: pd.Series, net: Network) -> pd.Series:
    if not isinstance(mode, pd.Series):
        raise InputError("Give one mode, as a Series by reaction, such as `modes.iloc[0]`.")
    if len(unknown := mode.index.difference(net.reactions, sort=False)):
        raise InputError(f"The network has no reaction {examples(unknown)}.")
    flux = mode.astype(float).reindex(net.reactions, fill_value=0.0)
    if not np.isfinite(flux).all():
        raise InputError(f"The flux of {examples(flux.index[~np.isfinite(flux)])} is not a number.")
    if not flux.any():
        raise InputError("The mode has no flux.")
    flux /= flux.abs().max()
    large = flux.abs().rank(method="first", ascending=False) <= _MOST_FLUXES
    return flux.where(large & (flux.abs() > 1e-9), 0.0)


def _compounds(steps: list[Step]) -> list[str]:
    return list(dict.fromkeys(name for step in steps for name in step.made))


def _sides(steps: list[Step]) -> tuple[dict[str, list[Step]], dict[str, list[Step]]]:
    """The steps that make each compound, and those that consume it."""
    makers: dict[str, list[Step]] = defaultdict(list)
    users: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        for name, amount in step.made.items():
            (makers if amount > 0 else users)[name].append(step)
    return makers, users


def _carbon(step: Step, sizes: dict[str, float]) -> float:
    return -sum(step.made[name] * sizes[name] for name in step.inputs)


def _stretches(steps: list[Step]) -> dict[str, tuple[Step, Step]]:
    """The compounds that are only passed through, with the step before and the step after."""
    makers, users = _sides(steps)
    pairs = {k: (makers[k][0], users[k][0]) for k in makers if len(makers[k]) == len(users[k]) == 1}
    return {
        name: (first, second)
        for name, (first, second) in pairs.items()
        if first.outputs == second.inputs == [name]
        and first.made.keys() & second.made.keys() == {name}
        and 0.85 < -second.made[name] / first.made[name] < 1.2
    }


def _length(steps: list[Step]) -> int:
    """Compounds that are only passed through count twice: they make a route long and say little."""
    return len(_compounds(steps)) + len(_stretches(steps))


def _clutter(step: Step) -> int:
    """A step between four compounds, such as a transketolase, takes twice the lines to draw."""
    return 2 if len(step.made) > 3 else 1


def _select(
    shares: dict[Step, float], threshold: float, substrates: pd.Index, products: pd.Index
) -> list[Step]:
    """The steps above the threshold, with those that lead up to them and to the products."""
    makers, _ = _sides(list(shares))
    kept = [step for step in shares if shares[step] >= threshold * _clutter(step)]
    wanted = [*products, *(name for step in kept for name in step.inputs)]
    for name in wanted:  # grows as the steps are traced back
        if makers[name] and name not in substrates and name != CO2:
            best = max(makers[name], key=lambda step: step.made[name])
            if best not in kept:
                kept.append(best)
                wanted += best.inputs
    return kept


def _simplify(
    steps: list[Step],
    products: pd.Index,
    ends: set[str],
    sizes: pd.Series,
    uses: pd.Series,
    most: int,
) -> list[Step]:
    """Merge stretches and cut back dead ends, the least telling first, until the route is short.

    A compound tells the more, the more carbon passes it and the more reactions of the network use
    it: pyruvate stays, and 1,3-bisphosphoglycerate goes. `sizes` are over the carbon taken up.
    """
    hubs = uses[_compounds(steps)].nlargest(_HUBS)
    size, use, wanted = sizes.to_dict(), uses.to_dict(), set(products)
    fixed, rare = {*ends, *hubs.index}, max(2, _OBSCURE * hubs.max())
    while True:
        makers, users = _sides(steps)
        options: list[tuple[float, list[Step], list[Step]]] = []  # cost, steps out, steps in
        for name, (first, second) in _stretches(steps).items():
            if name not in fixed:
                cost = 0 if use[name] <= rare else first.made[name] * size[name] * use[name]
                options.append((cost, [first, second], [_joined(first, second, name)]))
        for step in steps:
            carbon = {name: step.made[name] * size[name] for name in step.outputs}
            main, share = max(carbon, key=carbon.__getitem__), _carbon(step, size)
            onward = sum(carbon[name] for name in carbon if users[name] or name == CO2)
            if share < _BRANCH and not wanted & carbon.keys():
                fed = any(makers[name] for name in step.inputs)
                starts = any(name in ends for name in step.inputs) and (onward or share > _ALONE)
                # A small step may have been kept only to feed one that is gone.
                idle = share < _THRESHOLDS[0] * _clutter(step) and not all(map(users.get, carbon))
                if idle or not (fed or starts):
                    options.append((0, [step], []))
                elif onward < 0.5 * (share - step.co2 * size.get(CO2, 0)):
                    options.append((0.3 * carbon[main] * use[main], [step], []))
        cost, removed, added = min(options, key=lambda option: option[0], default=(1, [], []))
        if not removed or (cost > 0 and _length(steps) <= most):
            return steps
        steps = [step for step in steps if step not in removed] + added


def _joined(first: Step, second: Step, between: str) -> Step:
    """Two steps as one. What the compound between them lost now drains from the first's inputs."""
    passed = -second.made[between] / first.made[between]
    made = {name: passed * first.made[name] for name in first.inputs}
    made |= {name: second.made[name] for name in second.outputs}
    return Step(made, passed * first.co2 + second.co2, first.reactions + second.reactions)
