"""Lists of genes with a known false discovery rate. docs/discoveries.md has the method and its evidence.

A one-gene test treats the other true genes as noise. Testing each gene against the residuals of a model of
the others removes that noise, as in the distilled conditional randomisation test (Liu, Katsevich, Janson and
Ramdas 2022). The model is fitted without the gene, so a gene that is unrelated to everything is independent
of its residuals, however well or badly it fits.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import false_discovery_control
from sklearn.utils import check_random_state

from survsel.checks.inputs import check_genes, check_same_order, find_columns, labels, refuse_collinear
from survsel.checks.outcome import TooFewEventsError, is_survival
from survsel.errors import RefusalError
from survsel.methods.adjustment import Adjustment, TestedOutcome
from survsel.methods.clipping import GENES_AT_ONCE, gene_blocks
from survsel.methods.cox import PenalizedCox
from survsel.methods.imputation import MeanImputer
from survsel.methods.logistic import PenalizedLogistic
from survsel.methods.penalized import PenalizedModel
from survsel.methods.saddlepoint import correlation_z, two_sided
from survsel.solver.families import Family
from survsel.solver.leave_out import residuals_without
from survsel.solver.penalties import ElasticNet
from survsel.solver.ridge import centre_within
from survsel.solver.threads import one_thread

FEWEST_EVENTS = 3  # for cross-validation
PENALTY = ElasticNet(0.4)  # near the Lasso's power with few true genes, and near ridge's with many
CLIP_AT, CLIP_PASSES = 2.5, 5  # standard deviations; each pass shrinks the one that an outlier inflated
MOST_REFITS = 40  # beyond this, groups of genes share a refit
LEADER_ROUNDS, LEADERS_PER_ROUND = 5, 100  # a fixed number of leaders keeps the grouping linear in the genes
REFERENCE_GENES = 1000  # a sample of genes that tells which others are co-expressed
MAIN_WEIGHT = 0.95  # the share of the error rate that goes to the test that suits a gene
FRAILTY = 0.5  # its variance; 0 gives the log-rank test, and 1 Peto and Peto's


@one_thread()
def discover(X: Any, y: Any, covariates: Sequence[str | int] = (), random_state: Any = 0) -> pd.DataFrame:
    """Test every gene, for a list with a known false discovery rate.

    The genes with ``q_value <= 0.1`` are a list of which a tenth, on average, are false: unrelated to the
    outcome, and to the genes that drive it. The list may be empty. The rate is measured, not proved.

    Parameters
    ----------
    X : array or DataFrame of shape (n, n_features)
        Missing values get their column's mean. A gene's outliers are clipped.
    y : survival outcome, or labels of two classes, of shape (n,)
        It may have strata and delayed entry. With competing events, the hazard is that of the one cause.
    covariates : column names or positions
        Columns of X to adjust for. They are not tested.
    random_state : int, RandomState or None
        Seeds the tuning of the model of the other genes.

    Returns
    -------
    DataFrame with a row per gene, in column order
        `z`, positive where high values go with a higher hazard, or with the second class; its `p_value`;
        Benjamini and Hochberg's `q_value`; `q_adjusted`, which is small only for genes that add to a model
        of the other groups; and `group`, the name of the strongest gene of a correlated set. A gene that is
        constant, or follows from the covariates, has z = 0 and p-value 1, and does not count as a test.
    """
    check_same_order(X, y=y)
    y, strata, entry = TestedOutcome.of(y)
    estimator = PenalizedCox if is_survival(y) else PenalizedLogistic
    model = estimator(PENALTY, n_lams=40, lam_min_ratio=0.01, random_state=random_state)
    family = model._family(y, None)
    values, gene_names = _genes_then_covariates(X, covariates, len(y))
    clinical = values[:, len(gene_names) :].copy()
    if family.n_informative(family.samples.weight) < FEWEST_EVENTS:
        raise TooFewEventsError(f"Testing genes needs at least {FEWEST_EVENTS} {family.fewest_needed}.")
    adjustment = Adjustment(np.hstack([clinical, entry]), strata)
    tested = _prepare(values[:, : len(gene_names)], strata, adjustment) & (adjustment.degrees_of_freedom > 1)
    table = pd.DataFrame({"z": 0.0, "p_value": 1.0, "q_value": 1.0, "q_adjusted": 1.0}, index=gene_names)
    leader = np.arange(len(gene_names))
    if tested.any():
        values = np.delete(values, np.flatnonzero(~tested), axis=1)
        genes = values[:, : tested.sum()]
        residuals, refit = _residuals_of_refits(values, tested.sum(), y, model, family)
        one_gene, adjusted = _test(genes, adjustment.apply(residuals.T).T, refit, adjustment)
        z, p_value = _combine(one_gene, adjusted, _are_coexpressed(genes, adjustment, random_state))
        q_values = false_discovery_control([p_value, two_sided(adjusted)], axis=1)
        table.loc[tested] = np.column_stack([z, p_value, *q_values])
        leader[tested] = leader[tested][_find_leaders(genes, np.argsort(p_value, kind="stable"))]
    return table.assign(group=gene_names[leader])


def _genes_then_covariates(
    X: Any, covariates: Sequence[str | int], n_samples: int
) -> tuple[np.ndarray, pd.Index]:
    """A copy of the columns in that order, with missing values filled in; and the genes' names."""
    values, names = check_genes(MeanImputer().fit_transform(X), n_samples)
    columns = labels(names, values.shape[1])
    kept = find_columns(covariates, names, len(columns), "covariates")
    if len(kept) == len(columns):
        raise RefusalError("Every column of X is a covariate, so there is no gene to test.")
    refuse_collinear(values[:, kept], columns[kept])
    order = np.append(np.delete(np.arange(len(columns)), kept), kept)
    return values[:, order], columns.delete(kept).rename("gene")


