"""The network in an SBML file, read with libSBML."""

import math
import re
from collections import defaultdict
from html import unescape
from typing import Any
from xml.parsers import expat

import libsbml

from emlib.errors import InputError, LimitError
from emlib.io.ids import from_sbml
from emlib.network.records import Reaction, assemble, check_count, readable
from emlib.network.rules import MAX_RULE_NESTING

MAX_ELEMENTS = 3_000_000

_ANNOTATION = re.compile(rb"<rdf:RDF[ \t\r\n][^<]*(?:<(?!/?rdf:RDF)[^<]*)*+</rdf:RDF>")
_NOTE = re.compile(r">\s*(SUBSYSTEM|GENE[ _]ASSOCIATION)\s*:([^<]*)<", re.IGNORECASE)


def sbml_arguments(data: bytes) -> dict[str, Any]:
    """The arguments of `Network`, with the ids that cobra gives."""
    # Links to databases are most of a file, and libSBML is slow over them. Lines stay in place.
    data = _ANNOTATION.sub(lambda links: b"\n" * links[0].count(b"\n"), data)
    _check_xml(data)
    document = libsbml.readSBMLFromString(data.decode("utf-8-sig"))
    if document.getModel() is None:
        raise InputError("This XML file holds no SBML model.")
    plugin = document.getPlugin("fbc")
    if upgraded := bool(plugin and plugin.getPackageVersion() == 1):
        upgrade = libsbml.ConversionProperties()
        upgrade.addOption("convert fbc v1 to fbc v2", True)
        if document.convert(upgrade) != libsbml.LIBSBML_OPERATION_SUCCESS:
            raise InputError("Its flux bounds, in version 1 of SBML's fbc package, are faulty.")
    model = document.getModel()
    species, boundary = {}, set()
    for item in model.getListOfSpecies():
        key = from_sbml(item.getId(), "M_")
        species[key] = readable(item.getName(), "M_")
        if item.getBoundaryCondition():
            boundary.add(key)
    values = {item.getId(): item.getValue() for item in model.getListOfParameters()}
    subsystems = defaultdict(list)
    for group in groups.getListOfGroups() if (groups := model.getPlugin("groups")) else []:
        for member in group.getListOfMembers():
            subsystems[member.getIdRef() or member.getMetaIdRef()].append(group.getName())
    reactions = []
    for item in model.getListOfReactions():
        notes = {
            key[0].upper(): unescape(text) for key, text in _NOTE.findall(item.getNotesString())
        }
        grouped = subsystems.get(item.getId()) or subsystems.get(item.getMetaId())
        reactions.append(
            Reaction(
                from_sbml(item.getId(), "R_"),
                _terms(item),
                *_bounds(item, values),
                readable(item.getName(), "R_"),
                readable(grouped or notes.get("S"), "S_"),
                _rule(item, notes.get("G", ""), upgraded),
            )
        )
    return assemble(reactions, species, boundary)


def _check_xml(data: bytes) -> None:
    """Find faults and excess first: libSBML recurses, and takes a kilobyte for each element."""
    depth = elements = reactions = 0

    def enter(tag: str, _: dict) -> None:
        nonlocal depth, elements, reactions
        depth, elements, reactions = depth + 1, elements + 1, reactions + (tag == "reaction")
        check_count(reactions)
        if depth > MAX_RULE_NESTING + 10 or elements > MAX_ELEMENTS:
            raise LimitError(
                f"At line {parser.CurrentLineNumber}, the file passes the limit of "
                f"{MAX_RULE_NESTING} levels in a rule or {MAX_ELEMENTS:,} elements."
            )

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise InputError(
            f"The XML is cut short or damaged at line {error.lineno}, column {error.offset + 1}: "
            f"{expat.ErrorString(error.code)}."
        ) from None


def _terms(reaction: libsbml.Reaction) -> dict[str, float]:
    terms: dict[str, float] = defaultdict(float)
    for sign, side in ((-1, reaction.getListOfReactants()), (1, reaction.getListOfProducts())):
        for term in map(side.get, range(side.size())):
            amount = term.getStoichiometry() / term.getDenominator()
            if term.isSetStoichiometryMath() or not math.isfinite(amount):
                raise InputError(f"The coefficient at line {term.getLine()} is not a fixed number.")
            terms[from_sbml(term.getSpecies(), "M_")] += sign * amount
    return terms


def _bounds(reaction: libsbml.Reaction, values: dict[str, float]) -> tuple[float, float]:
    # Where bounds are missing, cobra lets even an irreversible reaction run backwards.
    bounds = [-math.inf if reaction.getReversible() else 0.0, math.inf]
    plugin, law = reaction.getPlugin("fbc"), reaction.getKineticLaw()
    names = [plugin.getLowerFluxBound(), plugin.getUpperFluxBound()] if plugin else ["", ""]
    for side, legacy in enumerate(["LOWER_BOUND", "UPPER_BOUND"]):
        if names[side]:
            bounds[side] = values.get(names[side], math.nan)
        elif law is not None and (parameter := law.getParameter(legacy)) is not None:
            bounds[side] = parameter.getValue() if parameter.isSetValue() else math.nan
        if math.isnan(bounds[side]):
            raise InputError(
                f"A bound of {reaction.getId()!r}, at line {reaction.getLine()}, has no value."
            )
    return bounds[0], bounds[1]


def _rule(reaction: libsbml.Reaction, note: str, upgraded: bool) -> str:
    plugin = reaction.getPlugin("fbc")
    if plugin and plugin.isSetGeneProductAssociation():
        association = plugin.getGeneProductAssociation().getAssociation()
        # The upgrade makes up ids for genes, and keeps the file's own as their labels.
        note = association.toInfix(not upgraded) if association else ""
    return re.sub(r"[^\s()]+", lambda gene: from_sbml(gene[0], "G_"), note.strip())
