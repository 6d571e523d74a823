"""The outcome, from the text of clinical columns."""

import numpy as np
import pandas as pd

from survsel.checks.outcome import TooFewEventsError, event_flags, surv
from survsel.cohort.notes import Notes, exclude_option
from survsel.errors import RefusalError
from survsel.tables.cells import label, numbers, snake
from survsel.wording import count, some

RESPONSES = {"1", "true", "yes", "y", "pcr", "responder", "response", "r", "sensitive", "positive"}
NON_RESPONSES = {
    *("0", "false", "no", "n", "rd", "ncr", "npcr", "non_pcr", "no_pcr"),
    *("non_responder", "nonresponder", "no_response", "nr", "resistant", "negative"),
}


def known(cells: pd.Series, notes: Notes) -> pd.Series:
    """The cells of the samples that have a status or a response."""
    if cells.isna().all():
        raise RefusalError(f"{cells.name} is missing for every sample. Choose another column.")
    notes.left_out(cells.index[cells.isna()], "sample", f"with no {cells.name}")
    return cells.dropna()


def with_survival(time: pd.Series, status: pd.Series, event_value: object, notes: Notes) -> pd.Index:
    """The samples that have a time and a status, if leaving out the others is fair."""
    status = known(status, notes)
    time, events = time[status.index], event_flags(status, event_value)
    blank, times = time.isna().to_numpy(), numbers(time)
    for bad, fault, remedy in (
        (
            times.isna() & ~blank,
            "not a plain number",
            "Write it without units, dates or thousands separators",
        ),
        (np.isinf(times) | (times < 0), "negative or infinite", "Correct it"),
    ):
        if bad.any():
            raise RefusalError(
                f"{time.name} is {fault} for {some(f'{name} ({cell})' for name, cell in time[bad].items())}. "
                f"{remedy}, or add {exclude_option(time.index[bad])}."
            )
    lost = f"{blank[events].sum()} of {count(events.sum(), 'event')}"
    lost += f" and {blank[~events].sum()} of {(~events).sum()} censored"
    shares = sorted(blank[group].mean() for group in (events, ~events) if group.any())
    if blank.all() or (shares[-1] > 0.1 and shares[0] < shares[-1] / 3):
        raise RefusalError(
            f"{time.name} is blank for {lost} ({some(time.index[blank])}), so leaving them out would bias "
            "the result. Use a column that holds the time to the event or to the last follow-up, whichever "
            f"applies. If they are missing by chance, add {exclude_option(time.index[blank])}."
        )
    notes.left_out(time.index[blank], "sample", f"with no {time.name} ({lost})")
    return time.index[~blank]


def read_survival(time: pd.Series, status: pd.Series, event_value: object, notes: Notes) -> np.ndarray:
    """The survival outcome of samples that all have one."""
    events = event_flags(status, event_value)
    if not events.any():
        raise TooFewEventsError(
            f"All {count(len(events), 'sample')} are censored ({status.name} is {some(status.unique())}). At "
            "least 1 event is needed. Choose another column, or name the event with --event-value "
            "(event_value=)."
        )
    notes.add(_mapping(status, events, "an event", "censored"))
    return surv(numbers(time), pd.Series(events, status.index))


def read_response(response: pd.Series, event_value: object, notes: Notes) -> np.ndarray:
    """The 0/1 response of samples that all have one."""
    codes = response.map(lambda cell: snake(label(cell).split(":")[0]) if cell[0] != "-" else cell)
    seen = some(sorted(response.unique()), 8)
    if event_value is not None:
        positive = event_flags(response, event_value)
    elif codes.isin(RESPONSES | NON_RESPONSES).all() or codes.nunique() == 1:
        positive = codes.isin(RESPONSES).to_numpy()
    else:
        raise RefusalError(
            f"{response.name} holds {seen}, so which value is the response is unclear. "
            "Name it with --event-value (event_value=)."
        )
    if positive.all() or not positive.any():
        raise TooFewEventsError(
            f"{response.name} has one class only ({seen}), and 2 classes are needed. "
            "Choose another column, or widen --where (where=)."
        )
    notes.add(_mapping(response, positive, "class 1", "class 0"))
    return positive.astype(int)


def _mapping(cells: pd.Series, flags: np.ndarray, yes: str, no: str) -> str:
    sides = [
        f"{some(sorted(cells[group].unique()))} is {meaning} ({count(group.sum(), 'sample')})"
        for group, meaning in ((flags, yes), (~flags, no))
        if group.any()
    ]
    return f"In {cells.name}, {' and '.join(sides)}."
