"""What notebooks show: prose with computed numbers, tables and figures.

All of it is ordinary Jupyter output, so a notebook looks alike in JupyterLab and in the book.
"""

import base64
import html
import json
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd
from markdown_it import MarkdownIt
from matplotlib.figure import Figure

from emlib.plots.style import percent, use_style
from emlib.plots.text import to_svg
from emlib.report.parameters import RULES, assignments, check_names, validate

_NO_MATHS = "tex2jax_ignore mathjax_ignore"
Output = tuple[dict[str, str], dict[str, Any]]
_recorded: ContextVar[list[Output] | None] = ContextVar("recorded", default=None)


def settings(**parameters: Any) -> SimpleNamespace:
    """Check a notebook's parameters, show them, and return them as attributes."""
    _refuse_misspelt()
    checked = validate(parameters)
    use_style()
    items = "".join(
        f"<tr><td><code>{html.escape(name)}</code></td><td>{html.escape(str(value))}</td></tr>"
        for name, value in checked.items()
    )
    summary = "<summary>Settings of this run</summary>"
    if checked:
        _html(f'<details class="emlib-settings">{summary}<table>{items}</table></details>')
    return SimpleNamespace(**checked)


def _refuse_misspelt() -> None:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    for declared, cell in pairwise(shell.user_ns["In"] if shell else []):
        if cell.startswith("# Parameters\n"):  # the cell that papermill injects
            check_names(assignments(cell), {*RULES, *assignments(declared)})


def setup(namespace: dict[str, Any]) -> None:
    """Check a notebook's parameters, and set the style of its figures. Give it ``globals()``.

    Each parameter takes its proper type in place: papermill hands a list over as text.
    """
    _refuse_misspelt()
    # Only at the first call are the parameters alone; a later cell may reuse another's name.
    names = namespace.setdefault("_parameters", [name for name in RULES if name in namespace])
    namespace.update(validate({name: namespace[name] for name in names}))
    use_style()


def answer(markdown: str, frame: pd.DataFrame | None = None, *, digits: int = 3) -> None:
    """Show the answer to an exercise, with a table if need be, folded until it is asked for."""
    body = MarkdownIt("commonmark", {"html": False}).render(textwrap.dedent(markdown).strip())
    if frame is not None:
        body += f'<div class="emlib-table">{_grid(frame, digits)}</div>'
    _html(f'<details class="emlib-answer"><summary>Show the answer</summary>{body}</details>')


def say(markdown: str, **metadata: Any) -> None:
    """Show Markdown. Pass any text that a user wrote through `plain` first."""
    text = textwrap.dedent(markdown).strip()
    _show({"text/markdown": text}, metadata)


def finding(markdown: str, *, lead: bool = False) -> None:
    """Show a result that the book's front page repeats: in its opening, or in its list."""
    text = " ".join(markdown.split())
    say(f"> {text}", finding=text, lead=lead)


def data_note(title: str, data: str) -> None:
    """Say which data a chapter shows. Each table that it then offers as CSV says so too."""
    caveat = " Results on them are not a reproduction of the thesis." if data == "simulated" else ""
    say(f"**Data in this chapter:** {title}.{caveat}", source=title)


def plain(text: object) -> str:
    """Make text safe inside Markdown, so that it shows as it was typed."""
    return re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", " ".join(str(text).split()))


def listing(items: Iterable[object], most: int | None = None) -> str:
    """Join items as 'a, b and c', each passed through `plain`. Those past `most` are counted."""
    names = list(items)
    if most and len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    *others, last = map(plain, names or ["none"])
    return f"{', '.join(others)} and {last}" if others else last


def table(
    frame: pd.DataFrame,
    caption: str,
    name: str = "",
    *,
    digits: int = 3,
    folded: bool = False,
    data: str = "",
) -> None:
    """Show a table, folded away if it is long. If it has a name, the book offers it as CSV.

    `data` says where it comes from, if not from the data of `data_note`. Links reach a caption
    that starts with "Table 4.1." as ``#table-4-1``.
    """
    if name:
        offer(frame, caption, name, data=data)
    box, heading = ("details", "summary") if folded else ("figure", "figcaption")
    link = f' <span data-csv="{html.escape(Path(name).name)}"></span>' if name else ""
    title = f"<{heading}>{_caption(caption)}{link}</{heading}>"
    _html(f'<{box} class="emlib-table {_NO_MATHS}">{title}{_grid(frame, digits)}</{box}>')


