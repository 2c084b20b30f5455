"""The numbers that lie beside the ids of a table, and the headings that name them."""

import re
from collections import Counter
from itertools import compress

import numpy as np
import pandas as pd

from emlib.errors import InputError, examples
from emlib.io.axis import ID_COLUMNS, Axis, counts_up, is_wordy
from emlib.io.grid import CORNER, HEADER_ROWS
from emlib.io.ids import Matcher
from emlib.io.numbers import BREAK, find_decimal, has_deviation, is_gap, is_number, read_numbers

# What was meant as a measurement, though it cannot be read as one: <0.1, 5%, 3mM, inf, =A1.
_ATTEMPT = re.compile(
    r"(?i)[<>≤≥~(]?\s*[-+−]?(?:[.,]?\d+(?:[.,]\d+)?(?:[a-zµμ]{0,2}$|[\s%*)])|inf(?:inity)?$|∞)"
    r"|=|#\S+[!?]$"
)
_HOLDS_NUMBER = re.compile(rf"{BREAK}\s*[-+−]?[.,]?\d")


class Block:
    """The fields of an axis that hold numbers, for the ids that match.

    Attributes
    ----------
    values, deviations
        Labels × headings, with NaN for a gap and infinity for a cell that is no number.
        The deviations are the second parts of cells such as ``70 ± 2``, if there are any.
    text
        The headings of the other fields: text, empty ones and counters.
    unmatched
        The positions of the records whose label matches nothing.
    keys
        In a long table, which has a record for each id in each sample, each record's sample.
    """

    def __init__(self, axis: Axis, decimal: str | None) -> None:
        self.axis, self.positions, grid = axis, list(axis.found), axis.grid
        rows, columns = axis.orient(self.positions, axis.fields)
        lines = [grid.rows[row] for row in rows]
        self.decimal = find_decimal(
            lines, columns, grid.delimiter, decimal, lambda n, m: grid.place(rows[n], columns[m])
        )
        values = self._numbers(self.positions, axis.fields)
        numeric = self._find_numeric(values)
        self.keys = self._find_keys(numeric)
        if not numeric.any():
            raise InputError(f"There are no samples with numbers for {examples(axis.matched)}.")
        self.fields = list(compress(axis.fields, numeric))
        header, cells = self._find_header()
        self._check_rows(header)
        self.headings = pd.Index(self._name_fields(header, cells), name="sample")
        self.text = [cells[field] for field in compress(axis.fields, ~numeric) if cells]
        self.values = self._label(self.positions, values if numeric.all() else values[:, numeric])
        second = self.read(self.positions, True) if any(map(has_deviation, lines)) else None
        self.deviations = None if second is None or second.isna().all(axis=None) else second
        first = 0 if axis.across or header is None else header
        blank = {"", "" if header is None else axis.labels[header]}
        rest = [at for at in range(first, len(axis.labels)) if at not in axis.found]
        rest = [at for at in rest if axis.labels[at] not in blank]
        self.unmatched = [at for at in rest if axis.across or _HOLDS_NUMBER.search(grid.rows[at])]

    def read(self, positions: list[int], deviations: bool = False) -> pd.DataFrame:
        """The numbers of some records, or what follows their ±."""
        return self._label(positions, self._numbers(positions, self.fields, deviations))

    def check_cells(self, samples: pd.Index) -> None:
        """Refuse a cell of these samples that is no number."""
        faulty = np.isinf(self.values.to_numpy())
        if self.deviations is not None:
            faulty |= np.isinf(self.deviations.to_numpy())
        if faulty.any() and (faulty := faulty & self.headings.isin(samples)).any():
            record, n = np.argwhere(faulty)[0]
            at, field = self.positions[record], self.fields[n]
            cell = self.axis.record(at)[field]
            place = self.axis.grid.place(*self.axis.orient(at, field))
            fault = "not a finite number. Correct it, or leave it empty if nothing was measured"
            if cell.startswith("="):
                fault = "a formula that was never calculated. Save the file from a spreadsheet"
            elif is_number(cell) and not has_deviation(cell):
                fault = f"at odds with the other numbers, whose decimal mark is {self.decimal!r}"
            names = examples([self.axis.labels[at], self.headings[n]])
            raise InputError(f"{cell[:40]!r} in {place} ({names}) is {fault}.")

    def _numbers(self, positions: list[int], fields: list[int], second: bool = False) -> np.ndarray:
        rows, columns = self.axis.orient(positions, fields)
        values = read_numbers([self.axis.grid.rows[n] for n in rows], columns, self.decimal, second)
        return values.T if self.axis.across else values

    def _label(self, positions: list[int], values: np.ndarray) -> pd.DataFrame:
        labels = pd.Index([self.axis.labels[at] for at in positions])
        return pd.DataFrame(values, labels, self.headings, copy=False)

    def _cells(self, field: int) -> list[str]:
        return list(map(self.axis.field(field).__getitem__, self.positions))

    def _find_numeric(self, values: np.ndarray) -> np.ndarray:
        """Which fields hold measurements, even with slips, and no annotation or row numbers."""
        axis, filled = self.axis, (~np.isnan(values)).sum(axis=0)
        numeric = filled > 0
        for n in np.flatnonzero(np.isinf(values).sum(axis=0) > 0.9 * filled):
            cells = [cell for cell in self._cells(axis.fields[n]) if not is_gap(cell)][:200]
            numeric[n] = 2 * sum(map(bool, map(_ATTEMPT.match, cells))) >= len(cells)
        for n in np.flatnonzero(numeric[: 0 if axis.across else axis.index]):
            numeric[n] = not counts_up(axis.field(axis.fields[n]), axis.found)
        return numeric

    def _find_keys(self, numeric: np.ndarray) -> list[str] | None:
        """The fields of few values that tell apart the records of an id. They leave `numeric`."""
        labels, fields = self.axis.matched, self.axis.fields
        repeats, ids = max(Counter(labels).values()), len(set(labels))
        if self.axis.across or repeats == 1 or len(fields) > 50:
            return None
        keys, taken, distinct = [""] * len(labels), np.zeros_like(numeric), ids
        for n in np.argsort(numeric, kind="stable"):  # text before numbers, such as times
            cells = self._cells(fields[n])
            longer = [f"{key} {cell}".strip() for key, cell in zip(keys, cells, strict=True)]
            after = len(set(zip(labels, longer, strict=True)))
            if after > distinct and len(set(longer)) <= repeats * (1 if numeric[n] else 2):
                keys, taken[n], distinct = longer, True, after
            if distinct == len(labels):
                break
        # Samples share their ids, unlike the two strands that a gene may lie on.
        shared = 2 * (distinct - ids) > max(0, distinct - max(Counter(keys).values()))
        # A wide table may repeat ids too, so several columns of values need more evidence.
        plain = distinct >= 1.5 * ids and distinct - ids >= 3 * (len(labels) - distinct)
        values = (numeric & ~taken).sum()
        if not (values and (plain or (values == 1 and shared))):
            return None
        numeric[taken] = False
        # WT and wt are one sample, unless both have a value for some id.
        first: dict[str, str] = {}
        same = list(map(first.setdefault, Matcher([]).keys(keys), keys))
        return same if len(set(zip(labels, same, strict=True))) == distinct else keys

    def _find_header(self) -> tuple[int | None, list[str]]:
        """The record that best names the fields, if any does, and its cells."""
        axis, first, ranked = self.axis, self.positions[0], []
        before = range(min(first, ID_COLUMNS if axis.across else HEADER_ROWS))
        # The samples' names may fill the last column, but never the last row.
        later = range(first, len(axis.labels)) if axis.across else []
        after = [at for at in later if at not in axis.found]
        for at in [*before, *after[-ID_COLUMNS:]]:
            cells = axis.record(at)
            names = [cells[field] for field in self.fields]
            count, wordy = len(set(names) - {""}), is_wordy(names)
            corner = bool(axis.labels[at] and CORNER.fullmatch(axis.labels[at]))
            distinct, heading = count == len(names), corner or wordy
            filled = count > 1 or 2 * sum(map(bool, names)) > len(names)
            if filled and (at < first or (heading and distinct)):
                # Titles come before a row of names, and annotation after a column of them.
                order = at if heading and not axis.across else -at
                merit = (distinct and corner, distinct and wordy, heading and count > 1, order)
                ranked.append((merit, at, cells))
        return max(ranked)[1:] if ranked else (None, [])

    def _name_fields(self, header: int | None, cells: list[str]) -> list[str]:
        """Names that differ: with the heading that spans them, or else numbered as replicates."""
        names = [cells[field] if cells else str(n) for n, field in enumerate(self.fields, 1)]
        if len(set(names)) == len(names) and all(names):
            return names
        span = len(names) // max(1, sum(map(bool, names)))
        if len(names) % span == 0 and all(names[::span]):  # merged cells of one size
            names = [name for name in names[::span] for _ in range(span)]
        if "" in names:
            field = self.fields[names.index("")]
            where = self.axis.grid.place(field) if self.axis.across else f"column {field + 1}"
            raise InputError(f"The sample in {where} has no name.")
        beside = (header or 0) + (1 if self.axis.across else -1)
        if len(set(names)) < len(names) and 0 <= beside < self.positions[0]:
            record = self.axis.record(beside)
            outer = list(pd.Series([record[f] or None for f in self.fields]).ffill().fillna(""))
            pairs = zip(*self.axis.orient(outer, names), strict=True)
            if len(set(outer)) > 1:
                names = [" ".join(pair).strip() for pair in pairs]
        total, seen = Counter(names), Counter[str]()
        for n, name in enumerate(names):
            while total[name] > 1 and names[n] in total:
                seen[name] += 1
                names[n] = f"{name} {seen[name]}"
        return names

    def _check_rows(self, header: int | None) -> None:
        axis, grid = self.axis, self.axis.grid
        rows = self.fields if axis.across else self.positions
        top = axis.index if axis.across else rows[0] if header is None else header
        grid.check_widths(top, rows)
        if header is None or len(rows) == rows[-1] - top:
            return
        labels, headings = grid.column(header) if axis.across else axis.labels, grid.row(top)
        for row in (row for row in range(top + 1, rows[-1]) if labels[row] == labels[top]):
            cells = grid.row(row)
            shared = labels[top] or set(headings) & set(cells) - {""}
            if shared and is_wordy(cells) and cells != headings:
                raise InputError(f"A second table starts in {grid.place(row)}. Keep only one.")
