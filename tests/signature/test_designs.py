"""Signatures with strata, delayed entry, competing events and pooled studies, through their files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survsel as ss
from survsel.checks.outcome import Survival
from survsel.methods.strata import fit_strata, survival
from tests.synthetic import cohort, design_tables, fitted

REFERENCE = Path(__file__).parents[1] / "reference"
DESIGNS = {"strata": "arm", "entry": "joined", "competing": "other", "study": "site"}


def trained(*designs, method="cox-lasso"):
    options = {name: DESIGNS[name] for name in designs}
    if "competing" in designs:
        options |= {"event": "cause", "event_value": "cancer"}
    training = ss.read_cohort(
        *design_tables(), covariates="age", **{"time": "months", "event": "dead"} | options
    )
    return training, *fitted(method, training)


def reopened(signature, folder):
    ss.save_signature(signature, folder / "s.json")
    return ss.load_signature(folder / "s.json")


@pytest.mark.parametrize(
    ("method", "designs"),
    [("cox-lasso", [name]) for name in DESIGNS]
    + [("cox-panel", list(DESIGNS)), ("additive-lasso", ["strata", "entry"])],
)
def test_a_saved_signature_predicts_as_its_model_does(method, designs, tmp_path):
    training, model, signature = trained(*designs, method=method)
    signature = reopened(signature, tmp_path)
    found = signature.predict(signature.read_patients(*design_tables()), [12])
    strata = training.y["stratum"] if {"strata", "study"} & set(designs) else None
    free = found["event_free_12" if "competing" in designs else "survival_12"]
    assert_allclose(free, model[-1].predict_survival(training.X, [12], strata)[:, 0], atol=1e-10)
    if "competing" in designs:
        assert_allclose(
            found["incidence_12"], model[-1].predict_incidence(training.X, [12], strata)[:, 0], atol=1e-10
        )


def test_an_unknown_stratum_has_a_score_but_no_absolute_risk():
    signature, (genes, clinical) = trained("strata")[2], design_tables(1)
    clinical["arm"] = ["new", None, *clinical["arm"][2:].str.upper()]
    patients = signature.read_patients(genes, clinical)
    with pytest.warns(UserWarning, match="For 2 patients, the stratum is blank or was not in training"):
        found = signature.predict(patients, [12])
    assert found["risk"].notna().all()
    assert found["survival_12"].isna().tolist() == [True] * 2 + [False] * (len(found) - 2)
    with pytest.raises(ss.RefusalError, match="strata="):
        signature.predict(patients.X)
    with pytest.raises(ss.RefusalError, match="stratified by arm"):
        signature.read_patients(genes, clinical.drop(columns="arm"))


def test_a_new_study_is_scaled_within_itself_and_gets_the_pooled_baseline(tmp_path):
    training, model, signature = trained("study")
    signature, (genes, clinical) = reopened(signature, tmp_path), design_tables(1)
    genes, clinical = genes[:40], clinical[:40].drop(columns="site")
    X = clinical[["age"]].join((genes - genes.mean()) / genes.std(ddof=0))
    everyone = Survival(training.y["time"], training.y["event"])
    pooled = fit_strata(type(signature.baseline), everyone, model.predict(training.X))
    expected = survival(pooled, model.predict(X), [12])[:, 0]
    for patients in (signature.read_patients(0.5 * genes + 3, clinical), clinical[["age"]].join(genes)):
        found = signature.predict(patients, [12])
        assert_allclose(found["survival_12"], expected, atol=1e-10)
        assert found["note"].str.contains("a new study").all()
    assert not signature.is_mostly_training(X)
    with pytest.raises(ss.RefusalError, match="at least 10 patients"):
        signature.read_patients(genes[:3], clinical[:3])


def test_the_next_cohort_is_read_with_the_training_design():
    training, _, signature = trained(*DESIGNS)
    genes, clinical = design_tables()
    assert (signature.read_cohort(genes, clinical).y == training.y).all()
    assert "--entry" in signature.read_cohort(genes, clinical.drop(columns="joined")).warnings[0]


def test_a_number_for_the_competing_event_must_be_given_again():
    genes, clinical = design_tables()
    clinical["dead"] = clinical["cause"].map({"alive": 0, "cancer": 1, "other": 2})
    signature = fitted("cox-lasso", cohort(genes, clinical, competing=2))[1]
    with pytest.raises(ss.RefusalError, match="again with --competing"):
        signature.read_cohort(genes, clinical)


def test_the_stored_file_with_every_design_gives_the_predictions_that_it_gave():
    path = REFERENCE / "signature-v2-designs.json"
    signature = ss.load_signature(path)
    found = signature.predict(signature.read_patients(*design_tables(1)), [12])[::15]
    expected = pd.read_csv(path.with_suffix(".csv"), index_col=0)
    assert_allclose(found[expected.columns], expected, rtol=1e-9)
    assert {"strata", "studies"} <= json.loads(path.read_text()).keys()
    assert np.isfinite(expected.to_numpy()).all()
