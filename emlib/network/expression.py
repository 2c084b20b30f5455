"""From the expression of genes to a value for each reaction."""

import re
from collections.abc import Mapping
from functools import cache

import numpy as np
import pandas as pd

from emlib.errors import InputError, check_choice, examples
from emlib.network.align import align
from emlib.network.model import Network
from emlib.network.rules import Combination, Rule, combinations_in, genes_in, parse_rules
from emlib.network.scales import SCALES, UnknownScaleError, from_amounts, guess_scale, to_amounts

_TRANSCRIPT = re.compile(r"(\d+)(?:\.|_AT)\d+")  # as in Recon: an Entrez id and a number


def map_expression(
    genes: pd.DataFrame, net: Network, scale: str = "auto", *, comparable: bool = True
) -> pd.DataFrame:
    """Give each reaction the value of its gene rule.

    A complex is as abundant as its scarcest subunit, so AND takes the minimum. Isoenzymes work
    side by side, so OR takes the sum. Logarithms are added as amounts: on the log2 scale,
    ``a or b`` is log₂(2ᵃ + 2ᵇ), and the result is on the scale of the input.

    A gene that the table lacks is left out of the rule: ``a and b`` is then a, and so is
    ``a or b``. A reaction with no gene left, or with a rule that cannot be read, is not returned.
    A gene whose values stand for several of the model's transcripts counts once.

    Parameters
    ----------
    genes
        Samples × genes, with the model's ids, as `read_table` returns it.
    net
        A network with gene rules.
    scale
        ``"linear"``, ``"log2"``, ``"log10"`` or ``"ln"``; ``"log2p1"``, ``"log10p1"`` or
        ``"log1p"`` if 1 was added before the logarithm. By default `guess_scale` decides, or
        asks. ``"published"`` is the convention of PMFA's authors, who add the values as they
        stand even though they are logarithms.
    comparable
        A gene that only some samples lack could pass for a change in expression. So a reaction
        is NaN in a sample if the missing genes, at their medians, would move its value by over
        a fifth. False leaves them out of the rule in that sample, whatever the effect.

    Returns
    -------
    DataFrame
        Samples × reactions, with the scale that was used in ``attrs["scale"]``.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from emlib import Network, map_expression
    >>> net = Network.from_equations(["R1: A -> B | | a and b", "R2: B -> C | | a or b or c"])
    >>> genes = pd.DataFrame({"a": [3.0, 3.0], "b": [3.0, np.nan]})
    >>> map_expression(genes, net).to_numpy().tolist()
    [[3.0, 6.0], [3.0, nan]]
    >>> map_expression(genes.head(1), net, scale="log2")["R2"].round(9).tolist()
    [4.0]
    """
    check_choice("scale", scale, *SCALES, "published")
    levels = model_genes(genes, net)
    rules = measured_rules(levels, net)
    if scale == "auto":
        try:
            scale = guess_scale(levels)
        except UnknownScaleError:
            # A minimum is the same on every scale, so only sums and gaps need to know it.
            if levels.isna().any(axis=None) or combinations_in(rules.values(), "or"):
                raise
            scale = "published"
    if scale == "published":
        X = apply_rules(levels, rules, comparable)
    else:
        X = from_amounts(apply_rules(to_amounts(levels, scale), rules, comparable), scale)
    X.attrs = {"scale": scale}
    return X


def model_genes(genes: pd.DataFrame, net: Network) -> pd.DataFrame:
    """The columns that are genes of the model and have a value, as numbers."""
    if not isinstance(genes, pd.DataFrame):
        raise InputError("The expression must be a DataFrame with the genes' ids as its columns.")
    if not (known := genes_in(net.rules)):
        raise InputError("The model has no gene rules, so expression cannot be mapped onto it.")
    measured = genes.loc[:, genes.columns.map(str).isin(known)]
    ids = measured.columns.map(str).unique()
    levels = pd.DataFrame(align(measured, ids, "The expression table"), genes.index, ids)
    if levels.isna().all(axis=None):
        raise InputError(
            f"None of the model's genes has a value. The table has {examples(genes.columns)} "
            f"as its columns; the model has {examples(known)}."
        )
    return levels.dropna(axis=1, how="all")


def distinct_genes(levels: pd.DataFrame) -> dict[str, str]:
    """For each gene, the one that stands for it: itself, or a transcript with the same values."""
    first: dict[object, str] = {}
    stands_for = {}
    for gene, level in zip(levels.columns, levels.to_numpy().T, strict=True):
        transcript = _TRANSCRIPT.fullmatch(gene)
        key = (transcript[1], level.tobytes()) if transcript else gene
        stands_for[gene] = first.setdefault(key, gene)
    return stands_for


def measured_rules(levels: pd.DataFrame, net: Network) -> dict[str, Rule]:
    """Each reaction's rule, cut down to the genes that were measured. Equal rules compare equal."""
    stands_for = distinct_genes(levels)

    @cache
    def reduce(rule: Rule) -> Rule | None:
        if isinstance(rule, str):
            return stands_for.get(rule)
        parts: set[Rule] = set()
        for part in filter(None, map(reduce, rule.parts)):
            nested = isinstance(part, Combination) and part.operator == rule.operator
            parts.update(part.parts if isinstance(part, Combination) and nested else [part])
        if len(parts) < 2:
            return next(iter(parts), None)
        return Combination(rule.operator, tuple(sorted(parts, key=str)))

    sound, broken = parse_rules(net.rules.to_dict())
    rules = {reaction: kept for reaction, rule in sound.items() if (kept := reduce(rule))}
    if not rules:
        reaction, reason = next(iter(broken.items()))
        raise InputError(
            f"No gene rule with a measured gene can be read. In that of {reaction!r}: {reason}"
        )
    return rules


def apply_rules(
    amounts: pd.DataFrame, rules: Mapping[str, Rule], comparable: bool = True
) -> pd.DataFrame:
    """Samples × reactions, from the amounts of the genes. See `map_expression`."""

    def evaluate(table: pd.DataFrame) -> np.ndarray:
        amount_of = dict(zip(table.columns, np.ascontiguousarray(table.to_numpy().T), strict=True))
        value_of = {rule: _evaluate(rule, amount_of) for rule in set(rules.values())}
        return np.array([value_of[rule] for rule in rules.values()]).T

    values = evaluate(amounts)
    if comparable and (gaps := amounts.isna()).any(axis=None):
        typical = evaluate(
            pd.DataFrame(np.where(gaps, amounts.median(), amounts), columns=amounts.columns)
        )
        values[abs(typical - values) > 0.2 * abs(values)] = np.nan
    X = pd.DataFrame(values, amounts.index, pd.Index(list(rules), name="reaction"))
    return X.dropna(axis=1, how="all")


def _evaluate(rule: Rule, amount_of: Mapping[str, np.ndarray]) -> np.ndarray:
    if isinstance(rule, str):
        return amount_of[rule]
    parts = np.array([_evaluate(part, amount_of) for part in rule.parts])
    if rule.operator == "and":
        return np.fmin.reduce(parts)
    total = parts.sum(axis=0)
    if np.isnan(total).any():
        return np.where(np.isnan(parts).all(axis=0), np.nan, np.nansum(parts, axis=0))
    return total
