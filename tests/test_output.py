from pathlib import Path

import pandas as pd
import pytest

from survsel.output import csv_text, publish


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def filled(folder, **files):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    table = pd.DataFrame({"gene": ["=1+1", "@A", "007", ""], "coef": [-1.5, 0.1, 2, 3]})
    assert csv_text(table).splitlines() == ["gene,coef", "'=1+1,-1.5", "'@A,0.1", "007,2.0", ",3.0"]


def test_overwriting_removes_stale_results_and_keeps_the_users_files(tmp_path):
    new, out = filled(tmp_path / "new", a="new"), filled(tmp_path / "out", a="old", b="old", mine="mine")
    with pytest.raises(ValueError, match=r"already holds a, b.*--overwrite"):
        publish(new, out, ["a", "b"], overwrite=False)
    publish(new, out, ["a", "b"], overwrite=True)
    assert contents(out) == {"a": "new", "mine": "mine"}


@pytest.mark.parametrize("step", range(4))
def test_an_interruption_at_any_step_leaves_the_earlier_results(tmp_path, monkeypatch, step):
    new, out = filled(tmp_path / "new", a="new", b="new"), filled(tmp_path / "out", a="old", b="old")
    rename, calls = Path.rename, iter(range(99))

    def interrupted(self, target):
        rename(self, target)
        if next(calls) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        publish(new, out, ["a", "b"], overwrite=True)
    assert contents(out) == {"a": "old", "b": "old"}
