"""Ridge in the three models, against its definition and scikit-survival."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import StratifiedKFold
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survsel as ss
from tests import brute_force as bf

every_model = pytest.mark.parametrize("model", bf.MODELS)


@every_model
@pytest.mark.parametrize("p", [8, 150])
@pytest.mark.parametrize("standardize", [True, False])
def test_every_fit_of_a_path_is_optimal(model, p, standardize):
    X, y = bf.synthetic(p, p=p)
    weight = np.random.default_rng(0).choice([0.0, 0.5, 1.0, 3.0], len(y))
    estimator = bf.estimator(model, ss.Ridge(), unpenalized=[0, 5], standardize=standardize, n_lams=4)
    path = estimator.path(X, bf.outcome(model, y), sample_weight=weight)
    assert len(path.lams) == 4
    for fit in zip(path.lams, path.coef, path.intercept, strict=True):
        assert bf.optimality_residual(model, ss.Ridge(), X, y, *fit, weight, [0, 5], standardize) < 1e-4


def test_it_equals_scikit_survivals_ridge():
    X, y = bf.synthetic(1, p=90)
    ours = ss.PenalizedCox(ss.Ridge(), lam=0.5, standardize=False).fit(X, y)
    theirs = CoxPHSurvivalAnalysis(alpha=0.5 * len(y), ties="efron", tol=1e-14).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)


@pytest.mark.parametrize("model", ["efron", "logistic"])
def test_the_criterion_is_that_of_fits_to_each_fold(model):
    X, y = bf.synthetic(2, p=80)
    splits, lams = list(StratifiedKFold(3).split(X, y["event"])), [10.0, 1.0, 0.1]
    settings = {"penalty": ss.Ridge(), "standardize": False}
    tuned = bf.estimator(model, lam=lams, cv=splits, **settings).fit(X, bf.outcome(model, y))

    def held_out(lam, train):
        fit = bf.estimator(model, lam=lam, **settings).fit(X[train], bf.outcome(model, y[train]))
        formula = fit.coef_, getattr(fit, "intercept_", 0.0)
        everyone = len(y) * bf.loss_and_gradient(model, X, y, *formula)[0]
        return everyone - len(train) * bf.loss_and_gradient(model, X[train], y[train], *formula)[0]

    expected = [sum(held_out(lam, train) for train, _ in splits) for lam in lams]
    assert_allclose(tuned.cv_results_["loss"], expected, rtol=1e-3)
    assert tuned.lam_ == lams[np.argmin(expected)]


@every_model
def test_stopping_early_changes_nothing_and_a_constant_gene_gets_zero(model):
    X, y = bf.synthetic(3, p=70)
    X[:, 9] = 0.1
    early, whole = (
        bf.estimator(model, ss.Ridge(), early_stopping=stop, cv_repeats=2).fit(X, bf.outcome(model, y))
        for stop in (True, False)
    )
    assert early.lam_ == whole.lam_
    assert len(early.cv_results_) < len(whole.cv_results_)
    assert np.flatnonzero(early.coef_ == 0).tolist() == [9]
