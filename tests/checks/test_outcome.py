import numpy as np
import pandas as pd
import pytest

import survsel as ss


@pytest.mark.parametrize(
    "status",
    [
        [1, 0, 1],
        [1.0, 0.0, 1.0],
        ["1.0e+00", "0", "\uff11"],
        [True, False, True],
        ["Dead", " alive", "DEAD"],
        ["1:DECEASED", "0:LIVING", "1:DECEASED"],
        ["1:Recurred/Progressed", "0:DiseaseFree", "1:Recurred/Progressed"],
        ["1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE", "1:DEAD WITH TUMOR"],
    ],
)
def test_plain_codings_are_read(status):
    assert ss.surv([0, 2, 2], status).tolist() == [(True, 0), (False, 2), (True, 2)]


@pytest.mark.parametrize(
    "status",
    [
        [2, 1, 2],
        ["0:Dead", "1:Alive", "1:Alive"],
        ["0: relapse", "1: no relapse", "1: no relapse"],
        ["0:tot", "1:lebt", "1:lebt"],
        ["relapse", "well", "well"],
        pd.Series([1, 0, 0], name="censored"),
        pd.Series([1, 0, 0], name="relapse_free"),
    ],
)
def test_unclear_codings_are_refused_until_the_event_is_named(status):
    with pytest.raises(ValueError, match="event_value"):
        ss.surv([1, 2, 3], status)
    assert ss.surv([1, 2, 3], status, event_value=status[0])["event"][:2].tolist() == [True, False]


@pytest.mark.parametrize(("time", "status"), [(-1, 1), (np.inf, 1), (np.nan, 1), (1, np.nan)])
def test_a_bad_time_or_status_names_the_sample(time, status):
    table = pd.DataFrame({"time": [1, time], "status": [1, status]}, index=["P1", "P2"])
    with pytest.raises(ValueError, match="samples P2"):
        ss.surv(table["time"], table["status"])


def test_a_plain_array_is_no_survival_outcome():
    with pytest.raises(ValueError, match=r"survsel\.surv"):
        ss.PenalizedCox().fit(np.eye(4), np.arange(4.0))


def test_with_three_values_each_needs_a_part():
    with pytest.raises(ss.RefusalError, match=r"each of 0, 2.*--censored"):
        ss.surv([1, 2, 3], [0, 1, 2], event_value=1)
    with pytest.raises(ss.RefusalError, match="each of 2"):
        ss.surv([1, 2, 3], [0, 1, 2], event_value=1, censored=0)
    for named in ({"event_value": 1, "censored": [0, 2]}, {"censored": "0,2"}):
        assert ss.surv([1, 2, 3], [0, 1, 2], **named)["event"].tolist() == [False, True, False]


def test_an_outcome_carries_its_designs():
    y = ss.surv([3, 4, 5], [1, 2, 0], entry=[0, 1, 2], strata=[1.0, 2.0, 1.0], competing=2)
    assert y.tolist() == [(True, 3, 0, "1", False), (False, 4, 1, "2", True), (False, 5, 2, "1", False)]
    assert y.dtype.names == ("event", "time", "entry", "stratum", "competing")
    flagged = ss.surv([3, 4, 5], [1, 0, 0], [0, 1, 2], ["1", " 2", 1], competing=[False, True, False])
    assert (flagged == y).all()


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"entry": [0, 4, 1]}, "Samples 1 enter at or after their exit"),
        ({"entry": [0, np.nan, 1]}, "entry is missing"),
        ({"entry": [0, 1]}, "time and entry must be two columns"),
        ({"strata": ["a", None, "b"]}, "stratum is missing for samples 1"),
        ({"competing": 7}, "No sample has the status 7"),
        ({"competing": 1, "event_value": 1}, "named as competing, and has another part"),
        ({"competing": [True, True, False]}, "both the event and a competing event"),
        ({"competing": np.array([0, 2, 0])}, "must name a status"),
    ],
)
def test_a_faulty_design_is_refused(design, message):
    with pytest.raises(ss.RefusalError, match=message):
        ss.surv([3, 4, 5], [1, 0, 0], **design)
