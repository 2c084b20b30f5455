"""Checking a network, data and modes against each other before any analysis."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from emlib.analysis.balance import blocked_reactions, dead_ends, residuals
from emlib.errors import check_choice, counted, examples
from emlib.network.align import align, align_samples, measured_columns, sample_labels
from emlib.network.model import Network
from emlib.network.rules import parse_rules
from emlib.network.steady.diagnosis import flipped_signs

IMBALANCE = 0.05  # as a share of the flux through a metabolite, or through all of them
GROSS_IMBALANCE = 0.25  # of a sample's flux: more than measurements usually miss by
STANDS_OUT = 8  # times the median metabolite's imbalance; noise alone reaches about half of that
MODE_TOLERANCE = 1e-3  # as a share of a mode's largest flux; it allows for rounding
_TRACE = 0.03  # of a typical sample's largest flux: noise gives as much to an idle reaction
_ROUNDING = 1e-3  # fluxes below this share of a sample's largest count as zero

Finding = tuple[str, str, str]


@dataclass(repr=False)
class InputCheck:
    """What `check_input` found. A field is empty if there is nothing to report or to check.

    Attributes
    ----------
    findings
        A row for each ``check``, with its ``status`` (ok, note or warning) and a ``detail``.
    coverage
        For each sample, the share of the network's reactions that have a value.
    gaps
        The ``sample`` and ``reaction`` of each empty cell, among the reactions that have values.
    constant
        The value of each reaction that is the same in every sample.
    blocked
        For each reaction that cannot carry flux: the ``reason`` (bounds, dead end or steady
        state), and whether the data show it to be ``active`` all the same.
    dead_ends
        The metabolites that some reaction makes or uses, and no other can balance.
    broken_rules
        For each reaction whose gene rule cannot be read, why not.
    against_direction
        The ``reaction``, ``sample`` and ``value`` of each flux that runs against its bounds.
    imbalance
        For each sample, Σ|S v| as a share of Σ|S||v| over the balances that can be checked,
        after giving the unmeasured reactions the values that fit best. NaN if none can be.
    unbalanced
        That share for each metabolite at which it passes 5%, over all samples.
    doubtful_signs
        The reactions whose sign seems flipped, as from `flipped_signs`.
    mode_violations
        Modes × metabolites: S e, for the modes and metabolites at which it is not zero.
    """

    findings: pd.DataFrame = field(default_factory=pd.DataFrame)
    coverage: pd.Series = field(default_factory=pd.Series)
    gaps: pd.DataFrame = field(default_factory=pd.DataFrame)
    constant: pd.Series = field(default_factory=pd.Series)
    blocked: pd.DataFrame = field(default_factory=pd.DataFrame)
    dead_ends: list[str] = field(default_factory=list)
    broken_rules: dict[str, str] = field(default_factory=dict)
    against_direction: pd.DataFrame = field(default_factory=pd.DataFrame)
    imbalance: pd.Series = field(default_factory=pd.Series)
    unbalanced: pd.Series = field(default_factory=pd.Series)
    doubtful_signs: pd.Series = field(default_factory=pd.Series)
    mode_violations: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return "\n".join(
            textwrap.fill(f"{status:8} {check}: {detail}", 100, subsequent_indent=" " * 9)
            for check, status, detail in self.findings.itertuples(index=False)
        )


def check_input(
    net: Network,
    X: Any = None,
    modes: Any = None,
    deviations: Any = None,
    kind: str = "flux",
) -> InputCheck:
    """Look for the faults that would mislead an analysis.

    Blocked reactions are found by following dead ends and then, if at most 30,000 reactions
    remain, exactly by linear programming. Only the signs of the bounds count.

    Parameters
    ----------
    net
        The network.
    X
        Samples × reactions, with NaN or no column where nothing was measured.
    modes
        Modes × reactions. They must balance to within a thousandth of their largest flux.
    deviations
        Standard deviations, shaped like X. What lies within three of them is no fault.
    kind
        ``"flux"``, or ``"expression"`` if X comes from `map_expression`. Expression has no
        direction and obeys no balance, so those checks are left out.

    Examples
    --------
    >>> import pandas as pd
    >>> import emlib
    >>> net = emlib.Network.from_equations(["uptake: -> A", "enzyme: A -> B", "export: B ->"])
    >>> X = pd.DataFrame({"uptake": [1.0, 2.0], "export": [1.0, -2.0]}, ["early", "late"])
    >>> check = emlib.check_input(net, X)
    >>> check.against_direction
      reaction sample  value
    0   export   late   -2.0
    >>> check.imbalance.round(3).to_dict()
    {'early': 0.0, 'late': 1.0}
    """
    check_choice("kind", kind, "flux", "expression")
    check, findings = InputCheck(), list[Finding]()
    active = np.zeros(len(net.reactions), bool)
    if X is not None:
        values, spread = align_samples(X, deviations if kind == "flux" else None, net.reactions)
        data = pd.DataFrame(values, sample_labels(X), net.reactions, copy=False)
        findings += _coverage(check, data)
        if kind == "flux":
            spread = np.zeros(data.shape) if spread is None else np.nan_to_num(spread)
            sizes = data.abs().fillna(0).to_numpy()
            noise = np.maximum(3 * spread, _ROUNDING * sizes.max(axis=1, keepdims=True))
            active = (sizes > noise.clip(_TRACE * np.median(sizes.max(axis=1)))).any(axis=0)
            findings += _directions(check, net, data.where(sizes > noise))
            findings += _balances(check, net, data, spread)
            findings += _signs(check, net, X, deviations)
    findings += _blocked(check, net, pd.Series(active, net.reactions))
    findings += _model(check, net, kind)
    if modes is not None:
        findings += _modes(check, net, modes)
    check.findings = pd.DataFrame(findings, columns=["check", "status", "detail"])
    return check


def _coverage(check: InputCheck, data: pd.DataFrame) -> Iterator[Finding]:
    check.coverage = data.notna().mean(axis=1).rename("coverage")
    measured = data.loc[:, measured_columns(data.to_numpy())]
    detail = f"{measured.shape[1]:,} of {counted(data.columns, 'reaction')} have values"
    detail += f", in {counted(data, 'sample')}."
    if (check.coverage < 1).any():
        detail += " What was not measured is treated as unknown, not as zero."
    yield "coverage", "note" if (check.coverage < 1).any() else "ok", detail
    yield from _gaps(check, measured.isna())
    check.constant = measured.max()[measured.max() == measured.min()].rename("value")
    if check.constant.empty:
        yield "constant reactions", "ok", "Every measured reaction varies between samples."
    else:
        status = "warning" if len(check.constant) == measured.shape[1] else "note"
        detail = f"No variance comes from {counted(check.constant, 'reaction')} with one value"
        detail += f" throughout: {examples(check.constant.index)}."
        yield "constant reactions", status, detail


def _gaps(check: InputCheck, empty: pd.DataFrame) -> Iterator[Finding]:
    rows, columns = np.nonzero(empty.to_numpy())
    check.gaps = pd.DataFrame({"sample": empty.index[rows], "reaction": empty.columns[columns]})
    if not len(rows):
        return
    samples, reactions = (check.gaps[side].value_counts().index for side in check.gaps)
    detail = (
        f"Of {empty.size:,} cells, {len(rows):,} {'is' if len(rows) == 1 else 'are'} empty: in "
        f"{examples(samples)}, for {examples(reactions)}."
    )
    shares = empty.mean(axis=1)
    if len(blank := shares.index[shares == 1]):
        detail += f" There is no value at all for {examples(blank)}."
    if len(thin := shares.index[(shares > 0.5) & (shares < 1)]):
        detail += f" Over half of the values are missing for {examples(thin)}."
    yield "gaps", "warning" if len(blank) or len(thin) else "note", detail


def _directions(check: InputCheck, net: Network, data: pd.DataFrame) -> Iterator[Finding]:
    values = data.to_numpy()
    columns, rows = np.nonzero((((values > 0) & ~net.forward) | ((values < 0) & ~net.backward)).T)
    places = {"reaction": data.columns[columns], "sample": data.index[rows]}
    check.against_direction = wrong = pd.DataFrame(places).assign(value=values[rows, columns])
    if wrong.empty:
        yield "directions", "ok", "Every flux runs in a direction that the model allows."
        return
    shares = wrong["value"].abs() / data.abs().max(axis=1).to_numpy()[rows]
    reactions = wrong["reaction"][shares.sort_values(ascending=False).index].unique()
    reaction, sample, value = wrong.loc[shares.idxmax()]
    status = "warning" if shares.max() > IMBALANCE else "note"
    advice = "Check the signs and the model's bounds."
    yield "directions", status, (
        f"The model forbids the direction of {counted(wrong, 'value')}, for {examples(reactions)}. "
        f"The clearest is {value:.4g} for {reaction!r} in {str(sample)!r}. "
        + (advice if status == "warning" else "All are small, and may be noise.")
    )  # fmt: skip


def _balances(
    check: InputCheck, net: Network, data: pd.DataFrame, spread: np.ndarray
) -> Iterator[Finding]:
    S, values = net.stoichiometry, data.to_numpy()
    excess = pd.DataFrame(np.abs(residuals(net, values)), data.index, net.metabolites)
    # A metabolite between unmeasured reactions has no measured flux, but may share in the excess.
    turnover = np.maximum(excess, np.abs(np.nan_to_num(values)) @ abs(S.T))
    imbalance = excess.sum(axis=1, min_count=1) / turnover.sum(axis=1).clip(1e-300)
    check.imbalance = imbalance.rename("imbalance")
    rounding = _ROUNDING * data.abs().max(axis=1).to_numpy()[:, None]
    error = np.where(excess.notna(), np.sqrt(spread**2 @ S.power(2).T), 0)
    # Unmeasured reactions pass one metabolite's error on to the next.
    error = np.where(np.isnan(values) @ abs(S.T) > 0, error.max(1, initial=0)[:, None], error)
    clear = excess > np.maximum(3 * error, rounding)
    shares = excess[clear].sum() / turnover.sum()
    check.unbalanced = shares[shares > IMBALANCE].sort_values(ascending=False).rename("imbalance")
    checked = excess.columns[excess.notna().any()]
    if checked.empty:
        yield "balance", "note", "Too few reactions were measured to check any balance."
        return
    detail = (
        f"At the {counted(checked, 'metabolite')} that can be checked, production and use "
        f"differ by up to {imbalance.max():.1%} of a sample's flux"
    )
    # Noise unbalances every metabolite a little. A fault unbalances a few, or one sample.
    sizes = excess.mean() / np.sqrt(S.power(2).sum(axis=1)).clip(1e-300)
    odd = [m for m in check.unbalanced.index if sizes[m] > STANDS_OUT * sizes.median()]
    if check.unbalanced.empty:
        yield "balance", "ok", f"{detail}."
    elif odd or imbalance.max() > GROSS_IMBALANCE:
        yield "balance", "warning", (
            f"{detail}, in {str(imbalance.idxmax())!r}. Furthest out of balance: "
            f"{examples(odd or check.unbalanced.index, 6)}. "
            "The cause may be a faulty measurement, a wrong sign, or a fault in the model."
        )  # fmt: skip
    else:
        yield "balance", "note", f"{detail}. None stands out, so this looks like noise."


def _signs(check: InputCheck, net: Network, X: Any, deviations: Any) -> Iterator[Finding]:
    check.doubtful_signs = signs = flipped_signs(net, X, deviations)
    if not signs.empty:
        yield "signs", "warning", (
            f"The sign seems flipped for {examples(signs.index, 6)}: the other measurements "
            "predict the same flux in the opposite direction. Compare the model's equation with "
            f"yours. To flip it, use `rename=` to map your id to -{signs.index[0]}."
        )  # fmt: skip


def _blocked(check: InputCheck, net: Network, active: pd.Series) -> Iterator[Finding]:
    reasons, complete = blocked_reactions(net)
    check.blocked = reasons.to_frame().assign(active=active[reasons.index])
    check.dead_ends = dead_ends(net)
    if reasons.empty:
        detail = "can carry flux at steady state" if complete else "is free of dead ends"
        yield "blocked reactions", "ok", f"Every reaction {detail}."
        return
    detail = (
        f"{'' if complete else 'At least '}{len(reasons):,} of {len(net.reactions):,} reactions "
        "cannot carry flux at steady state within the model's bounds"
    )
    ends = f" Dead ends, which no reaction balances: {examples(check.dead_ends, 6)}."
    ends = ends if check.dead_ends else ""
    if len(used := reasons.index[check.blocked["active"]]):
        detail += f", yet the data show flux through {examples(used)}. Is an uptake closed"
        yield "blocked reactions", "warning", f"{detail}, or a coefficient wrong?{ends}"
    else:
        status = "warning" if 2 * len(reasons) > len(net.reactions) else "note"
        yield "blocked reactions", status, f"{detail}: {examples(reasons.index, 6)}.{ends}"


def _model(check: InputCheck, net: Network, kind: str) -> Iterator[Finding]:
    if net.notes:
        yield "model", "note", " ".join(net.notes)
    check.broken_rules = broken = parse_rules(net.rules)[1]
    if broken:
        yield "gene rules", "warning" if kind == "expression" else "note", (
            f"The gene rule of {examples(broken)} cannot be read, so no expression is mapped "
            f"there. The fault in {next(iter(broken))!r}: {next(iter(broken.values()))}"
        )  # fmt: skip


def _modes(check: InputCheck, net: Network, modes: Any) -> Iterator[Finding]:
    values = np.nan_to_num(align(modes, net.reactions, "modes"), copy=False)
    labels = sample_labels(modes)
    tolerance = MODE_TOLERANCE * np.abs(values).max(axis=1, keepdims=True)
    excess = values @ net.stoichiometry.T
    wrong = np.abs(excess) > tolerance
    rows, columns = wrong.any(axis=1), wrong.any(axis=0)
    check.mode_violations = found = pd.DataFrame(
        np.where(wrong[rows], excess[rows], 0)[:, columns], labels[rows], net.metabolites[columns]
    )
    faults = []
    if not found.empty:
        worst = found.abs().max().sort_values(ascending=False)
        faults.append(
            f"The balances fail for {len(found):,} of {counted(values, 'mode')}, by up to "
            f"{worst.iloc[0]:.2g}, at {examples(worst.index, 6)}."
        )
    forbidden = ((values > tolerance) & ~net.forward) | ((values < -tolerance) & ~net.backward)
    if len(reactions := net.reactions[forbidden.any(axis=0)]):
        faults.append(f"Some modes run {examples(reactions)} against the model's bounds.")
    if faults:
        yield "modes", "warning", f"{' '.join(faults)} Either the model or the modes are wrong."
    else:
        yield "modes", "ok", f"The {counted(values, 'mode')} obey the balances and the directions."
