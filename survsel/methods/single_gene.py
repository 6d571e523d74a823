"""One Cox model per gene, and selection by its p-value."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import erfc
from scipy.stats import false_discovery_control
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from survsel.checks.inputs import check_genes, check_same_order, find_columns, labels
from survsel.checks.outcome import check_outcome
from survsel.errors import RefusalError
from survsel.methods.base import SurvivalModel, describe_samples
from survsel.methods.baseline_hazards import CoxBaseline
from survsel.solver.families import Cox
from survsel.solver.univariate import UnivariateCox


class GeneTests(NamedTuple):
    """The checked data, and the one-gene Cox fit of each column."""

    X: np.ndarray
    names: pd.Index | None
    cox: UnivariateCox
    mean: np.ndarray
    sd: np.ndarray
    coef: np.ndarray
    se: np.ndarray
    statistic: np.ndarray
    monotone: np.ndarray

    @property
    def p_value(self) -> np.ndarray:
        return erfc(np.sqrt(self.statistic / 2))


def run_tests(X: Any, y: np.ndarray, ties: str) -> GeneTests:
    check_same_order(X, y=y)
    outcome, n = check_outcome(y), len(y)
    values, names = check_genes(X, n, keep_single=True)
    cox = UnivariateCox(Cox(outcome, np.ones(n), ties))
    fits, null = cox.fit(values), cox.fit(np.zeros((n, 1))).value[0]
    informative = (fits.sd > 0) & ((fits.information > 1e-12) | (fits.slope != 0))
    sd = np.where(informative, fits.sd, np.inf)
    se = np.where(informative, 1 / (np.sqrt(n * np.maximum(fits.information, 1e-100)) * sd), np.inf)
    statistic = np.maximum(2 * n * (null - fits.value), 0.0) * informative
    # Newton's method runs a monotone likelihood out to a steep slope or to no information.
    monotone = informative & ((np.abs(fits.slope) > 2) | (fits.information < 1e-6))
    if monotone.any():
        monotone[monotone] = cox.family.separates(values[:, monotone])
    return GeneTests(values, names, cox, fits.mean, fits.sd, fits.slope / sd, se, statistic, monotone)


def single_gene_cox(X: Any, y: np.ndarray, *, ties: str = "efron") -> pd.DataFrame:
    """Fit one Cox model to each gene.

    Parameters
    ----------
    X : array or DataFrame of shape (n, n_genes)
    y : survival outcome of shape (n,)
        It may have strata and delayed entry. With competing events, the hazard is that of the one cause.
    ties : {"efron", "breslow"}

    Returns
    -------
    DataFrame with a row per gene, in column order
        `coef` and `se`; the likelihood-ratio `p_value`; its Benjamini-Hochberg `q_value`; and `monotone`,
        true for a gene that orders the events perfectly. Its coefficient is then merely large, but its
        p-value is valid. A constant gene has coefficient 0, infinite `se` and p-value 1.
    """
    tests = run_tests(X, y, ties)
    p_value = tests.p_value
    columns = {
        "coef": tests.coef,
        "se": tests.se,
        "p_value": p_value,
        "q_value": false_discovery_control(p_value),
    }
    return pd.DataFrame(
        columns | {"monotone": tests.monotone}, index=labels(tests.names, len(p_value)).rename("gene")
    )


class SummedScoreModel(SurvivalModel):
    """Predicts with the sum of one-gene Cox scores, and gives survival from a Cox model on that sum."""

    penalty = "l1"  # tells scikit-learn's SelectFromModel to keep every nonzero coefficient

    def _keep_genes(self, tests: GeneTests, selected: np.ndarray, covariates: np.ndarray) -> None:
        coef = np.zeros(len(tests.coef))
        coef[selected] = tests.coef[selected]
        self._keep(tests.names, coef, tests.mean, tests.sd, covariates)
        self._separating = np.flatnonzero(tests.monotone & (coef != 0))
        self._sizes = describe_samples(tests.cox.family)
        fit = tests.cox.fit(self._training_score(tests.X)[:, None])
        self.slope_ = float(fit.slope[0] / (fit.sd[0] or 1.0))
        self._fit_baseline(CoxBaseline, tests.cox.family, tests.X, covariates[:0])


class SingleGeneTest(TransformerMixin, SummedScoreModel):
    """Select the genes that pass a one-gene Cox test. It is a model by itself, and a screening step.

    As a step it passes on the genes selected and the `keep` columns. If that is nothing, it passes on
    one constant column, so that the next step fits the null model.

    Parameters
    ----------
    alpha : float, optional
        Select p-values up to this. It is 0.05 unless `fdr` is given.
    fdr : float, optional
        Select Benjamini-Hochberg q-values up to this, instead.
    keep : column names or positions
        Covariates that are not tested, and are passed on. They are no part of this model's own score.
    ties : {"efron", "breslow"}

    Attributes
    ----------
    coef_ : array of shape (n_features,)
        The one-gene coefficients of the genes selected, else 0.
    signature_ : Series
    p_values_ : array of shape (n_features,)
        NaN for the `keep` columns.
    """

    def __init__(
        self,
        alpha: float | None = None,
        *,
        fdr: float | None = None,
        keep: Sequence[str | int] = (),
        ties: str = "efron",
    ) -> None:
        self.alpha, self.fdr, self.keep, self.ties = alpha, fdr, keep, ties

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Test the columns of X, of shape (n, n_features)."""
        if self.alpha is not None and self.fdr is not None:
            raise RefusalError("Give alpha or fdr, not both.")
        if not 0 < self._level() <= 1:
            raise RefusalError(f"alpha or fdr must be above 0 and at most 1, not {self._level()!r}.")
        tests = run_tests(X, y, self.ties)
        kept = find_columns(self.keep, tests.names, len(tests.coef), "keep")
        genes = np.delete(np.arange(len(tests.coef)), kept)
        self.p_values_ = tests.p_value
        self.p_values_[kept] = np.nan
        evidence = self.p_values_[genes]
        if self.fdr is not None and len(genes):
            evidence = false_discovery_control(evidence)
        selected = genes[evidence <= self._level()]
        self._passed = np.union1d(selected, kept)
        self._keep_genes(tests, selected, kept)
        return self

    def transform(self, X: Any) -> np.ndarray | pd.DataFrame:
        """The columns passed on. A DataFrame stays one."""
        check_is_fitted(self)
        values = self._columns(X, self._passed)
        values = values if len(self._passed) else np.zeros((len(values), 1))
        if isinstance(X, pd.DataFrame):
            return pd.DataFrame(values, index=X.index, columns=self.get_feature_names_out(), copy=False)
        return values

    def get_support(self, indices: bool = False) -> np.ndarray:
        """A mask of the columns passed on, or their positions."""
        check_is_fitted(self)
        return self._passed if indices else np.isin(np.arange(self.n_features_in_), self._passed)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns passed on."""
        check_is_fitted(self)
        if not len(self._passed):
            return np.array(["(no gene)"], dtype=object)
        if input_features is None and self._names is None:
            return np.array([f"x{position}" for position in self._passed], dtype=object)
        return np.asarray(
            self._labels()[self._passed]
            if input_features is None
            else np.asarray(input_features)[self._passed],
            dtype=object,
        )

    def _level(self) -> float:
        return next(level for level in (self.fdr, self.alpha, 0.05) if level is not None)

    def _describe(self) -> list[str]:
        return [
            f"Single-gene Cox tests: {self._sizes}.",
            f"{'P' if self.fdr is None else 'Q'}-values up to {self._level():g}.",
        ]
