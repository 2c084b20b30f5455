"""What crosses the boundary of a network, and which of it is only water, gas or salt."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog

from emlib.network import compounds
from emlib.network.model import Network
from emlib.network.naming import exchange_matrix

# Protons, water, O₂, CO₂, bicarbonate, ammonia, phosphate and sulfate, in either order of atoms.
_MINERAL = re.compile(r"H|H2O|O2|CO2|CHO3|HCO3|H[34]N|NH[34]|(H\d?)?(O4[PS]|[PS]O4)")
_MINERAL_NAMES = compounds.OXYGEN, compounds.CARBON_DIOXIDE, compounds.NUTRIENT


class Exchanges(NamedTuple):
    """The species that cross the boundary."""

    made: sparse.csr_array  # species × reactions; uptake is negative
    species: pd.Index
    carbon: np.ndarray  # the atoms in each species, or NaN
    mineral: np.ndarray  # which species every cell exchanges
    biomass: np.ndarray

    @property
    def atoms(self) -> np.ndarray:
        """What a species is priced by: its carbon, at least 1, but 0 for biomass and minerals."""
        return np.where(self.mineral | self.biomass, 0, np.fmax(self.carbon, 1))

    def carbon_made(self, V: np.ndarray) -> np.ndarray:
        """Species × rows of V: the `atoms` released, or taken up if negative."""
        return self.atoms[:, None] * (self.made @ V.T)

    def loads(self, fluxes: sparse.sparray) -> tuple[sparse.sparray, sparse.sparray]:
        """Species × columns of `fluxes`: the `atoms` released, and those taken up, salts aside."""
        made = (self.made @ fluxes) * self.atoms[:, None]
        return made.maximum(0).tocsr(), (-made.minimum(0) * (self.carbon[:, None] != 0)).tocsr()

    def consumption(self, net: Network) -> sparse.csr_array:
        """Species × reactions: what is used up of each inside the network, in any compartment."""
        names = [*self.species, *map(compounds.plain_name, net.metabolite_names)]
        pool = compounds.pooling(names)[1][: len(self.species), len(self.species) :]
        return -(pool @ net.stoichiometry) * (abs(self.made).sum(axis=0) == 0)

    def converts(self, V: np.ndarray) -> np.ndarray:
        """Which steady states change anything outside, as an internal loop does not."""
        return (abs(self.made @ V.T) > 1e-9 * (abs(self.made) @ abs(V.T))).any(axis=0)


def exchanges(net: Network) -> Exchanges:
    """The external species of a network, known by their formulas, names or use in growth."""
    names, made = exchange_matrix(net)
    species, pool = compounds.pooling(map(compounds.plain_name, names))
    made, formulas = pool @ made, compounds.formulas_by_name(net)
    mineral = compounds.matches(_MINERAL, [formulas.get(name, "") for name in species])
    mineral |= compounds.solvents(species, formulas)
    for kind in _MINERAL_NAMES:
        mineral |= compounds.matches(kind, species)
    if not mineral.any():
        mineral = _needed_for_growth(net, made)
    carbon = compounds.content(species, formulas, "C")
    return Exchanges(made, species, carbon, mineral, species == compounds.BIOMASS)


def _needed_for_growth(net: Network, made: sparse.csr_array) -> np.ndarray:
    """The species that growth at its best yield exchanges, but for the substrate that limits it.

    Growth is the reaction with the most metabolites, if it has ten. An uptake is the scarcer, the
    tighter the model's bound on it.
    """
    S = sparse.hstack([net.stoichiometry, -net.stoichiometry], "csc")
    limits, needed = np.r_[net.upper, -net.lower].clip(min=0), np.zeros(made.shape[0], bool)
    sizes = np.diff(S.indptr) * (limits > 0)
    if sizes.max() >= 10 and made.nnz:
        made = sparse.hstack([made, -made])
        scarcity = -made.minimum(0) * (1 / limits.clip(1e-3, 1e3))
        bounds = np.outer(limits > 0, [0, 1e6])
        bounds[sizes.argmax()] = 1
        best = linprog(
            1e4 * scarcity.sum(axis=0) + 1e-3, None, None, S, np.zeros(S.shape[0]), bounds
        )
        if best.success:
            needed = abs(made @ best.x) > 1e-3
            needed[(scarcity @ best.x).argmax()] = False
    return needed
