"""Reading tables of fluxes, gene expression, deviations, modes and samples."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from emlib.errors import InputError, examples
from emlib.io.axis import find_axis
from emlib.io.files import FilePath, reading
from emlib.io.grid import read_grids
from emlib.io.ids import Matcher
from emlib.io.layout import read_block
from emlib.io.renaming import Rename, Renaming
from emlib.io.samples import describe_samples, locate_samples
from emlib.network.model import Network
from emlib.network.rules import genes_in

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
        tabs, bars or spaces. The limits are 100 million cells, 1.1 million rows or columns, and
        2 GB of text or 500 MB of unpacked workbook.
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
    renaming = Renaming(rename)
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
    renaming = Renaming(rename, signed=False)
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
        rows = locate_samples(X.index, list(table.index))
    return table.iloc[rows].set_axis(X.index).reindex(columns=X.columns)


def read_modes(
    path: FilePath, net: Network, *, sheet: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Read modes, laid out as for `read_table`, as modes × all the network's reactions.

    A mode is not a measurement: a reaction that it leaves out, or leaves empty, carries no flux.
    Labels that are all whole numbers come back as integers.
    """
    with reading(path) as file:
        modes = _read(file, net, ["flux"], Renaming(None), sheet, decimal)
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
                f"It names none of the samples, {examples(index)}. It has {grids[0].sides()}."
            )
        return describe_samples(axis, index, decimal)


class _Ids(list[str]):
    """pandas deep-copies a table's attrs in every operation, which is slow for 50,000 genes."""

    def __deepcopy__(self, _: dict) -> "_Ids":
        return _Ids(self)


def _read(
    path: Path,
    net: Network,
    kinds: list[str],
    renaming: Renaming,
    sheet: str | None,
    decimal: str | None,
) -> pd.DataFrame:
    grids = read_grids(path, sheet)
    matchers = {
        kind: Matcher(net.reactions, "R_") if kind == "flux" else Matcher(genes_in(net.rules), "G_")
        for kind in kinds
    }
    matchers = {kind: matcher for kind, matcher in matchers.items() if matcher.ids}
    axis = find_axis(grids, {kind: renaming.finder(matchers[kind]) for kind in matchers})
    if axis is None:
        known = [f"{_NOUNS[kind]}s are {examples(matchers[kind].ids)}" for kind in matchers]
        raise InputError(
            f"No id matches the model. The table has {grids[0].sides()}. "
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
                f"{axis.place(first)} and as {axis.labels[at]!r} in {axis.place(at)}. "
                "Each id must have one row, or one column."
            )
    block = read_block(axis, decimal)
    renaming.check(axis, block.unmatched, matcher)
    block.values[
        :, [renaming.source(axis.labels[at]) in renaming.flipped for at in axis.found]
    ] *= -1
    table = pd.DataFrame(block.values, pd.Index(block.samples, name="sample"), list(position_of))
    table = table[[key for key in matcher.ids if key in position_of]].rename_axis(columns=noun)
    table.attrs = {"kind": axis.kind, "unmatched": _Ids(block.unmatched), "ignored": block.ignored}
    return table
