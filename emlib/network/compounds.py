"""What can be told of a compound from its name and its formula."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from emlib.network.model import Network

BIOMASS = "biomass"
GROWTH = re.compile(r"biomass|^growth([ _](reaction|rate))?$", re.IGNORECASE)
# Names may end in a compartment or a formula. A bare capital H could be anything.
_SUFFIX = r"(_\w+| ?\[.*\]| [A-Z][A-Z0-9]*)?"
_SOLVENT = re.compile(rf"(M_)?((?i:h2o|water|h\+|h\(\+\)|protons?)|h|H[ _]H){_SUFFIX}")


def _named(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(M_)?(?i:{pattern}){_SUFFIX}")


OXYGEN = _named("o2|oxygen")
CARBON_DIOXIDE = _named("co2|carbon dioxide|hco3-?|bicarbonate|carbonate|carbonic acid|h2co3")
NUTRIENT = _named(r"nh[34]\+?|ammoni(a|um)|pi|(ortho)?phosphate|sul(f|ph)ate|so4")
# Groups that are handed on whole, so that their own carbon is no part of a route.
COFACTOR = _named(
    r"[acgu][mdt]p|ppi|diphosphate|nadp?(h2?|\+|\(\+\))?|nicotinamide adenine dinucleotide.*"
    r"|fad(h2)?|flavin adenine dinucleotide.*|(ubi|mena)quino(ne|l)\W*\d*|m?q8(h2)?"
    r"|coa(sh)?|coenzyme a|\[?acp\]?|acyl.carrier.protein|thf|(5\W6\W7\W8\W)?tetrahydrofolate"
    r"|(l-|\(r\)-)?carnitine|thiamine?.(pp|diphosphate)|(dihydro)?lipoamide|trna\W?\w{3}\b.*"
    r"|ferr[io]cytochrome.*"
)

_COMPARTMENT = re.compile(r"(?<=\S) \[(Golgi|[a-z])[a-z ]*\]$|(?<=\w)\[[a-z]\d?\]$")
_REPEATED_FORMULA = re.compile(r"(?<=\S) (?=\w*\d)[CH]\d*([HNOPS]\d*|Co|Fe|Mg|Se)+$|(?<=^O2) O2$")
_ATOM = re.compile(r"([A-Z][a-z]?)(\d*\.?\d*)")


@lru_cache(20_000)
def plain_name(name: str) -> str:
    """A name without the compartment or the formula that some models append.

    Examples
    --------
    >>> list(map(plain_name, ["ethanol [cytoplasm]", "ATP C10H12N5O13P3", "ganglioside GM1"]))
    ['ethanol', 'ATP', 'ganglioside GM1']
    """
    return _REPEATED_FORMULA.sub("", _COMPARTMENT.sub("", name))


def pooling(names: Iterable[str]) -> tuple[pd.Index, sparse.csr_array]:
    """The distinct names, and the matrix that adds up the rows of each."""
    codes, distinct = pd.Index(list(names), object).factorize()
    return distinct, sparse.eye_array(len(distinct), format="csr")[:, codes]


def atoms(formula: str, element: str) -> float:
    """The atoms of an element in a formula: NaN if it has an open part: R, X or (…)n.

    Examples
    --------
    >>> atoms("C6H12O6", "C"), atoms("CaCl2", "C"), atoms("(CH3)2CO", "C"), atoms("X", "C")
    (6.0, 0.0, 3.0, nan)
    """
    if ")n" in formula:
        return np.nan
    while group := re.search(r"\(([^()]*)\)(\d*)", formula):
        terms = _ATOM.findall(group[1])
        inside = "".join(f"{atom}{_count(n) * _count(group[2]):f}" for atom, n in terms)
        formula = formula.replace(group[0], inside, 1)
    counts: dict[str, float] = defaultdict(float)
    for atom, number in _ATOM.findall(formula):
        counts[atom] += _count(number)
    return counts[element] if counts and not counts.keys() & {"R", "X"} else np.nan


def _count(digits: str) -> float:
    return float(digits) if digits.strip(".") else 1.0


def formulas_by_name(net: Network) -> dict[str, str]:
    """The formula of each metabolite and external species that has one, by its `plain_name`."""
    names = net.metabolite_names.to_dict()
    return {plain_name(names.get(key, key)): formula for key, formula in net.formulas.items()}


def content(names: Iterable[str], formulas: dict[str, str], element: str) -> np.ndarray:
    """The atoms of an element in each named compound, or NaN."""
    return np.array([atoms(formulas.get(plain_name(name), ""), element) for name in names])


def matches(kind: re.Pattern[str], names: Iterable[str]) -> np.ndarray:
    """Which of the names are of a kind, such as `OXYGEN`."""
    return np.array([bool(kind.fullmatch(name)) for name in names], bool)


def solvents(names: Iterable[str], formulas: dict[str, str]) -> np.ndarray:
    """Which of the names are water or protons."""
    by_formula = [formulas.get(plain_name(name)) in {"H", "H2O"} for name in names]
    return matches(_SOLVENT, names) | np.array(by_formula, bool)


def growth_reactions(net: Network) -> np.ndarray:
    """Which reactions make biomass or a part of it, to judge by their ids and names."""
    return np.array([bool(GROWTH.search(i) or GROWTH.search(n)) for i, n in net.names.items()])
