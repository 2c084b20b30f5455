"""Finding the ids, the samples and the numbers in a grid of cells."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from emlib.errors import InputError, examples
from emlib.io.grid import Grid
from emlib.io.numbers import BREAK, is_gap, is_number, is_text, parse_numbers

HEADER_ROWS = 100  # how far down the header may lie
ID_COLUMNS = 12  # how far to the right the ids may lie, unless they come last

# Headings of numbers that describe a gene or a reaction, or that sum up the samples.
_NOT_A_SAMPLE = re.compile(
    r"(gene|transcript|effective|exon)?_?(length|start|end)(_bp|_position)?|chr|chrom|strand"
    r"|chromosome(_name)?|(entrez|ncbi|tax|gene)(_?gene)?_?(id)?|ec_?(number|code)s?"
    r"|(lower|upper)_?bound|reversible|(grand_)?total|sum|mean|average|median|basemean"
    r"|p_?val(ue)?|padj|adj_p_val|fdr|log2?_?(fc|fold_?change)|unnamed_\d+"
)
_SPREAD = re.compile(r"(.+)_(?:sd|std|stdev|std_dev|se|sem|error)")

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

    def place(self, position: int, sample: int | None = None) -> str:
        """Where an id is, or its value in a sample."""
        other = self.index if sample is None else sample
        return self.grid.place(*((other, position) if self.across else (position, other)))


@dataclass
class Block:
    """The numbers that belong to the matched ids."""

    values: np.ndarray  # samples × matched positions
    samples: list[str]
    unmatched: list[str]  # other ids
    ignored: list[str]  # headings of what lies among the samples but is not one


def find_axis(grids: list[Grid], finders: Mapping[str, Finder]) -> Axis | None:
    """The row or column that matches best. `finders` gives each kind's way to look up a label."""
    axes = [axis for grid in grids for axis in _candidates(grid, finders)]
    if not axes:
        return None
    # Samples may be named after a few reactions, as knock-outs are, so only close scores count.
    top = max(axis.score for axis in axes)
    rivals = [axis for axis in axes if 2 * axis.score > top]
    if len(sheets := dict.fromkeys(axis.grid.sheet for axis in rivals)) > 1:
        raise InputError(
            f"Several sheets fit: {examples(sheets)}. Save one by itself, or name it with sheet=."
        )
    first = min(rivals, key=lambda axis: (axis.index, -axis.score))
    for other in rivals:
        if other.across != first.across:
            raise InputError(
                f"Both the rows and the columns are named like ids: {_matched(first)} and "
                f"{_matched(other)}. Rename the samples."
            )
        if other.kind != first.kind and (other.index, other.score) == (first.index, first.score):
            raise InputError(
                f"{_matched(first)} name both reactions and genes of the model. "
                "Give kind='flux' or kind='expression'."
            )
    return max((axis for axis in rivals if axis.kind == first.kind), key=lambda axis: axis.score)


def read_block(axis: Axis, decimal: str | None) -> Block:
    """Read the samples that lie along an axis."""
    grid, positions = axis.grid, list(axis.found)
    if axis.across:
        below = range(axis.index + 1, len(grid.rows))
        lines = {row: BREAK.join(_pick(grid.rows[row], positions)) for row in below}
    else:
        lines = dict(enumerate(_transpose([grid.rows[row] for row in positions])))
        del lines[axis.index]
    others = [key for key, line in lines.items() if not line.strip() or is_text(line)]
    for key in others:
        del lines[key]
    if not lines:
        raise InputError(f"There are no numbers for {_matched(axis)}.")
    header, names = _find_names(axis, list(lines))
    _check_rows(axis, header, list(lines))
    if not axis.across:
        for key in [key for key in lines if key < axis.index and _counts_rows(lines[key], axis)]:
            del lines[key]
    others += [key for key in lines if _NOT_A_SAMPLE.fullmatch(_plain(names[key]))]
    keys = sorted(lines.keys() - set(others))
    if not keys:
        raise InputError(f"There are no samples for {_matched(axis)}.")

    def place(row: int, column: int) -> str:
        at, key = positions[column], keys[row]
        return f"{axis.place(at, key)} ({axis.labels[at][:60]!r}, {names[key][:60]!r})"

    values = parse_numbers([lines[key] for key in keys], place, decimal, grid.delimiter)
    if (empty := np.isnan(values).all(axis=1)).any():
        others += np.array(keys)[empty].tolist()
        keys, values = np.array(keys)[~empty].tolist(), values[~empty]
    _check_names(axis, {key: names[key] for key in keys})
    unmatched = [
        label
        for position, label in enumerate(axis.labels)
        if label
        and position not in axis.found
        and (position != header if axis.across else _is_record(grid, position, header))
    ]
    ignored = [names[key] for key in sorted(others) if names[key]]
    return Block(values, [names[key] for key in keys], unmatched, ignored)


