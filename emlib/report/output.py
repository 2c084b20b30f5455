"""Putting results in place without harming earlier output or anybody else's files."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from emlib.datasets.files import digest
from emlib.errors import InputError, examples

RECORD = ".emlib-files.json"


@contextlib.contextmanager
def publish(folder: Path, expected: Iterable[str], record: str = RECORD) -> Iterator[Path]:
    """Give an empty folder to fill; if all goes well, move its files into `folder`.

    `record` lists the files written, with their hashes. Only a file that still matches it is ever
    replaced or removed. The `expected` names are checked at once, before any long work.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; the output needs a folder.")
    _check_free(folder, expected, _owned(folder, record))
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # Inside the folder, so that each move is a rename on one file system.
        with tempfile.TemporaryDirectory(prefix=".emlib-", dir=folder) as scratch:
            fresh = Path(scratch, "new")
            fresh.mkdir()
            yield fresh
            _swap(fresh, folder, Path(scratch, "old"), record)
    finally:
        _remove_empty(created)


def _owned(folder: Path, record: str) -> set[str]:
    if not (folder / record).exists():
        return set()
    try:
        hashes = dict(json.loads((folder / record).read_bytes())["files"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / record} is damaged. Choose another --out.") from None
    return {
        name
        for name, written in hashes.items()
        if (path := folder / name).resolve().is_relative_to(folder.resolve())
        and path.is_file()
        and digest(path) == written
    }


def _check_free(folder: Path, names: Iterable[str], owned: set[str]) -> None:
    if taken := sorted(name for name in set(names) - owned if os.path.lexists(folder / name)):
        raise InputError(
            f"{folder} already holds {examples(taken)}, which emlib did not write or which has "
            "been edited since. Move it away, or choose another place for the output."
        )


def _swap(fresh: Path, folder: Path, attic: Path, record: str) -> None:
    hashes = {
        path.relative_to(fresh).as_posix(): digest(path)
        for path in sorted(fresh.rglob("*"))
        if path.is_file()
    }
    owned = _owned(folder, record)
    _check_free(folder, hashes, owned)
    (fresh / record).write_text(json.dumps({"format": 1, "files": hashes}, indent=1))
    attic.mkdir()
    leaving = [path for name in (*owned, record) if (path := folder / name).exists()]
    moves = [(path, attic / str(number)) for number, path in enumerate(leaving)]
    moves += [(fresh / name, folder / name) for name in (record, *hashes)]
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise
    _remove_empty(path.parent for path in leaving)


def _remove_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(set(folders), reverse=True):
        with contextlib.suppress(OSError):
            folder.rmdir()
