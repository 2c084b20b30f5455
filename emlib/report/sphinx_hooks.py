"""The Sphinx extension that lets the site work offline. Run as a module, it builds the pages."""

import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

_MATHJAX = "tex-svg-full.js"


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the hooks."""
    app.connect("config-inited", _use_local_mathjax)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", _copy_mathjax)
    return {"parallel_read_safe": True, "parallel_write_safe": True}


def _use_local_mathjax(app: Sphinx, config: Any) -> None:
    config.mathjax_path = _MATHJAX


def _copy_mathjax(app: Sphinx, failure: Exception | None) -> None:
    if failure is None:
        package = distribution("sphinx-mathjax-offline")
        script = package.locate_file(f"sphinx-mathjax-offline/static/mathjax/{_MATHJAX}")
        shutil.copyfile(str(script), Path(app.outdir, "_static", _MATHJAX))


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict, doctree: Any) -> None:
    """Thebe runs cells on a remote server. Unused, its scripts still throw on every page."""
    for kind in ("script_files", "css_files"):
        context[kind] = [
            asset
            for asset in context.get(kind, [])
            if "thebe" not in f"{asset.filename} {asset.attributes}".lower()
        ]


if __name__ == "__main__":
    from jupyter_book.sphinx import build_sphinx
    from sphinx.util.console import nocolor

    nocolor()
    stage, site = map(Path, sys.argv[1:])
    failed = build_sphinx(
        stage,
        site,
        noconfig=True,
        path_config=stage / "_config.yml",
        confoverrides={
            "external_toc_path": (stage / "_toc.yml").as_posix(),
            "latex_individualpages": False,
        },
        doctreedir=stage.parent / "doctrees",
        quiet=True,
        warningiserror=True,
        keep_going=True,
    )
    sys.exit(bool(failed))
