"""What users meet at the edges: bad input, odd data and odd grids."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import survsel as ss
from survsel.methods.catalog import make_method
from survsel.solver.continuation import Continuation
from tests import brute_force as bf

ESTIMATORS = [
    ss.PenalizedCox(),
    ss.AdditiveHazards(),
    ss.PenalizedLogistic(),
    ss.CoxBoost(),
    ss.Marsa(10),
    ss.SingleGeneTest(),
]
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
every_model = pytest.mark.parametrize("model", bf.MODELS)


@pytest.fixture
def data():
    X, y = bf.synthetic(0, n=90)
    return pd.DataFrame(X).add_prefix("g"), y


def fit(estimator, X, y):
    return clone(estimator).fit(X, y["event"] if isinstance(estimator, ss.PenalizedLogistic) else y)


def risk(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@parametrize_with_checks(
    [ss.PenalizedLogistic(lam=0.01)],
    expected_failed_checks=lambda _: {
        "check_parameters_default_constructible": "the default penalty is an object"
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_estimator
def test_it_pickles_and_leaves_its_input_alone(estimator, data):
    X, y = data
    before = X.copy(), y.copy()
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    model = fit(estimator, X, y)
    assert len(model.signature_)
    assert model.signature_.index[0] in model.summary()
    assert_array_equal(risk(pickle.loads(pickle.dumps(model)), X), risk(model, X))
    assert X.equals(before[0])
    assert_array_equal(y, before[1])


@every_estimator
def test_the_formula_reproduces_predict(estimator, data):
    X, y = data
    model = fit(estimator, X, y)
    score = X[model.signature_.index] @ model.signature_
    assert_allclose(risk(model, X), score + getattr(model, "intercept_", -score.mean()), atol=1e-12)


@every_estimator
def test_genes_are_matched_by_name(estimator, data):
    X, y = data
    model = fit(estimator, X, y)
    genes = list(model.signature_.index)
    assert_array_equal(risk(model, X[genes[::-1]].assign(extra="text")), risk(model, X))
    with pytest.raises(ValueError, match=f"lacks {genes[0]}"):
        model.predict(X.drop(columns=genes[0]))
    with pytest.raises(ValueError, match=f"More than one column is named {genes[0]}"):
        model.predict(X[[*genes, genes[0]]])


@every_estimator
@pytest.mark.parametrize(
    ("value", "message"),
    [(np.nan, "missing.*g7.*Imputer"), (-np.inf, r"g7.*log\(x \+ 1\)"), ("high", "text.*g7")],
)
def test_a_bad_value_is_refused_by_name(estimator, data, value, message):
    X, y = data
    with pytest.raises(ValueError, match=message):
        fit(estimator, X.assign(g7=[value, *X["g7"][1:]]), y)


@every_estimator
def test_no_events_and_transposed_genes_are_refused(estimator, data):
    X, y = data
    with pytest.raises(ValueError, match="transposed"):
        fit(estimator, X.T, y)
    with pytest.raises(ValueError, match="needed"):
        fit(estimator, X, ss.surv(y["time"], np.zeros(len(y))))


@every_estimator
def test_constant_and_duplicated_genes_are_fitted(estimator, data):
    X, y = data
    model = fit(estimator, X.assign(flat=0.1, twin=X["g0"], once=np.arange(len(X)) == 3), y)
    assert np.isfinite(model.coef_).all()
    assert "flat" not in model.signature_
    assert {"g0", "twin"} & set(model.signature_.index)


@every_estimator
def test_no_gene_selected_is_a_valid_answer(estimator, data):
    X, y = data
    model = fit(estimator, X * 0, y)
    assert model.signature_.empty
    assert "No gene selected" in model.summary()
    assert np.ptp(risk(model, X)) == 0
    if hasattr(model, "predict_survival"):
        assert model.predict_survival(X, [0, 3, 1e9]).shape == (len(X), 3)


@every_estimator
def test_one_gene_has_the_usual_shapes(estimator, data):
    X, y = data
    model = fit(estimator, X[["g0"]], y)
    assert model.coef_.shape == (1,)
    assert list(model.signature_.index) == ["g0"]


@every_estimator
def test_a_separating_gene_is_flagged_and_finite(estimator, data):
    X, y = data
    X = X.assign(oracle=y["event"] * 1.0)
    model = fit(estimator, X, ss.surv(y["time"] + 100 * ~y["event"], y["event"]))
    assert np.isfinite(risk(model, X)).all()
    assert "perfectly, so with no reliable size: oracle" in model.summary()


@every_model
def test_any_grid_gives_the_same_shapes(model, data):
    X, y = data[0], bf.outcome(model, data[1])
    rising = bf.estimator(model, lam=[0.05, 0.1, 9.0]).path(X, y)
    assert rising.lams.tolist() == [9.0, 0.1, 0.05]
    for lam in (0.1, [0.1]):
        assert_allclose(bf.estimator(model, lam=lam).path(X, y).coef, rising.coef[1:2], atol=1e-4)
        one = bf.estimator(model, lam=lam).fit(X, y)
        assert one.lam_ == 0.1
        assert list(one.cv_results_) == ["repeat", "lam", "shape", "loss", "se"]


@pytest.mark.parametrize("model", ["efron", "logistic"])
def test_a_saturated_path_ends_quietly_but_a_lambda_beyond_it_warns(model):
    X, y = bf.synthetic(1, n=40, p=200)
    path = bf.estimator(model, ss.Mcp()).path(X, bf.outcome(model, y))
    assert 1 < len(path.lams) < 100
    with pytest.warns(ConvergenceWarning, match="saturates"):
        beyond = bf.estimator(model, ss.Mcp(), lam=1e-4).fit(X, bf.outcome(model, y))
    assert beyond.lam_ == pytest.approx(path.lams[-1])


def test_a_fit_that_did_not_converge_warns(data, monkeypatch):
    begin = Continuation.begin
    monkeypatch.setattr(
        Continuation,
        "begin",
        lambda self, lams, tolerance, *rest: begin(self, lams, -1e-30 + 0 * tolerance, *rest),
    )
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        ss.PenalizedCox().path(*data)


@every_model
def test_a_singular_unpenalised_fit_gets_a_slight_ridge(model):
    X, y = bf.synthetic(2, n=30, p=40)
    with pytest.warns(ConvergenceWarning, match="slight ridge"):
        assert np.isfinite(bf.estimator(model, lam=0).fit(X, bf.outcome(model, y)).coef_).all()


@pytest.mark.parametrize("estimator", ESTIMATORS[:4], ids=repr)
def test_covariates_stay_in_and_finite_but_collinear_ones_are_refused(estimator, data):
    X, y = data
    X = X.assign(rare=np.isin(np.arange(len(y)), np.flatnonzero(~y["event"])[:2]), total=X["g8"] + X["g9"])
    model = fit(clone(estimator).set_params(unpenalized=["rare", "g9"]), X, y)
    assert -40 < model.coef_[-2] < 0
    assert model.coef_[9] != 0
    assert not {"rare", "g9"} & set(model.signature_.index)
    with pytest.raises(ValueError, match="g8, g9, total are collinear"):
        fit(clone(estimator).set_params(unpenalized=["g7", "g8", "g9", "total"]), X, y)
    with pytest.raises(ValueError, match="Near it: total"):
        fit(clone(estimator).set_params(unpenalized=["Totl"]), X, y)


@every_model
def test_few_events_use_few_folds_and_too_few_are_refused(model, data):
    X, y = data
    y["event"] = np.arange(len(y)) < 4
    assert "4-fold" in bf.estimator(model).fit(X, bf.outcome(model, y)).summary()
    eventless = [(np.arange(45), np.arange(45, 90)), (np.arange(45, 90), np.arange(45))]
    assert np.isfinite(
        bf.estimator(model, cv=eventless).fit(X, bf.outcome(model, y)).cv_results_["loss"]
    ).all()
    y["event"][:2] = False
    with pytest.raises(ValueError, match="at least 3"):
        bf.estimator(model).fit(X, bf.outcome(model, y))


@pytest.mark.parametrize(
    "parameters",
    [
        {"lam": -1},
        {"lam": [0.1, 0]},
        {"lam": "auto"},
        {"rule": "best"},
        {"ties": "exact"},
        {"cv": 1},
        {"cv_repeats": 0},
        {"penalty": "lasso"},
        {"n_lams": 0},
        {"lam_min_ratio": 2},
        {"cv": [([0, 1], [1, 2])]},
        {"cv": [([0], [900])]},
    ],
)
def test_a_bad_parameter_is_named(parameters, data):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        ss.PenalizedCox(**parameters).fit(*data)


def test_mub_refuses_the_additive_model(data):
    with pytest.raises(ValueError, match="likelihood"):
        ss.AdditiveHazards(ss.Mub()).fit(*data)


def test_additive_survival_follows_its_definition():
    X, y = bf.synthetic(3, p=3)
    y["time"][:3] = 0
    model = ss.AdditiveHazards(lam=0).fit(X, y)
    score, grid = X @ model.coef_, np.arange(0, y["time"].max() + 0.25, 0.25)
    increments = [
        y["event"][y["time"] == t].sum() / (y["time"] >= t).sum()
        - 0.25 * (t > 0) * score[y["time"] >= t].mean()
        for t in grid
    ]
    expected = np.exp(
        -np.maximum.accumulate(np.maximum(np.cumsum(increments) + np.outer(score, grid), 0), axis=1)
    )
    assert_allclose(model.predict_survival(X, grid), expected, atol=1e-12)


def test_a_separating_gene_that_saturates_the_path_is_named(data):
    X, y = data
    with pytest.warns(ConvergenceWarning, match="separates the outcome: oracle"):
        model = ss.PenalizedLogistic(ss.Mcp()).fit(X.assign(oracle=y["event"] * 1.0), y["event"])
    assert "oracle" in model.summary()


def test_the_lasso_does_not_warn_when_tuning_passes_over_a_chance_separation():
    X, event = np.random.default_rng(0).normal(size=(12, 3000)), np.arange(12) < 3
    model = ss.PenalizedLogistic(n_lams=1).fit(X, event)
    assert model.signature_.empty
    assert "Separating" in model.summary()


def test_booleans_nullable_numbers_and_two_level_names_are_read(data):
    X, y = data
    plain = ss.PenalizedCox().fit(X.assign(flag=(X["g5"] > 0) * 1.0), y)
    odd = X.astype("Float64").assign(flag=X["g5"] > 0)
    odd.columns = pd.MultiIndex.from_product([["chip"], odd.columns])
    assert_allclose(ss.PenalizedCox().fit(odd, y).signature_, plain.signature_)
    odd.iloc[3, 7] = pd.NA
    with pytest.raises(ValueError, match=r"missing.*g7"):
        ss.PenalizedCox().fit(odd, y)
    with pytest.raises(ValueError, match=r"dates.*columns seen\."):
        ss.PenalizedCox().fit(X.assign(flag=True, seen=pd.Timestamp("2020-01-01")), y)


def test_a_splitter_is_not_cut_into_false_repeats(data):
    with pytest.raises(ValueError, match="5 partitions"):
        ss.PenalizedCox(cv=StratifiedKFold(10), cv_repeats=5).fit(*data)


def test_a_selector_with_covariates_has_a_summary(data):
    assert "covariate" in make_method("marsa", ["g9"]).fit(*data).summary()
