"""PEMA on a whole network: the candidate modes come from the samples' own steady states."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from emlib.compiled import in_threads
from emlib.errors import InputError
from emlib.methods.pema.pool import Pool
from emlib.network.model import Network
from emlib.network.steady.completion import TRACE, complete_all, prices_after
from emlib.network.steady.decomposition import Subnetwork, is_elementary, modes_within, signature
from emlib.network.steady.programme import Programme
from emlib.network.steady.samples import Fluxes

MOST_AUTOMATIC = 10
_ROUNDS = 8
_PROGRESS = 0.97  # the search ends after two rounds that each leave more of the residual than this
_RESTARTS = 12
_WORST = 3  # samples that are fitted anew in each round
_WEIGHT = 1e3  # of a squared misfit, in the units of the programme's prices
_PRESENT = 0.05  # of the present modes, added to a proposal so that their routes stay on offer
_UNSEEN = 0.02  # a mode whose measured share is below this, beside a sample's, is no candidate
_SPARE = 3  # modes added for a round that follows one without progress
_TOGETHER = 0.9  # the cosine between two modes' weights, above which their sum is proposed
_LARGEST = 15  # modes taken out of a proposal


class Proposal(NamedTuple):
    """Fluxes that would fit some samples better than the modes chosen so far."""

    aim: np.ndarray  # on the measured reactions
    precision: np.ndarray
    users: np.ndarray | list[int]  # those samples
    now: np.ndarray  # the steady state that it would replace


class PathwaySearch:
    """The search for the modes of a whole network that best explain some samples.

    An elementary mode of a subnetwork is one of the whole network, and a steady state uses few
    reactions. So the pool starts as the modes inside each sample's completed fluxes, and grows by
    those inside the fluxes that would fit better than the modes chosen so far.

    `values` and `trust` are samples × measured reactions.
    """

    def __init__(self, net: Network, fluxes: Fluxes, values: np.ndarray, trust: np.ndarray) -> None:
        self._S, self._known = net.stoichiometry.tocsc(), set[bytes]()
        self._rng, ways = np.random.default_rng(0), fluxes.ways
        self._programme = Programme(net, fluxes.measured, ways)
        self.completed = complete_all(self._programme, fluxes)
        self._programme.square_misfits()
        # The search has random steps. In an order of their own, the samples always take the same.
        order = np.lexsort(np.nan_to_num(fluxes.values).round(9).T)
        states = (self.completed / fluxes.scales)[order]
        self._exchanged = self._programme.outside.carbon_made(states)
        empty = sparse.csr_array((0, len(net.reactions)))
        self.pool = Pool(empty, fluxes.measured, values[order], trust[order], ways[order])
        self._visible = _UNSEEN * self._measured_share(states[states.any(axis=1)]).min(initial=1)
        seeds = states[self.pool.leading_samples()]
        self._add(in_threads(lambda v: [e for _, e in modes_within(self._S, v)], seeds))
        if not (self.pool.modes.shape[0] and self.pool.choose(1, 0)):
            raise InputError(
                "No pathway from substrates to products fits the measurements. Check their signs, "
                "and that the network's bounds let the substrates in."
            )

    def best(self, size: int) -> list[int]:
        """Choose `size` modes, propose better ones, and choose again."""
        pool, failures = self.pool, 0
        left = pool.residual(chosen := pool.choose(size, _RESTARTS))
        for _ in range(_ROUNDS):
            if failures == 2 or left < 1e-12:
                break
            start = pool.choose(size + _SPARE, _RESTARTS) if failures else chosen
            proposals = [(proposal, *self._rng.spawn(1)) for proposal in self._proposals(start)]
            self._add(self._programme.map(self._modes_near, proposals))
            after = pool.residual(rival := pool.choose(size, _RESTARTS))
            failures = failures + 1 if after > _PROGRESS * left else 0
            if after < left:
                chosen, left = rival, after
        return self._verified(chosen)

    def fewest(self) -> list[int]:
        """The fewest modes that leave at most 1.5 times what ten leave, or 0.1% of ‖X‖²."""
        enough = max(1.5 * self.pool.residual(many := self.best(MOST_AUTOMATIC)), 1e-3)
        for size in range(1, len(many)):
            if self.pool.residual(self.pool.choose(size, _RESTARTS)) <= enough:
                return self.best(size)
        return many

    def _verified(self, chosen: list[int]) -> list[int]:
        """The chosen modes, or others in place of any that a fresh rank test finds wanting."""
        modes = self.pool.modes
        if not (false := [k for k in chosen if not is_elementary(self._S, modes[k].toarray())]):
            return chosen
        self.pool.modes = modes[np.setdiff1d(range(modes.shape[0]), false)]
        return self._verified(self.pool.choose(len(chosen), _RESTARTS))

    def _add(self, groups: Iterable[list[np.ndarray]]) -> None:
        """Take in the modes that are new and plausible."""
        blocks = [self.pool.modes]
        for group in groups:
            if new := {key: e for e in group if (key := signature(e)) not in self._known}:
                self._known.update(new)
                E = np.array(list(new.values()))
                blocks.append(sparse.csr_array(E[self._plausible(E)]))
        self.pool.modes = sparse.vstack(blocks, "csr")

    def _plausible(self, E: np.ndarray) -> np.ndarray:
        """No loop, no mode that the measurements miss, none with a product that no sample has."""
        outside = self._programme.outside
        strange = outside.carbon_made(E)[self._exchanged.max(axis=1) < TRACE] > 2 * TRACE
        return (
            outside.converts(E) & (self._measured_share(E) > self._visible) & ~strange.any(axis=0)
        )

    def _measured_share(self, V: np.ndarray) -> np.ndarray:
        return abs(V[:, self.pool.measured]).sum(axis=1) / abs(V).sum(axis=1)

    def _proposals(self, chosen: list[int]) -> Iterator[Proposal]:
        """The rows of B that best solve X ≈ T·B, and the worst samples.

        A row of B draws on every sample that uses its mode, which averages the noise away.
        """
        pool = self.pool
        T, E = pool.weights(chosen), pool.modes[chosen].toarray()
        left = pool.trust * (pool.values - T @ E[:, pool.measured])
        change = np.linalg.pinv(pool.trust.T[:, :, None] * T, 1e-6) @ left.T[:, :, None]
        B = E[:, pool.measured] + change[:, :, 0].T
        yield from map(Proposal, B, T.T**2 @ pool.trust**2, T.T > 0, E)
        # Two modes that are always used together may be the halves of one.
        use = np.linalg.norm(T, axis=0)
        together = np.triu(T.T @ T / np.outer(use, use), 1)
        for pair in np.argwhere(together > max(_TOGETHER, 0.999 * together.max())):
            users = T[:, pair].min(axis=1) > 0
            precision = pool.trust[users].mean(axis=0) ** 2
            yield Proposal(use[pair] @ B[pair], precision, users, use[pair] @ E[pair])
        for i in np.argsort(-(left**2).sum(axis=1))[:_WORST]:
            if pool.values[i].any():
                yield Proposal(pool.values[i], pool.trust[i] ** 2, [i], T[i] @ E)

    def _modes_near(
        self, programme: Programme, task: tuple[Proposal, np.random.Generator]
    ) -> list[np.ndarray]:
        """The modes in and near the closest steady state that has no compound new to its users."""
        (aim, precision, users, now), rng = task
        programme.aim(aim / (size := abs(aim).max()), self.pool.ways[users].min(axis=0))
        weights = _WEIGHT * precision / np.median(precision[precision > 0])
        z = programme.solve(weights, weights, prices_after(programme, self._exchanged[:, users]))
        part = Subnetwork(self._S, programme.members @ z + _PRESENT * now / size)
        metric = np.full(len(now), 1e-3)
        metric[self.pool.measured] = 1.0
        return [mode for _, mode in part.take_apart(_LARGEST)] + part.nearest(metric, rng)
