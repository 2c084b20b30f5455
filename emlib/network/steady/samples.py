"""Measured fluxes in a form that does not depend on their units, and each sample's bounds."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from emlib.errors import InputError, examples
from emlib.network.align import align_samples, measured_columns, sample_labels
from emlib.network.compounds import growth_reactions
from emlib.network.model import Network

Bounds = Mapping[Any, Mapping[str, tuple[float, float]]]  # {sample: {reaction: (lower, upper)}}

PRECISION = 0.05  # the relative deviation of a flux that is given none


class Fluxes(NamedTuple):
    """Samples × measured reactions. Each sample is divided by its scale."""

    samples: pd.Index
    measured: np.ndarray  # the places of the reactions in the network
    values: np.ndarray  # NaN in a gap
    deviations: np.ndarray
    scales: np.ndarray
    weights: np.ndarray  # of a misfit: 1/σ, but more for growth, and 0 in a gap
    ways: np.ndarray  # as from `directions`


def read_fluxes(net: Network, X: Any, deviations: Any, bounds: Bounds | None = None) -> Fluxes:
    """Scale each sample to a largest flux of 1, and give every flux a deviation.

    Without one it is σ₀ = 5% of the flux + 1% of the sample's largest. A given deviation σ
    becomes √(σ² + (σ₀/5)²), because tables give σ = 0 for a flux that was fixed.

    Growth is small in its units and drains dozens of precursors, so it is scaled by its heft, and
    its misfit counts that many times over; by the square root, where its σ was given.
    """
    values, given = align_samples(X, deviations, net.reactions)
    measured, samples = np.flatnonzero(measured_columns(values)), sample_labels(X)
    heft = _heft(net)[measured]
    scales = np.nan_to_num(abs(values[:, measured]) * heft).max(axis=1, keepdims=True)
    scales[scales == 0] = 1.0
    values = values[:, measured] / scales
    spread = PRECISION * (np.nan_to_num(abs(values)) + 0.2 / heft)
    emphasis = heft
    if given is not None:
        given = given[:, measured] / scales
        spread = np.where(np.isnan(given), spread, np.hypot(given, spread / 5))
        emphasis = np.where(np.isnan(given), heft, np.sqrt(heft))
    weights = ~np.isnan(values) * emphasis / spread
    ways = directions(net, samples, bounds)
    return Fluxes(samples, measured, values, spread, scales, weights, ways)


def _heft(net: Network) -> np.ndarray:
    """How many ordinary fluxes a unit of each reaction is worth: 1, but about 25 for growth."""
    heft = np.clip(abs(net.stoichiometry).sum(axis=0) / 10, 1, 30)
    growth = growth_reactions(net)
    return np.where(growth, heft[growth].max(initial=1), heft)


def directions(net: Network, samples: pd.Index, bounds: Bounds | None) -> np.ndarray:
    """Samples × (forward, backward) × reactions: which way each may run."""
    if not isinstance(bounds := {} if bounds is None else bounds, Mapping) or not all(
        isinstance(own, Mapping) for own in bounds.values()
    ):
        raise InputError(
            "bounds must be {sample: {reaction: (lower, upper)}}. For bounds that hold in every "
            "sample, use net.with_bounds."
        )
    if unknown := [sample for sample in bounds if sample not in samples]:
        raise InputError(f"bounds names samples that X does not have: {examples(unknown)}.")
    nets = [net.with_bounds(bounds[sample]) if sample in bounds else net for sample in samples]
    ways = np.array([[own.forward, own.backward] for own in nets], bool)
    return ways.reshape(len(samples), 2, len(net.reactions))


def forbidden(V: Any, ways: np.ndarray) -> np.ndarray:
    """Which rows of V run a reaction in a closed direction: for one sample, or rows × samples."""
    return (V > 0) @ ~ways[..., 0, :].T | (V < 0) @ ~ways[..., 1, :].T
