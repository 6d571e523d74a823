"""Who is at risk when. These types and their compiled sums, in kernels/, alone know that.

Samples are sorted by stratum and then by falling time, with events after the censored at a tie. Without
strata or delayed entry, the risk set at a sample's time is all the rows up to the last one with that time.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

from survsel.checks.outcome import Survival
from survsel.checks.separation import separates, separates_among
from survsel.solver.kernels.risk_sums import FORWARD, TRANSPOSED, pack_layout, sum_rows
from survsel.solver.kernels.state import ETA, SAMPLE_WEIGHT, SCRATCH, SET_SHIFT
from survsel.solver.runs import steps_of
from survsel.solver.samples import Samples

_NO_TIES = np.empty((0, 2), dtype=int)


def risk_sets(outcome: Survival, weight: np.ndarray, *, at_all_times: bool = False) -> RiskSets:
    """Sums over the result hold at the events' times, or `at_all_times` at which a risk set changes."""
    if outcome.entry is None and outcome.stratum is None:
        return RiskSets(outcome, weight)
    return IntervalRiskSets(outcome, weight, at_all_times)


class RiskSets(Samples):
    """A survival outcome in the solver's order. Every sum runs along the last axis, and keeps its shape."""

    def __init__(self, outcome: Survival, weight: np.ndarray) -> None:
        super().__init__(np.lexsort((outcome.event, -outcome.time)), outcome.event, weight)
        self.outcome = outcome
        self.time = self.time_at_risk = self.arrange(outcome.time)
        self._group_by(self.time)

    def _group_by(self, moment: np.ndarray) -> None:
        """Neighbouring rows with the same `moment` share a risk set."""
        is_first = np.ones(self.width + 1, dtype=bool)
        is_first[1:-1] = moment[1:] != moment[:-1]
        edges, self._time_number = is_first.nonzero()[0], is_first[:-1].cumsum() - 1
        self._starts = edges[:-1]
        # For each row, the first and the last row with the same time.
        self._first, self._last = edges[self._time_number], edges[self._time_number + 1] - 1

    def layout(self, *, efron: bool) -> np.ndarray:
        """The risk sets as kernels take them."""
        steps = np.arange(self.width).repeat(2).reshape(-1, 2)
        return pack_layout(self.tied_events if efron else _NO_TIES, steps, nested=True)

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
        return self.sum(self.weight * values) / np.maximum(self.sum(self.weight), 1e-300)

    def log_sum_exp(self, score: np.ndarray) -> np.ndarray:
        """``log(sum(weight * exp(score)))``, for scores of any size."""
        with np.errstate(divide="ignore"):
            return np.logaddexp.accumulate(score + np.log(self.weight))[self._last]

    def distinct_times(self) -> list[np.ndarray]:
        """For each stratum, one row for each observed time, from the earliest time to the latest."""
        return [self._starts[self._starts < len(self)][::-1]]

    def durations(self) -> np.ndarray:
        """How long each risk set lasts, on its last row. The other rows get 0."""
        durations = self.time.copy()
        durations[:-1] -= self.time[1:]
        return durations

    @cached_property
    def tied_events(self) -> np.ndarray:
        """The start and stop of each run of two or more events at one time, of shape (groups, 2)."""
        joined = np.zeros(self.width + 1, dtype=bool)
        joined[1:-1] = (self._first[1:] == self._first[:-1]) & (self.event[1:] * self.event[:-1] > 0)
        edges = (joined[1:] != joined[:-1]).nonzero()[0]
        return edges.reshape(-1, 2) + np.array([0, 1]) if len(edges) else _NO_TIES

    def separates(self, X: np.ndarray) -> np.ndarray:
        """For each column of X, whether every event is at the same end of its risk set."""
        return separates(X[self.order], self.time[: len(self)], self.event[: len(self)] > 0)


