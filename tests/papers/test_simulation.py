import numpy as np
import pytest

import survsel as ss
from survsel.papers.simulation import study, tables
from survsel.papers.simulation.results import METHODS, REPLICATES, Results
from survsel.papers.simulation.scenarios import SCENARIOS, Scenario
from survsel.solver.path import warn


@pytest.fixture(scope="module")
def results():
    return Results(check=False)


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
    def fail(*_):
        warn("did not converge")

    monkeypatch.setattr(ss.Marsa, "fit", fail)
    rows = study.run_replicate(0, SCENARIOS[:1])["results"].set_index("method")
    assert rows.index.tolist() == METHODS
    assert rows.index[rows["failed"]].tolist() == rows.index[rows["sensitivity"].isna()].tolist() == ["marsa"]


def test_every_scenario_and_method_has_every_replicate(results):
    sizes = results.rows.groupby([*Scenario._fields, "method"], observed=True)["replicate"].agg(
        ["size", "nunique"]
    )
    assert sizes.shape == (17 * 11, 2)
    assert (sizes == REPLICATES).all(axis=None)


def test_the_means_agree_with_an_independent_run_in_r(results):
    z = tables.against_r(results)["z"]
    assert z.count() == 48
    assert z.abs().max() < 3.3  # a 5% test over all 48
