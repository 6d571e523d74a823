"""Columns that order the outcome perfectly, and so have no finite unpenalised coefficient."""

import numpy as np

_GLANCE = 24  # patients. Nearly every gene fails on so few, which spares a copy of the whole matrix.


def separates(
    X: np.ndarray, time: np.ndarray | None, event: np.ndarray, *, strictly: bool = False
) -> np.ndarray:
    """For each column, whether every event is at the same end of its risk set (a monotone likelihood).

    For a binary outcome `time` is None, and the question is whether the column splits the classes.
    Equal values do not spoil the order, so a mutation seen only in two survivors separates. With
    `strictly` they do: each event must lie beyond everyone who outlived it.
    """
    if time is None:
        rows = np.argsort(event, kind="stable")
    else:
        rows = np.lexsort((event, -time))
        rows = rows[time[rows] >= time[event].min(initial=np.inf)]  # the others are in no risk set
    found = np.zeros(X.shape[1], dtype=bool)
    events = np.flatnonzero(event[rows])
    # The rivals of an event are the rows up to its `last_rival`.
    last_rival = np.full(len(events), len(rows) - len(events) - 1)
    if time is not None:
        last_rival = np.searchsorted(-time[rows], -time[rows[events]], side="right") - 1
        if strictly:
            last_rival -= np.bincount(last_rival)[last_rival]  # less the events at that time
    events, last_rival = events[last_rival >= 0], last_rival[last_rival >= 0]
    if not len(events):
        return found
    beyond = np.greater if strictly else np.greater_equal
    for sign in (1, -1):
        rivals = sign * X[rows[: min(_GLANCE, last_rival[-1] + 1)]]
        columns = np.flatnonzero(beyond(sign * X[rows[-1]], rivals.max(axis=0)))
        values = sign * X[np.ix_(rows, columns)]
        highest = np.maximum.accumulate(values, axis=0)[last_rival]
        found[columns] |= beyond(values[events], highest).all(axis=0) & (np.ptp(values, axis=0) > 0)
    return found


def separates_among(
    X: np.ndarray, rows: np.ndarray, event: np.ndarray, first: np.ndarray, stop: np.ndarray
) -> np.ndarray:
    """`separates`, for any risk sets: rows[j] is at risk for rows[i] if first[j] <= first[i] < stop[j].

    The events are taken one by one, which is quick since a few of them rule out nearly every column.
    """
    columns = np.arange(X.shape[1])
    has_lower, has_higher = np.zeros((2, len(columns)), dtype=bool)
    for most_rivals in (_GLANCE, len(rows)):
        for i in np.flatnonzero(event)[::-1]:
            rivals = rows[(first <= first[i]) & (first[i] < stop)][:most_rivals]
            values, own = X[np.ix_(rivals, columns)], X[rows[i], columns]
            has_lower[columns] |= values.min(axis=0) < own
            has_higher[columns] |= values.max(axis=0) > own
            if not len(columns := columns[~(has_lower & has_higher)[columns]]):
                return has_lower != has_higher
        columns = columns[np.ptp(X[np.ix_(rows, columns)], axis=0) > 0]
    return has_lower != has_higher
