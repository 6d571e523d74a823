"""Cross-validation folds as sample weights, and the held-out criterion of fits to them."""

import numbers
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from survsel.checks.outcome import TooFewEventsError
from survsel.errors import RefusalError
from survsel.solver.losses import ADDITIVE, COX, LOGISTIC, new_state, values_at
from survsel.solver.samples import Samples
from survsel.solver.splits import stratified_folds
from survsel.wording import count

_FEWEST_EVENTS = 3


class Folds:
    """The folds of `repeats` partitions. Those whose training part has nothing to learn from are left out."""

    def __init__(
        self, samples: Samples, X: np.ndarray, event: np.ndarray, cv: Any, repeats: int, random_state: Any
    ) -> None:
        splits = _splits(samples, X, event, cv, repeats, random_state)
        self.samples = samples
        train, test = (
            samples.weight * samples.arrange(_counts(part, len(event))) for part in zip(*splits, strict=True)
        )
        if (train * test).any():
            raise RefusalError("A split in cv has samples in both its training and its test part.")
        events = train @ samples.event
        usable = (
            (events > 0) & ((samples.kind != LOGISTIC) | (train @ (1 - samples.event) > 0)) & test.any(axis=1)
        )
        self.repeat = (np.arange(len(splits)) // (len(splits) // repeats))[usable]
        self.train, self.test = train[usable], test[usable]
        if len(np.unique(self.repeat)) < repeats:
            raise TooFewEventsError(
                "No split in cv has both events (or both classes) to train on and samples to test."
            )
        if samples.kind == ADDITIVE and np.count_nonzero(self.test, axis=1).max() < 2:
            raise RefusalError(
                "The additive criterion needs 2 or more samples in a held-out fold. Use fewer folds."
            )
        judged = self.train + self.test if samples.kind == COX else self.test
        self._judge, self._judged_total = samples.loss(judged), judged.sum(axis=1)
        self._train_total, self._state = self.train.sum(axis=1), new_state(self._judge)[None]

    def loss(
        self, folds: np.ndarray, etas: np.ndarray, training_values: np.ndarray, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Each fit's share of the criterion: minus the cross-validated log-likelihood, or the held-out L."""
        values = values_at(self._judge, folds, etas, self._state, rows)
        if self.samples.kind == ADDITIVE:
            return values / self.samples.time_unit / np.bincount(self.repeat)[self.repeat[folds]]
        values *= self._judged_total[folds]
        return values - training_values * self._train_total[folds] if self.samples.kind == COX else values

    def standard_error(self, repeat: int, losses: np.ndarray) -> np.ndarray:
        """Of the sum of one repeat's `losses` over its folds (axis 0), allowing for the folds' sizes."""
        test = self.test[self.repeat == repeat]
        sizes = {COX: test @ self.samples.event, LOGISTIC: test.sum(axis=1), ADDITIVE: np.ones(len(test))}[
            self.samples.kind
        ]
        expected = np.multiply.outer(sizes / (sizes.sum() or 1.0), losses.sum(axis=0))
        return np.sqrt(((losses - expected) ** 2).sum(axis=0) * len(test) / max(len(test) - 1, 1))

    def log_likelihood_unit(self) -> float:
        """The change in the criterion that is worth about one unit of log-likelihood."""
        samples = self.samples
        if samples.kind == ADDITIVE:  # L is about minus the log-likelihood per sample, times the mean hazard
            return (
                samples.weight @ samples.event / samples.weight.sum() / len(samples.order) / samples.time_unit
            )
        once = samples.weight.sum()  # overlapping splits test a sample more than once
        return max(self.test.sum() / (self.repeat[-1] + 1), once) / len(samples.order)


def _splits(
    samples: Samples, X: np.ndarray, event: np.ndarray, cv: Any, repeats: int, random_state: Any
) -> list[Any]:
    if not isinstance(repeats, numbers.Integral) or repeats < 1:
        raise RefusalError(f"cv_repeats must be a whole number of at least 1, not {repeats!r}.")
    if not isinstance(cv, numbers.Number | str | None):
        if hasattr(cv, "split") and repeats not in (1, getattr(cv, "n_repeats", 1)):
            raise RefusalError(
                f"cv does not make {repeats} partitions. With cv_repeats, give a number of folds."
            )
        splits = list(cv.split(X, event) if hasattr(cv, "split") else cv)
        if not splits or len(splits) % repeats:
            raise RefusalError(
                f"cv holds {count(len(splits), 'split')}, which is not {count(repeats, 'whole partition')}."
            )
        return splits
    if not isinstance(cv, numbers.Integral) or int(cv) < 2:
        raise RefusalError(f"cv must be at least 2 folds or a list of (train, test) rows, not {cv!r}.")
    rows = np.sort(samples.order)
    events = int(event[rows].sum())
    rarest, noun = (
        (min(events, len(rows) - events), "sample") if samples.kind == LOGISTIC else (events, "event")
    )
    if rarest < _FEWEST_EVENTS:
        needed = count(_FEWEST_EVENTS, noun) + " of each class" * (noun == "sample")
        raise TooFewEventsError(
            f"Cross-validation needs at least {needed}, "
            f"and {count(len(rows), 'sample')} hold only {rarest}. Fix the tuning parameter instead."
        )
    rng, n_folds = check_random_state(random_state), min(int(cv), rarest)
    return [
        (rows[train], rows[test])
        for _ in range(repeats)
        for train, test in stratified_folds(event[rows], n_folds, rng)
    ]


def _counts(parts: tuple[Any, ...], n: int) -> np.ndarray:
    """How often each row is in each part, given as row numbers or as a mask."""
    rows = np.arange(n)
    try:
        cells = np.concatenate([rows[part] + number * n for number, part in enumerate(parts)])
        return np.bincount(cells, minlength=len(parts) * n).reshape(-1, n)
    except IndexError as error:
        raise RefusalError(f"The splits in cv must be row numbers below {n}: {error}.") from None
