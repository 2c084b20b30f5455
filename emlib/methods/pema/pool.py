"""Candidate modes, and how well some of them explain samples that each have their own bounds."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from emlib.methods.mixture import share_left
from emlib.methods.pema.search import select_modes
from emlib.methods.pema.weights import mix
from emlib.network.steady.samples import forbidden

_FEW = 48  # samples
_NEIGHBOURS = 12
_BARRED = 1e3  # the trust in the zero of a closed reaction, beside 1 for a measurement


@dataclass
class Pool:
    """Modes are named by their rows in `modes`."""

    modes: sparse.csr_array  # × all reactions
    measured: np.ndarray  # the places of the measured reactions
    values: np.ndarray  # samples × measured reactions
    trust: np.ndarray
    ways: np.ndarray  # samples × (forward, backward) × all reactions

    def choose(self, size: int, restarts: int) -> list[int]:
        """The best `size` modes, the most used first, less any that no sample uses."""
        if len(rows := self.leading_samples()) == len(self.values):
            return self._select(size, restarts)
        # A few samples find the neighbourhoods, and all of them choose within those.
        few = replace(self, values=self.values[rows], trust=self.trust[rows], ways=self.ways[rows])
        seen = self.modes[:, self.measured].toarray()
        unit = seen / np.linalg.norm(seen, axis=1, keepdims=True)
        near = np.unique(np.argsort(-unit[few._select(size, restarts)] @ unit.T)[:, :_NEIGHBOURS])
        return near[replace(self, modes=self.modes[near])._select(size, restarts // 8)].tolist()

    def leading_samples(self) -> np.ndarray:
        """All samples, or of very many, an even spread and the largest."""
        if len(self.values) <= _FEW:
            return np.arange(len(self.values))
        spread = np.linspace(0, len(self.values) - 1, _FEW * 3 // 4, dtype=int)
        largest = np.argsort(-np.linalg.norm(self.trust * self.values, axis=1))[: _FEW // 4]
        return np.union1d(spread, largest)

    def _select(self, size: int, restarts: int) -> list[int]:
        seen, allowed = self.view(slice(None))
        lengths = np.linalg.norm(seen, axis=1)
        # To the search, the modes that a sample forbids share one more flux, measured as zero.
        barred, kind = np.unique(~allowed, axis=0, return_inverse=True)
        certain = np.eye(len(barred))[kind] * barred.any(axis=1) * _BARRED * self.trust.max()
        chosen, _ = select_modes(
            np.hstack([seen, (barred * lengths).T]),
            np.hstack([self.values, 0 * certain]),
            np.hstack([self.trust, certain]),
            min(size, len(seen)),
            exhaustive=False,
            restarts=restarts,
        )
        use = self.weights(chosen).sum(axis=0) * lengths[chosen]
        return [chosen[k] for k in np.argsort(-use) if use[k] > 1e-9 * use.max()]

    def view(self, chosen: list[int] | slice) -> tuple[np.ndarray, np.ndarray]:
        """Modes × measured reactions, and samples × modes: whether the bounds let the mode run."""
        modes = self.modes[chosen]
        return modes[:, self.measured].toarray(), ~forbidden(modes, self.ways).T

    def weights(self, chosen: list[int]) -> np.ndarray:
        """Samples × chosen modes."""
        return mix(self.values, self.trust, *self.view(chosen))

    def fitted(self, chosen: list[int]) -> np.ndarray:
        """The samples as the chosen modes rebuild them."""
        modes, allowed = self.view(chosen)
        return mix(self.values, self.trust, modes, allowed) @ modes

    def residual(self, chosen: list[int]) -> float:
        """The share of ‖X‖² that the chosen modes leave."""
        return share_left(self.values, self.trust, self.fitted(chosen))
