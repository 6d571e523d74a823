"""Panels: a dense model of all the genes, distilled into a few.

Prognosis is usually spread over thousands of correlated genes, which ridge uses well and the Lasso samples
badly. But sometimes a few genes carry it all. So both are fitted, cross-validation weighs them, and the
panel is the small set of genes that best stands for their weighted score. docs/accuracy.md has the evidence
for each step and constant.
"""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, softmax

from survsel.errors import RefusalError
from survsel.methods.base import BinaryModel, LinearModel, SurvivalModel, describe_samples
from survsel.methods.baseline_hazards import CoxBaseline
from survsel.methods.clipping import GENES_AT_ONCE, Bounds, clipped_z_scores, gene_blocks, percentile_bounds
from survsel.methods.cox import PenalizedCox
from survsel.methods.distillation import distil
from survsel.methods.logistic import PenalizedLogistic
from survsel.methods.penalized import Data, PenalizedModel
from survsel.solver.folds import Folds
from survsel.solver.ridge import Components, RidgeFits, centre_within, regress_out
from survsel.solver.threads import one_thread

# The share clipped off each end of a gene. Ridge gains from little more than "high or low", while a few
# strong genes need nearly their whole range.
RIDGE_TAIL, _LASSO_TAIL = 0.2, 0.01
_PRIOR_VARIANCES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)  # of ridge's score
_RIDGE_TOLERANCE = 1e-3
_LASSO_LEAD = 3.0  # the lead in cross-validated log-likelihood at which the Lasso gets half the weight
_NOISE_PATIENTS = 150  # with so many patients, distilling takes a typical gene to be half noise
_LEAST_NOISE = 0.02


class _Ridge(NamedTuple):
    """Ridge fits, averaged over lambda."""

    coef: np.ndarray  # per standard deviation
    score: np.ndarray  # the training patients' linear predictor
    loss: float  # minus the best cross-validated log-likelihood
    support: np.ndarray  # each gene's sum of squared correlations with all genes, relative to the median


