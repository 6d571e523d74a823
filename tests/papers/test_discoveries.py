import numpy as np
import pandas as pd
import pytest

import survsel as ss
from survsel.papers.discoveries import planting, study


def test_a_wrong_sign_is_a_miss_and_a_passenger_is_not_false():
    listed = pd.Series({0: 2.0, 1: 3.0, 5: 1.0, 20: -1.0})
    marks = study.mark(listed, np.array([1, -1, 1, 1]), first_false=10)
    assert marks == {"found": 0.25, "false_share": 0.25, "length": 4}
    assert study.mark(listed[:0], np.ones(4), 10) == {"found": 0, "false_share": 0, "length": 0}


def test_shuffled_genes_keep_their_correlations_but_not_with_the_real_ones():
    rng = np.random.default_rng(0)
    expression = rng.normal(size=(500, 1)) + 0.1 * rng.normal(size=(500, 20))
    X = planting.beside_shuffled(expression, 400, 5, rng)
    correlation = np.corrcoef(X.T)
    assert len(np.unique(X[:, 0])) == 400
    assert correlation[5:, 5:].min() > 0.9
    assert np.abs(correlation[:5, 5:]).max() < 0.2


def test_planted_effects_are_log_hazard_ratios_per_standard_deviation():
    rng = np.random.default_rng(0)
    X = 7 + 3 * rng.normal(size=(2000, 2))
    y = planting.follow_up(planting.log_hazard(X, np.array([0.6, -0.3])), 1000, rng)
    assert y["event"].sum() == 1000
    assert ss.PenalizedCox(lam=0).fit(X / 3, y).coef_ == pytest.approx([0.6, -0.3], abs=0.1)
