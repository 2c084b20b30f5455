"""The parts of the report on expression. Each shows results of an `ExpressionAnalysis`."""

import numpy as np
import pandas as pd

from emlib import plots
from emlib.analysis.expression import ExpressionAnalysis
from emlib.analysis.expression_changes import Changes
from emlib.errors import counted
from emlib.evaluation import leading_reactions
from emlib.evaluation.groups import FEWEST_ALONG_COVARIATE
from emlib.plots.text import shorten
from emlib.report import page, sections

EACH_WAY = 8  # rows of a figure or table that rise, and again that fall
_LOG2 = "log₂ fold change"


def answer(analysis: ExpressionAnalysis) -> None:
    """The result in a few sentences, and its picture."""
    paragraphs = [
        f"**{_heading(changes)}.** {_summary(analysis, changes, 3)}"
        for changes in analysis.comparisons[:3]
    ]
    if len(analysis.comparisons) > 3:
        paragraphs.append(f"Below are {len(analysis.comparisons) - 3} more comparisons.")
    first = analysis.components[0]
    if _is_noise(analysis, 1):
        paragraphs.append(sections.noise_verdict(analysis))
    elif not (analysis.comparisons and analysis.follows.get(1) == analysis.choices.compare):
        paragraphs.append(
            f"**The main pattern**, component 1, {_course(analysis, 1)} "
            f"{_summary(analysis, first, 3, 'Toward its high end')}"
        )
    else:
        paragraphs.append(f"This is also the main pattern: component 1 {_course(analysis, 1)}")
    sections.headline(paragraphs)
    shown = analysis.comparisons[0] if analysis.comparisons else first
    if analysis.comparisons or not _is_noise(analysis, 1):
        _figure(analysis, shown, _clearest(shown), "answer")
    relative = ", relative to the typical gene" if analysis.prepared.normalised else ""
    page.say(
        f"These are changes in the amounts of transcripts or enzymes{relative}. They do not show "
        f"which reactions carry flux, or how much. {sections.text(analysis.prepared.notes[0])}",
        look="quiet",
    )
    status, detail = analysis.check.findings.set_index("check").loc["pathways"]
    if status == "note" and analysis.features.sizes.empty:
        page.say(sections.text(detail), look="quiet")


def comparisons(analysis: ExpressionAnalysis) -> None:
    """What rises and falls in each comparison."""
    for number, changes in enumerate(analysis.comparisons, 1):
        page.say(f"### {_heading(changes)}")
        page.say(_summary(analysis, changes, 5))
        _details(analysis, changes, f"comparison-{number}", number == 1)


def components(analysis: ExpressionAnalysis) -> None:
    """Where the samples lie, and what rises and falls along each component."""
    size = analysis.n_components
    page.say(f"""
    The {f"{size} components hold" if size > 1 else "component holds"} {analysis.shares.sum():.0%}
    of the variance. {sections.noise_verdict(analysis)}
    """)
    sections.sample_map(analysis)
    for number, changes in enumerate(analysis.components[: sections.MOST_COMPONENTS], 1):
        if _is_noise(analysis, number):
            page.say(f"### Component {number}: no stronger than noise")
            page.say(f"It holds {analysis.shares[number]:.0%} of the variance, as noise could.")
            _table(analysis, changes, folded=True)
            continue
        summary = _summary(analysis, changes, 5, "Toward its high end")
        page.say(f"### Component {number}")
        page.say(f"It {_course(analysis, number)} {summary}")
        _details(analysis, changes, f"component-{number}", number == 1 and not analysis.comparisons)
    sections.strength(analysis)


def by_sample(analysis: ExpressionAnalysis) -> None:
    """The pathways that change, sample by sample. Offers the values and all the changes."""
    everything = [*analysis.comparisons, *analysis.components]
    found = [_leading(c.pathways[c.pathways["change"] != ""]).index for c in everything]
    names = list(dict.fromkeys(name for index in found for name in index))[:24]
    if names:
        key = analysis.scores[1] if analysis.groups is None else analysis.groups
        order = np.argsort(
            pd.factorize(key, sort=pd.api.types.is_numeric_dtype(key))[0], stable=True
        )
        caption = f"""The mean expression of each pathway's genes in each sample, about its mean.
        The samples are in the order of {"component 1" if analysis.groups is None else key.name}."""
        with page.figure(caption, size=(7.6, 1.7 + 0.17 * len(names)), name="pathways") as (ax,):
            plots.heatmap(analysis.pathway_values[names].iloc[order].T, ax, unit="log₂")
    for kind in "pathway", "reaction":
        tables = {changes.name: getattr(changes, f"{kind}s") for changes in everything}
        if len(table := pd.concat(tables, names=["contrast", kind])):
            caption = f"Each {kind}'s {_LOG2}, with its interval and test, in each contrast."
            page.offer(table, caption, f"{kind}-changes")
    if analysis.pathway_values.shape[1]:
        caption = "Each pathway's mean log₂ expression in each sample, about its mean."
        page.offer(analysis.pathway_values.T, caption, "pathway-expression")
    page.offer(analysis.X.T, "The log₂ expression of each reaction, as analysed.", "expression")