def _prepare(genes: np.ndarray, strata: np.ndarray | None, adjustment: Adjustment) -> np.ndarray:
    """Clip and adjust the genes, in place. Return whether anything of each is left to test."""
    varies = np.empty(genes.shape[1], dtype=bool)
    for some in gene_blocks(genes.shape[1]):
        varies[some] = adjustment.apply(genes[:, some]).any(axis=0)
        centre_within(strata, genes[:, some])
        genes[:, some] = adjustment.apply(_clip_outliers(genes[:, some]))
    return varies


def _clip_outliers(genes: np.ndarray) -> np.ndarray:
    """Unlike clipping at percentiles, this leaves a rare mutation its two values."""
    genes = genes - genes.mean(axis=0)
    for _ in range(CLIP_PASSES):
        limit = CLIP_AT * np.sqrt(np.einsum("ij,ij->j", genes, genes) / len(genes))
        np.clip(genes, -limit, limit, out=genes)
        genes -= genes.mean(axis=0)
    return genes


def _residuals_of_refits(
    X: np.ndarray, n_genes: int, y: Any, model: PenalizedModel, family: Family
) -> tuple[np.ndarray, np.ndarray]:
    """A row of residuals for each refit of the tuned model, and for each gene the row that leaves it out.

    The first row is the whole model's, and the last is that of the covariates alone.
    """
    genes, covariates = X[:, :n_genes], np.arange(n_genes, X.shape[1])
    model.set_params(unpenalized=covariates).fit(X, y)
    refit = _assign_refits(genes, model.coef_[:n_genes])
    left_out = np.zeros((refit.max() + 2, X.shape[1]), dtype=bool)
    left_out[refit, np.arange(n_genes)] = refit > 0
    left_out[-1, :n_genes] = True
    residuals = residuals_without(X, family, covariates, PENALTY, model.lam_, left_out)
    if is_survival(y):
        residuals = _temper(residuals, family.samples.restore(family.samples.event))
    return residuals, refit


