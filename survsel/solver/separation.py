"""Genes that order the outcome perfectly, and so have no finite unpenalised coefficient."""

import numpy as np

from survsel.solver.losses import LOGISTIC
from survsel.solver.samples import Samples, last_at_risk


def separates(X: np.ndarray, samples: Samples) -> np.ndarray:
    """For each column: whether it splits the classes, or every event is at the same end of its risk set."""
    n, binary = len(samples.order), samples.kind == LOGISTIC
    event, time = samples.event[:n] > 0, samples.time[:n]
    last = last_at_risk(time, time[event])
    values = X[samples.order[: last[-1] + 1]]  # those censored before the first event say nothing
    event, found = event[: len(values)], np.zeros(X.shape[1], dtype=bool)
    for signed in (values, -values):
        if binary:
            found |= signed[event].min(axis=0) >= signed[~event].max(axis=0)
        elif (hopeful := np.flatnonzero(signed[-1] >= signed.max(axis=0))).size:  # the first event is highest
            highest = np.maximum.accumulate(signed[:, hopeful], axis=0)[last]
            found[hopeful] |= (signed[:, hopeful][event] >= highest).all(axis=0)
    return found & (np.ptp(values, axis=0) > 0)
