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
