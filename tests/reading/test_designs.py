"""Reading entry times, strata, competing events and pooled studies."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survsel import read_cohort

CASE = Path(__file__).parents[1] / "cases/delayed-entry"
SITES = np.repeat(["north", "south"], 20)


def test_entry_times_are_read():
    cohort = read_cohort(CASE / "expr.tsv", CASE / "clinical.csv", entry="entry", time="exit", event="died")
    assert (len(cohort.y), cohort.y["event"].sum()) == (40, 22)
    assert_array_equal(cohort.y["entry"], pd.read_csv(CASE / "clinical.csv")["entry"])


def test_an_entry_at_the_exit_is_refused_by_its_id(study):
    study.clinical["joined"] = [0.0, study.clinical["months"][1], *[0.5] * 38]
    assert "--exclude P-01" in study.refusal(entry="joined")
    assert len(study.read(entry="joined", exclude="P-01").y) == 39


def test_entry_dates_count_from_the_start(study):
    start = pd.Timestamp("2010-01-13") + pd.to_timedelta(np.arange(40), "D")
    dates = {"diagnosed": start, "sequenced": start + pd.Timedelta(days=30), "seen": start.shift(400, "D")}
    study.clinical = study.clinical.assign(**dates)
    y = study.read(time="seen", start="diagnosed", entry="sequenced").y
    assert (set(y["entry"]), set(y["time"])) == ({30}, {400})


def test_a_competing_status_is_neither_event_nor_censored(study):
    study.clinical["status"] = np.resize(["alive", "cancer", "other cause"], 40)
    assert "--competing" in study.refusal(event_value="cancer")
    cohort = study.read(event_value="cancer", competing="Other cause")
    assert_array_equal(cohort.y["competing"], study.clinical["status"] == "other cause")
    assert_array_equal(cohort.y["event"], study.clinical["status"] == "cancer")
    assert "other cause is a competing event (13 samples)" in "".join(cohort.notes)


def test_strata_are_spelt_alike_and_split_each_study(study):
    study.clinical["site"] = [np.nan, "North ", *SITES[2:]]
    cohort = study.read(strata="stage", study="site")
    assert cohort.exclusions == {"with no site": 1}
    assert set(cohort.study) == {"north", "south"}
    assert_array_equal(cohort.strata, study.clinical["stage"][1:])
    assert cohort.y["stratum"][0] == "north | II"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strata": "age"}, "nobody to be compared with"),
        ({"strata": "stage", "covariates": "stage"}, "used twice"),
        ({"study": "site", "covariates": "country"}, "does not vary within any study"),
        ({"study": "stage"}, "at least 10 patients, and III has 8"),
        ({"response": "status", "strata": "site"}, "is for a survival outcome"),
    ],
)
def test_designs_that_cannot_work_are_refused(study, options, message):
    study.clinical = study.clinical.assign(site=SITES, country=np.repeat(["NO", "IT"], 20))
    assert message in study.refusal(**options)


def test_a_covariate_that_one_study_lacks_is_warned_of(study):
    study.clinical = study.clinical.assign(site=SITES, age=study.clinical["age"][:20])
    assert "age is missing throughout south" in study.read(study="site", covariates="age").warnings[0]


def test_studies_in_other_units_of_time_are_refused(study):
    study.clinical["site"] = SITES
    study.clinical.loc[20:, "months"] *= 30
    assert "units seem to differ" in study.refusal(study="site")
    assert len(study.read(study="site", time_unit="months").y) == 40


def test_each_study_is_logged_and_scaled_on_its_own(wide_study):
    study, logs = wide_study, wide_study.expression + np.linspace(-3, 3, 400)
    study.clinical["site"] = SITES
    study.expression = pd.concat([logs[:20], 2 ** logs[20:] - 1])
    by_site = logs.groupby(SITES)
    assert_allclose(
        study.read(study="site").X, (logs - by_site.transform("mean")) / by_site.transform("std", ddof=0)
    )


@pytest.mark.parametrize("layout", ["one clinical table", "one each", "single tables"])
def test_several_files_give_what_one_file_with_a_study_column_does(study, layout):
    genes, clinical = study.expression, study.clinical.set_index("sample")[["months", "status", "age"]]
    parts = [genes[:20].drop(columns="G1"), genes[20:].iloc[:, :0:-1].rename(columns=str.lower)]
    tables = [clinical[:20], clinical[20:].rename(columns=str.title)]
    if layout == "single tables":
        files, tables = [table.join(part) for table, part in zip(tables, parts, strict=True)], []
    else:
        files, tables = [parts[0].T, parts[1]], tables if layout == "one each" else [clinical]
    paths = [study.save(f"{name}.csv", file) for name, file in zip(("north", "south"), files, strict=True)]
    pooled = read_cohort(paths, *tables, time="months", event="status", covariates="age")
    study.clinical["site"] = SITES
    whole = study.read(study="site", covariates="age")
    pd.testing.assert_frame_equal(pooled.X, whole.X.drop(columns=["G0", "G1"]))
    assert_array_equal(pooled.y, whole.y)


def test_probes_of_one_file_are_averaged_before_it_is_pooled(study):
    first, second = study.expression[:20], study.expression[20:]
    probes = pd.concat([(second - 1).add_suffix("_a"), (second + 1).add_suffix("_b")], axis=1)
    gene_map = pd.DataFrame({"probe": probes.columns, "symbol": [*second, *second]})
    pooled = study.read({"a": first, "b": probes}, gene_map=gene_map)
    assert_allclose(pooled.X, study.read({"a": first, "b": second}).X)


def test_files_that_share_a_sample_or_no_gene_are_refused(study):
    genes = study.expression
    assert "P-20 are in more than one" in study.refusal([genes[:21], genes[20:]])
    assert "none of the genes" in study.refusal([genes[:20], genes[20:].add_prefix("X")])


def test_a_patient_in_two_studies_is_found(wide_study):
    study = wide_study
    study.expression.iloc[30] = study.expression.iloc[3]
    study.expression.iloc[20:] += np.random.default_rng(0).normal(0, 3, 400)
    study.clinical["site"] = SITES
    assert "P-03 = P-30" in study.refusal(study="site")


@pytest.fixture
def two_series(wide_study):
    wide_study.expression.iloc[20:] += np.random.default_rng(0).normal(0, 2, 400)
    wide_study.clinical["origin"] = SITES
    return wide_study


def test_a_batch_that_goes_with_the_outcome_is_refused_until_named(two_series):
    two_series.clinical.loc[20:, "months"] /= 4
    assert "--study origin" in two_series.refusal()
    two_series.clinical["copy"] = SITES
    for options in ({"study": "origin"}, {"covariates": "origin"}, {"strata": "origin"}):
        assert not two_series.read(**options).warnings
    assert "seem to predict" in two_series.read(allow_batch=True).warnings[0]


def test_a_batch_that_does_not_go_with_the_outcome_is_only_warned_of(two_series):
    assert "hardly differs" in two_series.read().warnings[0]


def test_a_cut_through_a_programme_that_all_genes_follow_is_no_batch(wide_study):
    programme = np.random.default_rng(0).normal(size=40)
    wide_study.expression = wide_study.expression.add(2 * programme, axis=0)
    wide_study.clinical = wide_study.clinical.assign(
        months=np.exp(3 - programme), grade=1 * (programme > 0.5)
    )
    wide_study.expression *= np.resize([1, -1], 400)
    assert not wide_study.read().warnings


@pytest.mark.skipif("SURVSEL_TEST_DATA" not in os.environ, reason="SURVSEL_TEST_DATA is not set")
def test_er_status_is_no_batch():
    folder = Path(os.environ["SURVSEL_TEST_DATA"], "cohorts/breast")
    cohort = read_cohort(folder / "expression.csv.gz", folder / "clinical.csv", response="response")
    assert not cohort.warnings
