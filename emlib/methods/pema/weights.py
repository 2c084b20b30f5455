"""The weights of a few chosen modes in each sample."""

import numpy as np
from scipy.optimize import nnls


def mix(
    values: np.ndarray, trust: np.ndarray, modes: np.ndarray, allowed: np.ndarray | bool = True
) -> np.ndarray:
    """Samples × modes: non-negative least squares, over the modes that each sample allows."""
    lengths = np.linalg.norm(modes, axis=1)
    used = trust.any(axis=0)
    columns = modes.T[used] / lengths
    allowed = np.broadcast_to(allowed, (len(values), len(modes)))
    weights = np.zeros(allowed.shape)
    for row, x, w, may in zip(weights, values[:, used], trust[:, used], allowed, strict=True):
        if may.any() and w.any():
            row[may] = nnls(w[:, None] * columns[:, may], w * x)[0]
    return weights / lengths


def learn_ridge(values: np.ndarray, trust: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """For each mode, the noise of a cell over the mean square of its weight."""
    weights, seen = mix(values, trust, modes), _seen(modes, trust)
    noise = np.sum((trust * (values - weights @ modes)) ** 2) / np.sum(trust**2)
    sizes = np.sum(seen * weights**2, axis=0) / np.maximum(seen.sum(axis=0), 1e-300)
    return noise / np.maximum(sizes, 1e-12 * sizes.max() or 1.0)


def shrunk_mix(
    x: np.ndarray, trust: np.ndarray, modes: np.ndarray, ridge: np.ndarray
) -> np.ndarray:
    """One sample's weights, with each mode's ridge in proportion to how much of it is unseen.

    Least squares alone gives a huge weight to a mode that barely touches a sample's few cells.
    """
    trust = trust / np.sqrt(np.mean(trust[trust > 0] ** 2))
    prior = np.diag(np.sqrt(ridge * np.maximum(1 - _seen(modes, trust), 0)))
    A = np.vstack([trust[:, None] * modes.T, prior])
    lengths = np.maximum(np.linalg.norm(A, axis=0), 1e-300)
    return nnls(A / lengths, np.r_[trust * x, np.zeros(len(modes))])[0] / lengths


def _seen(modes: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The share of each mode's squared length that lies in a sample's measured cells."""
    return (trust > 0) @ modes.T**2 / np.maximum(np.sum(modes**2, axis=1), 1e-300)
