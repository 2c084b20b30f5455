"""The steady states of a network, as an exact basis over as few reactions as possible."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from math import lcm

import numpy as np

from emlib.network.enumeration.budget import Budget
from emlib.network.enumeration.coefficients import Balances, Row, is_rounding
from emlib.network.model import Network

_WORK_PER_FRACTION = 3_000
_WORK_PER_ROW = 100
Direction = tuple[tuple[int, Fraction], ...]


@dataclass(frozen=True)
class Nullspace:
    """Steady states over groups: sets of reactions that always run in a fixed ratio."""

    basis: np.ndarray  # free groups × groups, Python integers; it starts with an identity matrix
    scale: np.ndarray  # the divisor of each column of the basis, which brings it within ±1
    forward: np.ndarray  # which groups may run forward
    backward: np.ndarray
    group: np.ndarray  # for each reaction, its group
    ratio: np.ndarray  # for each reaction, its flux per unit of its group's; 0 if it is blocked
    rounded: bool  # as in `Balances`
    pivots: list[Fraction]  # of the elimination; one that is mere rounding blocks reactions


def nullspace(net: Network, balances: Balances, budget: Budget) -> Nullspace:
    """Solve the balances, drop blocked reactions, and group those that are coupled."""
    rows, count = balances.rows, len(net.reactions)
    allowed = {True: net.forward, False: net.backward}
    blocked = set(np.flatnonzero(~net.forward & ~net.backward).tolist())

    def may_run(members: Row, forward: bool) -> bool:
        return all(allowed[(ratio > 0) == forward][j] for j, ratio in members.items())

    pivots: list[Fraction] = []
    while True:
        rows = [{j: value for j, value in row.items() if j not in blocked} for row in rows]
        solved, leads = _solve(rows, net.reversible, balances.rounded, budget)
        pivots += leads
        free = [j for j in range(count) if j not in solved and j not in blocked]
        groups = _couple({j: {j: Fraction(1)} for j in free} | solved, budget)
        forward = np.array([may_run(members, True) for members in groups.values()], bool)
        backward = np.array([may_run(members, False) for members in groups.values()], bool)
        if (forward | backward).all():
            break
        # A group whose members pull opposite ways cannot run, which may couple or block others.
        blocked.update(*np.array(list(groups.values()))[~forward & ~backward])
        rows = [terms | {j: Fraction(-1)} for j, terms in solved.items()]

    basis = np.zeros((len(free), len(groups)), object)
    scale = np.zeros(len(groups), object)
    group, ratio = np.zeros(count, int), np.zeros(count, object)
    row_of = {j: row for row, j in enumerate(free)}
    for column, (direction, members) in enumerate(groups.items()):
        denominator = lcm(*(value.denominator for _, value in direction))
        for j, value in direction:
            basis[row_of[j], column] = int(value * denominator)
        scale[column] = abs(basis[:, column]).max()
        for j, lead in members.items():
            group[j], ratio[j] = column, lead * balances.units[j] * scale[column] / denominator
    return Nullspace(basis, scale, forward, backward, group, ratio, balances.rounded, pivots)


def _couple(fluxes: dict[int, Row], budget: Budget) -> dict[Direction, Row]:
    """Group the fluxes that are multiples of each other, as {combination: {reaction: multiple}}."""
    groups: dict[Direction, Row] = {}
    for j, terms in fluxes.items():
        if terms:
            lead = terms[min(terms)]
            _charge(lead, terms, budget)
            direction = tuple((k, terms[k] / lead) for k in sorted(terms))
            groups.setdefault(direction, {})[j] = lead
    return groups


def _solve(
    rows: list[Row], reversible: np.ndarray, rounded: bool, budget: Budget
) -> tuple[dict[int, Row], list[Fraction]]:
    """Gaussian elimination: each dependent flux in terms of the free ones, and the pivots."""

    def substitute(row: Row, j: int, terms: Row) -> None:
        factor = row.pop(j)
        _charge(factor, terms, budget)
        for k, value in terms.items():
            before = row.pop(k, Fraction(0))
            if (after := before + factor * value) and not (rounded and is_rounding(after, before)):
                row[k] = after

    solved: dict[int, Row] = {}
    leads = []
    rows = [dict(row) for row in rows]
    uses = Counter(j for row in rows for j in row)
    while rows := sorted(filter(None, rows), key=len, reverse=True):
        budget.spend(_WORK_PER_ROW * len(rows))
        row = rows.pop()
        # Free fluxes are best irreversible, and a rarely used pivot keeps the rows short.
        pivot = min(row, key=lambda j: (not reversible[j], uses[j], j))
        leads.append(lead := -row.pop(pivot))
        solved[pivot] = {j: value / lead for j, value in row.items()}
        for other in rows:
            if pivot in other:
                substitute(other, pivot, solved[pivot])
    for row in reversed(solved.values()):
        for j in [j for j in row if j in solved]:
            substitute(row, j, solved[j])
    return solved, leads


def _charge(factor: Fraction, terms: Row, budget: Budget) -> None:
    words = 1 + (factor.numerator.bit_length() + factor.denominator.bit_length()) // 64
    budget.spend(len(terms) * (_WORK_PER_FRACTION + 500 * words + 10 * words**2))
