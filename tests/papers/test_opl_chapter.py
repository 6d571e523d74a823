"""The whole chapter on other cohorts than the stand-in. All expression here is synthetic."""

import re
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from sksurv.metrics import cumulative_dynamic_auc

import survsel as ss
from survsel.papers.cohorts import StudyCohort
from survsel.papers.opl import genes, headline
from survsel.papers.opl.claims import judge
from survsel.papers.opl.results import Results
from tests.mock_geo import mock_cohorts
from tests.papers.chapters import execute


@pytest.fixture(autouse=True)
def _a_short_run_kept_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("SURVSEL_COHORTS", str(tmp_path))
    monkeypatch.setenv("SURVSEL_RESULTS", str(tmp_path / "results"))
    monkeypatch.setenv("SURVSEL_OPL_REPLICATES", "2")
    plt.switch_backend("agg")
    with matplotlib.rc_context(), pd.option_context("display.notebook_repr_html", True):
        yield
    plt.close("all")


def run_chapter():
    names, shown, figures = execute("opl")
    assert figures == 3
    assert all(shown)
    assert not re.search(r"\b(nan|None|inf)\b", "\n".join(shown))
    return names, shown


def use_cohort(monkeypatch, X, y, kind):
    cohort = ss.Cohort(X, y, [], list(X), pd.DataFrame(index=X.index), [], [], {})
    source = StudyCohort(cohort, "Synthetic *data*", "Made up.", "stand-in", "death")
    monkeypatch.setattr("survsel.papers.opl.results.load_opl", lambda: replace(source, kind=kind))


def test_download_assembly_and_the_whole_chapter_at_full_size(tmp_path, test_data):
    # Without "synthetic" in its title, the file takes the path of the paper's cohort.
    mock_cohorts(tmp_path, test_data, ["opl"], title="Oral premalignant lesions")
    names, shown = run_chapter()
    results, text = names["results"], "\n".join(shown)
    cohort = results.source.cohort
    assert (len(cohort.y), cohort.y["event"].sum(), len(cohort.genes)) == (86, 35, 33_297)
    assert [len(part) for part in results.split.plan.splits[0]] == [69, 17]
    assert len(cohort.covariates) == 4
    assert cohort.X[cohort.covariates].isna().any(axis=None)
    assert results.performance.notna().all(axis=None)
    assert shown[0].startswith("**This chapter runs on the paper's cohort.** GSE26549")
    assert "stand-in" not in text
    assert "does not give" not in text
    claims = names["claims"].table().set_index("Claim")
    assert set(claims["Verdict"]) <= {"reproduced", "not reproduced"}
    assert claims.loc["Scaled: genes common to the penalties", "Verdict"] == "not reproduced"
    assert 0.5 <= float(claims.loc["Median AUC of 7897663", "Ours (SE)"]) < 0.7  # a noise row of the file
    assert not list((tmp_path / "results").glob("*.parquet"))  # the place of the book's own tables


def test_no_gene_and_no_covariate_break_no_table_or_sentence(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.ones((60, 80))).add_prefix("g")
    use_cohort(monkeypatch, X, ss.surv(rng.exponential(size=60), rng.random(60) < 0.6), "stand-in")
    names, shown = run_chapter()
    text = "\n".join(shown)
    assert (names["results"].performance["median_auc"] == 0.5).all()
    assert text.count("| No gene to list |") == 3
    assert "100% for Lasso" in text
    assert "holds no covariate" in text
    assert "reproduced" not in text
    assert headline().startswith("On the Synthetic &#42;data&#42; stand-in, the four methods (Lasso, SCAD")


def test_the_papers_genes_are_found_where_they_are_planted(monkeypatch):
    rng = np.random.default_rng(0)
    best = ["8126931", "8120206", "7971191", "8161169", "7897663"]
    X = pd.DataFrame(rng.normal(size=(150, 20)), columns=[*best, *map(str, range(15))])
    time = rng.exponential(np.exp(-X[best].to_numpy() @ [0.8, 0.8, -0.8, -0.8, 0.8]))
    y = ss.surv(np.minimum(time, 3), time < 3)
    use_cohort(monkeypatch, X, y, "paper")
    results = Results()
    verdicts = judge(results).table().set_index("Claim")["Verdict"]
    assert verdicts["The five best single genes"] == "reproduced"
    assert verdicts["Of those five, the genes that raise the hazard"] == "reproduced"
    assert verdicts["Scaled: genes shared with boosting"] == "not reproduced"

    auc = cumulative_dynamic_auc(y, y, -X["7971191"], results.split.plan.times)[0]
    assert genes.best(results)["7971191"] == pytest.approx(np.median(auc))
    for measure in ("auc", "left_out", "error"):  # positive always means better
        assert results.gain("CoxBoost, nested", "null", measure)[0] > 0
    own = [ss.AdditiveHazards(random_state=seed).fit(X, y) for seed in range(2)]
    table = genes.selection(results, "Lasso", "scaled")
    assert table.loc[best[0], "mean"] == pytest.approx(np.mean([fit.coef_[0] for fit in own]))
    apparent = [ss.validate({"m": fit}, X, y, folds=2, repeats=1, n_jobs=1).estimates for fit in own]
    errors = [found.set_index(["model", "measure"]).loc[("m", "brier"), "apparent"] for found in apparent]
    assert results.performance.loc["Lasso, nested", "apparent"] == pytest.approx(np.mean(errors))
