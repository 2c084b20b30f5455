"""Every command, outside the checkout, in a clean environment."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.skipif(
    not os.environ.get("EMLIB_TEST_INSTALL"),
    reason="set EMLIB_TEST_INSTALL=1; this downloads the dependencies twice and takes minutes",
)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_package(origin, tmp_path):
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}"
    venv.create(tmp_path / "env", with_pip=True)
    python, emlib = tmp_path / "env/bin/python", tmp_path / "env/bin/emlib"
    run(python, "-m", "pip", "install", package)

    run(python, "-c", "import emlib; emlib.datasets.write_example('.')", cwd=tmp_path)
    run(emlib, "modes", "model.txt", "--out", "modes.csv", cwd=tmp_path)
    run(
        emlib,
        "analyze",
        "model.txt",
        "fluxes.csv",
        "--modes",
        "modes.csv",
        "--out",
        "report",
        cwd=tmp_path,
    )
    assert "Active modes" in (tmp_path / "report/index.html").read_text()

    run(emlib, "init", "course", cwd=tmp_path)
    (tmp_path / "course/book/glossary.md").write_text("# Words of my course\n")
    where = tmp_path / "course" if origin == "git" else tmp_path
    run(emlib, "book", "-p", "draws", "2", cwd=where)
    glossary = (where / "_build/html/book/glossary.html").read_text()
    assert ("Words of my course" in glossary) == (origin == "git")
