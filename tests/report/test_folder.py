import pytest

import survsel as ss
from tests.synthetic import cohort, tables


@pytest.fixture(scope="module")
def result():
    return ss.select(cohort(*tables(n=60), binary=True), repeats=1, n_jobs=1)


@pytest.fixture
def written(result, tmp_path):
    result.write(tmp_path)
    return tmp_path


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("[!.]*.*")}


def test_overwriting_keeps_the_users_figure_and_their_edited_report_with_its_own_figures(result, written):
    (written / "report-figures/9-mine.svg").write_text("mine")
    fresh = files(written)
    assert "earlier" not in result.write(written, overwrite=True)
    assert files(written) == fresh

    (written / "report.qmd").write_text("My own remarks")
    assert f"kept in {written / 'earlier-1'}" in result.write(written, overwrite=True)
    assert fresh.items() <= files(written).items()
    del fresh["report-figures/9-mine.svg"]
    assert files(written / "earlier-1") == fresh | {"report.qmd": b"My own remarks"}


def test_a_failure_while_drawing_leaves_the_earlier_results_whole(result, written, monkeypatch):
    def fail(*_, **__):
        raise OSError("No space left on device")

    before = files(written)
    monkeypatch.setattr("survsel.plots.decision_curve", fail)
    with pytest.raises(OSError, match="No space"):
        result.write(written, overwrite=True)
    assert files(written) == before
