"""Penalised logistic regression."""

from typing import Any

from survsel.checks.inputs import check_weights
from survsel.checks.outcome import check_binary
from survsel.methods.base import BinaryModel
from survsel.methods.penalized import Data, PenalizedModel
from survsel.solver.families import Logistic


class PenalizedLogistic(PenalizedModel, BinaryModel):
    """Logistic regression for two classes, minimising ``-loglik / n + sum p(|beta_j|)``.

    The second of the sorted classes is the positive one. Cross-validation maximises the held-out
    log-likelihood. The automatic grid is that of `PenalizedCox`.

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
    intercept_ : float
    classes_ : array of shape (2,)
    """

    def _family(self, y: Any, sample_weight: Any) -> Logistic:
        _, positive = check_binary(y)
        return Logistic(positive, check_weights(sample_weight, len(positive)))

    def _finish(self, data: Data, y: Any, intercept: float) -> None:
        self.classes_, self.intercept_ = check_binary(y)[0], intercept
