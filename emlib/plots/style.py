"""One look for every figure, safe for readers with colour blindness."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from emlib.plots.text import text_width

INK, GREY, PALE = "#222222", "#777777", "#cfd3d8"
# Methods take Okabe and Ito's colours. Other things take Paul Tol's, so none looks like a method.
_METHODS = {
    "PCA": ("#333333", "o"),
    "sparse PCA": ("#CC79A7", "v"),
    "PMFA": ("#0072B2", "s"),
    "SPMFA": ("#56B4E9", "P"),
    "PEMA": ("#E69F00", "^"),
    "GMF": ("#009E73", "D"),
    "ModeActivity": ("#D55E00", "X"),
}
GROUPS = ["#332288", "#999933", "#AA4499", "#44AA99", "#882255", "#88CCEE", "#DDCC77", "#117733"]
MARKERS = "os^Dv<>P"


def use_style() -> None:
    """Make emlib's style matplotlib's default."""
    mpl.rcParams.update(
        {
            "font.size": 9,
            "axes.titlesize": 10,
            "axes.titleweight": "bold",
            "axes.titlelocation": "left",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": GREY,
            "axes.prop_cycle": mpl.rcsetup.cycler(color=GROUPS),
            "legend.fontsize": 8,
            "lines.linewidth": 1.7,
            "lines.markersize": 4.5,
            "svg.hashsalt": "emlib",
            "text.parse_math": False,  # a $ in a user's name stays a $
        }
    )


def line_style(name: object, points: bool = False, **changes: Any) -> dict[str, Any]:
    """The colour and marker of a method. A variant, such as "PMFA, l1", is dashed and hollow."""
    method, _, variant = str(name).partition(",")
    colour, shape = _METHODS.get(method, (GREY, ""))
    dashes = ":" if name == "list order" else "--" if variant or colour == GREY else "-"
    style = {
        "color": colour,
        "linestyle": dashes,
        "label": legend_label(name),
        "marker": shape if points else "",
    }
    style["markerfacecolor"] = "white" if variant else "auto"
    # Other methods often coincide with PCA, which stays visible as a broad band beneath them.
    band = {"linewidth": 4, "alpha": 0.55, "zorder": 1.9} if name == "PCA" else {}
    return style | band | changes


def axes(ax: Axes | None) -> Axes:
    """The given axes, or else the current ones."""
    if ax is None:
        from matplotlib.pyplot import gca

        return gca()
    return ax


def room(ax: Axes) -> np.ndarray:
    """The width and the height, in points, that the axes share with their labels."""
    figure, place = ax.get_figure(root=True), ax.get_subplotspec()
    assert figure is not None
    share = np.array(ax.get_position().size)
    if place:
        rows, columns = place.get_gridspec().get_geometry()
        share = np.array([len(place.colspan) / columns, len(place.rowspan) / rows])
    return 72 * figure.get_size_inches() * share


def legend_label(name: object) -> str:
    """Matplotlib leaves out of a legend any name that starts with an underscore."""
    return f"\N{ZERO WIDTH SPACE}{name}" if str(name).startswith("_") else str(name)


def finish(ax: Axes, labels: dict[str, Any], legend: int = 2, **defaults: Any) -> Axes:
    """Label the axes, and set a legend of up to that many columns below them, clear of the data."""
    labels = defaults | labels
    if title := labels.pop("title", ""):
        ax.set_title(title, wrap="$" not in str(title))  # wrapping would read $…$ as maths
    ax.set(**labels)
    handles, names = ax.get_legend_handles_labels()
    if legend and names:
        size = 8.0
        key = 3.0 if ax.lines else 0.8  # long enough for dashes to show beside a marker
        widths = [text_width(name, size) + size * (key + 2.2) for name in names]
        # A column is as wide as its longest name. The labels of the y axis take their part.
        while legend > 1 and _across(widths, legend) > room(ax)[0] - 40:
            legend -= 1
        drawn = ax.legend(
            handles,
            names,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=offset_copy(
                ax.transAxes, ax.get_figure(root=True), y=-30, units="points"
            ),
            ncols=legend,
            frameon=False,
            fontsize=size,
            handlelength=key,
            handletextpad=0.5,
            columnspacing=1.7,
        )
        for text in drawn.get_texts():
            text.set_parse_math(False)
    return ax


def _across(widths: list[float], columns: int) -> float:
    return sum(column.max(initial=0) for column in np.array_split(widths, columns))


def percent(level: float) -> str:
    """A noise level as a percentage, without needless digits."""
    return f"{100 * level:g}%"


def rounded(value: float) -> str:
    """Three significant digits, without an exponent for everyday sizes."""
    return f"{float(f'{value:.3g}'):,g}".replace("inf", "∞")
