"""Predicted against observed risk."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survsel.checks.outcome import designs_of, is_survival, unpack
from survsel.errors import RefusalError
from survsel.validation.incidence import observed_risk
from survsel.validation.metrics import status_at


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
    DataFrame with a row per group: ``n``, ``predicted``, ``observed`` (by `observed_risk`, missing if
    the group's follow-up ends before `time`) and its 95% interval ``low``, ``high``.
    """
    if is_survival(y) and time is None:
        raise RefusalError(
            "Calibration for a survival outcome needs the time that the probabilities refer to."
        )
    y, predicted = np.asarray(y), np.asarray(probability, dtype=float)
    weights = np.ones(len(y)) if weights is None else weights
    if "stratum" in designs_of(y):  # what became of a stratum after its follow-up, the others cannot tell
        stratum = unpack(y).stratum_numbers()
        followed = np.bincount(stratum, status_at(y, time or 0.0).weight[:, 0])[stratum] > 0
        if followed.any():
            y, predicted, weights = y[followed], predicted[followed], weights[followed]
    group = np.searchsorted(np.quantile(predicted, np.arange(1, groups) / groups), predicted)
    rows = []
    for members in (group == label for label in np.unique(group)):
        share = weights[members]
        mean = np.average(predicted[members], weights=share)
        rows.append((share.sum(), mean, *observed_risk(y[members], time or 0.0, share)))
    return pd.DataFrame(rows, columns=["n", "predicted", "observed", "low", "high"])