def _test(
    genes: np.ndarray, residuals: np.ndarray, refit: np.ndarray, adjustment: Adjustment
) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's z against the covariates alone, and against a model of the genes outside its group."""

    def z_against(residual: np.ndarray, which: np.ndarray) -> np.ndarray:
        blocks = gene_blocks(len(which), GENES_AT_ONCE)
        return np.concatenate([z_of_block(residual, genes[:, which[some]]) for some in blocks])

    def z_of_block(residual: np.ndarray, tested: np.ndarray) -> np.ndarray:
        correlation = residual @ tested / np.sqrt(np.maximum(adjustment.variance_ratio(tested, residual), 1))
        return correlation_z(tested, residual, correlation, adjustment.degrees_of_freedom - 1)

    adjusted = np.empty(len(refit))
    for row in np.unique(refit):
        adjusted[refit == row] = z_against(residuals[row], np.flatnonzero(refit == row))
    return z_against(residuals[-1], np.arange(len(refit))), adjusted


def _assign_refits(genes: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """Number the refits from 1, and give each gene the one that leaves out its group.

    A gene that is neither in the model nor correlated with one that is needs no refit, and gets 0.
    """
    selected = np.argsort(-np.abs(coef), kind="stable")[: np.count_nonzero(coef)]
    leader = _find_leaders(genes, selected)
    leaders = selected[leader[selected] == selected]
    refit = np.zeros(len(coef), dtype=int)
    refit[leaders] = 1 + np.arange(len(leaders)) % MOST_REFITS
    return refit[leader]


def _temper(martingale: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Weight each moment of follow-up by exp(-FRAILTY * cumulative hazard), as a weighted log-rank test does.

    The genes that a model misses act as a frailty, which makes late events say less than early ones.
    """
    weight = np.exp(-FRAILTY * (event - martingale))
    return event * weight - (1 - weight) / FRAILTY


def _are_coexpressed(genes: np.ndarray, adjustment: Adjustment, random_state: Any) -> np.ndarray:
    """Whether each gene's mean squared correlation with the others is four standard errors above chance."""
    sample = check_random_state(random_state).permutation(genes.shape[1])[:REFERENCE_GENES]
    reference, squares = genes[:, sample].astype(np.float32), np.empty(genes.shape[1])
    for some in gene_blocks(genes.shape[1], GENES_AT_ONCE):
        correlation = genes[:, some].astype(np.float32).T @ reference
        squares[some] = np.einsum("ij,ij->i", correlation, correlation)
    squares[sample] -= 1  # a gene's correlation with itself
    chi_squared = squares * adjustment.degrees_of_freedom
    return chi_squared > len(sample) + 4 * np.sqrt(2 * len(sample))


def _combine(
    one_gene: np.ndarray, adjusted: np.ndarray, coexpressed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The z and p-value of Simes's weighted test of the two.

    Co-expressed genes absorb each other's signal in a model, so their main test is the one-gene test.
    That choice does not look at the outcome.
    """
    main, second = np.where(coexpressed, [one_gene, adjusted], [adjusted, one_gene])
    p_main, p_second = two_sided(main), two_sided(second)
    weighted = np.array([p_main / MAIN_WEIGHT, p_second / (1 - MAIN_WEIGHT)])
    p_value = np.minimum(weighted.min(axis=0), np.maximum(p_main, p_second))
    return np.copysign(ndtri(p_value / 2), np.choose(weighted.argmin(axis=0), [main, second])), p_value


def _find_leaders(genes: np.ndarray, ranking: np.ndarray) -> np.ndarray:
    """The gene that leads each gene's group, which may be itself.

    Going down the ranking, a gene that is in no group yet starts one, with the free genes correlated with it.
    """
    n, n_genes = genes.shape
    single = genes.astype(np.float32)
    threshold = np.clip(4 / np.sqrt(n), 0.3, 0.9)  # chance gives four standard errors to one pair in 16,000
    leader, is_free = np.arange(n_genes), np.ones(n_genes, dtype=bool)
    for _ in range(LEADER_ROUNDS):
        candidates = ranking[is_free[ranking]][:LEADERS_PER_ROUND]
        correlated = np.abs(single[:, candidates].T @ single) > threshold
        for gene, partners in zip(candidates, correlated, strict=True):
            if is_free[gene]:
                leader[partners & is_free] = gene
                is_free &= ~partners
    return leader
