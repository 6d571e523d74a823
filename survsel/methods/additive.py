"""The penalised additive hazards model."""

from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import ndtr

from survsel.checks.inputs import check_weights
from survsel.methods.base import SurvivalModel
from survsel.methods.baseline_hazards import AdditiveBaseline
from survsel.methods.penalized import Data, PenalizedModel
from survsel.solver.families import Additive, Derivatives


class AdditiveHazards(PenalizedModel, SurvivalModel):
    """Lin and Ying's model ``h(t | z) = h0(t) + beta'z``, penalised as by Lin and Lv.

    It minimises ``beta'V beta / 2 - b'beta + sum V_jj p(|beta_j|)``, and cross-validation the first two terms
    on each held-out fold. A coefficient is a number of extra events per unit of time. `standardize` also
    divides time by its mean. The automatic grid has 50 lambdas, down to 0.02 of the first, and ends when
    more than 0.4 n genes are in. `Mub` is refused, since there is no likelihood. The outcome may have
    strata and delayed entry, but no competing events.

    Parameters
    ----------
    penalty : Lasso, ElasticNet, Ridge, Scad, Mcp or Sica
    lam : None, float or sequence of floats
        None tunes on the automatic grid, a number fixes lambda (0 for no penalty), and a sequence tunes
        among its values.
    cv : int or list of (train, test) rows
        A count gives shuffled folds, stratified by event or class, and fewer if there are fewer events.
    cv_repeats : int
        Partitions to tune on; the median of their lambdas is kept. A list in `cv` holds them all, in turn.
    rule : {"min", "1se"}
        The best lambda, or the largest within one standard error of it.
    unpenalized : column names or positions
        Covariates that are always in the model.
    penalty_factor : array of shape (n_features,), or dict or Series by column name, optional
        Multiplies each column's penalty, as in glmnet: 0 is no penalty, and infinity leaves the column out.
        A column that is not named gets 1. The factors are rescaled to a mean of 1.
    standardize : bool
        Penalise the coefficients of z-scored genes. They are returned on the scale of X either way.
    n_lams : int
        The length of the automatic grid.
    lam_min_ratio : float, optional
        Its last lambda as a share of its first.
    early_stopping : bool
        End the cross-validation once the best lambda is well behind.
    random_state : int, RandomState or None
        Seeds the folds.

    Attributes
    ----------
    coef_ : array of shape (n_features,)
    signature_ : Series
        The selected genes' coefficients. It may be empty.
    lam_, shape_ : float
        The lambda of the fit, and the penalty's `l1_ratio` or `a`.
    cv_results_ : DataFrame
        The criterion (`loss`, lower is better) and its `se` for each repeat, lambda and shape tried.
    follow_up_ : float
        The last time in the training data. Survival beyond it is not predicted.
    se_, p_values_ : arrays of shape (n_features,)
        Sandwich standard errors and Wald p-values, with ``lam=0`` only. They are not valid for genes
        that were selected on the same patients.
    """

    designs = ("entry", "stratum")

    @property
    def se_(self) -> np.ndarray:
        if self.lam_:
            raise AttributeError("se_ and p_values_ exist only without a penalty (lam=0).")
        return self._se

    @property
    def p_values_(self) -> np.ndarray:
        return 2 * ndtr(-np.abs(self.coef_ / self.se_))

    def _family(self, y: Any, sample_weight: Any) -> Additive:
        return Additive(self._check_outcome(y), check_weights(sample_weight, len(y)))

    def _finish(self, data: Data, y: Any, intercept: float) -> None:
        self._fit_baseline(AdditiveBaseline, data.family, data.X)
        self._se = np.empty(0) if self.lam_ else self._sandwich_errors(data)

    def _sandwich_errors(self, data: Data) -> np.ndarray:
        """The square roots of the diagonal of V^-1 B V^-1 / n; NaN for a constant column or a singular V."""
        X, family = data.X, cast(Additive, data.family)
        samples, varies = family.samples, np.zeros(X.shape[1], dtype=bool)
        varies[data.allowed] = ((self.scale_ > 0) & samples.varies(X))[data.allowed]
        z = samples.arrange(((X[:, varies] - self.mean_[varies]) / self.scale_[varies]).T)
        derivatives = Derivatives(family.loss())
        derivatives.evaluate(np.zeros(samples.width))
        V, se = z @ derivatives.hessian_times(z).T, np.full(len(varies), np.nan)
        if len(V) and np.linalg.matrix_rank(V, hermitian=True) == len(V):
            events = np.flatnonzero(samples.event)
            influence = np.linalg.solve(V, (z - samples.mean(z))[:, events])
            spread = np.sqrt(influence**2 @ samples.weight[events]) / samples.weight.sum()
            se[varies] = spread / (self.scale_[varies] * family.time_unit)
        return se

    def _coefficients(self, columns: np.ndarray) -> pd.DataFrame:
        table = super()._coefficients(columns)
        return table if self.lam_ else table.assign(se=self.se_[columns], p_value=self.p_values_[columns])
