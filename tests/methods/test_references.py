"""Agreement with R (stored values), scikit-survival and lifelines."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis

import survsel as ss
from tests import brute_force as bf

R = bf.stored("models")


def r_problem(case):
    X, table = bf.reference_data()
    y = ss.surv(table["time"], table["class" if case["model"] == "logistic" else "event"])
    return X.to_numpy(), y, table["weight"].to_numpy() if case["weighted"] else np.ones(len(y))


@pytest.mark.parametrize("case", R["unpenalised"], ids=bf.case_id)
def test_equals_coxph_and_glm_at_lambda_0(case):
    X, y, weight = r_problem(case)
    model = bf.estimator(case["model"], lam=0).fit(
        X[:, :6], bf.outcome(case["model"], y), sample_weight=weight
    )
    ours = [model.intercept_, *model.coef_] if case["model"] == "logistic" else model.coef_
    assert_allclose(ours, case["coef"], atol=1e-6, rtol=0)


@pytest.mark.parametrize("case", R["penalised"], ids=bf.case_id)
def test_objective_is_no_worse_than_glmnets(case):
    X, y, weight = r_problem(case)
    name, a, free = case["model"], case["l1_ratio"], case["free"]

    def objective(lam, coef, intercept):
        t = np.abs(coef * bf.spread(X, weight))[free:]
        return (
            bf.loss_and_gradient(name, X, y, coef, intercept, weight)[0]
            + lam * (a * t + (1 - a) * t**2 / 2).sum()
        )

    model = bf.estimator(name, ss.ElasticNet(a), lam=case["lam"], unpenalized=range(free))
    path = model.path(X, bf.outcome(name, y), sample_weight=weight)
    for index, lam in enumerate(case["lam"]):
        theirs = objective(lam, np.array(case["coef"][index]), case["intercept"][index])
        model.set_params(lam=lam).fit(X, bf.outcome(name, y), sample_weight=weight)
        assert objective(lam, model.coef_, getattr(model, "intercept_", 0)) <= theirs + 1e-7
        assert objective(lam, path.coef[index], path.intercept[index]) <= theirs + 1e-7
        assert_allclose(model.coef_, case["coef"][index], atol=1e-2)  # as near as glmnet gets for Cox


def test_survival_curves_equal_survfits():
    X, y, _ = r_problem({"model": "breslow", "weighted": False})
    model = ss.PenalizedCox(lam=0, ties="breslow").fit(X[:, :6], y)
    assert_allclose(
        model.predict_survival(X[:4, :6], R["survival"]["times"]), R["survival"]["curves"], atol=1e-6
    )


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_single_gene_fits_equal_coxph(ties):
    X, y, _ = r_problem({"model": ties, "weighted": False})
    ours = ss.single_gene_cox(X, y, ties=ties)[["coef", "se", "p_value"]]
    assert_allclose(ours, R["single_gene"][ties], atol=1e-7, rtol=0)


def test_additive_fits_equal_ahaz():
    table, ahaz = pd.read_csv(bf.REFERENCE / "ahaz_data.csv"), bf.stored("ahaz")
    X, y = table.iloc[:, 2:], ss.surv(table["time"], table["event"])
    model = ss.AdditiveHazards(lam=0).fit(X.iloc[:, :5], y)
    assert_allclose(model.coef_, ahaz["unpenalised_first_five"]["coef"], atol=1e-8, rtol=0)
    assert_allclose(model.se_, ahaz["unpenalised_first_five"]["se"], atol=1e-8, rtol=0)
    for lam, coef in zip(ahaz["lasso"]["lam"], ahaz["lasso"]["coef"], strict=True):
        assert_allclose(ss.AdditiveHazards(lam=lam, standardize=False).fit(X, y).coef_, coef, atol=1e-6)


@pytest.mark.parametrize("case", bf.stored("coxboost")["cases"], ids=bf.case_id)
def test_coxboost_equals_rs(case):
    X, y, _ = r_problem({"model": "efron", "weighted": False})
    for steps, coef in zip(case["steps"], case["coef"], strict=True):
        assert_allclose(
            ss.CoxBoost(steps, unpenalized=range(case["free"])).fit(X, y).coef_, coef, atol=1e-6, rtol=0
        )
    fold = np.arange(1, len(y) + 1) % 5
    splits = [(fold != k, fold == k) for k in range(5)]
    tuned = ss.CoxBoost(max_steps=60, unpenalized=range(case["free"]), cv=splits).fit(X, y)
    assert tuned.n_steps_ == np.argmax(case["criterion"])
    assert_allclose(-tuned.cv_results_["loss"], case["criterion"], atol=1e-6, rtol=0)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_unpenalised_cox_equals_scikit_survivals(ties):
    X, y = bf.synthetic(1, p=5)
    ours, theirs = (
        ss.PenalizedCox(lam=0, ties=ties).fit(X, y),
        CoxPHSurvivalAnalysis(ties=ties, tol=1e-13).fit(X, y),
    )
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    times = [1, 2.5, 6]
    assert_allclose(
        ours.predict_survival(X, times), [S(times) for S in theirs.predict_survival_function(X)], atol=1e-6
    )
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))


def test_elastic_net_path_equals_scikit_survivals():
    X, y = bf.synthetic(2, tied=False)
    lams = [0.3, 0.2, 0.1]
    ours = ss.PenalizedCox(ss.ElasticNet(0.7), lam=lams, standardize=False).path(X, y)
    assert_allclose(
        ours.coef, CoxnetSurvivalAnalysis(alphas=lams, l1_ratio=0.7, tol=1e-14).fit(X, y).coef_.T, atol=1e-4
    )


@pytest.mark.filterwarnings("ignore:Starting with pandas version 4")  # raised inside lifelines
def test_unpenalised_cox_equals_lifelines():
    X, y = bf.synthetic(3, p=5)
    table = pd.DataFrame(X, columns=list("abcde")).assign(time=y["time"], event=y["event"])
    theirs = CoxPHFitter().fit(table, "time", "event", fit_options={"precision": 1e-12, "r_precision": 1e-15})
    assert_allclose(ss.PenalizedCox(lam=0).fit(X, y).coef_, theirs.params_, atol=1e-6)
