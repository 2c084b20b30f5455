"""What the data prove about each mode, by linear programming.

A sample's *feasible mixtures* are the non-negative weights that match every measured flux within
a tolerance. A mode is required if some sample has no feasible mixture without it, and excluded if
no feasible mixture of any sample gives it more than a negligible weight.
"""

import highspy
import numpy as np
from scipy.special import ndtri

# A weight below this share of a sample's size is negligible.
NEGLIGIBLE = 0.01
# The chance that the noise exceeds the tolerance in any cell of the table.
RISK = 0.05
EPSILON = 1e-7
INFINITY = highspy.kHighsInf


def classify(
    modes: np.ndarray, values: np.ndarray, trust: np.ndarray, noise: float, size: np.ndarray
) -> np.ndarray:
    """The status of each unit-length mode."""
    tolerance = -ndtri(RISK / 2 / np.count_nonzero(trust)) * noise
    required, possible = np.zeros((2, len(modes)), bool)
    for x, w, s in zip(values, trust, size, strict=True):
        seen = w > 0
        program = _Mixtures(modes[:, seen] * w[seen], (x * w)[seen] / s, tolerance / s)
        candidates = (program.optimise(0, 0)[0] > EPSILON) & ~required
        while candidates.any():
            mode = candidates.argmax()
            weights = program.optimise(mode, 1)[0]
            required[mode] = weights[mode] > EPSILON
            candidates &= weights > EPSILON
            candidates[mode] = False
        undecided = ~possible
        while undecided.any():
            mode = undecided.argmax()
            possible |= program.optimise(mode, -1)[0] > NEGLIGIBLE
            undecided &= ~possible
            undecided[mode] = False
    return np.select([required, possible], ["required", "possible"], "excluded")


class _Mixtures:
    def __init__(self, modes: np.ndarray, sample: np.ndarray, tolerance: float) -> None:
        from scipy.optimize import nnls

        self.modes, self.solver = modes, highspy.Highs()
        self.solver.silent()
        tolerance = max(tolerance, 1.1 * abs(nnls(modes.T, sample)[0] @ modes - sample).max())
        for value in sample:
            self.solver.addRow(value - tolerance, value + tolerance, 0, [], [])
        for mode in modes:
            self.solver.addCol(0, 0, 1e3, len(mode), np.arange(len(mode)), mode)

    def optimise(self, mode: int, sign: int) -> tuple[np.ndarray, np.ndarray]:
        self.solver.changeColCost(mode, sign)
        self.solver.run()
        solution = self.solver.getSolution()
        self.solver.changeColCost(mode, 0)
        return np.array(solution.col_value), np.array(solution.row_dual)
