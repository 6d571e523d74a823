"""From centred risk scores to survival curves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from survsel.errors import RefusalError
from survsel.solver.samples import last_at_risk


class CoxBaseline(NamedTuple):
    """Breslow's cumulative hazard at a score of zero, as its log at each event time."""

    times: np.ndarray
    log_hazard: np.ndarray

    @classmethod
    def fit(cls, time: np.ndarray, event: np.ndarray, weight: np.ndarray, score: np.ndarray) -> "CoxBaseline":
        order = np.argsort(-time[weight > 0], kind="stable")
        time, event, weight, score = (column[weight > 0][order] for column in (time, event, weight, score))
        log_at_risk = np.logaddexp.accumulate(score + np.log(weight))
        times, group = np.unique(time[event], return_inverse=True)
        last = last_at_risk(time, times)
        return cls(
            times, np.logaddexp.accumulate(np.log(np.bincount(group, weight[event])) - log_at_risk[last])
        )

    def survival(self, score: np.ndarray, times: ArrayLike) -> np.ndarray:
        log_hazard = np.append(-np.inf, self.log_hazard)[
            np.searchsorted(self.times, _check(times), side="right")
        ]
        return np.exp(-np.exp(np.minimum(score[:, None] + log_hazard, 700.0)))


class AdditiveBaseline(NamedTuple):
    """Lin and Ying's cumulative hazard at a score of zero, and its slope up to each observed time."""

    times: np.ndarray
    hazard: np.ndarray
    slope: np.ndarray

    @classmethod
    def fit(
        cls, time: np.ndarray, event: np.ndarray, weight: np.ndarray, score: np.ndarray
    ) -> "AdditiveBaseline":
        time, event, weight, score = (column[weight > 0] for column in (time, event, weight, score))
        times, group = np.unique(time, return_inverse=True)
        at_risk, total_score = (
            np.cumsum(np.bincount(group, w)[::-1])[::-1] for w in (weight, weight * score)
        )
        slope = -total_score / at_risk
        return cls(
            times,
            np.cumsum(np.bincount(group, weight * event) / at_risk + slope * np.diff(times, prepend=0.0)),
            slope,
        )

    def survival(self, score: np.ndarray, times: ArrayLike) -> np.ndarray:
        """The hazard can be negative, so each patient's cumulative hazard is its running maximum."""
        at = np.minimum(_check(times), self.times[-1])
        passed = np.searchsorted(self.times, at, side="right")
        knots, hazard = np.append(0.0, self.times), np.append(0.0, self.hazard)
        now = hazard[passed] + (at - knots[passed]) * np.append(self.slope, 0.0)[passed] + score[:, None] * at
        highest = np.maximum.accumulate(hazard + score[:, None] * knots, axis=1)
        return np.exp(-np.maximum(now, highest[:, passed]))


def _check(times: ArrayLike) -> np.ndarray:
    at = np.atleast_1d(np.asarray(times, dtype=float))
    if at.ndim != 1 or not (at >= 0).all():
        raise RefusalError(f"times must be a list of numbers that are not negative, not {times!r}.")
    return at
