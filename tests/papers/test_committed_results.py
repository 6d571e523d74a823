import pandas as pd
import pytest
from matplotlib import pyplot as plt

from survsel.papers.chapters import chapters_with_analysis, run_analysis
from survsel.papers.sources import source_files
from survsel.papers.store import unchecked
from survsel.validation.store.study import Study

COMMITTED = {name: path for name, path in source_files().items() if path.suffix == ".parquet"}


@pytest.mark.parametrize("name", chapters_with_analysis())
def test_a_fresh_clone_has_every_stored_result(name, apart, monkeypatch):
    for file, path in COMMITTED.items():
        copy = apart / file.relative_to("data")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(path.read_bytes())
    monkeypatch.setattr(Study, "run", lambda study, _: pytest.fail(f"{study.name} is not stored"))
    with unchecked(), plt.rc_context(), pd.option_context("display.notebook_repr_html", True):
        run_analysis(name)


def test_every_chapter_with_stored_results_is_recomputed():
    assert {"simulation", "opl", "breast", "accuracy", "discoveries"} <= set(chapters_with_analysis())


def test_the_committed_tables_take_under_ten_megabytes():
    assert 0 < sum(path.stat().st_size for path in COMMITTED.values()) < 10_000_000
