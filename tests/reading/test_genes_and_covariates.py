import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sksurv.metrics import concordance_index_censored

from survsel import read_patients, surv
from survsel.cohort.values import separating


def test_genes_over_a_fifth_missing_are_left_out_and_the_rest_stay_missing(study):
    study.expression.iloc[:9, 0] = study.expression.iloc[:8, 1] = np.nan
    cohort = study.read()
    np.testing.assert_array_equal(cohort.X, study.expression.iloc[:, 1:])
    assert "Left out 1 gene over 20% missing: G0." in cohort.notes


def test_infinite_expression_is_refused_with_the_hint(study):
    study.expression.iloc[2, 3] = -np.inf
    message = study.refusal()
    assert all(part in message for part in ("G3 in P-02", "log(x + 1)"))


def test_counts_are_flagged_and_can_be_logged(study):
    assert not study.read().warnings
    study.expression = (2**study.expression).round()
    assert "--log2" in study.read().warnings[0]
    cohort = study.read(log2=True)
    np.testing.assert_array_equal(cohort.X, np.log2(study.expression + 1))
    assert not cohort.warnings
    study.expression -= 300
    assert "logged already" in study.refusal(log2=True)


def test_constant_repeated_and_date_like_genes_are_all_kept(study):
    study.expression["G4"], study.expression["G5"] = 1.0, study.expression["G6"]
    study.expression.columns = ["TP53", "TP53", "1-Mar", "1-Mar", *study.expression.columns[4:]]
    cohort = study.read()
    assert cohort.genes[:4] == ["TP53", "TP53 (2)", "1-Mar", "1-Mar (2)"]
    np.testing.assert_array_equal(cohort.X, study.expression)
    assert "into dates" in cohort.warnings[0]
    assert "TP53, TP53 (2)" in "\n".join(cohort.notes)


def test_clinical_columns_among_the_genes_cannot_leak_the_outcome(study):
    genes = study.expression.columns.tolist()
    study.expression["Months"], study.expression["age"] = study.clinical[["months", "age"]].to_numpy(float).T
    assert study.read().genes == genes
    both = study.save("both.csv", study.expression.assign(status=[0, 1] * 20))
    assert "two files" in study.refusal(both, both)


def test_a_gene_that_separates_the_outcome_is_flagged_and_kept(study):
    study.expression["G2"] += 9 * study.clinical["status"].to_numpy(float)
    cohort = study.read(response="status")
    assert "perfectly by G2." in cohort.warnings[0]
    assert "G2" in cohort.genes


@given(st.integers(0, 1000))
def test_separation_is_a_concordance_of_zero_or_one(seed):
    rng = np.random.default_rng(seed)
    y, matrix = surv([0, *rng.integers(1, 4, 4)], [1, *rng.integers(0, 2, 4)]), rng.normal(size=(5, 30))
    concordance = [concordance_index_censored(y["event"], y["time"], gene)[0] for gene in matrix.T]
    assert separating(matrix, y).tolist() == np.flatnonzero(np.isin(concordance, (0, 1))).tolist()


def test_the_commonest_level_is_the_reference_and_rare_ones_are_flagged(study):
    study.clinical.loc[0, "stage"] = "I"
    cohort = study.read(covariates=["stage"])
    assert cohort.encoding == [{"name": "stage", "levels": ["II", "III", "Ré", "I"]}]
    assert cohort.X["stage=III"].tolist() == (study.clinical["stage"] == "III").tolist()
    assert "stage=I is rare (1 sample, 0 events)" in cohort.warnings[0]


def test_stray_text_in_a_number_is_refused_by_name(study):
    study.clinical.loc[6, "age"] = ">89"
    assert "age is a number, but holds '>89' for samples P-06" in study.refusal(covariates="age")


def test_numeric_codes_are_numbers_unless_called_categorical(study):
    study.clinical["site"] = [1, 2, 2, 3] * 10
    assert study.read(covariates="site").covariates == ["site"]
    assert study.read(covariates="site", categorical="site").covariates == ["site=1", "site=3"]


