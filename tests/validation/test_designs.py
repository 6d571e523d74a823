"""`validate` under strata, delayed entry and competing events, and leaving out a study at a time."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import t
from sklearn.model_selection import GridSearchCV
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survsel as ss
from survsel.checks.studies import stratum_in_study
from survsel.validation.calibration import calibration
from survsel.validation.estimates import study_interval
from survsel.validation.incidence import incidence_curve
from survsel.validation.metrics import concordance

rng = np.random.default_rng(0)
STUDY, ARM = np.repeat(["a", "b", "c"], 50), np.resize(["x", "y"], 150)
X = pd.DataFrame(rng.normal(size=(150, 3))).add_prefix("g")
TIME = rng.exponential(np.exp(-X["g0"].to_numpy()) * np.repeat([1, 2, 3], 50))
CAUSE = rng.choice([0, 1, 1, 2], 150)
DESIGNS = {"strata": STUDY, "entry": TIME * rng.uniform(-1, 0.9, 150).clip(0), "competing": CAUSE == 2}
COX = {"cox": ss.PenalizedCox(lam=0, unpenalized=["g2"])}


def validated(y, models=COX, **options):
    return ss.validate(models, X, y, horizon=0.8, n_jobs=1, **options)


def left_out(found, model, resample=0):
    return found.predictions.query("model == @model and resample == @resample")


@pytest.mark.parametrize("designs", [["strata"], ["entry"], ["competing"], list(DESIGNS)])
def test_a_resample_is_fitted_and_scored_under_the_design(designs):
    y = ss.surv(TIME, CAUSE == 1, **{name: DESIGNS[name] for name in designs})
    found = validated(y, repeats=1)
    train, test = found.plan.splits[0]
    model = ss.PenalizedCox(lam=0, unpenalized=["g2"]).fit(X.iloc[train], y[train])
    strata = STUDY[test] if "strata" in designs else None
    assert_allclose(
        left_out(found, "cox")["probability"], model.predict_incidence(X.iloc[test], 0.8, strata)[:, 0]
    )
    assert found.scores["c_index"][0] == pytest.approx(concordance(y[test], model.predict(X.iloc[test])))
    peers = train if strata is None else train[STUDY[train] == strata[0]]
    assert left_out(found, "null")["probability"].iloc[0] == pytest.approx(incidence_curve(y[peers]).at(0.8))
    assert found.summary.loc["cox", "brier"] < found.summary.loc["null", "brier"]
    assert found.calibration()["observed"].notna().any()


def test_a_stratum_of_one_patient_costs_no_resample():
    found = validated(ss.surv(TIME, CAUSE == 1, strata=["alone", *STUDY[1:]]), scheme="bootstrap", repeats=8)
    assert found.problems.empty
    assert found.predictions["probability"].notna().all()
    assert found.estimates[".632+"].notna().all()


@pytest.mark.parametrize("scheme", ["cv", "split", "subsample", "bootstrap"])
def test_matched_sets_stay_whole(scheme):
    sets = np.arange(150) % 50
    found = validated(ss.surv(TIME, CAUSE == 1, strata=sets), scheme=scheme, repeats=2)
    assert not any(set(sets[train]) & set(sets[test]) for train, test in found.plan.splits)
    assert found.scores["c_index"].notna().all()


@pytest.mark.parametrize("model", [CoxPHSurvivalAnalysis(), GridSearchCV(CoxPHSurvivalAnalysis(), {})])
def test_a_model_that_knows_no_design_is_refused_by_name(model):
    with pytest.raises(ss.RefusalError, match="CoxPHSurvivalAnalysis cannot allow for strata"):
        validated(ss.surv(TIME, CAUSE == 1, strata=STUDY), model)


@pytest.mark.parametrize("arm", [None, ARM])
def test_a_left_out_study_gets_the_baseline_of_the_others_together(arm):
    y = ss.surv(TIME, CAUSE == 1, strata=stratum_in_study(STUDY, arm))
    found = validated(y, groups=STUDY, scheme="study")
    risk = np.exp(ss.PenalizedCox(lam=0).fit(X[50:], y[50:]).predict(X))
    peers = (STUDY != "a") & (arm is None or arm == arm[0])
    deaths = TIME[peers & (CAUSE == 1) & (TIME <= 0.8)]
    breslow = sum(1 / risk[peers & (time <= TIME)].sum() for time in deaths)
    assert left_out(found, "cox")["probability"].iloc[0] == pytest.approx(1 - np.exp(-breslow * risk[0]))
    first = found.studies.query("model == 'cox' and measure == 'c_index'").iloc[0]
    assert (first["study"], first["n"], first["events"]) == ("a", 50, np.sum(CAUSE[:50] == 1))
    assert first["low"] < first["estimate"] == pytest.approx(concordance(y[:50], risk[:50]))


def test_calibration_leaves_out_a_stratum_that_was_not_followed_to_its_time():
    time = np.append(np.linspace(1, 5, 30), np.linspace(1, 50, 30))
    y = ss.surv(time, np.arange(60) % 2 == 0, strata=np.repeat(["short", "long"], 30))
    found = calibration(y, np.full(60, 0.2), 20).iloc[0]
    assert (found["n"], found["observed"]) == (30, pytest.approx(incidence_curve(y[30:]).at(20)))


def test_studies_serve_a_response_and_a_store(tmp_path):
    options = {"groups": STUDY, "scheme": "study", "n_jobs": 1, "store": tmp_path}
    first, again = (ss.validate(ss.PenalizedLogistic(lam=0), X, TIME < 1, **options) for _ in range(2))
    pd.testing.assert_frame_equal(first.studies, again.studies)
    assert first.summary["auc"].iloc[0] > 0.7


def test_the_interval_follows_the_spread_between_studies_but_never_falls_below_chance():
    scores = pd.DataFrame({"apart": [0.5, 0.7, 0.9], "alike": [0.7, 0.7, 0.7]})
    assert_allclose(
        study_interval(scores, 0.05**2)["high"], 0.7 + t.ppf(0.975, 2) * np.array([0.2, 0.05]) / 3**0.5
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": STUDY}, "go together"),
        ({"scheme": "study"}, "go together"),
        ({"scheme": "study", "groups": STUDY[1:]}, "a label for each"),
        ({"scheme": "study", "groups": ["a"] * 150}, "at least 2"),
        ({"scheme": "study", "groups": [None, *STUDY[1:]]}, "group is missing"),
    ],
)
def test_groups_that_cannot_be_left_out_are_refused(options, message):
    with pytest.raises(ss.RefusalError, match=message):
        validated(ss.surv(TIME, CAUSE == 1), **options)
