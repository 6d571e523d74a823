import numpy as np
import pandas as pd
import pytest

from survsel.cohort.matrix import sketch
from survsel.cohort.profiles import neighbours
from survsel.papers.cohorts import SURVSET, load_survset


def test_samples_are_joined_by_id_and_the_unmatched_are_reported(study):
    months = study.clinical.set_index("sample")["months"]
    study.clinical = study.clinical.drop(0).sample(frac=1, random_state=0)
    study.expression = study.expression.drop("P-39")
    cohort = study.read()
    assert cohort.y["time"].tolist() == months[1:39].tolist()
    assert "Left out 1 sample with no clinical row: P-00." in cohort.notes
    assert "Left out 1 row of clinical.csv with no expression: P-39." in cohort.notes


def test_row_numbers_in_both_files_do_not_join_by_position(study):
    months = study.clinical["months"].tolist()
    clinical = study.save("c.csv", study.clinical[::-1].reset_index(drop=True))
    assert (
        study.read(study.save("e.csv", study.expression.reset_index()), clinical).y["time"].tolist() == months
    )


def test_two_columns_that_match_differently_need_the_id_named(study):
    study.clinical.insert(0, "partner", study.ids[::-1])
    assert "partner, sample all match" in study.refusal()
    assert study.read(id="sample").y["time"].tolist() == study.clinical["months"].tolist()


def test_files_with_no_id_in_common_show_examples_of_both(study):
    study.clinical["sample"] = [f"case{at}" for at in range(40)]
    message = study.refusal()
    assert all(part in message for part in ("P-00", "case0", "--id"))


def test_a_patient_table_joins_through_the_sample_table(study):
    patients = study.clinical.assign(sample=[f"case{at}" for at in range(40)]).rename(
        columns={"sample": "PATIENT"}
    )
    links = pd.DataFrame({"PATIENT": patients["PATIENT"], "array": study.ids})
    files = study.save("p.csv", patients[::-1], index=False), study.save("s.csv", links, index=False)
    assert study.read(None, *files).y["time"].tolist() == study.clinical["months"].tolist()


@pytest.mark.parametrize(
    ("ours", "theirs"), [("P.{}", "P-{}"), ("X1A{}", "1A{}"), ("0{}", "{}"), ("p{}", "P{}")]
)
def test_altered_ids_are_joined_and_reported(study, ours, theirs):
    study.rename(*([pattern.format(at) for at in range(100, 140)] for pattern in (ours, theirs)))
    assert "Matched 40 ids that the files write differently" in study.notes()


def test_an_altered_id_that_could_be_two_patients_is_not_joined(study):
    study.rename(["A.1", "B", *study.ids[2:]], ["A-1", "A_1", *study.ids[2:]])
    assert study.read().X.index.tolist() == study.ids[2:]


def test_tcga_barcodes_keep_the_primary_tumour(study):
    patients = [f"TCGA-AB-{at:04}" for at in range(40)]
    extra = [f"{patients[2]}-06A", f"{patients[3]}-11A"]
    study.rename(extra + [f"{patient}-01A-11R".replace("-", ".") for patient in patients[2:]], patients)
    cohort = study.read()
    assert cohort.y["time"].tolist() == study.clinical["months"][2:].tolist()
    assert all(sum(name in line and "Left out" in line for line in cohort.notes) == 1 for name in extra)


def test_two_samples_of_a_patient_are_refused_until_settled(study):
    study.clinical["Patient ID"] = ["a", "a", *range(38)]
    study.clinical["visit"] = [1, 2] + [1] * 38
    assert "--exclude P-01" in study.refusal()
    assert "P-01" not in study.read(exclude="P-01").X.index
    assert len(study.read(where="visit=1").X) == len(study.read(where={"visit": 1}).X) == 39
    assert len(study.read(exclude=["a"]).X) == 38


