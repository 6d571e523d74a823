"""The estimators beside pandas, scikit-learn, scikit-survival and threads."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sksurv.metrics import as_integrated_brier_score_scorer, integrated_brier_score
from threadpoolctl import threadpool_info, threadpool_limits

import survsel as ss
from survsel.methods.catalog import make_method
from survsel.solver.penalties import Penalty
from tests import brute_force as bf

SURVIVAL = [
    ss.PenalizedCox(),
    ss.AdditiveHazards(),
    ss.CoxBoost(),
    ss.Marsa(10),
    ss.SingleGeneTest(),
    make_method("marsa", ["g9"]),
]


@pytest.fixture
def data():
    X, y = bf.synthetic(0, n=90)
    return pd.DataFrame(X, [f"P{number}" for number in range(90)]).add_prefix("g"), y


@pytest.mark.parametrize("estimator", [*SURVIVAL, ss.PenalizedLogistic()], ids=repr)
def test_an_outcome_in_another_order_is_refused(estimator, data):
    X, y = data
    binary = isinstance(estimator, ss.PenalizedLogistic)
    labelled = pd.Series(y["event"], X.index) if binary else pd.DataFrame(y, X.index)
    fitted = clone(estimator).fit(X, labelled if binary else y)
    for call in (clone(estimator).fit, fitted.score, ss.single_gene_cox):
        with pytest.raises(ss.RefusalError, match="different orders"):
            call(X, labelled[::-1])


def test_row_labels_count_only_where_they_are_evidence(data):
    X, y = data
    model, weight = ss.PenalizedCox(lam=0.1), pd.Series(np.linspace(1, 2, 90), X.index)
    for other in (weight[::-1], weight[::-1].rename({"P3": "Q3"})):
        with pytest.raises(ss.RefusalError, match=r"sample_weight\.loc"):
            model.fit(X, y, other)
    expected = model.fit(X, y, weight).coef_
    filtered = X.set_axis(2 * np.arange(90))  # row numbers, as `dropna` leaves them
    for table in (X, filtered):
        assert_array_equal(model.fit(table, y, weight.reset_index(drop=True)).coef_, expected)


@pytest.mark.parametrize("estimator", SURVIVAL, ids=repr)
def test_survival_is_not_predicted_past_the_follow_up(estimator, data):
    X, y = data
    model, last = clone(estimator).fit(X, y), y["time"].max()
    survival = model.predict_survival(X, [2, last, last + 0.01])
    assert np.isfinite(survival[:, :2]).all()
    assert np.isnan(survival[:, 2]).all()
    curves = model.predict_survival_function(X)
    assert_allclose([curve([2, last, last + 0.01]) for curve in curves], survival)
    assert (curves[0].x[-1], curves[0].y[-1]) == pytest.approx((last, curves[0](last)))


@pytest.mark.parametrize("estimator", SURVIVAL[:2], ids=repr)
def test_scikit_survivals_brier_scorer_works(estimator, data):
    X, y = data
    scorer = as_integrated_brier_score_scorer(clone(estimator), [2, 4, 6]).fit(X, y)
    expected = integrated_brier_score(y, y, scorer.estimator_.predict_survival(X, [2, 4, 6]), [2, 4, 6])
    assert scorer.score(X, y) == pytest.approx(-expected)


@pytest.mark.parametrize(
    "estimator", [*SURVIVAL[:5], ss.PenalizedCox(ss.Scad()), ss.PenalizedCox(lam=9.0)], ids=repr
)
def test_select_from_model_keeps_the_signature(estimator, data):
    selector = SelectFromModel(estimator).fit(*data)
    assert list(selector.get_feature_names_out()) == list(selector.estimator_.signature_.index)


def test_a_search_can_tune_the_penalty(data):
    penalty = ss.ElasticNet()
    grid = {"penalty__l1_ratio": [0.2, 0.9]}
    search = GridSearchCV(ss.PenalizedCox(penalty, lam=0.2), grid, cv=3).fit(*data)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.best_estimator_.shape_ == search.best_estimator_.get_params()["penalty__l1_ratio"] != 0.5
    assert ss.PenalizedCox(penalty).set_params(penalty__l1_ratio=1).penalty == ss.ElasticNet(1) != penalty
    with pytest.raises(ss.RefusalError, match="no parameter l1_ratio"):
        ss.PenalizedCox().set_params(penalty__l1_ratio=0.2)


def test_a_penalty_without_a_formula_is_an_error(data):
    @dataclass(frozen=True)
    class Unwritten(Penalty):
        a: float = 3.0
        kind = 99

    with pytest.raises(ss.RefusalError, match="no formula"):
        ss.PenalizedCox(Unwritten()).fit(*data)


def test_fits_in_threads_leave_warning_filters_and_blas_alone(data):
    expected = ss.PenalizedCox().fit(*data).coef_
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = list(warnings.filters), threadpool_info()
        for model in pool.map(lambda _: ss.PenalizedCox().fit(*data), range(24)):
            assert_array_equal(model.coef_, expected)
        assert (warnings.filters, threadpool_info()) == before
