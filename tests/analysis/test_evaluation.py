from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored

import survsel as ss
from survsel.papers.cohorts import load_survset
from survsel.signature.training_patients import NO_PATIENTS
from tests.synthetic import cohort, fitted, tables


@pytest.fixture(scope="module")
def signature():
    return fitted("cox-lasso", cohort(*tables()))[1]


def rows(result):
    return result.performance.set_index(["score", "measure"])


def test_concordance_and_hazard_ratios_equal_scikit_survivals(signature):
    second = signature.read_cohort(*tables(1, 150, age=0.5), covariates="age,stage")
    result, risk = ss.evaluate(signature, second), signature.predict(second)["risk"]
    found, z = rows(result)["estimate"], ((risk - risk.mean()) / risk.std()).to_frame()
    assert found["signature", "c_index"] == pytest.approx(
        concordance_index_censored(second.y["event"], second.y["time"], risk)[0]
    )
    for measure, X in (("ratio_per_sd", z), ("adjusted_ratio_per_sd", second.X[second.covariates].join(z))):
        expected = np.exp(CoxPHSurvivalAnalysis(ties="efron").fit(X, second.y).coef_[-1])
        assert found["gene score", measure] == pytest.approx(expected, rel=1e-4)
    assert [answer[:4] for answer in result.verdict.values()] == ["Yes.", "Yes."]
    assert [result.label(name) for name in ("brier", "ratio_per_sd")] == [
        "Brier score",
        "Hazard ratio per SD",
    ]
    assert (result.patients["group"] == "high").equals(risk > signature.cut)


def test_the_verdict_says_why_no_gain_was_tested(signature):
    second = signature.read_cohort(*tables(1, 40))
    result = ss.evaluate(signature, second)
    assert result.verdict[result.ADD] == "Not tested: no covariates were given."
    result = ss.evaluate(signature, replace(second, X=second.X.assign(age=60.0), covariates=["age"]))
    assert result.verdict[result.ADD] == "Not tested: no covariate varies."


def test_auc_and_odds_ratio_equal_direct_computations():
    signature = fitted("logistic-lasso", cohort(*tables(), binary=True))[1]
    second = signature.read_cohort(*tables(1))
    found, risk = rows(ss.evaluate(signature, second)), signature.predict(second)["risk"]
    design = np.column_stack([np.ones(100), risk / risk.std()])
    beta = minimize(
        lambda b: np.sum(np.logaddexp(0, design @ b) - second.y * (design @ b)), [0, 0], tol=1e-9
    ).x
    se = np.sqrt(np.linalg.inv(design.T / (2 + 2 * np.cosh(design @ beta)) @ design)[1, 1])
    assert found.loc[("signature", "auc"), "estimate"] == pytest.approx(roc_auc_score(second.y, risk))
    expected = np.exp(beta[1] + 1.959964 * se * np.array([0, -1, 1]))
    np.testing.assert_allclose(found.loc[("signature", "ratio_per_sd")].iloc[:3], expected, rtol=1e-4)


def test_a_covariates_effect_is_not_credited_to_genes_that_fail_in_the_second_cohort():
    signature = fitted("cox-lasso", cohort(*tables(gene=0.6, age=1.5), covariates="age"))[1]
    results = [ss.evaluate(signature, signature.read_cohort(*tables(k, gene=0, age=1.5))) for k in (1, 2, 3)]
    assert all(rows(result).loc[("signature", "c_index"), "low"] > 0.6 for result in results)
    assert sum("Yes." in str(result) for result in results) <= 1  # a 95% interval may miss


def test_training_patients_are_reported_and_left_out_unless_kept(signature):
    both = (pd.concat([old.iloc[:7], new]) for old, new in zip(tables(), tables(1), strict=True))
    second = signature.read_cohort(*both)
    result, kept = ss.evaluate(signature, second), ss.evaluate(signature, second, keep_shared=True)
    assert result.shared == kept.shared == list(second.X.index[:7])
    assert (len(result.patients), len(kept.patients)) == (100, 107)
    assert str(kept).startswith("Is this an independent test?")
    assert "p_value" not in kept.performance
    with pytest.raises(ValueError, match=r"Training had 100 of these 100.*--keep-shared"):
        ss.evaluate(signature, signature.read_cohort(*tables()))