def test_normal_tissue_is_refused_until_settled(study):
    study.clinical["tissue"] = ["adjacent normal"] * 4 + ["Tumour"] * 36
    assert "--where tissue=Tumour " in study.refusal()
    assert len(study.read(where="tissue=tumour").X) == 36


def test_repeated_clinical_rows_must_agree(study):
    study.clinical = pd.concat([study.clinical.assign(visit=1), study.clinical[:1].assign(visit=2, age=99)])
    assert "several rows for P-00" in study.notes()
    assert "P-00 have several clinical rows that disagree on age" in study.refusal(covariates="age")
    assert study.read(covariates="age", where="visit=1").X["age"].max() < 99


def test_a_sample_twice_in_the_expression_is_refused(study):
    study.expression.index = ["P-01", *study.ids[1:]]
    assert "P-01 more than once" in study.refusal()
    assert len(study.read(exclude="P-01").X) == 38


def test_a_mistyped_exclude_or_where_is_refused(study):
    assert "No sample has the id Q-1" in study.refusal(exclude="Q-1")
    assert "Its values are II" in study.refusal(where="stage=IV")


def test_technical_replicates_are_refused_until_settled(wide_study):
    noise = np.random.default_rng(0).normal(0.5, 0.3, 400)
    wide_study.expression.iloc[7] = wide_study.expression.iloc[2] + noise
    assert "P-02 = P-07" in wide_study.refusal()
    assert not wide_study.read(exclude="P-07").warnings
    assert "P-02 = P-07" in wide_study.read(allow_similar=True).warnings[0]


@pytest.mark.parametrize("name", SURVSET)
def test_real_patients_are_not_taken_for_replicates_but_a_noisy_copy_is(name):
    cohort = load_survset(name).cohort
    profiles = sketch(cohort.X[cohort.genes].to_numpy())
    assert neighbours(profiles).replicates == []
    copy = profiles[5] + np.random.default_rng(0).normal(0, 0.25 * profiles.std(0))
    assert neighbours(np.vstack([profiles, copy])).replicates == [(5, len(profiles))]


@pytest.mark.parametrize("genes", [2, 5, 30, 150])
def test_many_samples_with_few_genes_are_not_replicates_by_chance(genes):
    assert neighbours(np.random.default_rng(0).normal(size=(1000, genes))).replicates == []


def test_a_second_clinical_table_is_not_joined_by_its_row_numbers(study):
    strangers = study.clinical[["sample", "months", "status"]].assign(
        sample=lambda table: "Q" + table["sample"]
    )
    files = study.save("a.csv", study.clinical[["sample", "age"]]), study.save("b.csv", strangers)
    assert "b.csv" in study.refusal(None, *files)


def test_geoquerys_column_names_are_guarded_too(study):
    study.clinical["tissue:ch1"] = ["adjacent_normal", *["tumour"] * (len(study.ids) - 1)]
    assert "--where" in study.refusal()


def test_probe_numbers_beside_a_text_column_stay_the_gene_names(study):
    genes = study.expression.T.set_axis(range(8126931, 8126931 + study.expression.shape[1]))
    genes.insert(0, "description", "kinase, putative")
    assert study.read(study.save("x.csv", genes)).genes[0] == "8126931"


def test_a_comma_in_a_label_does_not_make_points_into_thousands(study):
    genes = (study.expression.T.abs() + 1).round(3)
    labelled = genes.assign(description="kinase, putative")
    cohort = study.read(study.save("x.csv", labelled, sep=";", float_format="%.3f"))
    np.testing.assert_allclose(cohort.X, genes.T)


def test_aliquots_are_joined_to_their_vials(study):
    vials = [f"TCGA-AB-{at // 2:04}-01{'AB'[at % 2]}" for at in range(40)]
    study.clinical["status"] = 1
    study.rename([f"{vial}-11R-A123-07" for vial in vials], vials)
    assert study.read().y["time"].tolist() == study.clinical["months"][::2].tolist()
