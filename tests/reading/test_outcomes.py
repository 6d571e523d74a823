import numpy as np
import pandas as pd
import pytest


def recode(study, no, yes):
    study.clinical["status"] = [no, yes] * 20


@pytest.mark.parametrize(
    "labels", [(0, 1), (0.0, 1.0), (False, True), ("0:LIVING", "1:DECEASED"), ("Alive", "DEAD")]
)
def test_plain_codings_are_read_and_shown(study, labels):
    recode(study, *labels)
    cohort = study.read()
    assert cohort.y["event"].tolist() == [False, True] * 20
    assert (
        f"In status, {labels[1]} is an event (20 samples) and {labels[0]} is censored (20 samples)."
        in cohort.notes
    )


@pytest.mark.parametrize("labels", [(1, 2), (2, 1), ("NED", "DOD"), ("no", "yes")])
def test_other_codings_are_refused_until_the_event_is_named(study, labels):
    recode(study, *labels)
    message = study.refusal()
    assert all(str(part) in message for part in (*labels, "--event-value"))
    assert study.read(event_value=labels[1]).y["event"].tolist() == [False, True] * 20


def test_a_third_value_is_refused_and_several_values_may_be_events(study):
    study.clinical.loc[0, "status"] = 2
    assert "0, 1, 2" in study.refusal()
    assert study.read(event_value=[1, 2]).y["event"].sum() == 21


@pytest.mark.parametrize("name", ["censored", "is_alive"])
def test_a_column_that_may_mark_the_censored_is_refused(study, name):
    study.clinical[name] = 1 - study.clinical["status"]
    assert "may mark the censored" in study.refusal(event=name)
    assert study.read(event=name, event_value=0).y["event"].tolist() == [False, True] * 20


def test_yes_is_the_event_in_a_column_named_for_it(study):
    study.clinical["Relapse"] = ["No", "Yes"] * 20
    assert study.read(event="relapse").y["event"].tolist() == [False, True] * 20


def test_patients_with_no_time_or_status_are_left_out_and_counted(study):
    study.clinical.loc[0, "status"] = study.clinical.loc[1, "months"] = ""
    cohort = study.read()
    assert cohort.X.index.tolist() == study.ids[2:]
    assert "Left out 1 sample with no status: P-00." in cohort.notes
    assert "Left out 1 sample with no months (1 of 20 events and 0 of 19 censored): P-01." in cohort.notes


@pytest.mark.parametrize("blank", [[0, 2, 4], [1, 3, 5], list(range(0, 40, 2))])
def test_time_that_is_blank_for_one_status_is_refused(study, blank):
    study.clinical.loc[blank, "months"] = ""
    assert "would bias the result" in study.refusal()


def test_time_that_is_blank_for_both_alike_is_accepted(study):
    study.clinical.loc[:7, "months"] = ""
    assert len(study.read().X) == 32


@pytest.mark.parametrize("time", [-0.5, "inf", "12 months", "2020-01-03"])
def test_an_impossible_time_is_refused_with_the_exclude_to_paste(study, time):
    study.clinical.loc[[3, 4], "months"] = time
    assert "--exclude P-03,P-04 " in study.refusal()
    assert len(study.read(exclude="P-03,P-04").X) == 38


def test_zero_and_tied_times_are_not_changed(study):
    study.clinical["months"] = times = [0, 0, 5, 5] * 10
    assert study.read().y["time"].tolist() == times


def test_no_events_or_one_class_is_refused_with_the_number_needed(study):
    recode(study, 0, 0)
    assert "At least 1 event" in study.refusal()
    assert "2 classes are needed" in study.refusal(response="status")


@pytest.mark.parametrize("labels", [(0, 1), ("RD", "pCR"), ("nCR", "pCR"), ("Non-responder", "Responder")])
def test_a_response_is_zero_or_one_with_its_mapping_noted(study, labels):
    recode(study, *labels)
    cohort = study.read(response="status")
    np.testing.assert_array_equal(cohort.y, np.array([0, 1] * 20), strict=True)
    assert f"{labels[1]} is class 1 (20 samples)" in "\n".join(cohort.notes)


