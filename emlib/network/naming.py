"""What a mode takes up and gives off, and a name that says so."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from emlib.errors import InputError, examples
from emlib.network.model import Network

BIOMASS = "biomass"
_GROWTH = re.compile(r"biomass|^growth$", re.IGNORECASE)
_SOLVENT = re.compile(r"(h2o|water|h\+?|h\(\+\)|protons?)( h2o| h)?(_\w+| ?\[.*\])?", re.IGNORECASE)
_ROUNDING = 1e-9
_MOST_REACTIONS = 4  # named in the label of a cycle


def conversions(modes: pd.DataFrame, net: Network) -> pd.DataFrame:
    """The net production of each external species by each mode; uptake is negative.

    A reaction's external species are those of ``net.external``. In a network that has none, a
    reaction with a single metabolite, or with metabolites on one side only, exchanges them with the
    surroundings. A reaction whose id or name says biomass or growth makes ``biomass``.

    Parameters
    ----------
    modes
        Modes × reactions, with the reactions in any order.
    net
        The network that they belong to.

    Returns
    -------
    pandas.DataFrame
        Modes × external species, in the modes' own scale.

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
    flux = modes[exchanges.index].to_numpy(float)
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
    signs = np.sign(made.to_numpy()).astype(np.int8)
    solvent = np.array([bool(_SOLVENT.fullmatch(name)) for name in species], bool)
    signs[np.ix_(signs[:, ~solvent].any(axis=1), solvent)] = 0
    written: dict[bytes, str] = {}
    labels = []
    for row, pattern in enumerate(signs):
        if (key := pattern.tobytes()) not in written:
            written[key] = _equation(species[pattern < 0], species[pattern > 0])
        labels.append(f"{row + 1}: {written[key] or _cycle(modes.iloc[row])}")
    return pd.Index(labels, name="mode", dtype=object)


def _exchanges(net: Network) -> dict[str, dict[str, float]]:
    """The external species that each reaction makes, per unit of flux."""
    exchanges = dict(net.external)
    columns = net.stoichiometry.tocsc()
    for j, reaction in enumerate(net.reactions):
        part = slice(*columns.indptr[j : j + 2])
        values = columns.data[part]
        if reaction in exchanges:
            continue
        if _GROWTH.search(reaction) or _GROWTH.search(net.names.iloc[j]):
            exchanges[reaction] = {BIOMASS: 1.0}
        elif not net.external and len(set(np.sign(values))) == 1:
            names = net.metabolite_names.iloc[columns.indices[part]]
            exchanges[reaction] = dict(zip(names, -values, strict=True))
    return exchanges


def _equation(taken: np.ndarray, given: np.ndarray) -> str:
    if not len(taken) and not len(given):
        return ""
    return f"{' + '.join(taken) or '∅'} → {' + '.join(given) or '∅'}"


def _cycle(flux: pd.Series) -> str:
    used = flux.index[flux != 0]
    more = f" and {len(used) - _MOST_REACTIONS} more" if len(used) > _MOST_REACTIONS else ""
    return f"cycle of {', '.join(used[:_MOST_REACTIONS])}{more}"
