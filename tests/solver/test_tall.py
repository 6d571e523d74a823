from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import survsel as ss
from survsel.solver import tall
from survsel.solver.tall import search
from tests import brute_force as bf


@contextmanager
def counting_lambdas_solved_together():
    """With every matrix counted as too large for the cache."""
    solved, solve_together = [], search.solve_together

    def counted(design, block, *rest):
        solve_together(design, block, *rest)
        solved.append(block.length[0])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tall, "_BEYOND_CACHE", 0)
        patch.setattr(search, "solve_together", counted)
        yield solved


def path_and_share_solved_together(model, X, y, weight=None):
    with counting_lambdas_solved_together() as solved:
        path = model.path(X, y, weight)
    return path, sum(solved) / len(path.lams)


@given(
    model=st.sampled_from(bf.MODELS),
    penalty=st.sampled_from([ss.Lasso(), ss.ElasticNet()]),
    seed=st.integers(0, 1000),
    weighted=st.booleans(),
    n_free=st.integers(0, 2),
    standardize=st.booleans(),
)
def test_lambdas_solved_together_are_optimal(model, penalty, seed, weighted, n_free, standardize):
    X, y = bf.synthetic(seed, n=203, p=14)
    weight, free = np.random.default_rng(seed).integers(0, 6, len(y)) / 2 if weighted else None, range(n_free)
    estimator = bf.estimator(
        model, penalty, unpenalized=free, standardize=standardize, n_lams=100, lam_min_ratio=1e-4
    )
    path, share = path_and_share_solved_together(estimator, X, bf.outcome(model, y), weight)
    assume(share > 0)  # a hard case is left to the path solver
    for index in (40, 41, 42, 70, 71, 99):
        fit = path.lams[index], path.coef[index], path.intercept[index]
        assert bf.optimality_residual(model, penalty, X, y, *fit, weight, free, standardize) < 1e-4


@pytest.mark.parametrize("model", ["efron", "logistic"])
@pytest.mark.parametrize("case", ["collinear", "separable", "screened", "far from zero"])
def test_solving_together_gives_the_path_solvers_scores_and_end(model, case):
    X, y = bf.synthetic(1, *((1500, 300) if case == "screened" else (300, 20)))
    if case == "collinear":
        X[:, 5], X[:, 6], X[:, 7] = X[:, 0], 3.0, X[:, 8] + X[:, 9]
    if case == "separable":
        score = X[:, :10] @ (np.arange(1, 11) / X[:, :10].std(axis=0))
        y = ss.surv(score.max() + 1 - score, score > np.median(score))
    if case == "far from zero":
        X = np.asfortranarray(X + 1e5)
    estimator = bf.estimator(model)
    path, share = path_and_share_solved_together(estimator, X, bf.outcome(model, y))
    expected = estimator.path(X, bf.outcome(model, y))
    assert share > 0
    np.testing.assert_array_equal(path.lams, expected.lams)
    scores, expected_scores = (one.coef @ X.T + one.intercept[:, None] for one in (path, expected))
    np.testing.assert_allclose(scores, expected_scores, atol=1e-3 * expected_scores.std())


@pytest.mark.parametrize("model", bf.MODELS)
def test_a_fixed_lambda_reached_together_is_polished(model):
    X, y = bf.synthetic(2, 400, 30)
    outcome, top = bf.outcome(model, y), bf.estimator(model).path(X, bf.outcome(model, y)).lams[0]
    expected = bf.estimator(model, lam=top / 2000).fit(X, outcome).coef_
    with counting_lambdas_solved_together() as solved:
        found = bf.estimator(model, lam=top / 2000).fit(X, outcome).coef_
    assert sum(solved) > 0
    np.testing.assert_allclose(found, expected, atol=1e-7)
