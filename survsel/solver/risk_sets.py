"""Who is at risk when. This type and its compiled sums, in kernels/risk_sums.py, alone know that.

Samples are sorted by falling time, with events after the censored at a tie. The risk set at a sample's time
is then all the rows up to the last one with that time, and a sum over it is a running sum.
"""

from functools import cached_property

import numpy as np

from survsel.checks.separation import separates
from survsel.solver.kernels.risk_sums import NO_TIES
from survsel.solver.samples import Samples


class RiskSets(Samples):
    """A survival outcome in the solver's order. Every sum runs along the last axis, and keeps its shape."""

    def __init__(self, time: np.ndarray, event: np.ndarray, weight: np.ndarray) -> None:
        super().__init__(np.lexsort((event, -time)), event, weight)
        self.time = self.arrange(time)
        is_first = np.ones(self.width + 1, dtype=bool)
        is_first[1:-1] = self.time[1:] != self.time[:-1]
        edges, self._time_number = is_first.nonzero()[0], is_first[:-1].cumsum() - 1
        self._starts = edges[:-1]
        # For each row, the first and the last row with the same time.
        self._first, self._last = edges[self._time_number], edges[self._time_number + 1] - 1

    def sum(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over everyone at risk at its time."""
        return values.cumsum(axis=-1).take(self._last, axis=-1)

    def sum_transposed(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over the rows at whose times it is at risk."""
        return values[..., ::-1].cumsum(axis=-1)[..., ::-1].take(self._first, axis=-1)

    def sum_at_same_time(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over the rows that have its time."""
        return np.add.reduceat(values, self._starts, axis=-1).take(self._time_number, axis=-1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """For each row, the weighted mean over everyone at risk at its time."""
        return self.sum(self.weight * values) / self.sum(self.weight)

    def log_sum_exp(self, score: np.ndarray) -> np.ndarray:
        """``log(sum(weight * exp(score)))``, for scores of any size."""
        with np.errstate(divide="ignore"):
            return np.logaddexp.accumulate(score + np.log(self.weight))[self._last]

    def distinct_times(self) -> np.ndarray:
        """One row for each observed time, from the earliest time to the latest."""
        return self._starts[self._starts < len(self)][::-1]

    def durations(self) -> np.ndarray:
        """How long each risk set lasts, on its last row. The other rows get 0."""
        durations = self.time.copy()
        durations[:-1] -= self.time[1:]
        return durations

    @cached_property
    def tied_events(self) -> np.ndarray:
        """The start and stop of each run of two or more events at one time, of shape (groups, 2)."""
        joined = np.zeros(self.width + 1, dtype=bool)
        joined[1:-1] = (self.time[1:] == self.time[:-1]) & (self.event[1:] * self.event[:-1] > 0)
        edges = (joined[1:] != joined[:-1]).nonzero()[0]
        return edges.reshape(-1, 2) + np.array([0, 1]) if len(edges) else NO_TIES

    def separates(self, X: np.ndarray) -> np.ndarray:
        """For each column of X, whether every event is at the same end of its risk set."""
        return separates(X[self.order], self.time[: len(self)], self.event[: len(self)] > 0)
