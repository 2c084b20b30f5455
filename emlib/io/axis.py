"""Finding the row or column of a table that holds the ids."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from emlib.errors import InputError, examples
from emlib.io.grid import HEADER_ROWS, Grid
from emlib.io.ids import Found, Lookup
from emlib.io.numbers import is_gap, is_number

ID_COLUMNS = 12  # how far to the right the ids may lie, unless they come last
_ID_HEADING = re.compile(r"(?i)entrez|ncbi|sample|gen|id\b")

Finder = Callable[[Sequence[str]], Found]
T = TypeVar("T")


@dataclass(eq=False)
class Axis:
    """A row or column of ids. Each id has a *record*, and a sample is one *field* of them all."""

    grid: Grid
    kind: str
    across: bool  # the ids run across a row, so that records are columns and fields are rows
    index: int
    labels: list[str]
    found: Found

    def __post_init__(self) -> None:
        # Above a row of ids lie only titles, but a column of ids may have samples on both sides.
        beside = range(self.index, len(self.grid.rows)) if self.across else range(self.grid.width)
        self.fields = [n for n in beside if n != self.index]
        self.matched = [self.labels[at] for at in self.found]
        self.numeric = not is_wordy(self.matched)  # as Entrez ids are
        self.count = len({ids[0] for ids in self.found.values()})
        self.share = self.count / len(set(self.labels) - {""})
        exact = any(self.labels[at] in ids for at, ids in self.found.items())
        self.score = self.count * self.share * (1 if exact else 0.9)

    def record(self, position: int) -> list[str]:
        """The cells that lie beside one label."""
        return self.grid.column(position) if self.across else self.grid.row(position)

    def field(self, field: int) -> list[str]:
        """The cells of one sample or annotation, for every label."""
        return self.grid.row(field) if self.across else self.grid.column(field)

    def orient(self, records: T, fields: T) -> tuple[T, T]:
        """Records and fields, as the grid's rows and columns."""
        return (fields, records) if self.across else (records, fields)


