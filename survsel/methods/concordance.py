"""Harrell's concordance, for `score` and for validation alike."""

import numpy as np
from numpy.typing import ArrayLike

from survsel.checks.inputs import check_scores
from survsel.checks.outcome import unpack
from survsel.errors import RefusalError
from survsel.wording import count


def concordance(y: np.ndarray, risk: ArrayLike) -> float:
    """Harrell's C, from a survival outcome and risks of shape (n,). Tied risks count one half.

    Only the order of the risks matters, however small their differences. It takes O(n log n) time.
    A pair counts if both are of one stratum, and the one who lasted longer had entered by the other's event.
    A patient with a competing event never has the event, and so outlasts everyone (Wolbers and others 2009).
    """
    outcome = unpack(y)
    time, event = outcome.time, outcome.event
    scores = check_scores(risk)
    if len(scores) != len(time):
        raise RefusalError(f"There are {count(len(scores), 'risk score')} for {count(len(time), 'patient')}.")
    if outcome.competing is not None:
        time = np.where(outcome.competing, np.inf, time)
    stratum, risk_rank = outcome.stratum_numbers(), np.unique(scores, return_inverse=True)[1]
    knots, time_rank = np.unique(time, return_inverse=True)
    span = 2 * len(knots)
    # Someone censored at an event's time outlived it.
    exit_rank = span * stratum + 2 * time_rank + ~event

    def count_after(rank: np.ndarray) -> np.ndarray:
        """The pairs of an event and a patient of its stratum with a later `rank`: all, lower risk, tied."""
        order = np.argsort(rank)
        bounds = np.searchsorted(rank[order], [exit_rank[event] + 1, span * (stratum[event] + 1)])
        found = _count_lower_and_tied(risk_rank[order], bounds, risk_rank[event])
        return np.array([np.sum(bounds[1] - bounds[0]), *found])

    if not event.any():
        return np.nan
    counts = count_after(exit_rank)
    if outcome.entry is not None:  # whoever entered at or after an event also left after it
        times_missed = np.searchsorted(knots, outcome.entry, side="right")
        counts -= count_after(span * stratum + 2 * times_missed)
    pairs, lower, tied = counts.tolist()
    return (lower + tied / 2) / pairs if pairs else np.nan


def _count_lower_and_tied(ranks: np.ndarray, bounds: np.ndarray, own: np.ndarray) -> tuple[int, int]:
    """Over all i: how many ranks within ``bounds[:, i]`` are below ``own[i]``, and how many equal it.

    Ranks are compared one binary digit at a time, from the highest (a wavelet matrix). After each digit
    they are sorted by it, so those that still tie with ``own[i]`` stay together, between its two `bounds`.
    """
    lower, zeros_before = 0, np.zeros(len(ranks) + 1, dtype=int)
    for digit in reversed(range(int(ranks.max()).bit_length())):
        is_zero, own_is_one = (ranks & 2**digit) == 0, (own & 2**digit) > 0
        np.cumsum(is_zero, out=zeros_before[1:])
        among_zeros = zeros_before[bounds]
        lower += int((among_zeros[1] - among_zeros[0]) @ own_is_one)
        bounds = np.where(own_is_one, zeros_before[-1] + bounds - among_zeros, among_zeros)
        ranks = np.concatenate([ranks[is_zero], ranks[~is_zero]])
    return lower, int((bounds[1] - bounds[0]).sum())
