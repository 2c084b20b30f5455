"""Reading tables of fluxes, gene expression, deviations and modes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emlib.errors import InputError, check_choice, examples
from emlib.io.files import reading
from emlib.io.grid import read_grids
from emlib.io.ids import NOUNS, Lookup
from emlib.io.matched import NOT_IN_SHEET, Choice, Matched, from_frame, from_grids
from emlib.io.sheets import Rename, Source, locate_samples, read_renaming, sample_names
from emlib.network.model import Network

# What a spreadsheet makes of SEPT2, MARCH1, DEC1 or OCT4.
_DATE = re.compile(
    r"(?im)^(?:\d\d?[-. ]+(?:mar|mär|mrz|sep|de[cz]|o[ck]t|feb|nov|apr)\w?|(?:mar|sep|dec)-\d\d"
    r"|\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})$"
)
_INTENSITY = re.compile(r"(?i)intensity|ibaq|lfq")


@dataclass
class Measurements:
    """What a table holds, and what was done to read it.

    Attributes
    ----------
    X
        Samples × the model's ids, as `read_table` returns it.
    deviations
        Standard deviations in the shape of X, if any lie beside the values.
    kind
        ``"flux"`` or ``"expression"``.
    left_out
        Every id and heading that is not in X: ``what`` it is, its ``label``, and the ``reason``.
    notes
        Sentences on what was merged, converted or found amiss.
    others
        For expression, samples × up to 2,000 of the genes that the model lacks, evenly spread.
        They show each sample's sequencing depth.
    """

    X: pd.DataFrame
    deviations: pd.DataFrame | None
    kind: str
    left_out: pd.DataFrame
    notes: list[str]
    others: pd.DataFrame | None = None


def read_table(
    path: Source,
    net: Network,
    *,
    rename: Rename = None,
    kind: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    columns: Iterable[str] | None = None,
) -> pd.DataFrame:
    """Read fluxes or gene expression from a CSV, TSV, text or Excel file.

    Samples may lie in rows, in columns, or in a long table: the side whose labels match the model
    holds the ids. An id matches as written; failing that, without SBML's prefix and escapes, in
    any letter case or punctuation, and for a gene with or without its version. Titles, notes,
    annotation and statistics are passed over. Whatever could be read in two ways is refused.

    Parameters
    ----------
    path
        A ``.xlsx`` workbook, or text (gzipped or not) separated by commas, semicolons, tabs, bars
        or spaces. The limits are 100 million cells, 1.1 million rows or columns, and 2 GB of text
        or 500 MB of unpacked workbook. Of a DataFrame, whose columns or else index are the ids,
        every sample is kept, whatever its name and its numbers.
    net
        The model whose reactions or genes the table holds.
    rename
        ``{id in the table: id in the model}``, or a table of these two columns. A minus sign
        before the model's id flips the flux: ``{"SUCOAS": "-SUCOAS"}``.
    kind, sheet, decimal
        Needed only where the file leaves it open: ``"flux"`` or ``"expression"``, the sheet's
        name, and ``"."`` or ``","``.
    columns
        The headings of the samples, or patterns such as ``"TPM_*"``. By default, the samples are
        the columns that look like repeats of one measurement.

    Returns
    -------
    DataFrame
        Samples × the model's ids, in the model's order. An empty cell, or a mark such as ``NA``
        or ``n.d.``, is NaN. ``attrs`` has the ``"kind"``, the ``"unmatched"`` ids that the model
        lacks, the ``"ignored"`` headings that are no samples, what was ``"renamed"`` and
        ``"flipped"``, and ``"notes"`` on anything else that was done.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from emlib import Network, read_table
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
    return read_measurements(
        path, net, rename=rename, kind=kind, sheet=sheet, decimal=decimal, columns=columns
    ).X


def read_measurements(
    path: Source,
    net: Network,
    *,
    rename: Rename = None,
    kind: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    columns: Iterable[str] | None = None,
    samples: Source | tuple[Source, str | None] | None = None,
) -> Measurements:
    """As `read_table`, with the deviations beside the values and all that was left out.

    `samples` is a sample sheet: a DataFrame, a file, or a workbook and its sheet as a pair. Unless
    `columns` are given, the samples are those that it names.
    """
    source, page = samples if isinstance(samples, tuple) else (samples, sheet)
    patterns = [columns] if isinstance(columns, str) else [] if columns is None else columns
    choice = Choice(list(map(str, patterns)), [] if source is None else sample_names(source, page))
    lookups = _lookups(net, kind, rename, sheet)
    with reading(path, "The table"):
        return _measurements(_read(path, lookups, sheet, decimal, choice, strict=True))


