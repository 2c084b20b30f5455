"""The text notation for networks.

::

    # Species listed as external are not balanced.
    external: glucose, CO2

    [Glycolysis]
    uptake: glucose -> G6P | glucose uptake
    pgi: G6P <-> F6P | phosphoglucose isomerase | geneA or geneB

A line holds an id, an equation, and optionally a name and a gene rule. A heading in brackets
gives the subsystem of the lines below it. An empty side stands for the surroundings.
"""

import re
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

from emlib.errors import InputError

_BOUNDS = {
    **dict.fromkeys(["<->", "<-->", "<=>", "<==>", "⇌", "↔", "="], (-np.inf, np.inf)),
    **dict.fromkeys(["->", "-->", "=>", "==>", "→"], (0.0, np.inf)),
    **dict.fromkeys(["<-", "<--", "<=", "←"], (-np.inf, 0.0)),
}
_ARROW = re.compile("|".join(sorted(_BOUNDS, key=len, reverse=True)))
_TERM = re.compile(r"(?:(\d+/[1-9]\d*|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s+)?(\S+)")


def parse_equations(text: str) -> dict[str, Any]:
    """Turn equations into the arguments of `Network`."""
    external: set[str] = set()
    subsystem = ""
    rows = []
    for number, raw in enumerate(text.splitlines(), 1):
        line = raw.partition("#")[0].strip()
        label, _, rest = (part.strip() for part in line.partition(":"))
        if not line:
            continue
        if line.startswith("[") and line.endswith("]"):
            subsystem = line[1:-1].strip()
        elif label.lower() == "external":
            external.update(rest.replace(",", " ").split())
        else:
            equation, name, rule = (part.strip() for part in f"{rest}||".split("|")[:3])
            try:
                rows.append((label, *_parse_equation(equation), name, subsystem, rule))
            except InputError as error:
                raise InputError(f"Line {number}, {line[:80]!r}: {error}") from None
    if not rows:
        raise InputError("There are no equations. Write one a line, such as 'pgi: G6P <-> F6P'.")
    ids, terms, lower, upper, names, subsystems, rules = zip(*rows, strict=True)
    balanced = dict.fromkeys(key for term in terms for key in term if key not in external)
    row_of = {species: row for row, species in enumerate(balanced)}
    stoichiometry = sparse.dok_array((len(balanced), len(ids)))
    outside: dict[str, dict[str, float]] = {}
    for column, term in enumerate(terms):
        for species, coefficient in term.items():
            if species in external:
                outside.setdefault(ids[column], {})[species] = coefficient
            else:
                stoichiometry[row_of[species], column] = coefficient
    return {
        "stoichiometry": stoichiometry,
        "lower": lower,
        "upper": upper,
        "reactions": ids,
        "metabolites": list(balanced),
        "names": names,
        "subsystems": subsystems,
        "rules": rules,
        "external": outside,
    }


def _parse_equation(equation: str) -> tuple[dict[str, float], float, float]:
    arrows = _ARROW.findall(equation)
    if len(arrows) != 1:
        raise InputError("expected 'id: left -> right' with one arrow: ->, <-> or <-.")
    coefficients: dict[str, float] = {}
    for sign, side in zip((-1, 1), equation.split(arrows[0]), strict=True):
        for term in re.split(r"\s\+\s", side) if side.strip() else []:
            match = _TERM.fullmatch(term.strip())
            if not match:
                raise InputError(f"{term.strip()!r} is not a term such as 'ATP' or '0.5 O2'.")
            amount = sign * float(Fraction(match[1] or 1))
            coefficients[match[2]] = coefficients.get(match[2], 0.0) + amount
    return coefficients, *_BOUNDS[arrows[0]]
