"""The cells of a delimited text file or a workbook, as text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import IO
from unicodedata import normalize

from emlib.errors import InputError, LimitError, examples
from emlib.io.export import unescape
from emlib.io.files import MAX_TABLE_BYTES, open_text, suffix_of
from emlib.io.numbers import BREAK, is_number
from emlib.io.workbook import read_sheets

MAX_LINE_CHARACTERS = 25_000_000
MAX_CELLS = 100_000_000
MAX_ROWS = 1_100_000  # and as many columns

# What people write where the header meets the column of labels.
CORNER = re.compile(r"((sample|condition|reaction|rxn|gene|mode)s?)?[ _]?(id|name)?", re.IGNORECASE)


@dataclass
class Grid:
    """The rows of a table that are not blank.

    A row is one string with `BREAK` between its cells: a string per cell would take ten times
    the memory of the file.
    """

    sheet: str = ""
    delimiter: str = ""
    rows: list[str] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # of the rows, as the user sees them
    widths: list[int] = field(default_factory=list)  # in cells, empty ones included

    def row(self, row: int) -> list[str]:
        """The cells of a row, trimmed."""
        return [_trim(cell) for cell in self.rows[row].split(BREAK)]

    def column(self, column: int, step: int = 1) -> list[str]:
        """The cells of a column, trimmed, and empty where a row is too short."""
        rows = zip(self.rows[::step], self.widths[::step], strict=True)
        return [_cell_at(row, column, width) for row, width in rows]

    def place(self, row: int, column: int | None = None) -> str:
        """Where a row or a cell is, for a message."""
        sheet = f"sheet {self.sheet!r}, " if self.sheet else ""
        return f"{sheet}row {self.numbers[row]}" + (
            "" if column is None else f", column {column + 1}"
        )

    def check_widths(self, header: int, rows: Iterable[int]) -> None:
        """Refuse rows whose cells may have slipped under the wrong heading."""
        if self.sheet:
            return
        named = self.rows[header].rstrip(BREAK + " ").count(BREAK) + 1
        widths = {row: self.widths[row] for row in rows}
        usual = max(named, Counter(widths.values()).most_common(1)[0][0])
        for row, width in widths.items():
            extra = self.row(row)[named:] if width > named else []
            if width < named or any(map(is_number, extra)) or any(extra[usual - named :]):
                raise InputError(
                    f"The header has {named} cells, but {self.place(row)} has {width}. "
                    "Is a cell missing, or a separator too many?"
                )

    def sides(self) -> str:
        """The labels along both sides, for a message."""
        header = max(range(min(20, len(self.rows))), key=self.widths.__getitem__)
        down = examples(filter(None, self.column(0)[header + 1 :])) or "nothing"
        return f"{examples(filter(None, self.row(header)))} across, and {down} down"

    def add_corner(self, header: int) -> None:
        """Shift a header that has no cell above the row names, as R writes it."""
        width, below = self.widths[header], range(header + 1, len(self.rows))
        if (
            not self.sheet
            and not CORNER.fullmatch(self.row(header)[0])
            and all(self.widths[row] <= width for row in range(header))
            and all(self.widths[row] == width + 1 for row in below)
            and any(self.rows[row].rpartition(BREAK)[2].strip() for row in below)
        ):
            self.rows[header] = BREAK + self.rows[header]
            self.widths[header] += 1


def read_grids(path: Path, sheet: str | None = None) -> list[Grid]:
    """A grid for each visible sheet that holds anything, or the one grid of a text file."""
    suffix = suffix_of(path)
    if suffix in {".xls", ".xlsb", ".ods", ".numbers", ".mat", ".zip"}:
        raise InputError(f"Tables cannot be read from {suffix} files. Save it as .xlsx or .csv.")
    if suffix in {".xlsx", ".xlsm"}:
        sheets = groupby(read_sheets(path, sheet), itemgetter(0))
        grids = [_fill(Grid(name), (row[1:] for row in rows)) for name, rows in sheets]
    else:
        grids = [_read_text(path)]
    if not (grids := [grid for grid in grids if grid.rows]):
        raise InputError("The file is empty.")
    return grids


def _cell_at(row: str, column: int, width: int) -> str:
    # Split from the nearer end: a row may have 60,000 cells.
    if 2 * column < width:
        return _trim(row.split(BREAK, column + 1)[column])
    return _trim(row.rsplit(BREAK, width - column)[column - width]) if column < width else ""


def _trim(cell: str) -> str:
    if not cell.isascii():
        cell = normalize("NFC", cell).replace("\u00a0", " ").strip("\u200b\ufeff")
    return unescape(cell.strip())


def _check_extent(rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise LimitError(
            f"The table passes the limit of {MAX_ROWS:,} rows or columns, or {MAX_CELLS:,} cells."
        )


def _fill(grid: Grid, rows: Iterable[tuple[int, str]]) -> Grid:
    widest = 0
    for number, row in rows:
        if row.strip():  # BREAK counts as white space
            grid.rows.append(row)
            grid.numbers.append(number)
            grid.widths.append(row.count(BREAK) + 1)
            widest = max(widest, grid.widths[-1])
        _check_extent(max(number, widest), widest * len(grid.rows))
    return grid


def _read_text(path: Path) -> Grid:
    with open_text(path, MAX_TABLE_BYTES) as stream:
        head = [line[:5000] for line in islice(_lines(stream), 150)]
        stated = re.fullmatch(r'"?sep=([^"\n])"?[;,\s]*', "".join(head[:1]), re.IGNORECASE)
        delimiter = stated[1] if stated else _find_delimiter(list(filter(str.strip, head)))
        # Count before keeping anything, so that too large a table costs no memory.
        stream.seek(0)
        rows = cells = 0
        while part := stream.read(1 << 20):
            rows, cells = rows + part.count("\n"), cells + part.count(delimiter)
            _check_extent(rows, cells)
        records = islice(_split(_lines(stream), delimiter), 1 if stated else 0, None)
        return _fill(Grid(delimiter=delimiter), records)


def _lines(stream: IO[str]) -> Iterator[str]:
    stream.seek(0)
    for number, line in enumerate(iter(partial(stream.readline, MAX_LINE_CHARACTERS), ""), 1):
        if len(line) == MAX_LINE_CHARACTERS:
            raise LimitError(f"Row {number} passes the limit of {len(line):,} characters.")
        if "\0" in line or BREAK in line:
            raise InputError(f"Row {number} holds a control character. Save the file as UTF-8.")
        yield line


def _split(lines: Iterator[str], delimiter: str) -> Iterator[tuple[int, str]]:
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    number = 0
    for line in lines:
        number += 1
        text = " ".join(line.split()) if delimiter == " " else line.removesuffix("\n")
        if '"' not in text:
            yield number, text.replace(delimiter, BREAK)
            continue
        try:
            reader = parse([text + "\n"])
            cells = next(reader)
            if cells[-1].endswith("\n"):
                # The cell runs on. Be strict, or a stray quotation mark would swallow rows.
                reader = parse(chain([text + "\n"], lines), strict=True)
                cells = next(reader)
        except csv.Error:
            raise InputError(f"A quotation mark in row {number} is not closed properly.") from None
        yield number, BREAK.join(cells)
        number += reader.line_num - 1


def _find_delimiter(lines: list[str]) -> str:
    """The separator that gives the most numbers and rows of equal length.

    `csv.Sniffer` takes decimal commas for separators, and gives up on a title.
    """

    def merit(delimiter: str) -> int:
        rows = [next(csv.reader([line], delimiter=delimiter)) for line in lines]
        rows = [row for row in rows if len(row) > 1]
        equal = max(Counter(map(len, rows)).values(), default=0)
        return equal + sum(is_number(cell) for row in rows for cell in row[:50])

    best = max("\t;,|", key=merit)
    if 2 * sum(best in line for line in lines) < len(lines) and merit(" ") > 2 * merit(best):
        return " "
    return best
