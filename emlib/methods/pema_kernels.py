"""Compiled inner loops of PEMA: which mode best joins a subset of modes?

Everything works on inner products, under each sample's own weighting of the reactions. Samples
that are weighted alike share a *pattern*, and with it the products between modes.

A sample's least-squares problem is a symmetric *tableau*: row 0 is the sample, and row a + 1 is
the a-th mode. Once the modes with a positive weight have been swept, cell (0, 0) is the squared
error, and the rest of row 0 holds their weights, and the other modes' products with the residual.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

# Products are of unit vectors, so a squared length below this is rounding error.
TINY = 1e-12


class Products(NamedTuple):
    modes: np.ndarray  # reactions × modes
    precision: np.ndarray  # patterns × reactions
    inverse_norms: np.ndarray  # patterns × modes: what scales a mode to unit length, or 0
    pattern: np.ndarray  # samples
    dots: np.ndarray  # samples × modes, both at unit length
    share: np.ndarray  # samples: each one's share of ‖X‖²


@njit(cache=True, fastmath=True)
def _sweep(tableau: np.ndarray, free: np.ndarray, size: int, pivot: int) -> None:
    """Free a mode's weight, or pin it back to zero."""
    inverse = 1 / tableau[pivot, pivot]
    for a in range(size):
        if a != pivot:
            factor = tableau[a, pivot] * inverse
            for b in range(size):
                tableau[a, b] -= factor * tableau[pivot, b]
            tableau[a, pivot] = -factor if free[pivot] else factor
    for a in range(size):
        tableau[pivot, a] = tableau[a, pivot]
    tableau[pivot, pivot] = -inverse
    free[pivot] = not free[pivot]


@njit(cache=True, fastmath=True)
def _add_mode(
    tableau: np.ndarray, free: np.ndarray, new: int, dot: float, cosines: np.ndarray, mode: int
) -> float:
    """Put a mode in row `new` of a solved tableau, solve it again, and return the error."""
    length = 1.0
    for a in range(new):
        value = dot if a == 0 else 0.0 if free[a] else cosines[a - 1, mode]
        for b in range(1, new):
            if free[b]:
                value -= tableau[a, b] * cosines[b - 1, mode]
        tableau[a, new] = tableau[new, a] = value
        if free[a]:
            length -= value * cosines[a - 1, mode]
    tableau[new, new], free[new] = length, False
    # Murty's rule, always to mend the first fault, cannot cycle. Rounding could: hence the cap.
    for _ in range(100 * new):
        for a in range(1, new + 1):
            if tableau[0, a] < -TINY if free[a] else min(tableau[0, a], tableau[a, a]) > TINY:
                _sweep(tableau, free, new + 1, a)
                break
        else:
            break
    return tableau[0, 0]


