"""What a mode takes up and gives off, and a name that says so."""

import re
from collections import Counter

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from emlib.errors import InputError, examples
from emlib.network.compounds import (
    BIOMASS,
    CARBON_DIOXIDE,
    GROWTH,
    NUTRIENT,
    OXYGEN,
    atoms,
    content,
    formulas_by_name,
    growth_reactions,
    matches,
    plain_name,
    solvents,
)
from emlib.network.model import Network

_ROUNDING = 1e-9
_TRACE = 0.02  # of the largest amount exchanged, below which a species stays out of a name
_MOST_NAMED = 4  # species on a side, or reactions of a cycle
_MOST_RIVALS = 500  # modes of one conversion, beyond which only their numbers tell them apart
_SERIAL_NUMBER = re.compile(r"[A-Za-z]_?\d+|.{0,6}\d{4}.*")  # R7 and r_0467, but not TKT1


def conversions(modes: pd.DataFrame, net: Network) -> pd.DataFrame:
    """The net production of each external species by each mode; uptake is negative.

    A reaction's external species are those of ``net.external``. Failing that, a reaction with a
    single metabolite exchanges it with the surroundings; in a network with no ``external`` at all,
    so does any reaction with an empty side. If none of these species is biomass, a reaction whose
    id or name says biomass or growth makes one unit of it.

    Parameters
    ----------
    modes
        Modes × reactions, with the reactions in any order.
    net
        The network that they belong to.

    Returns
    -------
    pandas.DataFrame
        Modes × external species, in the modes' own scale. Biomass comes first, then organic
        compounds, then gases and salts, then water and protons.

    Examples
    --------
    >>> import emlib
    >>> import pandas as pd
    >>> net = emlib.Network.from_equations('''
    ...     external: glucose, lactate
    ...     glycolysis: glucose -> 2 PYR
    ...     ldh: PYR -> lactate
    ... ''')
    >>> emlib.conversions(pd.DataFrame({"glycolysis": [1.0], "ldh": [2.0]}), net)
    species  glucose  lactate
    0           -1.0      2.0
    """
    if len(missing := net.reactions.difference(modes.columns, sort=False)):
        raise InputError(f"The modes lack these reactions of the network: {examples(missing)}.")
    names, coefficients = exchange_matrix(net)
    used = np.unique(coefficients.indices)
    flux, coefficients = modes[net.reactions[used]].to_numpy(float), coefficients[:, used].T
    if not np.isfinite(flux).all():
        raise InputError("The modes hold a value that is not a finite number.")
    made = flux @ coefficients
    # A species that one reaction releases and another takes back has not moved.
    made[np.abs(made) <= _ROUNDING * (np.abs(flux) @ abs(coefficients))] = 0.0
    # A compartment stays in a name only where it tells two species apart.
    uses = Counter(map(plain_name, names))
    species = [plain_name(name) if uses[plain_name(name)] == 1 else name for name in names]
    return pd.DataFrame(made, modes.index, pd.Index(species, name="species", dtype=object))


def element_balance(modes: pd.DataFrame, net: Network) -> pd.DataFrame:
    """The carbon and the nitrogen that each mode takes in and puts out, with biomass.

    Each side is counted from the formulas, so the two differ where a mode creates or loses mass.
    Biomass holds what its reactions consume. Where a formula is missing, the result is NaN.

    Returns
    -------
    pandas.DataFrame
        Modes × ``C in``, ``C out``, ``N in`` and ``N out``, as atoms in the modes' own scale.

    Examples
    --------
    >>> import emlib
    >>> import pandas as pd
    >>> net = emlib.Network([[1, -1, 0], [0, 2, -1]], 0, 1, metabolites=["glucose", "lactate"],
    ...                     formulas={"glucose": "C6H12O6", "lactate": "C3H6O3"})
    >>> emlib.element_balance(pd.DataFrame([[1, 1, 2]], columns=net.reactions), net)
       C in  C out  N in  N out
    0   6.0    6.0   0.0    0.0
    """
    made, formulas = conversions(modes, net), formulas_by_name(net)
    columns, has_biomass = {}, BIOMASS in made and _biomass_content(net, "C").any()
    for element in "CN":
        moved = (made * content(made.columns, formulas, element)).where(made != 0, 0.0)
        if has_biomass:
            moved[BIOMASS] = modes[net.reactions].to_numpy(float) @ _biomass_content(net, element)
        columns[f"{element} in"] = (-moved).clip(lower=0).sum(axis=1, skipna=False) + 0.0
        columns[f"{element} out"] = moved.clip(lower=0).sum(axis=1, skipna=False)
    return pd.DataFrame(columns)


