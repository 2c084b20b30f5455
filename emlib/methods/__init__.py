"""The estimators, each a thin class over solvers that take plain arrays."""
