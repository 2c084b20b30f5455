"""Reactions one at a time, as files list them, and their assembly into a matrix."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from scipy import sparse

from emlib.errors import InputError, LimitError

if TYPE_CHECKING:
    import cobra

MAX_REACTIONS = 100_000

_FORMULA = re.compile(r"(?<=.)_(?=\w*\d)(?:[A-Z][a-z]?\d*){2,}$")
_LOST_SLASH = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")


class Reaction(NamedTuple):
    id: str
    terms: Mapping[str, float]  # the coefficient of each species
    lower: float
    upper: float
    name: str = ""
    subsystem: str = ""
    rule: str = ""


def check_count(reactions: int) -> None:
    """Refuse a network of too many reactions."""
    if reactions > MAX_REACTIONS:
        raise LimitError(f"The network has more than the limit of {MAX_REACTIONS:,} reactions.")


def assemble(
    reactions: Sequence[Reaction], species: Mapping[str, str], boundary: Collection[str] = ()
) -> dict[str, Any]:
    """The arguments of `Network`. `species` maps ids to names; `boundary` ones are not balanced."""
    if not reactions:
        raise InputError("The model has no reactions.")
    row_of = {key: row for row, key in enumerate(key for key in species if key not in boundary)}
    uses = Counter(species[key] for key in boundary)
    external: dict[str, dict[str, float]] = {}
    values, rows, columns = [], [], []
    for column, reaction in enumerate(reactions):
        for key, coefficient in reaction.terms.items():
            if key in row_of:
                values.append(coefficient)
                rows.append(row_of[key])
                columns.append(column)
            elif key in boundary:
                name = species[key] if species[key] and uses[species[key]] == 1 else key
                external.setdefault(reaction.id, {})[name] = coefficient
            else:
                raise InputError(f"The reaction {reaction.id!r} uses {key!r}, which is not listed.")
    ids, _, lower, upper, names, subsystems, rules = zip(*reactions, strict=True)
    return {
        "stoichiometry": sparse.coo_array(
            (values, (rows, columns)), (len(row_of), len(ids)), float
        ),
        "lower": lower,
        "upper": upper,
        "reactions": ids,
        "metabolites": list(row_of),
        "names": names,
        "subsystems": subsystems,
        "rules": rules,
        "external": external,
        "metabolite_names": [species[key] for key in row_of],
    }


def cobra_arguments(model: "cobra.Model") -> dict[str, Any]:
    """The arguments of `Network` for a cobra model."""
    boundary = set()
    # cobra's SBML reader puts the exchanges that it invents before the file's own reactions.
    for reaction in model.reactions if hasattr(model, "_sbml") else []:
        if not _is_invented(reaction):
            break
        boundary.add(reaction.id.removeprefix("EX_"))
    grouped = {member: group.name for group in model.groups for member in group.members}
    reactions = [
        Reaction(
            reaction.id,
            {species.id: value for species, value in reaction.metabolites.items()},
            reaction.lower_bound,
            reaction.upper_bound,
            readable(reaction.name, "R_"),
            readable(
                reaction.subsystem or grouped.get(reaction) or reaction.notes.get("SUBSYSTEM"), "S_"
            ),
            reaction.gene_reaction_rule,
        )
        for reaction in model.reactions[len(boundary) :]
    ]
    names = {species.id: readable(species.name, "M_") for species in model.metabolites}
    return assemble(reactions, names, boundary)


def _is_invented(reaction: "cobra.Reaction") -> bool:
    from cobra import Configuration

    return (
        {f"EX_{key.id}": value for key, value in reaction.metabolites.items()} == {reaction.id: -1}
        and reaction.name == reaction.id
        and reaction.annotation == {"sbo": "SBO:0000627"}
        and reaction.bounds == Configuration().bounds
    )


def readable(name: Any, prefix: str) -> str:
    """A name as text; several are joined. Those that old SBML spells like ids are put right.

    Examples
    --------
    >>> readable("R_D_Glucose_exchange", "R_"), readable("S_GlycolysisGluconeogenesis", "S_")
    ('D Glucose exchange', 'Glycolysis/Gluconeogenesis')
    >>> readable("M_L_Malate_C4H4O5", "M_"), readable("S-adenosyl_methionine", "S_")
    ('L Malate', 'S-adenosyl_methionine')
    """
    if not isinstance(name, str):
        parts = name if isinstance(name, Collection) else [] if name is None else [str(name)]
        return "; ".join(filter(None, (readable(part, prefix) for part in parts)))
    name = str(name).strip()
    if not (name.startswith(prefix) and name.isidentifier()):
        return name
    name = name.removeprefix(prefix)
    if prefix == "M_":
        name = _FORMULA.sub("", name)
    elif prefix == "S_":
        name = _LOST_SLASH.sub("/", name).replace("__", ", ")
    return " ".join(name.replace("_", " ").split())
