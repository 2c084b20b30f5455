"""How firm the chosen modes are, when the samples and their noise are drawn again."""

from dataclasses import replace

import numpy as np
import pandas as pd

from emlib.compiled import in_threads
from emlib.methods.pema.pool import Pool
from emlib.network.model import Network
from emlib.network.naming import main_conversions

DRAWS = 20
_RESTARTS = 12
_SAME_CONVERSION = 0.98  # the cosine between the amounts exchanged
_MAJOR = 0.05  # of a mode's largest measured flux; a smaller one is no part of its route


def stability(net: Network, pool: Pool, chosen: list[int]) -> np.ndarray:
    """Chosen modes × (conversion, route): the share of the draws that choose its like again.

    A draw gives each sample a random weight (the Bayesian bootstrap, which loses no condition),
    adds noise the size of each cell's residual, and chooses from the same pool.
    """
    left = pool.values - pool.fitted(chosen)
    rng, pools = np.random.default_rng(0), []
    for _ in range(DRAWS):
        noisy = pool.values + left * rng.normal(size=left.shape)
        emphasis = np.sqrt(rng.exponential(size=(len(left), 1)))
        pools.append(replace(pool, values=noisy * emphasis))
    draws = list(in_threads(lambda drawn: drawn.choose(len(chosen), _RESTARTS), pools))
    places = np.unique(np.concatenate([chosen, *draws]))
    modes = pd.DataFrame(pool.modes[places].toarray(), places, net.reactions)
    conversion = _same_conversion(main_conversions(modes, net).to_numpy())
    route = conversion & _same_route(modes.to_numpy()[:, pool.measured])
    picked = np.array([np.isin(places, draw) for draw in draws])
    own = np.searchsorted(places, chosen)
    return np.array([(picked @ same[:, own]).mean(axis=0) for same in (conversion, route)]).T


def _same_conversion(amounts: np.ndarray) -> np.ndarray:
    """Modes × modes: the same substrates and products, in much the same proportions."""
    signs = np.sign(amounts)
    unit = amounts / np.linalg.norm(amounts, axis=1, keepdims=True)
    return (signs[:, None] == signs).all(axis=2) & (unit @ unit.T >= _SAME_CONVERSION)


def _same_route(fluxes: np.ndarray) -> np.ndarray:
    """Modes × modes: each runs every major flux of the other, and the same way."""
    major = np.sign(fluxes) * (abs(fluxes) >= _MAJOR * abs(fluxes).max(axis=1, keepdims=True))
    shared = major @ np.sign(fluxes).T == abs(major).sum(axis=1, keepdims=True)
    return shared & shared.T
