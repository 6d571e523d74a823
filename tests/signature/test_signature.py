import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import survsel as ss
from survsel.methods.catalog import METHODS
from tests.synthetic import cohort, fitted, tables

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.fixture(scope="module")
def signature():
    return fitted("cox-lasso", cohort(*tables(p=150), covariates="age"))[1]


def new_patients(n=100, seed=1):
    genes, clinical = tables(seed, n, 150)
    return genes.assign(age=clinical["age"])


def with_genes(X, change):
    return change(X.drop(columns="age")).assign(age=X["age"])


@pytest.mark.parametrize("covariates", [None, "age,stage"])
@pytest.mark.parametrize("method", METHODS)
def test_a_saved_signature_equals_its_pipeline(method, covariates, tmp_path):
    genes, clinical = tables(n=80, p=8, age=0.5)
    genes.iloc[3, 0] = clinical.iloc[5, 3] = np.nan
    training = cohort(genes, clinical, binary := method.startswith("logistic"), covariates=covariates)
    model, signature = fitted(method, training)
    ss.save_signature(signature, tmp_path / "s.json")
    loaded = ss.load_signature(tmp_path / "s.json")
    X = loaded.read_patients(genes.iloc[:, ::-1].T, clinical)
    found = loaded.predict(X, None if binary else [0, 12, 60])
    if binary:
        expected = [model.decision_function(training.X), model.predict_proba(training.X)[:, 1]]
    else:
        expected = [
            model.predict(training.X),
            model[-1].predict_survival(model[0].transform(training.X), [0, 12, 60]),
        ]
    assert {"G0", "G1"} <= set(loaded.genes)
    np.testing.assert_allclose(
        found.filter(regex="risk|survival|prob"), np.column_stack(expected), rtol=0, atol=1e-10
    )
    assert (found["group"] == "high").sum() == 40
    assert found["n_imputed"].sum() == 1 + bool(covariates)


def test_a_bare_model_and_a_screening_pipeline_can_be_saved_but_a_scaler_cannot(tmp_path):
    training = cohort(*tables())
    X, y = training.X, training.y
    for model, data in (
        (ss.PenalizedCox(), X.to_numpy()),
        (make_pipeline(SimpleImputer(), ss.SingleGeneTest(), ss.PenalizedCox()), X),
    ):
        ss.save_signature(model.fit(data, y), tmp_path / "s.json", overwrite=True)
        risk = ss.load_signature(tmp_path / "s.json").predict(data)["risk"]
        np.testing.assert_allclose(risk, model.predict(data), rtol=0, atol=1e-10)
    with pytest.raises(ValueError, match="cannot hold the step StandardScaler"):
        ss.Signature.from_model(make_pipeline(StandardScaler(), ss.PenalizedCox()).fit(X, y))
    with pytest.raises(ValueError, match="already holds"):
        ss.save_signature(model, tmp_path / "s.json")


def test_a_file_of_format_version_1_still_opens_and_predicts_by_its_formula():
    signature = ss.load_signature(REFERENCE / "signature-v1.json")
    fields = json.loads((REFERENCE / "signature-v1.json").read_text())
    patient = {"age": 70.0, "stage=II": 1.0, "stage=III": 0.0, "G0": 9.0, "G1": 7.5}
    risk = sum(term["coef"] * (patient[term["name"]] - term["mean"]) for term in fields["terms"])
    hazard = np.exp(fields["baseline"]["log_hazard"])[np.array(fields["baseline"]["times"]) <= 12][-1]
    found = signature.predict(pd.DataFrame([patient]), [12]).iloc[0]
    assert fields["format_version"] == 1
    assert [found["risk"], found["survival_12"]] == pytest.approx([risk, np.exp(-hazard * np.exp(risk))])
    assert signature.shared(["p0.003", "P1-003"]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "version 2.*Upgrade"),
        (lambda text: text[:-40], "not complete JSON"),
        (lambda text: text.replace('"coef": -', '"coef": '), "checksum"),
        (lambda text: text.replace('"baseline"', '"base"'), "checksum"),
        (lambda text: "[1]", "not a signature file"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(edit, message, tmp_path):
    (tmp_path / "s.json").write_text(edit((REFERENCE / "signature-v1.json").read_text()))
    with pytest.raises(ValueError, match=message):
        ss.load_signature(tmp_path / "s.json")


def test_a_file_names_no_patient_and_may_be_reformatted_or_stripped_of_their_hashes(signature, tmp_path):
    ss.save_signature(signature, tmp_path / "s.json")
    text = (tmp_path / "s.json").read_text()
    assert "P0-" not in text
    fields = {name: value for name, value in json.loads(text).items() if name != "patients"}
    (tmp_path / "s.json").write_text(
        json.dumps(fields, sort_keys=True).replace(": 1.0,", ": 1,"), "utf-8-sig"
    )
    assert not ss.load_signature(tmp_path / "s.json").shared(["P0-000"]).any()


@given(st.integers(1, 60), st.integers(1, 1000))
def test_ordinary_patients_are_scored_without_complaint_however_few(signature, n, seed):
    assert len(signature.predict(new_patients(n, seed))) == n


def test_a_subgroup_chosen_by_a_signature_gene_is_not_another_scale(signature):
    X = new_patients(400)
    with pytest.warns(UserWarning, match="are high risk"):
        assert len(signature.predict(X.nlargest(20, "G0").assign(G1=7.0))) == 20


@pytest.mark.parametrize("n", [1, 100])
@pytest.mark.parametrize("change", [lambda x: x - 8, lambda x: 2**x, lambda x: x * np.log10(2)])
def test_another_scale_is_refused_even_for_one_patient(signature, change, n):
    with pytest.raises(ValueError, match=r"another scale.*--rescale"):
        signature.predict(with_genes(new_patients(n), change))


def test_logs_are_refused_by_a_signature_of_counts():
    genes, clinical = tables()
    signature = fitted("marsa", cohort(2**genes, clinical))[1]
    with pytest.raises(ValueError, match="another scale"):
        signature.predict(genes.iloc[:1])


@given(st.floats(-20, 20), st.floats(0.1, 10))
def test_rescaled_scores_do_not_depend_on_the_platforms_shift_and_stretch(signature, shift, stretch):
    X = new_patients()
    with pytest.warns(UserWarning, match="case mix"):
        plain, moved = (
            signature.predict(x, rescale=True) for x in (X, with_genes(X, lambda g: shift + stretch * g))
        )
    np.testing.assert_allclose(moved["risk"], plain["risk"], atol=1e-9)
    assert np.corrcoef(plain["risk"], signature.predict(X)["risk"])[0, 1] > 0.98


def test_too_few_to_rescale_an_absent_gene_and_a_covariate_in_another_unit_are_refused(signature):
    X = new_patients()
    with pytest.raises(ValueError, match="at least 10 patients"):
        signature.predict(X.iloc[:3], rescale=True)
    with pytest.raises(ValueError, match=r"lacks G0.*genes_in"):
        signature.predict(X.drop(columns="G0"))
    with pytest.raises(ValueError, match="age is on another scale"):
        signature.predict(X.assign(age=365 * X["age"]), rescale=True)
    with pytest.warns(UserWarning, match="scored as it is"):
        signature.predict(X.iloc[:1].assign(age=400), trust_scale=True)


def test_a_patient_without_expression_is_named_and_put_in_no_group(signature):
    X = new_patients()
    X.loc["P1-000", signature.genes] = np.nan
    with pytest.warns(UserWarning, match="missing for P1-000"):
        assert signature.predict(X)["group"].isna().tolist() == [True] + [False] * 99
