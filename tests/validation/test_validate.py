"""`validate` with other libraries' estimators, against independent references."""

import io
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFpr, SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, check_cv, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survsel as ss
from survsel.methods.imputation import MeanImputer
from survsel.validation import refit
from survsel.validation.baselines import NullModel, with_baselines
from survsel.validation.estimates import overlap_interval, overlap_term
from survsel.validation.evaluate import evaluate_apparent, evaluate_resample
from survsel.validation.plan import SCHEMES, plan_resamples
from survsel.validation.result import Validation
from survsel.validation.workers import affordable_workers

TABLES = ["summary", "scores", "selection", "curves", "differences", "estimates", "predictions"]


def run(model, X, y, **settings):
    return ss.validate({"m": model}, X, y, **{"n_jobs": 1, "repeats": 1} | settings)


def of(table, model="m"):
    return table[table["model"] == model]


@pytest.mark.parametrize("scheme", ["subsample", "bootstrap"])
def test_error_curves_equal_pec(r_values, scheme):
    cohort, expected = pd.DataFrame(r_values["cohort"]), r_values[scheme]
    splits = [(train, np.setdiff1d(cohort.index, train)) for train in expected["train"]]
    X, y = cohort[["a", "b", "c"]], ss.surv(cohort["time"], cohort["event"])
    v = run(CoxPHSurvivalAnalysis(tol=1e-14), X, y, scheme=scheme, splits=splits, times=r_values["times"])
    for ours, theirs in (("m", expected["cox"]), ("null", expected["null"])):
        curves = of(v.curves, ours)[["brier_apparent", "brier", "brier_no_information", "brier_632_plus"]]
        wanted = [theirs[key] for key in ("apparent", "out_of_sample", "no_information", "plus")]
        np.testing.assert_allclose(curves.T, wanted, rtol=0, atol=1e-6)
        integrated = v.estimates.set_index(["model", "measure"]).loc[(ours, "brier"), ".632+"]
        assert integrated == pytest.approx(theirs["integrated"], abs=1e-6)


@pytest.mark.parametrize("imputer", [MeanImputer(), SimpleImputer(copy=False)])
def test_a_pipeline_scores_as_in_scikit_learn_and_leaves_its_input_alone(make_cohort, imputer):
    X, _, y = make_cohort()
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    before, rest = X.copy(), [StandardScaler(copy=False), SelectKBest(k=3), LogisticRegression()]
    v = run(make_pipeline(imputer, *rest), X, y)
    pd.testing.assert_frame_equal(X, before)

    scoring = ["roc_auc", "average_precision", "neg_brier_score"]
    plain = make_pipeline(SimpleImputer(), *rest)
    theirs = cross_validate(plain, X, y, cv=v.plan.splits, scoring=scoring, return_estimator=True)
    expected = np.abs([theirs[f"test_{name}"] for name in scoring])
    np.testing.assert_allclose(of(v.scores)[["auc", "auc_pr", "brier"]].T, expected)
    chosen = pd.Series(np.ravel([fit[:-1].get_feature_names_out() for fit in theirs["estimator"]]))
    assert v.selection.set_index("gene")["frequency"].to_dict() == (chosen.value_counts() / 5).to_dict()
    np.testing.assert_allclose(v.models["m"].predict_proba(X), plain.fit(X, y).predict_proba(X))
    assert "g0" in v.models["m"][-1].feature_names_in_


def test_bootstrap_estimates_follow_their_definitions(make_cohort):
    X, _, y = make_cohort()
    v = run(LogisticRegression(), X, np.where(y, "yes", "no"), scheme="bootstrap", repeats=5)
    apparent = roc_auc_score(y, LogisticRegression().fit(X, y).decision_function(X))
    aucs = []
    for train, test in v.plan.splits:
        risk = LogisticRegression().fit(X.iloc[train], y[train]).decision_function(X)
        aucs.append([roc_auc_score(y[rows], risk[rows]) for rows in (train, slice(None), test)])
    own, cohort, left_out = np.mean(aucs, axis=0)
    weight = 0.632 / (1 - 0.368 * (apparent - left_out) / (apparent - 0.5))
    expected = [
        apparent,
        left_out,
        apparent - own + cohort,
        *np.interp([0.632, weight], [0, 1], [apparent, left_out]),
    ]
    np.testing.assert_allclose(v.estimates.set_index(["model", "measure"]).loc[("m", "auc")], expected)
    assert v.summary.loc["m", "auc"] == pytest.approx(left_out)


