"""Running notebooks through papermill, side by side."""

import logging
import sys
import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import papermill
import psutil
from joblib import cpu_count
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from tqdm import tqdm

from emlib.errors import EmlibError, InputError, LimitError


@dataclass(frozen=True)
class Job:
    """A notebook, and the parameters to run it with."""

    path: Path
    notebook: nbformat.NotebookNode
    parameters: dict[str, Any]


def run_notebooks(
    jobs: list[Job], progress: bool
) -> Generator[tuple[Job, nbformat.NotebookNode], None, None]:
    """Yield each executed notebook as it finishes. A failure or Ctrl-C stops them all."""
    workers = max(1, min(len(jobs), cpu_count(), 4))
    stopping = False
    kernels: list[AsyncKernelManager] = []
    # joblib tidies up after a kernel that has ended, and need not say so.
    env = {"PYTHONWARNINGS": "ignore:resource_tracker"}
    if workers > 1:  # notebooks that share the cores are faster with one thread each
        env |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

    class Kernel(AsyncKernelManager):
        """This very Python, whatever kernels the user has registered."""

        def __init__(self, **options: Any) -> None:
            super().__init__(**options)
            kernels.append(self)

        @property
        def kernel_spec(self) -> KernelSpec:
            argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
            return KernelSpec(argv=[*argv, "--log-level=CRITICAL"], env=env, language="python")

    def step(**_: Any) -> None:
        if stopping:
            raise InterruptedError
        bar.update()

    def run(job: Job) -> nbformat.NotebookNode:
        start = time.perf_counter()
        executed = _execute(job, kernel_manager_class=Kernel, on_cell_start=step)
        if progress:
            bar.write(f"  ran {job.path.name} in {time.perf_counter() - start:.0f} s", sys.stderr)
        return executed

    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # failures arrive as exceptions
    cells = sum(len(job.notebook.cells) + bool(job.parameters) for job in jobs)
    bar = tqdm(total=cells, unit="cell", leave=False, disable=None if progress else True)
    with bar, ThreadPoolExecutor(workers) as pool:
        futures = {pool.submit(run, job): job for job in jobs}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            stopping = True
            pool.shutdown(wait=False, cancel_futures=True)
            for kernel in kernels:
                process = getattr(kernel.provisioner, "process", None)
                if process and process.poll() is None:
                    _kill(process.pid)


def _kill(pid: int) -> None:
    """End a kernel, and the workers of any sweep that it is running."""
    with suppress(psutil.NoSuchProcess):
        kernel = psutil.Process(pid)
        workers = kernel.children(recursive=True)
        kernel.kill()
        for worker in workers:
            worker.terminate()


def _execute(job: Job, **options: Any) -> nbformat.NotebookNode:
    try:
        # papermill reads braces in a path as a template, so it is given the notebook itself.
        return papermill.execute_notebook(
            job.notebook,
            None,
            job.parameters,
            progress_bar=False,
            request_save_on_cell_execute=False,
            kernel_name="python3",
            language="python",
            resources={"metadata": {"path": str(job.path.parent)}},
            **options,
        )
    except papermill.PapermillExecutionError as error:
        raise _explain(job, error) from None
    except DeadKernelError:
        raise EmlibError(f"Python died while running {job.path.name}. Is memory short?") from None


class CellError(EmlibError):
    """A cell failed. If emlib itself refused the input there, `refusal` holds that error."""

    refusal: InputError | None = None


def _explain(job: Job, error: papermill.PapermillExecutionError) -> CellError:
    sources = [cell.source for cell in job.notebook.cells]
    place = f"cell {sources.index(error.source) + 1}" if error.source in sources else "parameters"
    excerpt = "".join(f"\n    {line}" for line in error.source.splitlines()[:8])
    failure = CellError(
        f"{job.path.name} failed in {place}:{excerpt}\n{error.ename}: {error.evalue}"
    )
    for kind in (InputError, LimitError):
        if error.ename == kind.__name__:
            failure.refusal = kind(error.evalue)
    return failure
