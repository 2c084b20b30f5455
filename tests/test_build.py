"""The machinery of `emlib book`, on a book of two tiny notebooks."""

import contextlib
import json
import shutil
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import emlib
from emlib.cli import main
from emlib.report import chapters, provenance
from emlib.report.parameters import validate, with_values
from emlib.report.sources import BUNDLED


def write_notebook(path, parameters, *code):
    cells = [
        new_markdown_cell(f"# {path.stem}"),
        new_code_cell(parameters, metadata={"tags": ["parameters"]}),
    ]
    cells += [
        new_code_cell(source, metadata={"tags": ["solution"] * ("answer" in source)})
        for source in code
    ]
    nbformat.write(new_notebook(cells=cells), path)


@pytest.fixture
def book(tmp_path, monkeypatch):
    root = tmp_path / "my {course} 'copy'"
    (root / "notebooks").mkdir(parents=True)
    shutil.copytree(BUNDLED / "book" / "static", root / "book" / "static")
    shutil.copy(BUNDLED / "_config.yml", root)
    (root / "book" / "index.md").write_text("# Front\n")
    (root / "_toc.yml").write_text(
        "format: jb-book\nroot: book/index\n"
        "chapters:\n- file: notebooks/noisy\n- file: notebooks/quiet\n"
    )
    write_notebook(
        root / "notebooks/noisy.ipynb",
        "noise = [0]\ntrap = ''",
        "print('levels', noise)",
        "exec(trap)",
    )
    write_notebook(
        root / "notebooks/quiet.ipynb",
        "seed = 7",
        "print('seed is', seed)",
        "print('okapi' + 'answer')",
    )
    monkeypatch.chdir(root)
    return root


def site(book):
    return {path: path.read_bytes() for path in (book / "_build/html").rglob("*") if path.is_file()}


def test_only_what_changed_is_rerun(book, capsys):
    def rerun(*arguments):
        assert main(["book", *arguments]) == 0
        progress = capsys.readouterr().err
        return {name for name in ("noisy", "quiet") if f"ran {name}" in progress}

    assert rerun() == {"noisy", "quiet"}
    assert rerun("--noise", "0.3", "1e-3") == {"noisy"}
    assert "levels [0.001, 0.3]" in (book / "_build/html/notebooks/noisy.html").read_text()
    record = json.loads((book / "_build/html/downloads/build.json").read_text())
    assert record["parameters"]["quiet"] == {"seed": 7}
    assert record["versions"]["emlib"] == emlib.__version__

    assert any(b"okapi" in content for content in site(book).values())
    assert rerun("--noise", "0.3", "1e-3", "--no-solutions") == set()
    assert not any(b"okapi" in content for content in site(book).values())

    write_notebook(book / "notebooks/quiet.ipynb", "seed = 7", "print('edited')")
    assert rerun("--noise", "0.3", "1e-3") == {"quiet"}
    assert "edited" in (book / "_build/html/notebooks/quiet.html").read_text()
    (kept,) = book.glob("_build/cache/noisy/*.ipynb")
    kept.write_bytes(kept.read_bytes()[:99])
    assert rerun("--noise", "0.3", "1e-3") == {"noisy"}


def test_the_librarys_code_counts_as_an_input(book, tmp_path, monkeypatch):
    (package := tmp_path / "package").mkdir()
    monkeypatch.setattr(provenance, "PACKAGE", package)
    hashes = set()
    for code in ("x = 1", "x = 2", "x = 1"):
        (package / "solver.py").write_text(code)
        hashes.add(provenance.code_hash(book, []))
    assert len(hashes) == 2


def test_litter_beside_the_code_changes_nothing(book, tmp_path, monkeypatch):
    (package := tmp_path / "package").mkdir()
    monkeypatch.setattr(provenance, "PACKAGE", package)
    before = provenance.code_hash(book, [])
    for folder in (package, book / "notebooks"):
        (folder / ".ipynb_checkpoints").mkdir()
        (folder / ".ipynb_checkpoints" / "cli-checkpoint.py").write_text("x = 1")
    assert provenance.code_hash(book, []) == before


