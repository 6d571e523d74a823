import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import survsel as ss
from survsel.checks.outcome import unpack
from survsel.solver import penalties
from survsel.solver.families import Additive, Cox, Derivatives, Logistic
from survsel.solver.kernels import vecmath
from survsel.solver.penalties import mub_terms
from tests import brute_force as bf


def family_of(model, y, weight):
    if model == "logistic":
        return Logistic(y["event"], weight)
    if model == "additive":
        return Additive(unpack(y), weight)
    return Cox(unpack(y), weight, model)


@pytest.mark.parametrize("model", bf.MODELS)
@given(
    seed=st.integers(0, 10_000),
    huge=st.booleans(),
    designs=st.sampled_from([(), *bf.DESIGNS]),
    tied=st.booleans(),
)
def test_losses_match_their_definitions_and_finite_differences(model, seed, huge, designs, tied):
    rng, n = np.random.default_rng(seed), 21
    y = bf.with_designs(bf.synthetic(seed, n=n, tied=tied)[1], designs, seed)
    weight, eta, direction = rng.uniform(0.2, 2, n), rng.normal(size=n), rng.normal(size=n)
    if huge and model != "additive":
        eta += rng.choice([-3000, -700, 0, 0, 250, 3000], n)
    elif model != "additive" and designs:  # where a difference of two sums would cancel
        eta += rng.choice([-200, -40, 0, 0, 0, 40, 200], n)
    in_fold = weight * (rng.random(n) > 0.2)
    family = family_of(model, y, weight)
    samples, y = family.samples, bf.in_time_units(y, family.time_unit)
    loss = family.loss(samples.arrange(in_fold)[None])
    at, above, below = (Derivatives(loss) for _ in range(3))
    value = at.evaluate(samples.arrange(eta))
    above.evaluate(samples.arrange(eta + 1e-5 * direction))
    below.evaluate(samples.arrange(eta - 1e-5 * direction))

    expected, gradient = bf.loss_and_gradient(model, np.eye(n), y, eta, weight=in_fold)
    assert value == pytest.approx(expected, rel=1e-12, abs=1e-12)
    assert_allclose(-samples.restore(at.residual), gradient, atol=1e-12)
    assert_allclose(
        at.hessian_times(samples.arrange(direction)), (below.residual - above.residual) / 2e-5, atol=1e-8
    )


@pytest.mark.parametrize("penalty", bf.PENALTIES, ids=repr)
@given(x=st.floats(0, 4), h=st.floats(0.05, 2), lam=st.floats(0.01, 1))
def test_a_step_is_the_global_minimiser(penalty, x, h, lam):
    def objective(t):
        return h * (t - x) ** 2 / 2 + penalties.terms(penalty.kind, t, lam, penalty.shapes[0])[0]

    best = penalties.threshold.py_func(penalty.kind, x, h, lam, penalty.shapes[0])
    assert objective(best) <= min(map(objective, np.linspace(0, 4, 801))) + 1e-12


@pytest.mark.parametrize("penalty", bf.PENALTIES, ids=repr)
def test_a_penaltys_derivatives_match_finite_differences(penalty):
    for t in (0.05, 0.3, 0.5, 2.0):
        below, at, above = (
            np.array(penalties.terms(penalty.kind, t + h, 0.2, penalty.shapes[0])) for h in (-1e-6, 0, 1e-6)
        )
        assert_allclose(at[1:], (above - below)[:2] / 2e-6, atol=1e-8)
        assert at[1] == pytest.approx(bf.penalty_slope(penalty, t, 0.2, 1))


@pytest.mark.parametrize(
    ("x", "a", "expected"), [(1, 1, 0.887754493), (0.3, 1, 0), (0.7, 1e-4, 0.699959186), (0.6, 1e-4, 0)]
)
def test_sica_step_at_known_values(x, a, expected):
    assert penalties.threshold.py_func(penalties.SICA, x, 1.0, 0.2, a) == pytest.approx(expected, abs=1e-9)


def test_mub_at_known_values():
    assert mub_terms(0.5, 0.25, 2.0)[0] == pytest.approx(1.0)
    value, ridge, bend = mub_terms(0.5, 0.25, 10.0)
    assert (value, 0.5 * ridge) == pytest.approx((0.6, 2.0))
    slopes = [t * mub_terms(t, 0.25, 10.0)[1] for t in (0.5 - 1e-6, 0.5 + 1e-6)]
    assert bend == pytest.approx((slopes[1] - slopes[0]) / 2e-6)


def test_exp_and_log_have_double_precision():
    x = np.random.default_rng(0).uniform(-600, 600, 500)
    assert_allclose([vecmath.exp(value) for value in x], np.exp(x), rtol=1e-15)
    assert_allclose([vecmath.log(value) for value in np.exp(x / 100)], x / 100, atol=2e-15)


@pytest.mark.parametrize(
    ("make", "value"),
    [(ss.ElasticNet, 0), (ss.Scad, 2), (ss.Mcp, 1), (ss.Sica, 0), (ss.Mub, 1), (ss.Mub, [])],
)
def test_a_shape_out_of_range_is_refused(make, value):
    with pytest.raises(ValueError, match="needs"):
        make(value)


def test_penalties_show_their_value_and_thresholding_rule():
    estimates = np.array([-5, -1.5, 0.5, 2.5])
    assert_allclose(ss.Lasso().value(estimates, 2), [10, 3, 1, 5])
    assert_allclose(ss.Lasso().threshold(estimates, 1), [-4, -0.5, 0, 1.5])
    assert_allclose(ss.Scad().threshold(estimates, 1), [-5, -0.5, 0, (2.7 * 2.5 - 3.7) / 1.7])
    assert_allclose(ss.Mub(2).threshold(estimates, 1), [-4, -0.5, 0, 1.5])
    assert ss.Mub(10).value(-0.5, 2) == pytest.approx(0.6)
    kept = ss.Mub(10).threshold(3, 1)
    assert 3 - kept == pytest.approx(bf.penalty_slope(ss.Mub(10), kept, 1, 1))
    with pytest.raises(ValueError, match="one value of tau"):
        ss.Mub().value(1, 1)
