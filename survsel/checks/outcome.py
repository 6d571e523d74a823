"""The one place where outcomes are checked."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survsel.checks.status import competing_flags, event_flags
from survsel.errors import RefusalError
from survsel.wording import count, some

# The fields that an outcome may have after its event and time: each one's kind of array, and its design.
_DESIGN_KINDS = {"entry": "fiu", "stratum": "U", "competing": "b"}
DESIGNS = {"entry": "delayed entry", "stratum": "strata", "competing": "competing events"}


class TooFewEventsError(RefusalError):
    """The outcome has too few events, or too few of one class, for what was asked."""


class Survival(NamedTuple):
    """The columns of a survival outcome. A patient is at risk after `entry`, up to and including `time`."""

    time: np.ndarray
    event: np.ndarray
    entry: np.ndarray | None = None
    stratum: np.ndarray | None = None
    competing: np.ndarray | None = None

    def pack(self) -> np.ndarray:
        """The structured array: scikit-survival's, with a further field for each design."""
        columns = {name: getattr(self, name) for name in ("event", "time", *DESIGNS)}
        columns = {name: column for name, column in columns.items() if column is not None}
        y = np.empty(len(self.time), dtype=[(name, column.dtype) for name, column in columns.items()])
        for name, column in columns.items():
            y[name] = column
        return y

    def other_cause(self) -> Survival:
        """The outcome in which the competing events are the events, and all else is censoring."""
        event = np.zeros_like(self.event) if self.competing is None else self.competing
        return self._replace(event=event, competing=None)

    def stratum_numbers(self) -> np.ndarray:
        """Each row's place among the sorted strata, or 0 if there are none."""
        if self.stratum is None:
            return np.zeros(len(self.time), dtype=int)
        return np.unique(self.stratum, return_inverse=True)[1]


def surv(
    time: ArrayLike,
    event: ArrayLike,
    entry: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    competing: object = None,
    *,
    event_value: object = None,
    censored: object = None,
) -> np.ndarray:
    """Build a survival outcome: scikit-survival's structured array, with a further field for each design.

    Parameters
    ----------
    time : array of shape (n,)
        Follow-up times. Zero and tied times are taken as they are.
    event : array of shape (n,)
        Status as 0/1, booleans, dead/alive or ``1:DECEASED``/``0:LIVING``.
    entry : array of shape (n,), optional
        When each patient came under observation, on the clock of `time` and before it.
    strata : array of shape (n,), optional
        Labels, which are kept as text. Each stratum has a baseline hazard of its own.
    competing : optional
        The status (or a list of those) that means a competing event, or an array of n flags that marks them.
    event_value : optional
        The status (or a list of those) that means an event, for any other coding.
    censored : optional
        The status (or a list of those) that means censored. Needed where more than one value is no event.

    Returns
    -------
    array of shape (n,)
        With the fields ``event`` and ``time``, and then ``entry``, ``stratum`` and ``competing`` if given.
    """
    for name, column in (("event", event), ("entry", entry), ("strata", strata)):
        if column is not None or name == "event":
            _check_beside_time(time, column, name)
    times, status = pd.Series(time), pd.Series(event)
    is_competing = None
    if _are_flags(competing, len(times)):
        _check_beside_time(time, competing, "competing")
        is_competing = _check_flags(competing)
    elif competing is not None:
        is_competing = competing_flags(status, competing, event_value, censored)
    ends = _as_times(times, "time", times.index)
    happened = np.zeros(len(times), dtype=bool)
    # A status that is named as competing has its part, so the rest are read without it.
    rest = np.s_[:] if is_competing is None or _are_flags(competing, len(times)) else ~is_competing
    happened[rest] = event_flags(status.iloc[rest], event_value, censored)
    outcome = Survival(
        ends,
        happened,
        None if entry is None else _as_times(pd.Series(entry), "entry", times.index),
        None if strata is None else stratum_labels(strata),
        is_competing,
    )
    _check_designs(outcome, times.index)
    return outcome.pack()


def stratum_labels(strata: ArrayLike, noun: str = "stratum") -> np.ndarray:
    """Strata as text, with one spelling of each number: 1, 1.0 and "1" are one stratum."""
    values = pd.Series(strata)
    labels = values.astype(object).map(lambda v: f"{v:.15g}" if isinstance(v, float) else str(v).strip())
    if (blank := values.isna() | (labels == "")).any():
        raise RefusalError(
            f"The {noun} is missing for samples {some(values.index[blank])}. Give it, or leave them out."
        )
    return labels.to_numpy(dtype=str)


def is_survival(y: Any) -> bool:
    """Whether `y` is a structured array, as opposed to class labels."""
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def designs_of(y: Any) -> tuple[str, ...]:
    """Which of the fields ``entry``, ``stratum`` and ``competing`` an outcome has."""
    return tuple(name for name in y.dtype.names[2:] if name in DESIGNS) if is_survival(y) else ()


