"""What the data prove about each mode, by linear programming.

A sample's *feasible mixtures* are the non-negative weights that match each of its measured fluxes
within a tolerance. A mode is required if some sample has no feasible mixture without it. It is
excluded if no feasible mixture of any sample gives it more than a negligible weight.
"""

import highspy
import numpy as np

# A weight below this share of the mean sample's total flux is negligible.
NEGLIGIBLE = 0.01
# Each sample gets this many programs ÷ the number of modes, for the search for excluded modes.
BUDGET = 4_000_000
# How many modes a program takes in at a time.
BATCH = 30
EPSILON = 1e-6
# The cost of missing a flux, which keeps a program solvable before it holds the modes it needs.
PENALTY = 1e5


def classify(
    modes: np.ndarray, low: np.ndarray, high: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each mode's status.

    The modes and the mean sample have unit total flux. `low` and `high` bound each sample's fluxes,
    and are infinite where nothing was measured. `weights` holds a feasible mixture for each.
    """
    required, possible = np.zeros((2, len(modes)), bool)
    for lower, upper, mixture in zip(low, high, weights, strict=True):
        # Most modes need no program: they fit on top of the known mixture.
        fluxes, rest = mixture @ modes, np.flatnonzero(~possible)
        added = fluxes + NEGLIGIBLE * modes[rest]
        possible[rest] = ((lower <= added) & (added <= upper)).all(axis=1)
        possible |= mixture > NEGLIGIBLE
    for lower, upper, mixture in zip(low, high, weights, strict=True):
        program = _Program(modes, lower, upper, mixture)
        _find_required(program, required)
        if not possible.all():
            _find_possible(program, possible, np.argsort(mixture))
    return np.select([required, possible], ["required", "possible"], "excluded")


def _find_required(program: "_Program", required: np.ndarray) -> None:
    """A required mode is in every feasible mixture, so each one found rules out other suspects."""
    suspects = (program.minimise(np.zeros(len(required)))[0] > EPSILON) & ~required
    while suspects.any():
        mode = suspects.argmax()
        weights = program.minimise(np.arange(len(required)) == mode)[0]
        required[mode] = weights[mode] > EPSILON
        suspects &= (weights > EPSILON) & ~required


def _find_possible(program: "_Program", possible: np.ndarray, order: np.ndarray) -> None:
    """Maximise the weight of one mode after another. Each solution settles others as well."""
    modes, undecided = program.modes, ~possible
    for _ in range(BUDGET // len(modes)):
        if not undecided.any():
            return
        mode = order[undecided[order].argmax()]
        weights, prices, worth = program.minimise(-1.0 * (np.arange(len(modes)) == mode))
        possible |= weights > NEGLIGIBLE
        # At the dual prices no mode is worth less than nothing, and no feasible mixture is worth
        # more than `most`. That bounds the weight of every mode, not just this one.
        if worth.min() > -EPSILON:
            most = np.maximum(prices * program.lower, prices * program.upper).sum()
            undecided &= NEGLIGIBLE * worth <= most + EPSILON
        undecided &= ~possible
        undecided[mode] = False
    possible |= undecided


def _least(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, min(count, len(values)) - 1)[:count]


class _Program:
    """A linear program over one sample's feasible mixtures, which takes in modes as it needs."""

    def __init__(
        self, modes: np.ndarray, lower: np.ndarray, upper: np.ndarray, mixture: np.ndarray
    ) -> None:
        measured = np.isfinite(lower)
        self.modes = modes if measured.all() else modes[:, measured]
        self.lower, self.upper = lower[measured], upper[measured]
        self.solver = highspy.Highs()
        self.solver.silent()
        count = len(self.lower)
        self.solver.addRows(count, self.lower, self.upper, 0, [], [], [])
        self._add_columns(np.vstack([np.eye(count), -np.eye(count)]), PENALTY)
        self.held = _least(-mixture, 4 * BATCH)
        self._add_columns(self.modes[self.held], 0.0)

    def minimise(self, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The best weights, the dual price of each reaction, and each mode's worth at those."""
        first = 2 * len(self.lower)
        new = np.flatnonzero(costs)
        while True:
            new = np.setdiff1d(new, self.held)
            self._add_columns(self.modes[new], 0.0)
            self.held = np.r_[self.held, new]
            places = np.arange(first, first + len(self.held))
            self.solver.changeColsCost(len(places), places, costs[self.held].astype(float))
            self.solver.run()
            solution = self.solver.getSolution()
            prices = -np.array(solution.row_dual)
            reduced = costs + (worth := self.modes @ prices)
            reduced[self.held] = 0
            new = np.flatnonzero(reduced < -EPSILON / 10)
            if not len(new):
                weights = np.zeros(len(costs))
                weights[self.held] = solution.col_value[first:]
                return weights, prices, worth
            new = new[_least(reduced[new], BATCH)]

    def _add_columns(self, columns: np.ndarray, cost: float) -> None:
        count, (owner, rows) = len(columns), np.nonzero(columns)
        starts = np.searchsorted(owner, np.arange(count))
        # The upper bound holds modes that no measured reaction sees.
        costs, lower, upper = (np.full(count, value) for value in (cost, 0.0, 1e3))
        self.solver.addCols(
            count, costs, lower, upper, len(rows), starts, rows, columns[owner, rows]
        )
