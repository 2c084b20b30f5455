"""Making a table of expression fit to compare between samples."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from emlib.errors import InputError, check_choice, examples
from emlib.network.expression import apply_rules, distinct_genes, measured_rules, model_genes
from emlib.network.model import Network
from emlib.network.rules import Rule, combinations_in
from emlib.network.scales import LOGARITHMS, SCALES, UnknownScaleError, guess_scale, to_amounts

GENOME_WIDE = 200  # genes; fewer were chosen for a reason, and may well all move together
_MOST_OTHERS = 10_000  # genes outside the model; more would not change a median
_FEWEST_ZEROS = 10  # fewer genes may all be off in one sample
_FEWEST_SHARED = 20  # genes of a sample from which its level can be judged


@dataclass(repr=False)
class PreparedExpression:
    """What `prepare_expression` returns.

    Attributes
    ----------
    X, genes
        Samples × reactions and samples × the model's genes, both as log₂ of the amounts.
    scale
        The scale on which the input was read.
    factors
        What each sample was divided by.
    notes
        What was done and why, in sentences.
    rules, stands_for
        Each reaction's rule on the measured genes, and each gene's column in `genes`.
    """

    X: pd.DataFrame
    genes: pd.DataFrame
    scale: str
    factors: pd.Series
    notes: list[str]
    rules: dict[str, Rule]
    stands_for: dict[str, str]

    @property
    def normalised(self) -> bool:
        """Whether any sample was scaled."""
        return bool((self.factors != 1).any())


def prepare_expression(
    genes: pd.DataFrame, net: Network, scale: str = "auto", *, normalise: bool | None = None
) -> PreparedExpression:
    """Normalise the samples, map the genes to reactions and take log₂, as `emlib analyze` does.

    Parameters
    ----------
    genes
        Samples × genes. Columns of genes that the model lacks help to normalise.
    net, scale
        As for `map_expression`.
    normalise
        Whether to divide each sample by its median ratio to the others, which takes out the depth
        of sequencing or the amount loaded. By default, only a table of 200 genes or more is.

    Examples
    --------
    >>> import numpy as np, pandas as pd, emlib
    >>> net = emlib.Network.from_equations(["R1: A -> B | | g1", "R2: B -> C | | g2 or g3"])
    >>> counts = pd.DataFrame(np.outer([1, 4], np.arange(100, 400))).add_prefix("g")
    >>> prepared = emlib.prepare_expression(counts, net)
    >>> prepared.factors.round(3).tolist(), prepared.X["R2"].round(2).tolist()
    ([0.5, 2.0], [8.71, 8.71])
    """
    check_choice("scale", scale, *SCALES)
    levels = model_genes(genes, net)
    others = genes.loc[:, ~genes.columns.map(str).isin(levels.columns)].select_dtypes("number")
    size = levels.shape[1] + max(others.shape[1], len(genes.attrs.get("unmatched", [])))
    others = others.iloc[:, :: 1 + others.shape[1] // _MOST_OTHERS].astype(float)
    guessed = scale == "auto"
    scale = _guess(levels, others) if guessed else scale
    how = "judging by the values (`scale=` overrides that)" if guessed else "as you said"
    notes = [f"The expression was read as {_SCALE_NAMES[scale]}, {how}."]
    base, added = LOGARITHMS.get(scale, (0, 0))
    if guessed and base == 2:
        notes[0] += " Natural logarithms look alike, and would make each log₂ change 44% larger."
    holds_zero = scale == "linear" or added > 0
    # A row that is no gene, such as a total, must not have the table refused.
    sound = (others.abs() < (50 if base else np.inf)) & ((others >= 0) | (not holds_zero))
    table = pd.concat([levels, others.where(sound)], axis=1)
    if not holds_zero:
        table = _without_placeholders(table, base, notes)
    amounts = to_amounts(table, scale)
    if scale == "linear" and (table < 0).any(axis=None):
        notes.append("Amounts slightly below zero were taken as zero.")

    empty = (amounts.count(axis=1) >= _FEWEST_ZEROS) & ~(amounts > 0).any(axis=1)
    if empty.any() and not empty.all():
        raise InputError(
            f"Every gene is zero in {examples(amounts.index[empty])}, as after a failed run. That "
            "would pass for the largest change, so name the other samples with `columns=`."
        )

    factors = _size_factors(amounts)
    if normalise is None:
        normalise = size >= GENOME_WIDE and table.shape[1] >= 2 * _FEWEST_SHARED
    notes.append(_on_normalising(factors, size, normalise))
    factors = factors if normalise else factors**0
    amounts = model_genes(amounts.iloc[:, : levels.shape[1]], net).div(factors.to_numpy(), axis=0)

    rules = measured_rules(amounts, net)
    X = apply_rules(amounts, rules)
    notes.append(
        "Gene rules take the minimum for AND and add the amounts for OR. A gene that the table "
        "lacks is left out of its rule."
    )
    if amounts.isna().any(axis=None):
        notes.append(
            "Some genes have empty cells. Where such a gap would pass for a change in a "
            "reaction's expression, the reaction counts as unmeasured in that sample."
        )
    if not (X.max() > 0).any():
        raise InputError(f"Every reaction's expression is zero, as for {examples(X.columns)}.")
    offset = 0.0
    if holds_zero:
        offset = max(added, np.median(amounts.to_numpy()[amounts > 0]) / 20)
        notes.append(
            f"Amounts became log₂(x + {offset:.3g}), so that fold changes count. The offset damps "
            "the noise of amounts far below the median, and their changes too."
        )
    stands_for = distinct_genes(amounts)
    logs = np.log2(amounts[list(dict.fromkeys(stands_for.values()))] + offset)
    return PreparedExpression(np.log2(X + offset), logs, scale, factors, notes, rules, stands_for)


_SCALE_NAMES = {
    "linear": "amounts, not logarithms",
    "log2": "log₂ of the amounts",
    "log10": "log₁₀ of the amounts",
    "ln": "natural logarithms of the amounts",
    "log2p1": "log₂(x + 1)",
    "log10p1": "log₁₀(x + 1)",
    "log1p": "ln(x + 1)",
}


def _guess(levels: pd.DataFrame, others: pd.DataFrame) -> str:
    """The scale by the model's genes, as `map_expression` has it; or else by the whole table."""
    if levels.shape[1] >= _FEWEST_SHARED:
        with suppress(UnknownScaleError):
            return guess_scale(levels)
    return guess_scale(np.hstack([levels, others.where(np.isfinite(others))]))


