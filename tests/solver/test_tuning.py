import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold

import survsel as ss
from benchmarks import early_stopping
from tests import brute_force as bf

every_model = pytest.mark.parametrize("model", bf.MODELS)


@every_model
@pytest.mark.parametrize("penalty", [ss.Lasso(), ss.ElasticNet(0.3)], ids=repr)
def test_folds_as_weights_equal_folds_as_copies(model, penalty):
    X, y = bf.synthetic(0, n=80, p=320)
    X[:8] *= 3  # so that the folds' scales differ
    lams = np.array([0.2, 0.15, 0.1]) / penalty.shapes[0]
    splits = list(StratifiedKFold(4, shuffle=True, random_state=3).split(X, y["event"]))
    tuned = bf.estimator(model, penalty, lam=lams, cv=4, random_state=3, unpenalized=[5]).fit(
        X, bf.outcome(model, y)
    )
    expected = [bf.refitted_criterion(model, penalty, X, y, lam, splits, [5]) for lam in lams]
    assert_allclose(tuned.cv_results_["loss"], expected, rtol=1e-3, atol=1e-5)
    assert tuned.lam_ == lams[np.argmin(expected)]


@every_model
@pytest.mark.parametrize("penalty", [ss.Lasso(), ss.Scad(), ss.Mcp(), ss.Sica()], ids=repr)
def test_a_tuned_fit_is_the_path_at_its_lambda_and_the_fit_at_that_lambda(model, penalty):
    X, y = bf.synthetic(1, n=90, p=400)
    y = bf.outcome(model, y)
    tuned = bf.estimator(model, penalty).fit(X, y)
    path = tuned.path(X, y)
    assert_allclose(tuned.coef_, path.coef[path.lams.tolist().index(tuned.lam_)], atol=1e-3)
    one_shape = ss.Sica(tuned.shape_) if isinstance(penalty, ss.Sica) else penalty
    assert_allclose(tuned.coef_, bf.estimator(model, one_shape, lam=tuned.lam_).fit(X, y).coef_, atol=1e-6)


@every_model
def test_the_one_standard_error_rule_takes_the_largest_lambda_within_it(model):
    X, y = bf.synthetic(2, n=150)
    fit = bf.estimator(model, rule="1se").fit(X, bf.outcome(model, y))
    curve = fit.cv_results_
    best = curve.loc[curve["loss"].idxmin()]
    assert fit.lam_ == curve["lam"][curve["loss"] <= best["loss"] + best["se"]].max() > best["lam"]


def test_repeats_take_the_median_of_their_lambdas():
    X, y = bf.synthetic(3)
    splits = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0).split(X, y["event"]))
    alone = [ss.PenalizedCox(cv=splits[5 * repeat :][:5]).fit(X, y).lam_ for repeat in range(4)]
    assert len(set(alone)) > 1
    assert ss.PenalizedCox(cv=5, cv_repeats=4).fit(X, y).lam_ == np.median(alone)
    assert ss.PenalizedCox(cv=splits, cv_repeats=4).fit(X, y).lam_ == np.median(alone)


@pytest.mark.parametrize("penalty", [ss.Sica(), ss.Mub([4, 12, 30])], ids=repr)
def test_the_shape_is_tuned_with_lambda(penalty):
    X, y = bf.synthetic(4, n=100)
    fit = ss.PenalizedLogistic(penalty).fit(X, y["event"])
    curve = fit.cv_results_
    assert set(curve["shape"]) == set(penalty.shapes)
    assert curve.set_index(["lam", "shape"])["loss"][fit.lam_, fit.shape_] == pytest.approx(
        curve["loss"].min()
    )


@pytest.mark.parametrize("model", early_stopping.MODELS)
def test_stopping_early_picks_the_lambda_of_the_whole_path(model):
    problems = (early_stopping.problem(model, seed, real_share=0) for seed in range(200_000, 200_045))
    quick = [
        problem
        for problem in problems
        if problem[1].size <= 20_000 and not isinstance(problem[0].penalty, ss.Mub)
    ]
    assert len(quick) >= 10
    assert all(early_stopping.agrees(*problem) for problem in quick)


@pytest.mark.parametrize("repeats", [1, 2])
def test_leaving_values_of_tau_behind_changes_no_point_of_the_curve(repeats):
    X, y = bf.synthetic(1, n=150, p=300)
    early, whole = (
        ss.PenalizedLogistic(ss.Mub(), cv=5, cv_repeats=repeats, early_stopping=stop).fit(X, y["event"])
        for stop in (True, False)
    )
    assert (early.lam_, early.shape_) == (whole.lam_, whole.shape_)
    assert early.cv_results_.groupby("shape").size().nunique() > 1
    both = early.cv_results_.merge(whole.cv_results_, on=["repeat", "lam", "shape"], how="left")
    assert_allclose(both["loss_x"], both["loss_y"])


@pytest.mark.filterwarnings("error")
def test_mub_converges_where_its_penalty_nearly_cancels_the_hessian():
    X, y = bf.synthetic(124, 50, 6)
    fit = ss.PenalizedCox(ss.Mub(), cv=5, n_lams=30, early_stopping=False).fit(X, y)
    assert len(fit.cv_results_) == 30 * len(ss.Mub().shapes)