@pytest.mark.parametrize("name", ["helper.py", "_data/x.txt", ".data/x.txt", "shared.ipynb"])
def test_any_file_beside_the_chapters_counts_as_an_input(book, name):
    (path := book / "notebooks" / name).parent.mkdir(exist_ok=True)
    hashes = set()
    for text in "12":
        path.write_text(text)
        hashes.add(provenance.code_hash(book, []))
    assert len(hashes) == 2


def test_a_notebook_never_silently_keeps_its_own_noise(book, capsys):
    cells = [new_code_cell("noise = [0.2]")]
    nbformat.write(new_notebook(cells=cells), book / "notebooks/quiet.ipynb")
    assert main(["book", "--noise", "0.1"]) == 1
    assert "quiet.ipynb would keep its own 'noise'" in capsys.readouterr().err


def test_a_parameter_is_neither_lost_by_later_use_nor_made_by_it(book):
    def planned(**overrides):
        return chapters.plan(book, overrides)[1].parameters

    path = book / "notebooks/quiet.ipynb"
    write_notebook(path, "seed = 3\nruns = {}\nruns[seed] = 1")
    assert planned() == {"seed": 3, "runs": {}}
    nbformat.write(new_notebook(cells=[new_code_cell("table[noise] = 1")]), path)
    assert planned(noise=[0.1]) == {}
    nbformat.write(new_notebook(cells=[new_code_cell("trap = 'a'\ntrap = 2 * trap")]), path)
    with pytest.raises(emlib.InputError, match="would keep its own 'trap'"):
        planned(trap="b")


def test_values_replace_defaults_in_the_one_cell():
    cell = "é = 'é'; a = [\n  1,\n]  # λ\nb: int = 2  # kept\nc = range(3)"
    changed = with_values(cell, {"a": "'\n", "b": 2.0, "c": 5})
    assert changed == """é = 'é'; a = "'\\n"  # λ\nb: int = 2  # kept\nc = 5"""


def test_a_course_with_a_dropped_chapter_and_its_own_habits(book, tmp_path, monkeypatch, visit):
    (home := tmp_path / "home" / "profile_default" / "startup").mkdir(parents=True)
    (home / "start.py").write_text("leaked = 1")
    (settings := tmp_path / "matplotlibrc").write_text("lines.linewidth: 9")
    habits = {"IPYTHONDIR": tmp_path / "home", "PYTHONSTARTUP": home / "start.py"}
    for name, value in (habits | {"MATPLOTLIBRC": settings, "HOME": tmp_path}).items():
        monkeypatch.setenv(name, str(value))
    write_notebook(book / "notebooks/noisy.ipynb", "noise = [0]", "import json; json.leaked = 1")
    write_notebook(
        path := book / "notebooks/quiet.ipynb",
        "seed = 7  # any",
        "import json, matplotlib, pandas; from emlib.report import page",
        "assert 'leaked' not in {*dir(), *dir(json)}",
        "assert matplotlib.rcParams['lines.linewidth'] < 9",
        "page.data_note('made-up data', 'simulated')",
        "page.table(pandas.DataFrame({'a': ['Glyco' + 'lysis'], 'b': [1]}), 'Table 9.1. T.', 't')",
    )
    notebook = nbformat.read(path, 4)
    notebook.cells += [
        new_markdown_cell("See [the primer](primer.ipynb#x) and [the table](#table-9-1)."),
        new_markdown_cell("It is **an okapi**.", metadata={"tags": ["solution"]}),
    ]
    nbformat.write(notebook, path)
    assert main(["book", "--seed", "3", "--out", "~/out"]) == 0
    monkeypatch.undo()

    page = visit(tmp_path / "out/html/notebooks/quiet.html")
    assert page.locator("article a").filter(has_text="the primer").count() == 0
    assert page.get_by_text("See the primer and").is_visible()
    assert page.locator(page.get_by_text("the table").get_attribute("href")).count() == 1
    assert not page.get_by_text("an okapi").is_visible()
    page.get_by_text("Show the solution").click()
    assert page.locator("strong", has_text="an okapi").is_visible()
    assert "made-up data" in (tmp_path / "out/html/downloads/quiet-t.csv").read_text()
    assert "glycolysi" in (tmp_path / "out/html/searchindex.js").read_text()
    with page.expect_download() as saving:
        page.locator('a[href$="quiet.ipynb"]').dispatch_event("click")
    assert saving.value.suggested_filename == "quiet.ipynb"
    saved = nbformat.read(saving.value.path(), 4).cells
    assert "pip install" in saved[1].source
    assert [cell.source for cell in saved if "seed" in cell.source] == ["seed = 3  # any"]


