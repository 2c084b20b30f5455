"""A report: its notebook, run in this process, as one self-contained page and its files."""

import base64
import html
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from string import ascii_lowercase

import matplotlib.style
import nbformat
from markdown_it import MarkdownIt

from emlib.analysis.base import Analysis
from emlib.analysis.fluxes import FluxAnalysis
from emlib.report import page
from emlib.report.flux import write_for_escher
from emlib.report.staging import write_tables

# The policy forbids scripts and any request, whatever a name in the data might contain.
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}
</style>
<main>
{body}
</main>
</html>
"""
_MARKDOWN = MarkdownIt("commonmark", {"html": False})


def run_report(analysis: Analysis, parameters: str) -> nbformat.NotebookNode:
    """Run the notebook for this kind of analysis, with `parameters` as its first cell's source.

    The cells tagged ``inputs`` would make the analysis again, so it is handed to the others.
    """
    source = Path(__file__).with_name(f"{analysis.experiment.kind}.ipynb")
    notebook = nbformat.read(source, as_version=4)
    namespace = {"analysis": analysis}
    with matplotlib.style.context("default"):  # the caller's style neither counts nor changes
        for number, cell in enumerate((c for c in notebook.cells if c.cell_type == "code"), 1):
            cell.execution_count, tags = number, cell.metadata.get("tags", [])
            if "parameters" in tags:
                cell.source = parameters
            if "inputs" not in tags:
                with page.recording() as shown:
                    exec(compile(cell.source, f"{source.name}, cell {number}", "exec"), namespace)
                cell.outputs = [
                    nbformat.v4.new_output("display_data", data, metadata=metadata)
                    for data, metadata in shown
                ]
    return notebook


def write_report(analysis: Analysis, notebook: nbformat.NotebookNode, folder: Path) -> None:
    """Write index.html, the notebook, its tables and its figures."""
    files = dict(write_tables(notebook, folder))
    if isinstance(analysis, FluxAnalysis):
        files |= write_for_escher(analysis, folder)
    figures = list(_write_figures(notebook, folder))
    files["analysis.ipynb"] = "The notebook that made this page. Open it in Jupyter to go further."
    nbformat.write(notebook, folder / "analysis.ipynb")
    items = [f"<li>{_link(name)}: {html.escape(caption)}" for name, caption in files.items()]
    items.append(f"<li>In the folder figures: {', '.join(map(_link, figures))}")
    sections = _sections(notebook) | {"Files": f'<ul class="files">{"".join(items)}</ul>'}
    opening = sections.pop("")
    anchors = {heading: re.sub(r"\W+", "-", heading.lower()) for heading in sections}
    links = "".join(f'<a href="#{anchors[heading]}">{heading}</a>' for heading in sections)
    body = [f'<h2 id="{anchors[heading]}">{heading}</h2>\n{s}' for heading, s in sections.items()]
    sheets = (Path(__file__).parent / "static" / name for name in ("pages.css", "report.css"))
    text = _PAGE.format(
        title=html.escape(f"emlib: {analysis.experiment.sources.get('table', 'report')}"),
        style="\n".join(sheet.read_text("utf-8") for sheet in sheets),
        body="\n".join([opening, f"<nav>{links}</nav>", *body]),
    )
    (folder / "index.html").write_text(text, "utf-8")


def _link(name: str) -> str:
    return f'<a href="{name}">{Path(name).name}</a>'


def _outputs(cells: list[nbformat.NotebookNode]) -> Iterator[tuple[dict, dict]]:
    for cell in cells:
        for output in cell.get("outputs", []):
            yield output.data, output.metadata.get("emlib", {})


def _write_figures(notebook: nbformat.NotebookNode, folder: Path) -> Iterator[str]:
    (folder / "figures").mkdir()
    unnamed = 0
    for data, note in _outputs(notebook.cells):
        panels = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', data.get("text/html", ""))
        unnamed += bool(panels and not note.get("figure"))
        stem = note.get("figure") or f"figure-{unnamed}"
        for letter, panel in zip(ascii_lowercase, panels, strict=False):
            name = f"figures/{stem}-{letter}.svg" if len(panels) > 1 else f"figures/{stem}.svg"
            (folder / name).write_bytes(base64.b64decode(panel))
            yield name


def _sections(notebook: nbformat.NotebookNode) -> dict[str, str]:
    """The HTML under each ``##`` heading, unless its code shows nothing."""
    heading = ""

    def latest_heading(cell: nbformat.NotebookNode) -> str:
        nonlocal heading
        if cell.cell_type == "markdown" and cell.source.startswith("## "):
            heading = cell.source.splitlines()[0].removeprefix("## ")
        return heading

    cells = [c for c in notebook.cells if "remove-cell" not in c.metadata.get("tags", [])]
    groups = {key: list(group) for key, group in groupby(cells, latest_heading)}
    return {
        key: "\n".join(block for cell in group for block in _blocks(cell))
        for key, group in groups.items()
        if any(any(data.values()) for data, _ in _outputs(group))
    }


def _blocks(cell: nbformat.NotebookNode) -> Iterator[str]:
    if cell.cell_type == "markdown":
        yield _MARKDOWN.render(re.sub(r"\A## .*", "", cell.source))
    for data, note in _outputs([cell]):
        if "text/html" in data:
            yield data["text/html"]
        else:
            text = _MARKDOWN.render(data["text/markdown"])
            yield f'<div class="{note["look"]}">{text}</div>' if "look" in note else text
