"""From the expression of genes to a value for each reaction."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from emlib.errors import InputError
from emlib.network.align import align
from emlib.network.model import Network
from emlib.network.rules import Rule, genes_of, parse_rule

_BASES = {"log2": 2.0, "log10": 10.0, "ln": np.e}
SCALES = ("auto", "linear", *_BASES)
# No abundance, in any unit, lies beyond 2 to this power or below its reciprocal.
_LARGEST_LOGARITHM = 100


def map_expression(genes: pd.DataFrame, net: Network, scale: str = "auto") -> pd.DataFrame:
    """Give each reaction the value of its gene rule."""
    if scale not in SCALES:
        raise InputError(f"scale must be one of {', '.join(SCALES)}, not {scale!r}.")
    rules = _parse_rules(net)
    known = _genes(rules)
    measured = genes.loc[:, genes.columns.map(str).isin(known)]
    ids = measured.columns.map(str).unique()
    levels = np.ascontiguousarray(align(measured, ids, "The expression table").T)
    if scale == "auto":
        scale = "log2" if (levels < 0).any() else "linear"
    if scale != "linear":
        levels = _BASES[scale] ** levels
    level_of = dict(zip(ids, levels, strict=True))
    found = {key: _evaluate(rule, level_of) for key, rule in rules.items()}
    found = {key: value for key, value in found.items() if value is not None}
    values = np.array(list(found.values()))
    if scale != "linear":
        values = np.log(values) / np.log(_BASES[scale])
    return pd.DataFrame(values.T, genes.index, pd.Index(found, name="reaction"))


def _parse_rules(net):
    return {key: parse_rule(text) for key, text in net.rules.items() if text.strip()}


def _genes(rules):
    return pd.Index(dict.fromkeys(g for rule in rules.values() for g in genes_of(rule)))


def _evaluate(rule: Rule, level_of: Mapping[str, np.ndarray]) -> np.ndarray | None:
    if isinstance(rule, str):
        return level_of.get(rule)
    parts = [value for part in rule.parts if (value := _evaluate(part, level_of)) is not None]
    if len(parts) < 2:
        return parts[0] if parts else None
    if rule.operator == "and":
        return np.fmin.reduce(parts)
    return np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))
