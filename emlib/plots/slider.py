"""Precision-recall and ROC curves that follow a noise slider, with no server and no network."""

import json
from collections.abc import Mapping
from importlib.resources import files

import numpy as np

from emlib.evaluation.ranking import RankingMetrics
from emlib.plots.style import line_style, percent


def noise_slider(frames: Mapping[float, Mapping[str, RankingMetrics]]) -> str:
    """HTML that shows ``{noise: {method: metrics}}`` one noise level at a time."""
    data = [
        {
            "noise": percent(level),
            "methods": [
                {
                    "name": name,
                    "colour": line_style(name)["color"],
                    "width": line_style(name).get("linewidth", 2),
                    "aupr": result.aupr,
                    "auc": result.auc,
                    "pr": np.column_stack([result.recall, result.precision]).round(3).tolist(),
                    "roc": np.column_stack([result.fpr, result.recall]).round(3).tolist(),
                }
                for name, result in by_method.items()
            ],
        }
        for level, by_method in frames.items()
    ]
    template = files("emlib.plots").joinpath("slider.html").read_text("utf-8")
    # Without a bare '<', no name can close the script element.
    return template.replace("FRAMES", json.dumps(data).replace("<", "\\u003c"))
