"""From a user's model and table to the analysis that suits them."""

from collections.abc import Sequence
from typing import Any

from emlib.analysis.base import Choices
from emlib.analysis.experiment import Experiment
from emlib.analysis.expression import ExpressionAnalysis
from emlib.analysis.fluxes import FluxAnalysis


def run_analysis(
    model: Any,
    table: Any,
    *,
    samples: Any = None,
    deviations: Any = None,
    rename: Any = None,
    bounds: Any = None,
    pathways: Any = None,
    modes: Any = None,
    columns: Sequence[str] | None = None,
    kind: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    scale: str = "auto",
    same_units: bool = False,
    compare: str | None = None,
    n_pathways: int | None = None,
    n_components: int | None = None,
    lam: float | str = "auto",
) -> FluxAnalysis | ExpressionAnalysis:
    """Analyse one experiment in memory, with the steps and the numbers of `emlib analyze`.

    The inputs are read and matched to the model at once. The check and each fit are computed when
    they are first asked for, and then kept. No file is written.

    Parameters
    ----------
    model
        A model file, a `cobra.Model` or a `Network`.
    table
        Fluxes or gene expression: a file, or a DataFrame with the samples along either side.
    samples
        A sample sheet. Only the samples that it names are analysed. This and the next inputs are
        files or DataFrames, or, if `table` is a workbook, the names of other sheets in it.
    deviations
        Standard deviations of the fluxes. Those that stand beside the fluxes are found unasked.
    bounds
        The medium and knock-outs: the columns reaction, lower and upper, and optionally sample.
        Or ``{reaction: (lower, upper)}``, or such a dict for each sample by its name.
    pathways
        Sets of genes or reactions to use in place of the model's subsystems: GMT, two columns, or
        ``{name: ids}``.
    modes
        Elementary modes to score, in place of all the network's. The pathways of fluxes always
        come from the network.
    rename, columns, kind, sheet, decimal
        As for `read_table`.
    scale
        Of gene expression, as for `map_expression`.
    same_units
        A flux sample that is 30 times larger or smaller than any other is refused, since it is
        probably in other units. True says that it is not.
    compare
        A column of the sample sheet that holds two groups, or numbers.
    n_pathways, n_components, lam
        By default, as many pathways as the fluxes call for; 3 components, or as many as the table
        allows; and exact balance for fluxes, or for expression a λ scaled to the data.

    Examples
    --------
    >>> import pandas as pd
    >>> import emlib
    >>> net = emlib.Network.from_equations('''
    ...     external: glucose, ethanol, CO2
    ...     glycolysis: glucose -> 2 PYR
    ...     fermentation: PYR -> ethanol + CO2
    ...     respiration: PYR -> 3 CO2
    ... ''')
    >>> fluxes = pd.DataFrame({"glycolysis": [1, 4], "fermentation": [0, 6]}, ["air", "no air"])
    >>> analysis = emlib.run_analysis(net, fluxes)
    >>> analysis.completed.round(3)["respiration"].to_dict()
    {'air': 2.0, 'no air': 2.0}
    """
    choices = Choices(scale, same_units, compare, n_pathways, n_components, lam)
    reading = {"rename": rename, "kind": kind, "columns": columns}
    reading |= {"sheet": sheet, "decimal": decimal}
    further = {"samples": samples, "deviations": deviations, "bounds": bounds}
    experiment = Experiment(model, table, reading, **further, pathways=pathways, modes=modes)
    return (FluxAnalysis if experiment.kind == "flux" else ExpressionAnalysis)(experiment, choices)
