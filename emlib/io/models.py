"""Reading a metabolic model.

The formats are cobra's, and so are the ids that come out. The files are read with the parsers
alone, because most of cobra's loading time goes into objects and a solver that emlib never
uses. The tests hold each format to cobra's reading.
"""

import json
import math
from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING, Any

from emlib.errors import InputError, LimitError
from emlib.io.files import MAX_MODEL_BYTES, FilePath, open_bytes, reading, suffix_of
from emlib.io.matlab import matlab_arguments
from emlib.network.equations import parse_equations
from emlib.network.model import Network
from emlib.network.records import Reaction, assemble, check_count, readable

if TYPE_CHECKING:
    import cobra

MAX_YAML_NESTING = 50
MAX_YAML_ITEMS = 20_000_000


def read_network(source: "FilePath | cobra.Model | Network") -> Network:
    """Read a model from a file, or take it from a ``cobra.Model``. A `Network` passes through.

    The file's ending gives its format: ``.xml`` or ``.sbml``, ``.json``, ``.yml`` or ``.yaml``,
    ``.mat``, or ``.txt`` for the equations of `Network.from_equations`. Any may be gzipped.

    The network holds the file's reactions and no others, with their own bounds and signs.
    Boundary species are not balanced; they are kept in ``external``. Ids lose SBML's prefixes
    and escapes, as in cobra. The limits are 100,000 reactions and 300 MB, unpacked.

    Examples
    --------
    >>> from importlib.resources import files
    >>> net = read_network(files("cobra") / "data" / "textbook.xml.gz")
    >>> net
    <Network: 72 metabolites, 95 reactions>
    >>> net.names["PFK"], net.rules["PFK"]
    ('phosphofructokinase', '(b3916 or b1723)')
    """
    if isinstance(source, Network):
        return source
    if not isinstance(source, str | PathLike):
        if not hasattr(source, "groups"):
            raise InputError(f"Expected a path or a cobra.Model, not {type(source).__name__}.")
        return Network.from_cobra(source)
    with reading(source) as path:
        parse = _PARSERS.get(suffix_of(path))
        if parse is None:
            raise InputError(f"A model's file name must end in one of {', '.join(_PARSERS)}.")
        with open_bytes(path, MAX_MODEL_BYTES) as stream:
            return Network(**parse(stream.read()))


def _sbml(data: bytes) -> dict[str, Any]:
    from emlib.io.sbml import sbml_arguments

    return sbml_arguments(data)


def _equations(data: bytes) -> dict[str, Any]:
    return parse_equations(data.decode("utf-8-sig"))


def _json(data: bytes) -> dict[str, Any]:
    try:
        return _from_mapping(json.loads(data))
    except json.JSONDecodeError as error:
        raise InputError(
            f"The JSON is cut short or damaged at line {error.lineno}, column {error.colno}."
        ) from None
    except RecursionError:
        raise LimitError("The JSON is nested too deeply to be a model.") from None


def _yaml(data: bytes) -> dict[str, Any]:
    import yaml

    try:
        model = _mapping(_compose(yaml.parse(data, getattr(yaml, "CLoader", yaml.Loader))))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InputError(f"The YAML is cut short or damaged{place}.") from None
    # YAML has no closing mark, but a model's genes come after its reactions.
    if "genes" not in model and list(model)[-1:] in (["metabolites"], ["reactions"]):
        lines = data.rstrip().count(b"\n") + 1
        raise InputError(f"The YAML is cut short: it ends at line {lines}, before its 'genes'.")
    return _from_mapping(model)


def _compose(events: Iterable[Any]) -> Any:
    """Build a YAML document with every value as text, so that the id NO does not become False.

    `yaml.load` is slower, and limits neither nesting nor what aliases expand to.
    """
    stack: list[tuple[list, str | None, int]] = [([], None, 0)]
    anchors: dict[str | None, tuple[Any, int]] = {}
    size = 0
    for event in events:
        kind = type(event).__name__
        size += 1
        if kind == "ScalarEvent":
            value, anchor, start = event.value, event.anchor, size - 1
        elif kind == "AliasEvent":
            if event.anchor not in anchors:
                raise InputError(f"The alias at line {event.start_mark.line + 1} is not defined.")
            (value, extent), anchor = anchors[event.anchor], None
            size += extent
        elif kind in ("SequenceEndEvent", "MappingEndEvent"):
            value, anchor, start = stack.pop()
            if kind == "MappingEndEvent":
                value = dict(zip(map(str, value[::2]), value[1::2], strict=True))
        else:
            if kind in ("SequenceStartEvent", "MappingStartEvent"):
                stack.append(([], event.anchor, size))
            if len(stack) > MAX_YAML_NESTING:
                raise LimitError("The YAML is nested too deeply to be a model.")
            continue
        if size > MAX_YAML_ITEMS:
            raise LimitError(f"The YAML holds more than the limit of {MAX_YAML_ITEMS:,} items.")
        if anchor:
            anchors[anchor] = value, size - start
        stack[-1][0].append(value)
    return next(iter(stack[0][0]), None)


def _mapping(item: Any) -> dict[str, Any]:
    """cobra's YAML writes a mapping as a list of mappings with one entry each."""
    if isinstance(item, list) and all(isinstance(entry, dict) for entry in item):
        return {key: value for entry in item for key, value in entry.items()}
    return item if isinstance(item, dict) else {}


def _from_mapping(model: Any) -> dict[str, Any]:
    model = _mapping(model)
    if not all(isinstance(model.get(key), list) for key in ("metabolites", "reactions")):
        raise InputError("This is not a COBRA model: it must list 'metabolites' and 'reactions'.")
    check_count(len(model["reactions"]))
    species, reactions = {}, []
    for part in ("metabolites", "reactions"):
        for number, entry in enumerate(map(_mapping, model[part]), 1):
            try:
                if part == "metabolites":
                    species[str(entry["id"])] = readable(entry.get("name"), "M_")
                else:
                    reactions.append(_reaction(entry))
            except (KeyError, TypeError, ValueError) as error:
                fault = f"lacks {error}" if isinstance(error, KeyError) else f"is faulty: {error}"
                raise InputError(f"Entry {number} of its {part} {fault}.") from None
    return assemble(reactions, species)


def _reaction(entry: dict[str, Any]) -> Reaction:
    def number(value: Any) -> float:
        return float(str(value).lower().replace(".inf", "inf"))  # as YAML writes infinity

    return Reaction(
        str(entry["id"]),
        {key: number(value) for key, value in _mapping(entry["metabolites"]).items()},
        number(entry.get("lower_bound", 0)),
        number(entry.get("upper_bound", math.inf)),
        readable(entry.get("name"), "R_"),
        readable(entry.get("subsystem"), "S_"),
        str(entry.get("gene_reaction_rule") or ""),
    )


_PARSERS = {
    ".xml": _sbml,
    ".sbml": _sbml,
    ".json": _json,
    ".yml": _yaml,
    ".yaml": _yaml,
    ".mat": matlab_arguments,
    ".txt": _equations,
}
