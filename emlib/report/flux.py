"""The parts of the report on fluxes. Each shows results of a `FluxAnalysis`."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from emlib import plots
from emlib.analysis.fluxes import MISFIT, USED, FluxAnalysis
from emlib.errors import counted
from emlib.evaluation import leading_reactions
from emlib.io.escher import write_escher
from emlib.network.naming import conversions, element_balance, main_conversions
from emlib.plots.shares import COLOURS, MOST_NAMED, stacked_shares
from emlib.report import page, sections

MOST_DRAWN = 12
MOST_UNFOLDED = 3
FIRM = 0.8  # the share of resamples that find a pathway again
FEWEST_TO_RESAMPLE = 4
POOR = 0.9  # of ‖X‖²
FOUND = 0.05  # the false discovery rate


def answer(analysis: FluxAnalysis) -> None:
    """The result, in a few sentences."""
    overview, explained = analysis.overview, analysis.explained
    first, firm = overview.index[0], overview.index[overview["firm conversion"] >= FIRM]
    verb = "explains" if len(overview) == 1 else "explain"
    sentences = [
        f"**{counted(overview, 'pathway')} {verb} "
        f"{_share(explained['pathways'])} of the measured fluxes**, where one average profile "
        f"explains {_share(explained['one profile'])}."
    ]
    if len(aside := analysis.set_aside):
        sentences.append(f"That leaves aside {page.listing(aside, 4)}: see the warnings.")
    if explained["pathways"] < POOR:
        sentences.append("The fit is poor, so take the pathways as a sketch at most.")
    sentences.append(
        f"The most used is **{page.plain(_title(first))}**, with "
        f"{overview['share'][first]:.0%} of the flux."
    )
    if len(inferred := analysis.inferred):
        sentences.append(f"The release of {page.listing(inferred, 4)} is inferred, not measured.")
    if len(analysis.X) < FEWEST_TO_RESAMPLE:
        sentences.append("With so few samples, other pathways may well fit too.")
    elif firm.empty:
        sentences.append("None is firm under resampling: others would fit about as well.")
    else:
        which = "every pathway" if len(firm) == len(overview) else f"{_pathways(firm)} only"
        sentences.append(f"The substrates and products are firm under resampling for {which}.")
    fit = analysis.check.findings.set_index("check").loc["fit"]
    paragraphs = [" ".join(sentences), *_differences(analysis)]
    if fit["status"] != "warning" and aside.empty:  # or else a warning tells of them
        paragraphs.append(_misfits(analysis))
    sections.headline(paragraphs)


def _differences(analysis: FluxAnalysis) -> Iterator[str]:
    if (table := analysis.comparison) is None:
        return
    column, found = page.plain(analysis.choices.compare), table[table["q"] <= FOUND]
    if table["p"].isna().all():
        yield f"There are **too few samples** to test for differences by {column}."
    elif found.empty:
        yield f"**Nothing differs clearly by {column}**, at a false discovery rate of 5%."
    for title, rows in list(found.groupby("comparison", sort=False))[:3]:
        rows = rows.sort_values("p").reset_index()
        named = {kind: part["name"] for kind, part in rows.groupby("kind")}
        parts = [
            f"{way} flux through {_pathways(sorted(names, key=lambda name: int(_number(name))))}"
            for way, side in (("more", 1), ("less", -1))
            if len(names := rows["name"][(rows["kind"] == "pathway") & (rows["effect"] * side > 0)])
        ] or ["no single pathway differs clearly"]
        start = f"With higher {column}" if _is_covariate(analysis) else page.plain(title)
        paragraph = f"**{start}:** {'; '.join(parts)}."
        if (others := named.get("reaction", named.get("set"))) is not None:
            paragraph += f" The flux differs most clearly in {page.listing(others, 4)}."
        yield paragraph


def _is_covariate(analysis: FluxAnalysis) -> bool:
    return any(labels.dtype != "category" for labels in analysis.contrasts.values())


def _misfits(analysis: FluxAnalysis) -> str:
    wrong = analysis.misfits
    if wrong.empty:
        return "Every measurement fits a steady state of the model."
    return (
        f"Of {analysis.X.count().sum():,} measurements, {len(wrong):,} cannot be fitted by any "
        f"steady state, in {page.listing(wrong['reaction'].value_counts().index, 3)}."
    )


def _share(value: float) -> str:
    return f"{value:.1%}" if value < 0.9995 or value > 1 - 1e-9 else "over 99.9%"


def _number(name: str) -> str:
    return name.partition(": ")[0]


def _title(name: str) -> str:
    return name.partition(": ")[2]


def _pathways(names: Collection[str]) -> str:
    return f"{'pathways' if len(names) > 1 else 'pathway'} {page.listing(map(_number, names))}"


def use(analysis: FluxAnalysis) -> None:
    """How much of each pathway every sample uses."""
    shares, labels = analysis.shares.fillna(0), analysis.groups
    if len(shares) > MOST_NAMED:  # too many to name, so put like beside like
        shares = shares.iloc[np.lexsort([-shares.max(axis=1), shares.to_numpy().argmax(axis=1)])]
    if labels is not None:
        groups = pd.Series(labels.factorize()[0], labels.index)
        ranks = labels if _is_covariate(analysis) else groups
        shares = shares.loc[ranks[shares.index].sort_values(kind="stable").index]
    height = 0.8 + 0.17 * (len(shares) if len(shares) <= MOST_NAMED else 25)
    height += 0.19 * min(shares.shape[1], len(COLOURS) + 1)
    order = "" if labels is None else f", in order of {labels.name}"
    caption = f"Each pathway's share of the flux through the measured reactions, by sample{order}."
    with page.figure(caption, size=(5.6, height), name="pathway-use") as (ax,):
        stacked_shares(shares, labels, ax)


def pathways(analysis: FluxAnalysis) -> None:
    """The pathways side by side, then each one drawn."""
    modes, overview, net = analysis.pathways, analysis.overview, analysis.net
    shown, few = overview.iloc[:, :4].astype(object), len(analysis.X) < FEWEST_TO_RESAMPLE
    for column in "share", "firm conversion", "firm route":
        shown[column] = overview[column].map("{:.0%}".format)
    if few:
        shown[["firm conversion", "firm route"]] = "too few samples"
    page.table(
        shown,
        f"""Each pathway's mean share of the flux, and the samples in which that passes {USED:.0%}.
        Firmness is the share of resampled tables in which its net conversion is found again, and
        its route through the measured reactions too.""",
    )
    made = conversions(modes, net).where(main_conversions(modes, net) != 0, 0)
    if overview["C in"].isna().any():
        page.say("A carbon balance needs formulas, which the model lacks for some species.")
    for place, (name, mode) in enumerate(modes.head(MOST_DRAWN).iterrows()):
        row, users = overview.loc[name], analysis.shares[name].dropna().nlargest(3)
        page.say(f"### Pathway {page.plain(name)}")
        use = page.listing(f"{key} ({share:.0%})" for key, share in users.items() if share > 0.005)
        page.say(f"{_equation(made.loc[name])}. {_atoms(row)}", look="small")
        page.say(f"Most used by {use}. {'' if few else _firmness(row)}", look="small")
        caption = f"Pathway {place + 1}, drawn: the main route among {(mode != 0).sum()} reactions."
        folded = place >= MOST_UNFOLDED
        with page.figure(caption, name=f"pathway-{place + 1}", folded=folded) as (ax,):
            plots.pathway(mode, net, ax, resize=True)
    page.table(
        analysis.weights.rename(columns=_number).add_prefix("pathway "),
        "Each sample's uptake of substrate through each pathway, in the units of your table.",
        folded=True,
    )
    page.offer(
        overview, "Each pathway's use, firmness, and carbon and nitrogen.", "pathway-summary"
    )
    caption = "Each pathway's fluxes, for an uptake of 1 of its main substrate."
    page.offer(modes.T.assign(name=net.names, subsystem=net.subsystems), caption, "pathway-fluxes")
    caption = "Each sample's uptake of substrate through each pathway."
    page.offer(analysis.weights, caption, "pathway-weights")


def _equation(made: pd.Series) -> str:
    sides = (
        " + ".join(f"{plots.rounded(abs(n))} {page.plain(name)}" for name, n in side.items())
        for side in (made[made < 0], made[made > 0])
    )
    return "**Net conversion:** " + " → ".join(side or "nothing" for side in sides)


def _atoms(row: pd.Series) -> str:
    sentences = [
        f"**{name}:** {plots.rounded(taken)} in, {plots.rounded(given)} out."
        for name in ("Carbon", "Nitrogen")
        for taken, given in [row[[f"{name[0]} in", f"{name[0]} out"]]]
        if taken + given > 1e-9
    ]
    if abs(row["C in"] - row["C out"]) > 0.05 * row["C in"]:
        sentences.append("So it **does not conserve carbon**.")
    return " ".join(sentences)


def _firmness(row: pd.Series) -> str:
    if row["firm route"] >= FIRM:
        return "Its conversion and its route are firm."
    if row["firm conversion"] >= FIRM:
        return "Its conversion is firm, but **another route** would fit about as well."
    return "It is **not firm**: other pathways would fit about as well."


def differences(analysis: FluxAnalysis) -> None:
    """What differs between the groups, or along the covariate."""
    if (table := analysis.comparison) is None:
        return
    for note in dict.fromkeys(table.attrs["notes"]):
        page.say(f"> **⚠ Too few samples.** {sections.text(note)}", look="warning")
    numeric = _is_covariate(analysis)
    unit = "change for each unit" if numeric else "difference of the means"
    kinds = {
        "pathway": "The uptake through each pathway",
        "set": "The mean completed flux in each set of reactions",
        "reaction": "The measured fluxes, with the model's signs",
    }
    for number, (title, rows) in enumerate(table.groupby("comparison", sort=False), 1):
        page.say(f"### Along {page.plain(title)}" if numeric else f"### {page.plain(title)}")
        for kind, part in rows.groupby("kind", sort=False):
            part = part.droplevel([0, 1]).rename_axis(kind)
            if kind == "pathway":
                caption = f"{kinds[kind]}, with 95% intervals. A filled dot is a finding."
                size = (6.2, 0.8 + 0.24 * len(part))
                with page.figure(caption, size=size, name=f"comparison-{number}") as (ax,):
                    plots.effects(part, ax=ax, xlabel=unit)
            found = (part["q"] <= FOUND).sum()
            caption = f"{kinds[kind]}: {found:,} of {len(part):,} differ."
            page.table(part.sort_values("p").head(30), caption, folded=True)
    caption = "Each effect, its 95% interval, its p and its false discovery rate q."
    page.offer(table, caption, "comparison")


def fit(analysis: FluxAnalysis) -> None:
    """The measurements that no steady state fits, and the samples that the pathways miss."""
    wrong, X = analysis.misfits, analysis.X[analysis.unexplained.columns]
    rule = f"A misfit is one of over {MISFIT} standard deviations."
    if analysis.deviations is None:
        rule += " You gave none, so they are 5% of the flux plus 1% of the sample's largest."
    page.say(f"{_misfits(analysis)} {rule}")
    if len(wrong):
        worst = wrong.drop_duplicates("reaction").set_index("reaction").head(10)
        worst.insert(0, "samples", wrong["reaction"].value_counts())
        page.table(
            worst.rename(columns={"sample": "worst in"}),
            "The reactions that misfit: in how many samples, and the worst case of each.",
            digits=2,
        )
    explained = (1 - (analysis.unexplained**2).sum(axis=1) / (X**2).sum(axis=1)).sort_values()
    if len(missed := explained.index[explained < POOR]):
        page.say(f"The pathways explain less than {POOR:.0%} of {page.listing(missed, 6)}.")
    caption = "The measurements that no steady state fits, with the misfit in standard deviations."
    page.offer(wrong.set_index("sample"), caption, "misfits")
    caption = "Each sample's simplest steady state. Its unmeasured fluxes are inferred."
    page.offer(analysis.completed.T, caption, "completed-fluxes")
    if not analysis.set_fluxes.empty:
        caption = "The mean size of the completed fluxes in each subsystem, or each set of yours."
        page.offer(analysis.set_fluxes.T.rename_axis("set"), caption, "set-fluxes")


def write_for_escher(analysis: FluxAnalysis, folder: Path) -> dict[str, str]:
    """Write the pathways and the completed fluxes for Escher. Return each file's description."""
    write_escher(analysis.pathways, folder / "escher-pathways.zip")
    write_escher(analysis.completed.dropna(how="all"), folder / "escher-samples.zip")
    return {
        "escher-pathways.zip": "A JSON file for each pathway, to load as reaction data in Escher.",
        "escher-samples.zip": "The same for each sample's completed fluxes.",
    }


