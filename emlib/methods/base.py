"""What every estimator shares."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from emlib.errors import InputError


class Estimator(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer that accepts gaps, and is fitted once it has `loadings_`."""

    loadings_: pd.DataFrame

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "loadings_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def check_number(name: str, value: Any, least: float, *words: str) -> None:
    """Refuse a parameter unless it is one of the words, or a finite number from `least` up."""
    if not (least <= float(value) < np.inf if isinstance(value, Real) else str(value) in words):
        others = "".join(f" or {word!r}" for word in words)
        raise InputError(f"{name} must be a number from {least} up{others}, not {value!r}.")