def read_deviations(
    path: Source,
    net: Network,
    X: pd.DataFrame,
    rename: Rename = None,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read standard deviations, laid out as for `read_table`, into the shape of X.

    Each sample of X must be there. A reaction that is not gets NaN. `rename` flips no signs here.
    Of a table with values and their deviations or intervals, the deviations are taken.
    """
    kind = X.attrs.get("kind", "flux" if X.columns.isin(net.reactions).all() else "expression")
    lookups = _lookups(net, kind, rename)
    with reading(path, "The deviations"):
        table = _read(path, lookups, sheet, decimal, Choice(lines=[list(X.index.map(str))]))
        spread = table.values if table.deviations is None else table.deviations
        for row, n in np.argwhere(spread < 0)[:1]:
            where = f"{spread.index[row]!r} in {spread.columns[n]!r}"
            raise InputError(f"The deviation of {where} is negative.")
        found = table.by_id(spread, deviations=True)
        if not found.columns.isin(X.columns).any():
            raise InputError(
                f"It holds {examples(found.columns)}, but the data hold {examples(X.columns)}."
            )
        rows = locate_samples(X.index, list(found.index.map(str)))
    return found.iloc[rows].set_axis(X.index).reindex(columns=X.columns)


def read_modes(
    path: Source, net: Network, *, sheet: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Read modes, laid out as for `read_table`, as modes × all the network's reactions.

    A mode is not a measurement: a reaction that it leaves out, or leaves empty, carries no flux.
    Labels that are all whole numbers come back as integers.
    """
    with reading(path, "The modes"):
        table = _read(path, _lookups(net, "flux"), sheet, decimal, None)
        modes = table.by_id(table.values)
        absent = net.reactions.difference(modes.columns, sort=False)
        if len(absent) and table.unmatched:
            raise InputError(
                f"The modes use {examples(table.unmatched)}, which the model lacks, and leave out "
                f"its {examples(absent)}. Do they belong to this model?"
            )
        values = np.nan_to_num(modes.reindex(columns=net.reactions).to_numpy())
        if not (used := values.any(axis=1)).all():
            raise InputError(f"These modes have no flux at all: {examples(modes.index[~used])}.")
    labels = modes.index.rename("mode")
    if labels.astype(str).str.fullmatch(r"0|[1-9][0-9]{0,9}").all():
        labels = labels.astype(int)
    return pd.DataFrame(values, labels, net.reactions)


class _Ids(list[str]):
    """pandas deep-copies a table's attrs in every operation, which is slow for 50,000 genes."""

    def __deepcopy__(self, _: dict) -> "_Ids":
        return _Ids(self)


def _lookups(
    net: Network, kind: str | None, rename: Rename = None, sheet: str | None = None
) -> dict[str, Lookup]:
    check_choice("`kind=`", kind, None, *NOUNS)
    renaming = read_renaming(rename, sheet)
    return {each: Lookup(net, each, renaming) for each in ([kind] if kind else NOUNS)}


def _read(
    source: Source,
    lookups: dict[str, Lookup],
    sheet: str | None,
    decimal: str | None,
    choice: Choice | None,
    strict: bool = False,
) -> Matched:
    if isinstance(source, pd.DataFrame):
        return from_frame(source, lookups, choice or Choice())
    return from_grids(read_grids(source, sheet, strict), lookups, decimal, choice)


def _measurements(table: Matched) -> Measurements:
    values, lookup, notes, ignored = table.values, table.lookup, table.notes, list(table.left_out)
    others = None if table.others is None else table.others.mask(np.isinf(table.others)).T
    if others is not None and all(_INTENSITY.search(str(name)) for name in values):
        values, others = values.mask(values == 0), others.mask(others == 0)
        notes.append("An intensity of 0 is taken as not detected, and so as a gap.")
    X, labels = table.by_id(values), list(table.ids)
    if len(X) < 2:
        rest = f" Left out: {examples(ignored)}. Name all the samples with `columns=`."
        raise InputError(
            f"There is only one sample, {examples(X.index)}; at least two are needed."
            + (rest if ignored else "")
        )
    if not (np.fmax.reduce(X.to_numpy()) > np.fmin.reduce(X.to_numpy())).any():
        raise InputError(
            f"Nothing varies: each of {examples(X.columns)} is the same in every sample."
        )
    if unnamed := [name for name, why in table.left_out.items() if why == NOT_IN_SHEET]:
        notes.append(f"The sample sheet does not name {examples(unnamed)}, so they are left out.")
    if lookup.kind == "expression" and (dates := _DATE.findall("\n".join(table.unmatched))):
        notes.append(
            f"A spreadsheet seems to have turned gene names into dates: {examples(dates)}. "
            "These rows are left out; restore the names to use them."
        )
    deviations = None if table.deviations is None else table.by_id(abs(table.deviations), True)
    X.attrs = {
        "kind": lookup.kind,
        "unmatched": _Ids(table.unmatched),
        "ignored": ignored,
        "notes": notes,
        "renamed": {labels[n]: table.ids[labels[n]][0] for n in lookup.entries(labels)},
        "flipped": [table.ids[label][0] for label in lookup.flipped(labels)],
    }
    reasons = [*table.left_out.values(), *["not in the model"] * len(table.unmatched)]
    what = ["heading"] * len(ignored) + ["id"] * len(table.unmatched)
    listed = {"what": what, "label": ignored + table.unmatched, "reason": reasons}
    left_out = pd.DataFrame(listed, dtype=object)
    return Measurements(X, deviations, lookup.kind, left_out, notes, others)
