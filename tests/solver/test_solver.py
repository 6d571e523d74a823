"""Properties that every fit must have."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import survsel as ss
from survsel.solver import screening
from survsel.solver.penalties import terms
from survsel.solver.screening import Screen
from survsel.solver.standardize import Design
from tests import brute_force as bf

seeds = st.integers(0, 10_000)
every_model = pytest.mark.parametrize("model", bf.MODELS)
likelihoods = pytest.mark.parametrize("model", ["efron", "logistic"])


@every_model
@pytest.mark.parametrize("penalty", bf.PENALTIES, ids=repr)
@settings(max_examples=5)
@given(
    seed=seeds,
    p=st.sampled_from([8, 70, 450]),
    weighted=st.booleans(),
    n_free=st.integers(0, 2),
    standardize=st.booleans(),
)
def test_a_path_meets_its_optimality_conditions_on_every_gene(
    model, penalty, seed, p, weighted, n_free, standardize
):
    X, y = bf.synthetic(seed, p=p)
    weight = np.random.default_rng(seed).integers(0, 6, len(y)) / 2 if weighted else None
    free = range(p - n_free, p)
    path = bf.estimator(model, penalty, unpenalized=free, standardize=standardize).path(
        X, bf.outcome(model, y), weight
    )
    assert not path.coef[0, : p - n_free].any()
    for index in np.linspace(0, len(path.lams) - 1, 4).astype(int):
        fit = path.lams[index], path.coef[index], path.intercept[index]
        assert bf.optimality_residual(model, penalty, X, y, *fit, weight, free, standardize) < 1e-4


@every_model
def test_the_grid_starts_at_the_smallest_lambda_that_selects_nothing(model):
    X, y = bf.synthetic(0, p=400)
    top = bf.estimator(model).path(X, bf.outcome(model, y)).lams[0]
    path = bf.estimator(model, lam=[top, 0.999 * top]).path(X, bf.outcome(model, y))
    assert np.count_nonzero(path.coef, axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("penalty", bf.PENALTIES[2:], ids=repr)
def test_no_single_gene_can_improve_a_concave_additive_fit(penalty):
    X, y = bf.synthetic(4, p=350)
    X, y["time"] = X / X.std(axis=0), y["time"] / y["time"].mean()
    path = ss.AdditiveHazards(penalty).path(X, y)
    V, b = bf.additive_terms(X, y, np.ones(len(y)))
    trials = np.linspace(-3, 3, 601)
    for lam, coef in zip(path.lams[::4], path.coef[::4], strict=True):
        value = np.vectorize(lambda t, lam=lam: terms(penalty.kind, abs(t), lam, penalty.shapes[0])[0])
        x = coef + (b - V @ coef) / np.diag(V)
        best = ((trials - x[:, None]) ** 2 / 2 + value(trials)).min(axis=1)
        assert ((coef - x) ** 2 / 2 + value(coef) <= best + 1e-6).all()


@every_model
@pytest.mark.parametrize("penalty", [ss.Lasso(), ss.ElasticNet(), ss.Scad(), ss.Sica()], ids=repr)
@settings(max_examples=4)
@given(seed=seeds)
def test_row_order_gene_scale_and_time_unit_do_not_matter(model, penalty, seed):
    X, y = bf.synthetic(seed, p=330)
    rng, fold = np.random.default_rng(seed), np.arange(len(y)) % 4
    order, scale = rng.permutation(len(y)), 10.0 ** rng.integers(-8, 9, X.shape[1])

    def fit(X, y, fold):
        return bf.estimator(model, penalty, cv=[(fold != k, fold == k) for k in range(4)]).fit(
            X, bf.outcome(model, y)
        )

    plain = fit(X, y, fold)
    changed = fit(
        np.asfortranarray((X[order] + 100) * scale),
        ss.surv(365 * y["time"][order], y["event"][order]),
        fold[order],
    )
    assert changed.lam_ == pytest.approx(plain.lam_)
    assert_allclose(changed.coef_ * scale * (365 if model == "additive" else 1), plain.coef_, atol=1e-6)


@every_model
def test_weight_zero_removes_a_sample(model):
    X, y = bf.synthetic(5)
    kept = np.arange(len(y)) % 5 > 0
    X[~kept] *= 1e6
    weighted = bf.estimator(model).fit(X, bf.outcome(model, y), sample_weight=kept)
    assert_allclose(
        weighted.coef_, bf.estimator(model).fit(X[kept], bf.outcome(model, y[kept])).coef_, atol=1e-10
    )


@pytest.mark.parametrize("model", ["breslow", "additive", "logistic"])
def test_a_whole_weight_is_so_many_copies(model):
    X, y = bf.synthetic(6)
    copies = np.arange(len(y)) % 3 + 1
    weighted = bf.estimator(model, lam=0.05).fit(X, bf.outcome(model, y), sample_weight=copies)
    copied = bf.estimator(model, lam=0.05).fit(X.repeat(copies, axis=0), bf.outcome(model, y).repeat(copies))
    assert_allclose(weighted.coef_, copied.coef_, atol=1e-7)


@pytest.mark.parametrize("tied", [True, False])
def test_efron_and_breslow_differ_on_ties_only(tied):
    X, y = bf.synthetic(7, tied=tied)
    efron, breslow = (ss.PenalizedCox(lam=0.05, ties=ties).fit(X, y).coef_ for ties in ("efron", "breslow"))
    assert np.abs(efron - breslow).max() > 1e-2 if tied else np.array_equal(efron, breslow)


@likelihoods
@settings(max_examples=8)
@given(seed=seeds, lam=st.floats(0.02, 0.15), tau=st.sampled_from([4, 10, 30]))
def test_mub_is_a_stationary_part_of_the_lasso_and_equals_it_at_tau_2(model, seed, lam, tau):
    X, y = bf.synthetic(seed)
    lasso, two, mub = (
        bf.estimator(model, penalty, lam=lam, unpenalized=[9]).fit(X, bf.outcome(model, y))
        for penalty in (ss.Lasso(), ss.Mub(2), ss.Mub(tau))
    )
    assert_allclose(two.coef_, lasso.coef_, atol=1e-7)
    assert set(mub.signature_.index) <= set(lasso.signature_.index)
    assert (
        bf.optimality_residual(
            model, ss.Mub(tau), X, y, lam, mub.coef_, getattr(mub, "intercept_", 0), free=[9]
        )
        < 1e-4
    )


@settings(max_examples=10)
@given(seed=seeds, lam=st.floats(0.015, 0.06), tau=st.sampled_from([4, 10, 30]))
def test_mub_ends_where_plain_ridge_steps_end(seed, lam, tau):
    X, y = bf.synthetic(seed, n=100)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    lasso = ss.PenalizedLogistic(lam=lam).fit(X, y["event"])
    Z, beta = np.c_[np.ones(len(y)), X], np.r_[lasso.intercept_, lasso.coef_]
    for _ in range(3000):
        beta[1:][np.abs(beta[1:]) < 1e-6] = 0
        active = np.flatnonzero(beta)
        t = np.abs(beta[active])
        ridge = (active > 0) * bf.penalty_slope(ss.Mub(tau), t, lam, len(y)) * len(y) / t
        fitted = 1 / (1 + np.exp(-Z @ beta))
        hessian = (Z[:, active].T * fitted * (1 - fitted)) @ Z[:, active] + np.diag(ridge)
        step = np.linalg.solve(hessian, (y["event"] - fitted) @ Z[:, active] - ridge * beta[active])
        beta[active] += step
        if np.abs(step).max() < 1e-10:
            break
    assert_allclose(ss.PenalizedLogistic(ss.Mub(tau), lam=lam).fit(X, y["event"]).coef_, beta[1:], atol=1e-6)


def test_screening_finds_the_jumps_of_unscaled_genes(monkeypatch):
    X, y = bf.synthetic(8, p=900)
    X *= np.random.default_rng(0).lognormal(0, 1, 900)
    model = ss.PenalizedCox(ss.Mcp(), standardize=False)
    screened = model.path(X, y)
    monkeypatch.setattr(screening, "_SPARE", 900)
    assert_allclose(screened.coef[:8], model.path(X, y).coef[:8], rtol=1e-2)
    assert screened.coef[7].any()


def test_rounding_in_a_large_cohort_does_not_stop_the_intercept():
    x = np.random.default_rng(0).normal(size=(50_000, 1))
    for n_positive in range(2_000, 26_000, 1_000):
        fit = ss.PenalizedLogistic(lam=1.0).fit(x, np.arange(len(x)) < n_positive)
        assert_allclose(fit.intercept_, np.log(n_positive / (len(x) - n_positive)), atol=1e-7)


@likelihoods
def test_mub_does_not_depend_on_the_scale_of_the_weights(model):
    X, y = bf.synthetic(9, n=100)
    expected = bf.estimator(model, ss.Mub([4, 10]), cv=3).fit(X, bf.outcome(model, y)).coef_
    assert expected.any()
    for weight in (0.01, 10):
        fit = bf.estimator(model, ss.Mub([4, 10]), cv=3).fit(X, bf.outcome(model, y), np.full(100, weight))
        assert_allclose(fit.coef_, expected, atol=1e-7)


def test_a_coarse_path_on_which_many_genes_enter_and_leave_at_once_is_optimal():
    penalty, (X, y) = ss.Lasso(), bf.synthetic(0, n=200, p=600)
    path = bf.estimator("efron", penalty, n_lams=16, lam_min_ratio=0.02).path(X, y)
    is_active = path.coef != 0
    assert is_active[-1].sum() > 100
    assert (is_active[:-1] & ~is_active[1:]).sum(axis=1).max() >= 6
    for fit in list(zip(path.lams, path.coef, path.intercept, strict=True))[-3:]:
        assert bf.optimality_residual("efron", penalty, X, y, *fit, None, (), True) < 1e-4


@pytest.mark.parametrize(
    ("n_genes", "n_active", "n_candidates"), [(8_000, 1_000, 8_000), (60_000, 3_000, 6_096)]
)
def test_a_large_model_stops_screening_only_if_all_the_genes_leave_room(n_genes, n_active, n_candidates):
    X, y = bf.synthetic(0, n=20, p=n_genes)
    family = ss.PenalizedCox()._family(y, None)
    design = Design(X, family, None, np.arange(0), standardized=True)
    residual = np.random.default_rng(0).normal(size=(1, family.samples.width))
    screen = Screen(design, np.array([0]), residual, concave=False)
    beta = 1.0 * (np.arange(n_genes + 1) < n_active)[None]
    assert screen.candidates(np.array([0]), beta).shape == (1, n_candidates)
