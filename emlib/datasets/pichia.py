"""The Pichia pastoris study: twelve samples mixed from sixteen known pathways."""

from importlib.resources import files

import numpy as np
import pandas as pd
from scipy import sparse

from emlib.datasets.files import PICHIA, read_struct
from emlib.datasets.noise import add_noise, check_noise
from emlib.datasets.study import Study, check_source
from emlib.network.model import Network
from emlib.network.naming import name_modes

EQUATIONS = files("emlib.datasets") / "pichia.txt"
PUBLISHED_NOISE = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)

# The published simulation's pathways, keyed by their number in its list of modes. Each is the
# one elementary mode that uses exactly these of the reactions in _BRANCHES.
_BRANCHES = (
    "EX_glc EX_gol EX_meoh EX_etoh EX_cit EX_pyr GROWTH PYC IDH IDP AKGD G6PD OAAt FLD ETC".split()
)
_PATHWAYS = {
    1: "EX_meoh EX_pyr ETC",
    3: "EX_glc EX_pyr ETC",
    7: "EX_meoh EX_etoh",
    12: "EX_gol IDH AKGD ETC",
    13: "EX_glc EX_cit PYC OAAt ETC",
    14: "EX_gol EX_cit PYC OAAt ETC",
    16: "EX_meoh EX_cit PYC OAAt ETC",
    19: "EX_meoh EX_cit GROWTH IDP AKGD G6PD OAAt ETC",
    20: "EX_gol EX_cit GROWTH IDP AKGD G6PD OAAt ETC",
    22: "EX_meoh IDH AKGD ETC",
    23: "EX_glc EX_cit GROWTH PYC IDP AKGD G6PD ETC",
    24: "EX_gol EX_cit GROWTH PYC IDP AKGD G6PD ETC",
    28: "EX_meoh EX_cit GROWTH PYC IDP AKGD G6PD ETC",
    32: "EX_glc GROWTH PYC IDP AKGD G6PD OAAt ETC",
    33: "EX_gol GROWTH PYC IDP AKGD G6PD OAAt ETC",
    37: "EX_meoh GROWTH PYC IDP AKGD G6PD OAAt ETC",
}
_GLUCOSE, _METHANOL, _GLYCEROL = (13, 23, 32), (16, 19, 22, 28, 37), (12, 14, 20, 24, 33)
_DESIGN = (
    *(_GLUCOSE, (*_METHANOL, 7), _GLYCEROL),
    *((*_GLUCOSE, 3), (*_METHANOL, 1, 7), _GLYCEROL),
    *(_GLUCOSE, _METHANOL, _GLYCEROL),
    *((*_GLUCOSE, 3), (*_METHANOL, 1), _GLYCEROL),
)
_SUBSTRATES = ["glucose", "methanol", "glycerol"] * 4
_SAMPLES = pd.Index(
    [f"{substrate} {row // 3 + 1}" for row, substrate in enumerate(_SUBSTRATES)], name="sample"
)
# The rows of the published matrix, by their ids in pichia.txt.
_PUBLISHED_ROWS = """
    GLC G6P F6P FBP DHAP GAP PG3 PEP PYR GOL NADPH CO2_in RU5P R5P XU5P S7P E4P OAA PYR_m ACCOA_m
    OAA_m ICIT_m NADH AKG_m NADPH_m AKG SUC_m MAL_m ACD ACE ACCOA O2_in ETOH MEOH HCHO DHA
""".split()


def pichia_network() -> Network:
    """The corrected network of 44 reactions and 36 balanced metabolites."""
    return Network.from_equations(EQUATIONS.read_text("utf-8"))


def load_pichia(
    data: str = "simulated",
    noise: float = 0.0,
    *,
    noise_model: str = "uniform",
    seed: int = 0,
    corrected: bool = True,
) -> Study:
    """Load the Pichia study.

    Parameters
    ----------
    data
        ``"simulated"`` mixes the pathways with seeded weights, and needs no file.
        ``"published"`` reads the thesis's data, and downloads them if need be.
    noise, noise_model
        See `add_noise`. Published data come with uniform noise at 0, 1, 2, 5, 10, 20 and 50%;
        any other noise is drawn afresh on the published noise-free fluxes.
    seed
        Seeds the weights and the noise.
    corrected
        False gives the stoichiometric matrix as published, with its faults. With simulated data,
        it gives our matrix with one of those faults planted: the sign of oxygen.
    """
    check_source(data)
    check_noise(noise, noise_model)
    network = pichia_network()
    rng = np.random.default_rng(seed)
    if data == "simulated":
        from emlib.network.modes import elementary_modes  # loads numba

        title = "Pichia fluxes simulated by emlib"
        modes = elementary_modes(network)
        design = _design(modes)
        truth = mix_modes(modes, design, rng)
        X = add_noise(truth, noise, noise_model, rng)
        faulty = network.to_frame()
        faulty.loc["O2_in", ["ETC", "AOX"]] *= -1
    else:
        title = "the Pichia fluxes published with the thesis"
        struct = read_struct(PICHIA, "Pichia")
        modes = pd.DataFrame(struct["EMs"], columns=network.reactions)
        modes.index = name_modes(modes, network)
        design = _design(modes)
        truth = X = pd.DataFrame(struct["Expression0noise"].T, _SAMPLES, network.reactions)
        if noise and noise_model == "uniform" and noise in PUBLISHED_NOISE:
            stored = struct[f"Expression_{round(100 * noise)}percentagenoise"]
            X = pd.DataFrame(stored.T, _SAMPLES, network.reactions)
        else:
            X = add_noise(truth, noise, noise_model, rng)
        faulty = pd.DataFrame(struct["StoichiometricMatrix"][:36], _PUBLISHED_ROWS)
    if not corrected:
        network.stoichiometry = sparse.csr_array(faulty.loc[network.metabolites])
    samples = pd.DataFrame({"substrate": _SUBSTRATES}, _SAMPLES)
    return Study(title, network, X, modes, design, truth, samples=samples)


def mix_modes(modes: pd.DataFrame, design: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Samples × reactions: each sample's modes, added with weights uniform from 0.1 to 2.5."""
    return (design * rng.uniform(0.1, 2.5, design.shape)) @ modes


def _design(modes: pd.DataFrame) -> pd.DataFrame:
    used = modes[_BRANCHES] != 0
    design = pd.DataFrame(False, _SAMPLES, modes.index)
    for number, reactions in _PATHWAYS.items():
        (label,) = modes.index[(used == used.columns.isin(reactions.split())).all(axis=1)]
        design[label] = [number in sample for sample in _DESIGN]
    return design
