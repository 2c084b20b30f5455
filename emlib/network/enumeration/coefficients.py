"""Recovering the exact coefficients that a matrix of floats stands for.

Whether a mode exists can hinge on 0.1 + 0.2 being 0.3, which is false of the floats.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from emlib.errors import InputError
from emlib.network.enumeration.budget import Budget
from emlib.network.model import Network

Row = dict[int, Fraction]
UNDECIDABLE = (
    "Some coefficients cancel so nearly that rounding would decide which modes exist. "
    "Write them with at most 10 significant digits, and leave out redundant balances."
)
_WORK_PER_COEFFICIENT = 30_000


@dataclass(frozen=True)
class Balances:
    """The rows of a stoichiometric matrix, in exact numbers."""

    rows: list[Row]  # each as {reaction: coefficient}
    units: list[Fraction]  # for each reaction, the user's flux per unit of flux here
    rounded: bool  # whether some coefficient is known only to the precision of a float
    uncertain: list[tuple[int, int]]  # the places that stay so once the scaling is undone

    def shaken(self) -> Self:
        """The same balances as they might have been rounded instead."""
        rng = np.random.default_rng(0)
        rows = [dict(row) for row in self.rows]
        for i, j in self.uncertain:
            rows[i][j] *= 1 + Fraction(int(rng.integers(-(2**12), 2**12)), 2**64)
        return replace(self, rows=rows)


def read_balances(net: Network, budget: Budget) -> Balances:
    """Read each coefficient as the decimal or simple fraction that it was written as.

    Where that fails, the rows or columns may have been rescaled, so the scaling is undone first.
    """
    entries = sparse.coo_array(net.stoichiometry * (net.forward | net.backward))
    entries.eliminate_zeros()
    budget.spend(_WORK_PER_COEFFICIENT * entries.nnz)
    read = cache(_as_written)
    values = [Fraction(value) for value in entries.data]
    units = [Fraction(1)] * entries.shape[1]
    if rounded := not all(map(read, values)):
        factors, units = _unscale(entries)
        read = cache(_as_fraction)
        values = [
            Fraction(float(value * factors[i] * units[j]))
            for i, j, value in zip(entries.row, entries.col, values, strict=True)
        ]
    rows: list[Row] = [{} for _ in range(entries.shape[0])]
    uncertain = []
    for i, j, value in zip(entries.row, entries.col.tolist(), values, strict=True):
        rows[i][j] = read(value) or value
        if not read(value):
            uncertain.append((i, j))
    return Balances(rows, units, rounded, uncertain)


def is_rounding(total: Any, term: Any) -> np.ndarray:
    """Whether sums of rounded numbers are zero but for rounding, given one of their two terms."""
    small = np.asarray(abs(total) * 10**9 < abs(term))
    if small.any() and (small != (abs(total) * 10**12 < abs(term))).any():
        raise InputError(UNDECIDABLE)
    return small


def _as_written(value: Fraction) -> Fraction | None:
    """A short decimal or fraction within rounding of `value`, or a longer decimal equal to it."""
    number = float(value)
    if _close(short := Fraction(f"{number:.10g}"), value):
        return short
    digits = f"{number:.14g}"
    return _as_fraction(value) or (Fraction(digits) if float(digits) == number else None)


def _as_fraction(value: Fraction) -> Fraction | None:
    """A fraction within rounding of `value`, if it is too simple to be so by chance."""
    guess = value.limit_denominator(10**6)
    simple = abs(guess.numerator) * guess.denominator < 10**9
    return guess if simple and _close(guess, value) else None


def _close(guess: Fraction, value: Fraction) -> bool:
    return abs(guess - value) * 10**14 < abs(value)


def _unscale(entries: sparse.coo_array) -> tuple[list[Fraction], list[Fraction]]:
    """Factors for rows and columns that give the same matrix, however it had been scaled.

    They turn the coefficients along a spanning forest of metabolites and reactions into ±1. The
    forest avoids long reactions, so that biomass does not pass its digits on to the others.
    """
    rows, columns = entries.shape
    ends = (entries.row, rows + entries.col)
    length = np.bincount(entries.col)[entries.col]
    graph = sparse.csr_array((length, ends), shape=(rows + columns,) * 2)
    forest = csgraph.minimum_spanning_tree(graph)
    coefficients = entries.todok()
    factors = [Fraction(1)] * (rows + columns)
    for root in np.unique(csgraph.connected_components(forest)[1], return_index=True)[1]:
        nodes, parents = csgraph.breadth_first_order(forest, root, directed=False)
        for node in nodes[1:]:
            i, j = sorted([node, parents[node]])
            factors[node] = 1 / (abs(Fraction(coefficients[i, j - rows])) * factors[parents[node]])
    return factors[:rows], factors[rows:]
