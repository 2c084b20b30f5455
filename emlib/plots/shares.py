"""Each sample's use of the pathways, as stacked bars."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from emlib.plots.style import GROUPS, PALE
from emlib.plots.text import shorten_all

MOST_NAMED = 40  # samples, along an axis
COLOURS = [*GROUPS, "#CC6677", "#555555"]


def stacked_shares(shares: pd.DataFrame, labels: pd.Series | None, ax: Axes) -> None:
    """A bar for each sample, divided among pathways whose names start with "1: " and so on."""
    rest = shares.iloc[:, len(COLOURS) :]
    if not rest.empty:
        shares = shares.drop(columns=rest.columns).assign(others=rest.sum(axis=1))
    named, rows = len(shares) <= MOST_NAMED, np.arange(len(shares))
    ends, names = 100 * shares.cumsum(axis=1), shorten_all(shares.columns, 78)
    for (key, end), name, colour in zip(ends.items(), names, [*COLOURS, PALE], strict=False):
        start = end - 100 * shares[key]
        style: dict[str, Any] = {"color": colour, "label": name, "linewidth": 0}
        if named:
            ax.barh(rows, end - start, 0.85, start, **style)
            for row in rows[(end - start > 6) & (key != "others")]:
                light = colour in ("#88CCEE", "#DDCC77")
                middle, ink = (start.iloc[row] + end.iloc[row]) / 2, "k" if light else "w"
                number = key.partition(": ")[0]
                ax.text(middle, row, number, c=ink, size=7, ha="center", va="center_baseline")
        else:
            edges = np.column_stack([rows - 0.5, rows + 0.5]).ravel()
            ax.fill_betweenx(edges, start.repeat(2), end.repeat(2), **style)
    if named:
        ax.set_yticks(rows, shorten_all(shares.index, 26), size=8)
    elif labels is not None and not pd.api.types.is_numeric_dtype(labels):
        places = pd.Series(rows).groupby(labels[shares.index].to_numpy())
        ax.set_yticks(places.mean(), shorten_all(places.mean().index, 26), size=8)
        ax.hlines(places.max() + 0.5, 0, 100, "white", linewidth=1.5)
    else:
        ax.set(yticks=[], ylabel=f"{len(shares):,} samples")
    ax.set(xlim=(0, 100), ylim=(len(shares) - 0.5, -0.5), xlabel="share of the flux (%)")
    ax.figure.legend(loc="outside lower left", frameon=False, handlelength=1)