def _biomass_content(net: Network, element: str) -> np.ndarray:
    """The atoms that each reaction builds into biomass, per unit of flux."""
    known = np.array([atoms(net.formulas.get(key, ""), element) for key in net.metabolites])
    # Biomass is often put together from pools without a formula, such as "lipid". The reactions
    # that fill those count as well.
    unknown = np.isnan(known) | np.array([bool(GROWTH.search(n)) for n in net.metabolite_names])
    pools = abs(net.stoichiometry[unknown])
    _, group = connected_components(pools.T @ pools)
    building = np.isin(group, group[growth_reactions(net)])
    return -(np.where(unknown, 0.0, known) @ net.stoichiometry) * building


def name_modes(modes: pd.DataFrame, net: Network) -> pd.Index:
    """Name each mode by its number, its net conversion, and its route where that is needed.

    The conversion has the main substrates and products, largest first. It leaves out water, the
    salts that growth needs, and traces below 2% of the largest amount, which is counted in carbon
    if there are formulas. Modes of the same conversion are told apart by the largest fluxes that
    one has and the others lack, if there are at most 500. A mode that exchanges nothing is a cycle.

    Examples
    --------
    >>> import emlib
    >>> import pandas as pd
    >>> net = emlib.Network.from_equations(["a: -> A", "fast: A -> B", "slow: A -> B", "b: B ->"])
    >>> modes = pd.DataFrame([[1, 1, 0, 1], [1, 0, 1, 1]], columns=net.reactions)
    >>> emlib.name_modes(modes, net).tolist()
    ['1: A → B via fast', '2: A → B via slow']
    """
    amounts = main_conversions(modes, net)
    flux = (modes if modes.columns.equals(net.reactions) else modes[net.reactions]).to_numpy(float)
    groups: dict[bytes, list[int]] = {}
    for row, signs in enumerate(np.sign(amounts.to_numpy()).astype(np.int8)):
        groups.setdefault(signs.tobytes(), []).append(row)
    labels: dict[int, str] = {}
    words, telling = _reaction_labels(net), _telling(net, flux.any(axis=0))
    for rows in groups.values():
        shared = amounts.iloc[rows].mean().sort_values(key=abs, ascending=False, kind="stable")
        shared = shared[sorted(shared.index[shared != 0], key=_prominence)]
        equation = _equation(*(_first(shared.index[shared * side > 0], " + ") for side in (-1, 1)))
        names = [equation or _cycle(net.reactions[flux[row] != 0]) for row in rows]
        if len(set(names)) < len(rows) <= _MOST_RIVALS:
            routes = _routes(flux[rows] * telling, words)
            names = [name + route for name, route in zip(names, routes, strict=True)]
        labels |= dict(zip(rows, names, strict=True))
    return pd.Index([f"{row + 1}: {labels[row]}" for row in sorted(labels)], object, name="mode")


def main_conversions(modes: pd.DataFrame, net: Network) -> pd.DataFrame:
    """The `conversions` that `name_modes` names, as shares of the largest; the others are 0."""
    made = conversions(modes, net)
    species, formulas = made.columns, formulas_by_name(net)
    carbon = content(species, formulas, "C")
    amounts = made.to_numpy() * np.where(carbon > 0, carbon, 1.0)
    biomass = np.asarray(species == BIOMASS)
    grows = amounts[:, biomass].any(axis=1)
    amounts[np.ix_(grows, matches(NUTRIENT, species))] = 0.0
    solvent = solvents(species, formulas)
    amounts[np.ix_(amounts[:, ~solvent].any(axis=1), solvent)] = 0.0
    amounts /= np.abs(amounts[:, ~biomass]).max(axis=1, keepdims=True, initial=1e-300)
    amounts[(np.abs(amounts) < _TRACE) & ~biomass] = 0.0  # biomass has units of its own
    return pd.DataFrame(amounts, made.index, species)


def _routes(flux: np.ndarray, labels: np.ndarray) -> list[str]:
    """For each of several modes, a few reactions that no other uses or avoids in the same way."""
    used = np.flatnonzero(flux.any(axis=0))
    signs = np.sign(flux[:, used])
    sizes = np.abs(flux[:, used])
    sizes /= sizes.max(axis=1, keepdims=True, initial=1e-300)
    names, routes = labels[used], []
    for own, size in zip(signs, sizes, strict=True):
        rivals = np.flatnonzero((signs != own).any(axis=1))
        words: dict[str, list[str]] = {"via": [], "without": []}
        while len(rivals):
            # What a mode does says more than what it does not.
            gains = (signs[rivals] != own) * np.where(own != 0, size, 0.1 * sizes[rivals])
            best = gains.sum(axis=0).argmax()
            way = " reversed" if own[best] < 0 < signs[:, best].max() else ""
            words["via" if own[best] else "without"].append(names[best] + way)
            rivals = rivals[signs[rivals, best] == own[best]]
        parts = [f" {word} {', '.join(found)}" for word, found in words.items() if found]
        routes.append(",".join(parts))
    return routes


