"""The rows of an Excel workbook, as text."""

import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from emlib.errors import InputError, examples
from emlib.io.files import MAX_WORKBOOK_BYTES, check_size
from emlib.io.numbers import BREAK


def read_sheets(path: Path, sheet: str | None) -> Iterator[tuple[str, int, str]]:
    """The sheet's name, the number and the cells of each row: of one sheet, or all visible ones."""
    import openpyxl

    check_size(path.stat().st_size, MAX_WORKBOOK_BYTES)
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
            for name in names if sheet is None else [sheet]:
                for number, cells in _sheet_rows(book[name], results[name]):
                    yield name, number, BREAK.join(cells)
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
