"""Climbing from a start to a local maximum of ‖Aw‖² − λ·penalty(Sw), for PMFA and SPMFA.

The method is ADMM on two copies of the component. One, w, follows the gradient of the variance and
meets the penalty exactly, through a sparse factorisation, so a large λ costs no more than a small
one. The other, z, is projected on the constraints. A spring and a force, which is the dual
variable, draw the two together. The l1 penalty adds a copy of Sw, which is shrunk towards zero.

Plain ADMM needs thousands of steps on a flux cone. Here each reaction has its own spring, which
stiffens for as long as the reaction stays at zero, as does each metabolite's under the l1 penalty.
As the support settles, the steps become exact solves on it, and about a hundred suffice.
"""

from typing import NamedTuple

import numpy as np

from emlib.methods.cholesky import Pattern, dot, factorise, helper, kernel, solve
from emlib.methods.projection import project

STEPS = 6  # in a round between factorisations: together they cost about as much as one
STIFFENING, STIFFEST = 8.0, 1e6
NEGLIGIBLE = 1e-4  # as a variance


class Problem(NamedTuple):
    """What all climbs share. The measured reactions come first."""

    pattern: Pattern  # of S
    row_squares: np.ndarray  # the squared norm of each row of S
    signs: np.ndarray  # see `project`
    l1: bool  # whether the penalty is ‖Sw‖₁ or ‖Sw‖₂²
    bound: float  # on ‖w‖₁


@kernel
def ascend(
    problem: Problem, A: np.ndarray, lam: float, start: np.ndarray, tolerance: float, rounds: int
) -> tuple[np.ndarray, float, bool]:
    """Return the best feasible vector met, its objective, and whether the climb converged.

    A has a column for each measured reaction, and is scaled to a largest singular value of 1.
    """
    pattern, row_squares, signs, l1, bound = problem
    n, m = len(start), len(row_squares)
    w, v, z, best, force = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    spring, scale, stiffness = np.ones(n), np.ones(n), np.ones(n)
    y, slack, row_stiffness = np.zeros(m), np.zeros(m), np.ones(m)
    imbalance, price = np.zeros(m), np.zeros(m)  # the copy of Sw and its dual; zero under l2
    move, pushed = np.zeros(n), np.zeros(n)  # how z and the force changed in this round
    project(start, scale, signs, bound, np.float64(0), z)
    variance = _add_gradient(A, z, w)
    multiplier, threshold = variance, np.float64(0)  # Lagrange's, for ‖z‖₂ = 1 and ‖z‖₁ ≤ bound
    best_value, damping = -1e300, 1.0
    last_error = earlier_error = last_moved = 1e300

    for turn in range(rounds):
        # The softest spring must outweigh the curvature of the constraints, which are not convex.
        softest = max(multiplier, -3 * multiplier, 2 * threshold * bound, 0.3 * variance)
        softest = damping * max(softest, NEGLIGIBLE)
        for j in range(n):
            spring[j], move[j], pushed[j] = softest * stiffness[j], -z[j], -force[j]
        for i in range(m):
            slack[i] = row_squares[i] / (softest * row_stiffness[i]) if l1 else 1 / lam
        factor = factorise(pattern, spring, slack)

        for _ in range(STEPS):
            for j in range(n):
                w[j] = spring[j] * z[j] - force[j]
            _add_gradient(A, z, w)
            for i in range(m):
                y[i] = imbalance[i] - price[i] * slack[i]
            solve(pattern, factor, w, y)
            for i in range(m if l1 else 0):
                wanted = y[i] + imbalance[i] / slack[i]
                price[i] = min(max(wanted, -lam / 2), lam / 2)
                imbalance[i] = (wanted - price[i]) * slack[i]
            for j in range(n):
                v[j], scale[j] = spring[j] * w[j] + force[j], 1 / (spring[j] + multiplier)
            norm, threshold = project(v, scale, signs, bound, threshold, z)
            multiplier = (softest + multiplier) * max(norm, 0.1) - softest
            for j in range(n):
                force[j] = v[j] - spring[j] * z[j]

        value = promised = variance = _add_gradient(A, z, v)
        for i in range(m):
            net = dot(pattern.rows, i, z)
            value -= lam * (abs(net) if l1 else net * net)
            promised -= lam * abs(imbalance[i]) if l1 else y[i] * y[i] / lam
            row_stiffness[i] = _stiffen(row_stiffness[i], imbalance[i])
        apart = moved = 0.0
        for j in range(n):
            move[j], pushed[j] = move[j] + z[j], pushed[j] + force[j]
            apart, moved = apart + (w[j] - z[j]) ** 2, moved + move[j] ** 2
            stiffness[j] = _stiffen(stiffness[j], z[j])
            best[j] = z[j] if value > best_value else best[j]
        best_value, error = max(value, best_value), np.sqrt(apart + moved)
        size = max(variance, abs(promised), NEGLIGIBLE)
        if error < tolerance and abs(value - promised) < tolerance * size:
            return best, best_value, True

        drifting = apart < 0.01 * moved
        if turn > 5 and error > earlier_error and not drifting:
            damping *= 1.5  # the copies are circling each other
        elif drifting and 0.25 * last_moved < moved:
            # A slow, steady climb: leap to where its geometric series ends.
            ratio = min(np.sqrt(moved / last_moved), 0.97)
            leap = min(ratio / (1 - ratio), 0.2 / np.sqrt(moved))
            for j in range(n):
                z[j], force[j] = z[j] + leap * move[j], force[j] + leap * pushed[j]
            moved = 1e300
        earlier_error, last_error, last_moved = last_error, error, moved
    return best, best_value, False


@helper
def _stiffen(stiffness: float, value: float) -> float:
    return min(stiffness * STIFFENING, STIFFEST) if value == 0 else 1.0


@helper
def _add_gradient(A: np.ndarray, z: np.ndarray, total: np.ndarray) -> float:
    """Add AᵀAz to the total, in one pass over A, and return the variance ‖Az‖²."""
    variance = 0.0
    for i in range(A.shape[0]):
        score = 0.0
        for j in range(A.shape[1]):
            score += A[i, j] * z[j]
        for j in range(A.shape[1]):
            total[j] += score * A[i, j]
        variance += score * score
    return variance
