"""The steady states of a network, as an exact basis over as few reactions as possible."""

from dataclasses import dataclass
from fractions import Fraction
from math import lcm

import numpy as np

Row = dict[int, Fraction]


@dataclass(frozen=True)
class Nullspace:
    """Steady states over groups: sets of reactions that always run in a fixed ratio."""

    basis: np.ndarray  # free groups × groups, integers; the leading square is a positive diagonal
    forward: np.ndarray  # which groups may run forward
    backward: np.ndarray
    group: np.ndarray  # for each reaction, its group
    ratio: np.ndarray  # for each reaction, its flux per unit of its group's; 0 if it is blocked


def nullspace(rows: list[Row], forward: np.ndarray, backward: np.ndarray) -> Nullspace:
    """Solve the balances, drop blocked reactions, and group those that are coupled."""
    blocked = set(np.flatnonzero(~forward & ~backward).tolist())
    while True:
        rows = [{j: value for j, value in row.items() if j not in blocked} for row in rows]
        solved = _solve(rows, forward & backward)
        free = [j for j in range(len(forward)) if j not in solved and j not in blocked]
        groups: dict[tuple, Row] = {}
        for j, terms in ({j: {j: Fraction(1)} for j in free} | solved).items():
            if terms:
                lead = terms[min(terms)]
                key = tuple((k, terms[k] / lead) for k in sorted(terms))
                groups.setdefault(key, {})[j] = lead
        ahead = [
            all((forward if r > 0 else backward)[j] for j, r in g.items()) for g in groups.values()
        ]
        back = [
            all((backward if r > 0 else forward)[j] for j, r in g.items()) for g in groups.values()
        ]
        stuck = {
            j
            for g, a, b in zip(groups.values(), ahead, back, strict=True)
            if not (a or b)
            for j in g
        }
        if not stuck:
            break
        blocked |= stuck
        rows = [terms | {j: Fraction(-1)} for j, terms in solved.items()]
    basis = np.zeros((len(free), len(groups)), object)
    group, ratio = np.zeros(len(forward), int), np.zeros(len(forward))
    for column, (key, members) in enumerate(groups.items()):
        scale = lcm(*(value.denominator for _, value in key))
        for k, value in key:
            basis[free.index(k), column] = int(value * scale)
        for j, lead in members.items():
            group[j], ratio[j] = column, lead / scale
    return Nullspace(basis, np.array(ahead, bool), np.array(back, bool), group, ratio)


def _solve(rows: list[Row], reversible: np.ndarray) -> dict[int, Row]:
    """Gauss-Jordan elimination: each dependent flux as a combination of the free ones."""
    solved: dict[int, Row] = {}
    for row in sorted(rows, key=len):
        row = dict(row)
        for j in [j for j in row if j in solved]:
            _substitute(row, j, solved[j])
        if row:
            pivot = max(row, key=lambda j: reversible[j])
            lead = -row.pop(pivot)
            terms = {j: value / lead for j, value in row.items()}
            for other in solved.values():
                if pivot in other:
                    _substitute(other, pivot, terms)
            solved[pivot] = terms
    return solved


def _substitute(row: Row, j: int, terms: Row) -> None:
    factor = row.pop(j)
    for k, value in terms.items():
        row[k] = row.get(k, 0) + factor * value
        if not row[k]:
            del row[k]
