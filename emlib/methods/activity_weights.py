"""Non-negative weights that fit the samples as closely as their noise warrants, and that noise."""

import numpy as np

# Tables are rounded, and so are modes: no noise is taken to be below this share of a typical flux.
LEAST_NOISE = 1e-4
SPREAD = 0.3


class Problem:
    """Samples and unit-length modes, in coordinates of the space that the modes span."""

    def __init__(self, modes: np.ndarray, values: np.ndarray, trust: np.ndarray) -> None:
        measured = trust.any(axis=0)
        self.values, self.precision = values[:, measured], trust[:, measured] ** 2
        gram = modes.T @ modes
        self.rank = len(_axes(gram))
        self.axes = _axes(gram[np.ix_(measured, measured)])
        self.modes = modes[:, measured] @ self.axes.T
        self.information = (self.axes * self.precision[:, None]) @ self.axes.T
        self.target = (self.precision * self.values) @ self.axes.T
        self.rows, self.columns = np.triu_indices(len(self.axes))
        self.squares = self.modes[:, self.rows] * self.modes[:, self.columns]
        self.unpack = np.zeros((len(self.axes),) * 2, int)
        self.unpack[self.rows, self.columns] = self.unpack[self.columns, self.rows] = range(
            len(self.rows)
        )
        energy = np.sum(self.precision * self.values**2)
        self.least_variance = LEAST_NOISE**2 * energy / np.count_nonzero(trust)
        self.size = np.full(
            len(values),
            np.sqrt(energy / np.sum(self.precision @ np.diag(gram)[measured]) * len(modes)),
        )

    def covariance(self, variances: np.ndarray) -> np.ndarray:
        return (variances @ self.squares)[:, self.unpack]

    def quadratic(self, matrices: np.ndarray) -> np.ndarray:
        packed = matrices[:, self.rows, self.columns] * (2 - (self.rows == self.columns))
        return packed @ self.squares.T


def _axes(gram: np.ndarray) -> np.ndarray:
    squares, axes = np.linalg.eigh(gram)
    return axes.T[squares > 1e-7 * squares[-1]]


def fit_weights(
    problem: Problem, prior: np.ndarray, variance: float | None
) -> tuple[np.ndarray, float]:
    """Samples × modes, and the variance of the noise, which is estimated if it is None."""
    estimate = variance is None
    if variance is None:
        variance = 1e6 * problem.least_variance
    A, H = problem.modes, problem.information
    start = 1.3 * problem.size[:, None] * prior / prior.sum()
    dual, identity = np.zeros_like(problem.target), np.eye(A.shape[1])
    for _ in range(60):
        weights = start * np.exp(dual @ A.T)
        fit, K = weights @ A, problem.covariance(weights)
        ridge = (variance / (SPREAD * problem.size))[:, None]
        inverse = np.linalg.inv(H @ K + ridge[..., None] * identity)
        step = np.einsum(
            "iab,ib->ia", inverse, problem.target - np.einsum("iab,ib->ia", H, fit) - ridge * dual
        )
        dual += step / np.maximum(1, (step @ A.T).max(axis=1, keepdims=True) / 1.5)
        if estimate:
            used = dual.size - ridge[:, 0] @ np.trace(inverse, axis1=1, axis2=2)
            residual = problem.values - (fit + np.einsum("iab,ib->ia", K, step)) @ problem.axes
            spare = np.count_nonzero(problem.precision) - used
            variance = max(np.sum(problem.precision * residual**2) / spare, problem.least_variance)
        if abs(step).max() < 1e-3:
            break
    return weights, variance
