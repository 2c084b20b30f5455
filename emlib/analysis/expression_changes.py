"""Which pathways and reactions rise and fall, between groups or along a component.

Reactions share genes, and genes move together, so no test here treats them as independent. A
rule that many reactions share is tested once, and a pathway is tested through one number a sample.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import fft, sparse, stats

from emlib.analysis.expression_values import PreparedExpression
from emlib.evaluation.groups import (
    FEWEST_ALONG_COVARIATE,
    estimate_effects,
    false_discovery_rate,
    regress,
    t_quantile,
)
from emlib.network.rules import Rule, walk

RATE = 0.05  # of false discoveries
LEAST_CHANGE = np.log2(1.1)  # below a tenth, an error in normalising could be the whole of it
_STEPS = 50  # correlations are rounded to a fiftieth to add their distributions


@dataclass(repr=False)
class Changes:
    """What rises and falls in one comparison, or along one component.

    Attributes
    ----------
    name, kind
        Such as "ko against wt" for "groups", "oxygen" for a "covariate", or "component 1" for a
        "component".
    pathways, reactions
        ``effect`` is the log₂ fold change, and ``low`` to ``high`` its 95% interval. Along a
        covariate or a component it is the trend from the lowest sample to the highest. ``change``
        is "rises" or "falls" if the effect is at least a tenth, its interval excludes 0, and ``q``
        is at most 0.025, or 0.05 along a component. The surest large changes come first.
    untested
        Why nothing was tested, if so.
    """

    name: str
    kind: str
    pathways: pd.DataFrame
    reactions: pd.DataFrame
    untested: str = ""


class Features:
    """The distinct gene rules and the pathways of a prepared table, as values for each sample."""

    def __init__(self, prepared: PreparedExpression, members: Mapping[str, Iterable[str]]) -> None:
        X, genes = prepared.X, prepared.genes
        self.genes = genes = genes.loc[:, genes.max() - genes.min() > 1e-9]
        first: dict[Rule, str] = {}
        self.stands_for = pd.Series({r: first.setdefault(prepared.rules[r], r) for r in X})
        self.rules = X[list(first.values())]
        genes_of = {reaction: _genes(rule) for rule, reaction in first.items()}
        self.genes_of = self.stands_for.map(genes_of)
        self._rule_genes = _membership(genes_of.values(), genes.columns)

        of_member = {gene: [same] for gene, same in prepared.stands_for.items()}
        of_member |= self.genes_of.to_dict()
        sets = [{g for key in keys for g in of_member.get(key, [])} for keys in members.values()]
        table = _membership(sets, genes.columns)
        kept = table.sum(axis=1) >= 2
        self._pathway_genes = table[kept]
        names = pd.Index(list(members), name="pathway", dtype=object)[kept]
        self.sizes = pd.Series(self._pathway_genes.sum(axis=1), names, int)
        self.covered = self._pathway_genes.sum(axis=0).astype(bool).sum() / max(genes.shape[1], 1)
        self.pathways = pd.DataFrame(self._means(genes - genes.mean()), genes.index, names)

    def _means(self, genes: pd.DataFrame) -> np.ndarray:
        counts = genes.notna().to_numpy() @ self._pathway_genes.T
        sums = genes.fillna(0).to_numpy() @ self._pathway_genes.T
        return sums / np.where(counts > 0, counts, np.nan)

    def compare(self, contrasts: Mapping[str, pd.Series]) -> list[Changes]:
        """For each pair of groups, or along a covariate."""
        found = []
        for name, labels in contrasts.items():
            tables = [estimate_effects(values, labels) for values in (self.pathways, self.rules)]
            attrs = tables[1].attrs
            kind = "groups" if attrs["groups"] else "covariate"
            if kind == "covariate":
                for table, values in zip(tables, (self.pathways, self.rules), strict=True):
                    table[["effect", "low", "high"]] *= _spans(values, labels)[:, None]
            untested = attrs["notes"][0] if attrs["too few"] else ""
            found.append(Changes(name, kind, tables[0], tables[1], untested))
        # Pathways and reactions are two chances of a false finding, so each gets half the rate.
        return self._judge(found, RATE / 2) if found else []

    def along(self, scores: pd.DataFrame, axes: pd.DataFrame, strong: pd.Series) -> list[Changes]:
        """Along each component, with tests for those that are stronger than noise.

        The scores were made from these very values, so a plain test of a trend would find what
        it was given. `axes` are the components on `rules`.
        """
        found = []
        for number, score in scores.items():
            pathways, reactions = _trends(self.pathways, score), _trends(self.rules, score)
            untested = ""
            if score.count() < FEWEST_ALONG_COVARIATE:
                untested = "There are too few samples to test what follows a component."
            elif not strong[number]:
                untested = "The component is no stronger than noise."
            else:
                pathways["p"] = self._against_random_sets(score, pathways["effect"])
                reactions["p"] = self._against_other_genes(score, axes.loc[number], reactions)
            found.append(Changes(f"component {number}", "component", pathways, reactions, untested))
        return self._judge(found, RATE)

    def _against_other_genes(
        self, score: pd.Series, axis: pd.Series, trends: pd.DataFrame
    ) -> np.ndarray:
        """Test each rule's trend on the score that is left without the rules that share a gene."""
        overlap = (self._rule_genes @ self._rule_genes.T) > 0
        own = ((self.rules - self.rules.mean()).fillna(0) * axis).to_numpy() @ overlap
        rest = score.to_numpy()[:, None] - own
        rest[:, np.nanstd(rest, axis=0) < 1e-6 * score.std()] = np.nan
        slope, errors, freedom = regress(self.rules.to_numpy(), rest)
        with np.errstate(divide="ignore", invalid="ignore"):
            t = slope * np.sign(trends["effect"].to_numpy()) / errors[0]
        return np.minimum(2 * stats.t.sf(t, freedom[0]), 1)

    def _against_random_sets(self, score: pd.Series, effects: pd.Series) -> np.ndarray:
        """Test whether a pathway's genes follow the score more than as many drawn at random.

        The statistic is their mean correlation. Under the null it is that of a random set, plus
        the pathway's own error between samples, which is large if its genes move together.
        """
        t = ((score - score.mean()) / score.std()).to_numpy()[:, None]
        standard = (self.genes - self.genes.mean()) / self.genes.std()
        r = np.nan_to_num(_trends(standard, pd.Series(t[:, 0], score.index), False)["effect"])
        r = r.clip(-1, 1)
        _, errors, freedom = regress(self._means(standard), t)
        steps = np.rint((r + 1) * _STEPS).astype(int)
        chances = np.bincount(steps, minlength=2 * _STEPS + 1) / len(r)
        p = np.full(len(effects), np.nan)
        totals, sides = self._pathway_genes @ steps, np.sign(effects.to_numpy())
        for place, size in enumerate(self.sizes):
            length = fft.next_fast_len(2 * _STEPS * size + 1, real=True)
            sums = fft.irfft(fft.rfft(chances, length) ** size, length)
            possible = np.flatnonzero(sums > 1e-14)
            lead = sides[place] * (totals[place] - possible) / (_STEPS * size)
            error = np.maximum(errors[0, place], 1e-9)
            p[place] = 2 * sums[possible] @ stats.t.sf(lead / error, freedom[0, place])
        return p.clip(1e-12, 1)

    def _judge(self, found: list[Changes], rate: float) -> list[Changes]:
        """Correct for all the tests of a kind together, and give each reaction its rule's row."""
        for tables in [c.pathways for c in found], [c.reactions for c in found]:
            rates = false_discovery_rate(np.concatenate([table["p"] for table in tables]))
            for table, q in zip(tables, np.split(rates, len(tables)), strict=True):
                clear = (q <= rate) & (table["effect"].abs() >= LEAST_CHANGE)
                clear &= table["low"] * table["high"] > 0
                table["q"], table.attrs = q, {}
                table["change"] = np.where(
                    clear, np.where(table["effect"] > 0, "rises", "falls"), ""
                )
        for changes in found:
            rows = changes.reactions.loc[self.stands_for].set_axis(self.stands_for.index)
            changes.reactions = _largest_first(rows.rename_axis("reaction"))
            changes.pathways = _largest_first(changes.pathways.assign(genes=self.sizes))
        return found


