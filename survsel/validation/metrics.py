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
from survsel.checks.outcome import designs_of, is_survival, unpack
from survsel.checks.outcome import time_and_event as time_and_event
from survsel.errors import RefusalError
from survsel.methods.concordance import concordance as concordance
from survsel.validation.incidence import ended
from survsel.validation.incidence import life_table as life_table

MEASURE_NAMES = {
    "auc": "AUC",
    "c_index": "concordance",
    "auc_pr": "average precision",
    "brier": "Brier score",
}
FEWEST_FOR_OWN_CENSORING = 20  # patients in a stratum. Smaller strata share one estimate


class Status(NamedTuple):
    """Who has had the event by each time, and their inverse-censoring weights; both (n, n_times).

    `stratum` numbers the patients' strata, from 0. It is None unless the outcome has some design.
    """

    event: np.ndarray
    weight: np.ndarray
    stratum: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> Status:
        """Some of the patients, still weighted by the whole cohort's censoring."""
        return Status(
            self.event[rows], self.weight[rows], None if self.stratum is None else self.stratum[rows]
        )

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean at each time.

        Under a design it is divided by the sum of the weights, since those who have not entered yet, and
        strata that are no longer followed, have none.
        """
        total = np.sum(self.weight * values, axis=0)
        if self.stratum is None:
            return total / len(self.weight)
        return _share(total, self.weight.sum(axis=0))


def survival_at(knots: np.ndarray, survival: np.ndarray, times: ArrayLike) -> np.ndarray:
    """Read a step curve that starts at 1 and stays level after its last knot."""
    return np.append(1.0, survival)[np.searchsorted(knots, times, side="right")]


def status_at(y: np.ndarray, times: ArrayLike = 0.0) -> Status:
    """Each patient's status and weight at `times`, which a binary outcome does not need.

    Censoring is estimated within each stratum, and one that is not followed to a time has no weight there.
    A patient who has had a competing event counts as free of the event.
    """
    outcome, grid = unpack(y), np.atleast_1d(np.asarray(times, dtype=float))
    happened = outcome.event[:, None] & (outcome.time[:, None] <= grid)
    if not designs_of(y):
        return Status(happened, _weights(y, grid))
    stratum, weight = outcome.stratum_numbers(), np.zeros(happened.shape)
    censoring = np.where(np.bincount(stratum)[stratum] < FEWEST_FOR_OWN_CENSORING, -1, stratum)
    for rows in (censoring == number for number in np.unique(censoring)):
        own = _weights(y[rows], grid)
        weight[rows] = own * np.isclose(own.mean(axis=0), 1)
    return Status(happened, weight, stratum)


def _weights(y: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """How many patients each one stands for: those expected to be free of events, over those seen to be.

    Without delayed entry that is 1 / G, for the Kaplan-Meier estimate G of censoring.
    """
    outcome, is_over = unpack(y), ended(y)
    knots, at_risk, _, _ = life_table(y)
    place = np.searchsorted(knots, outcome.time)
    free = np.cumprod(1 - np.bincount(place, is_over) / at_risk)
    at_exit = (np.append(1.0, free)[:-1] / at_risk)[place]
    waiting = outcome.time[:, None] > grid
    if outcome.entry is not None:
        waiting &= outcome.entry[:, None] <= grid
    while_waiting = survival_at(knots, free, grid) / np.maximum(waiting.sum(axis=0), 1)
    has_left = is_over[:, None] & (outcome.time[:, None] <= grid)
    return len(y) * (has_left * at_exit[:, None] + waiting * while_waiting)


def auc_curve(status: Status, risk: ArrayLike) -> np.ndarray:
    """AUC(t), of shape (n_times,), from `risk` of shape (n,) or (n, n_times), where higher is worse.

    Ties count one half, and only patients of one stratum are compared.
    """
    if np.ndim(risk) == 2 and np.shape(risk) == status.event.shape:
        by_time = zip(status.event.T, status.weight.T, np.transpose(risk), strict=True)
        return np.concatenate(
            [auc_curve(Status(e[:, None], w[:, None], status.stratum), column) for e, w, column in by_time]
        )
    scores = check_scores(risk)
    stratum = np.zeros(len(scores), int) if status.stratum is None else status.stratum
    order = np.lexsort((scores, stratum))
    scores, stratum = scores[order], stratum[order]
    ties = np.flatnonzero(np.append(True, (scores[1:] != scores[:-1]) | (stratum[1:] != stratum[:-1])))
    cases = np.add.reduceat((status.weight * status.event)[order], ties)
    controls = np.add.reduceat((status.weight * ~status.event)[order], ties)
    _, first, place = np.unique(stratum[ties], return_index=True, return_inverse=True)
    below = np.cumsum(controls, axis=0) - controls
    right = (cases * (below - below[first][place] + controls / 2)).sum(axis=0)
    return _share(right, (np.add.reduceat(cases, first) * np.add.reduceat(controls, first)).sum(axis=0))


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(len(whole), np.nan), where=whole > 0)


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
    """Brier(t), of shape (n_times,), from the event's probability by each time, of shape (n, n_times)."""
    return status.mean((status.event - np.reshape(probability, status.event.shape)) ** 2)


def no_information_curve(status: Status, probability: np.ndarray) -> np.ndarray:
    """Brier(t) over all pairings of outcomes with predictions."""
    squares = status.mean(np.ones(1)) * np.mean(probability**2, axis=0)
    return status.mean(status.event) * (1 - 2 * probability.mean(axis=0)) + squares


def mean_auc(curve: np.ndarray) -> float:
    """The mean of AUC(t) over the times at which it is defined."""
    return np.nan if np.isnan(curve).all() else float(np.nanmean(curve))


def integrate(curve: np.ndarray, times: np.ndarray) -> float:
    """The integral of a step curve divided by its span, as in R's pec; at one time, its value.

    Times at which it is missing are left out, as when a study is followed for less long than the others.
    """
    values, widths = (curve[:-1], np.diff(times)) if len(times) > 1 else (curve, np.ones(1))
    known = ~np.isnan(values)
    return float(np.average(values[known], weights=widths[known])) if known.any() else np.nan
