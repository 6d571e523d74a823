import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import survsel as ss
from survsel.analysis.effects import hazards_over_time
from survsel.analysis.patients import fixed_order
from tests.synthetic import cohort, tables


def select(data, methods=None, binary=False, **options):
    return ss.select(cohort(*data, binary, **options), methods, repeats=2, n_jobs=1)


def answers(result):
    return [result.verdict[question].split(".")[0] for question in (result.PROGNOSTIC, result.ADD)]


NO = "No evidence that they do"


@pytest.mark.parametrize("binary", [False, True])
def test_genes_that_act_predict_and_add(binary):
    assert answers(select(tables(n=150, age=0.3), binary=binary, covariates="age")) == ["Yes", "Yes"]


def test_a_strong_covariate_is_not_credited_to_noise():
    result = select(tables(gene=0, age=1.5), "cox-lasso,additive-lasso,marsa", covariates="age")
    assert result.validation.summary.loc[result.best, "c_index_low"] > 0.65
    assert [answer.startswith("No") for answer in answers(result)] == [True, True]
    assert "winner's score is optimistic" in str(result)


def test_a_gene_that_only_repeats_a_covariate_predicts_but_does_not_add():
    genes, clinical = tables(gene=0, age=1.5)
    genes["G0"] = clinical["age"] / 10 + 0.2 * genes["G0"]
    assert answers(select((genes, clinical), covariates="age")) == ["Yes", NO]


@pytest.mark.parametrize(("binary", "family"), [(False, "cox"), (True, "logistic")])
def test_by_default_the_panel_leads_even_if_the_lasso_scores_higher(binary, family):
    result = ss.select(cohort(*tables(), binary), max_genes=1, repeats=1, n_jobs=1)
    panel, lasso = result.validation.summary.loc[list(result.signatures), result.measure]
    assert list(result.signatures) == [f"{family}-panel", f"{family}-lasso"]
    assert panel < lasso
    assert (result.best, len(result.signature.genes)) == (f"{family}-panel", 1)
    assert "optimistic" not in str(result)
    model = result.validation.models[result.best][-1]
    assert result.genes["per_sd"][0] == pytest.approx(model.coef_ @ model.scale_)


def test_random_genes_do_as_well_only_where_every_gene_echoes_the_outcome():
    genes, clinical = tables(p=60)
    echoes = genes.add(genes["G0"] - genes["G1"], axis=0).drop(columns=["G0", "G1"])
    special, common = (
        ss.select(cohort(X, clinical, allow_similar=True), "cox-panel", max_genes=4, repeats=1, n_jobs=1)
        for X in (genes, echoes)
    )
    assert np.median(special.random_scores) == pytest.approx(0.5, abs=0.05)
    assert np.mean(special.random_scores >= special.performance["c_index"][0]) < 0.05
    assert np.median(common.random_scores) == pytest.approx(common.performance["c_index"][0], abs=0.03)


def test_the_dense_model_has_no_random_rivals_and_a_size_needs_a_panel():
    dense = ss.select(cohort(*tables()), "cox-panel", max_genes=None, repeats=1, n_jobs=1)
    assert len(dense.signature.genes) == 30
    assert dense.RANDOM not in dense.verdict
    with pytest.raises(ss.RefusalError, match="Add cox-panel to the methods"):
        ss.select(cohort(*tables()), "cox-lasso", max_genes=5)


def test_too_few_events_and_a_method_for_another_outcome_are_refused():
    genes, clinical = tables()
    with pytest.raises(ValueError, match="15 patients and 5 events, and there are 100 and 4"):
        select((genes, clinical.assign(dead=[1] * 4 + [0] * 96)))
    with pytest.raises(ValueError, match=r"no method marsa for a binary outcome.*logistic-lasso"):
        select((genes, clinical), "marsa", binary=True)


