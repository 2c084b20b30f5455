"""Having Jupyter Book write the pages. Only those whose sources changed are written again."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from emlib.errors import EmlibError

Sources = Mapping[Path, bytes]


@contextmanager
def page_writer(work: Path) -> Iterator[Callable[[Sources, str, Path], None]]:
    """Give a function that writes the site from its sources, and keeps its state in `work`.

    Its second argument is a key: the state is reused only while that stays the same. Sphinx runs
    in a process of its own, because it changes global state. It starts now, to be ready in time.
    """

    def write(sources: Sources, key: str, site: Path) -> None:
        with FileLock(work.with_suffix(".lock")):
            stamp = work / "key"
            if not stamp.is_file() or stamp.read_text() != key:
                shutil.rmtree(work, ignore_errors=True)
            stamp.unlink(missing_ok=True)  # a run that fails from here on leaves nothing to reuse
            if _update(work / "source", sources):
                problems = sphinx.communicate("go")[1].replace(f"{work / 'source'}/", "")
                if sphinx.returncode:
                    raise EmlibError(f"The pages could not be built:\n{problems.strip()[-3000:]}")
            stamp.write_text(key)
            shutil.copytree(work / "html", site, dirs_exist_ok=True)

    with subprocess.Popen(
        [sys.executable, "-P", "-m", "emlib.report.sphinx_hooks", str(work)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as sphinx:
        try:
            yield write
        finally:
            sphinx.kill()


def _update(folder: Path, sources: Sources) -> bool:
    """Write the files that differ, since Sphinx goes by their times. Say whether any did."""
    changed = False
    for name, content in sources.items():
        if not (path := folder / name).is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            changed = True
    return changed
