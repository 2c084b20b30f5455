"""The search for the subset of modes whose non-negative mixtures come closest to the samples."""

from functools import lru_cache
from math import comb

import numpy as np

from emlib.methods.pema_kernels import TINY, Products, best_additions, best_subset, fill_cosines

# Subsets × samples that the exhaustive search may visit: about a second.
EXACT_WORK = 1e8
BEAM = 8
CACHE_BYTES = 2e8

Subset = tuple[int, ...]
Scored = tuple[float, Subset]


def select_modes(
    modes: np.ndarray, values: np.ndarray, trust: np.ndarray, size: int
) -> tuple[list[int], bool]:
    """The positions of the best `size` modes found, and whether no others can do better."""
    search = _Search(modes, values, trust)
    if size > 1 and comb(len(modes), size) * len(values) <= EXACT_WORK:
        error, subset = search.swap(*search.grow(size, 1)[0])
        best = np.array(subset)
        best_subset(search.products, best, error)
        return sorted(best), True
    error, subset = min(search.swap(*start) for start in search.grow(size, BEAM))
    return list(subset), size == 1 or error < TINY


class _Search:
    def __init__(self, modes: np.ndarray, values: np.ndarray, trust: np.ndarray) -> None:
        self.products = _products(modes, values, trust)
        rows = int(CACHE_BYTES / self.products.inverse_norms.nbytes)
        self.cosines = lru_cache(rows)(self._cosines)
        self.swapped = {}

    def _cosines(self, mode: int) -> np.ndarray:
        row = np.empty_like(self.products.inverse_norms)[:, None].copy()
        fill_cosines(self.products, mode, 0, row, 0)
        return row[:, 0]

    def extend(self, subset: Subset, keep: int = 1, below: float = 2.0) -> list[Scored]:
        """The best `keep` subsets with one mode more, of those with an error below `below`."""
        patterns, count = self.products.inverse_norms.shape
        cosines = np.empty((patterns, len(subset), count))
        for row, mode in enumerate(subset):
            cosines[:, row] = self.cosines(mode)
        errors, picks = np.full(keep, below), np.full(keep, -1)
        best_additions(self.products, np.array(subset, np.int64), cosines, 0, errors, picks)
        found = zip(errors.tolist(), picks.tolist(), strict=True)
        return [(error, tuple(sorted((*subset, pick)))) for error, pick in found if pick >= 0]

    def grow(self, size: int, width: int) -> list[Scored]:
        """Beam search: add one mode at a time, to each of the best `width` subsets so far."""
        beam: list[Scored] = [(1.0, ())]
        for _ in range(size):
            found = {new: error for _, old in beam for error, new in self.extend(old, width)}
            beam = sorted((error, subset) for subset, error in found.items())[:width]
        return beam

    def swap(self, error: float, subset: Subset) -> Scored:
        """Replace each mode in turn by the best other, until no replacement helps."""
        waiting = list(subset)
        while waiting:
            out = waiting.pop(0)
            rest = tuple(mode for mode in subset if mode != out)
            for error, subset in self.extend(rest, below=error):
                waiting += [mode for mode in rest if mode not in waiting]
        return error, subset


def _products(modes: np.ndarray, values: np.ndarray, trust: np.ndarray) -> Products:
    measured = trust.any(axis=0)
    columns = np.ascontiguousarray(modes[:, measured].T)
    values, precision = values[:, measured], trust[:, measured] ** 2
    energy = np.sum(precision * values**2, axis=1)
    order = [i for i in np.lexsort(precision.T) if energy[i]]
    values, precision, energy = values[order], precision[order], energy[order]
    starts = np.r_[True, (precision[1:] != precision[:-1]).any(axis=1)]
    pattern = np.cumsum(starts) - 1
    norms = np.sqrt(precision[starts] @ columns**2)
    inverse_norms = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    dots = (precision * values / np.sqrt(energy)[:, None]) @ columns * inverse_norms[pattern]
    patterns = np.ascontiguousarray(precision[starts])
    return Products(columns, patterns, inverse_norms, pattern, dots, energy / energy.sum())
