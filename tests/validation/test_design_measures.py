"""The measures under strata, delayed entry and competing events, against R and against brute force."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from survsel import surv
from survsel.validation.calibration import calibration
from survsel.validation.incidence import incidence_curve, observed_risk
from survsel.validation.metrics import auc_curve, brier_curve, concordance, status_at

R = json.loads((Path(__file__).parents[1] / "reference/design_measures.json").read_text())
COHORT, TIMES, PROBABILITY = pd.DataFrame(R["cohort"]), R["times"], np.array(R["probability"])
DESIGNS = {"strata": COHORT["stratum"], "entry": COHORT["entry"], "competing": COHORT["cause"] == 2}


def outcome(*designs):
    return surv(COHORT["time"], COHORT["event"], **{name: DESIGNS[name] for name in designs})


@pytest.mark.parametrize("design", ["strata", "entry", "competing", "all"])
def test_concordance_equals_survivals(design):
    y = outcome(*DESIGNS) if design == "all" else outcome(design)
    assert concordance(y, COHORT["score"]) == pytest.approx(R["concordance"][design], abs=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_concordance_counts_the_pairs_that_were_at_risk_together(seed):
    rng = np.random.default_rng(seed)
    time, cause, stratum, risk = rng.integers([1, 0, 0, 0], [8, 3, 3, 5], (40, 4)).T
    entry = rng.integers(0, time)
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (cause == 0)) | (cause == 2)
    pairs = (cause == 1)[:, None] & outlasts & (entry < time[:, None]) & (stratum == stratum[:, None])
    expected = np.mean((1 + np.sign(risk[:, None] - risk))[pairs]) / 2
    assert concordance(surv(time, cause, entry, stratum, competing=2), risk) == pytest.approx(expected)


def test_scores_with_competing_events_equal_riskregressions():
    y = outcome("competing")
    status, null = status_at(y, TIMES), np.tile(incidence_curve(y).at(TIMES), (len(y), 1))
    assert_allclose(auc_curve(status, PROBABILITY), R["competing"]["auc"], atol=1e-10)
    assert_allclose(brier_curve(status, PROBABILITY), R["competing"]["brier"], atol=1e-10)
    assert_allclose(brier_curve(status, null), R["competing"]["null"], atol=1e-10)


def test_each_stratum_has_its_own_censoring_and_its_own_pairs():
    status, right, pairs = status_at(outcome("strata"), TIMES), 0, 0
    for name, expected in R["by_stratum"].items():
        rows = np.flatnonzero(COHORT["stratum"] == name)
        own = status.take(rows)
        assert_allclose(brier_curve(own, PROBABILITY[rows]), expected["brier"], atol=1e-10)
        weight = (own.weight * own.event).sum(axis=0) * (own.weight * ~own.event).sum(axis=0)
        right, pairs = right + weight * expected["auc"], pairs + weight
    assert_allclose(auc_curve(status, PROBABILITY), right / pairs, atol=1e-10)


def test_a_stratum_has_no_weight_after_its_follow_up():
    time = np.append(np.linspace(1, 10, 30), np.linspace(1, 50, 30))
    status = status_at(surv(time, np.arange(60) % 2 == 0, strata=np.repeat(["short", "long"], 30)), [5, 20])
    assert_allclose(status.weight[:30].mean(axis=0), [1, 0])
    assert_allclose(status.weight[30:].mean(axis=0), [1, 1])
    assert np.isnan(brier_curve(status.take(np.arange(30)), np.zeros((30, 2)))[1])


def test_curves_equal_cmprsks_and_survivals():
    competing, late = incidence_curve(outcome("competing")), incidence_curve(outcome("entry"))
    place = np.searchsorted(late.time, TIMES, side="right") - 1
    assert_allclose(competing.at(TIMES), R["cuminc"], atol=1e-12)
    assert_allclose(np.sqrt(competing.variance[place]), R["prodlim_se"], atol=1e-10)
    assert_allclose(late.at(TIMES), R["entry"]["risk"], atol=1e-12)
    assert_allclose(np.sqrt(late.variance[place]), R["entry"]["se"], atol=1e-10)
    both = outcome("entry", "competing")
    assert_allclose([observed_risk(both, time)[0] for time in TIMES], R["entry"]["incidence"], atol=1e-12)
    assert calibration(both, np.zeros(len(both)), TIMES[2])["observed"][0] == observed_risk(both, TIMES[2])[0]


def test_weights_undo_delayed_entry():
    """Scores on those who lived to enter are those of everyone, seen from the start and never censored."""
    rng, times = np.random.default_rng(0), [0.5, 1.0]
    risk = rng.normal(size=40_000)
    death, entry = rng.exponential(np.exp(-risk)), rng.uniform(-0.3, 1.5, len(risk)).clip(0)
    censoring, seen = entry + rng.exponential(2, len(risk)), death > entry
    probability = 1 - np.exp(-np.outer(np.exp(risk), times))
    everyone = status_at(surv(death, np.ones(len(risk), bool)), times)
    entered = status_at(
        surv(np.minimum(death, censoring)[seen], (death < censoring)[seen], entry[seen]), times
    )
    assert_allclose(auc_curve(entered, risk[seen]), auc_curve(everyone, risk), atol=0.01)
    assert_allclose(brier_curve(entered, probability[seen]), brier_curve(everyone, probability), atol=0.005)