class Panel(LinearModel):
    """A subclass names its Lasso, and keeps what it needs for prediction in `_finish`."""

    _lasso: type[PenalizedModel]
    penalty = "l1"  # tells scikit-learn's SelectFromModel to keep every nonzero coefficient

    def __init__(
        self,
        max_genes: int | None = 20,
        *,
        unpenalized: Sequence[str | int] = (),
        cv: Any = 10,
        random_state: Any = 0,
    ) -> None:
        self.max_genes, self.unpenalized = max_genes, unpenalized
        self.cv, self.random_state = cv, random_state

    @one_thread()
    def fit(self, X: Any, y: Any) -> Self:
        """Fit the dense model on X of shape (n, n_features), and distil it."""
        self._check_max_genes()
        lasso = self._lasso(unpenalized=self.unpenalized, n_lams=30, lam_min_ratio=0.05)
        data = lasso._check_data(X, y, None)
        folds = Folds(data.family, data.X, self.cv, 1, self.random_state)
        narrow, wide, whole = percentile_bounds(data.X, (RIDGE_TAIL, _LASSO_TAIL, 0.0))
        wide = wide.or_where_flat(whole)
        for bounds in (narrow, wide):  # covariates are not clipped
            bounds.lower[data.covariates] = whole.lower[data.covariates]
            bounds.upper[data.covariates] = whole.upper[data.covariates]

        ridge = _average_ridge(data, narrow, folds)
        lasso_score = _fit_lasso(lasso, data, y, wide, folds)
        lead = ridge.loss - lasso.cv_results_["loss"].min() if lasso.lam_ else -np.inf
        self.lasso_lam_ = lasso.lam_
        self.lasso_weight_ = weight = float(expit(lead / _LASSO_LEAD - 1))
        coef = (1 - weight) * ridge.coef + weight * lasso.coef_ * lasso.scale_
        score = (1 - weight) * ridge.score + weight * lasso_score

        bounds = wide if weight > 0.5 else narrow.or_where_flat(wide)
        z, mean, sd = clipped_z_scores(data.X, bounds)
        free = _take_covariates(z, data)
        on_free = regress_out(z, free)  # only what the covariates do not already say is distilled
        coef[data.covariates] = 0.0
        if self.max_genes is not None:
            noise = (1 - weight) * _NOISE_PATIENTS / len(z) + _LEAST_NOISE
            coef = distil(z, coef, noise / ridge.support, self.max_genes)
        coef[data.covariates] = (np.linalg.pinv(free) @ score - on_free @ coef)[:-1]

        self._keep(data.names, coef / np.where(sd > 0, sd, np.inf), mean, sd, data.covariates)
        self.lower_, self.upper_ = bounds
        self.lower_[data.covariates], self.upper_[data.covariates] = -np.inf, np.inf
        self.unclipped_mean_, self.unclipped_scale_ = clipped_z_scores(data.X, whole)[1:]
        self._separating = lasso._separating[self.coef_[lasso._separating] != 0]
        self._heading = f"{data.family.title}: {describe_samples(data.family)}."
        self._finish(data, lasso)
        return self

    def _finish(self, data: Data, lasso: Any) -> None:
        raise NotImplementedError

    def _check_max_genes(self) -> None:
        is_count = isinstance(self.max_genes, numbers.Integral) and not isinstance(self.max_genes, bool)
        if self.max_genes is not None and not (is_count and self.max_genes >= 1):
            raise RefusalError(
                f"max_genes must be a whole number of at least 1, or None for all, not {self.max_genes!r}."
            )

    def _centred(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.clip(values, self.lower_[columns], self.upper_[columns]) - self.mean_[columns]

    def _describe(self) -> list[str]:
        mix = (
            f"Ridge ({1 - self.lasso_weight_:.0%}) and the Lasso ({self.lasso_weight_:.0%}) on clipped genes"
        )
        size = "" if self.max_genes is None else f", distilled to at most {self.max_genes}"
        return [self._heading, f"{mix}{size}."]


class CoxPanel(Panel, SurvivalModel):
    """A Cox signature of a few genes, which stand for a dense model of them all.

    The dense model is a mean of ridge and the Lasso, weighted by cross-validation, on genes clipped at their
    training percentiles. Forward selection then finds the genes that best reproduce its score. They are
    markers of that score, not discoveries: other genes would often do as well. The outcome may have strata,
    delayed entry and competing events, as for `PenalizedCox`.

    Parameters
    ----------
    max_genes : int or None
        None keeps the dense model.
    unpenalized : column names or positions
        Covariates that are always in the model, and never clipped. They do not count as genes.
    cv : int or list of (train, test) rows
        A count gives shuffled folds, stratified by event, and fewer if there are fewer events.
    random_state : int, RandomState or None
        Seeds the folds.

    Attributes
    ----------
    coef_, lower_, upper_, mean_ : arrays of shape (n_features,)
        The risk score is ``(clip(X, lower_, upper_) - mean_) @ coef_``.
    signature_ : Series
        The genes' coefficients.
    lasso_lam_ : float
        The Lasso's lambda. Ridge has no single one: its fits are averaged over six.
    lasso_weight_ : float
        The Lasso's share of the dense model. Near 1, a few genes carry the signal.
    """

    _lasso = PenalizedCox

    def _finish(self, data: Data, lasso: PenalizedCox) -> None:
        self._fit_baseline(CoxBaseline, data.family, data.X)


class LogisticPanel(Panel, BinaryModel):
    """A signature of a few genes for two classes: `CoxPanel`'s method, in a logistic model.

    The second of the sorted classes is the positive one.

    Parameters
    ----------
    max_genes : int or None
        None keeps the dense model.
    unpenalized : column names or positions
        Covariates that are always in the model, and never clipped. They do not count as genes.
    cv : int or list of (train, test) rows
        A count gives shuffled folds, stratified by class, and fewer if a class is smaller.
    random_state : int, RandomState or None
        Seeds the folds.

    Attributes
    ----------
    coef_, lower_, upper_ : arrays of shape (n_features,)
    intercept_ : float
        The log odds are ``intercept_ + clip(X, lower_, upper_) @ coef_``.
    signature_ : Series
        The genes' coefficients.
    lasso_lam_ : float
        The Lasso's lambda. Ridge has no single one: its fits are averaged over six.
    lasso_weight_ : float
        The Lasso's share of the dense model. Near 1, a few genes carry the signal.
    classes_ : array of shape (2,)
    """

    _lasso = PenalizedLogistic

    def _finish(self, data: Data, lasso: PenalizedLogistic) -> None:
        score, positives = self._training_score(data.X), data.family.samples.event.sum()
        limit = np.abs(score).max() + 30
        at_mean = brentq(lambda shift: expit(score + shift).sum() - positives, -limit, limit)
        self.classes_, self.intercept_ = lasso.classes_, at_mean - self.mean_ @ self.coef_


def _average_ridge(data: Data, bounds: Bounds, folds: Folds) -> _Ridge:
    """Weigh each lambda by its cross-validated likelihood, which is steadier than taking the best."""
    family, z = data.family, clipped_z_scores(data.X, bounds)[0]
    free = _take_covariates(z, data)
    components = Components(z, free if family.has_intercept else free[:, :-1])
    fits = RidgeFits(components, family, np.vstack([family.samples.weight, folds.train]))
    thetas, losses = [], []
    for variance in _PRIOR_VARIANCES:
        etas, training_losses = fits.solve(components.lam_for(variance), _RIDGE_TOLERANCE)
        thetas.append(fits.theta[0])
        losses.append(folds.criterion(np.arange(len(folds.train)), etas[1:], training_losses[1:]).sum())
    theta = softmax(-np.array(losses)) @ thetas

    scores, support = components.scores.T.astype(z.dtype), np.empty(z.shape[1])
    for genes in gene_blocks(len(support), GENES_AT_ONCE):
        loadings = scores @ z[:, genes]
        support[genes] = np.einsum("ij,ij->j", loadings, loadings)
    typical = np.median(support[support > 0]) if support.any() else 1.0
    coef = components.coefficients(theta)[1]
    return _Ridge(coef, theta @ components.columns, min(losses), np.maximum(support / typical, 0.1))


def _fit_lasso(lasso: PenalizedModel, data: Data, y: Any, bounds: Bounds, folds: Folds) -> np.ndarray:
    """Tune it on the same folds as ridge. Return the training patients' centred linear predictor."""
    restore, clipped = data.family.samples.restore, clipped_z_scores(data.X, bounds)[0]
    splits = list(zip(restore(folds.train) > 0, restore(folds.test) > 0, strict=True))
    lasso.set_params(cv=splits, unpenalized=data.covariates).fit(clipped, y)
    return lasso._training_score(clipped)


def _take_covariates(z: np.ndarray, data: Data) -> np.ndarray:
    """Return the covariates' columns and then a constant, and leave zeros in their place.

    With strata only differences within them count, so all the columns are first centred there.
    """
    centre_within(data.family.samples.stratum, z)
    free = np.column_stack([z[:, data.covariates], np.ones(len(z))])
    z[:, data.covariates] = 0.0
    return free
