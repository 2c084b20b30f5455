"""What differs between two groups of samples, or along a covariate."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from emlib.errors import InputError, examples
from emlib.network.align import align

FEWEST_IN_GROUP = 3
FEWEST_ALONG_COVARIATE = 5
_SHUFFLES = 20_000
_MOST_SHUFFLED = 1_000  # samples; with more, the t tests hold for columns of zeros too


def compare_groups(values: Any, labels: Any) -> pd.DataFrame:
    """Test each column for a difference between two groups, or a trend along a covariate.

    Two groups get Welch's t test and Student's, and a covariate gets the t test of its slope with
    the usual and with jackknife (HC3) errors. The more cautious of the two counts, so that neither
    unequal spreads nor one outlying sample make a finding. A column in which a quarter of the
    samples share one value, such as a pathway that many do not use, must also pass a permutation
    test, and so must a skewed one along a covariate. The samples must be independent: average
    technical repeats first.

    Parameters
    ----------
    values
        Samples × anything: weights of pathways, fluxes, or log expression. NaN is left out.
    labels
        A group or a number for each sample; a Series is matched by its index. Samples without a
        label are left out. The reference is the first group to appear, or the first category, or
        the lower of two numbers. More than two numbers are a covariate.

    Returns
    -------
    DataFrame
        A row for each column. ``effect`` is the other group's mean less the reference's, or the
        slope, and ``low`` to ``high`` its 95% interval. ``q`` is the false discovery rate
        (Benjamini and Hochberg). A column that is constant, or has too few values, has no ``p``
        and does not count toward ``q``. ``attrs["groups"]`` holds the reference and the other
        group, or None for a covariate, and ``attrs["notes"]`` says what could not be tested.

    Raises
    ------
    InputError
        With fewer than 3 samples in a group or 5 along a covariate, or more than two groups.

    Examples
    --------
    >>> import pandas as pd
    >>> from emlib import compare_groups
    >>> values = pd.DataFrame({"up": [1, 2, 3, 11, 12, 13], "same": [5, 7, 6, 7, 5, 6]})
    >>> compare_groups(values, ["wt", "wt", "wt", "ko", "ko", "ko"]).round(3)
          effect    low    high    p      q
    up      10.0  7.733  12.267  0.0  0.001
    same     0.0 -2.267   2.267  1.0  1.000
    """
    table = estimate_effects(values, labels)
    if table.attrs["too few"]:
        raise InputError(table.attrs["notes"][0])
    return table


def estimate_effects(values: Any, labels: Any) -> pd.DataFrame:
    """As `compare_groups`, but too few samples give the effects alone, and ``attrs["too few"]``."""
    values = pd.DataFrame(values)
    x, groups = _encode(labels, values.index)
    Y = align(values, values.columns, "values")
    x, Y = x[~np.isnan(x)], Y[~np.isnan(x)]
    Y[np.abs(Y) < 1e-12 * np.nanmax(np.abs(Y), initial=0)] = 0  # a solver's rounding
    highest, lowest = np.fmax.reduce(Y), np.fmin.reduce(Y)
    constant = highest - lowest <= 1e-9 * np.abs(highest)

    effect, error, freedom = regress(Y, x[:, None], groups is not None)
    effect[constant & ~np.isnan(effect)] = 0
    error[:, constant] = np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        p = (2 * stats.t.sf(np.abs(effect) / error, freedom)).max(axis=0)
        reach = (t_quantile(freedom) * error).max(axis=0)
    odd = p < 0.1  # a larger p needs no second opinion
    skewed = (groups is None) & (p[odd] < 0.01) & _skewed(Y[:, odd])
    odd[odd] = _mostly_tied(Y[:, odd]) | skewed
    if len(x) <= _MOST_SHUFFLED and odd.any():
        p[odd] = np.maximum(p[odd], _permutation_test(Y[:, odd], x))
        # The interval must hold 0 exactly if this p passes 5%.
        widest = stats.norm.isf(0.025) / stats.norm.isf(p.clip(max=0.5) / 2) * np.abs(effect)
        reach = np.where(odd & (p > 0.01), np.maximum(reach, widest), reach)

    table = pd.DataFrame(
        {"effect": effect, "low": effect - reach, "high": effect + reach, "p": p}, values.columns
    ).assign(q=false_discovery_rate(p))
    shortage = _shortage(x, groups)
    notes = [shortage] if shortage else _untested(table, constant)
    table.attrs = {"groups": groups, "notes": notes, "too few": bool(shortage)}
    return table


def t_quantile(freedom: np.ndarray) -> np.ndarray:
    """The standard errors that a 95% interval reaches. It is slow, and many columns share one."""
    distinct, places = np.unique(freedom, return_inverse=True)
    return stats.t.isf(0.025, distinct)[places].reshape(freedom.shape)


def false_discovery_rate(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's q, among the p that are not NaN."""
    q = np.array(p, float)
    if (tested := ~np.isnan(q)).any():
        q[tested] = stats.false_discovery_control(q[tested])
    return q


