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
    def fit(cls, risk_sets: RiskSets, score: np.ndarray) -> list[CoxBaseline]:
        """One for each stratum. `score` is in the user's row order."""
        events = risk_sets.sum_at_same_time(risk_sets.weight * risk_sets.event)
        log_sums = risk_sets.log_sum_exp(risk_sets.arrange(score))
        return [
            cls(risk_sets.time[rows], np.logaddexp.accumulate(np.log(events[rows]) - log_sums[rows]))
            for rows in (rows[events[rows] > 0] for rows in risk_sets.distinct_times())
        ]

    def log_steps(self, times: np.ndarray) -> np.ndarray:
        """The log of the hazard at each of these sorted times, which include all its own."""
        steps, before = np.full(len(times), -np.inf), np.append(-np.inf, self.log_hazard)[:-1]
        with np.errstate(divide="ignore"):
            own = self.log_hazard + np.log(-np.expm1(before - self.log_hazard))
        steps[np.searchsorted(times, self.times)] = own
        return steps

    def survival(self, score: np.ndarray, times: ArrayLike, start: float = 0.0) -> np.ndarray:
        """The hazard is 0 until the first event, so an earlier `start` changes nothing."""
        passed = np.searchsorted(self.times, check_times(times), side="right")
        log_hazard = np.append(-np.inf, self.log_hazard)[passed]
        return np.exp(-np.exp(np.minimum(score[:, None] + log_hazard, 700.0)))


class AdditiveBaseline(NamedTuple):
    """Lin and Ying's cumulative hazard at a score of zero, and its slope up to each observed time."""

    times: np.ndarray
    hazard: np.ndarray
    slope: np.ndarray

    @classmethod
    def fit(cls, risk_sets: RiskSets, score: np.ndarray) -> list[AdditiveBaseline]:
        """One for each stratum. `score` is in the user's row order."""
        weight, slope = risk_sets.weight, -risk_sets.mean(risk_sets.arrange(score))
        at_risk = np.maximum(risk_sets.sum(weight), 1e-300)
        jumps = risk_sets.sum_at_same_time(weight * risk_sets.event) / at_risk
        baselines = []
        for rows in risk_sets.distinct_times():
            times = risk_sets.time[rows]
            hazard = np.cumsum(jumps[rows] + slope[rows] * np.diff(times, prepend=0.0))
            baselines.append(cls(times, hazard, slope[rows]))
        return baselines

    def survival(self, score: np.ndarray, times: ArrayLike, start: float = 0.0) -> np.ndarray:
        """The hazard can be negative, so each patient's cumulative hazard is its running maximum.

        A score adds to the hazard from `start`, the first entry, on.
        """
        at = np.clip(check_times(times), start, self.times[-1])
        passed = np.searchsorted(self.times, at, side="right")
        knots, hazard = np.append(start, self.times), np.append(0.0, self.hazard)
        now = hazard[passed] + (at - knots[passed]) * np.append(self.slope, 0.0)[passed]
        now = now + score[:, None] * (at - start)
        highest = np.maximum.accumulate(hazard + score[:, None] * (knots - start), axis=1)
        return np.exp(-np.maximum(now, highest[:, passed]))


def check_times(times: ArrayLike) -> np.ndarray:
    at = np.atleast_1d(np.asarray(times, dtype=float))
    if at.ndim != 1 or not (at >= 0).all():
        raise RefusalError(f"times must be a list of numbers that are not negative, not {times!r}.")
    return at
