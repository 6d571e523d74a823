"""DeLong's test for two ROC curves on the same patients."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm, rankdata

from survsel.checks.outcome import TooFewEventsError, check_binary
from survsel.errors import RefusalError


class DeLongResult(NamedTuple):
    """The two AUCs; the first less the second, with its standard error and 95% interval; and the test."""

    auc_first: float
    auc_second: float
    difference: float
    se: float
    low: float
    high: float
    z: float
    p_value: float


def delong_test(y: ArrayLike, first: ArrayLike, second: ArrayLike) -> DeLongResult:
    """Test, two-sided, whether two scores have the same AUC.

    The test is valid only for scores that were fixed before these patients were seen.

    Parameters
    ----------
    y : array of shape (n,)
        Two classes, of which the second in sorted order is positive.
    first, second : arrays of shape (n,)
        Scores that are higher for the positive class.
    """
    positive = check_binary(y)[1]
    if not np.shape(first) == np.shape(second) == positive.shape:
        raise RefusalError(
            f"Each score needs {len(positive)} values, not {np.shape(first)}, {np.shape(second)}."
        )
    scores = np.array([first, second], dtype=float)
    if np.isnan(scores).any():
        raise RefusalError("Some scores are missing. Leave those patients out of y and of both scores.")
    if min(positive.sum(), (~positive).sum()) < 2:
        raise TooFewEventsError("DeLong's test needs at least 2 patients in each class.")

    # A patient's placement is the share of the other class that scores lower.
    ranks = rankdata(scores, axis=1)
    cases, controls = (
        (ranks[:, group] - rankdata(scores[:, group], axis=1)) / (~group).sum()
        for group in (positive, ~positive)
    )
    aucs = cases.mean(axis=1)
    difference = aucs[0] - aucs[1]
    se = np.sqrt(sum(np.var(a - b, ddof=1) / len(a) for a, b in (cases, controls)))
    with np.errstate(divide="ignore"):
        z = difference / se if difference else 0.0
    reach = norm.ppf(0.975) * se
    values = *aucs, difference, se, difference - reach, difference + reach, z, 2 * norm.sf(abs(z))
    return DeLongResult(*map(float, values))
