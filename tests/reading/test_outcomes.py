import numpy as np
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
