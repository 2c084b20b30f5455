"""What the analyses of fluxes and of expression have in common."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from emlib.analysis.check import Finding, InputCheck, check_input
from emlib.analysis.experiment import Experiment
from emlib.analysis.strength import correlations, strength
from emlib.errors import InputError, LimitError, check_choice, check_number, check_whole, examples
from emlib.evaluation.components import describe, subsystems_of
from emlib.network.modes import elementary_modes
from emlib.network.scales import SCALES

MOST_GROUPS = 12
MOST_MODES = 200_000


@dataclass(frozen=True)
class Choices:
    """The options of `run_analysis` that are not inputs."""

    scale: str
    same_units: bool
    compare: str | None
    n_pathways: int | None
    n_components: int | None
    lam: float | str

    def __post_init__(self) -> None:
        for name in "n_pathways", "n_components":
            if (size := getattr(self, name)) is not None:
                check_whole(f"`{name}=`", size)
        check_number("`lam=`", self.lam, 0, np.inf, "auto", "1se", "min")
        check_choice("`scale=`", self.scale, *SCALES)


class Analysis:
    """One experiment, checked and prepared. Each result is computed when it is first asked for.

    Attributes
    ----------
    experiment
        The inputs as they were read, with ``left_out``: each id and heading that was not used.
    net, samples
        The network and the sample sheet.
    X
        Samples × reactions: the values that are fitted.
    groups
        The column of the sample sheet that `compare` named, or None.
    notes
        What was assumed along the way, in sentences.
    """

    def __init__(self, experiment: Experiment, choices: Choices) -> None:
        self.experiment, self.choices = experiment, choices
        self.net, self.samples = experiment.net, experiment.samples
        self.deviations = experiment.deviations
        self.notes: list[str] = []
        self.groups = self._find_groups(choices.compare)
        self.X = self._prepare()
        most = min(int(self.X.notna().any(axis=1).sum()) - 1, self.X.shape[1])
        self.n_components = choices.n_components or min(3, most)
        check_whole("`n_components=`", self.n_components, most, " for this table")

    def _prepare(self) -> pd.DataFrame:
        """Samples × reactions, from the table as it was read."""
        raise NotImplementedError

    @cached_property
    def methods(self) -> dict[str, Any]:
        """The fitted estimators of components, by name. The results below are the first one's."""
        raise NotImplementedError

    @property
    def independent(self) -> pd.DataFrame:
        """Samples × the measurements that noise would leave unrelated."""
        return self.X

    def _find_groups(self, column: str | None) -> pd.Series | None:
        if column is None:
            return None
        if not isinstance(column, Hashable) or column not in self.samples:
            held = f"It has {examples(self.samples, 8)}."
            advice = held if self.samples.shape[1] else "Give one with `samples=`."
            raise InputError(
                f"`compare=` needs a sample sheet with the column {column!r}. {advice}"
            )
        labels = self.samples[column]
        most = np.inf if pd.api.types.is_numeric_dtype(labels) else MOST_GROUPS
        if not 2 <= labels.nunique() <= most:
            raise InputError(
                f"`compare=` needs numbers or 2 to {MOST_GROUPS} groups, but {column!r} holds "
                f"{examples(labels.dropna().unique()) or 'nothing'}."
            )
        return labels

    @cached_property
    def sets(self) -> dict[str, list[str]]:
        """Each set's genes or reactions: those given as `pathways`, or the model's subsystems."""
        if self.experiment.pathways is not None:
            return self.experiment.pathways
        named = subsystems_of(self.net, self.net.reactions)
        return {name: list(members.index) for name, members in named.groupby(named)}

    @property
    def contrasts(self) -> dict[str, pd.Series]:
        """The labels of each comparison, by its title. Each group is compared with the first."""
        if (labels := self.groups) is None:
            return {}
        levels = labels.dropna()
        numeric = pd.api.types.is_numeric_dtype(labels)
        if numeric and levels.nunique() > 2:
            return {str(labels.name): labels}
        if numeric or labels.dtype == "category":
            levels = levels.sort_values()
        first, *others = levels.unique()
        pairs = {other: _only(labels, first, other) for other in others}
        title = (
            "{name} {0:g} against {1:g}" if numeric and labels.dtype != bool else "{0} against {1}"
        )
        return {title.format(other, first, name=labels.name): pair for other, pair in pairs.items()}

    @cached_property
    def check(self) -> InputCheck:
        """What `check_input` finds, with what the readers and the preparation noticed."""
        return self._check

    @cached_property
    def _check(self) -> InputCheck:
        given = self.experiment
        check = check_input(self.net, self.X, given.modes, self.deviations, given.kind)
        rows = [*self._findings(), *check.findings.itertuples(index=False, name=None)]
        check.findings = pd.DataFrame(rows, columns=check.findings.columns)
        return check

    def _findings(self) -> Iterator[Finding]:
        given = self.experiment
        status = "note" if len(given.left_out) or given.notes else "ok"
        yield "table", status, " ".join([given.summary, *given.notes])

    @property
    def settings(self) -> dict[str, Any]:
        """The inputs and the choices, as a methods section would give them."""
        given, attrs = self.experiment, self.experiment.table.attrs
        limits = [
            f"{reaction} from {lower:g} to {upper:g}" + ("" if sample is None else f" in {sample}")
            for sample, bounds in given.bounds.items()
            for reaction, (lower, upper) in bounds.items()
        ]
        return given.sources | {
            "kind": given.kind,
            "renamed": ", ".join(f"{a} → {b}" for a, b in attrs["renamed"].items()) or "none",
            "signs flipped": ", ".join(attrs["flipped"]) or "none",
            "bounds set": "; ".join(limits) or "none",
            "weighted by deviations": "no" if self.deviations is None else "yes",
            "compared": self.choices.compare or "nothing",
            "components": f"{self.n_components}, by {next(iter(self.methods))}",
        }

    @cached_property
    def variance(self) -> pd.DataFrame:
        """Each method's share of the variance, and its first component's balance and size."""
        found = {name: fit.loadings_ for name, fit in self.methods.items()}
        found[next(iter(found))] = self.loadings
        rows = {name: describe(W, self.X, self.net, self.deviations) for name, W in found.items()}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
        return table.drop(columns=["adjusted variance", "l1 norm"])

    @property
    def main(self) -> Any:
        """The first of `methods`."""
        return next(iter(self.methods.values()))

    @property
    def loadings(self) -> pd.DataFrame:
        """Components × reactions."""
        return self.main.loadings_

    def scores_of(self, method: Any) -> pd.DataFrame:
        """Samples × components, for one of `methods`."""
        scores = method.transform(self.X, deviations=self.deviations)
        return pd.DataFrame(scores, self.X.index, method.loadings_.index)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Samples × components."""
        return self.scores_of(self.main)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """Measured reactions × components: each reaction's correlation with the scores."""
        return correlations(self.X, self.scores)

    @cached_property
    def strength(self) -> pd.DataFrame:
        """For each component, its ``signal``, the ``noise`` level and if it is ``above noise``."""
        return strength(self.independent, self.scores)

    @cached_property
    def listed_modes(self) -> pd.DataFrame | None:
        """The modes that were given, or else all of the network's if it has at most 200,000."""
        if self.experiment.modes is not None:
            return self.experiment.modes
        try:
            modes = elementary_modes(self.net, max_modes=MOST_MODES)
        except LimitError:
            return None
        except InputError as error:
            self.notes.append(f"The network's modes were not listed. {error}")
            return None
        return modes if len(modes) else None


def _only(labels: pd.Series, *groups: Any) -> pd.Series:
    """The labels as these categories, in this order. The others become empty."""
    return labels.where(labels.isin(groups)).astype(pd.CategoricalDtype(list(groups)))
