"""Matching a file to the samples of a table, and reading their properties."""

from functools import partial

import numpy as np
import pandas as pd

from emlib.errors import InputError, examples
from emlib.io.axis import Axis
from emlib.io.ids import Matcher
from emlib.io.numbers import BREAK, is_gap, is_number, parse_numbers


def describe_samples(axis: Axis, samples: pd.Index, decimal: str | None) -> pd.DataFrame:
    """The properties of the samples whose names lie along an axis."""
    grid, positions = axis.grid, locate_samples(samples, axis.labels)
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

    def place(key: int, _: int, at: int) -> str:
        return axis.place(positions[at], key)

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
                partial(place, key),
                decimal,
                grid.delimiter,
            )[0]
        else:
            # "none" and "-" are treatments here, not gaps.
            properties[name] = np.array([np.nan if t in ("", "NA") else t for t in texts], object)
    if not properties:
        raise InputError("It names the samples, but gives none of their properties.")
    return pd.DataFrame(properties, samples)


def locate_samples(samples: pd.Index, labels: list[str]) -> list[int]:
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
            f"These samples are missing: {examples(absent)}. "
            f"It has {examples(filter(None, labels))}."
        )
    return [positions[sample] for sample in matcher.ids]
