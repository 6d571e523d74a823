"""The measures that a journal asks for, against R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survsel as ss
from survsel.analysis import agreement, decisions, description, effects
from survsel.validation.roc import roc_points

R = json.loads((Path(__file__).parents[1] / "reference/report_measures.json").read_text())
D = pd.DataFrame(R["cohort"])
OUTCOMES = {
    "binary": D["response"].to_numpy(),
    "survival": ss.surv(D["time"], D["event"]),
    "strata": ss.surv(D["time"], D["event"], strata=D["site"]),
    "entry": ss.surv(D["time"], D["event"], entry=D["entry"]),
    "competing": ss.surv(D["time"], D["event"], competing=D["cause"] == 2),
    "designs": ss.surv(D["time"], D["event"], D["entry"], D["site"], D["cause"] == 2),
}
PREDICTIONS = pd.DataFrame(
    {
        "row": D.index,
        "risk": D["probability"],
        "probability": D["probability"],
        "group": np.where(D["probability"] > R["cut"], "high", "low"),
    }
)


@pytest.mark.parametrize("kind", R["ratios"])
def test_unadjusted_and_adjusted_ratios_equal_coxph_and_glm(kind):
    X = D[["age", "sex"]].assign(**{f"stage={level}": 1.0 * (D["stage"] == level) for level in ("II", "III")})
    encoding = [{"name": "stage", "levels": ["I", "II", "III"]}]
    cohort = ss.Cohort(X, OUTCOMES[kind], list(X), [], D, encoding=encoding)
    table = effects.ratio_table(cohort, D[["score"]])
    for model, expected in R["ratios"][kind].items():
        rows = table[table["model"] == model]
        assert list(rows["term"])[2:] == ["sex: 1 against 0", "stage: II against I", "stage: III against I"]
        assert_allclose(rows[["estimate", "low", "high", "p_value"]], expected, rtol=1e-4)


@pytest.mark.parametrize("kind", R["log_rank"])
def test_the_log_rank_test_equals_survivals(kind):
    found = effects.log_rank(OUTCOMES[kind], D["score"].to_numpy() > 0)
    assert found["chi_square"] == pytest.approx(R["log_rank"][kind], rel=1e-9)


def test_follow_up_equals_the_quantiles_of_the_reverse_kaplan_meier_curve():
    assert_allclose(description.follow_up_quartiles(OUTCOMES["survival"]), R["follow_up"])


def test_the_ratios_of_each_period_equal_those_of_survsplit():
    table = effects.hazards_over_time(D[["score", "sex"]], OUTCOMES["survival"])
    for period, expected in zip(("early", "late"), R["periods"], strict=True):
        assert_allclose(table.loc[table["period"] == period, ["low", "high"]], expected, rtol=1e-5)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("kind", ["binary", "survival", "competing"])
def test_the_measures_at_a_time_equal_rs_however_often_a_patient_was_predicted(kind, copies):
    y, time, expected = OUTCOMES[kind], 0 if kind == "binary" else R["horizon"], R[kind]
    predictions = pd.concat([PREDICTIONS] * copies, ignore_index=True)
    table = decisions.with_status(predictions, y, time)

    at_cut = np.array(list(decisions.accuracy_at_cut(table).values()))
    assert_allclose(at_cut if kind == "binary" else at_cut[:, 0], expected["at_cut"], rtol=1e-9)
    points = roc_points(table)
    assert np.trapezoid(points["sensitivity"], 1 - points["specificity"]) == pytest.approx(expected["auc"])
    curve = decisions.decision_curve({"model": table}).set_index(["model", "threshold"])["net_benefit"]
    assert_allclose(curve["model"][R["thresholds"]], expected["net_benefit"], atol=1e-12)

    measures = agreement.calibration_measures(predictions, y, time).set_index("measure")
    assert measures.loc["observed_to_expected", "estimate"] == pytest.approx(expected["ratio"])
    assert_allclose(measures.loc["slope"].iloc[:3].astype(float), expected["slope"], rtol=1e-5)
    assert curve["all"][0.5] == pytest.approx(2 * measures.loc["observed", "estimate"] - 1)
