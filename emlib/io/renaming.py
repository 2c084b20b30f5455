"""A user's own map from the labels of a table to the ids of a model."""

from collections.abc import Mapping

from emlib.errors import InputError, examples
from emlib.io.axis import Axis, Finder
from emlib.io.files import FilePath, reading
from emlib.io.grid import read_grids
from emlib.io.ids import Matcher
from emlib.io.numbers import is_number

Rename = Mapping[str, str] | FilePath | None


class Renaming:
    """New ids for labels, and which of them flip their sign."""

    def __init__(self, rename: Rename, signed: bool = True) -> None:
        if rename is None or isinstance(rename, Mapping):
            pairs = [(str(old).strip(), str(new).strip()) for old, new in (rename or {}).items()]
        else:
            pairs = _read_pairs(rename)
        self.targets = {old: new.lstrip("-−–+ ") for old, new in pairs}
        self.flipped = {old for old, new in pairs if signed and new.startswith(("-", "−", "–"))}
        self._sources = Matcher(self.targets, "R_")

    def source(self, label: str) -> str | None:
        """The entry that applies to a label."""
        found = self._sources.find(label) if self.targets else []
        return found[0] if len(found) == 1 else None

    def finder(self, matcher: Matcher) -> Finder:
        """Look up a label in the model, after renaming it."""
        numeric = any(map(is_number, [*matcher.ids, *self.targets])) or any(
            key[:1].isdigit() and "_AT" in key for key in matcher.ids
        )

        def find(label: str) -> list[str]:
            if not numeric and not label.strip("0123456789.,-+eE") and label not in matcher.exact:
                return []  # most cells are numbers, and trying each spelling of them is slow
            return matcher.find(self.targets.get(self.source(label) or "", label))

        return find

    def check(self, axis: Axis, unmatched: list[str], matcher: Matcher) -> None:
        """Refuse a map with a slip in it. It may hold a header, and entries for other tables."""
        if not self.targets:
            return
        if lost := [self.targets[old] for old in map(self.source, unmatched) if old]:
            raise InputError(f"The renaming leads to ids that the model lacks: {examples(lost)}.")
        used = {self.source(axis.labels[at]) for at in axis.found}
        direct = {ids[0] for at, ids in axis.found.items() if not self.source(axis.labels[at])}
        idle = [old for old in self.targets if old not in used]
        if used != {None}:
            idle = [old for old in idle if direct.intersection(matcher.find(self.targets[old]))]
        if idle and (self.flipped or used == {None}):
            raise InputError(
                f"The renaming has {examples(idle)}, but the table has "
                f"{axis.matched()}. The table's id comes first."
            )
        if used & self.flipped and axis.kind == "expression":
            raise InputError("The renaming flips a sign, but gene expression has none.")


def _read_pairs(path: FilePath) -> list[tuple[str, str]]:
    with reading(path) as file:
        grid = read_grids(file)[0]
        pairs: dict[str, str] = {}
        for row in range(len(grid.rows)):
            cells = [cell for cell in grid.row(row) if cell]
            if len(cells) > 1 and pairs.setdefault(cells[0], cells[1]) != cells[1]:
                raise InputError(f"{cells[0]!r} is renamed a second time in {grid.place(row)}.")
        if not pairs:
            raise InputError("A renaming has two columns: the table's id, then the model's.")
    return list(pairs.items())