def _matched(axis: Axis) -> str:
    return examples(axis.labels[position] for position in axis.found)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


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
                if across and index == len(grid.rows) - 1 and len(found) == 1:
                    continue
                yield Axis(grid, kind, across, index, labels, found, score)


def _pick(row: str, columns: list[int]) -> list[str]:
    cells = row.split(BREAK)
    cells += [""] * (columns[-1] + 1 - len(cells))
    if columns[-1] - columns[0] + 1 == len(columns):
        return cells[columns[0] : columns[-1] + 1]
    return list(itemgetter(*columns)(cells))


def _transpose(rows: list[str]) -> list[str]:
    columns = list(range(max(row.count(BREAK) for row in rows) + 1))
    step = max(10, 500_000 // len(columns))  # few cells are separate strings at any time
    pieces = []
    for start in range(0, len(rows), step):
        cells = [_pick(row, columns) for row in rows[start : start + step]]
        pieces.append([BREAK.join(column) for column in zip(*cells, strict=True)])
    return [BREAK.join(column) for column in zip(*pieces, strict=True)]


def _find_names(axis: Axis, keys: list[int]) -> tuple[int | None, list[str]]:
    """The row or column that names the samples, and its cells. Without one they are numbered."""
    grid, first = axis.grid, min(axis.found)
    size = len(grid.rows) if axis.across else max(map(grid.width, range(len(grid.rows))))
    near = [*range(min(first, ID_COLUMNS if axis.across else HEADER_ROWS))]
    if axis.across:
        near += [at for at in range(first, len(axis.labels)) if at not in axis.found][-ID_COLUMNS:]
    fallback, chosen = None, None
    for at in near:
        cells = grid.column(at) if axis.across else grid.row(at)
        cells += [""] * (size - len(cells))
        names = [cells[key] for key in keys if cells[key]]
        if 2 * len(names) <= len(keys):
            continue
        wordy = 2 * sum(not (is_number(name) or is_gap(name)) for name in names) > len(names)
        if wordy and len(set(names)) == len(keys):
            chosen = at, cells
            if axis.across:  # columns of annotation follow the names; titles come before them
                break
        elif fallback is None and at < first:
            fallback = at, cells
    numbers = {key: str(number) for number, key in enumerate(keys, 1)}
    return chosen or fallback or (None, [numbers.get(key, "") for key in range(size)])


def _is_record(grid: Grid, row: int, header: int | None) -> bool:
    """Whether a row holds data, and is not a title, a header or a note."""
    cells = grid.rows[row].split(BREAK, 50)
    below = header is None or (row > header and grid.rows[row] != grid.rows[header])
    return below and len(cells) > 1 and any(map(is_number, cells))


def _counts_rows(line: str, axis: Axis) -> bool:
    """Whether a column goes up by one from each row to the next."""
    cells = [cell.strip() for cell in line.split(BREAK)]
    return (
        len(cells) > 1
        and all(cell.isdecimal() and len(cell) < 9 for cell in cells)
        and len({int(cell) - row for cell, row in zip(cells, axis.found, strict=True)}) == 1
    )


def _check_rows(axis: Axis, header: int | None, keys: list[int]) -> None:
    grid = axis.grid
    rows = keys if axis.across else list(axis.found)
    top = axis.index if axis.across else rows[0] if header is None else header
    grid.check_widths(top, rows)
    corner = (header or 0) if axis.across else axis.index
    labels = grid.column(corner)
    for row in range(top + 1, rows[-1]):
        if labels[row] == labels[top] and (cells := grid.row(row)) != grid.row(top):
            headings = set(grid.row(top)) - {"", labels[top]}
            if (labels[top] or headings & set(cells)) and is_text(grid.rows[row]):
                raise InputError(
                    f"A second table starts in {grid.place(row)}. Keep one table in a file."
                )


def _check_names(axis: Axis, names: dict[int, str]) -> None:
    counts = Counter(names.values())
    plain = {_plain(name).removesuffix("_mean") for name in counts}
    for key, name in names.items():
        if not name:
            fault = "has no name"
        elif counts[name] > 1:
            fault = f"shares its name, {name[:60]!r}, with another"
        elif (spread := _SPREAD.fullmatch(_plain(name))) and spread[1] in plain:
            fault = f"seems to hold deviations, {name[:60]!r}, which belong in a table of their own"
        else:
            continue
        where = axis.grid.place(key) if axis.across else f"column {key + 1}"
        raise InputError(f"The sample in {where} {fault}.")
