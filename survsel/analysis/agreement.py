"""Whether predicted probabilities agree with what happened: in the large, and in their spread."""

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from survsel.analysis.decisions import shares, with_status
from survsel.analysis.effects import Z
from survsel.caught import caught_warnings
from survsel.methods.logistic import PenalizedLogistic
from survsel.validation.calibration import calibration

# A large cohort shows any flaw, so one must also change a typical patient's odds by this factor.
LEAST_FLAW = 1.25
_WIDENED = ndtri(1 - 0.025 / 2) / Z  # Bonferroni's correction for the two measures
_CERTAIN = 1e-6  # a probability of exactly 0 or 1 has no log odds


def calibration_measures(predictions: pd.DataFrame, y: np.ndarray, time: float) -> pd.DataFrame:
    """A row per `measure`: the shares `observed` and `expected`, their ratio, and the `slope`.

    `fails` marks a ratio or slope that is further from 1 than chance explains, and far enough to matter.
    """
    observed, expected = observed_and_expected(predictions, y, time)
    ratio = observed / expected if expected else observed * np.nan
    slope, spread = _slope(with_status(predictions, y, time))
    is_far = abs(logit(observed[0]) - logit(np.clip(expected, _CERTAIN, 1 - _CERTAIN))) > np.log(LEAST_FLAW)
    rows = [
        ("observed", *observed, False),
        ("expected", expected, np.nan, np.nan, False),
        ("observed_to_expected", *ratio, _excludes_one(*ratio) and is_far),
        ("slope", *slope, _excludes_one(*slope) and abs(slope[0] - 1) * spread > np.log(LEAST_FLAW)),
    ]
    return pd.DataFrame(rows, columns=["measure", "estimate", "low", "high", "fails"])


def observed_and_expected(predictions: pd.DataFrame, y: np.ndarray, time: float) -> tuple[np.ndarray, float]:
    """The share with the event by `time` and its interval, and the mean predicted probability."""
    rows = predictions["row"].to_numpy()
    found = calibration(y[rows], predictions["probability"], time, groups=1, weights=shares(rows)).iloc[0]
    return found[["observed", "low", "high"]].to_numpy(float), found["predicted"]


def _slope(table: pd.DataFrame) -> tuple[np.ndarray, float]:
    """Of the weighted logistic regression of status on the predicted log odds, and the SD of those.

    The interval is the sandwich estimator's, with each patient as one cluster.
    """
    log_odds = logit(table["probability"].clip(_CERTAIN, 1 - _CERTAIN))
    # The more events a test set has, the fewer its training set has. Across resamples, that would look like
    # a negative slope.
    if "resample" in table:
        log_odds -= log_odds.groupby(table["resample"]).transform("mean")
    known = table.assign(log_odds=log_odds)[table["weight"] > 0]
    x, case, weight = (known[name].to_numpy() for name in ("log_odds", "case", "weight"))
    if len(set(case)) < 2 or x.std() < 1e-8:
        return np.full(3, np.nan), 0.0
    with caught_warnings() as separated:
        fit = PenalizedLogistic(lam=0).fit(x[:, None], case, sample_weight=weight)
    if separated:
        return np.full(3, np.nan), 0.0
    design, fitted = np.column_stack([np.ones(len(x)), x]), fit.predict_proba(x[:, None])[:, 1]
    influence = design @ np.linalg.pinv((design.T * weight * fitted * (1 - fitted)) @ design)[1]
    se = np.linalg.norm(np.bincount(known["row"], influence * weight * (case - fitted)))
    return fit.coef_[0] + Z * se * np.array([0, -1, 1]), log_odds.std()


def _excludes_one(estimate: float, low: float, high: float) -> bool:
    return bool(estimate + _WIDENED * (low - estimate) > 1 or estimate + _WIDENED * (high - estimate) < 1)
