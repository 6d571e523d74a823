"""Harrell's concordance, for `score` and for validation alike."""

import numpy as np
from numpy.typing import ArrayLike

from survsel.checks.inputs import check_scores
from survsel.checks.outcome import time_and_event
from survsel.errors import RefusalError
from survsel.wording import count


def concordance(y: np.ndarray, risk: ArrayLike) -> float:
    """Harrell's C, from a survival outcome and risks of shape (n,). Tied risks count one half.

    Only the order of the risks matters, however small their differences. It takes O(n log n) time.
    """
    time, event = time_and_event(y)
    scores = check_scores(risk)
    if len(scores) != len(time):
        raise RefusalError(f"There are {count(len(scores), 'risk score')} for {count(len(time), 'patient')}.")
    # Someone censored at an event's time outlived it.
    exit_rank = 2 * np.unique(time, return_inverse=True)[1] + ~event
    risk_rank = np.unique(scores, return_inverse=True)[1]
    order = np.argsort(exit_rank)
    first_to_outlive = np.searchsorted(exit_rank[order], exit_rank[event], side="right")
    pairs = int((len(time) - first_to_outlive).sum())
    if not pairs:
        return np.nan
    lower, tied = _count_lower_and_tied(risk_rank[order], first_to_outlive, risk_rank[event])
    return (lower + tied / 2) / pairs


def _count_lower_and_tied(ranks: np.ndarray, start: np.ndarray, own: np.ndarray) -> tuple[int, int]:
    """Over all i: how many of ``ranks[start[i]:]`` are below ``own[i]``, and how many equal it.

    Ranks are compared one binary digit at a time, from the highest (a wavelet matrix). After each digit
    they are sorted by it, so those that still tie with ``own[i]`` stay together, between its two `bounds`.
    """
    bounds, lower = np.stack([start, np.full_like(start, len(ranks))]), 0
    zeros_before = np.zeros(len(ranks) + 1, dtype=int)
    for digit in reversed(range(int(ranks.max()).bit_length())):
        is_zero, own_is_one = (ranks & 2**digit) == 0, (own & 2**digit) > 0
        np.cumsum(is_zero, out=zeros_before[1:])
        among_zeros = zeros_before[bounds]
        lower += int((among_zeros[1] - among_zeros[0]) @ own_is_one)
        bounds = np.where(own_is_one, zeros_before[-1] + bounds - among_zeros, among_zeros)
        ranks = np.concatenate([ranks[is_zero], ranks[~is_zero]])
    return lower, int((bounds[1] - bounds[0]).sum())
