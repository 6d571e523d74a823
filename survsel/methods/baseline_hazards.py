"""From centred risk scores to survival curves.

A baseline stays level past its last time. Estimators and signatures report nothing beyond their follow-up.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from survsel.errors import RefusalError
from survsel.solver.risk_sets import RiskSets


class CoxBaseline(NamedTuple):
    """Breslow's cumulative hazard at a score of zero, as its log at each event time."""

    times: np.ndarray
    log_hazard: np.ndarray

    @classmethod
    def fit(cls, risk_sets: RiskSets, score: np.ndarray) -> CoxBaseline:
        """`score` is in the user's row order."""
        events = risk_sets.sum_at_same_time(risk_sets.weight * risk_sets.event)
        rows = risk_sets.distinct_times()
        rows = rows[events[rows] > 0]
        log_increments = np.log(events[rows]) - risk_sets.log_sum_exp(risk_sets.arrange(score))[rows]
        return cls(risk_sets.time[rows], np.logaddexp.accumulate(log_increments))

    def survival(self, score: np.ndarray, times: ArrayLike) -> np.ndarray:
        passed = np.searchsorted(self.times, check_times(times), side="right")
        log_hazard = np.append(-np.inf, self.log_hazard)[passed]
        return np.exp(-np.exp(np.minimum(score[:, None] + log_hazard, 700.0)))


class AdditiveBaseline(NamedTuple):
    """Lin and Ying's cumulative hazard at a score of zero, and its slope up to each observed time."""

    times: np.ndarray
    hazard: np.ndarray
    slope: np.ndarray

    @classmethod
    def fit(cls, risk_sets: RiskSets, score: np.ndarray) -> AdditiveBaseline:
        """`score` is in the user's row order."""
        rows, weight = risk_sets.distinct_times(), risk_sets.weight
        times, slope = risk_sets.time[rows], -risk_sets.mean(risk_sets.arrange(score))[rows]
        jumps = (risk_sets.sum_at_same_time(weight * risk_sets.event) / risk_sets.sum(weight))[rows]
        return cls(times, np.cumsum(jumps + slope * np.diff(times, prepend=0.0)), slope)

    def survival(self, score: np.ndarray, times: ArrayLike) -> np.ndarray:
        """The hazard can be negative, so each patient's cumulative hazard is its running maximum."""
        at = np.minimum(check_times(times), self.times[-1])
        passed = np.searchsorted(self.times, at, side="right")
        knots, hazard = np.append(0.0, self.times), np.append(0.0, self.hazard)
        now = hazard[passed] + (at - knots[passed]) * np.append(self.slope, 0.0)[passed] + score[:, None] * at
        highest = np.maximum.accumulate(hazard + score[:, None] * knots, axis=1)
        return np.exp(-np.maximum(now, highest[:, passed]))


def check_times(times: ArrayLike) -> np.ndarray:
    at = np.atleast_1d(np.asarray(times, dtype=float))
    if at.ndim != 1 or not (at >= 0).all():
        raise RefusalError(f"times must be a list of numbers that are not negative, not {times!r}.")
    return at
