"""Genes and residuals less what the covariates explain, so that a gene cannot pass by echoing one."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import orth

from survsel.checks.outcome import check_outcome, is_survival

_NEGLIGIBLE = 1e-10  # a column that keeps less of its length than this has only rounding left


class TestedOutcome(NamedTuple):
    """An outcome as a test of the genes takes it. Competing events are censoring for the event's hazard.

    A residual has mean 0 whenever a patient entered, but its variance depends on that, and so may the genes.
    `entry` is therefore adjusted for. It has one column, or none.
    """

    y: Any
    strata: np.ndarray | None
    entry: np.ndarray

    @classmethod
    def of(cls, y: Any) -> Self:
        none = np.empty((len(y), 0))
        if not is_survival(y):
            return cls(y, None, none)
        outcome = check_outcome(y)._replace(competing=None)
        strata = None if outcome.stratum is None else outcome.stratum_numbers()
        return cls(outcome.pack(), strata, none if outcome.entry is None else outcome.entry[:, None])


class Adjustment:
    """The least-squares projection off the covariates and an intercept for each stratum.

    Parameters
    ----------
    covariates : array of shape (n, n_covariates)
    strata : array of shape (n,), optional
    """

    def __init__(self, covariates: np.ndarray, strata: np.ndarray | None = None) -> None:
        n = len(covariates)
        intercepts = np.ones((n, 1)) if strata is None else strata[:, None] == np.unique(strata)
        varying = covariates[:, np.ptp(covariates, axis=0) > 0]
        self._basis = orth(np.hstack([intercepts, (varying - varying.mean(axis=0)) / varying.std(axis=0)]))
        self.degrees_of_freedom = n - self._basis.shape[1]

    def apply(self, columns: np.ndarray) -> np.ndarray:
        """What is left of each column, at length 1, so that inner products are partial correlations.

        A column of which nothing is left becomes 0.
        """
        left = columns - self._fitted(columns)
        before, after = (np.sqrt(np.einsum("ij,ij->j", table, table)) for table in (columns, left))
        left /= np.where(after > _NEGLIGIBLE * before, after, np.inf)
        return left

    def variance_ratio(self, genes: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """The variance of each adjusted gene's score, as a multiple of its variance under permutation.

        High-risk patients have larger residuals, so the ratio exceeds 1 for a gene that varies most in them.
        """
        variance = self._fitted(residual**2)
        return np.einsum("ij,ij,i->j", genes, genes, variance) * len(residual)

    def _fitted(self, columns: np.ndarray) -> np.ndarray:
        return self._basis @ (self._basis.T @ columns)
