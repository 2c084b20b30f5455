"""The analysis of measured fluxes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from emlib.analysis.base import Analysis
from emlib.analysis.check import Finding, InputCheck
from emlib.analysis.medium import contradicted, describe_uptakes, open_medium, widest
from emlib.analysis.strength import chance_of_grouping
from emlib.analysis.units import refuse_mixed_units
from emlib.errors import InputError, LimitError, examples
from emlib.evaluation.groups import estimate_effects, false_discovery_rate
from emlib.methods.activity.estimator import ModeActivity
from emlib.methods.gmf import GMF
from emlib.methods.pca import PCA
from emlib.methods.pema.estimator import PEMA
from emlib.methods.pmfa.estimators import PMFA, SPMFA
from emlib.network.compounds import BIOMASS, OXYGEN, matches
from emlib.network.naming import (
    conversions,
    element_balance,
    exchange_matrix,
    main_conversions,
    name_modes,
)
from emlib.network.rules import genes_in
from emlib.network.steady.completion import complete_fluxes, misfits

SPARSE_FROM = 200  # measured reactions; a dense component of more is too long to read
CLEAR = 0.5  # a reaction follows a component if they correlate at least this much
MISFIT = 3  # standard deviations
TRACE = 1e-3  # of the table's largest flux
USED = 0.05  # a sample uses a pathway that carries this share of its flux


class FluxAnalysis(Analysis):
    """The pathways behind a table of fluxes. It also has all that `Analysis` has.

    Attributes
    ----------
    opened
        The changes to each sample's medium, as from `needed_uptakes`.
    bounds
        Each sample's own bounds: those that were given, and those opened. `net` allows whatever
        any sample may do.
    """

    def _prepare(self) -> pd.DataFrame:
        if self.choices.scale != "auto":
            raise InputError("`scale=` applies to gene expression, but the table holds fluxes.")
        X = self.experiment.table.copy()
        X.attrs = {}
        if not self.choices.same_units:
            refuse_mixed_units(X)
        self.bounds, self.opened = open_medium(self.experiment)
        self.net = widest(self.net, self.bounds, X.index)
        return X

    def _findings(self) -> Iterator[Finding]:
        yield from super()._findings()
        if forbidden := contradicted(self.experiment):
            detail = f"The bounds that you gave forbid the measured flux of {examples(forbidden)}."
            yield "bounds", "warning", f"{detail} Do they name the right sample?"
        if self.opened:
            detail = describe_uptakes(self.opened, self.experiment.net, len(self.X))
            yield "uptakes", "warning", detail

    @cached_property
    def check(self) -> InputCheck:
        """What `check_input` finds, with the uptakes that were opened and the misfits."""
        findings = self._check.findings.copy()
        findings.loc[len(findings)] = self._fit()
        return replace(self._check, findings=findings)

    def _fit(self) -> Finding:
        flipped = self._check.doubtful_signs.index
        wrong = self.misfits[~self.misfits["reaction"].isin(flipped)]
        X = self.X.drop(columns=flipped)
        other = "" if flipped.empty else "other "
        if wrong.empty:
            return "fit", "ok", f"Every {other}measurement fits a steady state of the model."
        reactions, samples = (wrong[side].value_counts() for side in ("reaction", "sample"))
        detail = (
            f"Of {X.count().sum():,} {other}measurements, {len(wrong):,} cannot be fitted by any "
            f"steady state of the model: in {examples(reactions.index)}."
        )
        if len(self._contradictory):
            detail += f" Over half the samples contradict {examples(self._contradictory)}."
        if len(odd := samples.index[samples > X.count(axis=1)[samples.index] / 2]):
            detail += f" Over half the values of {examples(odd)} misfit."
        return "fit", "warning" if len(self._contradictory) or len(odd) else "note", detail

    @cached_property
    def _contradictory(self) -> pd.Index:
        """Noise makes a stray misfit here and there. A faulty assay misfits in most samples."""
        counts = self.misfits["reaction"].value_counts()
        most = counts.index[counts > (self.X.count()[counts.index] / 2).clip(lower=1)]
        return most.difference(self._check.doubtful_signs.index, sort=False)

    @cached_property
    def set_aside(self) -> pd.Index:
        """The reactions that the pathways ignore: those that seem flipped, or mostly misfit.

        Least squares would invent pathways to meet them. If over a third of the reactions misfit,
        the rest cannot outvote them, and they stay.
        """
        few = 3 * len(self._contradictory) <= self.X.shape[1]
        return self._check.doubtful_signs.index.append(self._contradictory[: None if few else 0])

    def _without(self, reactions: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """X and its deviations, less some reactions."""
        X = self.X.drop(columns=reactions)
        return X, None if self.deviations is None else self.deviations[X.columns]

    @property
    def settings(self) -> dict[str, Any]:
        """The inputs and the choices, as a methods section would give them."""
        how = "as asked" if self.choices.n_pathways else "chosen from the data"
        return super().settings | {
            "λ": f"{self.main.lam_:.3g}".replace("inf", "infinite: exact balance"),
            "set aside for the pathways": ", ".join(self.set_aside) or "none",
            "pathways found": f"{len(self.pathways)}, by PEMA; the number was {how}",
        }

    @cached_property
    def _pema(self) -> PEMA:
        X, deviations = self._without(self.set_aside)
        net = self.experiment.net.with_bounds(dict.fromkeys(self._never_made(), (0, 0)))
        pema = PEMA(net, self.choices.n_pathways or "auto")
        try:
            return pema.fit(X, deviations=deviations, bounds=self.bounds)
        except InputError as error:  # no pathway can run, and the check may know why
            warned = self._check.findings.query("status == 'warning'")["detail"]
            raise type(error)(" ".join([str(error), *warned])) from None

    def _never_made(self) -> pd.Index:
        """The exchanges of products that were looked for and not found, and that no cell needs.

        To least squares, a little of one would be a cheap way to fit the large fluxes.
        """
        sizes, (species, made) = self.X.abs().max(), exchange_matrix(self.net)
        outward = made.sum(axis=0) * (made[species == BIOMASS].sum(axis=0) == 0)
        idle = (self.completed * outward).min().eq(0) & (outward != 0)
        return sizes.index[(sizes < TRACE * sizes.max()) & idle[sizes.index]]

    @cached_property
    def completed(self) -> pd.DataFrame:
        """Samples × all reactions: the simplest steady state that fits each sample."""
        X, deviations = self._without(self._check.doubtful_signs.index)
        fluxes = complete_fluxes(self.experiment.net, X, deviations, bounds=self.bounds)
        return fluxes.where(X.notna().any(axis=1), axis=0)

    @cached_property
    def misfits(self) -> pd.DataFrame:
        """The measurements that lie over 3 standard deviations from `completed`, worst first."""
        sizes = misfits(self.net, self.X, self.completed, self.deviations)
        rows, columns = np.nonzero(sizes.abs().to_numpy() > MISFIT)
        table = pd.DataFrame({"sample": sizes.index[rows], "reaction": sizes.columns[columns]})
        for name, values in {"measured": self.X, "fitted": self.completed, "misfit": sizes}.items():
            table[name] = values[sizes.columns].to_numpy()[rows, columns]
        return table.sort_values("misfit", key=abs, ascending=False, ignore_index=True)

    @cached_property
    def _mixture(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """PEMA's weights and modes, most used first, and scaled to an uptake of 1."""
        modes, weights = self._pema.loadings_, self._pema.transform(*self._without(self.set_aside))
        sizes = main_conversions(modes, self.net)
        sizes.loc[:, matches(OXYGEN, sizes.columns)] *= 1e-9  # a substrate only for want of others
        made = conversions(modes, self.net).to_numpy()
        taken = -made[np.arange(len(modes)), sizes.to_numpy().argmin(axis=1)]
        taken[taken <= 0] = 1.0
        modes = modes.div(taken, axis=0)
        weights = pd.DataFrame(weights * taken, self.X.index, modes.index)
        order = self._shares(weights, modes).mean().sort_values(ascending=False).index
        return weights[order], modes.loc[order]

    @cached_property
    def pathways(self) -> pd.DataFrame:
        """Pathways × all reactions: elementary modes, each taking up 1 of its main substrate."""
        modes = self._mixture[1]
        # A route is best told by what was measured, since the rest of it is a guess.
        known = modes.columns.isin(self.X.columns) | (abs(exchange_matrix(self.net)[1]).sum(0) > 0)
        names = name_modes(modes * known, self.net)
        alike = names.str.partition(": ").get_level_values(2).duplicated(keep=False)
        return modes.set_axis(names.where(~alike, name_modes(modes, self.net)).rename("pathway"))

    @cached_property
    def inferred(self) -> pd.Index:
        """The pathways' main products whose release was not measured."""
        measured = self.net.reactions.isin(self.X.columns.drop(self.set_aside))
        seen = abs(exchange_matrix(self.net)[1]) @ measured > 0
        made = (main_conversions(self.pathways, self.net) > 0).any()
        return made.index[made & ~seen]

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Samples × pathways: the uptake of its substrate that each accounts for, in X's units."""
        return self._mixture[0].set_axis(self.pathways.index, axis=1)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """Samples × pathways: each one's share of the flux through the measured reactions."""
        return self._shares(self.weights, self.pathways)

    def _shares(self, weights: pd.DataFrame, modes: pd.DataFrame) -> pd.DataFrame:
        flux = weights * modes[self.X.columns.drop(self.set_aside)].abs().sum(axis=1)
        return flux.div(flux.sum(axis=1), axis=0)

    @cached_property
    def unexplained(self) -> pd.DataFrame:
        """What the pathways leave of each measurement that was not set aside."""
        X = self.X.drop(columns=self.set_aside)
        return X - self.weights @ self.pathways[X.columns]

    @cached_property
    def explained(self) -> pd.Series:
        """The share of ‖X‖² that the ``pathways`` explain, and ``one profile`` as a baseline.

        That is the mean of the samples, scaled to fit each.
        """
        X = self.X[self.unexplained.columns]
        profile = X * 0 + X.mean()
        sizes = ((X * profile).sum(axis=1) / (profile**2).sum(axis=1)).fillna(0).clip(lower=0)
        left = {"pathways": self.unexplained, "one profile": X - profile.mul(sizes, axis=0)}
        return 1 - pd.Series({key: _squares(rest) for key, rest in left.items()}) / _squares(X)

    @cached_property
    def overview(self) -> pd.DataFrame:
        """A row for each pathway: its use, how firm it is, and the atoms that go in and out.

        ``share`` is the mean of `shares`, and ``samples`` counts those in which it passes 5%.
        ``firm conversion`` and ``firm route`` are PEMA's ``stability_``.
        """
        use = pd.DataFrame({"share": self.shares.mean(), "samples": (self.shares > USED).sum()})
        firmness = self._pema.stability_.loc[self._mixture[1].index].add_prefix("firm ")
        firmness.index = use.index
        return use.join([firmness, element_balance(self.pathways, self.net)]).rename_axis("pathway")

    @cached_property
    def set_fluxes(self) -> pd.DataFrame:
        """Samples × `sets`: the mean size of the completed fluxes, over the reactions that run.

        A gene stands for the reactions in whose rules it occurs.
        """
        running = self.completed.loc[:, self.completed.any()].abs()
        names = {key: {key, *genes_in([self.net.rules[key]])} for key in running}
        members = {
            name: [key for key in running if not names[key].isdisjoint(ids)]
            for name, ids in self.sets.items()
        }
        means = {name: running[keys].mean(axis=1) for name, keys in members.items() if keys}
        return pd.DataFrame(means, self.X.index)

    @cached_property
    def comparison(self) -> pd.DataFrame | None:
        """`compare_groups` for the ``pathway`` weights, the ``set`` fluxes and each ``reaction``.

        The rows are indexed by the comparison, by that kind, and by name. All count together
        toward ``q``, which is never below twice the chance that shuffled labels do as well.
        ``attrs["notes"]`` says what could not be tested.
        """
        if self.groups is None:
            return None
        kinds = {"pathway": self.weights, "set": self.set_fluxes, "reaction": self.X}
        values = pd.concat(kinds, axis=1)
        flat = values.set_axis(range(values.shape[1]), axis=1)
        tables = {key: estimate_effects(flat, labels) for key, labels in self.contrasts.items()}
        notes = [t.attrs["notes"][0] for t in tables.values() if t.attrs["too few"]]
        table = pd.concat({key: t.set_axis(values.columns) for key, t in tables.items()})
        # Few samples in clusters are far from normal, and can pass a t test by luck. The
        # report allows 5% of false findings, and `strength` takes the other half.
        floor = 2 * chance_of_grouping(values, self.groups)
        table["q"] = false_discovery_rate(table["p"].to_numpy()).clip(min(floor, 1))
        table.attrs = {"notes": notes}
        return table.rename_axis(["comparison", "kind", "name"])

    @cached_property
    def methods(self) -> dict[str, Any]:
        """The fitted PMFA or SPMFA, PCA and GMF, by name."""
        # Any finite λ lets a component leak, and thousands of small leaks create mass.
        size, lam = self.n_components, np.inf if self.choices.lam == "auto" else self.choices.lam
        main = (SPMFA if self.X.shape[1] >= SPARSE_FROM else PMFA)(self.net, size, lam)
        methods = main, PCA(size), GMF(self.net, size, lam)
        return {type(m).__name__: m.fit(self.X, deviations=self.deviations) for m in methods}

    def trends(self, component: int) -> pd.DataFrame:
        """How each measured flux goes with a component's score, the largest change first.

        The ``trend`` is read from the ``correlation``, and not from the ``loading``: a loading must
        respect its reaction's direction, so it cannot show an irreversible flux that falls. A flux
        that is negative throughout, such as an uptake, ``rises`` if it becomes more negative. One
        that runs both ways ``shifts forward`` or ``backward``.
        """
        X, r = self.X, self.correlations[component].dropna()
        # A small value of the other sign is noise, and no change of direction.
        both = np.minimum(X.max(), -X.min()) > 0.1 * X.abs().max()
        both &= X.columns.isin(self.net.reactions[self.net.reversible])
        trend = pd.Series(np.where(r * X.sum()[r.index] > 0, "rises", "falls"), r.index)
        trend = trend.mask(both[r.index], np.where(r > 0, "shifts forward", "shifts backward"))
        trend = trend.where(r.abs() >= CLEAR, "unclear")
        table = pd.DataFrame({"trend": trend, "correlation": r})
        table["loading"] = self.loadings.loc[component]
        return table.loc[(r.abs() * X.std()[r.index]).sort_values(ascending=False).index]

    @cached_property
    def activity(self) -> ModeActivity | None:
        """`ModeActivity`, fitted on `listed_modes` if there are any, and not too many."""
        if self.listed_modes is None:
            return None
        X, deviations = self._without(self.set_aside)
        try:
            return ModeActivity(self.listed_modes).fit(X, deviations=deviations)
        except LimitError as error:
            self.notes.append(f"The listed modes were not ranked. {error}")
            return None


def _squares(table: pd.DataFrame) -> float:
    return float(np.nansum(table.to_numpy() ** 2))
