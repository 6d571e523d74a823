"""The outcome and its times in the user's own words."""

from dataclasses import dataclass

import numpy as np

from survsel.checks.outcome import is_survival, unpack
from survsel.cohort.cohort import Cohort
from survsel.tables.cells import is_number

# Values that mean nothing without their column's name.
_BARE = {"yes", "no", "y", "n", "true", "false", "positive", "negative", "pos", "neg", "high", "low"}


@dataclass(frozen=True)
class Labels:
    """`event` and `no_event` are such as ``pCR`` or ``dead = 1``. `unit` is plural, or None if unknown."""

    survival: bool
    event: str
    no_event: str
    unit: str | None

    @classmethod
    def of(cls, cohort: Cohort) -> Labels:
        outcome, survival = unpack(cohort.y), is_survival(cohort.y)
        column = cohort.reading.get("event" if survival else "response")
        if column is None or cohort.clinical is None or len(cohort.clinical.get(column, ())) != len(cohort.y):
            names = (
                ["the event", "no event"]
                if survival
                else cohort.reading.get("classes", ["class 1", "class 0"])
            )
        else:
            cells = cohort.clinical[column].to_numpy()
            names = [_value_of(column, cells[rows]) for rows in (outcome.event, ~outcome.event)]
        return cls(survival, names[0], names[1], cohort.reading.get("time_unit"))

    def time(self, time: float, digits: int = 6) -> str:
        """``60 months``, ``1 year``, or ``time 60``, to at most so many significant digits."""
        shown = np.format_float_positional(time, digits, fractional=False, trim="-")
        if self.unit is None:
            return f"time {shown}"
        return f"{shown} {self.unit.removesuffix('s') if shown == '1' else self.unit}"

    def chance(self, time: float) -> str:
        """What a model's probability is of: ``risk by 60 months``, ``probability of pCR``."""
        return f"risk by {self.time(time)}" if self.survival else f"probability of {self.event}"

    @property
    def time_axis(self) -> str:
        return f"Time ({self.unit})" if self.unit else "Time"

    @property
    def groups(self) -> dict[str, str]:
        """A response is no risk, so its groups go by the score."""
        return {
            side: f"{side.capitalize()} {'risk' if self.survival else 'score'}" for side in ("low", "high")
        }

    @property
    def ratio(self) -> str:
        return "hazard ratio" if self.survival else "odds ratio"


def _value_of(column: str, cells: np.ndarray) -> str:
    values = sorted({str(cell).removesuffix(".0") for cell in cells})
    is_bare = any(is_number(value) or value.lower() in _BARE for value in values)
    return f"{column} = {' or '.join(values)}" if is_bare else " or ".join(values)