def test_failures_and_interrupts_leave_the_site_whole(book, capsys):
    assert main(["book"]) == 0
    before = site(book)
    assert main(["book", "-p", "trap", "print(1 / 0)"]) == 1
    message = capsys.readouterr().err
    assert "noisy.ipynb failed in cell 4" in message
    assert "ZeroDivisionError" in message

    trap = (
        "import pathlib, subprocess, time; worker = subprocess.Popen(['sleep', '600']);"
        "pathlib.Path('../worker').write_text(str(worker.pid));"
        "open('../started', 'w'); time.sleep(600)"
    )
    command = [sys.executable, "-m", "emlib", "book", "-p", "trap", trap]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not (book / "started").exists() and process.poll() is None:
            time.sleep(0.1)
        worker = psutil.Process(int((book / "worker").read_text()))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    with contextlib.suppress(psutil.NoSuchProcess):
        assert worker.status() == psutil.STATUS_ZOMBIE

    (book / "book/index.md").write_text("# Front\n\n[gone](nowhere.md)\n")
    assert main(["book"]) == 1
    assert "nowhere" in capsys.readouterr().err
    assert site(book) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p nosie 0.1", "Did you mean 'noise'?"),
        ("--noise -0.1", "from 0 to 1"),
        ("--noise 20", "write 0.2"),
        ("--noise 0,1", "decimal point"),
        ("--noise nan", "not a number"),
        ("-p n_components 12", "too many"),
        ("--seed 1.5", "not a whole number"),
        ("-p lam -1", "not between"),
        ("--data published", "save it as"),
    ],
)
def test_bad_parameters_are_refused_before_any_work(
    tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EMLIB_DATA", str(tmp_path))
    assert main(["book", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("text", ["[0.1, 1e-3]", "(1e-3,0.1)", "0.1 0.001", [0.1, "1e-3", 0.1]])
def test_noise_is_read_however_papermill_passes_it(text):
    assert validate({"noise": text}) == {"noise": [0.001, 0.1]}


def papermill(name, target, *arguments):
    command = [sys.executable, "-m", "papermill", BUNDLED / f"notebooks/{name}.ipynb", target]
    return subprocess.run([*command, *arguments], capture_output=True, text=True)


def test_notebooks_run_under_plain_papermill(tmp_path):
    out = tmp_path / "out.ipynb"
    assert papermill("active_modes", out, "-p", "noise", "[0.07]").returncode == 0
    assert "7% noise" in out.read_text()
    assert "Did you mean 'noise'?" in papermill("active_modes", out, "-p", "nosie", "0.1").stderr


def test_init_keeps_a_lecturers_edits(tmp_path):
    emlib.init_book(tmp_path)
    (tmp_path / "book/index.md").write_text("# My course")
    with pytest.raises(emlib.InputError, match="edited"):
        emlib.init_book(tmp_path)
    assert (tmp_path / "book/index.md").read_text() == "# My course"


def test_help_imports_no_numerical_library():
    code = "import sys, emlib.cli; sys.exit(bool({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
