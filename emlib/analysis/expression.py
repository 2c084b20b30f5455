"""The analysis of gene or protein expression."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from emlib.analysis.base import Analysis
from emlib.analysis.check import Finding
from emlib.analysis.expression_changes import Changes, Features
from emlib.analysis.expression_values import prepare_expression, subunit_agreement
from emlib.analysis.strength import correlations
from emlib.errors import InputError, counted
from emlib.evaluation.components import null_space_share
from emlib.evaluation.ranking import score_modes
from emlib.evaluation.variance import explained_variance
from emlib.methods.pca import PCA
from emlib.methods.pmfa.estimators import SPMFA
from emlib.network.scales import UnknownScaleError

TRIAL_GENES = 10  # a table with fewer is a trial of the command, so an unknown scale only warns


class ExpressionAnalysis(Analysis):
    """The pathways and reactions whose expression rises and falls. It says nothing of fluxes.

    The components are PCA's, with each distinct gene rule counted once: otherwise a porin that
    serves 300 reactions would outweigh all of glycolysis. SPMFA stands beside them.

    Attributes
    ----------
    prepared
        What `prepare_expression` made of the table. ``X`` is its log₂ values of the reactions.
    """

    def _prepare(self) -> pd.DataFrame:
        given = self.experiment
        for_fluxes = {
            "Standard deviations": "deviations" in given.sources,
            "Bounds for single samples": any(sample is not None for sample in given.bounds),
            "`n_pathways=` and `same_units=`": self.choices.n_pathways or self.choices.same_units,
        }
        for what, present in for_fluxes.items():
            if present:
                raise InputError(f"{what} apply to fluxes, but the table holds gene expression.")
        if self.deviations is not None:
            self.deviations = None
            self.notes.append("The deviations were not used: they weight only fluxes.")
        genes = pd.concat([given.table, given.others], axis=1)
        self._assumed = ""
        try:
            self.prepared = prepare_expression(genes, self.net, self.choices.scale)
        except UnknownScaleError:
            if given.table.shape[1] >= TRIAL_GENES:
                raise
            scale = "log2" if (given.table < 0).any(axis=None) else "linear"
            self.prepared = prepare_expression(given.table, self.net, scale)
            self._assumed = self.prepared.notes[0] = (
                f"So few genes cannot show their scale. They were taken as {scale}: give `scale=` "
                "to confirm or change that."
            )
        self.notes += self.prepared.notes
        self.features = Features(self.prepared, self.sets)
        if not len(self.features.genes.columns):
            raise InputError("Once the samples are normalised, no gene differs between them.")
        return self.prepared.X

    @property
    def independent(self) -> pd.DataFrame:
        """The genes: reactions that share one are related even in pure noise."""
        return self.features.genes

    @property
    def pathway_values(self) -> pd.DataFrame:
        """Samples × pathways: the mean log₂ expression of each one's genes, about their means."""
        return self.features.pathways

    @cached_property
    def comparisons(self) -> list[Changes]:
        """The changes along the covariate `compare`, or in each of its groups against the first."""
        return self._described(self.features.compare(self.contrasts))

    @cached_property
    def components(self) -> list[Changes]:
        """The changes from the low end of each component to its high end."""
        strong = self.strength["above noise"]
        return self._described(self.features.along(self.scores, self.main.loadings_, strong))

    def _described(self, found: list[Changes]) -> list[Changes]:
        for changes in found:
            changes.reactions = changes.reactions.join(self._about_reactions)
        return found

    @cached_property
    def _about_reactions(self) -> pd.DataFrame:
        reactions = self.X.columns
        return pd.DataFrame(
            {
                "blocked": reactions.isin(self.check.blocked.index),
                "name": self.net.names[reactions],
                "subsystem": self.net.subsystems[reactions],
                "genes": self.features.genes_of.map(" ".join),
            },
            reactions,
        )

    @cached_property
    def main(self) -> PCA:
        """The PCA of the distinct rules."""
        rules = self.features.rules
        if self.choices.n_components is None:
            self.n_components = min(self.n_components, rules.shape[1])
        return PCA(self.n_components).fit(rules)

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """Components × the reactions that have values. Reactions with one rule have one loading."""
        W = self.main.loadings_[self.features.stands_for].set_axis(self.X.columns, axis=1)
        return W.div(np.linalg.norm(W, axis=1), axis=0)

    @cached_property
    def shares(self) -> pd.Series:
        """Each component's share of the variance of the distinct rules."""
        spanned = explained_variance(self.features.rules, self.main.loadings_)
        return pd.Series(np.diff(spanned, prepend=0), self.main.loadings_.index)

    def scores_of(self, method: Any) -> pd.DataFrame:
        """Samples × components, for one of `methods`."""
        scores = method.transform(self.features.rules if method is self.main else self.X)
        return pd.DataFrame(scores, self.X.index, method.loadings_.index)

    @cached_property
    def methods(self) -> dict[str, Any]:
        """The fitted PCA and SPMFA, by name."""
        lam = self.choices.lam
        if lam == "auto":
            # Cross-validation is very slow on a human model, and there cannot tell one λ from
            # another. This is the λ that it picks on the yeast oxygen series, in the data's units.
            first = np.nan_to_num(self.X - self.X.mean()) @ self.loadings.iloc[0]
            sizes = self.net.stoichiometry.power(2).sum(axis=0)
            lam = float(first.var() / np.median(sizes[sizes > 0]) / 64)
        return {"PCA": self.main, "SPMFA": SPMFA(self.net, self.n_components, lam).fit(self.X)}

    @cached_property
    def spmfa_correlations(self) -> pd.DataFrame:
        """Reactions × SPMFA's components: each reaction's correlation with the scores."""
        return correlations(self.X, self.scores_of(self.methods["SPMFA"]))

    @cached_property
    def variance(self) -> pd.DataFrame:
        """Each method's share of the reactions' variance, and its first component's nature.

        ``null space`` is the share of that component's squared length that is balanced, and
        ``blocked`` the share in reactions that cannot carry flux. ``as correlated`` is the share
        on reactions whose correlation with the scores has their loading's sign. The last row has
        the means of random vectors.
        """
        net, rows = self.net, {}
        size = len(net.reactions)  # short vectors vary more, so more are needed
        random = np.random.default_rng(0).normal(size=(20 + 20_000 // size, size))
        for name, W, trends in [
            ("PCA", self.loadings, self.correlations),
            ("SPMFA", self.methods["SPMFA"].loadings_, self.spmfa_correlations),
        ]:
            w, r = W.iloc[0], trends.iloc[:, 0]
            rows[name] = {
                "null space": null_space_share(w, net).iloc[0],
                "blocked": (w[w.index.isin(self.check.blocked.index)] ** 2).sum(),
                "as correlated": (w[w * r.reindex(w.index) > 0] ** 2).sum(),
            }
        rows["random"] = {
            "null space": null_space_share(random, net).mean(),
            "blocked": len(self.check.blocked) / len(net.reactions),
        }
        nature = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
        return pd.concat([super().variance, nature], axis=1)

    @cached_property
    def follows(self) -> dict[int, str]:
        """For each component that clearly follows a column of the sample sheet, that column.

        It must account for a third of the variance of the scores' ranks or groups, with a p below
        0.005 after Bonferroni's correction.
        """
        found = {}
        strong = self.scores.loc[:, self.strength["above noise"]]
        for number, score in strong.items():
            fits = {name: _association(score, column) for name, column in self.samples.items()}
            tests = len(fits) * strong.shape[1]
            clear = {name: p for name, (share, p) in fits.items() if share > 1 / 3}
            if clear and min(clear.values()) * tests < 0.005:
                found[number] = min(clear, key=clear.__getitem__)
        return found

    @cached_property
    def mode_scores(self) -> pd.Series | None:
        """Each listed mode's largest correlation with one of SPMFA's components."""
        if self.listed_modes is None:
            return None
        scores = score_modes(self.methods["SPMFA"].loadings_, self.listed_modes)
        return scores.sort_values(ascending=False, kind="stable")

    @property
    def settings(self) -> dict[str, Any]:
        """The inputs and the choices, as a methods section would give them."""
        sparse = self.methods["SPMFA"]
        return super().settings | {
            "scale": self.prepared.scale,
            "normalised": "by median ratio" if self.prepared.normalised else "no",
            "SPMFA": f"λ = {sparse.lam_:.3g}, ‖w‖₁ ≤ {sparse.l1_bound_:.3g}",
        }

    def _findings(self) -> Iterator[Finding]:
        yield from super()._findings()
        if self._assumed:
            yield "scale", "warning", self._assumed
        found = subunit_agreement(self.prepared)
        if (
            found["pairs"] >= 100
            and found["subunits"] < found["any two"] + 0.07
            and found["levels"] < 0.15
            and self.strength["above noise"].iloc[0]
        ):
            yield "gene ids", "warning", (
                "The values may not belong to the ids beside them. Cells make the subunits of a "
                "complex together, but here they correlate no more than any two genes do "
                f"({found['subunits']:z.2f} against {found['any two']:z.2f}), nor are their levels "
                "alike. If the ids were sorted apart from the values, the pattern of the samples "
                "holds, but the names of the reactions and pathways mean nothing."
            )  # fmt: skip
        yield "pathways", *self._on_pathways()

    def _on_pathways(self) -> tuple[str, str]:
        given, tested = self.experiment.pathways is not None, self.features.sizes.index
        advice = "Give sets of genes or reactions with `pathways=`."
        if tested.empty and given:
            return "warning", "None of the pathways given has two genes of the model that vary."
        if tested.empty:
            reason = "none has two genes that vary" if self.sets else "it names none"
            return "note", f"No pathway of the model can be tested, since {reason}. {advice}"
        source = "that were given" if given else "that the model names"
        detail = (
            f"Of the {counted(self.sets, 'pathway')} {source}, {len(tested):,} can be "
            f"tested, having two or more genes that vary. They hold {self.features.covered:.0%} of "
            "the model's genes that do."
        )
        if self.features.covered < 0.5 and not given:
            return "note", f"{detail} {advice}"
        return "ok", detail


def _association(score: pd.Series, column: pd.Series) -> tuple[float, float]:
    """The share of the scores' variance that a column of the sample sheet accounts for, and p."""
    known = score.notna() & column.notna()
    score, column = score[known], column[known]
    if len(score) < 5 or column.nunique() < 2:
        return 0, 1
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > 2:
        r, p = stats.spearmanr(score, column.astype(float))
        return r**2 * known.mean(), max(p, 2 / np.prod(np.arange(1.0, min(len(score), 20) + 1)))
    groups = score.groupby(column, observed=True)
    if groups.ngroups > len(score) / 2:
        return 0, 1
    share = groups.transform("mean").var() / score.var()
    between, within = groups.ngroups - 1, len(score) - groups.ngroups
    return share * known.mean(), stats.beta.sf(share, between / 2, within / 2)
