"""Short runs of the whole chapter, on other cohorts than the stand-in. All expression here is synthetic."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sksurv.metrics import cumulative_dynamic_auc

import survsel as ss
from survsel.papers import noise
from survsel.papers.cohorts import StudyCohort
from tests.mock_geo import mock_cohorts
from tests.papers.chapters import execute

pytestmark = pytest.mark.usefixtures("apart")


@pytest.fixture(autouse=True)
def _a_narrow_control(monkeypatch):
    whole = noise.validate_on_noise

    def narrow(replicate, y, n_genes, sizes):
        return whole(replicate, y, min(n_genes, 1500), sizes)

    monkeypatch.setattr(noise, "validate_on_noise", narrow)


def run_on(X, y, kind, **settings):
    cohort = ss.Cohort(X, y, [], list(X), pd.DataFrame(index=X.index))
    mine = StudyCohort(cohort, "Synthetic *data*", "Made up.", kind, "death")
    return execute("opl", {"mine": mine}, study="mine", replicates=2, **settings)


def test_a_downloaded_cohort_is_judged_on_every_number(apart, test_data):
    # Without "synthetic" in its title, the file takes the path of the paper's cohort.
    mock_cohorts(apart, test_data, ["opl"], n_genes=300, title="Oral premalignant lesions")
    run = execute("opl", replicates=2)
    assert [len(part) for part in run.splits.plan.splits[0]] == [69, 17]
    assert len(run.covariates) == 4
    assert run.X[run.covariates].isna().any(axis=None)
    assert "We ran on the paper's own cohort" in run.text
    assert "stand-in" not in run.text
    assert (run.n_figures, run.claims.untested) == (3, [])
    verdicts = run.claims.table().set_index("Claim")["Verdict"]
    assert verdicts["These genes are common to the penalties"] == "**contradicted**"


def test_no_gene_no_covariate_and_another_penalty_break_no_table_or_sentence():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.ones((60, 80))).add_prefix("g")
    y = ss.surv(rng.exponential(size=60), rng.random(60) < 0.6)
    run = run_on(X, y, "stand-in", penalties='{"MCP": ss.Mcp()}')
    assert (run.median_auc == 0.5).all()
    assert "| No gene to list |" in run.text
    assert "| MCP, nested | 0.50 |" in run.text
    assert "holds no covariate" in run.text
    assert "no method can be shown to beat it" in run.text
    assert "but on the Synthetic &#42;data&#42; stand-in" in run.text
    assert run.claims.table().empty


def test_the_papers_genes_are_found_where_they_are_planted():
    rng = np.random.default_rng(0)
    best = ["8126931", "8120206", "7971191", "8161169", "7897663"]
    X = pd.DataFrame(rng.normal(size=(150, 20)), columns=[*best, *map(str, range(15))])
    time = rng.exponential(np.exp(-X[best].to_numpy() @ [0.8, 0.8, -0.8, -0.8, 0.8]))
    y = ss.surv(np.minimum(time, 3), time < 3)
    run = run_on(X, y, "paper")
    verdicts = run.claims.table().set_index("Claim")["Verdict"]
    assert verdicts["These are the best single genes"] == "**agrees**"
    assert verdicts["These raise the hazard significantly"] == "**agrees**"
    assert verdicts["This gene is shared with boosting"] == "**contradicted**"

    auc = cumulative_dynamic_auc(y, y, -X["7971191"], run.splits.plan.times)[0]
    assert run.best["7971191"] == pytest.approx(np.median(auc))
    assert run.auc_lead("CoxBoost, nested", "null").value > 0  # a lead is always for the better
    assert run.error_lead("CoxBoost, nested", "null").value > 0
    own = [ss.AdditiveHazards(random_state=seed).fit(X, y) for seed in range(2)]
    mean_coef = run.selected.query("method == 'Lasso'").loc[best[0], "mean"]
    assert mean_coef == pytest.approx(np.mean([fit.coef_[0] for fit in own]))
    chosen = sorted({gene for fit in own for gene in fit.signature_.index})
    refit = make_pipeline(ss.AdditiveHazards(lam=0))
    once = ss.validate({"once": refit}, X[chosen], y, scheme="split", repeats=2, n_jobs=1)
    assert run.splits.summary["auc"]["Lasso, select once"] == pytest.approx(once.summary["auc"]["once"])


def test_noise_looks_predictive_only_if_selected_once():
    y = noise.noise_outcome(86, 35, 5)
    replicates = [noise.validate_on_noise(replicate, y, 1500, [7])["scores"] for replicate in range(12)]
    scores = pd.concat(replicates).groupby("method")
    mean, sem = scores.mean(), scores.sem()
    assert y["event"].sum() == 35
    assert mean["auc"]["7, select once"] > 0.75
    assert abs(mean["auc"]["7, nested"] - 0.5) < 3 * sem["auc"]["7, nested"]
    assert mean["error"]["7, select once"] < mean["error"]["null"] < mean["error"]["7, nested"]
    assert mean["n_genes"]["7, select once"] == mean["n_genes"]["7, nested"] == 7


def test_genes_are_ordered_by_entry_then_by_size():
    path = np.array([[0, 0, 0, 0, 0], [0, 0, 0, 0.1, 0], [0.2, 0, -0.3, 0, 0], [0.9, 0, -0.4, 0, 2]])
    assert noise.order_of_entry(path).tolist() == [3, 2, 0, 4]