def components(analysis: FluxAnalysis) -> None:
    """Each component: what it converts, and the measured fluxes that follow it."""
    net, loadings = analysis.net, analysis.loadings.head(sections.MOST_COMPONENTS)
    atoms = element_balance(loadings, net)
    for number, loading in loadings.iterrows():
        order = analysis.scores[number].dropna().sort_values().index
        trends = analysis.trends(number)
        clear = trends[trends["trend"] != "unclear"]
        strong = analysis.strength["above noise"][number] or len(order) == 2  # just a difference
        page.say(f"### Component {number}{'' if strong else ': no stronger than noise'}")
        sentences = [
            f"Its score is highest in {page.plain(order[-1])} and lowest in {page.plain(order[0])}."
        ]
        if strong and len(clear):
            ways = [
                f"**{trend}** in {page.listing(rows.index, 6)}"
                for trend, rows in clear.groupby("trend", sort=False)
            ]
            sentences.append(f"As it grows, flux {'; '.join(ways)}.")
        page.say(" ".join(sentences))
        if balance := _atoms(atoms.loc[number]):
            page.say(balance, look="small")
        page.table(
            trends.head(15).assign(name=net.names).iloc[:, [3, 0, 1, 2]],
            f"""The measured fluxes that change most along component {number}. A negative flux
            rises as it becomes more negative.""",
            digits=2,
            folded=True,
        )
        leading = leading_reactions(loading, net, 15)
        leading["measured"] = ["yes" if key in analysis.X else "no" for key in leading.index]
        page.table(
            leading,
            f"""The largest loadings of component {number}. An unmeasured reaction is there only to
            balance the others.""",
            digits=2,
            folded=True,
        )


def all_modes(analysis: FluxAnalysis) -> None:
    """Where the modes can be listed: how active each is, and whether the data settle that."""
    if (fit := analysis.activity) is None:
        return
    ranked = pd.concat([fit.activity_, fit.stability_, fit.status_], axis=1)
    ranked = ranked.sort_values("activity", ascending=False, kind="stable").rename_axis("mode")
    counts = page.listing(f"{n:,} {status}" for status, n in fit.status_.value_counts().items())
    page.say(f"The {len(ranked):,} modes by status: {counts}.")
    caption = "The most active modes. Low, high and frequency come from resampling."
    page.table(ranked.head(12), caption, folded=True)
    page.offer(ranked, "Each listed mode's activity, stability and status.", "activities")
    caption = "The weights in each sample, for up to 1,000 of the most active listed modes."
    page.offer(fit.weights_[ranked.index[:1000]].T, caption, "weights")
