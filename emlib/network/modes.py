"""Enumerating the elementary flux modes of a network."""

import numpy as np
import pandas as pd

from emlib.errors import InputError, check_whole
from emlib.network.enumeration.budget import (
    DEFAULT_MAX_MODES,
    MAX_RUNNING_REACTIONS,
    Budget,
    refuse,
)
from emlib.network.enumeration.coefficients import UNDECIDABLE, read_balances
from emlib.network.enumeration.cone import extreme_rays
from emlib.network.enumeration.nullspace import Nullspace, nullspace
from emlib.network.model import Network
from emlib.network.naming import number_modes

_BLOCK = 2_048  # modes expanded at a time, to keep temporary arrays small
_IMBALANCE = 1e-9
_SENSITIVITY = 1e-4


def elementary_modes(
    net: Network, *, max_modes: int = DEFAULT_MAX_MODES, progress: bool = False
) -> pd.DataFrame:
    r"""Enumerate every elementary flux mode of a network.

    A mode is a minimal pathway: a flux :math:`v \ne 0` with :math:`Sv = 0` that runs each reaction
    in an allowed direction, and stops working if any one of its reactions is removed. Every steady
    state is a sum of modes with non-negative weights. Only the signs of the bounds count.

    Parameters
    ----------
    net
        The network, with at most 1,000 reactions that are allowed to run.
    max_modes
        The most modes to return. It also bounds time and memory: see the notes.
    progress
        Whether to show a progress bar.

    Returns
    -------
    pandas.DataFrame
        Modes × reactions, labelled by number and conversion. Each has a largest absolute flux of 1,
        and exact zeros on the reactions that it does not use. A reaction that runs backward has a
        negative flux. A mode of reversible reactions alone is listed in both directions. Short
        modes come first, and among equally long ones, those that use earlier reactions.

    Raises
    ------
    LimitError
        If the network or the search exceeds a limit.
    InputError
        If rounding in the coefficients would decide which modes exist, or floats cannot hold them.

    Notes
    -----
    The double description method runs on the null space of :math:`S`, after blocked reactions are
    dropped and coupled ones merged. Coefficients are read as the decimals or simple fractions that
    they were written as, if need be after undoing a scaling of rows and columns, and supports are
    then found in exact arithmetic. Only if some coefficient has more than 14 digits does a
    tolerance apply: terms that agree to 12 digits then cancel, and the search is repeated with the
    last digits disturbed, to make sure that they decide nothing. Every mode is checked against
    :math:`S` as it was given.

    With :math:`N` the larger of `max_modes` and 100,000, the search may hold :math:`2N` candidates
    and :math:`100N` fluxes, and do work in proportion to :math:`N`: a few seconds for each 100,000.
    Work is counted and not timed, so the outcome is the same on every machine. The environment
    variable ``NUMBA_NUM_THREADS`` limits the number of threads.

    Examples
    --------
    >>> import emlib
    >>> net = emlib.Network.from_equations('''
    ...     external: glucose, O2, CO2, lactate
    ...     glycolysis: glucose -> 2 PYR + 2 NADH
    ...     ldh: lactate <-> PYR + NADH
    ...     tca: PYR -> 3 CO2 + 5 NADH
    ...     etc: 2 NADH + O2 ->
    ... ''')
    >>> emlib.elementary_modes(net).round(2)
    reaction               glycolysis   ldh   tca  etc
    mode
    1: glucose → lactate         0.50 -1.00  0.00  0.0
    2: glucose + O2 → CO2        0.17  0.00  0.33  1.0
    3: lactate + O2 → CO2        0.00  0.33  0.33  1.0
    """
    max_modes = check_whole("max_modes", max_modes)
    if (count := (net.forward | net.backward).sum()) > MAX_RUNNING_REACTIONS:
        refuse(
            f"The network has {count:,} reactions that can run, and elementary modes are "
            f"enumerated for at most {MAX_RUNNING_REACTIONS:,}"
        )
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            values = _reliable_modes(net, max_modes, progress)
    except (OverflowError, FloatingPointError) as error:
        raise InputError(
            "The fluxes of a mode differ by more orders of magnitude than a float can hold. "
            "Rescale the reactions with extreme coefficients."
        ) from error
    modes = pd.DataFrame(values, columns=net.reactions, copy=False)
    modes.index = number_modes(modes, net)
    return modes


def _reliable_modes(net: Network, max_modes: int, progress: bool) -> np.ndarray:
    budget = Budget(max_modes)
    balances = read_balances(net, budget)
    space = nullspace(net, balances, budget)
    modes = _enumerate(net, space, budget, progress)
    if balances.uncertain:
        # A number that is only amplified rounding changes wholly when the rounding does.
        budget = Budget(max_modes)
        twin = nullspace(net, balances.shaken(), budget)
        if not (
            _agree(np.array(space.pivots), np.array(twin.pivots))
            and _agree(modes, _enumerate(net, twin, budget, progress))
        ):
            raise InputError(UNDECIDABLE)
    return modes


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    blocks = zip(np.array_split(first, 16), np.array_split(second, 16), strict=True)
    return first.shape == second.shape and all(
        np.all(abs(a - b) <= _SENSITIVITY * abs(a)) for a, b in blocks
    )


def _enumerate(net: Network, space: Nullspace, budget: Budget, progress: bool) -> np.ndarray:
    """The modes over all reactions, scaled and sorted."""
    if not space.basis.size:
        return np.empty((0, len(net.reactions)))
    flux, signs = extreme_rays(space, budget, progress)
    budget.hold(len(flux), len(net.reactions), final=True)
    signs = signs[:, space.group] * np.sign(space.ratio).astype(np.int8)
    keys = np.hstack([np.packbits(signs == 0, axis=1), np.packbits(signs < 0, axis=1)])
    order = np.lexsort([*keys.T[::-1], np.count_nonzero(signs, axis=1)])
    ratio = space.ratio.astype(float)
    values = np.empty(signs.shape)
    for start in range(0, len(order), _BLOCK):
        rows = order[start : start + _BLOCK]
        block = flux[rows][:, space.group] * ratio + 0.0  # adding 0 turns −0 into 0
        block /= np.abs(block).max(axis=1, keepdims=True)
        _check(block, signs[rows], net)
        values[start : start + _BLOCK] = block
    return values


def _check(modes: np.ndarray, signs: np.ndarray, net: Network) -> None:
    """Make sure that the floats have the exact signs, and balance the matrix as it was given."""
    if (np.sign(modes) != signs).any():
        raise FloatingPointError
    S = net.stoichiometry
    imbalance, turnover = np.abs(S @ modes.T), abs(S) @ np.abs(modes.T)
    if (imbalance > _IMBALANCE * turnover).any():
        raise InputError(UNDECIDABLE)
