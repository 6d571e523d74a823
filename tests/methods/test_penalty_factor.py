import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import survsel as ss
from tests import brute_force as bf


@pytest.mark.parametrize("model", ["efron", "additive", "logistic"])
@pytest.mark.parametrize("penalty", [*bf.PENALTIES, ss.Ridge()], ids=repr)
@settings(max_examples=3)
@given(seed=st.integers(0, 10_000), p=st.sampled_from([12, 450]), standardize=st.booleans())
def test_a_path_meets_its_weighted_optimality_conditions(model, penalty, seed, p, standardize):
    X, y = bf.synthetic(seed, p=p)
    factor = np.append(0, np.random.default_rng(seed).lognormal(size=p - 1))
    path = bf.estimator(model, penalty, penalty_factor=factor, standardize=standardize).path(
        X, bf.outcome(model, y)
    )
    assert path.coef[0, 1:].any() == isinstance(penalty, ss.Ridge)
    for index in np.linspace(0, len(path.lams) - 1, 3).astype(int):
        fit = path.lams[index], path.coef[index], path.intercept[index]
        options = {"standardize": standardize, "factor": factor / factor.mean()}
        assert bf.optimality_residual(model, penalty, X, y, *fit, **options) < 1e-4


def test_mub_meets_its_weighted_optimality_conditions():
    X, y = bf.synthetic(0, n=120)
    factor = np.linspace(0.5, 1.5, 40)
    coef = ss.PenalizedCox(ss.Mub(4), lam=0.05, penalty_factor=factor).fit(X, y).coef_
    kept = coef != 0
    assert kept.sum() > 1
    assert (
        bf.optimality_residual("efron", ss.Mub(4), X[:, kept], y, 0.05, coef[kept], factor=factor[kept])
        < 1e-6
    )


@pytest.mark.parametrize("penalty", [ss.Lasso(), ss.Scad(), ss.Ridge(), ss.Mub(4)], ids=repr)
@pytest.mark.parametrize("lam", [None, 0])
def test_named_genes_are_forced_in_or_kept_out(penalty, lam):
    X, y = bf.synthetic(0, n=120, p=8)
    X = pd.DataFrame(X).add_prefix("g")
    signature = ss.PenalizedCox(penalty, lam=lam, penalty_factor={"g0": np.inf, "g7": 0}).fit(X, y).signature_
    assert "g7" in signature
    assert "g0" not in signature


def test_only_the_ratios_of_the_genes_factors_matter():
    X, y = bf.synthetic(0)
    plain, scaled = (ss.PenalizedCox(lam=0.1, unpenalized=[5], penalty_factor=f) for f in (None, [7] * 40))
    assert_allclose(scaled.fit(X, y).coef_, plain.fit(X, y).coef_, atol=1e-8)


@pytest.mark.parametrize(
    ("factor", "message"),
    [
        ([1, 2], "has shape"),
        ({"g1": -1}, "negative or missing for g1"),
        ({"g1": np.nan}, "negative or missing for g1"),
        ({"TP53": 2}, "TP53"),
        ({"g1": "high"}, "must hold numbers"),
        ("adaptive", "must hold numbers"),
    ],
)
def test_bad_factors_are_refused(factor, message):
    X, y = bf.synthetic(0)
    with pytest.raises(ss.RefusalError, match=message):
        ss.PenalizedCox(penalty_factor=factor).fit(pd.DataFrame(X).add_prefix("g"), y)
