import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import RepeatedStratifiedKFold

from survsel.solver.splits import stratified_folds


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("share", [0.3, 1.0])
def test_a_random_state_gives_scikit_learns_folds(seed, share):
    event, rng = np.random.default_rng(seed).random(47) < share, np.random.RandomState(seed)
    ours = [test for _ in range(2) for _, test in stratified_folds(event, 4, rng)]
    theirs = RepeatedStratifiedKFold(n_splits=4, n_repeats=2, random_state=seed).split(event, event)
    for test, (_, expected) in zip(ours, theirs, strict=True):
        assert_array_equal(test, expected)


@pytest.mark.parametrize("make_rng", [np.random.default_rng, np.random.RandomState])
def test_folds_are_balanced_and_keep_a_patient_together(make_rng):
    patient = np.arange(60) // 2
    for train, test in stratified_folds(patient < 5, 5, make_rng(0), patient):
        assert (len(test), (patient[test] < 5).sum()) == (12, 2)
        assert not set(patient[train]) & set(patient[test])
