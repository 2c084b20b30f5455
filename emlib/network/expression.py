"""From the expression of genes to a value for each reaction."""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from emlib.errors import InputError, examples
from emlib.network.align import align
from emlib.network.model import Network
from emlib.network.rules import Rule, genes_in, parse_rule

# The base of each logarithm, and what was added to the abundances before taking it.
_LOGARITHMS = {
    "log2": (2.0, 0),
    "log10": (10.0, 0),
    "ln": (np.e, 0),
    "log2p1": (2.0, 1),
    "log1p": (np.e, 1),
}
SCALES = ("auto", "linear", *_LOGARITHMS)
_LARGEST_LOGARITHM = 100  # no abundance, in any unit, has a logarithm of this size


def map_expression(
    genes: pd.DataFrame, net: Network, scale: str = "auto", *, comparable: bool = False
) -> pd.DataFrame:
    """Give each reaction the value of its gene rule.

    A complex is as abundant as its scarcest subunit, so AND takes the minimum. Isoenzymes work
    side by side, so OR takes the sum. Logarithms are added as abundances: on the log2 scale,
    ``a or b`` is log₂(2ᵃ + 2ᵇ), and the result is on the scale of the input.

    A missing gene, whether absent from the table or NaN in one sample, is left out of the rule:
    ``a and b`` is then a, and so is ``a or b``. A reaction with no gene left is NaN in that
    sample, and is not returned if that holds for all samples. Brackets may nest 100 deep.

    Parameters
    ----------
    genes
        Samples × genes, with the model's ids, as `read_table` returns it.
    net
        A network with gene rules.
    scale
        ``"linear"``, ``"log2"``, ``"log10"``, ``"ln"``, or ``"log2p1"`` for log₂(x + 1) and
        ``"log1p"`` for ln(x + 1). With ``"auto"``, a table with negative values cannot hold
        abundances and is taken as log2. Any other is added as it stands, as in the published
        analysis, with a warning if it looks like logarithms. To act on that likeness, give
        ``scale=guess_scale(genes)``.
    comparable
        A gene that only some samples lack can pass for a change in expression. True makes a
        reaction unmeasured in a sample if the missing genes, at their medians, would move its
        value by over a fifth. `emlib analyze` does so.

    Returns
    -------
    DataFrame
        Samples × reactions, with the scale that was used in ``attrs["scale"]``.

    Examples
    --------
    >>> net = Network.from_equations(["R1: A -> B | | a and b", "R2: B -> C | | a or b or c"])
    >>> genes = pd.DataFrame({"a": [3.0, 3.0], "b": [3.0, np.nan]})
    >>> map_expression(genes, net).to_numpy().tolist()
    [[3.0, 6.0], [3.0, 3.0]]
    >>> map_expression(genes, net, scale="log2")["R2"].round(9).tolist()
    [4.0, 3.0]
    """
    if scale not in SCALES:
        raise InputError(f"scale must be one of {', '.join(SCALES)}, not {scale!r}.")
    if not isinstance(genes, pd.DataFrame):
        raise InputError("The expression must be a DataFrame with the genes' ids as its columns.")
    rules = _parse_rules(net)
    if not rules:
        raise InputError("The model has no gene rules, so expression cannot be mapped onto it.")
    known = genes_in(rules)
    measured = genes.loc[:, genes.columns.map(str).isin(known)]
    ids = measured.columns.map(str).unique()
    levels = np.ascontiguousarray(align(measured, ids, "The expression table").T)
    if np.isnan(levels).all():
        raise InputError(
            f"None of the model's genes has a value. The table has {examples(genes.columns)} "
            f"as its columns; the model has {examples(known)}."
        )
    scale = _settle_scale(scale, levels, ids)
    if scale != "linear":
        base, offset = _LOGARITHMS[scale]
        levels = base**levels - offset
    level_of = {
        gene: level for gene, level in zip(ids, levels, strict=True) if not np.isnan(level).all()
    }
    value_of = {text: _evaluate(rule, level_of) for text, rule in rules.items()}
    if comparable and np.isnan(levels).any():
        typical = {
            gene: np.where(np.isnan(level), np.nanmedian(level), level)
            for gene, level in level_of.items()
        }
        for text, value in value_of.items():
            if value is not None:
                moved = abs(_evaluate(rules[text], typical) - value) > 0.2 * value
                value_of[text] = np.where(moved, np.nan, value)
    found = {key: row for key, text in net.rules.items() if (row := value_of.get(text)) is not None}
    values = np.array(list(found.values()))
    if scale != "linear":
        values = np.log(values + offset) / np.log(base)
    X = pd.DataFrame(values.T, genes.index, pd.Index(list(found), name="reaction"))
    X = X.dropna(axis=1, how="all")
    X.attrs["scale"] = scale
    return X


