"""Samples and modes, in coordinates of the small space that the modes span."""

from typing import NamedTuple

import numpy as np

from emlib.errors import InputError, LimitError

# Modes × pairs of dimensions: 1 GB.
MAX_SQUARES = 125_000_000


class Span:
    """Modes of unit total flux, on orthonormal axes of their span over the measured reactions.

    Thousands of modes span a few dozen dimensions. With the products of their coordinates at hand,
    a sum of outer products over all modes, for every sample at once, is one matrix product.
    `counts` lets a mode stand for several like it.
    """

    def __init__(
        self, modes: np.ndarray, measured: np.ndarray, counts: np.ndarray | None = None
    ) -> None:
        self.counts = np.ones(len(modes)) if counts is None else counts
        gram = modes.T @ (self.counts[:, None] * modes) / self.counts.sum()
        self.rank, self.mean_square = len(_axes(gram)), np.diag(gram)
        self.axes = _axes(gram * np.outer(measured, measured))
        if not len(self.axes):
            raise InputError("No mode uses any reaction that X measures.")
        self.modes = modes @ self.axes.T
        self.identity = np.eye(len(self.axes))
        self._pairs = rows, columns = np.triu_indices(len(self.axes))
        if len(modes) * len(rows) > MAX_SQUARES:
            raise LimitError(
                f"{len(modes):,} modes span {len(self.axes)} dimensions. At that many dimensions "
                f"the limit is {MAX_SQUARES // len(rows):,} modes."
            )
        self._place = np.empty(self.identity.shape, int)
        self._place[rows, columns] = self._place[columns, rows] = np.arange(len(rows))
        self._squares = np.empty((len(rows), len(modes)))
        coordinates = self.modes.T.copy()
        for axis, start in enumerate(np.diag(self._place)):
            block = self._squares[start : start + len(coordinates) - axis]
            np.multiply(coordinates[axis], coordinates[axis:], out=block)

    def mean(self, weights: np.ndarray) -> np.ndarray:
        """Σⱼ wᵢⱼ aⱼ for each sample i."""
        return weights @ (self.counts[:, None] * self.modes)

    def covariance(self, variances: np.ndarray) -> np.ndarray:
        """Σⱼ vᵢⱼ aⱼaⱼᵀ for each sample i."""
        return ((variances * self.counts) @ self._squares.T)[:, self._place]

    def quadratic(self, matrices: np.ndarray) -> np.ndarray:
        """aⱼᵀMᵢaⱼ for each symmetric matrix i and mode j."""
        rows, columns = self._pairs
        return (matrices[:, rows, columns] * (2 - (rows == columns))) @ self._squares


class Problem(NamedTuple):
    """Samples on a span. A fit z of sample i has the squared error zᵀHᵢz − 2bᵢ·z + constant."""

    span: Span
    values: np.ndarray  # samples × reactions
    precision: np.ndarray  # the same shape: trust²
    information: np.ndarray  # H
    target: np.ndarray  # b
    size: np.ndarray  # each sample's total flux, as far as its measured cells tell


def pose(span: Span, values: np.ndarray, trust: np.ndarray, variance: float) -> Problem:
    """Project the samples. `variance`, that of the noise, gives even a blank sample some size."""
    precision = trust**2
    information = (span.axes * precision[:, None]) @ span.axes.T
    # Sizes ignore how well each cell is known, unless it is known less well than is typical.
    seen = np.minimum(precision, 1)
    energy, of_modes = np.sum(seen * values**2, axis=1), seen @ span.mean_square
    size = np.sqrt((energy + variance) / np.where(of_modes > 0, of_modes, 1))
    return Problem(span, values, precision, information, (precision * values) @ span.axes.T, size)


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each sample's matrix times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


def _axes(gram: np.ndarray) -> np.ndarray:
    # Modes from a file are rounded, which adds faint dimensions that are not really there.
    squares, axes = np.linalg.eigh(gram)
    return axes.T[squares > 1e-7 * squares[-1]]