def _grid(frame: pd.DataFrame, digits: int) -> str:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.rename_axis(columns=None)
    shown = frame.map(lambda value: _cell(value, digits))
    if "noise" in frame and frame["noise"].dtype == float:
        shown["noise"] = frame["noise"].map(percent)
    sides = ["right" if pd.api.types.is_numeric_dtype(kind) else "left" for kind in frame.dtypes]

    def row(tag: str, cells: Iterable[object]) -> str:
        return "\n".join(  # or the book's search would read a row as one word
            f'<{tag} style="text-align:{side}">{html.escape(str(cell))}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )

    body = "\n".join(f"<tr>{row('td', cells)}</tr>" for cells in shown.to_numpy())
    return (
        '\n<div class="emlib-scroll" style="overflow-x:auto" tabindex="0">'
        f"<table><thead><tr>{row('th', frame.columns)}</tr></thead>\n"
        f"<tbody>{body}</tbody></table></div>"
    )


def offer(frame: pd.DataFrame, caption: str, name: str, *, data: str = "") -> None:
    """Have the book or report offer a table as NAME.csv, without showing it."""
    cells = frame.reset_index(allow_duplicates=True).infer_objects()
    if _recorded.get() is None:  # a kernel can hand over only text
        rows = [list(cells.columns), *cells.astype(object).to_numpy().tolist()]
        cells = json.dumps(rows, default=str)
    _html("", table=name, caption=" ".join(caption.split()), cells=cells, source=data)


def _cell(value: Any, digits: int) -> str:
    if pd.isna(value):
        return "–"
    if not isinstance(value, float):
        return str(value)
    return f"{value:z,.{digits if abs(value) < 1000 else 0}f}"


@contextmanager
def figure(
    caption: str,
    panels: int = 1,
    size: tuple[float, float] | None = None,
    *,
    name: str = "",
    front: bool = False,
    folded: bool = False,
) -> Iterator[Any]:
    """Give a list of axes to draw on, then show them with a caption.

    Each panel is an image of its own, so that panels stack on a narrow screen. A report saves a
    figure that has a `name`, and the book's front page opens with one that is marked `front`.
    """
    size = size or ((5.2, 3.3) if panels == 1 else (3.7, 3.2))
    canvases = [Figure(size, layout="constrained") for _ in range(panels)]
    axes = [canvas.add_subplot() for canvas in canvases]
    yield axes
    images = []
    for canvas, ax in zip(canvases, axes, strict=True):
        labels = filter(None, [ax.get_title("left"), ax.get_ylabel(), ax.get_xlabel()])
        width = round(canvas.get_figwidth() * 96)
        style = f'style="max-width:100%;vertical-align:top;width:{width}px"'
        if canvas.get_figwidth() != size[0]:  # drawings of their own size shrink alike, to 3/4
            style = f'class="emlib-sized" style="flex:{width} {0.75 * width}px;min-width:0;'
            style += f'vertical-align:top;max-width:{width}px"'
        images.append(
            f'<img alt="{html.escape("; ".join(labels) or caption)}" {style} '
            f'src="data:image/svg+xml;base64,{base64.b64encode(to_svg(canvas)).decode()}">'
        )
    body, text = f'<div class="emlib-panels">{"".join(images)}</div>', _caption(caption)
    box = "details" if folded else "figure"
    body = (
        f"<summary>{text}</summary>{body}" if folded else f"{body}<figcaption>{text}</figcaption>"
    )
    _html(f'<{box} class="emlib-figure {_NO_MATHS}">{body}</{box}>', figure=name, front=front)


def _caption(text: str) -> str:
    def label(match: re.Match[str]) -> str:
        anchor = re.sub("[ .]", "-", match[1].lower())
        return f'<b id="{anchor}">{match[0]}</b>'

    return re.sub(
        r"^((?:Figure|Table) [A-Z\d][\d.]*)\.", label, html.escape(" ".join(text.split()))
    )


@contextmanager
def recording() -> Iterator[list[Output]]:
    """Gather what is shown, as pairs of data and metadata, in place of showing it."""
    token = _recorded.set(outputs := list[Output]())
    try:
        yield outputs
    finally:
        _recorded.reset(token)


def _html(markup: str, **notes: Any) -> None:
    _show({"text/html": markup}, notes)


def _show(data: dict[str, str], notes: dict[str, Any]) -> None:
    metadata = {"emlib": {key: note for key, note in notes.items() if key == "cells" or note}}
    if (outputs := _recorded.get()) is not None:
        outputs.append((data, metadata))
    else:
        from IPython.display import display

        display(data, raw=True, metadata=metadata)