def refuse_designs(y: Any, method: str, takes: Collection[str] = ()) -> None:
    """Refuse an outcome with any design but those whose fields the method `takes`."""
    if refused := [DESIGNS[name] for name in designs_of(y) if name not in takes]:
        raise RefusalError(
            f"{method} cannot allow for {' or '.join(refused)}, which this outcome has. "
            "Use a Cox model, such as PenalizedCox or CoxPanel."
        )


def unpack(y: np.ndarray) -> Survival:
    """Unpack a survival outcome, which may hold no event, or flags: an event at time 0, or none by 1."""
    if is_survival(y):
        event, time, *_ = y.dtype.names or ()
        return Survival(y[time], y[event], **{name: y[name] for name in designs_of(y)})
    if not np.isin(y, (0, 1)).all():
        raise RefusalError(
            "y must be a survival outcome, or flags (booleans or 0/1) that mark the positives."
        )
    flags = np.asarray(y, dtype=bool)
    return Survival(1.0 - flags, flags)


def time_and_event(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`unpack`, for a calculation that knows of no design, and so must refuse one."""
    refuse_designs(y, "This calculation")
    return unpack(y)[:2]


def check_outcome(y: Any) -> Survival:
    """Return the columns of a survival outcome that has at least one event."""
    fields: Any = y.dtype.names if is_survival(y) and y.ndim == 1 else ()
    kinds = ["b", "fiu", *(_DESIGN_KINDS.get(name, "") for name in fields[2:])]
    if len(fields) < 2 or any(y.dtype[place].kind not in kind for place, kind in enumerate(kinds)):
        raise RefusalError("y must be a survival outcome. Build it with survsel.surv(time, event).")
    outcome, rows = unpack(y), np.arange(len(y))
    outcome = outcome._replace(time=outcome.time.astype(float), event=outcome.event.copy())
    _check_times(outcome.time, "time", rows)
    if outcome.entry is not None:
        _check_times(outcome.entry, "entry", rows)
    _check_designs(outcome, rows)
    if not outcome.event.any():
        others = "" if outcome.competing is None else ", or had a competing event"
        raise TooFewEventsError(
            f"All {count(len(y), 'sample')} are censored{others}. At least 1 event is needed."
        )
    return outcome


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


def _check_beside_time(time: Any, column: Any, name: str) -> None:
    if np.ndim(time) != 1 or np.shape(time) != np.shape(column):
        raise RefusalError(
            f"time and {name} must be two columns of one length, not {np.shape(time)} and {np.shape(column)}."
        )
    if isinstance(time, pd.Series) and isinstance(column, pd.Series) and not time.index.equals(column.index):
        raise RefusalError(
            f"time and {name} have different row labels. Align them, as in {name}.loc[time.index]."
        )


def _are_flags(competing: Any, n: int) -> bool:
    """Whether `competing` has a value for each row, as opposed to naming statuses."""
    return isinstance(competing, np.ndarray | pd.Series) or np.shape(competing) == (n,)


def _check_flags(competing: Any) -> np.ndarray:
    flags = pd.Series(competing)
    if not flags.isin([0, 1]).all():
        raise RefusalError(
            "competing must name a status, or mark each row with a boolean or 0/1. "
            f"It holds {some(flags[~flags.isin([0, 1])].unique())}."
        )
    return flags.to_numpy(dtype=bool)


def _as_times(column: pd.Series, name: str, samples: pd.Index) -> np.ndarray:
    if column.dtype.kind in "mM":
        raise RefusalError(
            f"{name} holds dates or durations. Convert it to a number, such as days or months."
        )
    times = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    _check_times(times, name, samples)
    return times


def _check_times(time: np.ndarray, name: str, samples: Sequence[object] | np.ndarray | pd.Index) -> None:
    for fault, bad in (
        ("missing or not a number", np.isnan(time)),
        ("negative or infinite", np.isinf(time) | (time < 0)),
    ):
        if bad.any():
            raise RefusalError(
                f"The {name} is {fault} for samples {some(np.asarray(samples)[bad])}. "
                "Correct it, or leave them out."
            )


def _check_designs(outcome: Survival, samples: np.ndarray | pd.Index) -> None:
    if outcome.entry is not None and (late := outcome.entry >= outcome.time).any():
        raise RefusalError(
            f"Samples {some(np.asarray(samples)[late])} enter at or after their exit, so they are never at "
            "risk. Entry and time must be on one clock. Correct them, or leave them out."
        )
    if outcome.competing is not None and (both := outcome.competing & outcome.event).any():
        raise RefusalError(
            f"Samples {some(np.asarray(samples)[both])} have both the event and a competing event. "
            "Only the first to happen counts."
        )
