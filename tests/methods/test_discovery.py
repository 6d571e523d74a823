import numpy as np
import pandas as pd
import pytest
from scipy import stats

import survsel as ss
from survsel.methods.adjustment import Adjustment
from survsel.methods.saddlepoint import correlation_z, two_sided


def survival(risk, rng):
    death, end = rng.exponential(5 * np.exp(-risk)), rng.uniform(2, 5, len(risk))
    return ss.surv(np.minimum(death, end), death <= end)


def binary(risk, rng):
    return rng.logistic(size=len(risk)) < risk


OUTCOMES = pytest.mark.parametrize("outcome", [survival, binary])


def example(outcome=survival, seed=0, n=150, p=40):
    """G0 raises the risk, G1 lowers it, and G2 only follows G0."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, p))).add_prefix("G")
    X["G2"] = X["G0"] + 0.8 * X["G2"]
    return X, outcome(1.5 * (X["G0"] - X["G1"]).to_numpy(), rng)


def z_of(genes, residual):
    adjustment = Adjustment(np.empty((len(residual), 0)))
    genes, residual = adjustment.apply(genes), adjustment.apply(residual[:, None])[:, 0]
    return correlation_z(genes, residual, residual @ genes, len(residual) - 2)


@OUTCOMES
def test_true_genes_are_found_with_their_signs_and_groups(outcome):
    X, y = example(outcome)
    table = ss.discover(X, y)
    assert list(table) == ["z", "p_value", "q_value", "q_adjusted", "group"]
    assert list(table.index) == list(X)
    assert (table.loc[["G0", "G1", "G2"], "q_value"] < 0.01).all()
    assert list(np.sign(table["z"][:3])) == [1, -1, 1]
    assert list(table["group"][:3]) == ["G0", "G1", "G0"]
    np.testing.assert_allclose(table["p_value"], 2 * stats.norm.sf(table["z"].abs()))
    np.testing.assert_allclose(table["q_value"], stats.false_discovery_control(table["p_value"]))


def test_it_finds_more_than_one_gene_tests_and_holds_its_rate():
    found, found_alone, false_shares = [], [], []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(200, 150))
        y = survival(0.45 * X[:, :20].sum(axis=1), rng)
        listed = ss.discover(X, y)["q_value"].to_numpy() <= 0.1
        found.append(listed[:20].sum())
        found_alone.append((ss.single_gene_cox(X, y)["q_value"][:20] <= 0.1).sum())
        false_shares.append(listed[20:].sum() / max(listed.sum(), 1))
    assert np.mean(found) > 1.5 * np.mean(found_alone)
    assert np.mean(false_shares) < 0.1 + 2 * stats.sem(false_shares)


@OUTCOMES
@pytest.mark.parametrize("mutations", [False, True])
def test_genes_that_echo_a_covariate_have_honest_p_values(outcome, mutations):
    rng = np.random.default_rng(1)
    stage = rng.random(200) < 0.3
    noise = rng.normal(size=(200, 4000)) * (1 + stage[:, None])
    X = np.column_stack([stage, noise > 2.5 if mutations else noise + stage[:, None]])
    y = outcome(2.0 * stage - 1.5, rng)
    assert (ss.discover(X[:, 1:], y)["p_value"] < 0.01).mean() > 0.03
    table = ss.discover(X, y, covariates=[0])
    assert list(table.index) == list(range(1, 4001))
    assert (table["p_value"] < 0.01).mean() < 0.015


def test_units_and_the_order_of_genes_do_not_matter():
    X, y = example()
    table, changed = ss.discover(X, y), ss.discover(1e4 * X.iloc[:, ::-1] + 1e6, y)
    pd.testing.assert_frame_equal(changed[::-1], table, atol=1e-2)


def test_one_wild_value_neither_makes_nor_hides_a_discovery():
    X, y = example()
    X.loc[np.argmin(y["time"]), "G5"] = X.loc[np.argmax(y["time"]), "G0"] = 1e4
    q_value = ss.discover(X, y)["q_value"]
    assert q_value["G0"] < 1e-4
    assert q_value["G5"] > 0.1


def test_a_rare_mutation_survives_the_clipping():
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((600, 30)) < 0.02)
    assert ss.discover(X, binary(6 * X[:, 0] - 2.5, rng))["q_value"][0] < 1e-3


def test_columns_with_nothing_to_test_change_nothing():
    X, y = example()
    X["age"] = np.random.default_rng(1).lognormal(size=len(X))
    idle = X.assign(constant=0.1, empty=np.nan, gaps=np.where(y["event"], 0.1, np.nan), copy=3 * X["age"])
    table = ss.discover(idle, y, covariates=["age"])
    pd.testing.assert_frame_equal(table[:-4], ss.discover(X, y, covariates=["age"]), atol=1e-6)
    assert table[-4:].to_numpy().tolist() == [[0, 1, 1, 1, name] for name in idle.columns[-4:]]
    assert (ss.discover(idle[["constant"]], y)["q_value"] == 1).all()


def test_missing_values_take_the_mean_and_the_input_is_left_alone():
    X, y = example()
    X = X.mask(np.random.default_rng(1).random(X.shape) < 0.1)
    before = X.copy()
    pd.testing.assert_frame_equal(ss.discover(X, y), ss.discover(X.fillna(X.mean()), y), atol=1e-6)
    pd.testing.assert_frame_equal(X, before)


def test_one_gene_and_a_gene_that_separates_the_classes():
    X, y = example(binary)
    assert ss.discover(X[["G0"]], y)["q_value"].item() < 1e-4
    assert 0 < ss.discover(X.assign(G9=1.0 * y), y)["q_value"]["G9"] < 1e-20


def test_groups_reach_far_down_a_long_list():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(200, 2))
    X = factors.repeat(700, axis=1) + 0.3 * rng.normal(size=(200, 1400))
    table = ss.discover(X, survival(factors @ [1.5, 0.7], rng))
    assert (table["q_value"] < 0.1).all()
    assert table["group"].value_counts().tolist() == [700, 700]


def test_refusals():
    X, y = example()
    with pytest.raises(ss.RefusalError, match="no gene to test"):
        ss.discover(X[["G0"]], y, covariates=["G0"])
    with pytest.raises(ss.RefusalError, match="covariates holds 'age'"):
        ss.discover(X, y, covariates=["age"])
    with pytest.raises(ss.RefusalError, match="149 samples"):
        ss.discover(X, y[1:])
    with pytest.raises(ss.RefusalError, match="at least 3 samples of each class"):
        ss.discover(X, np.arange(150) < 2)
    with pytest.raises(ss.RefusalError, match="infinite"):
        ss.discover(X.assign(G3=-np.inf), y)


def test_the_tail_is_the_t_tests_for_normal_genes():
    rng = np.random.default_rng(0)
    residual = rng.normal(size=200)
    genes = rng.normal(size=(200, 50)) + 0.15 * residual[:, None]
    expected = stats.norm.isf(stats.pearsonr(genes, residual[:, None]).pvalue / 2)
    np.testing.assert_allclose(np.abs(z_of(genes, residual)), expected, atol=0.03)


@pytest.mark.parametrize(("carriers", "with_event"), [(2, 2), (3, 3), (6, 4), (15, 6), (30, 10)])
def test_the_tail_is_near_fishers_for_a_rare_mutation_and_few_events(carriers, with_event):
    patient = np.arange(300)
    event = 1.0 * (patient < 20)
    mutated = 1.0 * ((patient < with_event) | (patient >= 300 - carriers + with_event))
    exact = stats.hypergeom.sf(with_event - 1, 300, 20, carriers)
    assert stats.pearsonr(mutated, event).pvalue < exact / 100
    assert exact / 2 < two_sided(z_of(mutated[:, None], event)).item() < 20 * exact


def test_adjustment_is_least_squares_within_strata():
    rng = np.random.default_rng(0)
    covariates, strata, genes = rng.normal(size=(30, 2)), rng.integers(3, size=30), rng.normal(size=(30, 4))
    design = np.column_stack([covariates, np.eye(3)[strata]])
    left = genes - design @ np.linalg.lstsq(design, genes)[0]
    adjustment = Adjustment(covariates, strata)
    np.testing.assert_allclose(adjustment.apply(genes), left / np.linalg.norm(left, axis=0))
    assert adjustment.degrees_of_freedom == 25
