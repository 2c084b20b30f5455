"""Turning executed notebooks into the book's pages, findings and downloads."""

import copy
import html
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from nbformat.v4 import new_markdown_cell

from emlib.io.export import write_table
from emlib.report.parameters import assignments, with_values

_DATA_NOTES = {
    "published": "This build ran on the **published data** of the thesis: it is a reproduction.",
    "simulated": "This build ran on **data that emlib simulated**, so the truth is known in every "
    "chapter, but it is not a reproduction. For that, run `emlib book --data published`.",
}
_HOW_TO_RUN = (
    "*To run this notebook you need emlib and JupyterLab. In a copy of emlib's source, run "
    '`pip install ".[lab]"`; then open this file with `jupyter lab`.*'
)


def stage_results(
    executed: dict[Path, nbformat.NotebookNode], record: dict[str, Any]
) -> dict[Path, bytes]:
    """The notebooks, the downloads, and the fragments in `_generated` that pages include."""
    texts, extra = {}, Path("_generated", "extra")
    figures, leads, findings, offers = [], [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        for path, notebook in executed.items():
            tidy(notebook, record["solutions"])
            title, source = _title(notebook) or path.stem, path.as_posix()
            offers += [
                f"\n### {title}\n",
                f"- {_link(f'_sources/{source}')}: the executed notebook",
            ]
            offers += [
                f"- {_link(f'downloads/{name}')}: {html.escape(caption)}"
                for name, caption in write_tables(notebook, Path(scratch), f"{path.stem}-")
            ]
            figures += [data["text/html"] for _, data in _notes(notebook, "front")]
            for note, _ in _notes(notebook, "finding"):
                if note.get("lead"):
                    leads.append(note["finding"])
                else:
                    findings.append(f"- {note['finding']} [{title}](/{source})")
            advice = new_markdown_cell(
                _HOW_TO_RUN, id="install", metadata={"tags": ["remove-cell"]}
            )
            notebook.cells.insert(1, advice)
            texts[path] = text = nbformat.v4.writes(notebook)
            call = f"emlibSave({json.dumps(path.name)}, {json.dumps(text)});"  # see save.js
            texts[extra / "_sources" / f"{source}.js"] = call
        files = {
            extra / "downloads" / path.name: path.read_bytes() for path in Path(scratch).iterdir()
        }
    texts[extra / "downloads" / "build.json"] = json.dumps(record, indent=1, default=str)
    heading = ["## What the chapters find"] if leads else []
    opening = [f"{block}\n" for block in (*figures, *leads, *heading, _DATA_NOTES[record["data"]])]
    fragments = {
        "findings": opening + findings,
        "downloads": offers,
        "record": _record_tables(record),
    }
    for name, lines in fragments.items():
        texts[Path("_generated", f"{name}.txt")] = "\n".join(lines) + "\n"
    return files | {path: text.encode() for path, text in texts.items()}


def write_tables(
    notebook: nbformat.NotebookNode, folder: Path, prefix: str = ""
) -> Iterator[tuple[str, str]]:
    """Move the tables that a notebook offers into CSV files, and yield their names and captions.

    In a chapter that says which data it shows, a last column says so too.
    """
    source = None
    for note, _ in _notes(notebook, "table", "source"):
        if "table" not in note:
            source = note["source"]
            continue
        name = f"{prefix}{Path(note['table']).name}.csv"
        if isinstance(frame := note.pop("cells"), str):
            header, *rows = json.loads(frame)
            frame = pd.DataFrame(rows, columns=header)
        if origin := note.get("source") or source:
            frame.insert(frame.shape[1], "data source", origin, allow_duplicates=True)
        write_table(frame.iloc[:, 1:].set_axis(frame.iloc[:, 0]), folder / name)
        yield name, note.get("caption", "")


def tidy(notebook: nbformat.NotebookNode, solutions: bool = True) -> None:
    """Drop papermill's bookkeeping, keep one cell of parameters, and fold or drop the solutions."""
    notebook.metadata.pop("papermill", None)
    declared = [cell for cell in notebook.cells if "parameters" in _tags(cell)]
    dropped = {"injected-parameters", *([] if solutions else ["solution", "spoiler"])}
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if "injected-parameters" in _tags(cell):
            for target in declared:
                target.source = with_values(target.source, assignments(cell.source))
    kept = (cell for cell in notebook.cells if not dropped & {*_tags(cell)})
    notebook.cells = [part for cell in kept for part in _folded(cell)]


def _folded(cell: nbformat.NotebookNode) -> Iterator[nbformat.NotebookNode]:
    """A cell, folded if it is a solution."""
    if "solution" not in _tags(cell):
        yield cell
    elif cell.cell_type == "markdown":
        text = cell.source.removeprefix("**Solution**").strip()
        fold = f'<details class="emlib-answer"><summary>Show the solution</summary>\n\n{text}'
        yield nbformat.from_dict(cell | {"source": f"{fold}\n\n</details>", "metadata": {}})
    else:
        # An answer folds itself. Its call is cut off and hidden, or its words would show twice.
        code, call, words = cell.source.rpartition("\npage.answer(")
        answer = copy.deepcopy(cell)
        if call:
            cell.update(source=code, outputs=[], id=f"{cell.id[:59]}-code")
            answer.source = f"# Answer{call}{words}"
            _tags(answer).append("remove-input")
        what = "the solution's code" if call else "the solution"
        prompts = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}
        cell.metadata.update(jupyter={"source_hidden": True}, mystnb=prompts)
        _tags(cell).append("hide-cell")
        if cell.source.strip() != "# Solution":
            yield cell
        if call:
            yield answer


def _tags(cell: nbformat.NotebookNode) -> list[str]:
    return cell.metadata.setdefault("tags", [])


def _title(notebook: nbformat.NotebookNode) -> str:
    prose = (cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return next((text.splitlines()[0][2:] for text in prose if text.startswith("# ")), "")


def _notes(notebook: nbformat.NotebookNode, *kinds: str) -> Iterator[tuple[dict, dict]]:
    """What `page` noted on each output of these kinds, with the output's data."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            note = output.get("metadata", {}).get("emlib", {})
            if any(note.get(kind) for kind in kinds):
                yield note, output["data"]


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
    style = {"classes": "table emlib-record mathjax_ignore", "justify": "left", "border": 0}
    return [f"The same record, for programs: {_link('downloads/build.json')}.\n"] + [
        pd.DataFrame(rows, columns=header).to_html(index=False, **style) + "\n"
        for header, rows in tables.items()
    ]
