"""Inner folds for the steps that tune themselves, when their own would not do in a resample."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from survsel.checks.outcome import TooFewEventsError, check_binary, check_outcome, is_survival
from survsel.solver.splits import Split, stratified_folds
from survsel.validation.pipelines import steps_of
from survsel.validation.plan import rarer_count


def set_inner_folds(model: Any, y: np.ndarray, patient: np.ndarray, seed: int) -> None:
    """Give new folds to each step whose own `cv` would be wrong for this training set.

    That is so if a bootstrap sample holds copies of a patient, which must not be on both sides of a fold;
    if there are fewer events than folds; or if `cv` lists row numbers, which refer to the whole cohort.
    """
    copies = len(np.unique(patient)) < len(patient)
    for step in steps_of(model):
        if _tunes(step):
            repeats = getattr(step, "cv_repeats", 1)
            folds, listed = _fold_count(step), np.iterable(step.cv)
            splits = _partitions(y, patient, folds, repeats, seed)
            if copies or listed or len(splits) < folds * repeats:
                step.cv = splits
        # A step inside a search sees only part of the rows, so row numbers would mean nothing to it.
        for part in step.get_params().values():
            if copies and _tunes(part):
                part.cv = _IdenticalRowsTogether(_fold_count(part), getattr(part, "cv_repeats", 1), seed)


@dataclass
class _IdenticalRowsTogether:
    """A splitter that recognises the copies of a patient by their values."""

    folds: int
    repeats: int
    seed: int

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[Split]:
        seen: dict[bytes, int] = {}
        patient = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in np.asarray(X)])
        return iter(_partitions(y, patient, self.folds, self.repeats, self.seed))

    def get_n_splits(self, X: Any, y: Any, groups: Any = None) -> int:
        return len(list(self.split(X, y)))


def _tunes(step: Any) -> bool:
    fixed = isinstance(getattr(step, "lam", None), int | float) and step.lam == 0
    return hasattr(step, "cv") and not isinstance(step.cv, str) and not fixed


def _fold_count(step: Any) -> int:
    if np.iterable(step.cv):
        return max(2, len(list(step.cv)) // getattr(step, "cv_repeats", 1))
    splitter = check_cv(step.cv)
    return max(2, getattr(splitter, "cvargs", vars(splitter)).get("n_splits", 10))


def _partitions(y: np.ndarray, patient: np.ndarray, folds: int, repeats: int, seed: int) -> list[Split]:
    event = check_outcome(y).event if is_survival(y) else check_binary(y)[1]
    rarer = rarer_count(event[np.unique(patient, return_index=True)[1]], is_survival(y))
    if rarer < 2:
        raise TooFewEventsError("Tuning needs at least 2 distinct patients with the event, or in each class.")
    rng = np.random.default_rng(seed)
    return [
        split for _ in range(repeats) for split in stratified_folds(event, min(folds, rarer), rng, patient)
    ]
