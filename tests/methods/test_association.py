"""The global test. `make accuracy` measures its level and power on real expression."""

import numpy as np
import pandas as pd
import pytest

import survsel as ss

both_outcomes = pytest.mark.parametrize("is_survival", [True, False])


def outcome(risk, is_survival, rng):
    death, end = rng.exponential(np.exp(-risk)), rng.uniform(0, 2, len(risk))
    return ss.surv(np.minimum(death, end), death <= end) if is_survival else death <= 0.5


@both_outcomes
def test_it_finds_one_strong_gene_and_many_weak_ones(is_survival):
    rng = np.random.default_rng(0)
    factor, X = rng.normal(size=150), rng.normal(size=(150, 2500))
    one = ss.global_test(X, outcome(1.5 * X[:, -1], is_survival, rng))
    assert one.p_max <= one.p_value <= 0.005
    many = ss.global_test(X + 0.15 * factor[:, None], outcome(factor, is_survival, rng))
    assert many.p_sum <= many.p_value <= 0.005


@both_outcomes
def test_genes_that_echo_a_covariate_have_uniform_p_values_given_it(is_survival):
    rng, p_values = np.random.default_rng(1), []
    for _ in range(150):
        age = rng.normal(size=80)
        X = np.column_stack([age, age[:, None] + rng.normal(size=(80, 30))])
        y = outcome(1.5 * age, is_survival, rng)
        p_values.append(ss.global_test(X, y, [0], rng, n_permutations=99).p_value)
    assert ss.global_test(X[:, 1:], y).p_value <= 0.005
    assert np.mean(np.less_equal(p_values, 0.05)) < 0.11  # three standard errors above 5%
    assert 0.42 < np.mean(p_values) < 0.6


@both_outcomes
def test_a_rare_mutation_is_found_beside_a_covariate_and_missing_values(is_survival):
    rng = np.random.default_rng(2)
    X = pd.DataFrame(rng.normal(size=(300, 20))).add_prefix("g").assign(mutated=np.arange(300) < 24)
    y = outcome(X["g0"].to_numpy() - 1 + 3 * X["mutated"].to_numpy(), is_survival, rng)
    X.iloc[::7, :3] = np.nan
    assert ss.global_test(X, y, "g0").p_value <= 0.005
    assert ss.global_test(X, y, "g0", 5) == ss.global_test(X, y, [0], 5)


def test_constants_and_copies_of_a_covariate_are_no_evidence():
    rng = np.random.default_rng(3)
    stage = rng.integers(0, 2, 90)
    X, y = np.column_stack([stage, 3 * stage + 1, np.full(90, 0.1)]), outcome(2.0 * stage, True, rng)
    assert ss.global_test(X, y, [0]).p_value == 1


def test_what_cannot_be_tested_is_refused():
    X, y = np.eye(6)[:, :2], np.arange(6) % 2
    with pytest.raises(ss.RefusalError, match="no gene to test"):
        ss.global_test(X, y, [0, 1])
    with pytest.raises(ss.RefusalError, match="n_permutations"):
        ss.global_test(X, y, n_permutations=0)
    with pytest.raises(ss.RefusalError, match="6 rows, but y has 4"):
        ss.global_test(X, y[:4])
