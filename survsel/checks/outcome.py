"""The one place where outcomes are checked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survsel.checks.status import event_flags
from survsel.errors import RefusalError
from survsel.wording import count, some


class TooFewEventsError(RefusalError):
    """The outcome has too few events, or too few of one class, for what was asked."""


def surv(
    time: ArrayLike, event: ArrayLike, *, event_value: object = None, censored: object = None
) -> np.ndarray:
    """Build a survival outcome: scikit-survival's structured array.

    Parameters
    ----------
    time : array of shape (n,)
        Follow-up times. Zero and tied times are taken as they are.
    event : array of shape (n,)
        Status as 0/1, booleans, dead/alive or ``1:DECEASED``/``0:LIVING``.
    event_value : optional
        The status (or a list of those) that means an event, for any other coding.
    censored : optional
        The status (or a list of those) that means censored. Needed where more than one value is no event.

    Returns
    -------
    array of shape (n,) with the fields ``event`` and ``time``
    """
    if np.ndim(time) != 1 or np.shape(time) != np.shape(event):
        raise RefusalError(
            f"time and event must be two columns of one length, not {np.shape(time)} and {np.shape(event)}."
        )
    times, status = pd.Series(time), pd.Series(event)
    if isinstance(time, pd.Series) and isinstance(event, pd.Series) and not time.index.equals(event.index):
        raise RefusalError(
            "time and event have different row labels. Align them, as in event.loc[time.index]."
        )
    if times.dtype.kind in "mM":
        raise RefusalError("time holds dates or durations. Convert it to a number, such as days or months.")
    y = np.empty(len(times), dtype=[("event", bool), ("time", float)])
    y["time"] = pd.to_numeric(times, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    _check_times(y["time"], times.index)
    y["event"] = event_flags(status, event_value, censored)
    return y


def is_survival(y: Any) -> bool:
    """Whether `y` is a structured array, as opposed to class labels."""
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def time_and_event(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unpack a survival outcome, which may hold no event, or flags: an event at time 0, or none by 1."""
    if is_survival(y):
        event, time = y.dtype.names or ()
        return y[time], y[event]
    if not np.isin(y, (0, 1)).all():
        raise RefusalError(
            "y must be a survival outcome, or flags (booleans or 0/1) that mark the positives."
        )
    flags = np.asarray(y, dtype=bool)
    return 1.0 - flags, flags


def check_survival(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the times and event flags of a survival outcome that has at least one event."""
    fields: Any = y.dtype.names if is_survival(y) and y.ndim == 1 else ()
    if len(fields) != 2 or y.dtype[0].kind != "b" or y.dtype[1].kind not in "fiu":
        raise RefusalError("y must be a survival outcome. Build it with survsel.surv(time, event).")
    event, time = y[fields[0]].copy(), y[fields[1]].astype(float)
    _check_times(time, np.arange(len(time)))
    if not event.any():
        raise TooFewEventsError(f"All {count(len(y), 'sample')} are censored. At least 1 event is needed.")
    return time, event


def check_binary(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the two sorted classes, and whether each sample is in the second (the positive) one."""
    if is_survival(y):
        raise RefusalError("y is a survival outcome, but this needs two classes. Pass y['event'] or labels.")
    labels = np.asarray(y)
    if labels.ndim != 1:
        from sklearn.utils import column_or_1d  # reading files should not wait for scikit-learn

        labels = column_or_1d(labels, warn=True)
    if pd.isna(labels).any():
        raise RefusalError(
            f"y is missing (NaN) in rows {some(np.flatnonzero(pd.isna(labels)))}. Leave them out."
        )
    classes = np.unique(labels)
    if len(classes) < 2:
        raise TooFewEventsError(f"y has one class only ({some(classes)}). Both of 2 classes are needed.")
    if len(classes) > 2:
        raise RefusalError(
            f"Only binary classification is supported, but y holds {some(classes)}. "
            "Turn a continuous or multiclass outcome into two classes."
        )
    return classes, labels == classes[1]


def _check_times(time: np.ndarray, samples: Sequence[object] | np.ndarray | pd.Index) -> None:
    for fault, bad in (
        ("missing or not a number", np.isnan(time)),
        ("negative or infinite", np.isinf(time) | (time < 0)),
    ):
        if bad.any():
            raise RefusalError(
                f"The time is {fault} for samples {some(np.asarray(samples)[bad])}. "
                "Correct it, or leave them out."
            )