def _without_placeholders(table: pd.DataFrame, base: float, notes: list[str]) -> pd.DataFrame:
    """Among logarithms, a 0 far below every other value stands for "not detected"."""
    zero = table == 0
    if not zero.any(axis=None) or not base ** table[~zero].min(axis=None) > 4:
        return table
    notes.append(
        f"A logarithm of exactly 0, far below all the others, was taken as not measured, for "
        f"{examples(table.columns[zero.any()])}."
    )
    return table.mask(zero)


def _size_factors(amounts: pd.DataFrame) -> pd.Series:
    """Each sample's median ratio to the typical sample, as in DESeq, on well-expressed genes.

    The ratio is taken again over the genes that vary least, or else a response in which many
    genes rise would make all the others seem to fall.
    """
    typical = amounts.mean()
    strong = amounts.loc[:, typical >= typical[typical > 0].quantile(0.3)].to_numpy()
    logs = np.ma.log2(np.nan_to_num(strong))  # masks the gaps and the zeros
    counts, shifts = logs.count(axis=0), np.zeros(len(logs))
    for turn in range(5 if logs.size else 0):
        rest = logs - shifts[:, None]
        rest -= rest.mean(axis=0)
        if turn > 1:
            rest = rest[:, counts >= np.median(counts)]
            spread = rest.std(axis=0).filled(np.inf)
            rest = rest[:, spread <= np.median(spread)]
        enough = rest.count(axis=1) >= min(_FEWEST_SHARED, rest.shape[1] / 2)
        shifts += enough * np.ma.median(rest, axis=1).filled(0)
    return pd.Series(2 ** (shifts - shifts.mean()), amounts.index, name="factor")


def _on_normalising(factors: pd.Series, genes: int, normalised: bool) -> str:
    high, low = examples([factors.idxmax()]), examples([factors.idxmin()])
    if normalised:
        return (
            "The samples were normalised: each was divided by its median ratio to the others, over "
            f"the genes that vary least. The factors run from {factors.min():.2f} for {low} "
            f"to {factors.max():.2f} for {high}. A change that most genes share is thus not seen."
        )
    note = f"The samples were not normalised, so a change that all {genes:,} genes share is kept."
    if (ratio := factors.max() / factors.min()) > 1.5 and genes >= _FEWEST_SHARED:
        note += (
            f" The typical gene is {ratio:.1f} times as high in {high} as in {low}. If that is "
            "only the amount of material, normalise the table first."
        )
    return note


def subunit_agreement(prepared: PreparedExpression) -> pd.Series:
    """Whether the genes behave as their ids say: cells make the subunits of a complex together.

    It gives the number of ``pairs`` of subunits, their mean correlation across samples
    (``subunits``) beside that of ``any two`` genes, and the correlation of their mean ``levels``.
    """
    genes = prepared.genes.loc[:, prepared.genes.std() > 1e-9]
    place = {gene: number for number, gene in enumerate(genes.columns)}
    pairs = {
        pair
        for _, subunits in combinations_in(prepared.rules.values(), "and")
        for pair in combinations([place[gene] for gene in subunits if gene in place][:10], 2)
    }
    if len(pairs) < 3:
        return pd.Series({"pairs": len(pairs)})
    one, other = np.array(sorted(pairs)).T
    Z = np.nan_to_num(genes - genes.mean())
    Z, levels = Z / np.linalg.norm(Z, axis=0), genes.mean().to_numpy()
    return pd.Series(
        {
            "pairs": len(pairs),
            "subunits": np.sum(Z[:, one] * Z[:, other]) / len(pairs),
            "any two": np.sum(Z.mean(axis=1) ** 2),
            "levels": np.corrcoef(levels[one], levels[other])[0, 1],
        }
    )