def guess_scale(genes: pd.DataFrame | np.ndarray) -> str:
    """Say whether expression values look ``"linear"`` or ``"log2"``.

    Abundances are never negative, and across many genes they are skewed: a few lie far above
    the rest. So a table is taken for logarithms if it has a negative value, or if 50 or more
    genes all stay below 25, reach 5 at least, and have a mean within a quarter of their median
    (zeros aside). The base cannot be told from the values; 2 is the usual one.

    Examples
    --------
    >>> logs = np.random.default_rng(0).normal(8, 1.5, (4, 200))
    >>> guess_scale(logs), guess_scale(2**logs)
    ('log2', 'linear')
    """
    values = np.asarray(genes, float)
    if (values < 0).any():
        return "log2"
    if values.shape[1] < 50 or (values >= 25).any() or not (values >= 5).any():
        return "linear"
    expressed = values[values > 0]
    return "log2" if expressed.mean() < 1.25 * np.median(expressed) else "linear"


def _parse_rules(net: Network) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for reaction, text in net.rules.items():
        if text not in rules and text.strip("() \t\n"):
            try:
                rules[text] = parse_rule(text)
            except InputError as error:
                raise type(error)(
                    f"The gene rule of {reaction!r}, {text[:60]!r}, cannot be read: {error}"
                ) from None
    return rules


def _settle_scale(scale: str, levels: np.ndarray, genes: pd.Index) -> str:
    negative = genes[(levels < 0).any(axis=1)]
    huge = genes[(np.abs(levels) > _LARGEST_LOGARITHM).any(axis=1)]
    if scale == "auto":
        if len(negative) and len(huge):
            raise InputError(
                f"The expression is neither abundances, being negative for {examples(negative)}, "
                f"nor logarithms, being beyond ±{_LARGEST_LOGARITHM} for {examples(huge)}."
            )
        if not len(negative) and guess_scale(levels.T) != "linear":
            warnings.warn(
                "The expression looks like logarithms, but is added as it stands. "
                "Give scale='log2' (or 'log10' or 'ln') if it is, and scale='linear' if not.",
                stacklevel=3,
            )
        return "log2" if len(negative) else "linear"
    if scale in ("linear", "log2p1", "log1p") and len(negative):
        raise InputError(f"A {scale} value cannot be negative, as for {examples(negative)}.")
    if scale != "linear" and len(huge):
        raise InputError(f"The values of {examples(huge)} are too large to be on a {scale} scale.")
    return scale


def _evaluate(rule: Rule, level_of: Mapping[str, np.ndarray]) -> np.ndarray | None:
    """A rule's value in each sample, or None if none of its genes was measured."""
    if isinstance(rule, str):
        return level_of.get(rule)
    parts = [value for part in rule.parts if (value := _evaluate(part, level_of)) is not None]
    if len(parts) < 2:
        return parts[0] if parts else None
    stacked = np.array(parts)
    if rule.operator == "and":
        return np.fmin.reduce(stacked)
    total = stacked.sum(axis=0)
    if np.isnan(total).any():
        return np.where(np.isnan(stacked).all(axis=0), np.nan, np.nansum(stacked, axis=0))
    return total
