"""The outcome, from the text of clinical columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survsel.checks.outcome import TooFewEventsError, surv
from survsel.checks.status import NAME_THE_EVENT, competing_flags, event_flags, says_event
from survsel.cohort.notes import Notes, exclude_option
from survsel.cohort.times import durations, elapsed, entry_times, time_to_exit
from survsel.errors import RefusalError
from survsel.tables.cells import as_list, label, numbers, snake
from survsel.wording import count, some

RESPONSES = {"1", "true", "yes", "y", "pcr", "responder", "response", "r", "sensitive", "positive"}
NON_RESPONSES = {
    *("0", "false", "no", "n", "rd", "ncr", "npcr", "non_pcr", "no_pcr"),
    *("non_responder", "nonresponder", "no_response", "nr", "resistant", "negative"),
}
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True)
class Coding:
    """The values that the user named as an event (or class 1), as censored (or class 0), and otherwise."""

    event_value: object = None
    censored: object = None
    missing: Sequence[str] = ()
    competing: object = None

    @property
    def is_named(self) -> bool:
        return self.event_value is not None or self.censored is not None

    def flags(self, status: pd.Series) -> np.ndarray:
        return event_flags(status, self.event_value, self.censored)

    def causes(self, status: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Flags for the event, and for a competing one."""
        competing = np.zeros(len(status), bool)
        if self.competing is not None:
            competing = competing_flags(status, self.competing, self.event_value, self.censored)
        events = np.zeros(len(status), bool)
        events[~competing] = self.flags(status[~competing])
        return events, competing

    def as_text(self) -> dict[str, list[str] | None]:
        """For a cohort's ``reading``."""
        named = {"event_value": self.event_value, "censored": self.censored}
        named |= {} if self.competing is None else {"competing": self.competing}
        return {part: None if v is None else sorted(map(str, as_list(v))) for part, v in named.items()}