def _telling(net: Network, used: np.ndarray) -> np.ndarray:
    """Near 0 for transport, exchange and growth, which do not say what a route is."""
    columns, names = net.stoichiometry.tocsc(), net.metabolite_names.to_numpy()
    mute = growth_reactions(net)
    for j in np.flatnonzero(used):
        found = list(map(plain_name, names[columns.indices[slice(*columns.indptr[j : j + 2])]]))
        mute[j] |= len(found) < 2 or 2 * len(set(found)) <= len(found)
    return np.where(mute, 1e-3, 1.0)


def _reaction_labels(net: Network) -> np.ndarray:
    """Each reaction's id, or its name where the id is a serial number and the name is its own."""
    uses = Counter(net.names)
    worded = re.compile(r"(?!.*[=>]).*[a-z]{3}")  # some models give the equation as the name
    labels = [
        name if _SERIAL_NUMBER.fullmatch(key) and uses[name] == 1 and worded.match(name) else key
        for key, name in net.names.items()
    ]
    return np.array(labels, object)


def number_modes(modes: pd.DataFrame, net: Network) -> pd.Index:
    """Label each mode of a long list with its number and all that goes in and comes out.

    Water and protons are left out, unless nothing else moves. A mode that exchanges nothing is a
    cycle, and is named after its reactions. The number, from 1 in the order of the rows, tells
    apart the modes that reach the same products by different routes.

    Examples
    --------
    >>> net = Network.from_equations(["in: -> A", "f: A -> B", "g: B -> A", "out: B ->"])
    >>> modes = pd.DataFrame([[1, 1, 0, 1], [0, 1, 1, 0]], columns=net.reactions)
    >>> number_modes(modes, net).tolist()
    ['1: A → B', '2: cycle of f, g']
    """
    made = conversions(modes, net)
    species = made.columns.to_numpy()
    signs = np.sign(made.to_numpy()).astype(np.int8, order="C")
    solvent = solvents(made.columns, formulas_by_name(net))
    signs[np.ix_(signs[:, ~solvent].any(axis=1), solvent)] = 0
    reactions, flux = modes.columns.to_numpy(), modes.to_numpy()
    equations: dict[bytes, str] = {}  # many modes share one
    labels = []
    for row, pattern in enumerate(signs):
        if (key := pattern.tobytes()) not in equations:
            equations[key] = _equation(*(" + ".join(species[pattern == side]) for side in (-1, 1)))
        labels.append(f"{row + 1}: {equations[key] or _cycle(reactions[flux[row] != 0])}")
    return pd.Index(labels, name="mode", dtype=object)


def exchange_matrix(net: Network) -> tuple[pd.Index, sparse.csr_array]:
    """The external species, and species × reactions: what a unit of flux makes of each."""
    growth, S = growth_reactions(net), net.stoichiometry.tocsc()
    terms = {net.reactions.get_loc(key): made for key, made in net.external.items()}
    sizes, names = np.diff(S.indptr), net.metabolite_names.to_numpy()
    one_sided = (abs(S.sign().sum(axis=0)) == sizes) & (sizes > 0)
    # Beside declared species, a longer one-sided reaction only lacks unbalanced cofactors.
    for j in np.flatnonzero((sizes == 1) | (one_sided & ~growth & (not net.external))):
        part = slice(*S.indptr[j : j + 2])
        species = [BIOMASS] if growth[j] else names[S.indices[part]]
        terms.setdefault(j, dict(zip(species, -S.data[part], strict=True)))
    entries = [
        (BIOMASS if GROWTH.search(k) else k, j, terms[j][k]) for j in terms for k in terms[j]
    ]
    # Where biomass is a species, the reaction that releases it has counted it already.
    if all(name != BIOMASS for name, *_ in entries):
        entries += [(BIOMASS, j, 1.0) for j in np.flatnonzero(growth)]
    found = pd.Index(sorted(dict.fromkeys(name for name, *_ in entries), key=_prominence), object)
    species, reactions, amounts = zip(*entries, strict=True) if entries else ([], [], [])
    places = found.get_indexer(species), reactions
    return found, sparse.csr_array((amounts, places), (len(found), len(sizes)), float)


def _prominence(species: str) -> tuple[bool, ...]:
    """Sorts biomass first, then organic compounds, then gases and salts, then water."""
    inorganic = any(kind.fullmatch(species) for kind in (OXYGEN, CARBON_DIOXIDE, NUTRIENT))
    return species != BIOMASS, solvents([species], {})[0], inorganic


def _equation(taken: str, given: str) -> str:
    return f"{taken or '∅'} → {given or '∅'}" if taken or given else ""


def _first(names: pd.Index, joint: str) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return joint.join(names[:_MOST_NAMED]) + more


def _cycle(used: pd.Index) -> str:
    return f"cycle of {_first(used, ', ')}"
