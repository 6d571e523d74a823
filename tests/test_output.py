import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from survsel.output import check_free, csv_text, publish
from survsel.renames import rename_all

NAMES = ["report", "signature-*", "figures/*-*"]
OLD = {"report": b"old", "signature-a": b"old", "figures/1-roc": b"old"}
NEW = {"report": b"new", "signature-b": b"new", "figures/1-auc": b"new"}


def contents(folder):
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if not name.startswith(".")}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    table = pd.DataFrame({"gene": ["=1+1", "@A", "007", ""], "=B1": [-1.5, 0.1, 2, 3]})
    assert csv_text(table).splitlines() == ["gene,'=B1", "'=1+1,-1.5", "'@A,0.1", "007,2.0", ",3.0"]


def test_overwriting_removes_stale_results_and_keeps_the_users_files(tmp_path):
    publish(tmp_path, OLD, NAMES)
    mine = {"notes": b"mine", "figures/2-mine": b"mine", "signature-copy": b"mine"}
    write(tmp_path, mine)
    with pytest.raises(ValueError, match=r"already holds report, signature-a.*--overwrite"):
        check_free(tmp_path, NAMES, overwrite=False)
    assert publish(tmp_path, NEW, NAMES) is None
    assert contents(tmp_path) == NEW | mine
    assert [path.name for path in tmp_path.glob(".*")] == [".survsel-checksums"]


@pytest.mark.parametrize("name", ["report", "signature-a", "figures/1-auc"])
def test_a_file_that_was_edited_or_is_in_the_way_is_kept_with_the_earlier_results(tmp_path, name):
    publish(tmp_path, OLD, NAMES)
    write(tmp_path, {name: b"mine"})
    assert contents(publish(tmp_path, NEW, NAMES)) == OLD | {name: b"mine"}
    assert {name: contents(tmp_path)[name] for name in NEW} == NEW


def test_results_of_unknown_origin_are_kept_and_so_are_those_kept_before(tmp_path):
    write(tmp_path, OLD)
    first = publish(tmp_path, NEW, NAMES)
    write(tmp_path, {"report": b"mine"})
    second = publish(tmp_path, OLD, NAMES)
    assert (contents(first), contents(second)) == (OLD, NEW | {"report": b"mine"})


def test_another_commands_results_are_left_alone(tmp_path):
    publish(tmp_path, OLD, NAMES)
    publish(tmp_path, {"report": b"second"}, ["report"])
    assert contents(tmp_path) == OLD | {"report": b"second"}


@pytest.mark.parametrize("step", range(3))
def test_a_rename_that_fails_undoes_those_before_it(tmp_path, step):
    write(tmp_path, OLD)
    renames = [(tmp_path / name, tmp_path / "moved" / name) for name in OLD]
    renames.insert(step, (tmp_path / "absent", tmp_path / "target"))
    with pytest.raises(FileNotFoundError):
        rename_all(renames)
    assert contents(tmp_path) == OLD


def test_a_failure_to_move_the_files_is_reported_and_changes_nothing(tmp_path):
    write(tmp_path, {"report": b"old", "figures": b"a file where a folder is needed"})
    before = contents(tmp_path)
    with pytest.raises(OSError, match="figures"):
        publish(tmp_path, NEW, NAMES)
    assert contents(tmp_path) == before


@pytest.mark.skipif(os.name == "nt", reason="kills a process group")
def test_a_kill_between_the_renames_leaves_the_new_results_whole(tmp_path):
    names = [str(number) for number in range(2000)]
    write(tmp_path, dict.fromkeys(names, b"old"))
    code = f"""import os, pathlib, survsel.output
os.fsync = lambda file: None
survsel.output.write_together(pathlib.Path({str(tmp_path)!r}), dict.fromkeys({names}, b"new"))"""
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True) as process:
        while Path(tmp_path, "0").exists() and process.poll() is None:
            time.sleep(0.001)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    deadline = time.monotonic() + 60
    while list(tmp_path.glob(".survsel-*")) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert contents(tmp_path) == dict.fromkeys(names, b"new")
