"""Figures of one quantity against another, with a line for each method."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter

from emlib.plots.style import INK, axes, finish, line_style, rounded


def lines(table: pd.DataFrame, ax: Axes | None = None, **labels: Any) -> Axes:
    """A line for each column, named after its method, against the index."""
    ax = axes(ax)
    for name, column in table.items():
        ax.plot(column.index, column, **line_style(name, points=True))
    if table.index.name == "noise":
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return finish(ax, labels, xlabel=table.index.name)


def cross_validation(models: Mapping[str, Any], ax: Axes | None = None, **labels: Any) -> Axes:
    """Each model's held-out error against λ, ± one standard error, with its choice ringed."""
    ax = axes(ax)
    for name, model in models.items():
        curve, style = model.cv_[model.cv_.index > 0], line_style(name)
        error, margin = curve["error"], curve["standard_error"]
        ax.plot(curve.index, error, **style)
        ax.fill_between(
            curve.index,
            error - margin,
            error + margin,
            color=style["color"],
            alpha=0.15,
            linewidth=0,
        )
        chosen = max(model.lam_, curve.index.min())
        ax.plot(chosen, error[chosen], "o", color=style["color"], fillstyle="none", markersize=10)
    _log_x(ax)
    return finish(ax, labels, xlabel="λ", ylabel="held-out variance left unexplained")


def trade_off(
    curves: Mapping[str, pd.DataFrame],
    points: pd.DataFrame | None = None,
    ax: Axes | None = None,
    *,
    measure: str = "variance",
    **labels: Any,
) -> Axes:
    """Variance against ‖Sw‖ as λ grows, from `evaluation.trade_off`. Stars mark other results."""
    ax = axes(ax)
    for name, curve in curves.items():
        ax.plot(curve["imbalance"] ** 0.5, curve[measure], **line_style(name, points=True))
    for name, point in () if points is None else points.iterrows():
        style = line_style(name, marker="*", markersize=11, linestyle="")
        ax.plot(point["imbalance"] ** 0.5, point[measure], **style)
    first = next(iter(curves.values()))
    for lam, shift, side in (first.index[0], (0, 7), "center"), (first.index[-1], (7, -7), "left"):
        place = first.loc[lam, "imbalance"] ** 0.5, first.loc[lam, measure]
        ax.annotate(
            f"λ = {rounded(lam)}", place, shift, textcoords="offset points", ha=side, size=8
        )
    ax.margins(0.08, 0.14)
    return finish(ax, labels, xlabel="imbalance ‖Sw‖", ylabel=f"{measure} of component 1")


def sweep_bands(
    summary: pd.DataFrame, marks: pd.Series | None = None, ax: Axes | None = None, **labels: Any
) -> Axes:
    """One noise model of `summarise_sweep`. Stars mark values indexed by noise and method."""
    ax = axes(ax)
    for name, rows in summary.groupby("method", sort=False):
        noise, style = rows.index.get_level_values("noise"), line_style(name, points=True)
        ax.plot(noise, rows["mean"], **style)
        ax.fill_between(
            noise, rows["low"], rows["high"], color=style["color"], alpha=0.13, linewidth=0
        )
    if marks is not None:
        for (level, name), value in marks.items():
            ax.plot(level, value, "*", color=line_style(name)["color"], markersize=12, mec=INK)
        ax.plot([], "*", color="white", markersize=10, mec=INK, label="thesis")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return finish(ax, labels, xlabel="noise", ylim=(0, 1.04))


def _log_x(ax: Axes) -> None:
    ax.set_xscale("log")
    # The default labels are mathematical text, which the style turns off.
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: rounded(value)))
    ax.xaxis.set_minor_formatter(NullFormatter())
