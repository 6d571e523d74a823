"""Cross-validation folds as sample weights."""

import numbers
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from survsel.checks.outcome import TooFewEventsError
from survsel.errors import RefusalError
from survsel.solver.families.base import Criterion, Family
from survsel.solver.splits import Split, stratified_folds
from survsel.wording import count

_FEWEST_EVENTS = 3


class Folds:
    """The folds of `repeats` partitions. Those whose training part has nothing to learn from are left out.

    Attributes
    ----------
    train, test : arrays of shape (folds, width)
        The samples' weights in each part, in the solver's order.
    repeat : array of shape (folds,)
        The partition that each fold is from.
    criterion : Criterion
        The family's held-out criterion on these folds.
    """

    train: np.ndarray
    repeat: np.ndarray
    criterion: Criterion

    def __init__(self, family: Family, X: np.ndarray, cv: Any, repeats: int, random_state: Any) -> None:
        if not isinstance(repeats, numbers.Integral) or repeats < 1:
            raise RefusalError(f"cv_repeats must be a whole number of at least 1, not {repeats!r}.")
        samples = family.samples
        event = samples.restore(samples.event) > 0
        if isinstance(cv, numbers.Number | str | None):
            splits = _draw_splits(family, event, cv, repeats, random_state)
        else:
            splits = _given_splits(X, event, cv, repeats)
        train, test = (
            samples.weight * samples.arrange(_counts(part, len(event))) for part in zip(*splits, strict=True)
        )
        if (train * test).any():
            raise RefusalError("A split in cv has samples in both its training and its test part.")
        usable = (family.n_informative(train) > 0) & test.any(axis=1)
        self.repeat = (np.arange(len(splits)) // (len(splits) // repeats))[usable]
        self.train: np.ndarray = train[usable]
        self.test: np.ndarray = test[usable]
        if len(np.unique(self.repeat)) < repeats:
            raise TooFewEventsError(
                "No split in cv has both events (or both classes) to train on and samples to test."
            )
        self.criterion = family.criterion(self.train, self.test, self.repeat)

    def standard_error(self, repeat: int, losses: np.ndarray) -> np.ndarray:
        """Of the sum of one repeat's `losses` over its folds (axis 0), allowing for the folds' sizes."""
        sizes = self.criterion.sizes[self.repeat == repeat]
        expected = np.multiply.outer(sizes / (sizes.sum() or 1.0), losses.sum(axis=0))
        return np.sqrt(((losses - expected) ** 2).sum(axis=0) * len(sizes) / max(len(sizes) - 1, 1))


def _draw_splits(family: Family, event: np.ndarray, cv: Any, repeats: int, random_state: Any) -> list[Split]:
    if not isinstance(cv, numbers.Integral) or int(cv) < 2:
        raise RefusalError(f"cv must be at least 2 folds or a list of (train, test) rows, not {cv!r}.")
    rows, informative = np.sort(family.samples.order), int(family.n_informative(family.samples.weight > 0))
    if informative < _FEWEST_EVENTS:
        raise TooFewEventsError(
            f"Cross-validation needs at least {_FEWEST_EVENTS} {family.fewest_needed}, "
            f"and {count(len(rows), 'sample')} hold only {informative}. Fix the tuning parameter instead."
        )
    rng, n_folds = check_random_state(random_state), min(int(cv), informative)
    return [
        (rows[train], rows[test])
        for _ in range(repeats)
        for train, test in stratified_folds(event[rows], n_folds, rng)
    ]


def _given_splits(X: np.ndarray, event: np.ndarray, cv: Any, repeats: int) -> list[Split]:
    if hasattr(cv, "split") and repeats not in (1, getattr(cv, "n_repeats", 1)):
        raise RefusalError(f"cv does not make {repeats} partitions. With cv_repeats, give a number of folds.")
    splits = list(cv.split(X, event) if hasattr(cv, "split") else cv)
    if not splits or len(splits) % repeats:
        raise RefusalError(
            f"cv holds {count(len(splits), 'split')}, which is not {count(repeats, 'whole partition')}."
        )
    return splits


def _counts(parts: tuple[Any, ...], n: int) -> np.ndarray:
    """How often each row is in each part, given as row numbers or as a mask."""
    rows = np.arange(n)
    try:
        cells = np.concatenate([rows[part] + number * n for number, part in enumerate(parts)])
        return np.bincount(cells, minlength=len(parts) * n).reshape(-1, n)
    except IndexError as error:
        raise RefusalError(f"The splits in cv must be row numbers below {n}: {error}.") from None
