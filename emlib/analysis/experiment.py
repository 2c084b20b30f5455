"""What a user hands in, read from files or taken from memory, and matched to the model."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emlib.errors import InputError, counted, examples
from emlib.io import sheets, tables
from emlib.io.models import read_network
from emlib.network.model import Network

Bounds = dict[str, tuple[float, float]]
_ENDINGS = ".csv", ".tsv", ".txt", ".gmt", ".gz", ".xlsx"


class Experiment(tables.Measurements):
    """The inputs of an analysis: the table's `Measurements`, and what goes with them.

    Attributes
    ----------
    net
        The model, with the bounds that hold for all samples.
    table
        ``X``: samples × reactions or genes, as given.
    samples
        The sample sheet, in the table's order. Without one it has no columns.
    deviations, modes, pathways
        The optional inputs, or None.
    bounds
        The bounds that were given, as ``{sample: {reaction: (lower, upper)}}``. Those for all
        samples are under None.
    sources
        The name of each input's file or sheet.
    """

    def __init__(self, model: Any, table: Any, reading: dict[str, Any], **further: Any) -> None:
        net, table, rename = read_network(model), _flat(table), reading["rename"]
        given = {key: _flat(value) for key, value in further.items() if value is not None}
        places = {key: _locate(key, value, table, reading["sheet"]) for key, value in given.items()}
        mark = {"decimal": reading["decimal"]}

        def read(key: str, reader: Callable[..., Any], *arguments: Any, **more: Any) -> Any:
            source, sheet = places.get(key, (None, None))
            return None if source is None else reader(source, *arguments, sheet=sheet, **more)

        found = tables.read_measurements(table, net, samples=places.get("samples"), **reading)
        super().__init__(**vars(found))
        self.table = X = found.X
        samples = read("samples", sheets.read_samples, X.index, **mark)
        self.samples = pd.DataFrame(index=X.index) if samples is None else samples
        if "deviations" in given:
            self.deviations = read("deviations", tables.read_deviations, net, X, rename, **mark)
            if X.abs().equals(self.deviations):
                raise InputError(
                    "The deviations are the fluxes themselves. If they are on another sheet of the "
                    "same workbook, give that sheet's name as `deviations=`."
                )
        self.bounds = _by_sample(read("bounds", sheets.read_bounds, net, X.index, **mark))
        self.net = net.with_bounds(self.bounds.get(None, {}))
        self.modes = read("modes", tables.read_modes, net, **mark)
        self.pathways = read("pathways", sheets.read_pathways, net)
        named = {"model": model, "table": table, "rename": rename} | given
        self.sources = {k: Path(x).name for k, x in named.items() if isinstance(x, str | PathLike)}

    @property
    def summary(self) -> str:
        """What was taken from the table: its kind, its samples, and how many ids matched."""
        table = self.table
        kind, noun = ("fluxes", "reaction") if self.kind == "flux" else (self.kind, "gene")
        kind = kind if self.deviations is None else f"{kind}, with deviations,"
        most = 8 if table.index.map(str).str.len().max() < 30 else 3
        sentences = [
            f"Read {kind} for {counted(table, 'sample')}: {examples(table.index, most)}.",
            f"The ids match {counted(table.columns, noun)} of "
            f"{self.sources.get('model', 'the model')}.",
        ]
        for labels, noun in (table.attrs["unmatched"], "id"), (table.attrs["ignored"], "heading"):
            if len(labels):
                sentences.append(f"Left out {counted(labels, noun)}: {examples(labels)}.")
        return " ".join(sentences)


def read_model(model: Any, bounds: Any, sheet: str | None, decimal: str | None) -> Network:
    """Read a model, and set bounds that name no sample."""
    net, source = read_network(model), _locate("bounds", bounds, None, None)[0]
    if source is None:
        return net
    table = sheets.read_bounds(source, net, sheet=sheet, decimal=decimal)
    return net.with_bounds(_by_sample(table)[None])


def _locate(key: str, source: Any, table: Any, sheet: str | None) -> tuple[Any, str | None]:
    """The file or DataFrame of a further input, and its sheet."""
    if isinstance(source, Mapping) and key == "bounds":
        return _bounds_table(source) if source else None, None
    if isinstance(source, Mapping) and key == "pathways":
        rows = [(name, member) for name, members in source.items() for member in members]
        return pd.DataFrame(rows, columns=["pathway", "id"]), None
    in_workbook = isinstance(table, str | PathLike) and Path(table).suffix.lower() == ".xlsx"
    named = isinstance(source, str) and Path(source).suffix.lower() not in _ENDINGS
    if in_workbook and named and not Path(source).expanduser().is_file():
        return table, source
    return source, sheet


def _bounds_table(bounds: Mapping[Any, Any]) -> pd.DataFrame:
    rows = []
    for key, value in bounds.items():
        sample, own = (key, value) if isinstance(value, Mapping) else ("", {key: value})
        for reaction, pair in own.items():
            if np.shape(pair) != (2,):
                raise InputError(f"The bounds of {reaction!r} must be two numbers, not {pair!r}.")
            rows.append((str(sample), reaction, *pair))
    return pd.DataFrame(rows, columns=["sample", "reaction", "lower", "upper"])


def _flat(table: Any) -> Any:
    """Join several levels of labels, as the readers join two rows of headings."""
    table = table.to_frame() if isinstance(table, pd.Series) else table
    if isinstance(table, pd.DataFrame):
        for side, labels in enumerate(table.axes):
            if labels.nlevels > 1:
                table = table.set_axis([" ".join(map(str, parts)) for parts in labels], axis=side)
    return table


def _by_sample(table: pd.DataFrame | None) -> dict[Any, Bounds]:
    bounds: dict[Any, Bounds] = {}
    for sample, reaction, lower, upper in [] if table is None else table.itertuples(index=False):
        bounds.setdefault(None if pd.isna(sample) else sample, {})[reaction] = (lower, upper)
    return bounds
