"""Matching the ids in a user's file to those of a model."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from unicodedata import normalize

_ESCAPE = re.compile(r"__(\d{2,4})__")
_PUNCTUATION = re.compile(r"(?:_[lr](?:paren|sqbkt)_|_dash_|[-–()\[\].\s_])+")
_VERSION = re.compile(r"(?:\.|_at)\d+$")
# Elsewhere, two suffixes may be two genes, as the worm's F01G4.2 and F01G4.3 are.
_ACCESSION = re.compile(r"ens[a-z]+\d{11}|[nxwy][mpr]_\d+")


def from_sbml(name: str, prefix: str) -> str:
    """Undo SBML's prefix and escapes, as cobra does: 'R_EX_glc__40__e__41__' is 'EX_glc(e)'."""
    if "__" in name:
        name = _ESCAPE.sub(lambda code: chr(int(code[1])), name.replace("__SBML_DOT__", "."))
    return name.removeprefix(prefix)


class Matcher:
    """Finds the ids that a label may stand for, by the strictest spelling that fits any.

    In turn: as written; without SBML's prefix and escapes; in any letter case; with any
    punctuation; and for genes (prefix ``G_``), with or without a version.

    Examples
    --------
    >>> reactions = Matcher(["PGI", "EX_glc(e)", "ACt", "ACT"], "R_")
    >>> [reactions.find(label) for label in ["R_pgi", "EX_glc_e_", "ACt", "act", "PFK"]]
    [['PGI'], ['EX_glc(e)'], ['ACt'], ['ACt', 'ACT'], []]
    """

    def __init__(self, ids: Iterable[str], prefix: str = "") -> None:
        self.ids = list(ids)
        self.prefix = prefix
        self.exact = set(self.ids)
        spellings: list[Callable[[str], str]] = [self._bare, self._folded, self._loose]
        self._indexes = [(spell, self._index(spell)) for spell in spellings]
        self._by_stem = self._index(self._stem) if prefix == "G_" else {}

    def find(self, label: str) -> list[str]:
        """No id, one id, or several if the label is ambiguous."""
        if label in self.exact:
            return [label]
        for spell, index in self._indexes:
            if found := index.get(spell(label)):
                return found
        stem = self._stem(label)
        found = self._by_stem.get(stem, [])
        if found and stem != self._folded(label) and not _ACCESSION.fullmatch(stem):
            return [key for key in found if self._folded(key) == stem]
        return found

    def _index(self, spell: Callable[[str], str]) -> dict[str, list[str]]:
        index = defaultdict(list)
        for key in self.ids:
            index[spell(key)].append(key)
        return index

    def _bare(self, label: str) -> str:
        return from_sbml(label, self.prefix)

    def _folded(self, label: str) -> str:
        return normalize("NFKC", self._bare(label)).casefold().removeprefix(self.prefix.lower())

    def _loose(self, label: str) -> str:
        label = self._folded(label)
        if label.isdigit():  # a spreadsheet drops leading zeros
            return label.lstrip("0") or "0"
        return _PUNCTUATION.sub("_", label).rstrip("_") or label

    def _stem(self, label: str) -> str:
        return _VERSION.sub("", self._folded(label))
