"""Matching a table of samples to a list of reactions."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from emlib.errors import InputError, examples


class Ordered(np.ndarray):
    """A fitted model's array, whose last axis remembers its reactions.

    It follows the network, whatever the order of the user's tables. A plain array would be paired
    with them by position, which gives a wrong number and no sign of it.
    """

    reactions = pd.Index([])
    as_fitted = True  # whether `fit` saw the same order
    intact = False  # False once NumPy has worked on it, which may have moved its columns

    @classmethod
    def of(cls, values: Any, reactions: pd.Index, as_fitted: bool, intact: bool = True) -> Self:
        """A view of the values."""
        array = values.view(cls)
        array.reactions, array.as_fitted, array.intact = reactions, as_fitted, intact
        return array

    def _labels(self) -> tuple[pd.Index, bool, bool]:
        return self.reactions, self.as_fitted, self.intact

    def __array_finalize__(self, parent: Any) -> None:
        vars(self).update(getattr(parent, "__dict__", {}), intact=False)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if array.shape[-1:] == self.shape[-1:]:
            return super().__array_wrap__(array, context)
        return array[()] if return_scalar else np.asarray(array)

    def __getitem__(self, key: Any) -> Any:
        """Whole rows keep their reactions. Whoever picks columns has chosen their order."""
        part = np.asarray(self)[key]
        rows, *rest = key if isinstance(key, tuple) and key else [key]
        whole = all(isinstance(other, slice) and other == slice(None) for other in rest)
        keeps = self.ndim == 2 and np.ndim(rows) < 2 and whole
        return self.of(part, *self._labels()) if keeps else part

    def __reduce__(self) -> tuple:
        return self.of, (np.asarray(self), *self._labels())

    def __deepcopy__(self, memo: Any) -> Self:
        return self.of(np.array(self), *self._labels())

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def order_of(array: Any, expected: pd.Index, what: str) -> pd.Index:
    """The reactions along an array's last axis: those expected, unless it knows better."""
    own = array.reactions if isinstance(array, Ordered) else expected
    if own.equals(expected) or array.shape[-1:] != own.shape or not own.isin(expected).any():
        return expected
    if not array.intact:
        raise InputError(
            f"{what} comes from an array in the model's order of reactions ({examples(own, 2)}), "
            f"which is not the table's ({examples(expected, 2)}). Work on the model's loadings_."
        )
    return own


def align(X: Any, reactions: pd.Index, what: str = "X") -> np.ndarray:
    """Return X as a new float array, a column per reaction, with NaN where nothing was measured.

    A DataFrame or a model's array is matched by name. Anything else must be in order already.
    """
    if (own := order_of(X, reactions, what)) is not reactions and X.ndim == 2:
        X = pd.DataFrame(X, columns=own)
    if sparse.issparse(X):
        raise InputError(f"{what} is sparse, which leaves open whether a gap is zero or unknown.")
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
        if isinstance(X, pd.DataFrame):
            values = X.to_numpy(float, True, np.nan)
        elif np.iscomplexobj(values := np.asarray(X)):
            raise ValueError("Complex data not supported")
        else:
            values = values.astype(float)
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


def align_samples(
    X: Any, deviations: Any, reactions: pd.Index
) -> tuple[np.ndarray, np.ndarray | None]:
    """Align X, and its deviations if there are any: by sample and by reaction."""
    values = align(X, reactions)
    if deviations is None:
        return values, None
    if not hasattr(deviations, "__len__") or len(deviations) != len(values):
        raise InputError(f"deviations must be a table with a row for each of {len(X)} samples.")
    if isinstance(X, pd.DataFrame) and not isinstance(deviations, pd.DataFrame):
        deviations = pd.DataFrame(align(deviations, X.columns, "deviations"), columns=X.columns)
    elif isinstance(X, pd.DataFrame) and not deviations.index.equals(X.index):
        if X.index.has_duplicates or set(deviations.index) != set(X.index):
            raise InputError("The samples of deviations are not those of X.")
        deviations = deviations.loc[X.index]
    if ((deviations := align(deviations, reactions, "deviations")) < 0).any():
        raise InputError("A standard deviation is negative.")
    return values, deviations


def measured_columns(values: np.ndarray) -> np.ndarray:
    """Which reactions have a value in some sample. At least one must."""
    if not (measured := ~np.isnan(values).all(axis=0)).any():
        raise InputError("X holds no measurement.")
    return measured


def sample_labels(X: Any) -> pd.Index:
    """The index of a DataFrame, or else the numbers of the rows."""
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(np.asarray(X)))
