import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

import survsel as ss
from survsel.papers.simulation import study
from survsel.papers.simulation.scenarios import SCENARIOS, Scenario
from survsel.papers.sources import data_folder
from survsel.papers.store import stored
from tests.papers.chapters import execute


@pytest.fixture(scope="module")
def rows():
    return pd.concat(stored(each)["results"] for each in study.studies()[:2])


def test_the_blocks_and_the_hazard_are_as_described():
    X, y = Scenario("C", 20_000, 70, 0.6).simulate(np.random.default_rng(0))
    expected = np.eye(70)
    for block in (slice(0, 10), slice(30, 40)):
        expected[block, block] = 0.6 + 0.4 * np.eye(10)
    assert np.abs(np.cov(X, rowvar=False) - expected).max() < 0.04
    assert y["time"].max() < 5
    assert y["time"][~y["event"]].min() > 2
    assert ss.PenalizedCox(lam=0).fit(X, y).coef_ == pytest.approx(
        np.repeat([0.45, -0.45, 0], [30, 30, 10]), abs=0.06
    )


def test_a_wrong_sign_is_a_miss_and_no_false_positive():
    coef = np.zeros(250)
    coef[[0, 1, 15, 100]] = 1, -1, 1, -1
    found = study.measure(Scenario("B", 200, 250, 0.4), coef)
    assert (found["sensitivity"], found["specificity"], found["n_selected"]) == (2 / 20, 1 - 1 / 230, 4)
    assert found["sensitivity_correlated_positive"] == found["sensitivity_independent_positive"] == 0.1


def test_a_failed_fit_is_counted_and_has_no_score(monkeypatch):
    monkeypatch.setattr(ss.Marsa, "fit", lambda *_: warnings.warn("no", ConvergenceWarning, stacklevel=1))
    rows = study.run_replicate(0, SCENARIOS[:1])["results"].set_index("method")
    assert rows.index[rows["failed"]].tolist() == rows.index[rows["sensitivity"].isna()].tolist() == ["marsa"]


def test_the_three_studies_draw_the_same_data_sets(rows):
    regions = study.run_overlaps(7, SCENARIOS[:1]).query("method == 'candidates'")
    sizes = rows.query("case == 'A' and n == 50 and p == 250 and replicate == 7").set_index("method")
    for flag, method in {"fdr": "fdr_0.1_candidates", "enet": "enet_0.3", "marsa": "marsa"}.items():
        assert regions["genes"][regions[flag]].sum() == sizes["n_selected"][method]
    assert (regions["genes"].sum(), regions["true"].sum()) == (250, 10)


def test_every_scenario_and_method_has_every_replicate(rows):
    sizes = rows.groupby([*Scenario._fields, "method"])["replicate"].agg(["size", "nunique"])
    assert sizes.shape == (17 * len(study.LABELS), 2)
    assert (sizes == study.REPLICATES).all(axis=None)


def test_the_means_agree_with_an_independent_run_in_r(rows):
    in_r = pd.read_csv(data_folder() / "results" / "simulation_r.csv")
    keys = [*Scenario._fields, "method"]
    ours = rows.groupby(keys)[list(in_r["measure"].unique())].agg(["mean", "sem"]).stack(0)
    both = in_r.join(ours.add_prefix("our_"), on=[*keys, "measure"])
    z = (both["our_mean"] - both["mean"]) / np.hypot(both["our_sem"], both["se"])
    assert z.count() == 48
    assert z.abs().max() < 3.3  # a 5% test over all 48


def test_a_short_run_with_a_weak_effect_gets_true_prose(apart):
    run = execute("simulation", effect=0.1, replicates=2)
    assert "This run has an effect of 0.1, not the paper's 0.45" in run.text
    assert "The paper's numbers come out" not in run.text
    assert run.mean("sensitivity", n=200, method="enet_1") < 0.4
    assert run.claims.tally()["contradicted"] == 0
    assert run.n_figures == 8
    assert not list((apart / "results").glob("*.parquet"))  # the place of the committed tables
