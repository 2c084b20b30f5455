"""Reading tables of fluxes, gene expression, deviations, modes and samples."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from emlib.errors import InputError, examples
from emlib.io.files import FilePath, reading
from emlib.io.grid import Grid, read_grids
from emlib.io.ids import Matcher
from emlib.io.layout import HEADER_ROWS, Axis, Finder, find_axis, read_block
from emlib.io.numbers import BREAK, is_gap, is_number, parse_numbers
from emlib.network.expression import model_genes
from emlib.network.model import Network

Rename = Mapping[str, str] | FilePath | None
_NOUNS = {"flux": "reaction", "expression": "gene"}


def read_table(
    path: FilePath,
    net: Network,
    *,
    rename: Rename = None,
    kind: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read fluxes or gene expression from a CSV, TSV, text or Excel file.

    Samples may lie in rows or in columns: the side whose labels match the model holds the ids.
    An id matches as written; failing that, without SBML's prefix and escapes, in any letter case
    or punctuation, and for a gene with or without its version. Titles, notes, blank rows and
    columns of annotation are passed over. Whatever could be read in two ways is refused.

    Parameters
    ----------
    path
        A ``.xlsx`` workbook, or UTF-8 text (gzipped or not) separated by commas, semicolons,
        tabs, bars or spaces. The limits are 100 million cells, 1.1 million rows, and 2 GB of
        text or 500 MB of unpacked workbook.
    net
        The model whose reactions or genes the table holds.
    rename
        ``{id in the table: id in the model}``, or a file with these two columns. A minus sign
        before the model's id flips the flux: ``{"SUCOAS": "-SUCOAS"}``.
    kind, sheet, decimal
        Needed only where the file leaves it open: ``"flux"`` or ``"expression"``, the sheet's
        name, and ``"."`` or ``","``.

    Returns
    -------
    DataFrame
        Samples × the model's ids, in the model's order. An empty cell, or a mark such as ``NA``
        or ``n.d.``, is NaN. ``attrs["kind"]`` is ``"flux"`` or ``"expression"``,
        ``attrs["unmatched"]`` lists the ids that the model lacks, and ``attrs["ignored"]`` the
        headings that were not taken for samples: text, empty ones, and such as Length or Total.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> net = Network.from_equations(["uptake: -> A", "PGI: A <-> B", "export: B ->"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "fluxes.csv")
    ...     _ = path.write_text("id;fast;slow\\nR_pgi;2,5;n.d.\\nuptake;-2,5;-1\\nPFK;1;1\\n")
    ...     X = read_table(path, net, rename={"uptake": "-uptake"})
    >>> X
    reaction  uptake  PGI
    sample
    fast         2.5  2.5
    slow         1.0  NaN
    >>> X.attrs["kind"], X.attrs["unmatched"]
    ('flux', ['PFK'])
    """
    if kind not in (None, *_NOUNS):
        raise InputError(f"kind must be 'flux' or 'expression', not {kind!r}.")
    renaming = _Renaming(rename)
    with reading(path) as file:
        X = _read(file, net, [kind] if kind else list(_NOUNS), renaming, sheet, decimal)
        if len(X) < 2:
            raise InputError(
                f"There is only one sample, {examples(X.index)}; at least two are needed."
            )
        if not (X.max() > X.min()).any():
            raise InputError(
                f"Nothing varies: each of {examples(X.columns)} is the same in every sample."
            )
    return X


