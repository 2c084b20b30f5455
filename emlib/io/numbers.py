"""Numbers as people write them: decimal commas, grouped digits, and marks for a gap."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from emlib.errors import InputError

BREAK = "\x1f"  # between the cells of a row

_GAPS = {
    *"na n/a n.a. n.a #n/a #nv <na> nan nd n.d. n.d n/d nm n.m. null none missing".split(),
    *["", "-", "--", "–", "—", "−", ".", "?", "not determined", "not measured"],
}
_TYPOGRAPHY = str.maketrans("−–‐‑－．，’\u00a0\u202f\u2009", "-----.,'   ")
_PLAIN = re.compile(rf"[-+0-9.eE{BREAK}]*")
_ROUND_THOUSAND = re.compile(r"\.\d\d0\b")
_FRACTION = re.compile(rf"\.\d+(?:$|{BREAK})")
_WHOLE = re.compile(rf"(?:^|{BREAK})[ -]*[1-9]\d{{0,2}} *(?:$|{BREAK})")


def _notation(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}
# What was meant as a measurement, though it cannot be read as one: <0.1, 5%, 3mM, 2.1 ± 0.3, inf.
_ATTEMPT = re.compile(
    r"[<>≤≥~(]?\s*[-+−]?(?:[.,]?\d+(?:[.,]\d+)?(?:[a-zµμ]{0,2}$|[\s%*±)]|\+/?-)|inf(?:inity)?$|∞)|=|#\S+[!?]$",
    re.IGNORECASE,
)


def is_gap(cell: str) -> bool:
    """Whether a cell is empty, or says that nothing was measured."""
    return cell.strip().lower() in _GAPS


def is_blank(line: str) -> bool:
    """Whether a line of cells holds nothing but gaps."""
    return is_gap(line.partition(BREAK)[0]) and all(map(is_gap, line.split(BREAK)))


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    cell = _tidy(cell)
    return bool(_NOTATIONS["."].fullmatch(cell) or _NOTATIONS[","].fullmatch(cell))


def is_text(line: str) -> bool:
    """Whether a line of cells is annotation, and not measurements with a slip among them."""
    if _PLAIN.fullmatch(line) and not re.search(r"\.\d+\.", line[:200]):
        return False
    cells = [cell.strip() for cell in line.split(BREAK, 20)[:20]]
    if all(map(is_number, cells)):
        return False
    cells = [cell.strip() for cell in line.split(BREAK) if not is_gap(cell)]
    numbers = sum(map(is_number, cells))
    return (
        numbers < 0.1 * len(cells) and sum(map(bool, map(_ATTEMPT.match, cells))) < len(cells) / 2
    )


def parse_numbers(
    lines: Sequence[str],
    place: Callable[[int, int], str],
    decimal: str | None = None,
    delimiter: str = "",
) -> np.ndarray:
    """Turn lines of equally many cells into an array, with NaN for gaps.

    `place` describes a cell for a message. Without `decimal`, the cells must show their mark;
    `delimiter` is that of their file, and empty for a workbook.
    """
    if decimal not in (None, *_NOTATIONS):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    decimal = decimal or _find_decimal(lines, place, delimiter)
    values = np.empty((len(lines), lines[0].count(BREAK) + 1))
    for row, line in enumerate(lines):
        if decimal == "," and "." not in line:
            line, mark = line.replace(",", "."), "."
        else:
            mark = decimal
        cells = line.split(BREAK)
        try:
            if mark == "," or "_" in line:  # Python would read 1_2 as twelve
                raise ValueError
            values[row] = [cell or "nan" for cell in cells] if "" in cells else cells
        except ValueError:
            values[row] = [_parse(cell, decimal) for cell in lines[row].split(BREAK)]
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        cell = lines[row].split(BREAK)[column].strip()
        fault = "not a finite number"
        if is_number(cell) and not _NOTATIONS[decimal].fullmatch(_tidy(cell)):
            fault = f"at odds with the other numbers, whose decimal mark is {decimal!r}"
        raise InputError(
            f"{cell[:40]!r} in {place(row, column)} is {fault}. "
            "Correct it, or leave the cell empty if nothing was measured."
        )
    return values


def _tidy(cell: str) -> str:
    return cell.strip() if cell.isascii() else cell.translate(_TYPOGRAPHY).strip()


def _parse(cell: str, decimal: str) -> float:
    """A cell's value: NaN for a gap, and infinity for anything that is not a number."""
    cell = _tidy(cell)
    if not _NOTATIONS[decimal].fullmatch(cell):
        return np.nan if is_gap(cell) else np.inf
    cell = cell.replace("," if decimal == "." else ".", "").replace(",", ".")
    return float(cell.replace(" ", "").replace("'", ""))


def _find_decimal(lines: Sequence[str], place: Callable[[int, int], str], delimiter: str) -> str:
    if not delimiter and any(map(_FRACTION.search, lines)):
        return "."  # a workbook's true numbers arrive so, whatever is typed in its text cells
    # Semicolons come from the countries in which 1.234 may mean a thousand. Elsewhere it is
    # suspect only where 1.230 stands beside 12, which no format with three decimals would give.
    if not (
        delimiter == ";"
        or any("," in line for line in lines)
        or (any(map(_ROUND_THOUSAND.search, lines)) and any(map(_WHOLE.search, lines)))
    ):
        return "."
    doubtful = None
    for row, line in enumerate(lines):
        for column, cell in enumerate(line.split(BREAK) if "," in line or "." in line else []):
            if "," in cell or "." in cell:
                marks = [mark for mark, form in _NOTATIONS.items() if form.fullmatch(_tidy(cell))]
                if len(marks) == 1:
                    return marks[0]
                if marks and not doubtful:
                    doubtful = f"{cell.strip()!r} in {place(row, column)}"
    if doubtful:
        raise InputError(
            f"{doubtful} may have three decimals or a thousands separator. Save the numbers "
            "with four decimals and no such separator, or give decimal=',' or decimal='.'."
        )
    return "."
