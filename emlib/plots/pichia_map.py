"""A drawn map of the Pichia network."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from emlib.datasets.pichia import pichia_network
from emlib.plots.style import GREY, GROUPS, INK, PALE, axes, line_style

# fmt: off
_OUTSIDE = {
    "methanol": (0.6, 12.8), "glucose": (4, 12.8), "O2": (6.2, 12.8), "CO2": (9.2, 11.7),
    "glycerol": (0.6, 4.7), "pyruvate": (2.2, 5.3), "ethanol": (0.6, 2), "citrate": (6.6, -0.7),
    "biomass": (8.4, 4.9),
}
_INSIDE = {
    "GLC": (4, 11.7), "G6P": (4, 10.6), "F6P": (4, 9.4), "FBP": (4, 8.3), "GAP": (4, 7.1),
    "DHAP": (2.1, 7.1), "PG3": (4, 6.1), "PEP": (4, 5.1), "PYR": (4, 4.1), "GOL": (0.6, 5.9),
    "MEOH": (0.6, 11.7), "HCHO": (0.6, 10.2), "DHA": (0.6, 8.5), "CO₂ ": (2.4, 10.2),
    "RU5P": (7.4, 10.6), "XU5P": (6.3, 9.4), "R5P": (8.6, 9.4), "S7P": (8.6, 7.9),
    "E4P": (6.5, 7.9), "ACD": (2.3, 3.2), "ETOH": (0.6, 3.2), "ACE": (2.3, 2), "ACCOA": (2.3, 0.8),
    "OAA": (6.6, 4.7), "PYR_m": (4.3, 2.6), "ACCOA_m": (4.3, 1), "OAA_m": (6.6, 2.9),
    "ICIT_m": (6.6, 1), "AKG_m": (8.8, 0.7), "SUC_m": (9.3, 1.9), "MAL_m": (8.7, 3),
    "AKG": (8.8, -0.7), "O2_in": (7.8, 12.8), "H₂O": (9.4, 12.8), "CO2_in": (7.2, 11.7),
    "precursors": (8.4, 6.3),
}
# The arrows that stand for each reaction. Cofactors and most co-substrates are not drawn.
_ARROWS = {
    "HK": "GLC>G6P", "PGI": "G6P>F6P", "PFK": "F6P>FBP", "FBA": "FBP>GAP,FBP>DHAP",
    "TPI": "DHAP>GAP", "GAPD": "GAP>PG3", "ENO": "PG3>PEP", "PYK": "PEP>PYR", "PYC": "PYR>OAA",
    "PDC": "PYR>ACD", "ADH": "ACD>ETOH", "ALD": "ACD>ACE", "ACS": "ACE>ACCOA",
    "PDH": "PYR_m>ACCOA_m", "CS": "ACCOA_m>ICIT_m,OAA_m>ICIT_m", "IDH": "ICIT_m>AKG_m",
    "IDP": "ICIT_m>AKG_m", "AKGD": "AKG_m>SUC_m", "SDH": "SUC_m>MAL_m", "MDH": "MAL_m>OAA_m",
    "G6PD": "G6P>RU5P", "RPE": "RU5P>XU5P", "RPI": "RU5P>R5P", "TKT1": "R5P>S7P,XU5P>S7P",
    "TAL": "S7P>E4P", "TKT2": "E4P>F6P,XU5P>GAP", "GPD": "DHAP>GOL", "ETC": "O2_in>H₂O",
    "OAAt": "OAA>OAA_m", "PYRt": "PYR>PYR_m", "AKGt": "AKG_m>AKG", "AOX": "MEOH>HCHO",
    "FLD": "HCHO>CO₂ ", "DAS": "HCHO>DHA", "DAK": "DHA>DHAP", "EX_O2": "O2>O2_in",
    "EX_glc": "glucose>GLC", "EX_CO2": "CO2_in>CO2", "EX_etoh": "ETOH>ethanol",
    "EX_gol": "glycerol>GOL", "EX_cit": "ICIT_m>citrate", "EX_pyr": "PYR>pyruvate",
    "EX_meoh": "methanol>MEOH", "GROWTH": "precursors>biomass",
}
# fmt: on
_BENDS = {"IDH": -0.35, "IDP": 0.35}


def pichia_map(
    flux: pd.Series | None = None, method: str = "", ax: Axes | None = None, **labels: Any
) -> Axes:
    """The network, with a mode or a component drawn on it in the method's colour.

    An arrow's width shows the size of the flux, and its head the direction. An irreversible
    reaction that runs backwards is dotted, in wine red. Fluxes below 2% of the largest are grey.
    """
    ax, net = axes(ax), pichia_network()
    places = _INSIDE | _OUTSIDE
    colour = line_style(method)["color"] if method else GROUPS[0]
    shares = pd.Series(0.0, net.reactions) if flux is None else flux / flux.abs().max()
    ax.add_patch(FancyBboxPatch((3.55, 0.35), 6.2, 2.85, "round,pad=0.25", fc="#f1f3f5", lw=0))
    ax.text(3.5, 0.25, "mitochondrion", color=GREY, size=6, style="italic")
    for reaction, reversible in zip(net.reactions, net.reversible, strict=True):
        share = shares.get(reaction, 0.0)
        style: dict[str, Any] = {"color": GREY if flux is None else PALE, "lw": 0.8}
        style["arrowstyle"] = "<|-|>" if reversible else "-|>"
        if abs(share) >= 0.02:
            style = {
                "color": colour,
                "lw": 0.5 + 3.3 * abs(share),
                "zorder": 2,
                "joinstyle": "miter",
            }
            style["arrowstyle"] = "-|>" if share > 0 else "<|-"
            if share < 0 and not reversible:
                style |= {"color": GROUPS[4], "linestyle": (0, (1, 0.7)), "capstyle": "butt"}
        for pair in _ARROWS[reaction].split(","):
            start, end = (places[name] for name in pair.split(">"))
            gap = 13 if abs(start[0] - end[0]) > 2 * abs(start[1] - end[1]) else 6
            bend = f"arc3,rad={_BENDS.get(reaction, 0)}"
            ax.add_patch(
                FancyArrowPatch(
                    start,
                    end,
                    shrinkA=gap,
                    shrinkB=gap,
                    mutation_scale=6,
                    connectionstyle=bend,
                    **style,
                )
            )
    for name, place in places.items():
        text = name.removesuffix("_m").removesuffix("_in").replace("O2", "O₂")
        weight = "bold" if name in _OUTSIDE else "normal"
        box = {"boxstyle": "round,pad=0.1", "fc": "#f1f3f5" if "_m" in name else "white", "lw": 0}
        ax.text(*place, text, ha="center", va="center", size=7, weight=weight, color=INK, bbox=box)
    ax.set(xlim=(-0.3, 10.1), ylim=(-1.1, 13.2), **labels)
    ax.set_axis_off()
    return ax