def read_deviations(
    path: FilePath,
    net: Network,
    X: pd.DataFrame,
    rename: Rename = None,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read standard deviations, laid out as for `read_table`, into the shape of X.

    Each sample of X must be there. A reaction that is not gets NaN. `rename` flips no signs here.
    """
    kind = "flux" if X.columns.isin(net.reactions).all() else "expression"
    renaming = _Renaming(rename, signed=False)
    with reading(path) as file:
        table = _read(file, net, [X.attrs.get("kind", kind)], renaming, sheet, decimal)
        if (table < 0).any(axis=None):
            row, column = np.argwhere(table < 0)[0]
            raise InputError(
                f"The deviation of {table.columns[column]!r} in {table.index[row]!r} is negative."
            )
        if not table.columns.isin(X.columns).any():
            raise InputError(
                f"It holds {examples(table.columns)}, but the data hold {examples(X.columns)}."
            )
        rows = _locate(X.index, list(table.index))
    return table.iloc[rows].set_axis(X.index).reindex(columns=X.columns)


def read_modes(
    path: FilePath, net: Network, *, sheet: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Read modes, laid out as for `read_table`, as modes × all the network's reactions.

    A mode is not a measurement: a reaction that it leaves out, or leaves empty, carries no flux.
    Labels that are all whole numbers come back as integers.
    """
    with reading(path) as file:
        modes = _read(file, net, ["flux"], _Renaming(None), sheet, decimal)
        absent = net.reactions.difference(modes.columns, sort=False)
        if len(absent) and (unknown := modes.attrs["unmatched"]):
            raise InputError(
                f"The modes use {examples(unknown)}, which the model lacks, and leave out its "
                f"{examples(absent)}. Do they belong to this model?"
            )
        values = np.nan_to_num(modes.reindex(columns=net.reactions).to_numpy(), copy=False)
        if not (used := values.any(axis=1)).all():
            raise InputError(f"These modes have no flux at all: {examples(modes.index[~used])}.")
    labels = modes.index.rename("mode")
    if labels.str.fullmatch(r"0|[1-9][0-9]{0,9}").all():
        labels = labels.astype(int)
    return pd.DataFrame(values, labels, net.reactions)


def read_samples(
    path: FilePath, samples: Iterable[str], *, sheet: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Read a sample sheet: a row for each sample, under a header that names its properties.

    The result has the rows of `samples`, in their order. Each must be in the file, which may hold
    more. A column of numbers is numeric and any other is text, with NaN for empty cells.
    """
    index = samples if isinstance(samples, pd.Index) else pd.Index(list(samples), name="sample")
    with reading(path) as file:
        grids = read_grids(file, sheet)
        axis = find_axis(grids, {"sample": Matcher(index.map(str)).find})
        if axis is None:
            raise InputError(
                f"It names none of the samples, {examples(index)}. It has {_labels(grids)}."
            )
        return _describe(axis, index, decimal)


def _describe(axis: Axis, samples: pd.Index, decimal: str | None) -> pd.DataFrame:
    grid, positions = axis.grid, _locate(samples, axis.labels)
    cells = pd.DataFrame(map(grid.row, range(len(grid.rows)))).fillna("")
    if axis.across:
        cells = cells.iloc[axis.index :].T
    filled = (cells.iloc[: min(axis.found)] != "").sum(axis=1)
    if filled.empty:
        raise InputError("There is no header that names the samples' properties.")
    # A header leaves at most its corner empty; titles are shorter.
    header = (filled + (cells[axis.index].iloc[: len(filled)] == "")).idxmax()
    if axis.across:
        grid.check_widths(axis.index, [row for row in cells if cells[row].iloc[positions].any()])
    else:
        grid.check_widths(header, positions)
    properties = {}
    for key, name in cells.loc[header].drop(axis.index).items():
        texts = cells[key].iloc[positions].tolist()
        if not name or not any(texts):
            continue
        if name in properties:
            raise InputError(f"The heading {name!r} occurs twice.")
        if any(map(is_number, texts)) and all(is_number(text) or is_gap(text) for text in texts):
            properties[name] = parse_numbers(
                [BREAK.join(texts)],
                lambda _, at, key=key: axis.place(positions[at], key),  # type: ignore[misc]
                decimal,
                grid.delimiter,
            )[0]
        else:
            # "none" and "-" are treatments here, not gaps.
            properties[name] = np.array([np.nan if t in ("", "NA") else t for t in texts], object)
    if not properties:
        raise InputError("It names the samples, but gives none of their properties.")
    return pd.DataFrame(properties, samples)


def _locate(samples: pd.Index, labels: list[str]) -> list[int]:
    """The position of each sample among a file's labels."""
    matcher = Matcher(samples.map(str))
    exact = matcher.exact.intersection(labels)
    positions: dict[str, int] = {}
    for position, label in enumerate(labels):
        found = matcher.find(label)
        if len(found) == 1 and (label in exact or found[0] not in exact):
            if found[0] in positions:
                raise InputError(f"The sample {label!r} occurs twice.")
            positions[found[0]] = position
    if absent := [sample for sample in matcher.ids if sample not in positions]:
        raise InputError(
            f"These samples are missing: {examples(absent)}. It has {examples(filter(None, labels))}."
        )
    return [positions[sample] for sample in matcher.ids]


class _Renaming:
    """A user's map from the labels of a table to the ids of a model."""

    def __init__(self, rename: Rename, signed: bool = True) -> None:
        if rename is None or isinstance(rename, Mapping):
            pairs = [(str(old).strip(), str(new).strip()) for old, new in (rename or {}).items()]
        else:
            pairs = _read_pairs(rename)
        self.targets = {old: new.lstrip("-−–+ ") for old, new in pairs}
        self.flipped = {old for old, new in pairs if signed and new.startswith(("-", "−", "–"))}
        self._sources = Matcher(self.targets, "R_")

    def source(self, label: str) -> str | None:
        """The entry that applies to a label."""
        found = self._sources.find(label) if self.targets else []
        return found[0] if len(found) == 1 else None

    def finder(self, matcher: Matcher) -> Finder:
        """Look up a label in the model, after renaming it."""
        numeric = any(map(is_number, [*matcher.ids, *self.targets])) or any(
            key[:1].isdigit() and "_AT" in key for key in matcher.ids
        )

        def find(label: str) -> list[str]:
            if not numeric and not label.strip("0123456789.,-+eE") and label not in matcher.exact:
                return []  # most cells are numbers, and trying each spelling of them is slow
            return matcher.find(self.targets.get(self.source(label) or "", label))

        return find

    def check(self, axis: Axis, unmatched: list[str], matcher: Matcher) -> None:
        """Refuse a map with a slip in it. It may hold a header, and entries for other tables."""
        if not self.targets:
            return
        if lost := [self.targets[old] for old in map(self.source, unmatched) if old]:
            raise InputError(f"The renaming leads to ids that the model lacks: {examples(lost)}.")
        used = {self.source(axis.labels[at]) for at in axis.found}
        direct = {ids[0] for at, ids in axis.found.items() if not self.source(axis.labels[at])}
        idle = [old for old in self.targets if old not in used]
        if used != {None}:
            idle = [old for old in idle if direct.intersection(matcher.find(self.targets[old]))]
        if idle and (self.flipped or used == {None}):
            raise InputError(
                f"The renaming has {examples(idle)}, but the table has "
                f"{examples(axis.labels[at] for at in axis.found)}. The table's id comes first."
            )
        if used & self.flipped and axis.kind == "expression":
            raise InputError("The renaming flips a sign, but gene expression has none.")


def _read_pairs(path: FilePath) -> list[tuple[str, str]]:
    with reading(path) as file:
        grid = read_grids(file)[0]
        pairs: dict[str, str] = {}
        for row in range(len(grid.rows)):
            cells = [cell for cell in grid.row(row) if cell]
            if len(cells) > 1 and pairs.setdefault(cells[0], cells[1]) != cells[1]:
                raise InputError(f"{cells[0]!r} is renamed a second time in {grid.place(row)}.")
        if not pairs:
            raise InputError("A renaming has two columns: the table's id, then the model's.")
    return list(pairs.items())


def _labels(grids: list[Grid]) -> str:
    """Both sides of the largest grid, for a message."""
    grid = max(grids, key=lambda grid: len(grid.rows))
    header = max(range(min(HEADER_ROWS, len(grid.rows))), key=grid.width)
    down = examples(filter(None, grid.column(0)[header + 1 :])) or "nothing"
    return f"{examples(filter(None, grid.row(header)))} across, and {down} down"


def _read(
    path: Path,
    net: Network,
    kinds: list[str],
    renaming: _Renaming,
    sheet: str | None,
    decimal: str | None,
) -> pd.DataFrame:
    grids = read_grids(path, sheet)
    matchers = {
        kind: Matcher(net.reactions, "R_") if kind == "flux" else Matcher(model_genes(net), "G_")
        for kind in kinds
    }
    matchers = {kind: matcher for kind, matcher in matchers.items() if matcher.ids}
    axis = find_axis(grids, {kind: renaming.finder(matchers[kind]) for kind in matchers})
    if axis is None:
        known = [f"{_NOUNS[kind]}s are {examples(matchers[kind].ids)}" for kind in matchers]
        raise InputError(
            f"No id matches the model. The table has {_labels(grids)}. "
            f"The model's {'; its '.join(known) or 'reactions have no gene rules'}."
        )
    noun, matcher = _NOUNS[axis.kind], matchers[axis.kind]
    position_of: dict[str, int] = {}
    for at, ids in axis.found.items():
        if len(ids) > 1:
            raise InputError(
                f"{axis.labels[at]!r} in {axis.place(at)} is ambiguous: the model has "
                f"{examples(ids)}. Write one of these, or rename it."
            )
        if (first := position_of.setdefault(ids[0], at)) != at:
            raise InputError(
                f"The {noun} {ids[0]!r} occurs twice: as {axis.labels[first]!r} in "
                f"{axis.place(first)} and as {axis.labels[at]!r} in {axis.place(at)}."
            )
    block = read_block(axis, decimal)
    renaming.check(axis, block.unmatched, matcher)
    block.values[
        :, [renaming.source(axis.labels[at]) in renaming.flipped for at in axis.found]
    ] *= -1
    table = pd.DataFrame(block.values, pd.Index(block.samples, name="sample"), list(position_of))
    table = table[[key for key in matcher.ids if key in position_of]].rename_axis(columns=noun)
    table.attrs = {"kind": axis.kind, "unmatched": block.unmatched, "ignored": block.ignored}
    return table
