"""The figures that the thesis and the authors of PMFA report, for comparison with ours."""

import numpy as np
import pandas as pd

#: The thesis's Table 4.1, with the areas as its Figures 4.1 and 4.2 print them. Our excerpt of
#: the table lacks the row for GMF, so its average precision is unknown.
RANKING = pd.DataFrame(
    [
        (0.0, "PMFA", 0.689, 0.62093, 0.80488),
        (0.0, "PEMA", 0.540, 0.46924, 0.69207),
        (0.0, "GMF", np.nan, 0.78583, 0.96189),
        (0.2, "PMFA", 0.217, 0.19139, 0.51524),
        (0.2, "PEMA", 0.106, 0.09904, 0.21646),
        (0.2, "GMF", np.nan, 0.65359, 0.78506),
    ],
    columns=["noise", "method", "AP", "AUPR", "AUC"],
).set_index(["noise", "method"])

#: Bhadra and Rousu: cumulative adjusted variance of the Saccharomyces ¹³C fluxes.
SACCHAROMYCES_VARIANCE = pd.DataFrame(
    [(0.965893, 0.990138, 0.999593), (0.9411, 0.9499, 0.9576), (0.7072, 0.7154, 0.7188)],
    index=pd.Index(["PCA", "PMFA, λ = 5", "PMFA, λ = 7"], name="method"),
    columns=pd.Index([1, 2, 3], name="components"),
)

#: The PMFA objective of their first component on those fluxes, by λ.
SACCHAROMYCES_OBJECTIVE = {5: 106.99, 7: 80.76}

#: Their first components of the yeast oxygen series, all 50 samples, scaled to unit length.
GENOME = pd.DataFrame(
    [
        ("sparse PCA", 0.4369, 46.08, 558, 16.41),
        ("sparse PCA, directed", 0.2871, 53.59, 310, 11.88),
        ("SPMFA", 0.2739, 32.12, 307, 12.57),
        ("SPMFA, l1", 0.2361, 23.99, 251, 13.06),
    ],
    columns=["method", "adjusted variance", "imbalance", "reactions", "l1 norm"],
).set_index("method")

#: The adjusted variance of their first SPMFA component, fitted to each kind of sample alone.
GENOME_APART = {"steady states": 0.2752, "time courses": 0.2778}
