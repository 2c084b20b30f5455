"""From a user's files to results on disk: a report, or a table of modes."""

import ast
import re
import sys
import textwrap
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import emlib
from emlib.errors import InputError
from emlib.report.output import owned_files, publish

if TYPE_CHECKING:
    import pandas as pd

_INPUTS = ["model", "table", "samples", "deviations", "rename", "modes", "bounds", "pathways"]
_CHOICES = "columns kind sheet decimal scale compare n_pathways n_components lam same_units".split()
_KEYWORD = re.compile(rf"`({'|'.join(_INPUTS[2:] + _CHOICES)})=([^`]*)`")


def analyze(
    model: Any, table: Any, out: str | Path, *, progress: bool = True, **options: Any
) -> Path:
    """Write a report on one experiment, and return the path of its page.

    Parameters
    ----------
    model, table, **options
        As for `run_analysis`, whose numbers the report shows.
    out
        The folder for ``index.html``, the tables, the figures and the executed notebook. A file
        that emlib did not write is never replaced, and a run that fails changes nothing.
    progress
        Say on standard error what was read, and what the check warns of.
    """
    from emlib.report.standalone import run_report, write_report

    folder, given = Path(out).expanduser().absolute(), {"model": model, "table": table} | options
    files = {key: path for key in _INPUTS if (path := _file(given.get(key)))}
    expected = ["index.html", "analysis.ipynb", "loadings.csv", "scores.csv"]
    with publish(folder, expected, "report") as fresh:
        _keep_inputs(files.values(), folder)
        analysis = emlib.run_analysis(model, table, **options)
        if progress:
            _tell(" ".join([analysis.experiment.summary, *analysis.experiment.notes]))
            for name, status, detail in analysis.check.findings.itertuples(index=False):
                if status == "warning":
                    _tell(f"Warning, {name}: {detail}")
        notebook = run_report(analysis, _parameters(given | files))
        write_report(analysis, notebook, fresh)
    return folder / "index.html"


def _file(given: Any) -> Path | None:
    if isinstance(given, str | PathLike) and (path := Path(given).expanduser()).is_file():
        return path.absolute()
    return None


def _keep_inputs(files: Iterable[Path], folder: Path) -> None:
    written = {(folder / name).resolve() for name in owned_files(folder, "report")}
    for path in files:
        if path.resolve() in written:
            raise InputError(
                f"{path} belongs to the report that this run would replace. Copy it elsewhere, or "
                "choose another place for the output."
            )


def _parameters(given: dict[str, Any]) -> str:
    """The source of a cell that holds the call's arguments."""

    def line(start: str, value: Any, end: str = "") -> str:
        value = str(value) if isinstance(value, PathLike) else value
        try:
            ast.literal_eval(source := repr(value))
        except (ValueError, SyntaxError):
            source = f"float({str(value)!r})" if isinstance(value, float) else "..."
        note = f"  # put your {type(value).__name__} here" if source == "..." else ""
        return f"{start}{source}{end}{note}"

    options = {key: value for key, value in given.items() if repr(value) not in ("None", "'auto'")}
    lines = [line(f"{key} = ", options.pop(key)) for key in ("model", "table")]
    entries = [line(f"    {key!r}: ", v, ",") for key, v in options.items()]
    return "\n".join([*lines, "options = {", *entries, "}"])


def as_options(message: str) -> str:
    """Rewrite each keyword that a message points to, such as `sheet=`, as the command's option."""

    def option(keyword: re.Match) -> str:
        name = keyword[1].replace("n_components", "components").replace("_", "-")
        value = "" if keyword[2] == "True" else keyword[2].strip("\"'")
        return f"`--{f'{name} {value}'.strip()}`"

    return _KEYWORD.sub(option, message)


def _tell(message: str) -> None:
    lines = textwrap.fill(as_options(message), 100, subsequent_indent="  ", break_on_hyphens=False)
    print(lines, file=sys.stderr, flush=True)


def write_modes(
    model: Any,
    out: str | Path,
    *,
    bounds: Any = None,
    sheet: str | None = None,
    decimal: str | None = None,
    progress: bool = True,
) -> "pd.DataFrame":
    """Enumerate a model's elementary modes, write them to `out` as CSV, and return them.

    `bounds`, `sheet` and `decimal` are as for `run_analysis`, but the bounds name no sample. With
    `progress`, the reactions that no mode can use are named on standard error, with the dead ends
    that block them. A file that emlib did not write is never replaced.
    """
    from emlib.analysis.experiment import read_model

    out = Path(out).expanduser().absolute()
    if out.suffix.lower() != ".csv":
        raise InputError(f"The modes are written as CSV, so end the name in .csv: {out.name!r}.")
    with publish(out.parent, [out.name], out.name) as fresh:
        net = read_model(model, bounds, sheet, decimal)
        modes = emlib.elementary_modes(net, progress=progress)
        if progress:
            for _, status, detail in emlib.check_input(net).findings.itertuples(index=False):
                if status != "ok":
                    _tell(detail)
        emlib.write_table(modes, fresh / out.name)
    return modes