def test_collinear_constant_and_id_like_covariates_are_refused_by_name(study):
    study.clinical = study.clinical.assign(born=2020 - study.clinical["age"], sex="F")
    assert "The covariates age, born are collinear" in study.refusal(covariates="age,stage,born")
    assert "sex is F for every sample" in study.refusal(covariates="sex")
    assert "sample is text with 40 values" in study.refusal(covariates="sample")


@pytest.mark.parametrize("patients", [1, 40])
@pytest.mark.parametrize("genes_in_rows", [False, True])
def test_new_patients_need_no_clinical_file_and_genes_are_matched_by_name(study, genes_in_rows, patients):
    new = study.expression.iloc[:patients, ::-1].rename(columns={"G3": "HLA.E"})
    path = study.save("new.csv", new.T if genes_in_rows else new)
    cohort = read_patients(path, genes=["HLA-E", "G7"])
    assert cohort.X.index.tolist() == study.ids[:patients]
    np.testing.assert_array_equal(cohort.X, new[["HLA.E", "G7"]])
    with pytest.raises(ValueError, match=r"lacks 1 gene .*ESR1.*--gene-map"):
        read_patients(path, genes=["G7", "ESR1"])


def test_a_stored_encoding_gives_the_training_columns(study):
    trained = study.read(covariates="age,stage")
    stored = {"genes": ["G1"], "encoding": json.loads(json.dumps(trained.encoding))}
    columns, expression = [*trained.covariates, "G1"], study.folder / "expression.csv"
    pd.testing.assert_frame_equal(study.read(**stored).X, trained.X[columns])
    new = study.clinical.loc[[2, 4], ["sample", "age", "stage"]].assign(stage=["IV", "iii"])
    cohort = read_patients(expression, new.rename(columns=str.upper), **stored)
    assert cohort.X[["stage=III", "stage=Ré"]].to_numpy().tolist() == [[0, 0], [1, 0]]
    assert "IV for 1 sample (P-02)" in cohort.warnings[0]
    with pytest.raises(ValueError, match="coded another way"):
        read_patients(expression, study.clinical.assign(stage=2), **stored)
    with pytest.raises(ValueError, match="age, stage are needed"):
        read_patients(expression, **stored)


@pytest.mark.parametrize("header", ["ID\tGene Symbol\n", ""])
def test_a_gene_map_averages_each_genes_probes(study, header):
    gene_map = study.folder / "map.tsv"
    gene_map.write_text(header + "G0\tESR1\nG5\tESR1\nG1\tTP53\nG2\tA /// B\nG3\t---\n")
    study.expression.iloc[0, 0] = np.nan
    expected = np.c_[study.expression[["G0", "G5"]].mean(axis=1), study.expression["G1"]]
    cohort = study.read(gene_map=gene_map)
    assert cohort.genes == ["ESR1", "TP53"]
    np.testing.assert_allclose(cohort.X, expected)
    assert "is their mean" in "\n".join(cohort.notes)
    new = read_patients(study.folder / "expression.csv", genes=["ESR1", "TP53"], gene_map=gene_map)
    np.testing.assert_allclose(new.X, expected)


@pytest.mark.parametrize("genes_in_rows", [False, True])
def test_genes_in_keeps_the_genes_of_both_files(study, genes_in_rows):
    other = study.expression[["G9", "G2"]].assign(ESR1=1.0)
    assert study.read(genes_in=study.save("o.csv", other.T if genes_in_rows else other)).genes == ["G2", "G9"]


def test_an_empty_signature_still_finds_its_patients(study):
    cohort = read_patients(study.save("e.csv", study.expression), study.clinical, genes=[])
    assert (cohort.X.index.tolist(), cohort.genes) == (study.ids, [])


@pytest.mark.parametrize("name", ["Total", ""])
def test_a_row_of_totals_or_units_is_not_a_new_patient(study, name):
    table = study.expression.astype(object)
    table.loc[name] = table.sum() if name else "-"
    cohort = read_patients(study.save("e.csv", table), genes=["G1"])
    assert cohort.X.index.tolist() == study.ids
    assert "Left out 1 sample with no id, or named like a total" in "\n".join(cohort.notes)


def test_a_gene_map_with_no_ids_says_so(study):
    gene_map = pd.DataFrame({"probe": "", "symbol": ["ESR1", "TP53"]})
    assert "Its ids are blank" in study.refusal(gene_map=study.save("m.csv", gene_map, index=False))
