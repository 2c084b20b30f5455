"""Finding the row or column of a table that holds the ids."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from emlib.errors import InputError, examples
from emlib.io.grid import Grid
from emlib.io.numbers import is_number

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
    if not axes:
        return None
    # Samples may be named after a few reactions, as knock-outs are, so only close scores count.
    top = max(axis.score for axis in axes)
    rivals = [axis for axis in axes if 2 * axis.score > top]
    # A column crosses a row of ids, or a row a column of them, and so has one id by itself.
    rivals = [axis for axis in rivals if len(axis.found) > 1] or rivals
    if len(sheets := dict.fromkeys(axis.grid.sheet for axis in rivals)) > 1:
        raise InputError(
            f"Several sheets fit: {examples(sheets)}. Save one by itself, or name it with sheet=."
        )
    first = min(rivals, key=lambda axis: (axis.index, -axis.score))
    for other in rivals:
        if other.across != first.across:
            raise InputError(
                f"Both the rows and the columns are named like ids: {first.matched()} and "
                f"{other.matched()}. Rename the samples."
            )
        if other.kind != first.kind and (other.index, other.score) == (first.index, first.score):
            raise InputError(
                f"{first.matched()} name both reactions and genes of the model. "
                "Give kind='flux' or kind='expression'."
            )
    return max((axis for axis in rivals if axis.kind == first.kind), key=lambda axis: axis.score)


def _candidates(grid: Grid, finders: Mapping[str, Finder]) -> Iterator[Axis]:
    lines = []
    fullest = 0
    for row in range(min(HEADER_ROWS, len(grid.rows))):
        filled = [cell for cell in grid.row(row) if cell]
        numeric = 2 * sum(map(is_number, filled[:50])) >= len(filled[:50])
        # Under a row as long as itself, a row of numbers is data, even where ids are numbers too.
        if not numeric or len(filled) > fullest + 1 or not fullest:
            grid.add_corner(row)
            lines.append((True, row, grid.row(row)))
        elif len(filled) > 3 and row > 10:
            break
        fullest = max(fullest, len(filled))
    width = max(map(grid.width, range(len(grid.rows))))
    columns = sorted({*range(min(ID_COLUMNS, width)), width - 1})
    lines += [(False, column, grid.column(column)) for column in columns]
    for across, index, labels in lines:
        for kind, find in finders.items():
            found = {at: ids for at, label in enumerate(labels) if label and (ids := find(label))}
            # The count of ids times their share of the labels. Exact spelling breaks ties.
            weights = {ids[0]: 1 if ids[0] == labels[at] else 0.95 for at, ids in found.items()}
            if found:
                score = sum(weights.values()) ** 2 / sum(map(bool, labels))
                yield Axis(grid, kind, across, index, labels, found, score)
