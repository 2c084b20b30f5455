"""Samples mixed from known elementary modes, so that a method can be judged."""

import numpy as np
import pandas as pd

from emlib.datasets.noise import add_noise, check_noise
from emlib.datasets.study import Study
from emlib.errors import InputError, check_whole
from emlib.network.model import Network


def simulate_study(
    net: Network,
    n_active: int | None = None,
    n_samples: int = 12,
    *,
    noise: float = 0.0,
    noise_model: str = "uniform",
    seed: int = 0,
    modes: pd.DataFrame | None = None,
    design: pd.DataFrame | None = None,
) -> Study:
    """Simulate the experiment of section 4.1 on any network whose modes can be listed.

    Each sample adds up a few active modes, with weights uniform from 0.1 to 2.5.

    Parameters
    ----------
    net
        The network.
    n_active
        How many modes to pick at random. By default a third of them, and at most 16.
    n_samples
        How many samples to mix. Each uses about a third of the active modes.
    noise, noise_model
        See `add_noise`.
    seed
        Seeds the active modes, the weights and the noise. A seed gives the same true fluxes at
        every level of noise.
    modes
        Modes × reactions, if you have them. By default, all of the network's elementary modes.
    design
        Samples × modes, true where a mode goes into a sample, in place of `n_active` and
        `n_samples`. A mode without a column is not active.

    Examples
    --------
    >>> import emlib
    >>> net = emlib.Network.from_equations(["feed: -> A", "a: A ->", "b: A ->", "c: A ->"])
    >>> study = emlib.datasets.simulate_study(net, n_active=2, n_samples=6, noise=0.1)
    >>> study.X.shape, len(study.modes), int(study.active.sum())
    ((6, 4), 3, 2)
    """
    from emlib.network.modes import elementary_modes  # loads numba

    check_noise(noise, noise_model)
    if not isinstance(net, Network):
        raise InputError(f"net must be a Network, not {type(net).__name__}: see read_network.")
    modes = elementary_modes(net) if modes is None else modes
    if len(modes) < 2:
        raise InputError(
            f"A study needs an active and an inactive mode, but there are {len(modes)} in all."
        )
    rng = np.random.default_rng(seed)
    if design is None:
        design = _random_design(modes.index, n_active, n_samples, rng)
    if len(unknown := design.columns.difference(modes.index)):
        raise InputError(f"The design has a column {unknown[0]!r}, which is not one of the modes.")
    # Adding rows takes one step, where adding 100,000 columns takes pandas seconds.
    design = (design.astype(float) > 0).T.reindex(modes.index, fill_value=False).T
    if not design.any(axis=None):
        raise InputError("The design puts no mode into any sample.")
    truth = mix_modes(modes, design, rng)
    X = add_noise(truth, noise, noise_model, rng)
    return Study("fluxes simulated by emlib", net, X, modes, design, truth)


def mix_modes(modes: pd.DataFrame, design: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Samples × reactions: each sample's modes, added with weights uniform from 0.1 to 2.5."""
    return (design * rng.uniform(0.1, 2.5, design.shape)) @ modes


def _random_design(
    labels: pd.Index, n_active: int | None, n_samples: int, rng: np.random.Generator
) -> pd.DataFrame:
    n_active = min(16, max(1, len(labels) // 3)) if n_active is None else n_active
    columns = check_whole("n_active", n_active, len(labels) - 1, ", so that a mode stays inactive")
    rows = check_whole("n_samples", n_samples, 10_000)
    used = rng.random((rows, columns)) < 0.25
    # Dealing the modes out in turn leaves no sample empty, and no active mode unused.
    turns = np.arange(max(rows, columns))
    used[turns % rows, turns % columns] = True
    samples = pd.Index([f"sample {row + 1}" for row in range(rows)], name="sample")
    return pd.DataFrame(used, samples, labels[rng.choice(len(labels), columns, replace=False)])