def regress(Y: np.ndarray, x: np.ndarray, two_groups: bool = False) -> tuple[np.ndarray, ...]:
    """Each column's slope on x; then its two standard errors, and their degrees of freedom.

    With x of 0 and 1 the slope is the difference of the means, and the errors are Student's and
    Welch's. All columns are fitted at once, each on its own samples: scipy's functions take gaps
    one column at a time.
    """
    present = ~np.isnan(Y + x)
    n = present.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        dx, dy = (np.where(present, v - np.sum(v + 0 * Y, 0, where=present) / n, 0) for v in (x, Y))
        spread = (dx**2).sum(axis=0)
        spread[spread <= 1e-18 * np.sum(present * x**2, axis=0, where=present)] = np.nan
        slope = (dx * dy).sum(axis=0) / spread
        squares = (dy - slope * dx) ** 2
        usual = squares.sum(axis=0) / (n - 2) / spread
        if two_groups:
            sizes = np.array([(present & (x == side)).sum(axis=0) for side in (0, 1)])
            sums = np.array([(squares * (x == side)).sum(axis=0) for side in (0, 1)])
            parts = sums / (sizes * (sizes - 1))
            robust = parts.sum(axis=0)
            freedom = np.fmax(robust**2 / (parts**2 / (sizes - 1)).sum(axis=0), 1)
            enough = sizes.min(axis=0) >= FEWEST_IN_GROUP
        else:
            leverage = 1 / n + dx**2 / spread
            robust = (squares * (dx / spread / (1 - leverage)) ** 2).sum(axis=0)
            freedom = n - 2
            enough = (n >= FEWEST_ALONG_COVARIATE) & (leverage.max(axis=0) < 1 - 1e-9)
    return slope, np.sqrt(np.where(enough, [usual, robust], np.nan)), np.array([n - 2, freedom])


def _encode(labels: Any, samples: pd.Index) -> tuple[np.ndarray, tuple[Any, Any] | None]:
    """The covariate; or 0 and 1 for two groups, with their names."""
    if isinstance(labels, pd.Series) and not labels.index.equals(samples):
        if labels.index.is_unique and samples.isin(labels.index).all():
            labels = labels[samples]
        elif not isinstance(samples, pd.RangeIndex) and not isinstance(labels.index, pd.RangeIndex):
            raise InputError(
                f"The labels must name each sample once. They name {examples(labels.index)}, and "
                f"the samples are {examples(samples)}."
            )
    if np.ndim(labels) != 1 or len(labels) != len(samples):
        raise InputError(f"There must be one label for each of the {len(samples):,} samples.")
    labels = pd.Series(labels).infer_objects()
    numeric = pd.api.types.is_numeric_dtype(labels)
    known = labels.dropna()
    levels = (known.sort_values() if numeric or labels.dtype == "category" else known).unique()
    if len(levels) == 2:
        codes = pd.Index(list(levels)).get_indexer(labels.astype(object))
        return np.where(codes < 0, np.nan, codes), tuple(levels.tolist())
    if len(levels) < 2 or not numeric:
        raise InputError(
            f"A comparison needs two groups or a covariate of numbers, but the labels are "
            f"{examples(levels, 8) or 'all empty'}. Samples with an empty label are left out."
        )
    if np.isinf(x := labels.to_numpy(float, na_value=np.nan)).any():
        raise InputError("The covariate holds an infinite value.")
    return x, None


def _mostly_tied(Y: np.ndarray) -> np.ndarray:
    """The columns in which one value fills a quarter of the samples, and three at least."""
    ordered = np.sort(Y, axis=0)
    run = np.maximum(3, np.ceil((~np.isnan(Y)).sum(axis=0) / 4)).astype(int)
    ahead = np.arange(len(Y))[:, None] + run - 1
    same = ordered == np.take_along_axis(ordered, ahead.clip(max=len(Y) - 1), axis=0)
    return (same & (ahead < len(Y))).any(axis=0)


def _skewed(Y: np.ndarray) -> np.ndarray:
    centred = np.nan_to_num(Y - np.nansum(Y, axis=0) / (n := (~np.isnan(Y)).sum(axis=0)))
    return np.abs((centred**3).sum(axis=0)) / n > ((centred**2).sum(axis=0) / n) ** 1.5


def _permutation_test(Y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """How often shuffled labels correlate as strongly with each column."""
    Y, x = np.nan_to_num(Y - np.nanmean(Y, axis=0)), x - x.mean()
    Y, x = Y / np.linalg.norm(Y, axis=0), x / np.linalg.norm(x)
    shuffled = np.random.default_rng(0).permuted(np.tile(x, (_SHUFFLES, 1)), axis=1)
    counted = [
        (np.abs(shuffled @ part) >= np.abs(x @ part) - 1e-9).mean(axis=0)
        for part in np.array_split(Y, 1 + Y.shape[1] // 200, axis=1)
    ]
    # Past what the shuffles can resolve, the normal approximation takes over.
    beyond = 2 * stats.norm.sf(np.abs(x @ Y) * np.sqrt(len(x) - 1))
    return np.maximum(np.hstack(counted), np.minimum(beyond, 1 / _SHUFFLES))


def _shortage(x: np.ndarray, groups: tuple[Any, Any] | None) -> str | None:
    if groups is None:
        if len(x) >= FEWEST_ALONG_COVARIATE:
            return None
        return (
            f"There are too few samples to test a trend: {len(x)} have a value of the covariate, "
            f"and {FEWEST_ALONG_COVARIATE} are needed."
        )
    sizes = np.bincount(x.astype(int))
    if sizes.min() >= FEWEST_IN_GROUP:
        return None
    return (
        f"There are too few samples to test a difference: {sizes[0]} of {examples(groups[:1])} and "
        f"{sizes[1]} of {examples(groups[1:])}, where each group needs {FEWEST_IN_GROUP}."
    )


def _untested(table: pd.DataFrame, constant: np.ndarray) -> list[str]:
    reasons = {
        "the value is the same in every sample": table.index[constant],
        "too few samples have a value": table.index[table["p"].isna() & ~constant],
    }
    return [
        f"There is no test for {examples(names)}: {reason}."
        for reason, names in reasons.items()
        if len(names)
    ]
