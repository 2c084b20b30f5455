"""Enumerating the elementary flux modes of a network."""

from fractions import Fraction

import numpy as np
import pandas as pd
from tqdm import tqdm

from emlib.errors import LimitError
from emlib.network.adjacency import neighbours
from emlib.network.model import Network
from emlib.network.naming import name_modes
from emlib.network.nullspace import nullspace

MAX_REACTIONS = 1_000
MAX_MODES = 500_000
_INSTEAD = "PMFA, SPMFA and GMF need no modes: run `emlib analyze`."


def elementary_modes(
    net: Network, *, max_modes: int = MAX_MODES, progress: bool = False
) -> pd.DataFrame:
    """Every elementary flux mode of a network, as a table of modes × reactions."""
    if len(net.reactions) > MAX_REACTIONS:
        raise LimitError(f"Modes are enumerated for up to {MAX_REACTIONS:,} reactions. {_INSTEAD}")
    rows = [
        {int(j): Fraction(row[j]).limit_denominator(10**9) for j in np.flatnonzero(row)}
        for row in net.stoichiometry.toarray()
    ]
    space = nullspace(rows, net.forward, net.backward)
    d, count = space.basis.shape
    if not d:
        return pd.DataFrame(
            np.empty((0, len(net.reactions))), pd.Index([], name="mode"), net.reactions
        )
    start = np.vstack([space.basis[space.forward[:d]], -space.basis[space.backward[:d]]])
    flux, exact = start[:, :d].astype(float), start[:, d:]
    scale = np.ones(len(flux), object)
    done, left = list(range(d)), list(range(d, count))
    bits = np.zeros((len(flux), (count + 31) // 32), np.int64)

    def mark(k: int, values: np.ndarray) -> None:
        bits[:, k // 32] |= ((values > 0) + 2 * (values < 0)) << 2 * (k % 32)

    for k in range(d):
        mark(k, flux[:, k])
    for _ in tqdm(range(len(left)), disable=not progress):
        cost = (exact > 0).sum(0) * (exact < 0).sum(0) + 1e15 * (space.forward & space.backward)[
            left
        ]
        k = int(cost.argmin())
        j = left.pop(k)
        column, exact = exact[:, k], np.delete(exact, k, 1)
        p, n = neighbours(
            bits, np.flatnonzero(column > 0), np.flatnonzero(column < 0), len(done) - d + 2
        )
        keep = np.flatnonzero(
            ((column <= 0) | space.forward[j]) & ((column >= 0) | space.backward[j])
        )
        if len(keep) + len(p) > max_modes:
            raise LimitError(f"The search passed {max_modes:,} modes. {_INSTEAD}")
        a, b = -column[n], column[p]
        new = a[:, None] * exact[p] + b[:, None] * exact[n]
        total = a * scale[p] + b * scale[n]
        mixed = (a * scale[p] / total).astype(float)[:, None] * flux[p] + (
            b * scale[n] / total
        ).astype(float)[:, None] * flux[n]
        divisor = np.gcd.reduce(np.column_stack([new, total]), axis=1)
        values = np.concatenate([(column[keep] / scale[keep]).astype(float), np.zeros(len(p))])
        flux = np.column_stack([np.vstack([flux[keep], mixed]), values])
        exact = np.vstack([exact[keep], new // divisor[:, None]])
        scale = np.concatenate([scale[keep], total // divisor])
        bits = np.vstack([bits[keep], bits[p] | bits[n]])
        mark(len(done), values)
        done.append(j)
    flux = flux[:, np.argsort(done)[space.group]] * space.ratio + 0.0
    flux /= np.abs(flux).max(axis=1, keepdims=True)
    order = np.lexsort(
        [
            *np.packbits(flux < 0, axis=1).T[::-1],
            *np.packbits(flux == 0, axis=1).T[::-1],
            (flux != 0).sum(1),
        ]
    )
    modes = pd.DataFrame(flux[order], columns=net.reactions)
    modes.index = name_modes(modes, net)
    return modes
