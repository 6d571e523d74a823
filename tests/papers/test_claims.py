from math import nan

import pytest

from survsel.papers.claims import Claims, published
from survsel.papers.sources import source_folder


@pytest.fixture
def paper(tmp_path, monkeypatch):
    (tmp_path / "data/published").mkdir(parents=True)
    path = tmp_path / "data/published/toy.csv"
    path.write_text("key,value,section\nauc,0.90,3\norder,SCAD is better,4\ngene,007,3\n")
    monkeypatch.chdir(tmp_path)
    return path


@pytest.mark.parametrize(("ours", "met"), [(0.85, True), (0.95, True), (0.849, False), (nan, False)])
def test_about_means_within_five_hundredths(paper, ours, met):
    verdict = Claims("toy", stand_in=False).about("AUC", "auc", ours)
    assert verdict == ("reproduced" if met else "not reproduced")


@pytest.mark.parametrize(("difference", "met"), [(0.021, True), (0.02, False), (-0.5, False)])
def test_a_comparison_must_exceed_twice_its_error(paper, difference, met):
    verdicts = [Claims("toy", stand_in=s).exceeds("Better", "order", difference, 0.01) for s in (False, True)]
    assert verdicts == (["reproduced", "also seen"] if met else ["not reproduced", "not seen here"])


def test_a_stand_in_judges_no_number_no_gene_and_nothing_it_could_not_compute(paper):
    claims = Claims("toy", stand_in=True)
    claims.about("AUC", "auc", 0.9, 0.01)
    claims.holds("Gene", ["gene", "order"], True, "007", "is selected", kind="gene")
    claims.exceeds("Better", "order", nan, nan)
    claims.alike("Equal", "order", -0.04, 0.01)
    assert claims.tally() == {"needs the paper's cohort": 3, "also seen": 1}
    assert claims.table()["Paper"].tolist()[:2] == ["0.90", "007; SCAD is better"]
    assert claims.table()["Ours (SE)"][0] == "0.900 (0.010)"


def test_a_published_value_must_be_on_file_exactly_once(paper):
    with pytest.raises(KeyError, match="brier"):
        Claims("toy", stand_in=False).about("Error", "brier", 0.1)
    paper.write_text(paper.read_text() + "auc,0.8,5\n")
    with pytest.raises(ValueError, match="'auc' twice"):
        published("toy")


@pytest.mark.parametrize("name", sorted(path.stem for path in source_folder().glob("data/published/*.csv")))
def test_every_published_value_names_its_section(name):
    assert (published(name)[["value", "section"]] != "").all(axis=None)
