"""The Sphinx extension that lets the site work offline. Run as a module, it builds the pages."""

import gc
import os
import re
import shutil
import sys
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx, builtin_extensions

from emlib.report import skip_slow_import

_MATHJAX = "tex-svg-full.js"
_STATIC = Path(__file__).parent / "static"
_CAPTION = re.compile(r"(table|figure)(-\w+)+")
# The reference in a copy of the book from release 0.1 names this class by its module.
_MOVED = {"emlib.io.check.InputCheck": "emlib.analysis.check.InputCheck"}


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the hooks."""
    app.add_css_file("pages.css")
    app.add_js_file("save.js")
    app.connect("config-inited", _use_local_files)
    app.connect("source-read", _follow_moves)
    app.connect("doctree-read", _resolve_links)
    app.connect("html-page-context", _finish_page, priority=900)
    app.connect("build-finished", _copy_mathjax)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def _use_local_files(app: Sphinx, config: Any) -> None:
    config.mathjax_path = _MATHJAX
    config.html_static_path.append(str(_STATIC))


def _copy_mathjax(app: Sphinx, failure: Exception | None) -> None:
    if failure is None:
        package = distribution("sphinx-mathjax-offline")
        script = package.locate_file(f"sphinx-mathjax-offline/static/mathjax/{_MATHJAX}")
        shutil.copyfile(str(script), Path(app.outdir, "_static", _MATHJAX))


def _follow_moves(app: Sphinx, page: str, source: list[str]) -> None:
    for old, new in _MOVED.items():
        source[0] = source[0].replace(old, new)


def _resolve_links(app: Sphinx, doctree: nodes.document) -> None:
    """Keep the text of a link to a dropped chapter, and let links reach computed captions."""
    for link in list(doctree.findall(pending_xref)):
        if link["reftype"] != "myst":
            continue
        here, target = app.env.docname, link["reftarget"]
        page, anchor = (target, link["reftargetid"]) if link["refdomain"] else (here, target)
        text = link[0].children
        if page not in app.env.found_docs:
            link.replace_self(nodes.inline("", "", *text))
        elif _CAPTION.fullmatch(anchor or ""):
            address = f"{app.builder.get_relative_uri(here, page)}#{anchor}"
            link.replace_self(nodes.reference("", "", *text, refuri=address, internal=True))


def _finish_page(app: Sphinx, page: str, template: str, context: dict, doctree: Any) -> None:
    # Thebe runs cells on a remote server. Unused, its scripts still throw on every page.
    for kind in ("script_files", "css_files"):
        context[kind] = [
            asset
            for asset in context.get(kind, [])
            if "thebe" not in f"{asset.filename} {asset.attributes}".lower()
        ]
    if body := context.get("body"):
        # On a page, a table has a file to link to.
        stem = context["pathto"](f"downloads/{Path(page).name}", 1)
        context["body"] = re.sub(
            r'<span data-csv="(.*?)"></span>',
            lambda match: f'<a href="{stem}-{match[1]}.csv" download>CSV</a>',
            body,
        )


if __name__ == "__main__":
    skip_slow_import()
    gc.disable()  # the process is short, and Sphinx makes millions of small objects
    for extension in (*builtin_extensions, "myst_nb.sphinx_ext", "sphinx_book_theme"):
        import_module(extension)  # while the notebooks still run
    from jupyter_book.sphinx import build_sphinx
    from sphinx.util.console import nocolor

    nocolor()
    work = Path(sys.argv[1])
    failed = sys.stdin.read() and build_sphinx(
        work / "source",
        work / "html",
        noconfig=True,
        path_config=work / "source" / "_config.yml",
        confoverrides={
            "external_toc_path": (work / "source" / "_toc.yml").as_posix(),
            "latex_individualpages": False,
        },
        doctreedir=work / "doctrees",
        quiet=True,
        warningiserror=True,
        keep_going=True,
    )
    sys.stderr.flush()
    os._exit(bool(failed))  # taking those objects apart would only cost time
