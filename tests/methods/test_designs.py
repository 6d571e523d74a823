"""What every method must do with strata, delayed entry and competing events."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sksurv.nonparametric import cumulative_incidence_competing_risks

import survsel as ss
from survsel.checks.outcome import unpack
from survsel.methods.catalog import WithCovariates
from survsel.solver.families import Cox
from tests import brute_force as bf

seeds, designs = st.integers(0, 10_000), st.sampled_from(bf.DESIGNS)
survival_models = pytest.mark.parametrize("model", ["efron", "breslow", "additive"])
COX_METHODS = [
    ss.PenalizedCox(unpenalized=[39]),
    ss.PenalizedCox(ss.Ridge(), unpenalized=[39]),
    ss.PenalizedCox(ss.Mub(4), n_lams=20, lam_min_ratio=0.1),
    ss.CoxPanel(5, unpenalized=[39]),
    ss.CoxBoost(20, unpenalized=[39]),
    ss.SingleGeneTest(),
    WithCovariates(ss.SingleGeneTest(), [39]),
]
METHODS = [*COX_METHODS, ss.AdditiveHazards(unpenalized=[39]), ss.AdditiveHazards(ss.Ridge())]


def problem(designs, seed=0, **sizes):
    X, y = bf.synthetic(seed, **{"n": 90} | sizes)
    return X, bf.with_designs(y, designs, seed)


@survival_models
@pytest.mark.parametrize("penalty", bf.PENALTIES, ids=repr)
@settings(max_examples=3)
@given(seed=seeds, designs=designs, p=st.sampled_from([8, 450]), weighted=st.booleans())
def test_a_path_meets_its_optimality_conditions(model, penalty, seed, designs, p, weighted):
    X, y = problem(designs, seed, n=60, p=p)
    weight = np.random.default_rng(seed).integers(0, 6, len(y)) / 2 if weighted else None
    path = bf.estimator(model, penalty, unpenalized=[p - 1]).path(X, y, weight)
    for index in np.linspace(0, len(path.lams) - 1, 3).astype(int):
        fit = path.lams[index], path.coef[index]
        assert bf.optimality_residual(model, penalty, X, y, *fit, weight=weight, free=[p - 1]) < 1e-4


@survival_models
@pytest.mark.parametrize("designs", bf.DESIGNS, ids="+".join)
def test_ridge_meets_its_optimality_conditions(model, designs):
    X, y = problem(designs)
    fit = bf.estimator(model, ss.Ridge(), lam=0.3, unpenalized=[0]).fit(X, y)
    assert bf.optimality_residual(model, ss.Ridge(), X, y, 0.3, fit.coef_, free=[0]) < 1e-6


@survival_models
@pytest.mark.parametrize("designs", bf.DESIGNS, ids="+".join)
def test_the_criterion_is_that_of_separate_fits(model, designs):
    X, y = problem(designs)
    splits = [(np.flatnonzero(np.arange(90) % 3 != k), np.arange(k, 90, 3)) for k in range(3)]
    results = bf.estimator(model, lam=[0.2, 0.1], cv=splits, unpenalized=[0]).fit(X, y).cv_results_
    expected = [bf.refitted_criterion(model, ss.Lasso(), X, y, lam, splits, [0]) for lam in results["lam"]]
    assert_allclose(results["loss"], expected, rtol=2e-3)


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_designs_that_say_nothing_change_nothing(method):
    X, y = problem(())
    idle = ss.surv(y["time"], y["event"], entry=np.zeros(len(y)), strata=["all"] * len(y))
    plain, designed = clone(method).fit(X, y), clone(method).fit(X, idle)
    assert_allclose(designed.coef_, plain.coef_, atol=1e-4)
    assert_allclose(designed.predict_survival(X, [2, 6], "all"), plain.predict_survival(X, [2, 6]), atol=1e-4)


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_genes_that_only_mark_the_stratum_predict_nothing(method):
    X, y = problem(("stratum",), n=150)
    y["time"][y["stratum"] == "a"] *= 20
    X[:, 10] = y["stratum"] == "a"
    assert clone(method).fit(X, y).coef_[10] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_a_covariate_that_the_strata_absorb_gets_no_coefficient(method):
    X, y = problem(("stratum",))
    X[:, 39] = y["stratum"] == "a"
    assert clone(method).fit(X, y).coef_[39] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("model", ["breslow", "additive"])
def test_follow_up_cut_into_episodes_is_the_same_follow_up(model):
    X, y = problem((), p=4, tied=False)
    cut, none = y["time"] * np.random.default_rng(0).uniform(0.1, 0.9, len(y)), np.zeros(len(y))
    episodes = ss.surv(np.append(cut, y["time"]), np.append(none, y["event"]), entry=np.append(none, cut))
    whole, split = (bf.estimator(model, lam=0).fit(*data) for data in ((X, y), (np.vstack([X, X]), episodes)))
    assert_allclose(split.coef_, whole.coef_, atol=1e-8)
    assert_allclose(split.predict_survival(X, [0.5, 2]), whole.predict_survival(X, [0.5, 2]), atol=1e-8)


@pytest.mark.parametrize("designs", bf.DESIGNS, ids="+".join)
def test_additive_errors_are_lin_and_yings(designs):
    X, y = problem(designs, p=3)
    at_risk = (bf.entries(y) < y["time"][:, None]) & (y["time"] >= y["time"][:, None])
    if "stratum" in designs:
        at_risk &= y["stratum"] == y["stratum"][:, None]
    deviations = (X - at_risk @ X / at_risk.sum(axis=1, keepdims=True))[y["event"]]
    influence = np.linalg.solve(len(y) * bf.additive_terms(X, y, np.ones(len(y)))[0], deviations.T)
    assert_allclose(ss.AdditiveHazards(lam=0).fit(X, y).se_, np.linalg.norm(influence, axis=1))


def test_a_late_entrant_of_huge_risk_does_not_drown_the_earlier_risk_sets():
    X, y = problem(("entry",), p=3, tied=False)
    last = y["time"].max()
    with_late = ss.surv([*y["time"], last + 2], [*y["event"], True], entry=[*y["entry"], last + 1])
    expected = ss.PenalizedCox(lam=0).fit(X, y)
    for size in (100, 5000):  # he is alone in his risk set, and so says nothing
        model = ss.PenalizedCox(lam=0).fit(np.vstack([X, [size, 0, 0]]), with_late)
        assert_allclose(model.coef_, expected.coef_, atol=1e-6)
        assert_allclose(model.predict_survival(X, [1, 2]), expected.predict_survival(X, [1, 2]), atol=1e-6)


@given(seed=seeds, designs=designs)
def test_separation_is_judged_within_the_risk_sets(seed, designs):
    _, y = problem(designs, seed, n=9)
    X = np.random.default_rng(seed).random((9, 60)) < np.linspace(0.05, 0.95, 60)
    rivals = (bf.entries(y) < y["time"][:, None]) & (y["time"] >= y["time"][:, None]) & y["event"][:, None]
    if "stratum" in designs:
        rivals &= y["stratum"] == y["stratum"][:, None]
    gaps = (1.0 * X[:, None] - X)[rivals]
    expected = (gaps > 0).any(axis=0) != (gaps < 0).any(axis=0)
    assert (Cox(unpack(y), np.ones(9)).separates(1.0 * X) == expected).all()


@pytest.mark.parametrize("method", COX_METHODS, ids=repr)
def test_a_stratum_without_events_has_no_hazard(method):
    X, y = problem(("stratum", "entry"))
    y["event"][y["stratum"] == "b"] = False
    survival = clone(method).fit(X, y).predict_survival(X, [4], y["stratum"])[:, 0]
    assert ((survival == 1) == (y["stratum"] == "b")).all()


def test_each_stratum_ends_with_its_own_follow_up():
    X, y = problem(("stratum",))
    y["time"][y["stratum"] == "a"] *= 20
    model = ss.PenalizedCox().fit(X, y)
    assert np.isnan(model.predict_survival(X[:2], [30], ["a", "b"])).ravel().tolist() == [False, True]
    assert "3 strata" in model.summary()


@pytest.mark.parametrize(
    ("designs", "strata", "message"),
    [
        (("stratum",), None, "Pass strata="),
        (("stratum",), ["a", "z"], "no baseline hazard for the stratum z,"),
        (("stratum",), ["a"], "1 label, for 2 patients"),
        (("stratum",), ["a", None], "stratum is missing"),
        (("stratum",), pd.Series(["a", "b"], [1, 0]), "different orders"),
        ((), "a", "fitted without strata"),
    ],
)
def test_a_prediction_needs_known_strata(designs, strata, message):
    X, y = problem(designs)
    model = ss.PenalizedCox(lam=0.1).fit(X, y)
    with pytest.raises(ss.RefusalError, match=message):
        model.predict_survival(pd.DataFrame(X[:2]), [1], strata)


@pytest.mark.parametrize(
    ("method", "design", "message"),
    [
        (ss.Marsa(), "stratum", "Marsa cannot allow for strata"),
        (WithCovariates(ss.Marsa(), [0]), "stratum", "Marsa cannot allow for strata"),
        (ss.AdditiveHazards(), "competing", "AdditiveHazards cannot allow for competing events"),
    ],
)
def test_a_design_that_a_method_cannot_take_is_refused_by_name(method, design, message):
    with pytest.raises(ss.RefusalError, match=message):
        method.fit(*problem((design,)))


@pytest.mark.parametrize("method", COX_METHODS, ids=repr)
def test_competing_events_lower_the_incidence_and_leave_the_genes(method):
    X, y = problem(("stratum", "entry", "competing"))
    model, censored = clone(method).fit(X, y), clone(method).fit(X, y[["event", "time", "entry", "stratum"]])
    assert_allclose(model.coef_, censored.coef_)
    patients = X, np.arange(12), y["stratum"]
    incidence, survival = model.predict_incidence(*patients), model.predict_survival(*patients)
    assert (np.diff(incidence) >= 0).all()
    assert (incidence + survival <= 1 + 1e-12).all()
    assert incidence[:, -1].mean() < censored.predict_incidence(*patients)[:, -1].mean()
    assert_allclose(
        [curve(range(12)) for curve in model.predict_survival_function(X, y["stratum"])], survival
    )


def test_the_mean_incidence_is_near_aalen_and_johansens():
    X, y = problem(("competing",), n=1000, p=10)
    times, curves = cumulative_incidence_competing_risks(y["event"] + 2 * y["competing"], y["time"])
    for model in (ss.PenalizedCox(), ss.CoxPanel()):
        assert_allclose(
            model.fit(X, y).predict_incidence(X, times).mean(axis=0)[:-3], curves[1, :-3], atol=0.04
        )


def shifted_batches(seed):
    """Both survival and every gene differ by stratum, and nothing else matters."""
    rng, batch = np.random.default_rng(seed), np.arange(120) % 2
    X = rng.normal(size=(120, 60)) + np.outer(batch, rng.normal(size=60))
    return X, rng.exponential(np.exp(1.5 * batch)), rng.random(120) < 0.8, batch


def test_the_tests_of_genes_see_through_batches():
    X, time, event, batch = shifted_batches(0)
    pooled, stratified = ss.surv(time, event), ss.surv(time, event, strata=batch)
    assert ss.global_test(X, pooled).p_value < 0.01 < ss.global_test(X, stratified).p_value
    assert ss.discover(X, pooled)["q_value"].min() < 0.1 < ss.discover(X, stratified)["q_value"].min()


@pytest.mark.parametrize("designs", [*bf.DESIGNS, ("competing",)], ids="+".join)
def test_the_tests_of_genes_find_true_ones(designs):
    X, y = problem(designs, n=200)
    assert ss.global_test(X, y, covariates=[39]).p_value < 0.01
    assert (ss.discover(X, y, covariates=[39])["q_value"][:2] < 0.01).all()
