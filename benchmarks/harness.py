"""Timing a piece of work in a fresh process, and the row that reports it."""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

# The fork server starts while the parent is small, so no child inherits a high memory mark.
CONTEXT = multiprocessing.get_context("forkserver")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float  # peak resident memory of the largest process, libraries included
    value: Any  # what the work returned

    def times(self, factor: float) -> Self:
        """Extrapolate the time, as from a few starts to many."""
        return replace(self, seconds=self.seconds * factor)


@dataclass(frozen=True)
class Row:
    work: str
    ours: Measurement
    quality: str  # what was reached, by both sides where there are two
    against: str = ""
    peer: Measurement | None = None


class UnavailableError(Exception):
    """A case lacks its data or its peer."""


def data_folder(variable: str) -> Path:
    """The folder that EMLIB_DATA or EMLIB_USER_DATA names."""
    if not os.environ.get(variable):
        raise UnavailableError(f"{variable} is not set")
    return Path(os.environ[variable])


def measure(prepare: Callable[..., Callable[[], Any]], *args: Any, repeat: int = 1) -> Measurement:
    """Call `prepare(*args)` untimed, then time what it returns: the best of `repeat` calls."""
    with ProcessPoolExecutor(1, CONTEXT) as pool:
        return pool.submit(_measure, prepare, args, repeat).result()


def _measure(prepare: Callable[..., Callable[[], Any]], args: tuple, repeat: int) -> Measurement:
    work = prepare(*args)
    seconds = []
    for _ in range(repeat):
        start = time.perf_counter()
        value = work()
        seconds.append(time.perf_counter() - start)
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return Measurement(min(seconds), peak / (1e6 if sys.platform == "darwin" else 1e3), value)
