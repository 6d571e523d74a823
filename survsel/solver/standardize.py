"""One standardised copy of the genes, shared by the whole-data fit and all its folds."""

import numpy as np

from survsel.solver.families import Family
from survsel.solver.kernels.by_gene import TILE, room_for_sums
from survsel.solver.kernels.linalg import aligned
from survsel.solver.kernels.tiles import copy_columns, flatten, standardize

_CONSTANT = 1e-12  # a fold that keeps less of a gene's variance than this sees a constant
_SKEWED = 50.0  # a column is skewed if a value is this many typical deviations from its median
_NARROWEST = 1e-4  # the least divisor of a skewed column, in SDs: rounding must stay below the tolerances


class Design:
    """Genes z-scored on all the samples, and what each fit must know to use them as its own z-scores.

    Fit 0 has all the samples, and the others are the rows of `fold_weights`. No loss depends on where a
    gene is centred, and a fold's own scale goes into its penalty, so nothing of the held-out samples
    reaches a fold. One more column, after the genes, is the intercept's.

    Attributes
    ----------
    mean, sd : arrays of shape (n_genes + 1,)
    covariates, penalized, unpenalized, skewed : arrays of column numbers
        The unpenalised are the covariates and any intercept. The skewed are covariates with huge outliers.
    penalty_scale, score_scale : arrays of shape (fits, n_genes + 1)
        A z-score's coefficient b costs ``p(penalty_scale |b|) / (penalty_scale score_scale)``. So
        `score_scale` puts its score in the units of lambda. A column for which it is 0 stays out of that
        fit, as one that is constant there does.
    relative_curvature : array of shape (n_genes + 1,)
        The loss's curvature in the penalty's units, relative to that along a z-score. If all genes have the
        same, the design `has_one_curvature`.
    single : array of shape (n, n_genes + 1)
        The z-scores in single precision.
    columns : array with a row for each column that `rows` has been asked for
        The z-scores in double precision. Untouched rows cost no memory.
    """

    def __init__(
        self,
        X: np.ndarray,
        family: Family,
        fold_weights: np.ndarray | None,
        covariates: np.ndarray,
        *,
        standardized: bool,
        penalty_factor: np.ndarray | None = None,
    ) -> None:
        samples = family.samples
        self.family, self.n_genes = family, X.shape[1]
        self.loss = family.loss(None if fold_weights is None else np.vstack([samples.weight, fold_weights]))
        self.covariates, self.penalized = covariates, np.delete(np.arange(self.n_genes), covariates)
        self.unpenalized = np.append(covariates, self.n_genes) if family.has_intercept else covariates
        self._X = flatten(X, samples.order)
        self._set_scales(*self._standardize(), standardized)
        self.has_one_curvature = standardized and penalty_factor is None
        if penalty_factor is not None:
            self._weigh_penalties(penalty_factor)
        self.typical_curvature = 1.0 if self.has_one_curvature else float(np.median(self.relative_curvature))
        self.skewed = self._rescale_skewed(X, covariates) if len(covariates) else covariates
        if samples.stratum is not None:  # the baselines absorb a covariate that is constant in each stratum
            self.score_scale[:, covariates[~samples.varies(X[:, covariates])]] = 0.0

        self.columns = aligned(self.n_genes + 1, samples.width)
        self.columns[0, : len(samples)] = 1.0
        self._rows, self._n_rows = np.full(self.n_genes + 1, -1), 1
        self._rows[-1] = 0

    def rows(self, genes: np.ndarray) -> np.ndarray:
        """Where `columns` holds these genes, adding those it lacks."""
        rows = self._rows[genes]
        if rows.min(initial=0) >= 0:
            return rows
        new = np.unique(genes[rows < 0])
        start, self._n_rows = self._n_rows, self._n_rows + len(new)
        self._rows[new] = np.arange(start, self._n_rows)
        copy_columns(self._X, new, self._centre_and_divisor, self.columns[start:])
        return self._rows[genes]

    def scores(self, residuals: np.ndarray) -> np.ndarray:
        """Every gene's score for each residual, in single precision: one matrix product for them all."""
        flat = residuals[..., : len(self.single)].astype(np.float32).reshape(-1, len(self.single))
        return (flat @ self.single[:, :-1]).reshape(*residuals.shape[:-1], self.n_genes)

    def exact_etas(self, beta: np.ndarray) -> np.ndarray:
        """The linear predictors for rows of all the coefficients, read from X itself to spare `columns`."""
        coef, intercept = self.to_original_scale(np.arange(beta.shape[1]), beta * self.family.time_unit)
        etas = sum((coef[:, genes] @ part.T for genes, part in self._X.in_doubles()), intercept[:, None])
        return etas[:, self.family.samples.order]

    def exact_scores(self, residuals: np.ndarray) -> np.ndarray:
        """Every column's score for each residual, likewise."""
        (centre, divisor), residuals = self._centre_and_divisor, self.family.samples.restore(residuals)
        total = residuals.sum(axis=1, keepdims=True)
        centred = np.hstack([*(residuals @ part for _, part in self._X.in_doubles()), total]) - total * centre
        return centred / np.where(divisor > 0, divisor, np.inf)

    def to_original_scale(self, genes: np.ndarray, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and intercepts, on the scale of X, for rows of standardised coefficients.

        A family without an intercept gets minus the mean score.
        """
        centre, divisor = self._centre_and_divisor[:, genes]
        coef = beta / (np.where(divisor > 0, divisor, 1.0) * self.family.time_unit)
        offset = coef @ (centre if self.family.has_intercept else self.mean[genes])
        return coef[:, genes < self.n_genes], coef[:, genes == self.n_genes].sum(axis=1) - offset

    def _standardize(self) -> tuple[np.ndarray, np.ndarray]:
        """Z-score the genes. Return their variances in each fit, and their curvatures if those count."""
        n_fits, n, n_columns = len(self.loss.table), len(self.family.samples), self.n_genes + 1
        self.single = np.empty((n, n_columns), dtype=np.float32)
        self.single[:, -1] = 1.0
        moments, variance = np.zeros((2, n_columns)), np.ones((n_fits, n_columns))
        curvature = np.ones((n_fits if self.family.penalizes_by_curvature else 0, n_columns))
        tile, scratch = aligned(n, TILE), aligned(3, TILE)
        room = room_for_sums(self.loss.layout, self.family.samples.width) if len(curvature) else None
        standardize(self._X, self.loss, tile, scratch, self.single, moments, variance, curvature, room)
        moments[1, -1] = 1.0
        self.mean, self.sd = self._centre_and_divisor = moments
        return variance, curvature

    def _set_scales(self, variance: np.ndarray, curvature: np.ndarray, standardized: bool) -> None:
        varies = (variance > _CONSTANT) & (self.sd > 0)
        if standardized:
            scale = np.sqrt(np.maximum(variance, _CONSTANT, out=variance), out=variance)
        else:
            scale = np.tile(1 / np.where(self.sd > 0, self.sd, 1.0), (len(variance), 1))
        if self.family.penalizes_by_curvature:
            scale *= self.family.coefficient_scale(self.loss, standardized=standardized)
            varies &= curvature > _CONSTANT
            self.score_scale = varies * scale / np.maximum(curvature, _CONSTANT)
            self.relative_curvature = np.ones(self.n_genes + 1)
        else:
            self.score_scale = varies / scale
            self.relative_curvature = 1 / scale[0] ** 2
        self.penalty_scale = scale
        self.score_scale[:, -1] = 0.0
        self.score_scale[:, self.unpenalized] = varies[:, self.unpenalized]

    def _weigh_penalties(self, penalty_factor: np.ndarray) -> None:
        """Multiply each gene's penalty by its factor. An infinite one keeps the gene out."""
        genes, factor = self.penalized, penalty_factor[self.penalized]
        self.score_scale[:, genes] /= factor
        self.relative_curvature[genes] /= np.where(np.isinf(factor), 1.0, factor)

    def _rescale_skewed(self, X: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """Standardise skewed covariates by their median and typical deviation, and return which those are.

        A few huge values would otherwise squeeze everyone else into a sliver of the z-score's range, where
        the solver's tolerances cannot see them.
        """
        values = np.sort(X[:, covariates][self.family.samples.order], axis=0).astype(float)
        median = values[len(values) // 2]
        deviations = np.sort(np.abs(values - median), axis=0)
        middle_of_nonzero = ((deviations == 0).sum(axis=0) + len(values) - 1) // 2
        typical = deviations[middle_of_nonzero, np.arange(len(covariates))]
        is_skewed = (deviations[-1] > _SKEWED * typical) & (self.sd[covariates] > 0)
        skewed = covariates[is_skewed]
        if len(skewed):
            divisor = np.maximum(typical[is_skewed], _NARROWEST * self.sd[skewed])
            self._centre_and_divisor = self._centre_and_divisor.copy()
            self._centre_and_divisor[:, skewed] = median[is_skewed], divisor
            self.score_scale[:, skewed] = 1.0  # it varies even in a fold that has none of the huge values
        return skewed
