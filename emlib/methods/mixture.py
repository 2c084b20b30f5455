"""What the methods that write samples as mixtures of given modes have in common."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from emlib.errors import InputError, LimitError, examples
from emlib.methods.base import Estimator
from emlib.methods.samples import cell_weights
from emlib.network.align import align, align_samples, measured_columns, order_of

MAX_MODES = 1_000_000
MAX_WEIGHTS = 20_000_000


class ModeMixture(Estimator):
    """A model X ≈ T·E, where the rows of E are flux modes and the weights T are not negative.

    In `fit`, a subclass sets `loadings_` to E and calls `_keep_columns`.
    """

    modes: Any

    @property
    def components_(self) -> np.ndarray:
        """`loadings_` without its labels."""
        return self._ordered(self.loadings_.to_numpy())

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Samples × reactions: the fluxes that weights X give, unmeasured reactions included."""
        return self._mix(X, "weights")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The modes' labels, as text."""
        check_is_fitted(self)
        return self.loadings_.index.map(str).to_numpy(object)

    def _read(self, X: Any, deviations: Any) -> tuple[np.ndarray, np.ndarray]:
        return _trusted(*self._align(X, deviations), len(self.loadings_))


def share_left(values: np.ndarray, trust: np.ndarray, fitted: np.ndarray) -> float:
    """The share of ‖X‖², as weighted, that a fit leaves."""
    total = np.sum((trust * values) ** 2)
    return float(total and np.sum((trust * (values - fitted)) ** 2) / total)


def read_training(
    modes: Any, X: Any, deviations: Any
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The modes, the fluxes and the trust in each flux, all checked."""
    table = _read_modes(modes, X)
    values, trust = _trusted(*align_samples(X, deviations, table.columns), len(table))
    if not values.any():
        raise InputError("Every flux in X is zero, so there is nothing to explain.")
    if not table.to_numpy().any(axis=0)[trust.any(axis=0)].any():
        raise InputError("No mode uses any reaction that X measures.")
    return table, values, trust


def _read_modes(modes: Any, X: Any) -> pd.DataFrame:
    """The modes as a checked table. An array takes its reactions from the columns of X."""
    if np.ndim(modes) != 2 or 0 in np.shape(modes):
        raise InputError("modes must be a table of modes × reactions, with at least one of each.")
    if len(modes) > MAX_MODES:
        raise LimitError(f"There are {len(modes):,} modes, and the limit is {MAX_MODES:,}.")
    table = pd.DataFrame(modes)
    if isinstance(X, pd.DataFrame) and not isinstance(modes, pd.DataFrame):
        if len(columns := order_of(modes, X.columns, "modes")) != table.shape[1]:
            raise InputError(
                f"X has {X.shape[1]:,} reactions and the modes have {table.shape[1]:,}. "
                "Give the modes as a DataFrame, to match reactions by name."
            )
        table.columns = columns
    if table.index.has_duplicates:
        twice = examples(table.index[table.index.duplicated()])
        raise InputError(f"These labels belong to more than one mode: {twice}.")
    values = align(table, table.columns, "modes")
    if (gaps := np.isnan(values).any(axis=1)).any():
        raise InputError(f"These modes have empty cells: {examples(table.index[gaps])}.")
    if (empty := ~values.any(axis=1)).any():
        raise InputError(f"These modes carry no flux: {examples(table.index[empty])}.")
    return pd.DataFrame(values, table.index, table.columns, copy=False)


def _trusted(
    values: np.ndarray, deviations: np.ndarray | None, modes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The fluxes, and the trust in each. Both are 0 where nothing was measured.

    Trust multiplies a cell's residual. It falls with the deviation, and is 1 for a typical cell.
    """
    if len(values) * modes > MAX_WEIGHTS:
        raise LimitError(
            f"{len(values):,} samples × {modes:,} modes is over the limit of {MAX_WEIGHTS:,}."
        )
    measured, used = ~np.isnan(values), measured_columns(values)
    trust = measured.astype(float)
    if deviations is not None:
        # No flux is exact, and a lone sample offers `cell_weights` no other floor.
        deviations[deviations == 0] = 1e-4 * np.nanmax(abs(values)) or 1.0
        trust[:, used] = np.sqrt(cell_weights(values[:, used], deviations[:, used]))
        trust /= np.median(trust[measured])
    return np.where(measured, values, 0.0), trust
