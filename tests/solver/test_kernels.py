import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import survsel as ss
from survsel.solver import losses, penalties, vecmath
from survsel.solver.mub import mub_terms
from survsel.solver.samples import Samples
from tests import brute_force as bf

KINDS = {"efron": losses.COX, "breslow": losses.COX, "additive": losses.ADDITIVE, "logistic": losses.LOGISTIC}


@pytest.mark.parametrize("model", bf.MODELS)
@given(seed=st.integers(0, 10_000))
def test_losses_match_their_definitions_and_finite_differences(model, seed):
    rng, n = np.random.default_rng(seed), 21
    _, y = bf.synthetic(seed, n=n)
    weight, eta, direction = rng.uniform(0.2, 2, n), rng.normal(size=n), rng.normal(size=n)
    in_fold = weight * (rng.random(n) > 0.2)
    samples = Samples(
        KINDS[model], y["time"] * (model != "logistic"), y["event"], weight, efron=model == "efron"
    )
    loss = samples.loss(samples.arrange(in_fold)[None])
    y["time"] /= samples.time_unit

    def evaluate(at):
        state = losses.new_state(loss)
        return losses.values_at(loss, np.array([0]), samples.arrange(at)[None], state[None])[0], state

    (value, state), (above, state_above), (below, state_below) = (
        evaluate(eta + h * direction) for h in (0, 1e-5, -1e-5)
    )
    assert value == pytest.approx(
        bf.loss_and_gradient(model, np.eye(n), y, eta, weight=in_fold)[0], abs=1e-12
    )
    assert -state[losses.RESIDUAL] @ samples.arrange(direction) == pytest.approx(
        (above - below) / 2e-5, abs=1e-8
    )
    curved = np.empty((1, samples.width))
    losses.curve_each(loss, state, samples.arrange(direction)[None], curved)
    assert_allclose(curved[0], (state_below - state_above)[losses.RESIDUAL] / 2e-5, atol=1e-8)


@pytest.mark.parametrize("penalty", bf.PENALTIES, ids=repr)
@given(x=st.floats(0, 4), h=st.floats(0.05, 2), lam=st.floats(0.01, 1))
def test_a_step_is_the_global_minimiser(penalty, x, h, lam):
    def objective(t):
        return h * (t - x) ** 2 / 2 + penalties.terms(penalty.kind, t, lam, penalty.shapes[0])[0]

    best = penalties.step(penalty.kind, x, h, lam, penalty.shapes[0])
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
    assert penalties.step(penalties.SICA, x, 1.0, 0.2, a) == pytest.approx(expected, abs=1e-9)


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
