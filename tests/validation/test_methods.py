"""`validate` with the library's own methods."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survsel as ss
from survsel.methods.imputation import MeanImputer


def test_screening_then_selecting_on_noise_validates_at_chance_unless_screened_beforehand(make_cohort):
    model = make_pipeline(ss.SingleGeneTest(alpha=0.01), ss.PenalizedCox(cv=3))
    nested, leaky = [], []
    for seed in range(10):
        X, y, _ = make_cohort(60, 4000, effect=0, seed=seed)
        for found, genes in ((nested, X), (leaky, model[0].fit_transform(X, y))):
            found.append(ss.validate(model, genes, y, folds=3, repeats=1, n_jobs=1).summary.iloc[0])
    nested, leaky = (pd.DataFrame(found)[["auc", "c_index"]] for found in (nested, leaky))
    assert ((nested.mean() - 0.5).abs() < 2.5 * nested.sem()).all()
    assert (nested.sem() < 0.04).all()
    assert (leaky.mean() - 0.5 > 5 * leaky.sem()).all()
    assert leaky["auc"].mean() > 0.7


@pytest.mark.parametrize("settings", [{"scheme": "bootstrap", "repeats": 4}, {"folds": 3, "repeats": 1}])
def test_a_binary_pipeline_on_noise_validates_at_chance(make_cohort, settings):
    model = make_pipeline(SelectKBest(k=10), ss.PenalizedLogistic(cv=3))
    aucs = []
    for seed in range(10):
        X, _, y = make_cohort(60, 300, effect=0, seed=seed)
        aucs.append(ss.validate(model, X, y, n_jobs=1, **settings).estimates.iloc[0])
    aucs = pd.DataFrame(aucs)
    assert abs(aucs["out_of_sample"].mean() - 0.5) < 2.5 * aucs["out_of_sample"].sem() < 0.1
    assert aucs["apparent"].mean() > 0.8


@pytest.mark.parametrize("scheme", ["split", "bootstrap"])
def test_every_method_finds_the_true_gene_and_is_compared_with_the_covariates(make_cohort, scheme):
    X, y, _ = make_cohort(150, 30)
    X.iloc[::9, 5] = np.nan
    methods = {
        "cox": [StandardScaler(), ss.SingleGeneTest(keep=["age"]), ss.PenalizedCox(unpenalized=["age"])],
        "additive": [ss.AdditiveHazards(ss.Scad(), unpenalized=[0], cv=3, cv_repeats=2)],
        "boost": [ss.CoxBoost(unpenalized=["age"], cv=3)],
        "marsa": [ss.Marsa(n_candidates=5)],
        "fdr": [ss.SingleGeneTest(fdr=0.05)],
    }
    models = {name: make_pipeline(MeanImputer(), *steps) for name, steps in methods.items()}
    v = ss.validate(models, X, y, scheme=scheme, repeats=4, n_jobs=1)
    assert list(v.summary.index) == [*methods, "clinical", "null"]
    assert v.summary.notna().all(axis=None)
    assert set(v.selection.query("gene == 'g0' and frequency == 1")["model"]) == set(methods)
    assert "age" not in set(v.selection["gene"])
    gains = v.differences.query("reference == 'clinical' and measure == 'c_index'")["difference"]
    np.testing.assert_allclose(gains, v.summary["c_index"][:5] - v.summary.loc["clinical", "c_index"])
    assert (gains > 0).all()

    for name, model in models.items():
        alone = model.set_output(transform="pandas").fit(X, y)
        np.testing.assert_allclose(v.models[name].predict(X), alone.predict(X), atol=1e-6)
    clinical = CoxPHSurvivalAnalysis(ties="efron").fit(X[["age"]], y)
    np.testing.assert_allclose(v.models["clinical"][-1].coef_, clinical.coef_, atol=1e-6)


def test_an_array_gives_what_a_table_gives(make_cohort):
    X, y, _ = make_cohort()
    model = ss.AdditiveHazards(unpenalized=[0], cv=3)
    table, array = (ss.validate(model, data, y, repeats=1, n_jobs=1) for data in (X, X.to_numpy()))
    pd.testing.assert_frame_equal(table.summary, array.summary)
    assert array.selection["gene"][0] == "x1"
    assert isinstance(array.models["clinical"][-1], ss.AdditiveHazards)
    for name, fit in array.models.items():
        np.testing.assert_allclose(fit.predict(X.to_numpy()), table.models[name].predict(X))


def test_numbers_as_column_names_are_names_not_positions(make_cohort):
    X, y, _ = make_cohort()
    X.columns = X.columns.size - 1 - np.arange(X.columns.size)
    model = make_pipeline(StandardScaler(), ss.PenalizedCox(unpenalized=[7], cv=3))
    v = ss.validate({"m": model}, X, y, repeats=1, n_jobs=1)
    assert v.models["clinical"][0].columns == [7]
    assert v.selection["gene"][0] == "6"
    np.testing.assert_allclose(
        v.models["m"].predict(X), v.models["m"][-1].predict((X - X.mean()) / X.std(ddof=0))
    )


def test_a_model_that_selects_nothing_scores_one_half(make_cohort):
    X, y, _ = make_cohort(effect=0)
    screened = make_pipeline(ss.SingleGeneTest(alpha=1e-12), ss.PenalizedCox())
    v = ss.validate({"fixed": ss.PenalizedCox(lam=10), "screened": screened}, X, y, repeats=1, n_jobs=1)
    np.testing.assert_allclose(v.summary[["auc", "c_index", "n_genes"]], [[0.5, 0.5, 0]] * 3)
    assert not v.differences["better"].any()


@pytest.mark.filterwarnings("ignore:.*slight ridge")
def test_a_covariate_level_that_training_lacks_fails_no_resample(make_cohort):
    X, _, y = make_cohort()
    X["rare"] = np.arange(len(y)) == 3
    v = ss.validate(ss.PenalizedLogistic(unpenalized=["age", "rare"], cv=3), X, y, repeats=1, n_jobs=1)
    assert v.summary["n_failed"].eq(0).all()


def test_inner_splits_written_for_the_whole_cohort_are_redrawn(make_cohort):
    X, y, _ = make_cohort()
    halves = np.arange(40), np.arange(40, 80)
    v = ss.validate(ss.PenalizedCox(cv=[halves, halves[::-1]]), X, y, repeats=1, n_jobs=1)
    assert v.summary["n_failed"].eq(0).all()


def test_a_search_around_a_self_tuning_model_runs_in_the_bootstrap(make_cohort):
    X, y, _ = make_cohort()
    search = GridSearchCV(ss.PenalizedCox(cv=3, unpenalized=["age"]), {"rule": ["min", "1se"]}, cv=2)
    v = ss.validate(search, X, y, scheme="bootstrap", repeats=2, n_jobs=1)
    assert list(v.summary["brier"].dropna().index) == ["GridSearchCV", "clinical", "null"]
    assert v.selection["gene"][0] == "g0"