def _genes(rule: Rule) -> list[str]:
    return sorted({part for part in walk(rule) if isinstance(part, str)})


def _membership(sets: Iterable[Iterable[str]], genes: pd.Index) -> sparse.csr_array:
    """Sets × genes, with 1 for a member."""
    place = {gene: number for number, gene in enumerate(genes)}
    rows = [[place[gene] for gene in members if gene in place] for members in sets]
    columns = np.array([column for row in rows for column in row], int)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), len(genes)))


def _spans(values: pd.DataFrame, x: pd.Series) -> np.ndarray:
    """The range of x among the samples that each column has, so that no trend is extrapolated."""
    seen = x.to_numpy(float, na_value=np.nan)[:, None] + 0 * values.to_numpy()
    return np.fmax.reduce(seen) - np.fmin.reduce(seen)


def _trends(values: pd.DataFrame, x: pd.Series, whole: bool = True) -> pd.DataFrame:
    slope, errors, freedom = regress(values.to_numpy(), x.to_numpy()[:, None])
    reach = errors[0] * t_quantile(freedom[0])
    table = pd.DataFrame(
        {"effect": slope, "low": slope - reach, "high": slope + reach}, values.columns
    )
    return table.mul(_spans(values, x) if whole else 1, axis=0).assign(p=np.nan)


def _largest_first(table: pd.DataFrame) -> pd.DataFrame:
    size = table["effect"].abs()
    sure = size - (table["high"] - table["low"]) / 2
    return table.iloc[np.lexsort([-size.fillna(0), -sure.fillna(-np.inf), table["change"] == ""])]
