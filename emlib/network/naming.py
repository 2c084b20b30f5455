"""What a mode takes up and gives off, and a name that says so."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from emlib.errors import InputError, examples
from emlib.network.model import Network

_BIOMASS = "biomass"
_GROWTH = re.compile(r"biomass|^growth([ _](reaction|rate))?$", re.IGNORECASE)
# Names may end in a compartment or a formula. A bare capital H could be anything.
_SUFFIX = r"(_\w+| ?\[.*\]| [A-Z][A-Z0-9]*)?"
_SOLVENT = re.compile(rf"(M_)?((?i:h2o|water|h\+|h\(\+\)|protons?)|h|H[ _]H){_SUFFIX}")
_INORGANIC = re.compile(
    rf"(M_)?(?i:c?o2|oxygen|carbon dioxide|nh[34]\+?|ammoni(a|um)|pi|phosphate|sulfate){_SUFFIX}"
)
_ROUNDING = 1e-9
_MOST_REACTIONS = 4  # named in the label of a cycle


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
    >>> net = Network.from_equations('''
    ...     external: glucose, lactate
    ...     glycolysis: glucose -> 2 PYR
    ...     ldh: PYR -> lactate
    ... ''')
    >>> conversions(pd.DataFrame({"glycolysis": [1.0], "ldh": [2.0]}), net)
    species  glucose  lactate
    0           -1.0      2.0
    """
    if len(missing := net.reactions.difference(modes.columns, sort=False)):
        raise InputError(f"The modes lack these reactions of the network: {examples(missing)}.")
    exchanges = pd.DataFrame.from_dict(_exchanges(net), orient="index", dtype=float).fillna(0.0)
    exchanges = exchanges[sorted(exchanges.columns, key=_prominence)]
    flux = modes[exchanges.index].to_numpy(float)
    if not np.isfinite(flux).all():
        raise InputError("The modes hold a value that is not a finite number.")
    coefficients = sparse.csr_array(exchanges.to_numpy(float))
    made = flux @ coefficients
    # A species that one reaction releases and another takes back has not moved.
    made[np.abs(made) <= _ROUNDING * (np.abs(flux) @ abs(coefficients))] = 0.0
    return pd.DataFrame(made, modes.index, exchanges.columns.rename("species"))


def name_modes(modes: pd.DataFrame, net: Network) -> pd.Index:
    """Label each mode with its number, what goes in and what comes out.

    Water and protons are left out, unless nothing else moves. A mode that exchanges nothing is a
    cycle, and is named after its reactions. The number, from 1 in the order of the rows, tells
    apart the modes that reach the same products by different routes.

    Examples
    --------
    >>> net = Network.from_equations(["in: -> A", "f: A -> B", "g: B -> A", "out: B ->"])
    >>> modes = pd.DataFrame([[1, 1, 0, 1], [0, 1, 1, 0]], columns=net.reactions)
    >>> name_modes(modes, net).tolist()
    ['1: A → B', '2: cycle of f, g']
    """
    made = conversions(modes, net)
    species = made.columns.to_numpy()
    signs = np.sign(made.to_numpy()).astype(np.int8, order="C")
    solvent = np.array([bool(_SOLVENT.fullmatch(name)) for name in species], bool)
    signs[np.ix_(signs[:, ~solvent].any(axis=1), solvent)] = 0
    reactions, flux = modes.columns.to_numpy(), modes.to_numpy()
    equations: dict[bytes, str] = {}  # many modes share one
    labels = []
    for row, pattern in enumerate(signs):
        if (key := pattern.tobytes()) not in equations:
            equations[key] = _equation(species[pattern < 0], species[pattern > 0])
        labels.append(f"{row + 1}: {equations[key] or _cycle(reactions[flux[row] != 0])}")
    return pd.Index(labels, name="mode", dtype=object)


def _exchanges(net: Network) -> dict[str, dict[str, float]]:
    """The external species that each reaction makes, per unit of flux."""
    exchanges = {reaction: dict(terms) for reaction, terms in net.external.items()}
    growth = {
        reaction
        for reaction, name in net.names.items()
        if _GROWTH.search(reaction) or _GROWTH.search(name)
    }
    columns, names = net.stoichiometry.tocsc(), net.metabolite_names.to_numpy()
    for j, reaction in enumerate(net.reactions):
        part = slice(*columns.indptr[j : j + 2])
        values, species = columns.data[part], names[columns.indices[part]]
        # Beside declared species, a longer one-sided reaction only lacks unbalanced cofactors.
        lumped = not net.external and reaction not in growth and len(set(np.sign(values))) == 1
        if reaction not in exchanges and (len(values) == 1 or lumped):
            species = [_BIOMASS] if reaction in growth else species
            exchanges[reaction] = dict(zip(species, -values, strict=True))
    for terms in exchanges.values():
        for name in [name for name in terms if _GROWTH.search(name)]:
            terms[_BIOMASS] = terms.pop(name)
    # Where biomass is a species, the reaction that releases it has counted it already.
    if not any(_BIOMASS in terms for terms in exchanges.values()):
        for reaction in filter(growth.__contains__, net.reactions):
            exchanges.setdefault(reaction, {})[_BIOMASS] = 1.0
    return exchanges


def _prominence(species: str) -> tuple[bool, ...]:
    """Sorts biomass first, then organic compounds, then gases and salts, then water."""
    return species != _BIOMASS, *(bool(kind.fullmatch(species)) for kind in (_SOLVENT, _INORGANIC))


def _equation(taken: np.ndarray, given: np.ndarray) -> str:
    if not len(taken) and not len(given):
        return ""
    return f"{' + '.join(taken) or '∅'} → {' + '.join(given) or '∅'}"


def _cycle(used: np.ndarray) -> str:
    more = f" and {len(used) - _MOST_REACTIONS} more" if len(used) > _MOST_REACTIONS else ""
    return f"cycle of {', '.join(used[:_MOST_REACTIONS])}{more}"
