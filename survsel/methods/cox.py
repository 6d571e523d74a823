"""The penalised Cox model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from survsel.checks.inputs import check_weights
from survsel.methods.base import SurvivalModel
from survsel.methods.baseline_hazards import CoxBaseline
from survsel.methods.penalized import LASSO, Data, PenalizedModel
from survsel.solver.families import Cox
from survsel.solver.penalties import Penalty


class PenalizedCox(PenalizedModel, SurvivalModel):
    """Cox's proportional hazards model, minimising ``-loglik / n + sum p(|beta_j|)``.

    Cross-validation maximises Verweij and van Houwelingen's log-likelihood. The automatic grid has 100
    lambdas, from the smallest that selects nothing down to 0.01 of it (1e-4 with more samples than genes).
    The outcome may have strata, delayed entry and competing events.

    Parameters
    ----------
    penalty : Lasso, ElasticNet, Ridge, Scad, Mcp, Sica or Mub
    lam : None, float or sequence of floats
        None tunes on the automatic grid, a number fixes lambda (0 for no penalty), and a sequence tunes
        among its values.
    cv : int or list of (train, test) rows
        A count gives shuffled folds, stratified by event or class, and fewer if there are fewer events.
    cv_repeats : int
        Partitions to tune on; the median of their lambdas is kept. A list in `cv` holds them all, in turn.
    rule : {"min", "1se"}
        The best lambda, or the largest within one standard error of it.
    ties : {"efron", "breslow"}
        How tied event times enter the likelihood.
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
        The lambda of the fit, and the penalty's `l1_ratio`, `a` or `tau`.
    cv_results_ : DataFrame
        The criterion (`loss`, lower is better) and its `se` for each repeat, lambda and shape tried.
    follow_up_ : float
        The last time in the training data. Survival beyond it is not predicted.
    strata_ : dict
        Each stratum's `baseline` hazard and `follow_up`, by its label, which is "" without strata.
    competing_coef_ : array of shape (n_features,), or None
        The Cox model of the competing events, on the `unpenalized` columns (all columns, with ``lam=0``).
    """

    def __init__(
        self,
        penalty: Penalty = LASSO,
        *,
        lam: float | Sequence[float] | np.ndarray | None = None,
        cv: Any = 10,
        cv_repeats: int = 1,
        rule: str = "min",
        ties: str = "efron",
        unpenalized: Sequence[str | int] = (),
        penalty_factor: Any = None,
        standardize: bool = True,
        n_lams: int | None = None,
        lam_min_ratio: float | None = None,
        early_stopping: bool = True,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            penalty,
            lam=lam,
            cv=cv,
            cv_repeats=cv_repeats,
            rule=rule,
            unpenalized=unpenalized,
            penalty_factor=penalty_factor,
            standardize=standardize,
            n_lams=n_lams,
            lam_min_ratio=lam_min_ratio,
            early_stopping=early_stopping,
            random_state=random_state,
        )
        self.ties = ties

    def _family(self, y: Any, sample_weight: Any) -> Cox:
        return Cox(self._check_outcome(y), check_weights(sample_weight, len(y)), self.ties)

    def _finish(self, data: Data, y: Any, intercept: float) -> None:
        self._fit_baseline(CoxBaseline, data.family, data.X, None if self.lam_ else data.allowed)
