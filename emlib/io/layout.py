"""Telling the samples of a table from its titles, notes and annotation."""

import re
from collections import Counter
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from emlib.errors import InputError
from emlib.io.axis import HEADER_ROWS, ID_COLUMNS, Axis
from emlib.io.grid import CORNER, Grid
from emlib.io.numbers import BREAK, is_blank, is_gap, is_number, is_text, parse_numbers

# Headings of numbers that describe a gene or a reaction, or that sum up the samples.
_LOCUS = re.compile(r"chr|chrom|chromosome(_name)?|strand")
_POSITION = re.compile(r"(gene_)?(start|end)(_bp|_position)?")  # beside a locus; else, time points
_NOT_A_SAMPLE = re.compile(
    rf"{_LOCUS.pattern}|(gene|transcript|effective|exon)?_?length"
    r"|(entrez|ncbi|tax|gene)(_?gene)?_?(id)?|ec_?(number|code)s?"
    r"|(lower|upper)_?bound|reversible|(grand_)?total|sum|mean|average|median|basemean"
    r"|p_?val(ue)?|padj|adj_p_val|fdr|log2?_?(fc|fold_?change)|unnamed_\d+"
)
_SPREAD = re.compile(r"(?:(.+)_)?(?:sd|std|stdev|std_dev|se|sem|error)")


@dataclass
class Block:
    """The numbers that belong to the matched ids."""

    values: np.ndarray  # samples × matched positions
    samples: list[str]
    unmatched: list[str]  # other ids
    ignored: list[str]  # headings of what lies among the samples but is not one


def read_block(axis: Axis, decimal: str | None) -> Block:
    """Read the samples that lie along an axis."""
    grid, positions = axis.grid, list(axis.found)
    if axis.across:
        below = range(axis.index + 1, len(grid.rows))
        lines = {row: _cut(grid.rows[row], grid.widths[row], positions) for row in below}
    else:
        lines = dict(enumerate(_transpose([grid.rows[row] for row in positions])))
        del lines[axis.index]
    others = [key for key, line in lines.items() if is_blank(line) or is_text(line)]
    for key in others:
        del lines[key]
    nothing = InputError(f"There are no samples with numbers for {axis.matched()}.")
    if not lines:
        raise nothing
    header, names = _find_names(axis, list(lines))
    _check_rows(axis, header, list(lines))
    if not axis.across:
        for key in [key for key in lines if key < axis.index and _counts_rows(lines[key], axis)]:
            del lines[key]
    plain = {key: _plain(names[key]) for key in [*lines, *others]}
    others += [key for key in lines if _NOT_A_SAMPLE.fullmatch(plain[key])]
    if any(_LOCUS.fullmatch(plain[key]) for key in others):
        others += [key for key in lines if _POSITION.fullmatch(plain[key])]
    keys = sorted(lines.keys() - set(others))
    if not keys:
        raise nothing

    def place(row: int, column: int) -> str:
        at, key = positions[column], keys[row]
        return f"{axis.place(at, key)} ({axis.labels[at][:60]!r}, {names[key][:60]!r})"

    values = parse_numbers([lines[key] for key in keys], place, decimal, grid.delimiter)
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


def _plain(name: str) -> str:
    """A heading in snake case. Long ones, such as the names of modes, are no keywords."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_") if len(name) < 40 else name


def _cut(row: str, width: int, columns: list[int]) -> str:
    if columns[-1] + 1 == width == columns[0] + len(columns):  # all the rest of the row
        return row.split(BREAK, columns[0])[-1]
    return BREAK.join(_pick(row, columns))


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
    size = len(grid.rows) if axis.across else max(grid.widths)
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
        some = names[:100]
        wordy = 2 * sum(not (is_number(name) or is_gap(name)) for name in some) > len(some)
        distinct = len(set(names)) == len(keys)
        if distinct and cells[axis.index] and CORNER.fullmatch(cells[axis.index]):
            return at, cells
        if distinct and wordy:
            chosen = at, cells
            if axis.across:  # columns of annotation follow the names; titles come before them
                break
        elif fallback is None and at < first:
            fallback = at, cells
    numbers = {key: str(number) for number, key in enumerate(keys, 1)}
    return chosen or fallback or (None, [numbers.get(key, "") for key in range(size)])


def _is_record(grid: Grid, row: int, header: int | None) -> bool:
    """Whether a row holds data, and is not a title, a header or a note."""
    cells = grid.rows[row].split(BREAK, 20)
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
        elif (spread := _SPREAD.fullmatch(_plain(name))) and (spread[1] or "flux") in plain:
            fault = f"seems to hold deviations, {name[:60]!r}, which belong in a table of their own"
        else:
            continue
        where = axis.grid.place(key) if axis.across else f"column {key + 1}"
        raise InputError(f"The sample in {where} {fault}.")
