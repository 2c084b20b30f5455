"""Matching a table of samples to a list of reactions."""

from typing import Any

import numpy as np
import pandas as pd

from emlib.errors import InputError, examples


def align(X: Any, reactions: pd.Index, what: str = "X") -> np.ndarray:
    """Return X as a new float array, a column per reaction, with NaN where nothing was measured.

    A DataFrame is matched by column name, in any order. Anything else must be in order already.
    """
    if isinstance(X, pd.DataFrame) and not (X.columns.equals(reactions) and reactions.is_unique):
        X, reactions = X.rename(columns=str), reactions.map(str)
        if X.columns.has_duplicates:
            twice = examples(X.columns[X.columns.duplicated()])
            raise InputError(f"{what} has these columns twice: {twice}.")
        if len(unknown := X.columns.difference(reactions, sort=False)):
            raise InputError(
                f"{what} has columns that are not among the reactions: {examples(unknown)}. "
                f"The reactions are {examples(reactions)}. Samples belong in rows."
            )
        X = X.reindex(columns=reactions)
    try:
        values = (
            X.to_numpy(float, True, np.nan) if isinstance(X, pd.DataFrame) else np.array(X, float)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers only: {error}") from None
    if values.ndim != 2 or values.shape[1] != len(reactions):
        raise InputError(
            f"{what} must be a table with a column for each of {len(reactions):,} reactions, "
            f"but its shape is {values.shape}."
        )
    if (infinite := np.isinf(values).any(axis=0)).any():
        raise InputError(f"{what} holds an infinite value for {examples(reactions[infinite])}.")
    return np.ascontiguousarray(values)


def align_deviations(deviations: Any, X: Any, reactions: pd.Index) -> np.ndarray:
    """Put the deviations in the order of X's samples and of the reactions."""
    if not hasattr(deviations, "__len__") or len(deviations) != len(X):
        raise InputError(f"deviations must be a table with a row for each of {len(X)} samples.")
    if isinstance(X, pd.DataFrame):
        if not isinstance(deviations, pd.DataFrame):
            deviations = pd.DataFrame(
                align(deviations, X.columns, "deviations"), X.index, X.columns
            )
        if not deviations.index.equals(X.index):
            if X.index.has_duplicates or set(deviations.index) != set(X.index):
                raise InputError("The samples of deviations are not those of X.")
            deviations = deviations.loc[X.index]
    return align(deviations, reactions, "deviations")


def group_by_gaps(gaps: np.ndarray) -> list[list[int]]:
    """The rows of a mask of empty cells, grouped so that a group lacks the same reactions."""
    groups: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(gaps):
        groups.setdefault(pattern.tobytes(), []).append(row)
    return list(groups.values())
