"""The double description method, in exact integers.

The search starts from the cone in which only the free fluxes are constrained, and takes in one
more flux at each step. Rays on which that flux runs a forbidden way are dropped, and each pair of
neighbours with opposite signs gives a new ray on which it is zero.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from tqdm import tqdm

from emlib.network.enumeration.adjacency import neighbours
from emlib.network.enumeration.budget import Budget
from emlib.network.enumeration.coefficients import is_rounding
from emlib.network.enumeration.nullspace import Nullspace

_PRECISION = 256  # bits kept where the coefficients are rounded anyway
_INTEGER_SIZE = 5  # of a short Python integer, in floats
_WORK_PER_COPY = 15
_WORK_PER_SUM = 150


@dataclass
class _Rays:
    """Rays whose free fluxes have absolute values that sum to 1.

    Fluxes still to be taken in are exact, since their signs decide what happens next. Those taken
    in are only ever added to others of the same sign, which floats do without loss.
    """

    numerators: np.ndarray  # rays × waiting groups
    denominator: np.ndarray
    signs: np.ndarray  # rays × all groups
    flux: np.ndarray  # rays × groups taken in
    waiting: np.ndarray
    taken: np.ndarray

    def take_in(self, chosen: np.ndarray, scale: np.ndarray) -> None:
        """Turn the chosen waiting fluxes into floats."""
        values = self.numerators[:, chosen] / np.outer(
            self.denominator, scale[self.waiting[chosen]]
        )
        self.flux = np.hstack([self.flux, values.astype(float)])
        self.taken = np.append(self.taken, self.waiting[chosen])
        self.numerators, self.waiting = self.numerators[:, ~chosen], self.waiting[~chosen]


def extreme_rays(space: Nullspace, budget: Budget, progress: bool) -> tuple[np.ndarray, np.ndarray]:
    """The elementary modes over the groups of reactions: their fluxes, and their exact signs."""
    dimension, width = space.basis.shape
    forward, backward = space.forward, space.backward
    start = np.vstack([space.basis[forward[:dimension]], -space.basis[backward[:dimension]]])
    everything = np.arange(width)
    rays = _Rays(
        start,
        np.ones(len(start), object),
        np.sign(start).astype(np.int8),
        np.empty((len(start), 0)),
        everything,
        everything[:0],
    )
    constraints = list(range(dimension))
    rays.take_in(everything < dimension, space.scale)
    with tqdm(total=width - dimension, desc="Modes", unit="step", disable=not progress) as bar:
        while len(rays.waiting):
            waiting = rays.waiting
            signs = rays.signs[:, waiting]
            ahead, back = (signs > 0).sum(axis=0), (signs < 0).sum(axis=0)
            # A flux that runs one allowed way on every ray adds no constraint.
            chosen = (back == 0) & (forward[waiting] | (ahead == 0))
            chosen |= (ahead == 0) & backward[waiting]
            if not chosen.any():
                # Only irreversible fluxes remove rays, so they come first, the strictest in front.
                # After them the count can only grow, and passing the limit is final.
                reversible = (forward & backward)[waiting]
                survivors = np.where(forward[waiting], ahead, back)
                best = np.lexsort([np.where(reversible, ahead * back, survivors), reversible])[0]
                _cut(rays, best, constraints, space, budget, final=reversible[best])
                constraints.append(waiting[best])
                chosen[best] = True
            budget.spend(_WORK_PER_COPY * rays.signs.size)
            rays.take_in(chosen, space.scale)
            bar.set_postfix_str(f"{len(rays.signs):,} so far", refresh=False)
            bar.update(int(chosen.sum()))
    return rays.flux[:, np.argsort(rays.taken)], rays.signs


def _cut(
    rays: _Rays, column: int, constraints: list[int], space: Nullspace, budget: Budget, final: bool
) -> None:
    """Cut the cone where one waiting flux is zero, and keep the sides that it may run on."""
    dimension, width = space.basis.shape
    group = rays.waiting[column]
    side = rays.signs[:, group]
    kept = np.flatnonzero(
        ((side <= 0) | space.forward[group]) & ((side >= 0) | space.backward[group])
    )
    words = (rays.denominator.max() * space.scale.max()).bit_length() // 64
    integers = np.count_nonzero(rays.signs[:, rays.waiting]) // len(side)
    width += integers * (_INTEGER_SIZE + words)
    room = max(0, budget.room(width, final=final) - len(kept))
    p, n = neighbours(rays.signs[:, constraints], side, dimension, room, budget)
    budget.hold(len(kept) + len(p), width, final=final)
    budget.spend(len(p) * (len(rays.waiting) + 3) * (_WORK_PER_SUM + 100 * words + 2 * words**2))

    a, b = -rays.numerators[n, column], rays.numerators[p, column]
    shares = np.column_stack([a * rays.denominator[p], b * rays.denominator[n]])
    denominator = shares.sum(axis=1)
    first = a[:, None] * rays.numerators[p]
    numerators = first + b[:, None] * rays.numerators[n]
    if space.rounded:
        numerators[is_rounding(numerators, first)] = 0
        divisor = (denominator >> _PRECISION) + 1
    else:
        divisor = np.gcd(denominator, np.gcd.reduce(numerators, axis=1))
    signs = np.sign(rays.signs[p] + rays.signs[n])
    signs[:, rays.waiting] = np.sign(numerators)

    weights = np.append(np.ones(len(kept)), (shares / denominator[:, None]).astype(float))
    parents = np.append(kept, np.column_stack([p, n]))
    starts = np.append(np.arange(len(kept)), np.arange(len(kept), len(parents) + 1, 2))
    mixing = sparse.csr_array((weights, parents, starts), (len(starts) - 1, len(side)))
    rays.flux = mixing @ rays.flux
    rays.signs = np.vstack([rays.signs[kept], signs])
    rays.numerators = np.vstack([rays.numerators[kept], numerators // divisor[:, None]])
    rays.denominator = np.append(rays.denominator[kept], denominator // divisor)
