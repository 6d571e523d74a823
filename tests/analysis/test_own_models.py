"""`select` with the user's own estimators, and `evaluate` with a published table of coefficients."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored

import survsel as ss
from tests.synthetic import cohort, tables

PUBLISHED = {"G0": 0.5, "g1": -0.25, "ABSENT": 0.25}


def written(result, folder):
    result.write(folder)
    return (folder / "report.html").read_text("utf-8"), {path.name for path in folder.glob("*.json")}


def test_only_a_model_that_a_signature_can_hold_gets_one(tmp_path):
    genes, clinical = tables(n=60, p=8)
    data = cohort(genes.mask(np.eye(60, 8, dtype=bool)), clinical, covariates="age")
    methods = {
        "my Lasso": ss.PenalizedCox(unpenalized=["age"]),
        "components": make_pipeline(PCA(2), CoxPHSurvivalAnalysis()),
        "marsa": "marsa",
    }
    result = ss.select(data, methods, repeats=1, n_jobs=1)
    page, files = written(result, tmp_path)
    assert files == {
        f"signature-{name}.json" for name in ("my-Lasso", "marsa", "marsa-genes-alone", "clinical")
    }
    assert "whose steps are MeanImputer, then PCA, then CoxPHSurvivalAnalysis" in page
    assert "combinations of the genes" in page
    expected = result.validation.models["my Lasso"].predict(data.X)
    np.testing.assert_allclose(ss.load_signature(tmp_path / "signature-my-Lasso.json").risk(data.X), expected)


@pytest.mark.parametrize(
    ("model", "says"),
    [
        (make_pipeline(SelectKBest(k=2), LinearSVC()), "selects 2 of 8 genes"),
        (DecisionTreeClassifier(max_depth=2), "uses all 8 genes"),
        (make_pipeline(PCA(2), LinearSVC()), "combinations of the genes"),
    ],
)
def test_any_estimator_leads_a_report(model, says, tmp_path):
    result = ss.select(cohort(*tables(n=60, p=8), binary=True, covariates="age"), model, repeats=1, n_jobs=1)
    page, files = written(result, tmp_path)
    assert result.signature is None
    assert files == {"signature-clinical.json"}
    assert says in result.verdict["Which genes?"]
    assert ('id="calibration"' in page) == hasattr(model, "predict_proba") != ("gives only a score" in page)


@pytest.mark.parametrize("names", [["null"], ["clinical"], ["a b", "A/b"]])
def test_a_name_that_would_replace_another_model_or_its_file_is_refused(names):
    with pytest.raises(ss.RefusalError, match="is taken"):
        ss.select(cohort(*tables()), dict.fromkeys(names, ss.PenalizedCox()))


@pytest.mark.parametrize("rescale", [False, True])
def test_a_published_signature_is_scored_on_the_genes_that_the_cohort_has(rescale, tmp_path):
    genes, clinical = tables(n=60)
    genes["G1"] *= 1.5
    signature = ss.Signature.from_table(PUBLISHED)
    data = signature.read_cohort(genes, clinical, time="months", event="dead")
    result = ss.evaluate(signature, data, rescale=rescale)
    X = (genes - genes.mean()) / genes.std(ddof=0) if rescale else genes
    score = 0.5 * X["G0"] - 0.25 * X["G1"]
    np.testing.assert_allclose(result.patients["risk"], score)
    expected = concordance_index_censored(data.y["event"], data.y["time"], score)[0]
    assert result.performance["estimate"][0] == pytest.approx(expected)
    assert result.patients["group"].value_counts().tolist() == [30, 30]
    assert "25% of the total size of its coefficients: ABSENT" in str(result)
    assert "brier" not in set(result.performance["measure"])
    page, _ = written(result, tmp_path)
    assert "has no baseline" in page
    assert "log-rank test gives" in page
    assert not (tmp_path / "report-tables/decision-curve.csv").exists()


@pytest.mark.parametrize(
    "text",
    [
        "gene,coefficient\nG0,0.5\nG1,-0.25\nG2,0\n",
        ",id,coef\n,G0,0.5\n,G1,-0.25\n",
        "G0\t0.5\nG1\t\N{MINUS SIGN}0.25\n",
        "No.;Gene symbol;Coef;P value\n1;G0;0,5;0,01\n2;G1;-0,25;0,2\n",
        '"","s1"\n"(Intercept)",3\n"G0",0.5\n"G1",-0.25\n',
        "id,coef,exp(coef),se(coef)\nG0,0.5,1.6,0.1\nG1,-0.25,0.8,0.1\n",
        f"Gene,HR,p\nG0,{np.exp(0.5)},0.1\nG1,{np.exp(-0.25)},0.1\n",
    ],
)
def test_a_table_of_coefficients_is_read_as_papers_and_programs_write_it(text, tmp_path):
    (tmp_path / "table.txt").write_text(text, "utf-8")
    signature = ss.Signature.from_table(tmp_path / "table.txt")
    assert signature.terms["coef"].to_dict() == pytest.approx({"G0": 0.5, "G1": -0.25})


def test_a_series_or_a_frame_with_the_genes_as_its_index_is_a_table():
    coef = pd.Series({"G0": 0.5, "G1": -0.25}, name="beta")
    for table in (coef, coef.to_frame(), coef.rename_axis("symbol").reset_index()):
        assert ss.Signature.from_table(table).terms["coef"].to_dict() == coef.to_dict()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"gene": ["A", "B"], "p": [0.1, 0.2]}, "Name two of them gene and coefficient"),
        ({"gene": ["A", "A"], "coef": [1, 2]}, "lists A more than once"),
        ({"gene": ["A", "B"], "coef": [1, None]}, "Correct B"),
        ({"gene": ["A", "B"], "HR": [1.2, -1]}, "Correct B"),
        ({"gene": ["A"], "lasso_coef": [1], "ridge_coef": [2]}, "several columns"),
        ({"gene": ["A"], "coef": [0]}, "no score"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(columns, message):
    with pytest.raises(ss.RefusalError, match=message):
        ss.Signature.from_table(pd.DataFrame(columns))


def test_what_a_published_signature_cannot_do_is_refused(tmp_path):
    data, signature = cohort(*tables()), ss.Signature.from_table(PUBLISHED)
    with pytest.raises(ss.RefusalError, match="lacks 2 of the signature's 3 genes: A, B"):
        ss.evaluate(ss.Signature.from_table({"A": 1, "B": 1, "G0": 1}), data)
    with pytest.raises(ss.RefusalError, match="no baseline"):
        signature.predict(data, times=[12])
    with pytest.raises(ss.RefusalError, match="no baseline"):
        ss.save_signature(signature, tmp_path / "signature.json")
