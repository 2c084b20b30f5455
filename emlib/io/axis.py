"""Finding the row or column of a table that holds the ids."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from emlib.errors import InputError, examples
from emlib.io.grid import Grid
from emlib.io.numbers import is_gap, is_number

HEADER_ROWS = 100  # how far down the header may lie
ID_COLUMNS = 12  # how far to the right the ids may lie, unless they come last

Finder = Callable[[str], list[str]]


@dataclass
class Axis:
    """A row or column of a grid that holds ids of one kind."""

    grid: Grid
    kind: str
    across: bool  # the ids run across a row, so that each row below is a sample
    index: int
    labels: list[str]
    found: dict[int, list[str]]  # for each position that matches, the ids it may stand for
    score: float

    @cached_property
    def words(self) -> int:
        """How many of the labels that match are not numbers."""
        return sum(not is_number(self.labels[position]) for position in self.found)

    def matched(self) -> str:
        """Some labels that match, for a message."""
        return examples(self.labels[position] for position in self.found)

    def place(self, position: int, sample: int | None = None) -> str:
        """Where an id is, or its value in a sample."""
        other = self.index if sample is None else sample
        return self.grid.place(*((other, position) if self.across else (position, other)))


def find_axis(grids: list[Grid], finders: Mapping[str, Finder]) -> Axis | None:
    """The row or column that matches best. `finders` gives each kind's way to look up a label."""
    axes = [axis for grid in grids for axis in _candidates(grid, finders)]
    # Where genes are numbers, as Entrez ids are, measurements and counters match by chance.
    worded = [axis for axis in axes if axis.words > 1]
    axes = [axis for axis in axes if not any(_is_chance(axis, other) for other in worded)]
    if not axes:
        return None
    # Samples may be named after a few reactions, as knock-outs are, so weak matches do not count.
    top = max(axis.score for axis in axes)
    rivals = [axis for axis in axes if 2 * axis.score > top or _is_plainly_ids(axis)]
    # A column crosses a row of ids, or a row a column of them, and so has one id by itself.
    nearest = min(axis.index for axis in rivals)
    several = [axis for axis in rivals if len(axis.found) > 1]
    rivals = several or [axis for axis in rivals if axis.index == nearest]
    if len(sheets := dict.fromkeys(axis.grid.sheet for axis in rivals)) > 1:
        raise InputError(
            f"Several sheets fit: {examples(sheets)}. Save one by itself, or name it with sheet=."
        )
    first = min(rivals, key=lambda axis: (axis.index, -axis.score))
    for other in rivals:
        if other.across != first.across:
            raise InputError(
                f"Both the rows and the columns are named like ids: {first.matched()} and "
                f"{other.matched()}. Rename the samples, or give the table's kind=."
            )
        if other.kind != first.kind and (other.index, other.score) == (first.index, first.score):
            raise InputError(
                f"{first.matched()} name both reactions and genes of the model. "
                "Give kind='flux' or kind='expression'."
            )
    return max((axis for axis in rivals if axis.kind == first.kind), key=lambda axis: axis.score)


def _is_plainly_ids(axis: Axis, least: int = 3) -> bool:
    return axis.words >= least and 2 * axis.words >= sum(map(bool, axis.labels))


def _is_chance(axis: Axis, worded: Axis) -> bool:
    """Whether the numbers that match along one axis are the data or the counter of another."""
    if axis.words > 1 or axis.grid is not worded.grid:
        return False
    if axis.across == worded.across:
        return _is_plainly_ids(worded, least=2)
    counter = {str(number) for number in range(len(axis.labels) + 1)}
    return axis.index in worded.found or all(axis.labels[at] in counter for at in axis.found)


def _candidates(grid: Grid, finders: Mapping[str, Finder]) -> list[Axis]:
    axes: list[Axis] = []
    fullest = 0
    for row in range(min(HEADER_ROWS, len(grid.rows))):
        filled = [cell for cell in grid.row(row) if cell]
        numeric = 2 * sum(map(is_number, filled[:50])) >= len(filled[:50])
        # Under a row as long as itself, a row of numbers is data, even where ids are numbers too.
        if not numeric or len(filled) > fullest + 1 or not fullest:
            grid.add_corner(row)
            axes += _match(grid, True, row, finders)
        elif len(filled) > 3 and row > 10:
            break
        fullest = max(fullest, len(filled))
    settled = any(axis.score >= 20 and _is_plainly_ids(axis) for axis in axes)
    width = max(grid.widths)
    for column in sorted({*range(min(ID_COLUMNS, width)), width - 1}):
        # Long columns are slow to match, so a few hundred cells show which are worth it.
        some = [cell for cell in grid.column(column, len(grid.rows) // 300 + 1) if not is_gap(cell)]
        likely = not settled and (column < 3 or not all(map(is_number, some[1:])))
        if likely or any(find(cell) for find in finders.values() for cell in some):
            axes += _match(grid, False, column, finders)
    return axes


def _match(grid: Grid, across: bool, index: int, finders: Mapping[str, Finder]) -> Iterator[Axis]:
    labels = grid.row(index) if across else grid.column(index)
    for kind, find in finders.items():
        if found := {at: ids for at, label in enumerate(labels) if label and (ids := find(label))}:
            # The count of ids times their share of the labels. Exact spelling breaks ties.
            weights = {ids[0]: 1 if ids[0] == labels[at] else 0.95 for at, ids in found.items()}
            score = sum(weights.values()) ** 2 / sum(map(bool, labels))
            yield Axis(grid, kind, across, index, labels, found, score)