class IntervalRiskSets(RiskSets):
    """With strata or delayed entry, each sample is in an interval of the risk sets.

    `at_all_times` adds rows of no weight, after the samples, for the times at which someone only enters.
    """

    def __init__(self, outcome: Survival, weight: np.ndarray, at_all_times: bool) -> None:
        stratum, entry = outcome.stratum_numbers(), outcome.entry
        self.outcome, self.stratum = outcome, None if outcome.stratum is None else stratum
        # A moment is a stratum and a time in one whole number, which rises along the rows.
        falling, rank = np.unique(
            -np.append(outcome.time, [] if entry is None else entry), return_inverse=True
        )
        span, n, used = len(falling) + 1, len(stratum), weight > 0
        exits, origins = stratum * span + rank[:n], stratum * span + len(falling)
        entries = origins if entry is None else stratum * span + rank[n:]
        extra = np.setdiff1d(entries[used], exits[used]) if at_all_times and entry is not None else exits[:0]
        Samples.__init__(self, np.lexsort((outcome.event, exits)), outcome.event, weight, len(extra) + 1)

        self._moment, self._span = np.append(exits[self.order], extra), span
        self._entries, self.time = entries[self.order], np.zeros(self.width)
        self.time[: len(self._moment)] = -falling[self._moment % span]
        self.time_at_risk = self.arrange(outcome.time if entry is None else outcome.time - entry)
        self._group_by(np.append(self._moment, np.full(self.width - len(self._moment), -1)))
        self._steps = self._find_steps(origins[self.order], at_all_times)
        self._layout = self.layout(efron=False)

    def _find_steps(self, origins: np.ndarray, at_all_times: bool) -> np.ndarray:
        """Tied events have one risk set without them, at their first row, and then one with them."""
        moment, n = self._moment, len(self)
        lasts = np.unique(self._last[: len(moment)])
        within, without = lasts if at_all_times else lasts[self.event[lasts] > 0], self.tied_events[:, 0]
        keys = np.append(2 * moment[without], 2 * moment[within] + 1)
        order = np.argsort(keys)
        bounds = [2 * moment[:n] + (self.event[:n] > 0), 2 * self._entries, 2 * origins]
        first, stop, end = np.searchsorted(keys[order], bounds)
        return steps_of(first, stop, end, np.append(without, within)[order])

    def layout(self, *, efron: bool) -> np.ndarray:
        return pack_layout(self.tied_events if efron else _NO_TIES, self._steps, nested=False)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return self._take_steps(values, FORWARD).take(self._last, axis=-1)

    def sum_transposed(self, values: np.ndarray) -> np.ndarray:
        on_last_rows = self.sum_at_same_time(values) * (self._last == np.arange(self.width))
        return self._take_steps(on_last_rows, TRANSPOSED)

    def log_sum_exp(self, score: np.ndarray) -> np.ndarray:
        state, sums = np.zeros((SCRATCH + 1, self.width)), self.weight.copy()
        state[SAMPLE_WEIGHT], state[ETA] = self.weight, score
        sum_rows(self._layout, state, sums[None], FORWARD, True)
        with np.errstate(divide="ignore"):
            return (np.log(sums) - state[SET_SHIFT])[self._last]

    def distinct_times(self) -> list[np.ndarray]:
        rows = self._starts[self._starts < len(self._moment)]
        rows = rows[np.argsort(self._moment[rows])]
        edges = np.flatnonzero(np.diff(self._moment[rows] // self._span, prepend=-1, append=-1))
        return [rows[start:stop][::-1] for start, stop in pairwise(edges)]

    def durations(self) -> np.ndarray:
        durations = np.zeros(self.width)
        for rows in self.distinct_times():  # nobody is at risk up to a stratum's first entry
            durations[self._last[rows]] = np.diff(self.time[rows], prepend=0.0)
        return durations

    def separates(self, X: np.ndarray) -> np.ndarray:
        exits = self._moment[: len(self)]
        return separates_among(X, self.order, self.event[: len(self)] > 0, exits, self._entries)

    def _take_steps(self, values: np.ndarray, way: np.intp) -> np.ndarray:
        table = np.array(values, dtype=float, order="C").reshape(-1, self.width)
        table[:, -1] = 0.0
        sum_rows(self._layout, np.zeros((SCRATCH + 1, self.width)), table, way, False)
        return table.reshape(values.shape)
