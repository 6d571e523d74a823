"""All of the chapter's cells and inline expressions, on each kind of cohort."""

import re

import nbformat
from joblib import parallel_config
from matplotlib import pyplot as plt

from scripts.notebooks import NOTEBOOKS
from survsel.papers.breast import headline
from tests.mock_geo import mock_cohorts
from tests.papers.chapters import execute


def run_chapter(cohorts, folder, monkeypatch):
    """What the chapter prints, the number of its figures, and its variables."""
    monkeypatch.setenv("SURVSEL_COHORTS", str(cohorts))
    monkeypatch.setenv("SURVSEL_RESULTS", str(folder / "results"))
    monkeypatch.setenv("SURVSEL_BREAST_REPLICATES", "3")
    with plt.rc_context(), parallel_config(backend="sequential"):
        names, shown, figures = execute("breast")
    text = "\n".join(shown)
    assert not re.search(r"\bnan\b", text, re.IGNORECASE)
    return text, figures, names


def test_the_pooled_series_get_every_figure_and_a_verdict_on_every_number(test_data, tmp_path, monkeypatch):
    mock_cohorts(tmp_path, test_data, ["breast"], n_genes=300, title="Series")
    text, figures, names = run_chapter(tmp_path, tmp_path, monkeypatch)
    assert "our reconstruction of the paper's cohort" in text
    assert "| Pooled | 392 |" in text
    assert (figures, len(names["subtypes"])) == (15, 4)
    assert set(names["claims"].tally()) == {"reproduced", "not reproduced"}
    assert "Pooled GEO breast series" in headline()


def test_maqc_is_not_taken_for_the_papers_cohort(test_data, tmp_path, monkeypatch):
    text, figures, names = run_chapter(test_data / "cohorts", tmp_path, monkeypatch)
    assert "**is not the paper's cohort**" in text
    assert "| Luminal | 125 | 6 |" in text
    assert "| HER2+/ER- | 24 | 15 |" in text
    assert figures == 15
    assert not {"reproduced", "not reproduced"} & set(names["claims"].tally())
    assert "subtype alone" in headline()


def test_death_in_the_stand_in_is_never_called_response(tmp_path, monkeypatch):
    """nbval holds the notebook to what the chapter prints on the stand-in."""
    monkeypatch.setenv("SURVSEL_COHORTS", str(tmp_path))
    cells = nbformat.read(NOTEBOOKS / "breast.ipynb", as_version=4).cells
    text = "\n".join(output.data["text/plain"] for cell in cells for output in cell.outputs)
    assert text.count("<Figure") == 9
    assert "ER, PR and HER2 status, which this cohort lacks" in text
    for words in (text, headline()):
        assert "DBCD stand-in" in words
        assert "death within five years" in words
        assert "respon" not in words