def network(analysis: ExpressionAnalysis) -> None:
    """SPMFA beside PCA and a random vector, and the listed modes that are like its components."""
    table, fit = analysis.variance, analysis.methods["SPMFA"]
    sparse, random = table.loc["SPMFA"], table.loc["random"]
    page.say(f"""
    Over all the reactions, SPMFA explains {sparse["variance, all"]:.0%} of the variance and PCA
    {table.loc["PCA", "variance, all"]:.0%}. Of SPMFA's first component,
    **{sparse["null space"]:.0%} lies in the null space**, where a steady state has 100% and a
    random vector {random["null space"]:.0%}. Blocked reactions hold {sparse["blocked"]:.0%} of it.

    A loading's sign is that of the reaction's correlation with the score for
    {sparse["as correlated"]:.0%} of this component. But SPMFA leaves out any irreversible reaction
    that moves the other way, so take what rises and falls from the sections above.
    """)
    page.table(
        table.drop(columns=["imbalance", "wrong way", "reactions"]),
        """The variance of all components; then, for the first, its variance, and the shares of its
        squared loadings that are balanced, that are in blocked reactions, and that have the sign of
        their reaction's correlation with the score.""",
        digits=2,
    )
    page.offer(table, "PCA and SPMFA side by side, with a random vector.", "methods")
    blocked = analysis.check.blocked.index
    for number, loading in fit.loadings_.head(sections.MOST_COMPONENTS).iterrows():
        leading = leading_reactions(loading, analysis.net, 12)
        leading["name"] = [shorten(name, 70) for name in leading["name"]]
        leading["correlation"] = analysis.spmfa_correlations[number]
        leading["blocked"] = np.where(leading.index.isin(blocked), "blocked", "")
        caption = f"""The largest loadings of SPMFA's component {number}, and each reaction's
        correlation with its score."""
        page.table(leading.loc[:, (leading != "").any()], caption, digits=2, folded=True)
    loadings = fit.loadings_.T.add_prefix("component ")
    page.offer(
        loadings.assign(name=analysis.net.names, blocked=loadings.index.isin(blocked)),
        "Each reaction's loadings on SPMFA's components.",
        "spmfa-loadings",
    )
    if analysis.mode_scores is not None:
        ranked = analysis.mode_scores.rename_axis("mode").to_frame()
        caption = """The elementary modes most like a component of SPMFA, by their largest
        correlation. This is a likeness of patterns, and no sign that a mode carries flux."""
        page.table(ranked.head(12), caption, folded=True)
        page.offer(ranked, "Each mode's largest correlation with a component.", "activities")


def _heading(changes: Changes) -> str:
    return page.plain(f"As {changes.name} rises" if changes.kind == "covariate" else changes.name)


def _is_noise(analysis: ExpressionAnalysis, number: int) -> bool:
    """Too few samples leave it open, and then a component is described without tests."""
    enough = analysis.scores[number].count() >= FEWEST_ALONG_COVARIATE
    return bool(enough and not analysis.strength["above noise"][number])


def _course(analysis: ExpressionAnalysis, number: int) -> str:
    """How much of the variance a component holds, and which samples lie at its ends."""
    score = analysis.scores[number].dropna()
    words = f"holds {analysis.shares[number]:.0%} of the variance"
    ends = score
    if (name := analysis.follows.get(number)) is not None:
        column = analysis.samples[name][score.index]
        if pd.api.types.is_numeric_dtype(column) and column.nunique() > 2:
            r = score.corr(column.astype(float), method="spearman")
            side = "high" if r > 0 else "low"
            return (
                f"{words}, and is high where {page.plain(name)} is {side} (Spearman's ρ = {r:.2f})."
            )
        ends = score.groupby(column, observed=True).mean()
        words += f" and follows *{page.plain(name)}* in the sample sheet"
    words += f". It is lowest in {page.plain(ends.idxmin())} and highest in "
    words += f"{page.plain(ends.idxmax())}."
    if len(score) > 4 and (squares := (score - score.mean()) ** 2).max() > 0.6 * squares.sum():
        words += f" It rests mostly on the one sample {page.plain(squares.idxmax())}."
    return words


def _summary(analysis: ExpressionAnalysis, changes: Changes, most: int, lead: str = "") -> str:
    """Which pathways rise and fall beyond chance; failing those, which reactions."""
    if changes.untested:
        return f"{page.plain(changes.untested)} The largest differences are shown untested."
    pathways = changes.pathways[changes.pathways["change"] != ""]
    named = pathways if len(pathways) else _by_rule(analysis, changes).set_index("label")
    clauses = [
        f"**{way}** {'most in' if len(names) > most else 'in'} {_first(names, most)}"
        for way in ("rises", "falls")
        if len(names := named.index[named["change"] == way].unique())
    ]
    if not clauses:
        nothing = "No pathway or reaction changes by more than chance allows."
        few = f"With {len(analysis.X)} samples, only a very steady change could."
        return f"{nothing} {few}" if len(analysis.X) < 8 else nothing
    sentences = [f"{lead + ', expression' if lead else 'Expression'} {'. It '.join(clauses)}."]
    tallies = [] if pathways.empty else [_tally(changes.pathways, "pathway")]
    tallies.append(_tally(changes.reactions, "reaction"))
    sentences.append(f"Beyond chance: {'; '.join(tallies)}.")
    if pathways.empty and len(changes.pathways):
        sentences.append("No pathway stands out as a whole.")
    return " ".join(sentences)