def test_time_in_another_unit_is_refused_until_converted(signature):
    genes, clinical = tables(1)
    years = signature.read_cohort(genes, clinical.assign(months=clinical["months"] / 16))
    with pytest.raises(ValueError, match=r"units seem to differ.*--time-factor"):
        ss.evaluate(signature, years)
    expected = ss.evaluate(signature, signature.read_cohort(genes, clinical)).performance
    pd.testing.assert_frame_equal(ss.evaluate(signature, years, time_factor=16).performance, expected)


def test_a_real_signature_needs_rescaling_on_another_platform_and_none_on_its_own():
    first, ratios, intensities = (load_survset(name).cohort for name in ("gse4335", "gse1992", "gse3143"))
    genes = sorted(set(first.genes) & set(ratios.genes) & set(intensities.genes))
    train = np.arange(115) % 3 > 0
    signature = ss.Signature.from_model(ss.Marsa().fit(first.X[genes][train], first.y[train]))
    held_out = first.X[signature.terms.index][~train]
    assert all(
        len(signature.predict(X)) for X in (held_out, *(held_out.iloc[[k]] for k in range(len(held_out))))
    )
    with pytest.raises(ValueError, match="another scale"):
        ss.evaluate(signature, intensities)
    for other in (ratios, intensities):
        with pytest.warns(UserWarning, match="case mix"):
            assert 0.3 < (signature.predict(other, rescale=True)["group"] == "high").mean() < 0.7


@pytest.mark.parametrize("z_scored", [False, True])
def test_the_training_patients_under_new_ids_are_refused_even_without_the_private_file(z_scored):
    genes, clinical = tables(p=150)
    if z_scored:
        genes = (genes - genes.mean()) / genes.std()
    signature = fitted("cox-lasso", cohort(genes, clinical))[1]
    public = replace(signature, patients=NO_PATIENTS)
    renamed = [table.set_axis(table.index + "x") for table in (genes, clinical)]
    with pytest.raises(ss.RefusalError, match="Training had 100 of these 100"):
        ss.evaluate(signature, signature.read_cohort(*renamed))
    for rows in (100,) if z_scored else (100, 80):
        with pytest.raises(ss.RefusalError, match="These are the training patients"):
            ss.evaluate(public, signature.read_cohort(*(table[:rows] for table in renamed)))
    genes, clinical = tables(1, p=150)
    others = (genes - genes.mean()) / genes.std() if z_scored else genes
    assert ss.evaluate(public, signature.read_cohort(others, clinical)).independent


def test_a_few_training_patients_under_new_ids_are_left_out(signature):
    renamed = [table[:3].set_axis(["A", "B", "C"]) for table in tables()]
    both = (pd.concat([old, new]) for old, new in zip(renamed, tables(1), strict=True))
    assert ss.evaluate(signature, signature.read_cohort(*both)).shared == ["A", "B", "C"]


def test_a_time_column_named_for_another_unit_is_refused(signature):
    genes, clinical = tables(1)
    with pytest.raises(ss.RefusalError, match=r"in weeks here and in months .*--time-factor 0\.229979"):
        ss.evaluate(
            signature,
            signature.read_cohort(genes, clinical.assign(weeks=clinical["months"] * 2), time="weeks"),
        )


def test_the_same_patients_in_another_order_give_the_same_result(signature):
    genes, clinical = tables(1, 50)
    shuffled = genes.sample(frac=1, random_state=0)
    cohorts = (signature.read_cohort(X, clinical, covariates="age") for X in (genes, shuffled))
    first, second = (ss.evaluate(signature, found) for found in cohorts)
    pd.testing.assert_frame_equal(first.performance, second.performance)
    pd.testing.assert_frame_equal(first.patients.loc[shuffled.index], second.patients, check_names=False)


def test_a_cohort_without_a_covariate_is_pointed_to_the_genes_alone():
    signature = fitted("cox-lasso", cohort(*tables(), covariates="age"))[1]
    genes, clinical = tables(1)
    for read in (signature.read_cohort, signature.read_patients):
        with pytest.raises(ss.RefusalError, match=r"needs the covariates age.*genes-alone"):
            read(genes, clinical.drop(columns="age"))


def test_a_score_that_points_the_wrong_way_adds_nothing():
    result = ss.evaluate(ss.Signature.from_table({"G0": -1, "G1": 1}), cohort(*tables(), covariates="age"))
    assert result.verdict[result.PROGNOSTIC].startswith("No, they point the wrong way: a higher score")
    assert result.verdict[result.ADD].startswith("No, they point the wrong way.")
