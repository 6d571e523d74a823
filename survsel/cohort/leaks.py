"""Finding the outcome among the genes, under any name and in any unit."""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from survsel.checks.outcome import is_survival

# Among 200,000 genes, none should follow times by chance. Fifteen distinct times have this many orders.
FEWEST_ORDERS = 1e12
MOST_STATUS_VALUES = 4
CLOSEST_MUTATION = 0.9  # a correlation with the status that a real two-valued feature is not expected to pass
# Rank correlations with time that no gene is expected to reach. Genes have far less say in censoring.
CLOSEST_GENE, CLOSEST_GENE_TO_CENSORING = 0.995, 0.97


def outcome_copies(matrix: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The columns that repeat the status or the time. A strong gene only correlates with them."""
    event = y["event"] if is_survival(y) else y == 1
    found = {column for column in few_valued(matrix) if _repeats_status(matrix[:, column], event)}
    if is_survival(y):
        # Days to death follow the time for those who died, and days to last contact for the others.
        groups = (event | ~event, CLOSEST_GENE), (event, CLOSEST_GENE), (~event, CLOSEST_GENE_TO_CENSORING)
        for members, closest in groups:
            rows = np.flatnonzero(members)[np.argsort(y["time"][members], kind="stable")]
            time = y["time"][rows]
            suspects = _roughly_ordered(matrix, rows, time) if _has_many_orders(time) else ()
            found |= {column for column in suspects if _repeats_time(matrix[rows, column], time, closest)}
    return np.array(sorted(found), int)


def few_valued(matrix: np.ndarray) -> np.ndarray:
    """The columns that vary, but take only a few values, as a status does."""
    candidates = np.arange(matrix.shape[1])
    for rows in (slice(None, None, max(1, len(matrix) // 12)), slice(None)):  # a few rows clear most genes
        ordered = np.sort(matrix[rows][:, candidates] if rows.step else matrix[:, candidates], axis=0)
        steps = np.count_nonzero(np.diff(ordered, axis=0) > 0, axis=0)
        candidates, steps = candidates[steps < MOST_STATUS_VALUES], steps[steps < MOST_STATUS_VALUES]
    return candidates[steps > 0]


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation over the rows that have both values; 0 if either does not vary."""
    ranks = pd.DataFrame({"first": first, "second": second}).dropna().rank()
    return float(np.nan_to_num(ranks.corr().iloc[0, 1]))


def _repeats_status(values: np.ndarray, event: np.ndarray) -> bool:
    """Whether the values tell the status, but for a few errors. A blank counts as a value."""
    groups = np.unique(values, return_inverse=True)[1]
    share = np.bincount(groups, event) / np.bincount(groups)
    explained = share[groups].var() / event.var() if event.var() else 0.0
    return bool(explained > CLOSEST_MUTATION**2 and min(event.sum(), (~event).sum()) >= 5)


def _has_many_orders(time: np.ndarray) -> bool:
    """Heavily tied times have few orders, which some gene could follow by chance."""
    ties = np.unique(time, return_counts=True)[1]
    return bool(gammaln(len(time) + 1) - gammaln(ties + 1).sum() >= np.log(FEWEST_ORDERS))


def _roughly_ordered(matrix: np.ndarray, rows: np.ndarray, time: np.ndarray) -> np.ndarray:
    """A quick screen: the columns that put most of some far-apart pairs of patients in order of time."""
    n, rising, falling = len(rows), np.zeros(matrix.shape[1]), np.zeros(matrix.shape[1])
    for lag in (n // 3, n // 2):
        for early in range(0, n - lag, max(1, n // 80)):
            if time[early] < time[early + lag]:
                change = matrix[rows[early + lag]] - matrix[rows[early]]
                rising += change > 0
                falling += change < 0
    return np.flatnonzero(np.abs(rising - falling) > 0.5 * (rising + falling) + 2)


def _repeats_time(values: np.ndarray, time: np.ndarray, closest: float) -> bool:
    """`time` is sorted."""
    known = ~np.isnan(values)
    values, time = values[known], time[known]
    if not _has_many_orders(time) or len(np.unique(values)) < 2:
        return False
    correlation = rank_correlation(values, time)
    if abs(correlation) > closest or _often_proportional(values, time):
        return True
    # Rounding lowers the correlation, but never reverses a pair. A gene reverses about half of neighbours.
    starts = np.flatnonzero(np.diff(time, prepend=-np.inf))
    signed = np.sign(correlation) * values
    reversed_steps = np.maximum.reduceat(signed, starts)[:-1] > np.minimum.reduceat(signed, starts)[1:]
    return bool(abs(correlation) > 0.85 and reversed_steps.mean() <= 0.05 and len(starts) > 2)


def _often_proportional(values: np.ndarray, time: np.ndarray) -> bool:
    """As a second endpoint is: the time to relapse equals the follow-up of all who never relapsed."""
    positive = (values > 0) & (time > 0)
    ratios, time = np.log(values[positive] / time[positive]), time[positive]
    order = np.argsort(ratios)
    ends = np.searchsorted(ratios[order], ratios[order] + 0.01)
    sizes = ends - np.arange(len(ends))
    if sizes.max(initial=0) < max(12, len(values) / 4):
        return False
    first = sizes.argmax()
    early, late = np.quantile(time[order[first : ends[first]]], [0.25, 0.75])
    return bool(late > 1.2 * early and len(np.unique(time[order[first : ends[first]]])) >= 10)
