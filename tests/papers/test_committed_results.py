import shutil

import pytest

from survsel.papers.reproduce import PAPERS, find_studies
from survsel.papers.sources import source_folder
from survsel.papers.store import stored

COMMITTED = sorted(source_folder().glob("data/results/*.parquet"))


@pytest.mark.parametrize("paper", PAPERS)
def test_a_fresh_clone_has_every_default_studys_tables(paper, tmp_path, monkeypatch):
    for path in COMMITTED:
        shutil.copy(path, tmp_path)
    monkeypatch.setenv("SURVSEL_RESULTS", str(tmp_path))
    monkeypatch.setenv("SURVSEL_COHORTS", str(tmp_path))
    missing = [study.name for study in find_studies([paper]) if not study.default or stored(study) is None]
    assert missing == [], "run `make reproduce`"


def test_the_committed_tables_take_under_ten_megabytes():
    assert 0 < sum(path.stat().st_size for path in COMMITTED) < 10_000_000
