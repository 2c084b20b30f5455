"""What a reader copies from a page runs as it stands."""

import ast
import doctest
import inspect
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

import nbformat
import pytest

import emlib
from emlib.report.parameters import with_values
from emlib.report.sources import BUNDLED, notebooks_in

FOLDED = {"hide-input", "remove-input", "hide-cell", "remove-cell"}
# Each interpreter is a copy of one that has loaded the slow libraries, and nothing of emlib.
FRESH = multiprocessing.get_context("forkserver")
FRESH.set_forkserver_preload(["pandas", "sklearn.base", "numba", "matplotlib.figure"])
chapters = pytest.mark.parametrize("path", notebooks_in(BUNDLED), ids=lambda path: path.stem)


def code_cells(path):
    cells = (cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
    return [(cell.source, set(cell.metadata.get("tags", []))) for cell in cells]


@chapters
def test_the_shown_code_and_solutions_run_in_a_fresh_interpreter(path, tmp_path, monkeypatch):
    cells = [
        with_values(source, {"draws": 2, "jobs": 1}) if "parameters" in tags else source
        for source, tags in code_cells(path)
        if not tags & FOLDED
    ]
    monkeypatch.chdir(tmp_path)
    with ProcessPoolExecutor(1, FRESH) as interpreter:
        interpreter.submit(exec, "\n".join(cells), {"__name__": "__main__"}).result()


@chapters
def test_a_chapter_reads_before_it_is_run(path):
    cells = code_cells(path)
    lines = [(source.count("\n") + 1, tags) for source, tags in cells if "solution" not in tags]
    shown = sum(count for count, tags in lines if not tags & FOLDED)
    assert shown >= 0.35 * sum(count for count, _ in lines)
    assert sum("parameters" in tags for _, tags in cells) <= 1
    for source, _ in cells:
        texts = [
            node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)
        ]
        assert not [text for text in texts if re.search(r"^\s*##+ ", str(text), re.M)]
    for cell in nbformat.read(path, 4).cells:
        assert not cell.get("outputs")
        if {*cell.metadata.get("tags", [])} & {*FOLDED, "solution"}:
            assert cell.metadata["jupyter"]["source_hidden"], "JupyterLab would not fold it"


def public_objects():
    for home in (emlib, emlib.datasets, emlib.evaluation, emlib.plots):
        for name in home.__all__:
            if callable(found := getattr(home, name)):
                yield name, found
            if inspect.isclass(found):
                yield from ((f"{name}.{key}", getattr(found, key)) for key in vars(found))


EXAMPLES = {name: found.__doc__ for name, found in public_objects() if ">>>" in str(found.__doc__)}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_of_the_reference_needs_nothing_but_itself(name):
    example = doctest.DocTestParser().get_doctest(EXAMPLES[name], {}, name, name, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    failed, attempted = runner.run(example)
    assert attempted and not failed
