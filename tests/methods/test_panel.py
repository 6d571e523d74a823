"""The panels, and the two steps that they are built from."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survsel as ss
from survsel.methods.distillation import distil
from tests import brute_force as bf

both_panels = pytest.mark.parametrize("panel", [ss.CoxPanel, ss.LogisticPanel])


def fit(model, X, y):
    return model.fit(X, y["event"] if hasattr(model, "predict_proba") else y)


def risk(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def outcome(risk, rng):
    death, end = rng.exponential(np.exp(-risk)), rng.uniform(0, 3, len(risk))
    return ss.surv(np.minimum(death, end), death <= end)


def many_weak_genes(seed, n):
    """Half of 400 genes each measure one of two prognostic factors, with much noise."""
    rng = np.random.default_rng(seed)
    factors, X = rng.normal(size=(n, 2)), rng.normal(size=(n, 400))
    X[:, :200] += 0.5 * factors.repeat(100, axis=1)
    return X, outcome(factors @ [0.6, -0.6], rng)


def test_distilling_is_forward_selection():
    rng = np.random.default_rng(0)
    z, coef, ridge = rng.normal(size=(30, 50)), rng.normal(size=50), rng.uniform(0.1, 1, 50)
    covariance, chosen = z.T @ z / 30 + np.diag(ridge), []

    def best_on(genes):
        found = np.zeros(50)
        found[genes] = np.linalg.solve(covariance[np.ix_(genes, genes)], covariance[genes] @ coef)
        return found

    def distance(gene):
        gap = best_on([*chosen, gene]) - coef
        return gap @ covariance @ gap

    for _ in range(6):
        chosen.append(min(set(range(50)) - set(chosen), key=distance))
    assert_allclose(distil(z, coef, ridge, 6), best_on(chosen), atol=1e-10)
    assert_allclose(distil(z, coef, ridge, 99), coef, atol=1e-3)


@both_panels
@pytest.mark.parametrize("max_genes", [1, 7, None])
def test_it_has_so_many_genes_beside_the_covariates_and_predicts_by_its_formula(panel, max_genes):
    X, y = bf.synthetic(0, n=80)
    X = pd.DataFrame(X).add_prefix("g").assign(flat=0.1)
    before = X.copy()
    model = fit(panel(max_genes, unpenalized=["g0", "g9"]), X, y)
    assert X.equals(before)
    assert len(model.signature_) == (max_genes or 38)
    assert model.coef_[[0, 9]].all()
    assert np.flatnonzero(np.isinf(model.upper_)).tolist() == [0, 9]
    new = 3 * X
    offset = getattr(model, "intercept_", -model.mean_ @ model.coef_)
    expected = np.clip(new.to_numpy(), model.lower_, model.upper_) @ model.coef_ + offset
    assert_allclose(risk(pickle.loads(pickle.dumps(model)), new.iloc[:, ::-1]), expected, atol=1e-10)
    assert model.signature_.index[0] in model.summary()


@both_panels
def test_neither_units_nor_a_wild_value_change_the_predictions(panel):
    X, y = bf.synthetic(1, n=80)
    wild = X.copy()
    wild[X.argmax(axis=0), np.arange(X.shape[1])] = 1e6
    expected = risk(fit(panel(), X, y), X)
    for changed in (wild, 1e7 + X * np.geomspace(1e-2, 1e5, X.shape[1])):
        assert_allclose(risk(fit(panel(), changed, y), changed), expected, atol=5e-3)


def test_it_beats_the_lasso_when_many_genes_are_weak():
    new, gains = many_weak_genes(99, 1500), []
    for seed in range(12):
        X, y = many_weak_genes(seed, 120)
        gains.append(ss.CoxPanel().fit(X, y).score(*new) - ss.PenalizedCox().fit(X, y).score(*new))
    assert np.mean(gains) > 2 * np.std(gains) / np.sqrt(len(gains))


def test_it_is_calibrated_given_enough_patients():
    """With 120 of these patients it is too cautious, at a slope of 1.5: docs/accuracy.md says so."""
    new_X, new_y = many_weak_genes(99, 1500)
    risks = [ss.CoxPanel().fit(*many_weak_genes(seed, 300)).predict(new_X) for seed in range(9)]
    slopes = [ss.PenalizedCox(lam=0).fit(risk[:, None], new_y).coef_[0] for risk in risks]
    assert 0.7 < np.median(slopes) < 1.4


def test_a_few_strong_genes_are_kept_even_if_one_is_a_rare_mutation():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 300))
    X[:, 2] = np.arange(200) < 16
    model = ss.CoxPanel(3).fit(X, outcome(X[:, :3] @ [1, -1, 3], rng))
    assert model.lasso_weight_ > 0.9
    assert model.signature_.index.tolist() == [0, 1, 2]


@both_panels
def test_genes_that_only_echo_a_covariate_leave_it_its_effect(panel):
    rng = np.random.default_rng(0)
    age = rng.normal(size=300)
    X, y = np.column_stack([age, age[:, None] + rng.normal(size=(300, 100))]), outcome(age, rng)
    alone = fit((ss.PenalizedCox if panel is ss.CoxPanel else ss.PenalizedLogistic)(lam=0), X[:, :1], y)
    assert np.polyfit(age, risk(fit(panel(unpenalized=[0]), X, y), X), 1)[0] == pytest.approx(
        alone.coef_[0], 0.05
    )


def test_probabilities_average_to_the_share_of_positives():
    X, y = many_weak_genes(0, 100)
    labels = np.where(y["event"] & (y["time"] < 0.2), "yes", "no")
    model = ss.LogisticPanel().fit(X, labels)
    assert_array_equal(model.classes_, ["no", "yes"])
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(np.mean(labels == "yes"))


@both_panels
@pytest.mark.parametrize(
    "columns", [[0], [0, 1], [1]], ids=["covariate", "covariate and constant", "constant"]
)
def test_with_no_gene_that_varies_it_is_empty(panel, columns):
    X, y = bf.synthetic(2)
    X[:, 1] = 0.1
    model = fit(panel(unpenalized=[0] if 0 in columns else []), X[:, columns], y)
    assert model.signature_.empty
    assert np.isfinite(risk(model, X[:, columns])).all()


@pytest.mark.parametrize("max_genes", [0, 2.5, "all", True])
def test_a_bad_size_is_refused(max_genes):
    with pytest.raises(ss.RefusalError, match="max_genes must be a whole number"):
        ss.CoxPanel(max_genes).fit(*bf.synthetic(0))
