"""One test of whether any of the genes is associated with the outcome."""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from survsel.checks.inputs import check_genes, check_same_order, find_columns
from survsel.checks.outcome import is_survival
from survsel.errors import RefusalError
from survsel.methods.adjustment import TestedOutcome
from survsel.methods.base import likelihood_of
from survsel.methods.clipping import GENES_AT_ONCE, clipped_z_scores, gene_blocks, percentile_bounds
from survsel.methods.cox import PenalizedCox
from survsel.methods.imputation import MeanImputer
from survsel.methods.logistic import PenalizedLogistic
from survsel.solver.families import Derivatives
from survsel.solver.ridge import centre_within, regress_out
from survsel.solver.threads import one_thread

_TAILS = (0.1, 0.0)  # genes are clipped at their 10th and 90th percentiles, unless that leaves a constant
_PATIENTS_PER_BLOCK = 10
_ECHO = 1e-8  # a gene that keeps less of its variance than this is a copy of the covariates


class GlobalTest(NamedTuple):
    """The result of `global_test`.

    Attributes
    ----------
    p_value : float
        For the hypothesis that no gene is associated with the outcome, given the covariates.
    p_sum, p_max : float
        Its two parts: for many weak genes, and for one strong one. Only `p_value` allows for trying both.
    """

    p_value: float
    p_sum: float
    p_max: float


@one_thread()
def global_test(
    X: Any, y: Any, covariates: Sequence[str | int] = (), random_state: Any = 0, *, n_permutations: int = 999
) -> GlobalTest:
    """Test whether the genes carry any information on the outcome, beyond the covariates.

    Each gene's score is taken at the Cox or logistic model of the covariates. The statistics are the sum of
    the squared scores (Goeman's global test) and the largest of them, and the smaller of their p-values is
    referred to the same permutations. Without covariates or delayed entry the test is exact. With them,
    residuals are permuted among patients of similar risk and entry, and it is approximate.

    Parameters
    ----------
    X : array or DataFrame of shape (n, n_features)
        A missing value gets its column's mean.
    y : array of shape (n,)
        A survival outcome, or two classes. Patients are only exchanged within their stratum. With competing
        events, the hazard is that of the one cause.
    covariates : column names or positions
        The other columns are the genes.
    random_state : int, Generator or None
    n_permutations : int
        The smallest p-value is ``1 / (n_permutations + 1)``.

    Returns
    -------
    GlobalTest
    """
    if not isinstance(n_permutations, numbers.Integral) or n_permutations < 1:
        raise RefusalError(f"n_permutations must be a whole number of at least 1, not {n_permutations!r}.")
    check_same_order(X, y=y)
    values, _ = check_genes(MeanImputer().fit_transform(X), len(y))
    adjusted = find_columns(covariates, getattr(X, "columns", None), values.shape[1], "covariates")
    if len(adjusted) == values.shape[1]:
        raise RefusalError("Every column of X is a covariate, so there is no gene to test.")
    y, strata, entry = TestedOutcome.of(y)
    risk, residual = _fit_covariates(values[:, adjusted], y)

    block = _blocks(risk, strata, entry)
    spread = np.sqrt(np.bincount(block, residual**2) / np.bincount(block) + 1e-12)[block]
    residuals = _with_permutations(residual / spread, block, n_permutations, random_state)

    clinical = np.hstack([values[:, adjusted], entry])
    clinical = clinical - clinical.mean(axis=0)
    clinical /= np.where(np.ptp(clinical, axis=0) > 0, clinical.std(axis=0), np.inf)
    intercepts = np.ones(len(values)) if strata is None else strata[:, None] == np.unique(strata)
    free = np.column_stack([intercepts, clinical]) * spread[:, None]
    regress_out(residuals, free)
    statistics = _statistics(values, adjusted, strata, free, spread, residuals.T.astype(np.float32))
    p_values = rankdata(-statistics, "max", axis=1) / (n_permutations + 1)
    smaller = p_values.min(axis=0)
    return GlobalTest(float(np.mean(smaller <= smaller[0])), *p_values[:, 0].tolist())


def _fit_covariates(covariates: np.ndarray, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each patient's linear predictor under the covariates alone, and observed less expected events."""
    columns = covariates if covariates.shape[1] else np.zeros((len(covariates), 1))
    if is_survival(y):
        risk = PenalizedCox(lam=0).fit(columns, y).predict(columns)
    else:
        risk = PenalizedLogistic(lam=0).fit(columns, y).decision_function(columns)
    family = likelihood_of(y)
    derivatives = Derivatives(family.loss())
    derivatives.evaluate(family.samples.arrange(risk))
    return risk, len(risk) * family.samples.restore(derivatives.residual)


def _blocks(risk: np.ndarray, strata: np.ndarray | None, entry: np.ndarray) -> np.ndarray:
    """Number the sets of patients who can be exchanged: residuals are larger at high risk and early entry."""

    def split(groups: np.ndarray, key: np.ndarray, size: int) -> np.ndarray:
        place = pd.Series(key).groupby(groups).rank(method="min").to_numpy() - 1
        return np.unique(groups * len(key) + place // size, return_inverse=True)[1]

    groups = np.zeros(len(risk), dtype=int) if strata is None else strata
    if entry.size:  # bands of entry, each with about as many blocks as there are bands
        blocks_per_band = round(np.sqrt(np.bincount(groups).mean() / _PATIENTS_PER_BLOCK)) or 1
        groups = split(groups, entry[:, 0], _PATIENTS_PER_BLOCK * blocks_per_band)
        risk = np.unique(np.column_stack([risk, entry]), axis=0, return_inverse=True)[1]
    return split(groups, risk, _PATIENTS_PER_BLOCK)


def _with_permutations(values: np.ndarray, block: np.ndarray, number: int, random_state: Any) -> np.ndarray:
    """The values as a first column, and then so many columns in which they are shuffled within each block."""
    rng, table = np.random.default_rng(random_state), np.tile(values[:, None], number + 1)
    for label in range(block.max() + 1):
        table[block == label, 1:] = rng.permuted(table[block == label, 1:], axis=0)
    return table


def _statistics(
    X: np.ndarray,
    covariates: np.ndarray,
    strata: np.ndarray | None,
    free: np.ndarray,
    spread: np.ndarray,
    residuals: np.ndarray,
) -> np.ndarray:
    """The sum and the largest of the genes' squared scores, for each row of `residuals`."""
    total, largest = np.zeros((2, len(residuals)))
    leverage = np.zeros(len(X))
    genes = np.delete(np.arange(X.shape[1]), covariates)
    for some in gene_blocks(len(genes), GENES_AT_ONCE):
        values = X[:, genes[some]]
        centre_within(strata, values)
        clipped, whole = percentile_bounds(values, _TAILS)
        z = clipped_z_scores(values, clipped.or_where_flat(whole))[0]
        z *= spread[:, None].astype(np.float32)
        regress_out(z, free)
        squares = np.einsum("ij,ij->j", z, z)
        z /= np.sqrt(np.where(squares > _ECHO * (spread @ spread), squares, np.inf))
        scores = np.square(residuals @ z)
        total += scores.sum(axis=1)
        largest = np.maximum(largest, scores.max(axis=1))
        leverage += np.einsum("ij,ij->i", z, z)
    # Refitting the covariates shortens a permuted residual, and this puts them all on one scale again.
    return np.array([total, largest]) / np.maximum(residuals**2 @ leverage, 1e-300)