@pytest.mark.parametrize("labels", [("A", "B"), (1, 2), (-1, 1)])
def test_an_unclear_response_is_refused_until_named(study, labels):
    recode(study, *labels)
    assert "--event-value" in study.refusal(response="status")
    assert study.read(response="status", event_value=labels[0]).y.tolist() == [1, 0] * 20


def test_the_outcome_must_be_named_once(study):
    assert "Name the outcome" in study.refusal(event=None)
    assert "Name the outcome" in study.refusal(response="status", time="months")
    assert "used twice" in study.refusal(covariates="months")


def test_a_response_whose_words_contradict_its_codes_is_refused(study):
    recode(study, "0:pCR", "1:RD")
    assert "--event-value" in study.refusal(response="status")
    assert study.read(response="status", event_value="pCR").y.tolist() == [1, 0] * 20


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("remarks", ["died of disease", "alive and well"]),
        ("Deceased?", ["yes", "no"]),
        ("still_alive", [0, 1]),
        ("date_of_death", ["2020-01-03", ""]),
    ],
)
def test_a_flag_that_another_column_shows_to_be_inverted_is_refused(study, name, cells):
    study.clinical[name] = cells * 20
    assert f"where {name} shows an event" in study.refusal()
    assert study.read(event_value=0).y["event"].tolist() == [True, False] * 20
    study.clinical[name] = cells[::-1] * 20
    assert study.read().y["event"].tolist() == [False, True] * 20


@pytest.mark.parametrize(("column", "code"), [("months", 999), ("months", -9), ("age", -99), ("age", 888)])
def test_a_code_for_unknown_is_refused_until_it_is_named(study, column, code):
    study.clinical.loc[[2, 3], column] = code
    assert f"--missing {code} " in study.refusal(covariates="age")
    cohort = study.read(covariates="age", missing=code)
    assert (len(cohort.X), cohort.X["age"].isna().sum()) == ((38, 0) if column == "months" else (40, 2))


def test_a_heap_of_999_days_is_a_code_but_a_single_one_is_a_time(study):
    study.clinical["months"] = 899 + 50 * np.arange(40)
    assert 999 in study.read().y["time"]
    study.clinical.loc[4:7, "months"] = 999
    assert "--missing none" in study.refusal()
    assert len(study.read(missing="none").X) == 40


def test_a_missing_status_of_9_does_not_blank_a_follow_up_of_9(study):
    study.clinical.loc[0, "status"] = study.clinical.loc[1, "months"] = 9
    assert study.read(missing=9).X.index.tolist() == study.ids[1:]


def test_a_code_for_unknown_in_the_expression_is_refused_until_it_is_named(study):
    study.expression.iloc[3, 4] = -999
    assert "--missing -999" in study.refusal()
    assert study.read(missing=-999).X.isna().sum().sum() == 1


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d%m%Y", "serial"])
def test_dates_are_no_times_but_two_give_the_days_between(study, form):
    days = 30 + 47 * np.arange(40)
    first = pd.Timestamp("2011-03-20") + pd.to_timedelta(np.arange(40) * 11 % 400, "D")
    for name, dates in (("seen", first), ("months", first + pd.to_timedelta(days, "D"))):
        serial = (dates - pd.Timestamp("1899-12-30")).days
        study.clinical[name] = serial if form == "serial" else dates.strftime(form)
    assert "--start" in study.refusal()
    assert study.read(start="seen").y["time"].tolist() == days.tolist()


def test_dates_whose_days_could_be_months_are_refused(study):
    study.clinical["seen"], study.clinical["months"] = "01/02/2010", "03/04/2012"
    assert "days cannot be told from months" in study.refusal(start="seen")
