from pathlib import Path

import pytest

import survsel as ss
from survsel.errors import RenderError
from survsel.report import quarto
from tests.synthetic import cohort, tables


@pytest.fixture(scope="module")
def result():
    return ss.select(cohort(*tables(n=60), binary=True), repeats=1, n_jobs=1)


@pytest.fixture
def written(result, tmp_path, monkeypatch):
    """A folder of results, whose page a stand-in for Quarto made."""
    renders(monkeypatch, "<html></html>")
    result.write(tmp_path)
    return tmp_path


def renders(monkeypatch, page, error=None):
    def render(source, *_):
        Path(source).with_suffix(".html").write_text(page)
        if error:
            raise error
        return True

    monkeypatch.setattr(quarto, "render", render)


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


@pytest.mark.parametrize("error", [None, RenderError("failed"), OSError("No space left on device")])
def test_a_page_that_was_cut_short_is_dropped_and_the_earlier_results_are_kept(
    result, written, monkeypatch, error
):
    before = files(written)
    renders(monkeypatch, "<html><bo", error)
    with pytest.raises(RenderError, match="earlier-1"):
        result.write(written, overwrite=True)
    assert files(written / "earlier-1") == before
    assert set(before) - set(files(written)) == {"report.html"}
