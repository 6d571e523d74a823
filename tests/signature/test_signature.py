import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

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
        (lambda text: text.replace('"format_version": 1', '"format_version": 3'), "version 3.*Upgrade"),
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
    signature = fitted("marsa", cohort(2**genes, clinical, as_given=True))[1]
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


def test_a_patient_without_expression_is_named_and_gets_no_prediction(signature):
    X = new_patients()
    X.loc["P1-000", signature.genes[1:]] = np.nan
    with pytest.warns(UserWarning, match="P1-000 could not be scored"):
        found = signature.predict(X, [12])
    assert found[["risk", "group", "survival_12"]].isna().sum(axis=1).tolist() == [3] + [0] * 99
    assert found["note"].tolist() == ["most of the signature's genes are missing"] + [""] * 99


def test_a_level_that_training_never_saw_gets_no_prediction():
    signature = fitted("cox-lasso", cohort(*tables(), covariates="stage"))[1]
    genes, clinical = tables(1)
    expected = signature.predict(signature.read_patients(genes, clinical), [12])
    clinical.loc["P1-003", "stage"] = "IV"
    patients = signature.read_patients(genes, clinical)
    for X in (patients, patients.X):
        with pytest.warns(UserWarning, match="P1-003 could not be scored"):
            found = signature.predict(X, [12])
        assert found.loc["P1-003", ["risk", "group", "survival_12"]].isna().all()
        assert "stage is IV" in found.loc["P1-003", "note"]
        assert found["risk"].drop("P1-003").equals(expected["risk"].drop("P1-003"))
    assert "P1-003" not in signature.read_cohort(genes, clinical).X.index


@pytest.mark.parametrize("method", ["cox-lasso", "additive-lasso"])
def test_times_past_the_training_follow_up_are_blank(method):
    training = cohort(*tables())
    end = training.y["time"].max()
    with pytest.warns(UserWarning, match="follow-up ended"):
        found = fitted(method, training)[1].predict(tables(1)[0], [end, 2 * end])
    assert found.filter(like="survival").isna().sum().tolist() == [0, 100]
    assert found["note"].str.contains(f"ended at {end:g}").all()


@pytest.fixture(scope="module")
def all_harmful():
    """A signature whose genes all raise the risk, so that a shift of every gene adds up."""
    genes, clinical = tables(n=300, p=150)
    return fitted("cox-lasso", cohort(genes.assign(G1=16 - genes["G1"]), clinical))[1]


@pytest.mark.parametrize("shift", [0.35, -0.35, np.resize([0.35, 0.35, -0.35, -0.35, 0.35, -0.35], 150)])
def test_a_mild_batch_shift_is_refused_if_it_moves_the_risks(all_harmful, shift):
    genes = tables(1, 300, 150)[0]
    assert "note" not in all_harmful.predict(genes)
    assert len(all_harmful.predict(genes + 0.1 * shift)) == 300
    with pytest.raises(ss.RefusalError, match=r"moves the predicted risks by 0\.\d\d.*--rescale"):
        all_harmful.predict(genes + shift)


class Doubled(ss.PenalizedCox):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(SimpleImputer(missing_values=0), ss.PenalizedCox()),
        make_pipeline(SimpleImputer(missing_values=-99), ss.PenalizedCox()),
        make_pipeline(FunctionTransformer(np.abs, feature_names_out="one-to-one"), ss.PenalizedCox()),
        make_pipeline(PCA(5), ss.PenalizedCox()),
        Doubled(),
    ],
)
def test_a_model_that_the_formula_would_not_reproduce_is_refused(model):
    training = cohort(*tables())
    with pytest.raises(ss.RefusalError, match="would not give this model's predictions"):
        ss.Signature.from_model(model.fit(training.X, training.y), training)


def test_a_signature_fills_in_what_its_pipeline_imputes():
    training, X = cohort(*tables()), tables(1)[0]
    X.iloc[:5, 0] = np.nan
    model = make_pipeline(SimpleImputer(strategy="median"), ss.PenalizedCox()).fit(training.X, training.y)
    risk = ss.Signature.from_model(model, training).predict(X)["risk"]
    np.testing.assert_allclose(risk, model.predict(X), rtol=0, atol=1e-10)
