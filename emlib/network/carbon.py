"""Following carbon through a flux: which compound turns into which, without the cofactors."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import isclose

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog

from emlib.network import compounds
from emlib.network.compounds import BIOMASS, matches, plain_name
from emlib.network.model import Network
from emlib.network.naming import exchange_matrix

CO2 = "CO₂"
_USUAL_SIZE = 3  # carbon atoms of a compound that neither a formula nor a balance settles
_MOST_TERMS = 12  # compounds in a reaction; one with more fills a pool for biomass
_ROUNDING = 1e-6


@dataclass(eq=False)
class Step:
    """One or more reactions that turn some compounds into others.

    `made` has the net amount of each compound, negative for those consumed, and `co2` that of
    carbon dioxide. `reactions` has the reactions of each stage, with their fluxes.
    """

    made: dict[str, float]
    co2: float
    reactions: list[dict[str, float]]

    @cached_property
    def inputs(self) -> list[str]:
        return [name for name, amount in self.made.items() if amount < 0]

    @cached_property
    def outputs(self) -> list[str]:
        return [name for name, amount in self.made.items() if amount > 0]

    @property
    def flux(self) -> float:
        return min(map(abs, self.made.values()))


def carbon_steps(
    flux: pd.Series, net: Network, literal: bool = False
) -> tuple[list[Step], pd.Series, pd.Series]:
    """The steps of a flux, each compound's carbon atoms, and what is released of each.

    Compartments are merged, so transport drops out, and steps between the same compounds are
    netted, so glutamate and other carriers of amino groups do too. The making of biomass is no
    step. With `literal`, every metabolite and reaction stays as it is. The largest flux must be 1.
    """
    terms, released = _by_compound(flux, net, literal)
    amounts = terms[:, flux.to_numpy() != 0].toarray() * flux[flux != 0].to_numpy()
    amounts = pd.DataFrame(amounts, released.index, flux.index[flux != 0])
    building = pd.Series(compounds.growth_reactions(net), net.reactions)[amounts.columns]
    amounts = amounts.loc[:, ~building & ((amounts != 0).sum() <= _MOST_TERMS)]
    formulas = compounds.formulas_by_name(net)
    sizes = pd.Series(1.0, released.index) if literal else _sizes(amounts, released, formulas)
    used = sizes.index[(sizes > 0.1) & (sizes.index != BIOMASS)]
    # How many reactions of the network have both of two compounds on opposite sides.
    signs = terms[released.index.get_indexer(used)].sign()
    opposed = (abs(signs) @ abs(signs).T - signs @ signs.T).toarray() / 2
    partners = pd.DataFrame(opposed, used, used)

    steps: dict[object, Step] = {}
    labels = used.to_numpy(object)
    for reaction, column in zip(amounts.columns, amounts.loc[used].to_numpy().T, strict=True):
        made = dict(zip(labels[column != 0], column[column != 0].tolist(), strict=True))
        for part in [made] if literal else _split(made, sizes, partners):
            # Carbon dioxide is an aside, unless it is all that a step makes or starts from.
            sides = {np.sign(amount) for name, amount in part.items() if name != CO2}
            co2 = part.pop(CO2, 0.0) if len(sides) == 2 else 0.0
            key = reaction if literal else frozenset(part)
            step = steps.setdefault(key, Step(dict.fromkeys(part, 0.0), 0.0, [{}]))
            step.made = {name: amount + part[name] for name, amount in step.made.items()}
            step.co2 += co2
            step.reactions[0][reaction] = part[next(iter(step.made))] if part else 0
    for step in steps.values():
        way = np.sign(next(iter(step.made.values()), 0))
        # Of reactions that were netted, those that run the step's way give it its name.
        step.reactions = [{key: way * v for key, v in step.reactions[0].items() if way * v > 0}]
        step.made = {name: amount for name, amount in step.made.items() if abs(amount) > _ROUNDING}
    return [step for step in steps.values() if step.inputs and step.outputs], sizes, released


def _by_compound(
    flux: pd.Series, net: Network, literal: bool
) -> tuple[sparse.csr_array, pd.Series]:
    """The stoichiometry of the compounds in use, with the external ones, and their net release."""
    inside, (outside, made) = net.metabolite_names, exchange_matrix(net)
    if literal:
        inside = inside.mask(inside.duplicated(keep=False), inside + " (" + inside.index + ")")
    labels, gas = [*outside, *inside], compounds.CARBON_DIOXIDE
    plain = (CO2 if gas.fullmatch(name) else plain_name(name) for name in labels)
    names, pool = compounds.pooling(labels if literal else plain)
    S, v = sparse.vstack([made, net.stoichiometry]), flux.to_numpy()
    used = pool @ (abs(S) @ abs(v)) > 0
    return (pool @ S)[used], pd.Series(pool[:, : len(outside)] @ (made @ v), names)[used]


def _sizes(amounts: pd.DataFrame, released: pd.Series, formulas: dict[str, str]) -> pd.Series:
    """The carbon that each compound carries along the route: 2 for acetyl-CoA, and 0 for ATP.

    Cofactors count as 0. The other sizes c keep the reactions balanced, and else stay near the
    formulas f:  minimise Σⱼ |Σᵢ cᵢ aᵢⱼ| + ε Σᵢ tᵢ |cᵢ − fᵢ|,  for amounts a and turnovers t.
    Only the small fluxes that make the cofactors themselves are left out of balance.
    """
    names = amounts.index
    given = compounds.content(names, formulas, "C")
    known, exchanged = ~np.isnan(given), released.to_numpy() != 0
    lower = np.where(known, given * exchanged, 1.0)
    upper = np.where(known, given, np.inf)
    kinds = compounds.COFACTOR, compounds.OXYGEN, compounds.NUTRIENT
    empty = np.any([compounds.solvents(names, formulas), *(matches(k, names) for k in kinds)], 0)
    lower[empty] = upper[empty] = 0.0
    lower[names == CO2] = upper[names == CO2] = 1.0

    A = amounts.to_numpy() * (upper > 0)[:, None]
    A[np.abs(A) < _ROUNDING] = 0.0
    A = A[:, (A > 0).any(axis=0) & (A < 0).any(axis=0)]
    volume = np.abs(A).sum(axis=0)
    n, m = A.shape
    loyalty = (np.abs(A).sum(axis=1) + _ROUNDING) * np.where(known, 1e-2, 1e-3)
    rows, columns = sparse.eye_array(n), sparse.eye_array(m)
    balances = sparse.csr_array((A / volume).T)
    solution = linprog(
        np.concatenate([np.zeros(n), loyalty, loyalty, volume, volume]) * 1e4,
        A_eq=sparse.block_array(
            [[rows, rows, -rows, None, None], [balances, None, None, columns, -columns]]
        ),
        b_eq=np.concatenate([np.where(known, given, _USUAL_SIZE), np.zeros(m)]),
        bounds=[*zip(lower, upper, strict=True), *[(0, None)] * (2 * n + 2 * m)],
    )
    return pd.Series(solution.x[:n].round(3), names)


def _split(
    made: dict[str, float], sizes: pd.Series, partners: pd.DataFrame
) -> list[dict[str, float]]:
    """Take apart a reaction in which a skeleton passes through whole, as in a transamination."""
    if len(made) < 4:
        return [made]
    rest, parts = dict(made), []
    pairs = [
        (a, b)
        for a, b in product(made, made)
        if made[a] < 0 and isclose(-made[a], made[b]) and sizes[a] == sizes[b]
    ]
    # A pair that the network knows from a few reactions only may match in size by chance.
    for a, b in sorted(pairs, key=lambda pair: -partners.at[pair]):
        others = {np.sign(amount) for name, amount in rest.items() if name not in (a, b)}
        if a in rest and b in rest and len(others) == 2 and partners.at[a, b] > 3:
            parts.append({a: rest.pop(a), b: rest.pop(b)})
    return [*parts, rest]
