"""The elastic net's dual solver, and what large problems need: little memory, and a way out."""

import signal
import threading
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

import survsel as ss
from survsel.checks import inputs
from survsel.solver import blocks, dense, threads
from survsel.solver.kernels import tiles
from tests import brute_force as bf


@contextmanager
def dual_from(n_genes):
    """Use the dual once so many genes are active. Gives whether each of its blocks was solved."""
    solved, fill = [], dense._fill
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dense.DenseSolver, "_genes_to_repay", lambda *_: n_genes)
        patch.setattr(dense, "_fill", lambda *arguments: solved.append(fill(*arguments)) or solved[-1])
        yield solved


@settings(max_examples=10)
@given(
    model=st.sampled_from(bf.MODELS),
    l1_ratio=st.sampled_from([0.003, 0.05]),
    seed=st.integers(0, 1000),
    designs=st.sampled_from([(), ("stratum", "entry")]),
    weighted=st.booleans(),
    n_free=st.integers(0, 2),
    standardize=st.booleans(),
)
def test_the_duals_solutions_are_optimal(model, l1_ratio, seed, designs, weighted, n_free, standardize):
    X, y = bf.synthetic(seed, p=350)
    X[:, -1], y = X[:, -2], bf.with_designs(y, designs, seed)
    weight, free = np.random.default_rng(seed).integers(0, 6, len(y)) / 2 if weighted else None, range(n_free)
    penalty, lams = ss.ElasticNet(l1_ratio), np.geomspace(0.2, 0.01, 8) / l1_ratio
    estimator = bf.estimator(model, penalty, lam=lams, unpenalized=free, standardize=standardize)
    with dual_from(5) as solved:
        path = estimator.path(X, bf.outcome(model, y), weight)
    assert sum(solved) >= 3  # the weakest ridges may be handed back to Newton's method
    for index in (4, 7):
        fit = path.lams[index], path.coef[index], path.intercept[index]
        assert bf.optimality_residual(model, penalty, X, y, *fit, weight, free, standardize) < 1e-4


@pytest.mark.parametrize("model", ["efron", "logistic"])
def test_both_solvers_tune_alike(model):
    X, y = bf.synthetic(0, n=80, p=350)
    X[:, 5] = (np.arange(80) < 12) & ~y["event"]  # a level without events
    X[:, 6] = np.arange(80) == 40  # constant in one fold
    estimator = bf.estimator(model, ss.ElasticNet(0.05), n_lams=20, unpenalized=[4, 5, 6], cv=4, cv_repeats=2)
    with dual_from(5) as solved:
        by_dual = clone(estimator).fit(X, bf.outcome(model, y))
    with dual_from(np.inf):
        by_newton = clone(estimator).fit(X, bf.outcome(model, y))
    assert solved
    assert all(solved)
    assert by_dual.lam_ == by_newton.lam_
    assert_allclose(by_dual.signature_, by_newton.signature_, atol=1e-6)


def test_what_the_dual_cannot_solve_goes_back_to_newton(monkeypatch):
    X, y = bf.synthetic(0, p=350)
    monkeypatch.setattr(dense.dual, "_MOST_STEPS", 1)
    with dual_from(5) as solved:
        model = ss.PenalizedCox(ss.ElasticNet(0.05), lam=1.0).fit(X, y)
    assert solved == [False]
    assert bf.optimality_residual("efron", model.penalty, X, y, 1.0, model.coef_) < 1e-7


@pytest.mark.parametrize(
    "method",
    [
        ss.PenalizedCox(ss.ElasticNet(0.05), unpenalized=[3, 4]),
        ss.AdditiveHazards(ss.Ridge()),
        ss.CoxPanel(5, unpenalized=[3]),
        ss.CoxBoost(10),
        ss.Marsa(10),
    ],
    ids=repr,
)
def test_single_precision_is_read_in_place_with_the_same_answer(method, monkeypatch):
    X, y = bf.synthetic(0, p=150)
    X = pd.DataFrame(X, dtype=np.float32).add_prefix("g")
    monkeypatch.setattr(inputs, "_LARGE", 0)
    monkeypatch.setattr(tiles, "_WIDENED", 2000)
    assert np.shares_memory(inputs.check_genes(X, keep_single=True)[0], X)
    with dual_from(5):
        single, double = clone(method).fit(X, y), clone(method).fit(X.astype(float), y)
    assert_allclose(single.coef_, double.coef_, atol=1e-8)
    assert single.signature_.index.equals(double.signature_.index)


def test_ctrl_c_is_heeded_while_a_kernel_runs(monkeypatch):
    released, lengths = threading.Event(), []

    def endless(loss, work, block, *_):
        lengths.append(block.length)
        signal.raise_signal(signal.SIGINT)
        released.wait(30)

    monkeypatch.setattr(threads, "_QUICK", 0)
    monkeypatch.setattr(blocks, "solve_block", endless)
    with pytest.raises(KeyboardInterrupt):
        ss.PenalizedCox(unpenalized=[0]).fit(*bf.synthetic(0))
    released.set()
    assert not lengths[0].any()


def test_a_fit_in_a_thread_is_the_same_fit(monkeypatch):
    X, y = bf.synthetic(0)
    expected = ss.CoxPanel().fit(X, y).coef_
    monkeypatch.setattr(threads, "_QUICK", 0)
    assert_allclose(ss.CoxPanel().fit(X, y).coef_, expected)