def _tally(table: pd.DataFrame, noun: str) -> str:
    up, down = ((table["change"] == way).sum() for way in ("rises", "falls"))
    return f"{up:,} up and {down:,} down among {counted(table, noun)}"


def _first(names: pd.Index, most: int) -> str:
    """Names are set in italics, and apart by semicolons if any holds a comma or an "and"."""
    *others, last = [f"*{page.plain(name)}*" for name in names[:most]]
    if any(", " in name or " and " in name for name in map(str, names[:most])):
        return "; ".join([*others, last])
    return f"{', '.join(others)} and {last}" if others else last


def _details(analysis: ExpressionAnalysis, changes: Changes, name: str, first: bool) -> None:
    """The first comparison or component may have had its figure at the top of the page."""
    if not (first and _clearest(changes) == "pathways"):
        _figure(analysis, changes, "pathways", name)
    _table(analysis, changes)


def _clearest(changes: Changes) -> str:
    """Pathways are easier to read than reactions, unless only reactions change beyond chance."""
    pathways, reactions = ((t["change"] != "").any() for t in (changes.pathways, changes.reactions))
    return "pathways" if pathways or (len(changes.pathways) and not reactions) else "reactions"


def _leading(table: pd.DataFrame) -> pd.DataFrame:
    """The first rows that rise and that fall, from the largest rise to the largest fall."""
    moving = table[table["effect"].abs() > 1e-9]
    rows = moving.groupby(moving["effect"] > 0).head(EACH_WAY)
    return rows.sort_values("effect", ascending=False)


def _by_rule(analysis: ExpressionAnalysis, changes: Changes, width: int = 60) -> pd.DataFrame:
    """The leading gene rules, each under a reaction that is not blocked if it has one."""
    table = changes.reactions
    rule = analysis.features.stands_for[table.index]
    first = rule[table["blocked"].sort_values(kind="stable").index].drop_duplicates().index
    table = table.assign(others=rule.map(rule.value_counts()) - 1)[table.index.isin(first)]
    rows = table.groupby([table["effect"] > 0, "change"]).head(2 * EACH_WAY)
    labels = []
    for key, name, blocked in zip(rows.index, rows["name"], rows["blocked"], strict=True):
        label = shorten(analysis.net.equation(key) if name == key else name, width)
        labels.append(f"{label} (blocked)" if blocked else label)
    return rows.assign(label=labels)


def _ends(changes: Changes) -> str:
    return {
        "component": f"from the low end of {changes.name} to its high end",
        "covariate": f"from the lowest {changes.name} to the highest",
        "groups": f"in {changes.name}",
    }[changes.kind]


def _figure(analysis: ExpressionAnalysis, changes: Changes, kind: str, name: str) -> None:
    pathways = kind == "pathways"
    table = changes.pathways if pathways else _by_rule(analysis, changes, 44).set_index("label")
    if (rows := _leading(table)).empty:
        return
    key = "Lines are 95% intervals. Filled points are beyond chance, and hollow ones are not."
    if changes.untested:
        key = "None was tested."
    elif pathways and changes.kind == "component":
        key = """Lines are 95% intervals. A filled point follows the component more closely than
        random sets of genes do, and a hollow one does not."""
    caption = f"The {kind} whose expression rises and falls most {_ends(changes)}. {key}"
    with page.figure(caption, size=(7, 0.7 + 0.2 * len(rows)), name=name) as (ax,):
        plots.effects(rows, rows["change"] != "", ax, xlabel=_LOG2)


def _table(analysis: ExpressionAnalysis, changes: Changes, folded: bool = False) -> None:
    rows = _leading(_by_rule(analysis, changes))
    if rows.empty:
        return
    labels = analysis.net.gene_labels

    def genes(ids: str) -> str:
        names = [labels.get(gene, gene) for gene in ids.split()]
        return " ".join(names[:2]) + ("\N{NO-BREAK SPACE}…" if len(names) > 2 else "")

    table = pd.DataFrame(
        {
            "name": rows["label"] + rows["others"].map(lambda n: f" +{n}" if n else ""),
            "genes": rows["genes"].map(genes),
            "log₂ change": rows["effect"],
            "q": rows["q"].map(lambda q: "<0.001" if q < 0.001 else f"{q:.3f}", "ignore"),
            "beyond chance": rows["change"].replace("", "no"),
        }
    )
    page.table(
        table.iloc[:, :3] if changes.untested else table,
        f"""The reactions whose expression rises and falls most {_ends(changes)}. “+2” means that
        two more have the same gene rule. A blocked one cannot carry flux within the model's
        bounds.""",
        digits=2,
        folded=folded,
    )
