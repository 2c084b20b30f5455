"""Enumerating elementary modes, against efmtool."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from shutil import which

import numpy as np

import emlib
from benchmarks.harness import Row, UnavailableError, measure
from emlib import LimitError, Network
from emlib.datasets import bundled_model


def random_network(metabolites: int, reactions: int, seed: int, reversible: float) -> Network:
    """Short reactions with small coefficients, and a biomass reaction with awkward ones."""
    rng = np.random.default_rng(seed)
    S = np.zeros((metabolites, reactions))
    for column in S.T[:-1]:
        size = rng.choice([1, 2, 3, 4], p=[0.2, 0.35, 0.3, 0.15])
        signs = rng.choice([-1, 1]) * (-1) ** np.arange(size)
        column[rng.choice(metabolites, size, replace=False)] = signs * rng.choice([1, 1, 2], size)
    precursors = rng.choice(metabolites, metabolites // 3, replace=False)
    S[precursors, -1] = -np.round(10 ** rng.uniform(-3, 1.5, len(precursors)), 5)
    return Network(S, np.append(-1.0 * (rng.random(reactions - 1) < reversible), 0), 1)


def _ours(net: Network) -> Callable[[], np.ndarray]:
    emlib.elementary_modes(Network([[1, 1, -1, -1]], 0, 1))  # loads the compiled kernels
    return lambda: _signs(emlib.elementary_modes(net).to_numpy())


def _efmtool(net: Network) -> Callable[[], np.ndarray]:
    import efmtool

    # Java's memory counts only if it runs in a child of this process.
    multiprocessing.set_start_method("fork", force=True)
    options = efmtool.get_default_options()
    options.update(maxthreads=os.environ["NUMBA_NUM_THREADS"], level="WARNING")
    S, reversible = net.stoichiometry.toarray(), net.reversible.astype(int).tolist()
    ids = list(net.reactions), list(net.metabolites)
    return lambda: _signs(efmtool.calculate_efms(S, reversible, *ids, options).T)


def _signs(modes: np.ndarray) -> np.ndarray:
    return (modes > 0).view(np.int8) - (modes < 0).view(np.int8)


def _compare(work: str, net: Network, repeat: int = 1) -> Row:
    if not find_spec("efmtool") or not which("java"):
        raise UnavailableError("it needs efmtool and Java")
    ours, peer = measure(_ours, net, repeat=repeat), measure(_efmtool, net)
    mine, theirs = (set(map(bytes, side.value)) for side in (ours, peer))
    if mine == theirs and len(ours.value) == len(peer.value):
        quality = f"the same {len(mine):,} signed supports"
    else:
        quality = f"DIFFERENT: {len(mine - theirs):,} only ours, {len(theirs - mine):,} only theirs"
    return Row(f"elementary modes, {work}", ours, quality, "efmtool", peer)


def modes_pichia() -> Iterator[Row]:
    yield _compare("Pichia", emlib.datasets.pichia_network(), repeat=5)


def modes_e_coli_core() -> Iterator[Row]:
    net = emlib.read_network(bundled_model("textbook"))
    yield _compare("e_coli_core", net)
    net.lower[net.reactions.isin(["EX_ac_e", "EX_succ_e"])] = -10
    yield _compare("e_coli_core with acetate and succinate uptake", net)


def modes_random() -> Iterator[Row]:
    for seed, (metabolites, reactions, reversible) in enumerate(
        [(15, 30, 0.3), (12, 24, 0.9), (30, 55, 0.0), (30, 52, 0.3), (35, 60, 0.15), (50, 78, 0.3)],
        start=100,
    ):
        net = random_network(metabolites, reactions, seed, reversible)
        yield _compare(f"random {metabolites} × {reactions}, {reversible:.0%} reversible", net)


def _refusal(net: Network) -> Callable[[], str]:
    work = _ours(net)

    def refused() -> str:
        try:
            return f"NOT REFUSED: {len(work()):,} modes"
        except LimitError as error:
            return str(error).partition(". ")[0]

    return refused


def modes_refused() -> Iterator[Row]:
    for name, net in [
        ("iJO1366", emlib.read_network(bundled_model("iJO1366"))),
        ("random 60 × 120", random_network(60, 120, 100, 0.3)),
        ("random 400 × 800", random_network(400, 800, 100, 0.3)),
    ]:
        cost = measure(_refusal, net)
        yield Row(f"refusing to enumerate modes, {name}", cost, cost.value)


_FIRST_CALL = """
import time, emlib
net = emlib.datasets.pichia_network()
start = time.perf_counter()
modes = emlib.elementary_modes(net)
print(time.perf_counter() - start, len(modes))
"""


def _new_process(cache: str) -> Callable[[], list[bytes]]:
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    command = [sys.executable, "-c", _FIRST_CALL]
    return lambda: subprocess.check_output(command, env=environment).split()


def modes_first_call() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        for state in ("compiling", "compiled before"):
            cost = measure(_new_process, cache)
            seconds, count = map(float, cost.value)
            work = f"elementary modes, Pichia, first call in a process, {state}"
            yield Row(work, replace(cost, seconds=seconds), f"{count:.0f} modes")


CASES = [modes_pichia, modes_e_coli_core, modes_random, modes_refused, modes_first_call]
