"""Follow-up times, from a column of durations or from two of dates."""

import numpy as np
import pandas as pd

from survsel.cohort.notes import Notes, exclude_option
from survsel.errors import RefusalError
from survsel.tables.cells import numbers
from survsel.wording import some

_FORMATS = ("%Y-%m-%d", "%Y%m%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d%b%Y", "%d%m%Y", "%m%d%Y")


def durations(time: pd.Series) -> pd.Series:
    """A column of times as numbers, with NaN for a blank."""
    if looks_like_dates(time.dropna()):
        raise RefusalError(
            f"{time.name} holds dates ({some(time.dropna(), 3)}), not lengths of follow-up. Name the column "
            "of the dates at which follow-up began with --start (start=)."
        )
    times = numbers(time)
    plain = "Write it without units, dates or thousands separators"
    _refuse(time, times.isna() & time.notna(), "not a plain number", plain)
    _refuse(time, np.isinf(times) | (times < 0), "negative or infinite", "Correct it")
    return times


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
