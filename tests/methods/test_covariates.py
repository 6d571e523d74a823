"""Covariates that are hard to fit: with huge outliers, with a level that has no events, or separating."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from sklearn.exceptions import ConvergenceWarning

import survsel as ss
from tests import brute_force as bf

R = bf.stored("skewed")
likelihoods = pytest.mark.parametrize("model", ["efron", "breslow", "logistic"])


def skewed(model, times_larger=1):
    """PSA, with three patients near 5,000, and age. Then 320 genes, of which the first echoes PSA."""
    table = pd.read_csv(bf.REFERENCE / "skewed_data.csv")
    table.loc[table["psa"] > 1000, "psa"] *= times_larger
    genes = np.random.default_rng(0).normal(size=(len(table), 320))
    genes[:, 0] += table["psa"].clip(upper=15) / 2
    y = ss.surv(table["time"], table["response" if model == "logistic" else "event"])
    return np.c_[table[["psa", "age"]], genes], y


@likelihoods
@pytest.mark.parametrize("times_larger", [1, 1000])
def test_a_skewed_covariate_gets_rs_fit(model, times_larger):
    X, y = skewed(model, times_larger)
    for fit in (
        bf.estimator(model, lam=0).fit(X[:, :2], bf.outcome(model, y)),
        bf.estimator(model, lam=1.0, unpenalized=[0, 1]).fit(X, bf.outcome(model, y)),
    ):
        ours = [fit.intercept_, *fit.coef_[:2]] if model == "logistic" else fit.coef_[:2]
        assert_allclose(ours, R[model], rtol=1e-6)


def test_a_skewed_covariate_gets_the_exact_additive_fit():
    X, y = skewed("additive")
    V, b = bf.additive_terms(X[:, :2], y, np.ones(len(y)))
    fit = ss.AdditiveHazards(lam=0).fit(X[:, :2], y)
    assert np.ptp(fit.predict(X[:, :2])) * y["time"].mean() > 240
    assert_allclose(fit.coef_, np.linalg.solve(V, b), rtol=1e-7)


@pytest.mark.parametrize("model", bf.MODELS)
def test_genes_and_folds_are_fitted_exactly_beside_a_skewed_covariate(model):
    X, y = skewed(model)
    outcome, fold = bf.outcome(model, y), np.minimum(np.arange(len(y)) // 90, 2)  # the last has the outliers
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(3)]
    top = bf.estimator(model, n_lams=1, unpenalized=[0, 1]).path(X, outcome).lams[0]
    lams, lam = [0.8 * top, 0.4 * top], 0.05 * top if model == "additive" else 0.4 * top
    fit = bf.estimator(model, lam=lam, unpenalized=[0, 1]).fit(X, outcome)
    assert len(fit.signature_) > 5
    intercept = getattr(fit, "intercept_", 0)
    # Measured per SD of PSA, which its outliers inflate 400-fold, the tiny ridge shows at about 1e-6.
    assert bf.optimality_residual(model, ss.Lasso(), X, y, lam, fit.coef_, intercept, free=[0, 1]) < 1e-5
    tuned = bf.estimator(model, lam=lams, cv=splits, unpenalized=[0, 1]).fit(X, outcome)
    expected = [bf.refitted_criterion(model, ss.Lasso(), X, y, lam, splits, [0, 1]) for lam in lams]
    assert_allclose(tuned.cv_results_["loss"], expected, rtol=1e-3)


@pytest.mark.parametrize(
    "estimator",
    [ss.PenalizedCox(), ss.PenalizedCox(ss.Scad()), ss.PenalizedCox(ss.Mub(4)), ss.CoxBoost()],
    ids=repr,
)
def test_a_gene_that_echoes_a_skewed_covariate_does_not_replace_it(estimator):
    X, y = skewed("efron")
    fit = estimator.set_params(unpenalized=[0, 1], cv=3).fit(X, y)
    assert fit.coef_[0] == pytest.approx(R["efron"][0], rel=0.1)
    assert fit.coef_[2] == 0
    assert_allclose(fit.predict_survival(X[-3:], [0.1]), 0)


def test_coxboost_and_the_one_gene_test_give_rs_fit_of_a_skewed_column():
    X, y = skewed("efron")
    assert_allclose(ss.CoxBoost(0, unpenalized=[0, 1]).fit(X, y).coef_[:2], R["efron"], rtol=1e-6)
    psa = ss.single_gene_cox(X, y).iloc[0]
    assert_allclose([psa["coef"], psa["se"]], R["alone"], rtol=1e-6)
    assert not psa["monotone"]


def test_a_covariate_that_nearly_orders_the_times_needs_no_ridge():
    x = np.arange(400.0)
    y = ss.surv(500 - x, np.ones(400))
    x[[200, 201]] = x[[201, 200]]
    exact = brentq(lambda slope: bf.loss_and_gradient("efron", x[:, None], y, np.array([slope]))[1][0], 5, 7)
    assert ss.PenalizedCox(lam=0).fit(x[:, None], y).coef_[0] == pytest.approx(exact, rel=1e-3)


@likelihoods
def test_a_covariate_that_separates_gets_a_slight_ridge(model):
    X, y = bf.synthetic(0, p=3, tied=False)
    X[:, 0] = y["event"] + X[:, 0] / 100 if model == "logistic" else -y["time"]
    with pytest.warns(ConvergenceWarning, match="slight ridge"):
        fit = bf.estimator(model, lam=0).fit(X, bf.outcome(model, y))
    assert 0 < fit.coef_[0] * fit.scale_[0] < 50


@likelihoods
@pytest.mark.parametrize("n_events", [0, 1])
def test_a_level_with_hardly_any_events_does_not_disturb_tuning(model, n_events):
    """With one event, the level has none in one training fold, whose fit is then judged on that event."""
    X, y = bf.synthetic(3, n=200, p=12, tied=False)
    rows = [*np.flatnonzero(~y["event"])[:3], *np.flatnonzero(y["event"])[:n_events]]
    X[:, 5] = np.isin(np.arange(len(y)), rows)
    fold, lams = np.arange(len(y)) % 3, np.geomspace(0.3, 0.02, 30)
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(3)]
    tuned = bf.estimator(model, lam=lams, cv=splits, unpenalized=[4, 5], early_stopping=False)
    curve = tuned.fit(X, bf.outcome(model, y)).cv_results_["loss"]
    expected = [bf.refitted_criterion(model, ss.Lasso(), X, y, lam, splits, [4, 5]) for lam in lams[::7]]
    assert_allclose(
        curve[::7], expected, atol=1 if n_events else 0.01
    )  # the level's coefficient is arbitrary