def read_outcome(
    clinical: pd.DataFrame, time: list[str], columns: Mapping[str, str], coding: Coding, notes: Notes
) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows that have an outcome, and that outcome."""
    if "response" in columns:
        kept, y = read_response(clinical, columns["response"], coding, notes)
    else:
        kept, y = read_survival(clinical, time, columns, coding, notes)
    return clinical.loc[kept], y


def read_survival(
    clinical: pd.DataFrame, time: list[str], columns: Mapping[str, str], coding: Coding, notes: Notes
) -> tuple[pd.Index, np.ndarray]:
    """The samples that have a time and a status, and their outcome.

    `columns` names that of the ``event``, and any of the ``start`` and the ``entry``.
    """
    event, start, entry = columns["event"], columns.get("start"), columns.get("entry")
    clinical = having(clinical, [event] if entry is None else [event, entry], notes)
    _refuse_swapped(clinical[time[0]], clinical[event])
    events, competing = coding.causes(clinical[event])
    if not coding.is_named:
        _refuse_contradicted(clinical.drop(columns=time)[~competing], event, events[~competing])
    exits = time_to_exit(clinical, time, events | (competing & clinical[time[0]].notna().to_numpy()), notes)
    times = durations(exits) if start is None else elapsed(clinical[start], exits, notes)
    timed = times.notna().to_numpy()
    _leave_out_untimed(str(exits.name), clinical.index[~timed], timed, events, bool(coding.missing), notes)

    clinical, times, events, competing = clinical[timed], times[timed], events[timed], competing[timed]
    status = clinical[event]
    if not events.any():
        raise TooFewEventsError(
            f"All {count(len(events), 'sample')} are censored ({event} is {some(status.unique())}). "
            "At least 1 event is needed. Choose another column, or name the event with --event-value "
            "(event_value=)."
        )
    parts = {"an event": events, "a competing event": competing, "censored": ~events & ~competing}
    notes.add(_mapping(status, parts))
    entries = None if entry is None else entry_times(clinical, entry, start, times, notes)
    return status.index, surv(
        times, events, entries, competing=None if coding.competing is None else competing
    )


def read_response(
    clinical: pd.DataFrame, response: str, coding: Coding, notes: Notes
) -> tuple[pd.Index, np.ndarray]:
    """The samples that have a response, and that response as 0/1."""
    cells = having(clinical, [response], notes)[response]
    seen = some(sorted(cells.unique()), 8)
    classes = cells.map(_response_class)
    if coding.is_named:
        positive = coding.flags(cells)
    elif classes.notna().all() or cells.map(label).nunique() == 1:
        positive = classes.eq(True).to_numpy()
    else:
        raise RefusalError(
            f"{response} holds {seen}, so which value is the response is unclear. "
            "Name it with --event-value (event_value=)."
        )
    if positive.all() or not positive.any():
        raise TooFewEventsError(
            f"{response} has one class only ({seen}), and 2 classes are needed. "
            "Choose another column, or widen --where (where=)."
        )
    notes.add(_mapping(cells, {"class 1": positive, "class 0": ~positive}))
    return cells.index, positive.astype(int)


def _response_class(cell: str) -> bool | None:
    """None for an unknown label, and for one such as ``0:pCR`` whose word contradicts its code."""
    parts = [part if part.startswith("-") else snake(part) for part in label(cell).split(":", 1)]
    known = [part in RESPONSES for part in parts if part in RESPONSES | NON_RESPONSES]
    return known[0] if parts[0] in RESPONSES | NON_RESPONSES and len(set(known)) == 1 else None


def having(clinical: pd.DataFrame, columns: Sequence[str], notes: Notes) -> pd.DataFrame:
    """The samples that have a value in each of the `columns`."""
    for column in columns:
        blank = clinical[column].isna()
        if blank.all():
            raise RefusalError(f"{column} is missing for every sample. Choose another column.")
        notes.left_out(clinical.index[blank], "sample", f"with no {column}")
        clinical = clinical[~blank]
    return clinical


def _refuse_swapped(time: pd.Series, status: pd.Series) -> None:
    if time.map(label, na_action="ignore").nunique() <= 3 and numbers(status).nunique() > 6:
        raise RefusalError(
            f"--time and --event (time=, event=) seem to be swapped: {time.name} holds only "
            f"{some(time.dropna().unique())}, and {status.name} holds {some(status.unique(), 3)}."
        )


def _refuse_contradicted(clinical: pd.DataFrame, event: str, events: np.ndarray) -> None:
    """Refuse a status of 0/1 if another column shows that 1 marks those without the event."""
    if not clinical[event].map(label).isin(_FLAGS).all():
        return
    for name, cells in clinical.drop(columns=event).items():
        stated = _stated_events(cells)
        # What the other column says of those read as censored, and of those read as events.
        censored, failed = stated[~events].dropna().astype(bool), stated[events].dropna().astype(bool)
        if min(len(censored), len(failed)) >= 3 and censored.mean() > 0.9 and failed.mean() < 0.1:
            code, example = clinical.loc[censored.idxmax(), [event, name]]
            raise RefusalError(
                f"{event} is {code} where {name} shows an event ({example}), so {code} does not seem to "
                f"mean censored. {NAME_THE_EVENT}"
            )


def _stated_events(cells: pd.Series) -> pd.Series:
    """Who had an event by this column's words; or by its name, with its flags or with its blanks."""
    labels, name = cells.map(label, na_action="ignore"), snake(cells.name)
    if labels.dropna().isin(_FLAGS).all():
        if says_event(name) or re.search("alive|living", name):
            return labels.map({flag: value == says_event(name) for flag, value in _FLAGS.items()})
    elif re.search("death|died", name) and says_event(name) and labels.map(says_event).isna().all():
        return labels.notna()  # a date or a cause of death
    return labels.map({text: says_event(text) for text in labels.dropna().unique()})


def _leave_out_untimed(
    time: str, untimed: pd.Index, timed: np.ndarray, events: np.ndarray, declared: bool, notes: Notes
) -> None:
    """Say who has no time, unless leaving them out would be unfair to one status.

    Where the user has `declared` times unknown, an imbalance that chance could give is let through.
    """
    lost = f"{(~timed[events]).sum()} of {count(events.sum(), 'event')}"
    lost += f" and {(~timed[~events]).sum()} of {(~events).sum()} censored"
    shares = sorted(1 - timed[group].mean() for group in (events, ~events) if group.any())
    unfair = shares[-1] > 0.1 and shares[0] < shares[-1] / 3
    if unfair and declared:
        unfair = abs(np.corrcoef(timed, events)[0, 1]) * np.sqrt(len(timed)) > 2.5
    if unfair or not timed.any():
        raise RefusalError(
            f"{time} is blank for {lost} ({some(untimed)}), so leaving them out would bias "
            "the result. Use a column that holds the time to the event or to the last follow-up, whichever "
            f"applies. If they are missing by chance, add {exclude_option(untimed)}."
        )
    notes.left_out(untimed, "sample", f"with no {time} ({lost})")


def _mapping(cells: pd.Series, parts: Mapping[str, np.ndarray]) -> str:
    sides = [
        f"{some(sorted(cells[group].unique()))} is {meaning} ({count(group.sum(), 'sample')})"
        for meaning, group in parts.items()
        if group.any()
    ]
    return f"In {cells.name}, {' and '.join(sides) if len(sides) < 3 else '; '.join(sides)}."