@njit(cache=True, fastmath=True)
def _subtract(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for j in range(len(target)):
        target[j] -= factor * source[j]


@njit(cache=True, fastmath=True)
def _lengths_outside(cosines: np.ndarray, chosen: np.ndarray, first: int) -> np.ndarray:
    """The squared length of each mode from `first` on, outside the span of the chosen modes."""
    count = cosines.shape[1] - first
    lengths = np.ones(count)
    # Gram–Schmidt: row a holds coordinates on the a-th axis, of the modes and then of the chosen.
    axes = np.zeros((len(chosen), count + len(chosen)))
    for a in range(len(chosen)):
        axis, row = axes[a], cosines[a, first:]
        for j in range(count):
            axis[j] = row[j]
        for b in range(len(chosen)):
            axis[count + b] = cosines[a, chosen[b]]
        for b in range(a):
            _subtract(axis, axes[b, count + a], axes[b])
        scale = axis[count + a] ** -0.5 if axis[count + a] > TINY else 0.0
        for j in range(len(axis)):
            axis[j] *= scale
        for j in range(count):
            lengths[j] -= axis[j] ** 2
    return lengths


@njit(cache=True, fastmath=True, error_model="numpy")
def best_additions(
    products: Products,
    chosen: np.ndarray,
    cosines: np.ndarray,
    first: int,
    errors: np.ndarray,
    picks: np.ndarray,
) -> None:
    """Find the modes, from `first` on, that leave the least error when added to `chosen`.

    `cosines` is patterns × chosen × modes. `errors` comes in holding the errors to beat, rising;
    better ones are inserted, and their modes at the same places in `picks`.

    A mode e can lower a sample's error by at most max(e·r, 0)² / ‖q‖², where r is the residual
    and q the part of e outside the span of the chosen modes. Few modes survive that bound.
    """
    pattern, dots, share = products.pattern, products.dots, products.share
    samples, count, new = len(dots), dots.shape[1] - first, len(chosen) + 1
    tableaux, free = (
        np.zeros((samples + 1, new + 1, new + 1)),
        np.zeros((samples + 1, new + 1), np.bool_),
    )
    gains, total_gain = np.zeros((samples, count)), np.zeros(count)
    error, lengths = 0.0, total_gain
    for i in range(samples):
        tableau, rows, gain = tableaux[i], cosines[pattern[i]], gains[i]
        if i == 0 or pattern[i] != pattern[i - 1]:
            lengths = _lengths_outside(rows, chosen, first)
        tableau[0, 0] = 1.0
        for a in range(1, new):
            _add_mode(tableau, free[i], a, dots[i, chosen[a - 1]], rows, chosen[a - 1])
        _subtract(gain, -1.0, dots[i, first:])
        for a in range(1, new):
            if free[i, a]:
                _subtract(gain, tableau[0, a], rows[a - 1, first:])
        left, weight = tableau[0, 0], share[i]
        for j in range(count):
            gain[j] = weight * min(left, max(gain[j], 0.0) ** 2 / max(lengths[j], TINY))
            total_gain[j] += gain[j]
        error += weight * left
    for mode in chosen:
        if mode >= first:
            total_gain[mode - first] = -1e300
    trial, trial_free = tableaux[samples], free[samples]
    for j in range(count):
        bound = error - total_gain[j]
        for i in range(samples):
            if bound >= errors[-1] - TINY:
                break
            if gains[i, j] > 0:
                for a in range(new):
                    trial_free[a] = free[i, a]
                    for b in range(new):
                        trial[a, b] = tableaux[i, a, b]
                mode = first + j
                left = _add_mode(trial, trial_free, new, dots[i, mode], cosines[pattern[i]], mode)
                bound += gains[i, j] - share[i] * (tableaux[i, 0, 0] - left)
        if bound < errors[-1] - TINY:
            place = len(errors) - 1
            while place and bound < errors[place - 1] - TINY:
                errors[place], picks[place] = errors[place - 1], picks[place - 1]
                place -= 1
            errors[place], picks[place] = bound, first + j


@njit(cache=True, fastmath=True)
def fill_cosines(products: Products, mode: int, first: int, cosines: np.ndarray, row: int) -> None:
    """Write the cosines between one mode and those from `first` on, under every pattern."""
    modes = products.modes
    for pattern in range(len(cosines)):
        target, inverse_norms = (
            cosines[pattern, row, first:],
            products.inverse_norms[pattern, first:],
        )
        for j in range(len(target)):
            target[j] = 0.0
        for reaction in range(len(modes)):
            factor = modes[reaction, mode] * products.precision[pattern, reaction]
            if factor:
                _subtract(target, -factor, modes[reaction, first:])
        scale = products.inverse_norms[pattern, mode]
        for j in range(len(target)):
            target[j] *= scale * inverse_norms[j]


@njit(cache=True)
def best_subset(products: Products, best: np.ndarray, error: float) -> None:
    """Overwrite `best`, which leaves `error`, with the best of all subsets of its size."""
    size, count = len(best) - 1, products.dots.shape[1]
    chosen, picks, errors = np.zeros(size, np.int64), np.zeros(1, np.int64), np.zeros(1)
    cosines = np.zeros((len(products.precision), size, count))
    errors[0], moved = error, 0
    while moved >= 0:
        for a in range(moved, size):
            if a > moved:
                chosen[a] = chosen[a - 1] + 1
            fill_cosines(products, chosen[a], chosen[a], cosines, a)
        picks[0] = -1
        best_additions(products, chosen, cosines, chosen[-1] + 1, errors, picks)
        if picks[0] >= 0:
            for a in range(size):
                best[a] = chosen[a]
            best[size] = picks[0]
        moved = size - 1
        while moved >= 0 and chosen[moved] == count - size - 1 + moved:
            moved -= 1
        chosen[moved] += 1