def test_risks_are_centred_and_cut_on_each_training_set(make_cohort):
    X, y, _ = make_cohort()
    v = run(CoxPHSurvivalAnalysis(), X, y, repeats=2, horizon=0.7)
    groups = of(v.risk_groups).set_index("row")
    assert list(groups.index) == list(range(len(y)))
    for train, test in v.plan.splits[:5]:
        fit = CoxPHSurvivalAnalysis().fit(X.iloc[train], y[train])
        risk = fit.predict(X)
        np.testing.assert_allclose(groups.loc[test, "risk"], risk[test] - risk[train].mean())
        np.testing.assert_array_equal(
            groups.loc[test, "group"] == "high", risk[test] > np.median(risk[train])
        )
        survival = [curve(0.7) for curve in fit.predict_survival_function(X.iloc[test])]
        np.testing.assert_allclose(1 - groups.loc[test, "probability"], survival, atol=1e-12)
    assert of(v.calibration())["n"].sum() == pytest.approx(len(y))
    assert of(v.differences).set_index("measure").loc[["auc", "c_index"], "better"].all()


def test_workers_do_not_change_the_result_even_of_an_unseeded_model(make_cohort):
    X, _, y = make_cohort()
    one, two = (run(RandomForestClassifier(3), X.to_numpy(), y, repeats=3, n_jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.rows, two.rows, check_exact=True)
    assert one.models["m"].predict(X.to_numpy()).shape == y.shape


def briefly(scheme, y):
    """The options for a few resamples."""
    return {"scheme": scheme} | (
        {"groups": np.arange(len(y)) % 3, "repeats": None} if scheme == "study" else {"repeats": 2}
    )


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_steps_through_parquet_give_what_validate_gives(make_cohort, scheme):
    X, y, _ = make_cohort(40, 3)
    plan, models = (
        plan_resamples(y, **briefly(scheme, y)),
        with_baselines({"m": CoxPHSurvivalAnalysis()}, X, y),
    )
    rows = pd.concat([evaluate_resample(models, X, plan, k) for k in range(len(plan))])
    stored = pd.read_parquet(io.BytesIO(rows.assign(replicate=0).to_parquet()))
    rebuilt = Validation(plan, pd.concat([stored, evaluate_apparent(models, X, plan)[0]]))
    direct = run(CoxPHSurvivalAnalysis(), X, y, **briefly(scheme, y))
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(rebuilt, name), getattr(direct, name))


class CopyDetector(NullModel):
    """Fails the test if an inner fold holds a patient on both sides."""

    def __init__(self, cv=5, cv_repeats=1, unused=0):
        self.cv, self.cv_repeats, self.unused = cv, cv_repeats, unused

    def fit(self, X, y):
        values, splits = np.asarray(X)[:, 0], list(check_cv(self.cv).split(X, y))
        assert not any(set(values[train]) & set(values[test]) for train, test in splits)
        if not isinstance(self.cv, int):
            assert sum(len(test) for _, test in splits) == self.cv_repeats * len(y)
        return super().fit(X, y)

    def score(self, X, y):
        return 0


@pytest.mark.parametrize(
    "model",
    [
        CopyDetector(cv_repeats=3),
        make_pipeline(make_pipeline(StandardScaler(), CopyDetector())),
        GridSearchCV(CopyDetector(), {"unused": [0]}, cv=2, error_score="raise"),
    ],
)
def test_copies_of_a_patient_never_straddle_an_inner_fold(make_cohort, model):
    X, _, y = make_cohort()
    assert run(model, X, y, scheme="bootstrap", repeats=3).summary["n_failed"].eq(0).all()


def test_poor_resamples_are_counted_for_every_model(make_cohort):
    X, y = make_cohort(30)[0], np.arange(30) < 3
    with pytest.warns(UserWarning, match="of 30 resamples failed"):
        v = run(CopyDetector(), X, y, scheme="bootstrap", repeats=30)
    drawn = np.array([len(set(train) & {0, 1, 2}) for train, _ in v.plan.splits])
    assert v.summary["n_failed"].tolist() == [(drawn < 2).sum()] * 2
    assert v.summary["n_undefined"].tolist() == [(drawn == 3).sum()] * 2
    assert v.summary["auc"].tolist() == [0.5, 0.5]


def test_a_fold_without_events_and_times_past_the_training_follow_up_work(make_cohort):
    X, y, _ = make_cohort()
    order = np.argsort(y["time"])
    tests = [np.flatnonzero(~y["event"])[:5], order[-25:], order[::3]]
    splits = [(np.setdiff1d(order, test), test) for test in tests]
    v = run(CoxPHSurvivalAnalysis(), X, y, splits=splits, times=[0.2, y["time"][order[-8]]])
    assert of(v.scores)["auc"].isna().tolist() == [True, False, False]
    assert v.scores["brier"].notna().all()
    assert of(v.curves)["n_undefined"].tolist() == [2, 1]


