"""Everything that a result depends on: code, library versions, data and parameters."""

import hashlib
import json
import platform
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any

from emlib.datasets import files
from emlib.report.sources import PACKAGE, source_files

_LIBRARIES = """emlib numpy scipy pandas scikit-learn numba cvxpy cobra matplotlib seaborn papermill
jupyter-book""".split()


def fingerprint(*facts: Any) -> str:
    """One hash for any facts that JSON can hold."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()


def versions() -> dict[str, str]:
    """The versions that a reader would ask about."""
    return {"Python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def data_hashes(published: bool) -> dict[str, str]:
    """The hashes of the data behind a build. Published files are fetched and verified first."""
    if published:
        return {name: files.digest(files.fetch(name)) for name in files.SHA256}
    paths = [PACKAGE / "datasets" / "pichia.txt", files.bundled_model("iJO1366")]
    return {path.name: files.digest(path) for path in paths}


def code_hash(root: Path) -> str:
    """A hash of emlib's code, every installed version, and the files that notebooks may read."""
    library = [
        path
        for path in PACKAGE.rglob("*.*")
        if not {"__pycache__", "_book"} & {*path.parts[len(PACKAGE.parts) :]}
    ]
    beside = [
        root / name
        for name in source_files(root)
        if name.parts[0] == "notebooks" and name.suffix != ".ipynb"
    ]
    contents = [(path.name, files.digest(path)) for path in sorted(library) + beside]
    installed = sorted(f"{found.name} {found.version}" for found in distributions())
    return fingerprint(contents, installed, platform.python_version())
