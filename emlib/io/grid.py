"""The cells of a delimited text file or a workbook, as text."""

import csv
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from emlib.errors import InputError, LimitError, examples
from emlib.io.export import unescape
from emlib.io.files import MAX_TABLE_BYTES, MAX_WORKBOOK_BYTES, check_size, open_text, suffix_of
from emlib.io.numbers import BREAK, is_number

MAX_LINE_CHARACTERS = 25_000_000
MAX_CELLS = 100_000_000
MAX_ROWS = 1_100_000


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

    def row(self, row: int) -> list[str]:
        """The cells of a row, trimmed."""
        return [_trim(cell) for cell in self.rows[row].split(BREAK)]

    def column(self, column: int) -> list[str]:
        """The cells of a column, trimmed, and empty where a row is too short."""
        starts = (row.split(BREAK, column + 1) for row in self.rows)
        return [_trim(cells[column]) if column < len(cells) else "" for cells in starts]

    def width(self, row: int) -> int:
        """How many cells a row has, empty ones included."""
        return self.rows[row].count(BREAK) + 1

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
        widths = {row: self.width(row) for row in rows}
        usual = max(named, Counter(widths.values()).most_common(1)[0][0])
        for row, width in widths.items():
            if width < named or (width > usual and any(self.row(row)[usual:])):
                raise InputError(
                    f"There are {width} cells in {self.place(row)}, but {named} in the header "
                    f"({self.place(header)}). Is a cell missing, or a separator too many?"
                )

    def add_corner(self, header: int) -> None:
        """Shift a header that has no cell above the row names, as R writes it."""
        width, below = self.width(header), range(header + 1, len(self.rows))
        if (
            not self.sheet
            and not self.rows[header].startswith(BREAK)
            and all(self.width(row) == width + 1 for row in below)
            and any(self.rows[row].rpartition(BREAK)[2].strip() for row in below)
        ):
            self.rows[header] = BREAK + self.rows[header]


def read_grids(path: Path, sheet: str | None = None) -> list[Grid]:
    """A grid for each visible sheet that holds anything, or the one grid of a text file."""
    suffix = suffix_of(path)
    if suffix in {".xls", ".xlsb", ".ods", ".numbers", ".mat", ".zip"}:
        raise InputError(f"Tables cannot be read from {suffix} files. Save it as .xlsx or .csv.")
    grids = _read_workbook(path, sheet) if suffix in {".xlsx", ".xlsm"} else [_read_text(path)]
    if not (grids := [grid for grid in grids if grid.rows]):
        raise InputError("The file is empty.")
    return grids


def _trim(cell: str) -> str:
    return unescape(cell.strip().strip("\u200b\ufeff"))


def _fill(grid: Grid, rows: Iterable[tuple[int, Sequence[str]]]) -> Grid:
    widest = 0
    for number, cells in rows:
        row = BREAK.join(cells)
        if row.strip():  # BREAK counts as white space
            if row.count(BREAK) >= len(cells) or "\0" in row:
                raise InputError(f"There is a control character in row {number}. Is this text?")
            grid.rows.append(row)
            grid.numbers.append(number)
            widest = max(widest, len(cells))
        if number > MAX_ROWS or widest * len(grid.rows) > MAX_CELLS:
            raise LimitError(
                f"The table is larger than the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells."
            )
    return grid


def _read_text(path: Path) -> Grid:
    with open_text(path, MAX_TABLE_BYTES) as stream:
        lines = map(_check_line, iter(partial(stream.readline, MAX_LINE_CHARACTERS), ""))
        head = []
        for line in islice(lines, 200):
            head.append(line)
            if sum(map(len, head)) > 1_000_000 and len(head) > 2:
                break
        if head and (stated := re.fullmatch(r'"?sep=(.)"?[;,\s]*', head[0], re.IGNORECASE)):
            delimiter, head[0] = stated[1], "\n"
        else:
            delimiter = _find_delimiter([line[:5000] for line in head if line.strip()])
        return _fill(Grid(delimiter=delimiter), _split(chain(head, lines), delimiter))


def _check_line(line: str) -> str:
    if len(line) >= MAX_LINE_CHARACTERS:
        raise LimitError(f"A line is longer than the limit of {MAX_LINE_CHARACTERS:,} characters.")
    return line


def _split(lines: Iterator[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    number = 1
    for line in lines:
        text = line.strip() if delimiter == " " else line.rstrip("\n")
        if '"' not in text or text.startswith("#"):
            yield number, text.split(None if delimiter == " " else delimiter)
            number += 1
            continue
        # A quoted cell may run on over the next lines. Spaces after its end are no fault.
        text = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', text) + "\n"
        reader = csv.reader(
            chain([text], lines), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            yield number, next(reader)
        except csv.Error:
            raise InputError(f"A quotation mark in row {number} is not closed properly.") from None
        number += reader.line_num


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
    return (
        " "
        if 2 * sum(best in line for line in lines) < len(lines) and (merit(" ") > 2 * merit(best))
        else best
    )


def _read_workbook(path: Path, sheet: str | None) -> list[Grid]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(item.file_size for item in archive.infolist()), MAX_WORKBOOK_BYTES)
        # openpyxl warns of the styles and extensions that it skips.
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(stream, read_only=True)
            results = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            names = [page.title for page in book.worksheets if page.sheet_state == "visible"]
            if sheet is not None and sheet not in book.sheetnames:
                raise InputError(f"There is no sheet {sheet!r}, only {examples(names, 10)}.")
            return [
                _fill(Grid(name), _sheet_rows(book[name], results[name]))
                for name in (names if sheet is None else [sheet])
            ]
    except (InputError, OSError):
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise InputError(f"This is not an Excel workbook, or it is damaged: {error}") from None


def _sheet_rows(sheet: Any, results: Any) -> Iterator[tuple[int, list[str]]]:
    # Some programs record a wrong size, and openpyxl would cut the sheet to it.
    sheet.reset_dimensions()
    results.reset_dimensions()
    computed = enumerate(results.iter_rows(), 1)
    for number, cells in enumerate(sheet.iter_rows(), 1):
        values = [cell.value for cell in cells]
        if any(cell.data_type == "f" for cell in cells):
            row = next(row for index, row in computed if index == number)
            # A formula that was never calculated stays as it is, so as not to pass for a gap.
            values = [
                value if cell.value is None and cell.data_type == "n" else cell.value
                for value, cell in zip(values, row, strict=True)
            ]
        while values and values[-1] is None:
            values.pop()
        yield number, [_as_text(value) for value in values]


def _as_text(value: Any) -> str:
    if isinstance(value, float | datetime):
        return str(value).removesuffix(".0").removesuffix(" 00:00:00")
    return "" if value is None else str(value)
