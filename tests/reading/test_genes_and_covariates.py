import json

import numpy as np
import pandas as pd
import pytest

from survsel import read_patients


def test_genes_over_a_fifth_missing_are_left_out_and_the_rest_stay_missing(study):
    study.expression.iloc[:9, 0] = study.expression.iloc[:8, 1] = np.nan
    cohort = study.read()
    np.testing.assert_array_equal(cohort.X, study.expression.iloc[:, 1:])
    assert "Left out 1 gene over 20% missing: G0." in cohort.notes


def test_infinite_expression_is_refused_with_the_hint(study):
    study.expression.iloc[2, 3] = -np.inf
    message = study.refusal()
    assert all(part in message for part in ("G3 in P-02", "log(x + 1)"))


def test_a_repeated_gene_is_its_mean_and_constant_and_date_like_genes_are_kept(study):
    study.expression["G4"], study.expression["G5"] = 1.0, study.expression["G6"]
    study.expression.columns = ["TP53", "1-Mar", "TP53", *study.expression.columns[3:]]
    cohort = study.read()
    assert cohort.genes[:5] == ["TP53", "1-Mar", "G3", "G4", "G5"]
    np.testing.assert_allclose(cohort.X["TP53"], study.expression["TP53"].mean(axis=1))
    assert "into dates" in cohort.warnings[0]
    assert "the mean of its values: TP53" in "\n".join(cohort.notes)


def test_clinical_columns_among_the_genes_cannot_leak_the_outcome(study):
    genes = study.expression.columns.tolist()
    study.expression["Months"], study.expression["age"] = study.clinical[["months", "age"]].to_numpy(float).T
    assert study.read().genes == genes
    both = study.save("both.csv", study.expression.assign(status=[0, 1] * 20))
    assert study.read(both, both).genes == genes


def test_a_gene_that_separates_the_outcome_is_flagged_and_kept(study):
    study.expression["G2"] += 9 * study.clinical["status"].to_numpy(float)
    cohort = study.read(response="status")
    assert "perfectly by G2." in cohort.warnings[0]
    assert "G2" in cohort.genes


def test_the_commonest_level_is_the_reference_and_rare_ones_are_flagged(study):
    study.clinical.loc[0, "stage"] = "I"
    cohort = study.read(covariates=["stage"])
    assert cohort.encoding == [{"name": "stage", "levels": ["II", "III", "Ré", "I"]}]
    assert cohort.X["stage=III"].tolist() == (study.clinical["stage"] == "III").tolist()
    assert "stage=I is rare (1 sample, 0 events)" in cohort.warnings[0]


def test_stray_text_in_a_number_is_refused_by_name(study):
    study.clinical.loc[6, "age"] = ">89"
    assert "age is a number, but holds '>89' for samples P-06" in study.refusal(covariates="age")


@pytest.mark.parametrize(
    ("values", "options", "columns"),
    [
        ([1, 2, 2, 3], {}, ["site=1", "site=3"]),
        ([1.0, 2.0, 2.0, 3.0], {}, ["site=1", "site=3"]),
        ([1, 2, 2, 3], {"numeric": "site"}, ["site"]),
        ([1, 2], {}, ["site"]),
        ([1, 2, 2.5], {}, ["site"]),
        (range(7), {}, ["site"]),
        ([1, 2], {"categorical": "site"}, ["site=2"]),
    ],
)
def test_three_to_six_whole_numbers_are_codes_unless_called_numeric(study, values, options, columns):
    study.clinical["site"] = np.resize(values, 40)
    cohort = study.read(covariates="site", **options)
    assert cohort.covariates == columns
    assert any("--numeric site" in line for line in cohort.notes) == (len(columns) == 2)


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
    np.testing.assert_array_equal(cohort.X[["stage=III", "stage=Ré"]], [[np.nan, np.nan], [1, 0]])
    assert "P-02 cannot be scored: STAGE is IV" in cohort.warnings[0]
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


def test_every_file_in_genes_in_counts(study):
    files = [study.save(f"{k}.csv", study.expression.iloc[:, k : k + 4]) for k in (0, 2)]
    assert study.read(genes_in=files).genes == ["G2", "G3"]


def platform(**columns):
    return pd.DataFrame({"ID": [f"G{at}" for at in range(12)], **columns})


SYMBOLS = [f"ABC{at}" for at in range(12)]
ACCESSIONS = [f"NM_0001{at:02}" for at in range(12)]


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (platform(GB_ACC=ACCESSIONS, ILMN_Gene=SYMBOLS, Control="FALSE"), "ILMN_Gene"),
        (platform(GENE_NAME="a kinase, putative", GENE_SYMBOL=SYMBOLS), "GENE_SYMBOL"),
        (platform(GENE=range(12), Approved_symbol=SYMBOLS), "Approved_symbol"),
        (platform(notes=[f"NM_1 // {s} // x /// NM_2 // {s} // y" for s in SYMBOLS]), "notes"),
    ],
)
def test_a_gene_maps_symbols_are_found_by_their_look_and_their_column_is_named(study, table, column):
    cohort = study.read(gene_map=table)
    assert cohort.genes == SYMBOLS
    assert f"from the column {column} " in "\n".join(cohort.notes)


@pytest.mark.parametrize("table", [platform(GB_ACC=ACCESSIONS, GENE=range(12)), platform(GENE=range(12))])
def test_a_gene_map_without_symbols_is_refused_until_a_column_is_named(study, table):
    assert "--gene-map-column" in study.refusal(gene_map=table)
    assert study.read(gene_map=table, gene_map_column="gene").genes == list(map(str, range(12)))