def is_wordy(cells: Sequence[str]) -> bool:
    """Whether most cells that hold anything are not numbers, judging by a few."""
    some = [cell for cell in cells[:: len(cells) // 30 + 1] if not is_gap(cell)]
    return 2 * sum(map(is_number, some)) < len(some)


def find_axes(grids: list[Grid], finders: Mapping[str, Finder]) -> list[Axis]:
    """The rows and columns in which anything matches. `finders` has a look-up for each kind."""
    axes = [axis for grid in grids for axis in _candidates(grid, finders)]
    # Where genes are numbers, a counter matches some of them by chance.
    worded = any(axis.count > 1 and not axis.numeric for axis in axes)
    suspects = (x for x in axes if x.numeric and (worded or (x.count > 20 and x.share < 0.9)))
    counters = [axis for axis in suspects if counts_up(axis.labels, axis.found)]
    return [axis for axis in axes if axis not in counters]


def beyond_chance(
    axes: list[Axis], lookups: Mapping[str, Lookup], sides: Callable[[], str]
) -> list[Axis]:
    """Drop the matches that chance explains, as when a few gene symbols spell reactions.

    A table is mostly of the model's ids, or else holds much of the model, as a genome's does.
    With one kind to look for, or a renaming, the user has said what the table is.
    """
    ids = {kind: lookup.matcher.ids for kind, lookup in lookups.items()}
    much = {kind: max(10, len(x) / 2) if kind == "flux" else len(x) / 20 for kind, x in ids.items()}
    told = len(lookups) == 1 or lookups["flux"].rename
    if evident := [x for x in axes if told or x.share >= 0.25 or x.count >= much[x.kind]]:
        return evident
    known = [f"{lookups[kind].noun}s are {examples(x) or 'none'}" for kind, x in ids.items()]
    advice = f"The table has {sides()}. The model's {'; its '.join(known)}. Map them with `rename=`"
    if not axes:
        raise InputError(f"No id matches the model. {advice}.")
    best = max(axes, key=lambda axis: axis.score)
    raise InputError(
        f"So few ids match the model that it may be chance: the {lookups[best.kind].noun}s "
        f"{examples(best.matched)}, among {len(set(best.labels)):,} labels. "
        f"{advice}, or insist with `kind=`."
    )


def best_axis(axes: list[Axis]) -> Axis:
    """The axis that matches best, unless another reading is nearly as good."""
    axes = [axis for axis in axes if axis.count > 1] or [a for a in axes if not a.across] or axes
    best = max(axes, key=lambda axis: (axis.score, -axis.index))
    # Knock-outs may be named after genes or reactions, and outnumber what was measured.
    rivals = [
        axis
        for axis in axes
        if 2 * axis.score > best.score
        or (axis.kind != best.kind and axis.count > 2 and axis.share >= 0.5 and not axis.numeric)
    ]
    if len(sheets := dict.fromkeys(axis.grid.sheet for axis in rivals)) > 1:
        raise InputError(f"Several sheets fit: {examples(sheets)}. Name one with `sheet=`.")
    first = min(rivals, key=lambda axis: (axis.index, -axis.score))
    for other in rivals:
        if other.across != first.across and other.count > 1:
            raise InputError(
                f"Both the rows and the columns are named like ids: {examples(first.matched)} and "
                f"{examples(other.matched)}. Name the samples with `columns=`, or give the `kind=`."
            )
        if other.kind != first.kind and (other.index, other.score) == (first.index, first.score):
            raise InputError(
                f"{examples(first.matched)} name both reactions and genes of the model. "
                "Say which with `kind=`: 'flux' or 'expression'."
            )
    alike = [axis for axis in rivals if (axis.kind, axis.across) == (first.kind, first.across)]
    return max(alike, key=lambda axis: axis.score)


def counts_up(cells: Sequence[str], positions: Found) -> bool:
    """Whether the cells at some positions go up by one with each position."""
    steps = {
        int(cells[at]) - at if cells[at].isdecimal() and len(cells[at]) < 9 else None
        for at in positions
    }
    return len(positions) > 1 and len(steps) == 1 and steps != {None}


def _candidates(grid: Grid, finders: Mapping[str, Finder]) -> Iterator[Axis]:
    def match(across: bool, index: int, kinds: Iterable[str]) -> Iterator[Axis]:
        labels = grid.row(index) if across else grid.column(index)
        for kind in kinds:
            if found := finders[kind](labels):
                yield Axis(grid, kind, across, index, labels, found)

    for row in _rows_that_may_be_ids(grid):
        yield from match(True, row, finders)
    step = len(grid.rows) // 300 + 1
    for column, some in _columns_that_may_be_ids(grid, step).items():
        # Long columns are slow to match, so a few hundred cells show which kind is worth it.
        kinds = [kind for kind, find in finders.items() if step == 1 or find(some)]
        if kinds or column < 3:
            yield from match(False, column, kinds or finders)


def _rows_that_may_be_ids(grid: Grid) -> Iterator[int]:
    """Any row of words, and a row of numbers unless one above could be its header.

    The search ends after 20 rows of data in a run, or after 3 if the table is wide.
    """
    widest = rows_of_data = 0
    for row in range(min(HEADER_ROWS, len(grid.rows) - 1)):
        filled = [cell for cell in grid.row(row) if cell]
        has_header = widest > 0 and len(filled) <= widest + 1  # which may leave its corner empty
        if is_wordy(filled) or not has_header:
            yield row
        widest = max(widest, len(filled))
        rows_of_data = rows_of_data + 1 if any(map(is_number, filled[-3:])) else 0
        if rows_of_data > (3 if widest > 100 else 20):
            break


def _columns_that_may_be_ids(grid: Grid, step: int) -> dict[int, list[str]]:
    """Every `step`-th cell of the first columns and the last.

    Counts match numeric ids by chance. So of several columns of numbers, only the first column
    and those under a heading of ids are taken.
    """
    columns = sorted({*range(min(ID_COLUMNS, grid.width)), grid.width - 1})
    cells = {column: list(filter(None, grid.column(column, step))) for column in columns}
    numeric = [column for column, some in cells.items() if some and not is_wordy(some)]
    top = list(map(grid.row, range(min(5, len(grid.rows)))))
    for column in numeric if len(numeric) > 1 else []:
        if column and not _ID_HEADING.search(" ".join(row[column] for row in top)):
            del cells[column]
    return cells