@pytest.mark.parametrize(("method", "binary"), [("marsa", False), ("logistic-lasso", True), (None, True)])
def test_the_reports_formula_reproduces_predict_and_no_coefficient_has_a_p_value(method, binary, tmp_path):
    result = select(tables(), method, binary)
    assert "report.html" in result.write(tmp_path / "out")
    text = (tmp_path / "out/report.qmd").read_text("utf-8")
    formula = re.search(r"(?:risk|score) = (.*?)\n</div>", text, re.DOTALL)[1]
    formula = formula.translate({0x2212: "-", 0xD7: "*", ord("\\"): " ", ord("\n"): " "})
    found, risk = (
        result.signature.predict(result.cohort, None if binary else [result.plan.horizon]),
        eval(formula, {"clip": np.clip}, dict(result.cohort.X)),
    )
    np.testing.assert_allclose(risk, found["risk"], atol=1e-5)
    if not binary:
        base, slope = map(float, re.search(r"is (\S+) to the power exp\((\S+)", text).groups())
        np.testing.assert_allclose(base ** np.exp(slope * risk), found.iloc[:, 2], atol=1e-5)
    assert not re.search(r"\bp\b *[=<|]", text.partition("## Signature")[2])


def test_the_hazards_check_flags_an_effect_that_reverses_and_not_one_that_lasts():
    training = cohort(*tables(n=400, p=3, gene=0.7))
    time = training.y["time"]
    early = time <= np.median(time[training.y["event"]])
    X = training.X[["G0"]].assign(reverses=np.where(early, 1, -1) * (training.X["G1"] - 8) + 1.5 * early)
    table = hazards_over_time(X, training.y)
    assert table.groupby("term")["differs"].all().to_dict() == {"G0": False, "reverses": True}


@pytest.mark.parametrize("binary", [False, True])
def test_the_same_samples_in_another_order_give_the_same_result(binary):
    genes, clinical = tables(n=60, gene=0.6)
    shuffled = genes.sample(frac=1, random_state=0)
    first, second = (select((X, clinical), binary=binary, covariates="age") for X in (genes, shuffled))
    assert list(second.cohort.X.index) == list(shuffled.index)
    assert first.verdict == second.verdict
    for table in ("genes", "performance"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table))

    def by_id(result):
        table = result.validation.predictions
        return table.assign(row=result.cohort.X.index[table["row"]])

    pd.testing.assert_frame_equal(by_id(first), by_id(second))


def test_patients_without_ids_also_get_one_order():
    training = cohort(*tables(n=40), binary=True)
    orders = np.arange(40), np.random.default_rng(0).permutation(40)
    cohorts = [
        replace(training, X=training.X.iloc[k].reset_index(drop=True), y=training.y[k]) for k in orders
    ]
    np.testing.assert_array_equal(*(found.X.iloc[fixed_order(found)] for found in cohorts))


def test_a_cohort_built_by_hand_is_read_by_name():
    read = cohort(*tables(n=60, gene=0, age=1.5), covariates="age")
    X = read.X[[*read.genes, "age"]].assign(leak=read.y["time"])
    by_hand = ss.Cohort(X, read.y, ["age"], read.genes, pd.DataFrame())
    found, expected = (ss.select(given, repeats=1, n_jobs=1) for given in (by_hand, read))
    pd.testing.assert_frame_equal(found.performance, expected.performance)
    assert found.notes == ["Left out 1 column, neither gene nor covariate: leak."]
    for change, message in [
        ({"genes": ["age", *read.genes]}, "age twice"),
        ({"covariates": ["sex"]}, "lists sex"),
        ({"X": X.rename({X.index[1]: X.index[0]})}, "More than one row"),
        ({"y": read.y[1:]}, "60 patients but 59 outcomes"),
    ]:
        with pytest.raises(ss.RefusalError, match=message):
            ss.select(replace(by_hand, **change))


def test_every_model_behind_the_verdict_is_named_and_written_out(tmp_path):
    genes, clinical = tables(gene=0, age=1.5)
    genes["G0"] = clinical["age"] / 10 + 0.2 * genes["G0"]
    result = select((genes, clinical), "cox-lasso,additive-lasso", covariates="age")
    result.write(tmp_path)
    written = {found.method: found for found in map(ss.load_signature, tmp_path.glob("signature-*.json"))}
    assert set(written) == set(result.validation.names) - {"null"}
    alone = result.best_of_genes_alone
    assert alone in result.verdict[result.HOW_WELL]
    assert re.search(f"Without the covariates, {alone}, selects [^:]*: G0", result.verdict["Which genes?"])
    assert written[alone].covariates == []
    risk = written[alone].predict(written[alone].read_patients(genes))["risk"]
    np.testing.assert_allclose(risk, result.validation.models[alone].predict(genes), atol=1e-12)
