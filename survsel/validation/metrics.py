"""Measures of prediction, as plain functions of arrays.

A binary outcome is treated as a survival outcome seen at one time with nobody censored, so the two share
their code. A measure that the sample cannot define is NaN. These are written here because
scikit-survival's weigh an event by G(T) rather than G(T-), and raise where a score is undefined.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import average_precision_score

from survsel.checks.inputs import check_scores
from survsel.checks.outcome import is_survival
from survsel.checks.outcome import time_and_event as time_and_event
from survsel.errors import RefusalError
from survsel.methods.concordance import concordance as concordance

MEASURE_NAMES = {
    "auc": "AUC",
    "c_index": "concordance",
    "auc_pr": "average precision",
    "brier": "Brier score",
}


class Status(NamedTuple):
    """Who has had the event by each time, and their inverse-censoring weights; both (n, n_times)."""

    event: np.ndarray
    weight: np.ndarray

    def take(self, rows: np.ndarray) -> Status:
        """Some of the patients, still weighted by the whole cohort's censoring."""
        return Status(self.event[rows], self.weight[rows])


def life_table(y: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """The distinct times, with the numbers at risk, of events and of censorings at each."""
    time, event = time_and_event(y)
    weights = np.ones(len(time)) if weights is None else weights
    knots, index = np.unique(time, return_inverse=True)
    events, censored = np.bincount(index, weights * event), np.bincount(index, weights * ~event)
    return knots, np.cumsum((events + censored)[::-1])[::-1], events, censored


def survival_at(knots: np.ndarray, survival: np.ndarray, times: ArrayLike) -> np.ndarray:
    """Read a step curve that starts at 1 and stays level after its last knot."""
    return np.append(1.0, survival)[np.searchsorted(knots, times, side="right")]


def status_at(y: np.ndarray, times: ArrayLike = 0.0) -> Status:
    """Each patient's status and weight at `times`, which a binary outcome does not need."""
    time, event = time_and_event(y)
    grid = np.atleast_1d(np.asarray(times, dtype=float))
    knots, at_risk, events, censored = life_table(y)
    uncensored = np.cumprod(1 - censored / np.maximum(at_risk - events, 1))  # events come first at a tie
    just_before = survival_at(knots, uncensored, np.nextafter(time, -np.inf))
    happened, waiting = event[:, None] & (time[:, None] <= grid), time[:, None] > grid
    chance = np.where(happened, just_before[:, None], survival_at(knots, uncensored, grid))
    return Status(happened, np.divide(1, chance, out=np.zeros_like(chance), where=happened | waiting))


def auc_curve(status: Status, risk: ArrayLike) -> np.ndarray:
    """AUC(t), of shape (n_times,), from `risk` of shape (n,), where higher is worse. Ties count one half."""
    scores = check_scores(risk)
    order = np.argsort(scores)
    ties = np.unique(scores[order], return_index=True)[1]
    cases = np.add.reduceat((status.weight * status.event)[order], ties)
    controls = np.add.reduceat((status.weight * ~status.event)[order], ties)
    right = (cases * (np.cumsum(controls, axis=0) - controls / 2)).sum(axis=0)
    pairs = cases.sum(axis=0) * controls.sum(axis=0)
    return np.divide(right, pairs, out=np.full(len(pairs), np.nan), where=pairs > 0)


def auc(y: np.ndarray, risk: ArrayLike) -> float:
    """The area under the ROC curve, from flags and scores of shape (n,)."""
    if is_survival(y):
        raise RefusalError(
            "A survival outcome has an AUC at each time: auc_curve(status_at(y, times), risk)."
        )
    return float(auc_curve(status_at(y), risk)[0])


def auc_pr(y: np.ndarray, risk: ArrayLike) -> float:
    """Average precision, from flags and scores of shape (n,)."""
    return float(average_precision_score(y, risk)) if 0 < np.sum(y) < len(y) else np.nan


def brier_curve(status: Status, probability: ArrayLike) -> np.ndarray:
    """Brier(t), of shape (n_times,), from the event's probability 1 - S(t), of shape (n, n_times)."""
    return np.mean(status.weight * (status.event - np.reshape(probability, status.event.shape)) ** 2, axis=0)


def no_information_curve(status: Status, probability: np.ndarray) -> np.ndarray:
    """Brier(t) over all pairings of outcomes with predictions."""
    events = np.mean(status.weight * status.event, axis=0)
    squares = status.weight.mean(axis=0) * np.mean(probability**2, axis=0)
    return events * (1 - 2 * probability.mean(axis=0)) + squares


def mean_auc(curve: np.ndarray) -> float:
    """The mean of AUC(t) over the times at which it is defined."""
    return np.nan if np.isnan(curve).all() else float(np.nanmean(curve))


def integrate(curve: np.ndarray, times: np.ndarray) -> float:
    """The integral of a step curve divided by its span, as in R's pec; at one time, its value."""
    return float(np.average(curve[:-1], weights=np.diff(times)) if len(times) > 1 else curve[0])
