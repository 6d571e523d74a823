"""Sums over risk sets that are not nested, as running sums that never subtract.

With delayed entry a risk set is usually found as those who have not left, less those who have not entered.
That difference loses every digit when someone who is yet to enter has a far higher risk. Instead, number the
risk sets, so that each sample is in an interval of them. Cut the interval at its roundest binary number.
Intervals with the same cut are nested on each side of it, so one running sum, a *run*, serves each side.
A sample is in at most two runs, and a risk set in at most one for each binary digit.
"""

import numpy as np

from survsel.solver.kernels.risk_sums import NOBODY


def steps_of(first: np.ndarray, stop: np.ndarray, end: np.ndarray, set_rows: np.ndarray) -> np.ndarray:
    """The steps of kernels/risk_sums.py, where row j is in the risk sets from first[j] until stop[j].

    Its stratum's risk sets `end` at end[j]. The sum over risk set k goes to row set_rows[k].
    """
    rows = np.flatnonzero(first < stop)
    if not len(rows):
        return np.empty((0, 2), dtype=int)
    first, last = first[rows], stop[rows] - 1
    low_digits = np.maximum(np.frexp(first ^ last)[1] - 1, 0)
    # Those who are at risk from their stratum's start need only one run between them.
    cut = np.where(last + 1 == end[rows], last + 1, last >> low_digits << low_digits)

    # Each side of a cut is a run, which takes the risk sets from the farthest to the nearest.
    length = np.concatenate([cut - first, last + 1 - cut])
    used = length > 0
    runs, run = np.unique(np.concatenate([2 * cut, 2 * cut + 1])[used], return_inverse=True)
    rows, length, longest = np.tile(rows, 2)[used], length[used], np.zeros(len(runs), dtype=int)
    np.maximum.at(longest, run, length)

    # A run has a place for each of its risk sets, and a last one that starts the next total.
    last_place = np.cumsum(longest + 1) - 1
    distance = last_place.repeat(longest + 1) - np.arange((longest + 1).sum())
    cuts, is_after = np.divmod(runs.repeat(longest + 1), 2)
    number = np.where(is_after, cuts + distance - 1, cuts - distance)
    read = np.where(distance > 0, set_rows.take(number, mode="clip"), NOBODY)

    # A place takes a step for each sample that joins there, and reads the total at the last of them.
    place = last_place[run] - length
    joining = np.bincount(place, minlength=len(read))
    n_steps = np.maximum(joining, 1)
    steps = np.full((n_steps.sum(), 2), NOBODY)
    steps[(joining > 0).repeat(n_steps), 0] = rows[np.argsort(place, kind="stable")]
    steps[np.cumsum(n_steps) - 1, 1] = read
    return steps
