"""Predicted against observed risk."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from survsel.checks.outcome import is_survival
from survsel.errors import RefusalError
from survsel.validation.metrics import life_table


def calibration(
    y: np.ndarray,
    probability: ArrayLike,
    time: float | None = None,
    *,
    groups: int = 5,
    weights: np.ndarray | None = None,
) -> pd.DataFrame:
    """Compare predicted with observed risk, in groups cut at the quantiles of the prediction.

    Parameters
    ----------
    y : array of shape (n,)
        A survival outcome, or flags that mark the positives.
    probability : array of shape (n,)
        The predicted probability of the event (by `time`).
    time : float
        Needed for a survival outcome.
    groups : int
        Tied predictions stay together, so there may be fewer.
    weights : array of shape (n,), optional
        How much of a patient each row is, when patients appear more than once.

    Returns
    -------
    DataFrame with a row per group: ``n``, ``predicted``, ``observed`` (1 - Kaplan-Meier, missing if the
    group's follow-up ends before `time`) and its 95% interval ``low``, ``high``.
    """
    if is_survival(y) and time is None:
        raise RefusalError(
            "Calibration for a survival outcome needs the time that the probabilities refer to."
        )
    y, predicted = np.asarray(y), np.asarray(probability, dtype=float)
    weights = np.ones(len(y)) if weights is None else weights
    group = np.searchsorted(np.quantile(predicted, np.arange(1, groups) / groups), predicted)
    rows = []
    for members in (group == label for label in np.unique(group)):
        share = weights[members]
        mean = np.average(predicted[members], weights=share)
        rows.append((share.sum(), mean, *_observed_risk(y[members], share, time or 0.0)))
    return pd.DataFrame(rows, columns=["n", "predicted", "observed", "low", "high"])


def _observed_risk(y: np.ndarray, weights: np.ndarray, time: float) -> tuple[float, float, float]:
    """1 - Kaplan-Meier, with Wilson's interval at the sample size that Greenwood's variance implies."""
    knots, at_risk, events, censored = life_table(y, weights)
    if knots[-1] < time and censored[-1] > 0:
        return np.nan, np.nan, np.nan
    past = knots <= time
    risk = 1 - np.prod(1 - events[past] / at_risk[past])
    if 0 < risk < 1:
        size = risk / (1 - risk) / np.sum(events[past] / at_risk[past] / (at_risk - events)[past])
    else:
        size = weights.sum() - censored[knots < time].sum()
    z2_over_n = ndtri(0.975) ** 2 / size
    centre = (risk + z2_over_n / 2) / (1 + z2_over_n)
    margin = np.sqrt(z2_over_n * risk * (1 - risk) + z2_over_n**2 / 4) / (1 + z2_over_n)
    return risk, centre - margin, centre + margin
