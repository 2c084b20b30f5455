"""The parts that the reports on fluxes and on expression share. Each shows what it is given."""

import re

import pandas as pd

import emlib
from emlib import plots
from emlib.analysis.base import Analysis
from emlib.errors import counted
from emlib.report import page
from emlib.report.commands import as_options

MOST_COLOURINGS = 4
MOST_COMPONENTS = 6


def text(sentences: str) -> str:
    """Sentences of the analysis as Markdown, with the command's options for Python's keywords."""
    parts = re.split(r"`(--[a-z-]+(?: \w+)?)`", as_options(sentences))
    safe = (f"`{p}`" if n % 2 else page.plain(f"|{p}|")[6:-6] for n, p in enumerate(parts))
    return "".join(safe)


def title(analysis: Analysis) -> None:
    """The heading, and what was read."""
    table = analysis.experiment.sources.get("table", "your table")
    page.say(f"# Pathways in {page.plain(table)}")
    page.say(text(analysis.experiment.summary), look="quiet")


def headline(paragraphs: list[str]) -> None:
    """The answer with which a report opens."""
    page.say("\n>\n".join(f"> {paragraph}" for paragraph in paragraphs))


def warnings(analysis: Analysis) -> None:
    """What must be read before the results are trusted."""
    for name, status, detail in analysis.check.findings.itertuples(index=False):
        if status == "warning":
            _finding(name, status, detail)


def _finding(name: str, status: str, detail: str) -> None:
    if status == "warning":
        page.say(f"> **⚠ Warning: {name}.** {text(detail)}", look="warning")
    else:
        mark = "✓ " if status == "ok" else ""
        page.say(f"**{mark}{name.capitalize()}.** {text(detail)}", look="small")


def sample_map(analysis: Analysis) -> None:
    """The samples on the leading components, for two methods. Offers scores and loadings."""
    name, net = next(iter(analysis.methods)), analysis.net
    scores = {key: analysis.scores_of(fit) for key, fit in list(analysis.methods.items())[:2]}
    colourings = _colourings(analysis) or [None]
    for number, colours in enumerate(colourings if len(analysis.X) > 2 else [], 1):
        by = "" if colours is None else f", by {colours.name}"
        caption = f"The samples on the leading components{by}. Close samples are alike."
        with page.figure(caption, 2, name=f"samples-{number}") as axes:
            for ax, (key, table) in zip(axes, scores.items(), strict=True):
                plots.sample_scores(table, colours, ax, title=key)
    page.offer(
        analysis.scores.add_prefix("component "),
        f"Each sample's coordinates on {name}'s components.",
        "scores",
    )
    loadings = analysis.loadings.T.add_prefix("component ")
    measured = loadings.index.isin(analysis.X.columns[analysis.X.notna().any()])
    page.offer(
        loadings.assign(name=net.names, subsystem=net.subsystems, measured=measured),
        f"Each reaction's loadings on {name}'s components.",
        "loadings",
    )


def _colourings(analysis: Analysis) -> list[pd.Series]:
    """The compared column of the sample sheet, then others that put the samples in groups."""
    sheet, first = analysis.samples, analysis.choices.compare
    names = sorted(sheet, key=lambda name: name != first)
    return [
        sheet[name]
        for name in names
        if sheet[name].nunique() > 1
        and (pd.api.types.is_numeric_dtype(sheet[name]) or sheet[name].nunique() <= 16)
    ][:MOST_COLOURINGS]


def noise_verdict(analysis: Analysis) -> str:
    """A sentence on which components are stronger than noise."""
    above = analysis.strength["above noise"]
    if above.all():
        return f"{'Each' if len(above) > 1 else 'The'} component is stronger than noise."
    if len(analysis.X) < 3:
        return "Two samples cannot show whether a component is stronger than noise."
    if not above.any():
        return "**No component is stronger than noise**, so do not interpret them."
    weak = above.index[~above]
    subject = "Components {} are" if len(weak) > 1 else "Component {} is"
    return f"**{subject.format(page.listing(weak))} no stronger than noise.**"


def strength(analysis: Analysis) -> None:
    """Each component beside noise."""
    table = analysis.strength
    page.table(
        table.assign(**{"above noise": table["above noise"].map({True: "yes", False: "no"})}),
        """Components against noise: the share of the variance that each one's scores
        predict, and the most that any could in 39 shuffled tables.""",
        "strength",
        folded=True,
    )


def variance(analysis: Analysis) -> None:
    """How much the components explain, beside PCA and beside noise."""
    name, shares = next(iter(analysis.methods)), analysis.variance["variance, all"]
    page.say(f"""
    {name} explains {shares[name]:.0%} of the variance with
    {counted(analysis.loadings, "component")}. PCA, which ignores the network and so shows the most
    to be had, explains {shares["PCA"]:.0%}. {noise_verdict(analysis)}
    """)
    strength(analysis)
    page.table(
        analysis.variance,
        """The methods side by side: the variance of all components; then, for the first, its
        variance, its imbalance ‖Sw‖², the reactions it uses, and how many run the wrong way.""",
        "methods",
        folded=True,
    )


def check(analysis: Analysis) -> None:
    """Every finding of the check, and the tables behind them."""
    found, left_out = analysis.check, analysis.experiment.left_out
    for finding in found.findings.itertuples(index=False):
        _finding(*finding)
    page.offer(found.findings.set_index("check"), "What the check found.", "input-check")
    caption = "The ids and headings that were left out"
    page.offer(left_out.set_index("what"), f"{caption}, each with the reason.", "left-out")
    details = {
        caption: left_out,
        "The empty cells": found.gaps,
        "Values against a reaction's direction": found.against_direction,
    }
    for caption, table in details.items():
        if len(table):
            cut = f": the first 200 of {len(table):,}" if len(table) > 200 else ""
            page.table(table.head(200), f"{caption}{cut}.", folded=True)
    if found.imbalance.notna().any():
        imbalance = found.imbalance.rename_axis("sample").to_frame()
        caption = "Each sample's imbalance, as a share of its flux."
        page.table(imbalance, caption, "imbalance", folded=True)


def settings(analysis: Analysis) -> None:
    """What was assumed and chosen, for a methods section."""
    settings = {"emlib": emlib.__version__} | analysis.settings
    if analysis.notes:
        page.say("\n".join(f"- {text(note)}" for note in analysis.notes))
    table = pd.Series(settings, name="value").map(str).rename_axis("setting").to_frame()
    page.table(table, "The settings of this run.", "settings")
