"""The linear programme that fits a steady state to measured fluxes."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Self

import highspy
import numpy as np
from scipy import sparse

from emlib.compiled import in_threads
from emlib.errors import EmlibError, InputError
from emlib.network.model import Network
from emlib.network.steady.exchanges import exchanges
from emlib.network.steady.lumps import BALANCE, lump
from emlib.network.steady.samples import forbidden

# Costs are in standard deviations of misfit, per unit of flux. A sample's largest flux is 1.
FLUX_PRICE = 2e-3
_LEAK_PRICE = 1e5
_SIZE = 1e3  # of that flux inside the solver, so that traces stay far above its tolerance
_TOLERANCE = 1e-9
_LARGE = 300  # balances, from which a solve takes longer than making a copy of the solver
_KNOTS = np.array([0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.35, 1])


class Programme:
    """One network and one set of measured reactions, solved again and again from a warm start.

    Over the lumps' fluxes z ≥ 0, with v = members·z and S·v = 0, it minimises::

        Σ under·max(x − v, 0) + over·max(v − x, 0)  +  FLUX_PRICE·Σ|v|  +  prices·z

    Rounded coefficients keep some published models from growing exactly. So a metabolite that has
    a fractional coefficient may leak, at a high price, by up to `BALANCE` of its turnover.

    `ways` is samples × (forward, backward) × reactions: the directions that each allows.
    """

    def __init__(self, net: Network, measured: np.ndarray, ways: np.ndarray) -> None:
        balances, self.members, metabolites = lump(net.stoichiometry, *np.max(ways, axis=0))
        if not self.members.shape[1]:
            raise InputError(
                "No reaction of the network can carry a steady flux. "
                "Check its bounds, and that its substrates and products can enter and leave."
            )
        self.lumps, self.seen = self.members.T.tocsr(), self.members[measured]
        self.outside = exchanges(net)
        self.released, self.taken = self.outside.loads(self.members)
        self.load = (self.released + self.taken).sum(axis=0)
        self.consumed = self.outside.consumption(net)[:, measured]

        S = net.stoichiometry[metabolites]
        leaky = np.flatnonzero(abs(S - S.rint()).sum(axis=1))
        self._turnover = abs(S[np.tile(leaky, 2)]) @ abs(self.members)
        leak = sparse.eye_array(len(metabolites), format="csc")[:, leaky]
        miss = sparse.eye_array(len(measured))
        blocks = [[balances, leak, -leak, None, None], [self.seen, None, None, miss, -miss]]
        A = sparse.block_array(blocks, format="csc")
        (rows, columns), zeros = A.shape, np.zeros(max(A.shape))
        self._highs, self._rows = _solver(), np.arange(len(metabolites), rows)
        self._highs.addRows(rows, zeros, zeros, 0, [], [], [])
        self._highs.addCols(
            columns, zeros, zeros, zeros + np.inf, A.nnz, A.indptr, A.indices, A.data
        )
        # Costs that differ a little leave one optimum, whichever sample was solved before.
        unequal = 1 + 0.01 * np.random.default_rng(0).random(len(net.reactions))
        self._flux_costs = FLUX_PRICE * (abs(self.lumps) @ unequal)
        self._slopes = np.tile(unequal[measured], (1, 2))

    def map(self, function: Callable[[Self, Any], Any], items: Sequence) -> list:
        """`function(programme, item)` for each item, on several cores if the programme is large.

        Each item then starts from the first one's optimum, so the cores do not change the result.
        """
        if self._rows[0] < _LARGE or len(items) < 2:
            return [function(self, item) for item in items]
        first, problem = function(self, items[0]), self._highs.getLp()
        basis = self._highs.getBasis()

        def on_a_copy(item: Any) -> Any:
            twin = copy(self)
            twin._highs = _solver()
            twin._highs.passModel(problem)
            twin._highs.setBasis(basis)
            try:
                return function(twin, item)
            finally:  # or the thread may hang as it ends, on Windows
                highspy.Highs.resetGlobalScheduler(False)

        return [first, *in_threads(on_a_copy, items[1:], most=8)]

    def square_misfits(self) -> None:
        """From now on, charge for the square of a misfit, in straight pieces between `_KNOTS`."""
        widths = _SIZE * np.repeat(np.diff(_KNOTS[:-1]), 2 * len(self._rows))
        count, zeros = len(widths), np.zeros(len(widths))
        signs = np.resize(np.repeat([1.0, -1.0], len(self._rows)), count)
        rows = np.resize(self._rows, count)
        self._highs.addCols(count, zeros, zeros, widths, count, np.arange(count), rows, signs)
        # The columns that were there have no upper bound, and become the last piece.
        self._slopes = np.roll(_KNOTS[:-1] + _KNOTS[1:], 1)[:, None] * self._slopes

    def aim(self, x: np.ndarray, ways: np.ndarray) -> None:
        """Set one sample's measurements, and the directions that it allows."""
        target = _SIZE * np.nan_to_num(x)
        self._highs.changeRowsBounds(len(x), self._rows, target, target)  # type: ignore
        self._closed = np.r_[forbidden(self.lumps, ways), np.zeros(self._turnover.shape[0], bool)]

    def solve(self, under: np.ndarray, over: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """The best z for these costs of misfit and these prices of the lumps."""
        leaks = np.full(self._turnover.shape[0], _LEAK_PRICE)
        costs = np.r_[self._flux_costs + prices, leaks, (self._slopes * np.r_[under, over]).ravel()]
        self._highs.changeColsCost(len(costs), np.arange(len(costs)), costs)
        while True:
            z, leaks = np.split(self._run(), [len(prices)])
            if not (large := leaks > BALANCE * (self._turnover @ z)).any():
                return z
            self._closed[len(z) :] |= large

    def _run(self) -> np.ndarray:
        highs, count = self._highs, len(self._closed)
        upper = np.where(self._closed, 0, np.inf)
        highs.changeColsBounds(count, np.arange(count), np.zeros(count), upper)
        for _ in range(2):
            highs.run()
            if (status := highs.getModelStatus()) == highspy.HighsModelStatus.kOptimal:
                values = np.array(highs.getSolution().col_value[:count])
                return np.where((values > _TOLERANCE) & ~self._closed, values / _SIZE, 0.0)
            highs.clearSolver()  # a basis can wear out over many warm starts
        raise EmlibError(f"The solver gave up: {highs.modelStatusToString(status)}.")


def _solver() -> highspy.Highs:
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("presolve", "off")
    highs.setOptionValue("simplex_strategy", 0)  # primal after new costs, dual after new bounds
    highs.setOptionValue("simplex_dual_edge_weight_strategy", 1)  # Devex needs no set-up
    return highs
