"""Figures of samples on components, and of what the components are made of."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from emlib.plots.style import GREY, GROUPS, INK, MARKERS, axes, finish, line_style, shorten

_PLANE: dict[str, Any] = {"xlabel": "component 1", "ylabel": "component 2"}


def sample_scores(
    scores: ArrayLike, by: pd.Series | None = None, ax: Axes | None = None, **labels: Any
) -> Axes:
    """The samples on the first two components, coloured by a column of a sample sheet.

    If `scores` is a DataFrame, the twelve samples furthest out are named.
    """
    ax = axes(ax)
    values = np.asarray(scores)
    x, y = values[:, 0], values[:, 1] if values.shape[1] > 1 else np.zeros(len(values))
    if by is not None and pd.api.types.is_any_real_numeric_dtype(by):
        ax.scatter(x, y, facecolor="none", edgecolor=GREY)  # shows samples that lack a value
        ax.figure.colorbar(ax.scatter(x, y, c=by, cmap="viridis"), ax=ax, label=shorten(by.name))
    elif by is not None:
        groups = by.astype(object).fillna("not given")
        if groups.nunique() > len(GROUPS):
            groups = groups.where(
                groups.isin(groups.value_counts().index[: len(GROUPS) - 1]), "other"
            )
        for group, colour, marker in zip(groups.unique(), GROUPS, MARKERS, strict=False):
            chosen = (groups == group).to_numpy()
            # The space keeps matplotlib from hiding a name that starts with an underscore.
            label = f" {shorten(group, 20)}"
            ax.scatter(x[chosen], y[chosen], color=colour, marker=marker, label=label)
    else:
        ax.scatter(x, y, color=GROUPS[0])
    if isinstance(scores, pd.DataFrame):
        _name_points(ax, pd.DataFrame({"x": x, "y": y}, scores.index), np.column_stack([x, y]))
    ax.margins(0.15)
    return finish(ax, labels, legend=3, **_PLANE)


def _name_points(ax: Axes, points: pd.DataFrame, cloud: np.ndarray) -> None:
    """Name up to twelve points, from the edge of the cloud inwards, where there is room."""
    places = (points.to_numpy() - cloud.mean(axis=0)) / np.ptp(cloud, axis=0).clip(1e-300)
    texts = [shorten(name, 22) for name in points.index]
    widths = np.array([0.04 * len(text) for text in texts])  # roughly, as shares of the cloud
    named: list[int] = []
    for index in np.argsort(-np.hypot(*places.T)):
        across, up = np.abs(places[named] - places[index]).T
        if len(named) < 12 and not any(
            (across < (widths[named] + widths[index]) / 2) & (up < 0.09)
        ):
            named.append(index)
            # A long name grows towards the middle, so that it stays inside the axes.
            side = "center" if widths[index] < 0.3 else "left" if places[index, 0] < 0 else "right"
            label = ax.annotate(
                texts[index],
                tuple(points.iloc[index]),
                (0, 5),
                textcoords="offset points",
                ha=side,
                size=7,
            )
            label.set_path_effects([withStroke(linewidth=2.5, foreground="white")])


def sample_paths(
    scores: ArrayLike, samples: pd.DataFrame, ax: Axes | None = None, **labels: Any
) -> Axes:
    """A genome study's steady states, named by oxygen, and its time courses as arrows."""
    ax = axes(ax)
    frame = samples.assign(x=np.asarray(scores)[:, 0], y=np.asarray(scores)[:, 1])
    steady = frame[frame["hours"].isna()]
    for (name, course), colour in zip(
        frame.drop(steady.index).groupby("series"), GROUPS[1:], strict=False
    ):
        path = course.groupby("hours")[["x", "y"]].mean().to_numpy()
        ax.plot(*path.T, "o-", color=colour, markersize=3, linewidth=1, label=name)
        arrow = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 1, "linewidth": 0}
        for start, end in pairwise(path):
            ax.annotate("", (start + end) / 2, start, arrowprops=arrow | {"mutation_scale": 17})
    if len(steady):
        ax.plot(steady["x"], steady["y"], "s", color=GROUPS[0], alpha=0.7, label="steady state")
        centres = steady.groupby("oxygen")[["x", "y"]].mean()
        _name_points(ax, centres.rename("{:g}%".format), frame[["x", "y"]].to_numpy())
    ax.margins(0.1)
    return finish(ax, labels, **_PLANE)


def bars(values: pd.Series, method: str = "", ax: Axes | None = None, **labels: Any) -> Axes:
    """A horizontal bar for each entry, from the top down, in the method's colour."""
    ax = axes(ax)
    drawn = ax.barh(range(len(values)), values, color=line_style(method)["color"])
    ax.bar_label(drawn, fmt="{:.2f}", padding=2, size=7)
    ax.margins(x=0.3)
    ax.set_yticks(range(len(values)), [shorten(name) for name in values.index], size=8)
    ax.axvline(0, color=INK, linewidth=0.8)
    return finish(ax, labels, ylim=(len(values) - 0.4, -0.6))


def heatmap(table: pd.DataFrame, ax: Axes | None = None, *, unit: str = "", **labels: Any) -> Axes:
    """A table of non-negative values, darker where they are larger. A unit adds a colour bar."""
    ax = axes(ax)
    mesh = ax.pcolormesh(table.to_numpy(float), cmap="Purples", vmin=0, edgecolor="white", lw=0.3)
    if unit:
        ax.figure.colorbar(mesh, ax=ax, label=unit, aspect=30)
    step = -(-table.shape[1] // 30)  # at most 30 names fit
    names = [shorten(name, 18) for name in table.columns[::step]]
    ax.set_xticks(np.arange(0.5, table.shape[1], step), names, rotation=90, size=7)
    ax.set_yticks(np.arange(0.5, len(table)), [shorten(name, 46) for name in table.index], size=7)
    return finish(ax, labels, ylim=(len(table), 0))