def test_a_screen_that_passes_nothing_validates_as_the_null_model(make_cohort):
    X, _, y = make_cohort(effect=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*No features were selected")
        v = run(make_pipeline(SelectFpr(alpha=1e-9), LogisticRegression()), X, y)
    pd.testing.assert_series_equal(v.summary.loc["m"], v.summary.loc["null"], check_names=False)
    assert v.selection.empty
    assert not v.differences["better"].any()
    np.testing.assert_allclose(v.models["m"].predict_proba(X)[:, 1], y.mean())


def test_text_columns_and_searches_keep_their_names(make_cohort):
    X, _, y = make_cohort()
    X["stage"] = np.where(y, "III", "I")
    encode = make_column_transformer((OneHotEncoder(drop="first"), ["stage"]), remainder="passthrough")
    search = GridSearchCV(
        make_pipeline(SelectKBest(k=2), LogisticRegression()), {"selectkbest__k": [2]}, cv=2
    )
    X.loc[::3, "stage"] = "I"  # so that it separates the classes in no fold
    v = run(make_pipeline(encode, search), X, y, folds=3)
    assert set(v.selection["gene"][:2]) == {"onehotencoder__stage_III", "remainder__g0"}


class Troubled(BaseEstimator):
    """Warns, or raises, when it is not given everyone."""

    def __init__(self, raises=False):
        self.raises = raises

    def fit(self, X, y):
        if len(y) < 80 and self.raises:
            raise ValueError("too few")
        if len(y) < 80:
            warnings.warn("did not converge", stacklevel=1)
        return self

    def predict(self, X):
        return np.zeros(len(X))


def test_trouble_inside_resamples_is_never_silent(make_cohort):
    X, y, _ = make_cohort()
    with pytest.warns(UserWarning, match="5 of 5 resamples gave warnings.*m: did not converge"):
        assert np.isnan(run(Troubled(), X, y).summary.loc["m", "brier"])
    with pytest.raises(ValueError, match=r"every resample.*too few"):
        run(Troubled(raises=True), X, y)


def test_bad_input_is_refused_and_not_counted_as_failure(make_cohort):
    X, _, y = make_cohort()
    model = LogisticRegression()
    for arguments, message in [
        ((model, X.T, y), "a row per patient"),
        ((model, X, pd.Series(y)[::-1]), "different orders"),
        ((model, X.mask(X > 2), y), "NaN"),
        (("lasso", X, y), "names to estimators"),
    ]:
        with pytest.raises(ValueError, match=message):
            run(*arguments)


@pytest.mark.parametrize("scheme", [name for name in SCHEMES if name != "study"])  # which has its own
def test_intervals_rarely_find_signal_in_noise(scheme):
    """Differences of class means, scored by AUC: plain Nadeau-Bengio intervals fail this under "cv"."""
    rng, y = np.random.default_rng(0), np.arange(60) < 30
    splits = plan_resamples(y, scheme=scheme, repeats=10 if scheme == "cv" else 50).splits
    counts = np.array([np.bincount(train, minlength=60) for train, _ in splits])
    contrast = counts * (y - (counts @ y / counts.sum(axis=1))[:, None])
    pairs = (counts == 0)[:, y, None] & (counts == 0)[:, None, ~y]
    risks = (contrast @ X @ X.T for X in rng.normal(size=(600, 60, 100)))
    aucs = [np.mean(risk[:, y, None] > risk[:, None, ~y], axis=(1, 2), where=pairs) for risk in risks]
    found = overlap_interval(pd.DataFrame(aucs).T, overlap_term(splits))
    assert (found["low"] > 0.5).mean() < 0.04


@pytest.mark.parametrize(("free", "workers"), [(1e9, 1), (9e9, 3), (1e12, 8)])
def test_workers_are_capped_by_free_memory(monkeypatch, free, workers):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=int(free)))
    assert affordable_workers(8, 10**9) == workers


def test_a_bug_of_ours_is_raised_and_not_counted_as_a_failed_resample(make_cohort, monkeypatch):
    X, _, y = make_cohort()
    take = refit._take
    # One column too few for its names, but only in a resample.
    monkeypatch.setattr(refit, "_take", lambda X, rows: take(X, rows)[:, : 7 if len(rows) < 80 else 8])
    with pytest.raises(ValueError, match="Shape of passed values") as raised:
        run(NullModel(), X, y)
    assert not isinstance(raised.value, ss.RefusalError)


def test_a_horizon_past_the_follow_up_is_refused_though_the_last_patient_had_the_event(make_cohort):
    X, y, _ = make_cohort()
    y["event"][y["time"].argmax()] = True
    for late in ({"horizon": 1.01 * y["time"].max()}, {"times": [1, 99]}):
        with pytest.raises(ss.RefusalError, match="where follow-up ends"):
            run(NullModel(), X, y, **late)


def test_oversampled_patients_are_refused_but_patients_who_are_merely_alike_are_not(make_cohort):
    X, _, y = make_cohort(p=60)
    rows = np.r_[:80, 3, 5]
    with pytest.raises(ss.RefusalError, match=r"copies of others.*3 = 80, 5 = 81"):
        run(NullModel(), X.to_numpy()[rows], y[rows])
    mutations = (X > 2.5).astype(float)
    assert mutations.duplicated().sum() > 20
    assert run(NullModel(), mutations, y).summary.loc["m", "auc"] == 0.5
