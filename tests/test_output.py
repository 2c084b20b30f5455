import json
from pathlib import Path

import pytest

from emlib import InputError
from emlib.report.output import RECORD, publish


def write(folder, files):
    with publish(folder, []) as fresh:
        for name, text in files.items():
            (fresh / name).parent.mkdir(parents=True, exist_ok=True)
            (fresh / name).write_text(text)


def contents(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in found}


def test_our_old_files_go_and_other_files_stay(tmp_path):
    write(tmp_path, {"a": "1", "old/b": "1", "shared/c": "1"})
    (tmp_path / "shared" / "mine").write_text("notes")
    write(tmp_path, {"a": "2"})
    assert contents(tmp_path) == {"a": "2", "shared/mine": "notes"}
    assert not (tmp_path / "old").exists()


@pytest.mark.parametrize("name", ["a", "b"], ids=["edited", "never ours"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    write(tmp_path, {"a": "1"})
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="did not write"):
        write(tmp_path, {"a": "2", "b": "2"})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moves", range(7))
def test_an_interrupt_at_any_move_restores_the_earlier_output(tmp_path, monkeypatch, moves):
    write(tmp_path, {"a": "1", "b": "1"})
    replace, count = Path.replace, iter(range(99))

    def interrupted(source, target):
        replace(source, target)
        if next(count) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, {"a": "2", "b": "2", "c": "2"})
    assert contents(tmp_path) == {"a": "1", "b": "1"}
    write(tmp_path, {"a": "3"})  # the record came back too
    assert contents(tmp_path) == {"a": "3"}


def test_a_failed_first_run_leaves_nothing(tmp_path):
    with pytest.raises(RuntimeError), publish(tmp_path / "new" / "out", []):
        raise RuntimeError
    assert not list(tmp_path.iterdir())


def test_a_record_of_format_1_is_read_but_cannot_reach_outside(tmp_path):
    one = "6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b"
    (out := tmp_path / "out").mkdir()
    for path in (out / "a", tmp_path / "outside"):
        path.write_text("1")
    (out / RECORD).write_text(json.dumps({"format": 1, "files": {"a": one, "../outside": one}}))
    write(out, {"a": "2"})
    assert contents(tmp_path) == {"outside": "1", "out/a": "2"}
