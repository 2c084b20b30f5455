"""Run the benchmarks and print one Markdown table."""

import argparse
import os
import pkgutil
from importlib import import_module
from multiprocessing import forkserver
from pathlib import Path

from benchmarks.harness import Measurement, Row, UnavailableError

GROUPS = [
    module.name.removeprefix("bench_")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name.startswith("bench_")
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("-k", default="", metavar="TEXT", help="only cases with TEXT in their name")
    parser.add_argument("--threads", default="2", help="for both sides (default: 2)")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()!r}")
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = options.threads
    forkserver.ensure_running()
    print("| work | emlib | against | its cost | ratio | quality |\n|---|---|---|---|---|---|")
    for group in options.groups or GROUPS:
        for case in import_module(f"benchmarks.bench_{group}").CASES:
            if options.k not in case.__name__:
                continue
            try:
                for row in case():
                    print(_line(row), flush=True)
            except UnavailableError as error:
                print(f"| {case.__name__} | not run: {error} | | | | |")


def _line(row: Row) -> str:
    ratio = row.peer.seconds / row.ours.seconds if row.peer else None
    times = "" if ratio is None else f"{ratio:,.{1 if ratio < 20 else 0}f}×"
    cells = [row.work, _cost(row.ours), row.against, _cost(row.peer), times, row.quality]
    return f"| {' | '.join(cells)} |"


def _cost(cost: Measurement | None) -> str:
    if cost is None:
        return ""
    time = f"{1000 * cost.seconds:.3g} ms" if cost.seconds < 0.9995 else f"{cost.seconds:,.1f} s"
    return f"{time}, {cost.megabytes:,.0f} MB"


if __name__ == "__main__":
    main()
