"""Matching the ids in a user's file to those of a model."""

import re
from collections.abc import Iterable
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
        self._indexes: list[dict[str, list[str]]] = [{}, {}, {}, {}]
        for key in self.ids:
            for index, spelling in zip(self._indexes, self._spellings(key), strict=True):
                index.setdefault(spelling, []).append(key)

    def find(self, label: str) -> list[str]:
        """No id, one id, or several if the label is ambiguous."""
        if label in self.exact:
            return [label]
        bare, folded, loose, stem = self._spellings(label)
        by_bare, by_folded, by_loose, by_stem = self._indexes
        if found := by_bare.get(bare) or by_folded.get(folded) or by_loose.get(loose):
            return found
        if stem == folded or _ACCESSION.fullmatch(stem):
            return by_stem.get(stem, [])
        return by_folded.get(stem, [])

    def _spellings(self, label: str) -> tuple[str, str, str, str]:
        bare = from_sbml(label, self.prefix)
        folded = normalize("NFKC", bare).casefold().removeprefix(self.prefix.lower())
        if folded.isalnum():  # a spreadsheet drops the leading zeros of a number
            return bare, folded, folded.lstrip("0") if folded.isdigit() else folded, folded
        loose = _PUNCTUATION.sub("_", folded).rstrip("_") or folded
        return bare, folded, loose, _VERSION.sub("", folded) if self.prefix == "G_" else folded
