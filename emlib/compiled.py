"""The one way in which emlib compiles its inner loops, and spreads them over the cores.

No kernel uses fastmath. It lets the compiler reorder sums, so that freshly compiled code and cached
code can round differently, and the same call would not always give the same result. It made
PEMA and ModeActivity under 10% faster.
"""

import inspect
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable
from threadpoolctl import ThreadpoolController

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_HELPERS: set[Callable] = set()
_thread_pools = cache(ThreadpoolController)  # finding them takes longer than a small fit


def helper(function: Callable) -> Any:
    """Compile a function into the kernels that call it. From Python it runs uncompiled."""
    _HELPERS.add(function)
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def kernel(function: Callable) -> Any:
    """Compile a function on first use, and keep the machine code on disk if that is possible.

    It runs without the GIL. It may call kernels of its own file, and helpers of any.
    """
    # numba's cache watches only the kernel's own file, so its name must stand for the others.
    files = sorted(_helper_files(function, set()) - {inspect.getfile(function)})
    sources = b"".join(Path(file).read_bytes() for file in files) + Path(__file__).read_bytes()
    function.__qualname__ += f"_{zlib.crc32(sources):x}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    # numba raises this if it can write neither beside the source nor in the user's home.
    with suppress(RuntimeError):
        getattr(compiled, "enable_caching", bool)()  # NUMBA_DISABLE_JIT leaves a plain function
    return compiled


def in_threads(function: Callable, items: Iterable, most: int = 4) -> Iterator:
    """As `map`, for work that releases the GIL. What has not begun is dropped if the caller stops.

    There is a thread for each core, unless the user or joblib has lowered numba's count.
    `most` limits them, since each holds its own working memory.
    """
    count = min(most, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    with ThreadPoolExecutor(count) as pool:
        yield from (pool.map if count > 1 else map)(function, items)


def one_blas_thread() -> AbstractContextManager:
    """For many small products, which more threads only slow, and would round differently."""
    return _thread_pools().limit(limits=1, user_api="blas")


def _helper_files(function: Callable, found: set[str]) -> set[str]:
    """Add the function's file, and those of all the helpers that it could reach by imports."""
    if (file := inspect.getfile(function)) not in found:
        found.add(file)
        for value in function.__globals__.values():
            if inspect.isfunction(value) and value in _HELPERS:
                _helper_files(value, found)
    return found
