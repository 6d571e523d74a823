"""The share of patients who have had the event, estimated without a model.

This is Aalen and Johansen's estimate, which without competing events is one minus Kaplan and Meier's. It
allows for delayed entry. It is of all the rows together, so call it once for each stratum that you want.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from survsel.checks.outcome import unpack

_ROUNDING = 1e-9  # of a sum of weights


class Incidence(NamedTuple):
    """At each distinct time: the risk of the event by then, its variance, and its 95% interval."""

    time: np.ndarray
    risk: np.ndarray
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def at(self, times: ArrayLike) -> np.ndarray:
        """The risk by these times. It stays level after the last."""
        return np.append(0.0, self.risk)[np.searchsorted(self.time, times, side="right")]


def life_table(y: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """The distinct times, with the numbers at risk, of events and of censorings at each.

    A competing event is neither an event nor a censoring.
    """
    outcome = unpack(y)
    weights = np.ones(len(y)) if weights is None else weights
    knots, index = np.unique(outcome.time, return_inverse=True)
    changes = np.bincount(index, weights)
    if outcome.entry is not None:  # counted backwards, a patient leaves at the last time up to their entry
        changes[:-1] -= np.bincount(np.searchsorted(knots, outcome.entry, "right"), weights, len(knots))[1:]
    at_risk = np.cumsum(changes[::-1])[::-1]
    return (
        knots,
        at_risk,
        np.bincount(index, weights * outcome.event),
        np.bincount(index, weights * ~ended(y)),
    )


def ended(y: np.ndarray) -> np.ndarray:
    """Flags for those who had the event or a competing one."""
    outcome = unpack(y)
    return outcome.event if outcome.competing is None else outcome.event | outcome.competing


def incidence_curve(y: np.ndarray, weights: np.ndarray | None = None) -> Incidence:
    """The cumulative incidence. Its interval is Wilson's, at the sample size that its variance implies."""
    outcome = unpack(y)
    weights = np.ones(len(y)) if weights is None else weights
    knots, at_risk, events, _ = life_table(y, weights)
    exits = np.bincount(np.searchsorted(knots, outcome.time), weights * ended(y))
    hazard = _ratio(events, at_risk)
    free_before = np.cumprod(np.append(1.0, 1 - _ratio(exits, at_risk)))[:-1]
    risk = np.clip(np.cumsum(free_before * hazard), 0, 1)

    # The delta method (Marubini and Valsecchi 1995), which without competing events is Greenwood's formula.
    greenwood, cross = _ratio(_ratio(exits, at_risk), at_risk - exits), _ratio(free_before * hazard, at_risk)
    variance = np.cumsum(cross * free_before * (1 - hazard) + risk * (risk * greenwood + 2 * cross))
    variance += risk * (risk * np.cumsum(greenwood) - 2 * np.cumsum(risk * greenwood + cross))

    # At a risk of 0 or 1 the size is the number of patients who were seen up to then.
    size = at_risk + np.cumsum(exits) - exits
    is_between = (risk > 0) & (risk < 1 - _ROUNDING) & (variance > 0)
    np.divide(risk * (1 - risk), variance, out=size, where=is_between)
    return Incidence(knots, risk, np.maximum(variance, 0), *wilson(risk, size))


def observed_risk(
    y: np.ndarray, time: float, weights: np.ndarray | None = None
) -> tuple[float, float, float]:
    """The risk by `time`, with its 95% interval. It is missing if follow-up ends before then."""
    weights = np.ones(len(y)) if weights is None else weights
    y, weights = y[weights > 0], weights[weights > 0]
    outcome = unpack(y)
    entered = True if outcome.entry is None else outcome.entry < time
    seen = weights[entered & (ended(y) | (outcome.time >= time))].sum()
    last = outcome.time.max(initial=0)
    if not seen or (last < time and not ended(y)[outcome.time == last].all()):
        return np.nan, np.nan, np.nan
    curve = incidence_curve(y, weights)
    risk, place = float(curve.at(time)), np.searchsorted(curve.time, time, side="right") - 1
    low, high = (curve.low[place], curve.high[place]) if 0 < risk < 1 - _ROUNDING else wilson(risk, seen)
    return risk, float(low), float(high)


def wilson(share: np.ndarray | float, size: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval for a share of `size` patients."""
    z2_over_n = ndtri(0.975) ** 2 / np.maximum(size, _ROUNDING)
    centre = (share + z2_over_n / 2) / (1 + z2_over_n)
    margin = np.sqrt(z2_over_n * share * (1 - share) + z2_over_n**2 / 4) / (1 + z2_over_n)
    return centre - margin, centre + margin


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator > _ROUNDING)
