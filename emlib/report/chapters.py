"""The book's notebooks: their parameters, and their results from this build or an earlier one."""

import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import nbformat

from emlib.errors import InputError, examples
from emlib.report import provenance
from emlib.report.execute import Job, run_notebooks
from emlib.report.output import publish
from emlib.report.parameters import assigned_names, assignments, check_names, validate
from emlib.report.sources import notebooks_in


def plan(root: Path, overrides: dict[str, Any]) -> list[Job]:
    """Give each notebook the parameters that it declares and no others, all checked."""
    jobs = []
    for path in notebooks_in(root):
        notebook = _read(path)
        code = [cell for cell in notebook.cells if cell.cell_type == "code"]
        tagged = [cell for cell in code if "parameters" in cell.metadata.get("tags", [])]
        names = {name for cell in tagged or code for name in assigned_names(cell.source)}
        if not tagged:  # a computed `data` or `lam` is just a variable
            plain = {name for cell in code for name in assignments(cell.source)}
            names &= {"noise", "seed", *plain}
        given = {name: value for name, value in overrides.items() if name in names}
        if given and not tagged:
            raise InputError(
                f"{path.name} would keep its own {examples(given)}, since it has no cell with the "
                "tag 'parameters'. Tag the cell that sets the defaults, or an empty one."
            )
        defaults = assignments("\n".join(cell.source for cell in tagged))
        jobs.append(Job(path, notebook, validate(defaults | given)))
    check_names(overrides, {name for job in jobs for name in job.parameters})
    return jobs


def _read(path: Path) -> nbformat.NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{path} is not a valid notebook: {error}") from None


def results(
    jobs: list[Job], cache: Path, inputs: str, manager: type, progress: bool
) -> dict[Path, nbformat.NotebookNode]:
    """Each chapter, executed: kept in `cache` if it and the `inputs` are unchanged, or else run."""
    executed, kept = {}, {}
    for job in jobs:
        key = provenance.fingerprint(inputs, job.notebook, job.parameters)
        kept[job.path] = path = cache / job.path.stem / f"{key}.ipynb"
        with suppress(InputError, FileNotFoundError):
            executed[job.path] = _read(path)
    if progress and executed:
        print(f"  kept {len(executed)} of {len(jobs)} notebooks as they were", file=sys.stderr)
    stale = [job for job in jobs if job.path not in executed]
    # Slow notebooks start first, so that no core waits for one at the end.
    stale.sort(key=lambda job: -job.notebook.metadata.get("emlib", {}).get("cost", 0))
    with closing(run_notebooks(stale, manager, progress)) as finished:
        for job, notebook in finished:
            executed[job.path], path = notebook, kept[job.path]
            path.unlink(missing_ok=True)  # if it is there, it is damaged
            with publish(path.parent, [], "cache") as fresh:
                nbformat.write(notebook, fresh / path.name)
    return executed
