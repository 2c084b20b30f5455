"""Gene rules, such as ``(b0001 and b0002) or b0003``."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from emlib.errors import InputError, LimitError

MAX_RULE_NESTING = 100

_OPERATORS = {"and": "and", "&": "and", "&&": "and", "or": "or", "|": "or", "||": "or"}
# A bracket that a gene's name both opens and closes is part of it, as in yeast's tL(CAA)A.
_TOKEN = re.compile(
    r"(?:and|or)(?=\()|[^\s()&|]+(?:\([^\s()&|]+\)[^\s()&|]*)*|&&?|\|\|?|[()]", re.IGNORECASE
)


class Combination(NamedTuple):
    """Subunits that are all needed ("and"), or isoenzymes of which any will do ("or")."""

    operator: str
    parts: tuple["Rule", ...]


Rule = str | Combination


def parse_rule(text: str) -> Rule:
    """Turn a rule into a gene's id or a tree of them. AND binds more tightly than OR.

    The operators may be written in any case, or as ``&`` and ``|``. A gene's id may hold any
    other character but a space. A part that is repeated counts once.

    Examples
    --------
    >>> parse_rule("YAL012W OR (HGNC:1.2 and 4-b)").parts
    ('YAL012W', Combination(operator='and', parts=('HGNC:1.2', '4-b')))
    """
    # One entry per open bracket: its alternatives so far, each a list of subunits.
    stack: list[list[list[Rule]]] = [[[]]]
    expects_gene = True
    for token in _TOKEN.findall(text):
        operator = _OPERATORS.get(token.lower())
        if expects_gene == (operator is not None or token == ")"):
            expected = "a gene" if expects_gene else "'and' or 'or'"
            raise InputError(f"expected {expected} before {token[:60]!r}.")
        expects_gene = operator is not None or token == "("
        if token == "(":
            if len(stack) > MAX_RULE_NESTING:
                raise LimitError(f"its brackets nest deeper than the limit of {MAX_RULE_NESTING}.")
            stack.append([[]])
        elif token == ")":
            if len(stack) == 1:
                raise InputError("a bracket is closed that was never opened.")
            closed = _close(stack.pop())
            stack[-1][-1].append(closed)
        elif operator == "or":
            stack[-1].append([])
        elif operator is None:
            stack[-1][-1].append(token)
    if expects_gene or len(stack) > 1:
        raise InputError("it ends too early.")
    return _close(stack[0])


def parse_rules(rules: Mapping[str, str]) -> tuple[dict[str, Rule], dict[str, str]]:
    """Each reaction's rule where it can be read, and what is wrong with each of the others.

    One slip in a published model should not cost the thousands of rules that are sound.

    Examples
    --------
    >>> parse_rules({"sound": "a", "none": "", "odd": "b or ()"})
    ({'sound': 'a'}, {'odd': "expected a gene before ')'."})
    """
    sound: dict[str, Rule] = {}
    broken: dict[str, str] = {}
    parse = cache(parse_rule)  # many reactions share a rule
    for reaction, text in rules.items():
        if text.strip("() \t\n"):
            try:
                sound[reaction] = parse(text)
            except InputError as error:
                broken[reaction] = str(error)
    return sound, broken


def genes_in(rules: Iterable[str]) -> list[str]:
    """The genes that rules mention, in the order in which they first appear."""
    tokens = dict.fromkeys(_TOKEN.findall(" ".join(dict.fromkeys(rules))))
    return [token for token in tokens if token.lower() not in _OPERATORS and token not in "()"]


def walk(rule: Rule) -> Iterator[Rule]:
    """A rule, and all its parts down to the genes."""
    yield rule
    for part in () if isinstance(rule, str) else rule.parts:
        yield from walk(part)


def combinations_in(rules: Iterable[Rule], operator: str) -> set[Combination]:
    """The complexes ("and") or the sets of isoenzymes ("or") anywhere in some rules."""
    parts = (part for rule in set(rules) for part in walk(rule))
    return {part for part in parts if isinstance(part, Combination) and part.operator == operator}


def _close(alternatives: list[list[Rule]]) -> Rule:
    return _combine("or", [_combine("and", subunits) for subunits in alternatives])


def _combine(operator: str, parts: list[Rule]) -> Rule:
    distinct = tuple(dict.fromkeys(parts))
    return distinct[0] if len(distinct) == 1 else Combination(operator, distinct)
