"""Stratified folds, for tuning and for validation alike."""

import numpy as np

Split = tuple[np.ndarray, np.ndarray]  # training rows and test rows


def stratified_folds(
    event: np.ndarray,
    n_folds: int,
    rng: np.random.Generator | np.random.RandomState,
    patient: np.ndarray | None = None,
) -> list[Split]:
    """Deal the patients round the folds, one class after the other, each class in random order.

    Rows with the same `patient` stay together. A class may be smaller than the number of folds.
    A `RandomState`, which is what seeds an estimator, gives the folds of scikit-learn's `StratifiedKFold`.
    """
    patient = np.arange(len(event)) if patient is None else patient
    _, first_row, patient_of_row = np.unique(patient, return_index=True, return_inverse=True)
    event = event[first_row]
    dealt, fold = np.arange(len(event)) % n_folds, np.empty(len(event), dtype=int)
    if isinstance(rng, np.random.Generator):
        fold[np.lexsort((rng.random(len(event)), event))] = dealt
    else:
        first_class = event == event[0]
        fold[first_class] = rng.permutation(np.sort(dealt[: first_class.sum()]))
        fold[~first_class] = rng.permutation(np.sort(dealt[first_class.sum() :]))
    fold = fold[patient_of_row]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]
