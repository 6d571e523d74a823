"""Follow-up times, from a column of durations or from two of dates."""

import re

import numpy as np
import pandas as pd

from survsel.cohort.notes import Notes, exclude_option
from survsel.errors import RefusalError
from survsel.tables.cells import numbers, without_unit
from survsel.wording import some

_UNIT = re.compile("(?<![a-z])(day|week|month|year)|(day|week|month|year)s?(?![a-z])")
_FORMATS = ("%Y-%m-%d", "%Y%m%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d%b%Y", "%d%m%Y", "%m%d%Y")


def durations(time: pd.Series) -> pd.Series:
    """A column of times as numbers, with NaN for a blank."""
    if looks_like_dates(time.dropna()):
        raise RefusalError(
            f"{time.name} holds dates ({some(time.dropna(), 3)}), not lengths of follow-up. Name the column "
            "of the dates at which follow-up began with --start (start=)."
        )
    times = numbers(without_unit(time))
    plain = "Write it in one unit, without dates or thousands separators"
    _refuse(time, times.isna() & time.notna(), "not a plain number", plain)
    _refuse(time, np.isinf(times) | (times < 0), "negative or infinite", "Correct it")
    return times


def time_to_exit(clinical: pd.DataFrame, columns: list[str], events: np.ndarray, notes: Notes) -> pd.Series:
    """The one time column; or of two, the first for those with the event and the second for the others."""
    if len(columns) == 1:
        return clinical[columns[0]]
    to_event, to_contact = (clinical[name] for name in columns)
    early, late = numbers(to_event), numbers(to_contact)
    contradicted = ~events & to_event.notna() & (early != 0) & (early != late)
    if contradicted.any():
        samples = clinical.index[contradicted]
        raise RefusalError(
            f"{some(samples)} have a {to_event.name}, but no event. In --time (time=), the event's column "
            f"comes first. If it does, correct them, or add {exclude_option(samples)}."
        )
    notes.add(f"The time is {to_event.name} for those with the event, and {to_contact.name} for the others.")
    if len(later := clinical.index[events & (late > early)]):
        notes.warn(f"{to_contact.name} is after {to_event.name} for {some(later)}. If they died, check them.")
    return to_event.where(events, to_contact).rename(" or ".join(columns))


def elapsed(start: pd.Series, end: pd.Series, notes: Notes) -> pd.Series:
    """The days between two dates, or the difference of two numbers. NaN if either is blank."""
    both = pd.concat([start, end], keys=["start", "end"]).dropna()
    readings = [(dates - pd.Timestamp(0)).dt.days.astype(float) for dates in _as_dates(both)]
    if any(not reading.equals(readings[0]) for reading in readings):
        raise RefusalError(
            f"In {start.name} and {end.name}, days cannot be told from months ({some(both, 3)}). "
            "Write the dates as 2024-12-31."
        )
    values = readings[0] if readings else numbers(both)
    if values.isna().any():
        raise RefusalError(
            f"{start.name} and {end.name} hold {some(both[values.isna()].unique(), 3)}, which are not "
            "all dates of one form. Write them as 2024-12-31."
        )
    values = values.unstack(0).reindex(index=end.index, columns=["start", "end"])
    times = values["end"] - values["start"]
    _refuse(end, times < 0, f"before {start.name}", "Correct it")
    notes.add(f"The time is {'the days' if readings else 'the difference'} from {start.name} to {end.name}.")
    return times


def entry_times(
    clinical: pd.DataFrame, entry: str, start: str | None, exits: pd.Series, notes: Notes
) -> pd.Series:
    """When each patient came under observation, on the clock of their `exits`."""
    cells = clinical[entry]
    entries = durations(cells) if start is None else elapsed(clinical[start], cells, Notes())
    never_at_risk = "at or after the time of exit, which leaves no time at risk,"
    _refuse(cells, entries >= exits, never_at_risk, "Count both from one origin")
    notes.add(f"Each patient is at risk only after {entry}, which is above 0 for {(entries > 0).sum():,}.")
    return entries


def unit_in(text: object) -> str | None:
    """The unit of time that a name such as ``os_months`` states, in the plural."""
    found = _UNIT.search(str(text).lower())
    return f"{found[1] or found[2]}s" if found else None


def unit_of(clinical: pd.DataFrame, time: list[str], start: str | None, named: str | None) -> str | None:
    """The unit that the user `named`, or else that the dates, the cells or the column's name show."""
    cells = clinical[time[0]].dropna()
    if start is not None and looks_like_dates(cells) and _as_dates(cells):
        if named and unit_in(named) != "days":
            raise RefusalError("Dates give days. Leave out --time-unit (time_unit=).")
        return "days"
    if named:
        return unit_in(named) or named.strip()
    return unit_in(some(cells, 1)) or unit_in(time[0])


def looks_like_dates(cells: pd.Series) -> bool:
    """Dates in a known form; or years or day numbers, which unlike durations are all far from zero."""
    if len(cells) < 5:
        return False
    values = numbers(cells)
    return bool(_as_dates(cells)) or bool(values.min() > max(1900, values.max() / 2))


def _as_dates(cells: pd.Series) -> list[pd.Series]:
    """A reading for each format that fits every cell."""
    text = cells.astype(str).str.replace(r"(\.0+|[ T]\d\d:\d\d.*)$", "", regex=True)
    text = text.str.replace(r"[/. ]", "-", regex=True).str.replace(r"^(\d{7})$", r"0\1", regex=True)
    if text.empty or text.str.len().min() < 8:
        return []
    readings = (pd.to_datetime(text, format=form, errors="coerce") for form in _FORMATS)
    return [dates for dates in readings if dates.dt.year.between(1900, 2100).all()]


def _refuse(time: pd.Series, bad: pd.Series, fault: str, remedy: str) -> None:
    if bad.any():
        raise RefusalError(
            f"{time.name} is {fault} for {some(f'{name} ({cell})' for name, cell in time[bad].items())}. "
            f"{remedy}, or add {exclude_option(time.index[bad])}."
        )
