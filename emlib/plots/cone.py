"""The flux cone of a network with three reactions and two modes."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from emlib.plots.style import GREY, GROUPS, INK, axes, line_style

# Where a unit of each flux points on the page: the first up, the others to either side.
_VIEW = np.array([[0.0, 1.0], [-0.92, -0.3], [0.92, -0.3]])


def flux_cone(
    modes: pd.DataFrame,
    X: pd.DataFrame,
    arrows: Mapping[str, ArrayLike] | None = None,
    ax: Axes | None = None,
    **labels: Any,
) -> Axes:
    """The cone between two modes, the samples in it, and components as arrows from their mean."""
    ax = axes(ax)
    reach = 1.05 * X.to_numpy().max()
    for name, direction in zip(modes.columns, _VIEW, strict=True):
        tip = reach * direction
        ax.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": GREY, "shrinkA": 0})
        ax.annotate(
            name, tip * (0.9, 1.06) - (0, 0.08 * reach * (tip[1] < 0)), color=GREY, ha="center"
        )
    edges = reach * modes.to_numpy() @ _VIEW
    ax.fill(*np.vstack([edges, (0, 0)]).T, color=GROUPS[0], alpha=0.12, linewidth=0)
    for number, edge in enumerate(edges, 1):
        ax.plot(*np.transpose([(0, 0), edge]), color=GROUPS[0])
        ax.annotate(f"mode {number}", edge * (0.92, 1.06), color=GROUPS[0], ha="center")
    points = X[modes.columns].to_numpy() @ _VIEW
    ax.plot(*points.T, "o", color=INK, markerfacecolor="white")
    for name, direction in (arrows or {}).items():
        start, colour = points.mean(axis=0), line_style(name)["color"]
        tip = start + 0.55 * reach * np.asarray(direction) @ _VIEW
        arrow = {"arrowstyle": "-|>", "color": colour, "linewidth": 2, "shrinkA": 0}
        ax.annotate("", tip, start, arrowprops=arrow)
        ax.plot([], color=colour, label=name)
    if arrows:
        ax.legend(loc="lower center", frameon=False)
    ax.update_datalim(reach * np.array(list(product((-1, 1), (-0.42, 1.12)))))
    ax.set(aspect="equal", **labels)
    ax.set_axis_off()
    return ax
