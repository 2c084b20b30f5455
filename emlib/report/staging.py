"""Turning executed notebooks into the book's pages, findings and downloads."""

import html
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd

from emlib.io.export import write_table

_DATA_NOTES = {
    "published": "This build ran on the **published data** of the thesis: it is a reproduction.",
    "simulated": "This build ran on **data that emlib simulated**, so the truth is known in every "
    "chapter, but it is not a reproduction. For that, run `emlib book --data published`.",
}


def stage_results(
    executed: dict[Path, nbformat.NotebookNode], stage: Path, record: dict[str, Any]
) -> None:
    """Write the notebooks, the downloads, and the fragments in `_generated` that pages include."""
    downloads = stage / "_generated" / "extra" / "downloads"
    downloads.mkdir(parents=True)
    findings, offers = [], []
    for path, notebook in executed.items():
        tidy(notebook, record["solutions"])
        title, source = _title(notebook) or path.stem, path.as_posix()
        offers += [f"\n### {title}\n", f"- {_link(f'_sources/{source}')}: the executed notebook"]
        offers += [
            f"- {_link(f'downloads/{name}')}: {html.escape(caption)}"
            for name, caption in write_tables(notebook, downloads, f"{path.stem}-")
        ]
        findings += [
            f"- {note['finding']} [{title}](/{source})" for note in _notes(notebook, "finding")
        ]
        nbformat.write(notebook, stage / path)
    (downloads / "build.json").write_text(json.dumps(record, indent=1, default=str))
    fragments = {
        "findings": [_DATA_NOTES[record["data"]], "", *findings],
        "downloads": offers,
        "record": _record_tables(record),
    }
    for name, lines in fragments.items():
        (stage / "_generated" / f"{name}.txt").write_text("\n".join(lines) + "\n", "utf-8")


def write_tables(
    notebook: nbformat.NotebookNode, folder: Path, prefix: str = ""
) -> Iterator[tuple[str, str]]:
    """Move the tables that a notebook offers into CSV files, and yield their names and captions."""
    for note in _notes(notebook, "table"):
        name = f"{prefix}{Path(note['table']).name}.csv"
        header, *rows = json.loads(note.pop("cells"))
        frame = pd.DataFrame(rows, columns=header)
        write_table(frame.iloc[:, 1:].set_axis(frame.iloc[:, 0]), folder / name)
        yield name, note["caption"]


def tidy(notebook: nbformat.NotebookNode, solutions: bool = True) -> None:
    """Drop papermill's bookkeeping, hide the parameters, and fold or remove the solutions."""
    notebook.metadata.pop("papermill", None)
    if not solutions:
        notebook.cells = [cell for cell in notebook.cells if "solution" not in _tags(cell)]
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if {"parameters", "injected-parameters"} & {*_tags(cell)}:
            _tags(cell).append("remove-cell")
        if "solution" in _tags(cell):
            _tags(cell).append("hide-cell")
            cell.metadata["mystnb"] = {
                "code_prompt_show": "Show the solution",
                "code_prompt_hide": "Hide the solution",
            }


def _tags(cell: nbformat.NotebookNode) -> list[str]:
    return cell.metadata.setdefault("tags", [])


def _title(notebook: nbformat.NotebookNode) -> str:
    prose = (cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return next((text.splitlines()[0][2:] for text in prose if text.startswith("# ")), "")


def _notes(notebook: nbformat.NotebookNode, kind: str) -> Iterator[dict[str, str]]:
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if kind in (note := output.get("metadata", {}).get("emlib", {})):
                yield note


def _link(target: str) -> str:
    return f'<a href="../{html.escape(target)}" download>{html.escape(Path(target).name)}</a>'


def _record_tables(record: dict[str, Any]) -> list[str]:
    users: dict[tuple[str, str], list[str]] = {}
    for notebook, values in record["parameters"].items():
        for name, value in values.items():
            users.setdefault((name, str(value)), []).append(notebook)
    hashes = record["data_hashes"] | {"code and versions": record["code_hash"]}
    tables = {
        ("parameter", "value", "notebooks"): [(*key, ", ".join(by)) for key, by in users.items()],
        ("input", "SHA-256"): hashes.items(),
        ("software", "version"): record["versions"].items(),
    }
    lines = [f"The same record, for programs: {_link('downloads/build.json')}.", ""]
    for header, rows in tables.items():
        cells = [_row("th", header), *(_row("td", row) for row in rows)]
        lines += [f'<table class="table emlib-record mathjax_ignore">{"".join(cells)}</table>', ""]
    return lines


def _row(tag: str, cells: tuple[str, ...]) -> str:
    texts = (html.escape(" ".join(cell.split())) for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"
