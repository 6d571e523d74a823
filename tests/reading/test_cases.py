"""The files in tests/cases, each with its right reading."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survsel as ss

CASES = Path(__file__).parents[1] / "cases"


def read(case, **options):
    (expression,) = (CASES / case).glob("expr.*")
    return ss.read_cohort(
        expression, CASES / case / "clinical.csv", **{"time": "days", "event": "died"} | options
    )


def sizes(cohort):
    return len(cohort.y), cohort.y["event"].sum()


@pytest.mark.parametrize(
    ("case", "left_out"),
    [("outcome-among-genes", "futime, fustat"), ("gct-metadata-rows", "Age, Purity, Deceased")],
)
def test_what_is_no_gene_is_left_out_and_named(case, left_out):
    cohort = read(case)
    assert (sizes(cohort), cohort.genes) == ((40, 22), [f"GN{number}" for number in range(1, 13)])
    assert left_out in "\n".join(cohort.notes)


@pytest.mark.parametrize(
    ("case", "events", "kept"),
    [("repeated-patient-unnoticed", 10, "SP9[01]."), ("exclude-advice-drops-primary", 12, ".*-TP")],
)
def test_a_repeated_patient_is_refused_and_the_advice_keeps_the_primary(case, events, kept):
    with pytest.raises(ss.RefusalError, match="both sides of a split") as refusal:
        read(case)
    cohort = read(case, exclude=re.search(r"--exclude (\S+)", str(refusal.value))[1])
    assert sizes(cohort) == (20, events)
    assert cohort.X.index.str.fullmatch(kept).all()


@pytest.mark.parametrize(
    ("case", "options", "advice", "remedy", "expected"),
    [
        ("label-contradicts-code", {"event": "status"}, "--event-value", {"event_value": "dead"}, (40, 22)),
        (
            "survival-flag-inverted",
            {"event": "overall_survival"},
            "--event-value",
            {"event_value": 0},
            (40, 22),
        ),
        (
            "third-status-censored",
            {"event": "status", "event_value": 2},
            "--missing",
            {"missing": 9},
            (34, 18),
        ),
        (
            "numeric-missing-code",
            {"time": "followup", "covariates": "age"},
            "--missing 999,99999",
            {"missing": "999,99999"},
            (37, 19),
        ),
        (
            "date-number-as-time",
            {"time": "date_of_last_contact"},
            "--start",
            {"start": "date_of_diagnosis"},
            (40, 22),
        ),
    ],
)
def test_an_outcome_that_would_be_misread_is_refused_until_settled(case, options, advice, remedy, expected):
    with pytest.raises(ss.RefusalError, match=advice):
        read(case, **options)
    cohort = read(case, **options, **remedy)
    assert sizes(cohort) == expected
    assert cohort.y["time"].max() < 2500
    assert cohort.X.isna().sum().sum() == (3 if "covariates" in options else 0)


def test_a_repeated_symbol_gives_the_same_risks_in_any_order():
    cohort = read("duplicate-symbol-order")
    signature = ss.Signature.from_model(ss.PenalizedCox(lam=0).fit(cohort.X, cohort.y), cohort)
    resorted = signature.read_patients(CASES / "duplicate-symbol-order/resorted.tsv")
    np.testing.assert_allclose(signature.predict(resorted)["risk"], signature.predict(cohort)["risk"])


@pytest.mark.parametrize(
    ("case", "column", "n_genes"),
    [("gene-map-assignment", "gene_assignment", 4), ("gene-map-entrez-first", "GENE_SYMBOL", 12)],
)
def test_a_platform_table_gives_its_symbols(case, column, n_genes):
    cohort = read(case, gene_map=CASES / case / "platform.txt")
    assert cohort.genes == [f"GN{number + 1}" for number in range(n_genes)]
    assert f"column {column} " in "\n".join(cohort.notes)


def test_nearly_silent_genes_do_not_make_patients_replicates():
    cohort = read("similar-false-alarm")
    assert (sizes(cohort), cohort.warnings) == ((40, 22), [])


@pytest.mark.parametrize(
    ("case", "files", "options", "total_time"),
    [
        (
            "two-time-columns",
            "expr.tsv clinical.tsv",
            {"time": "days_to_death,days_to_last_follow_up", "event": "vital_status"},
            51_713,
        ),
        ("single-table", "cohort.txt", {"time": "futime", "event": "fustat"}, None),
        ("single-table", "cohort.txt cohort.txt", {"time": "futime", "event": "fustat"}, None),
        (
            "dates-instead-of-time",
            "expr.tsv clinical.csv",
            {"start": "diagnosis_date", "time": "last_contact_date"},
            58_233,
        ),
        ("time-with-unit", "expr.tsv clinical.csv", {}, 53_611),
        ("statistics-package-files", "expr.tsv clinical.sav", {}, None),
        ("statistics-package-files", "expr.tsv clinical.dta", {}, None),
        ("statistics-package-files", "expr.tsv clinical.rds", {}, None),
        ("unknow-marker", "expr.tsv clinical.csv", {"covariates": "age,stage"}, None),
        ("second-header-row", "expr.txt clinical.csv", {}, None),
        ("transposed-clinical", "expr.tsv clinical.txt", {}, None),
        ("geo-bang-header", "expr.tsv time.txt", {"time": "futime", "event": "fustat"}, None),
        (
            "geo-packed-characteristics",
            "series_matrix.txt series_matrix.txt",
            {"time": "RFS_Days", "event": "Relapse"},
            None,
        ),
        ("key-value-cells", "expr.tsv pdata.csv", {"time": "followup_days", "event": "death"}, None),
        ("xena-sample-and-patient", "expr.tsv survival.tsv", {"time": "OS.time", "event": "OS"}, None),
        ("target-barcodes", "expr.tsv clinical.csv", {}, None),
        ("bam-path-ids", "counts.txt clinical.csv", {}, None),
    ],
)
def test_an_ordinary_layout_is_read(case, files, options, total_time):
    paths = (CASES / case / name for name in files.split())
    cohort = ss.read_cohort(*paths, **{"time": "days", "event": "died"} | options)
    assert (sizes(cohort), len(cohort.genes)) == ((40, 22), 12)
    assert total_time in (None, cohort.y["time"].sum())
    if "covariates" in options:
        assert cohort.clinical[["age", "stage"]].isna().sum().tolist() == [3, 6]


def test_ensembl_ids_match_whatever_their_version():
    cohort = read("ensembl-versions")
    new = ss.read_patients(CASES / "ensembl-versions/new.tsv", genes=cohort.genes)
    np.testing.assert_array_equal(new.X, cohort.X)
    assert len(read("ensembl-versions", gene_map=CASES / "ensembl-versions/map.tsv").genes) == 12


def test_swapped_columns_and_a_second_matrix_are_refused_as_such():
    with pytest.raises(ss.RefusalError, match="swapped"):
        read("time-and-event-swapped", time="OS", event="OS.time")
    genes, clinical = (CASES / "time-with-unit" / name for name in ("expr.tsv", "clinical.csv"))
    with pytest.raises(ss.RefusalError, match="second matrix"):
        ss.read_cohort(genes, genes, clinical, time="days", event="died")


def test_a_time_to_death_of_someone_alive_is_named():
    folder = CASES / "two-time-columns"
    clinical = pd.read_csv(folder / "clinical.tsv", sep="\t")
    clinical.loc[clinical["case_submitter_id"] == "TCGA-Z9-Q000", "vital_status"] = "Alive"
    with pytest.raises(ss.RefusalError, match="TCGA-Z9-Q000-01A have a days_to_death, but no event"):
        ss.read_cohort(
            folder / "expr.tsv",
            clinical,
            time=["days_to_death", "days_to_last_follow_up"],
            event="vital_status",
        )


def test_in_a_single_table_other_clinical_columns_are_no_genes_and_covariates_serve_new_patients():
    table = pd.read_csv(CASES / "single-table/cohort.txt", sep="\t")
    extra = table.assign(
        age=np.arange(40, 80), relapse=[0, 1] * 20, years=table["futime"] / 365, sex=["F", "M"] * 20
    )
    extra.loc[40] = extra.sum(numeric_only=True).to_dict() | {"id": "Total"}
    cohort = ss.read_cohort(extra, time="futime", event="fustat", covariates="age")
    assert (cohort.covariates, cohort.genes) == (["age"], list(table.columns[3:]))
    new = ss.read_patients(extra[:1], genes=cohort.genes, encoding=cohort.encoding)
    np.testing.assert_array_equal(new.X, cohort.X[:1])


def test_a_soft_platform_file_with_a_long_preamble_is_a_gene_map(tmp_path):
    table = (CASES / "gene-map-entrez-first/platform.txt").read_text()
    preamble = "^PLATFORM = GPL1\n" + '!Platform_sample_id = GSM1, 5" long\n' * 500 + "#ID = probe\n"
    (tmp_path / "p.soft").write_text(
        f"{preamble}!platform_table_begin\n{table}!platform_table_end\n^SAMPLE = GSM1\n"
    )
    assert len(read("gene-map-entrez-first", gene_map=tmp_path / "p.soft").genes) == 12
