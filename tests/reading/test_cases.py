"""The files in tests/cases, each with its right reading."""

import re
from pathlib import Path

import numpy as np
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
