"""One standardised copy of the genes, shared by the whole-data fit and all its folds."""

import numpy as np

from survsel.solver.linalg import aligned
from survsel.solver.losses import ADDITIVE, LOGISTIC
from survsel.solver.samples import Samples
from survsel.solver.tiles import TILE, copy_columns, flatten, standardize

_CONSTANT = 1e-12  # a fold that keeps less of a gene's variance than this sees a constant


class Design:
    """Genes z-scored on all the samples, and what each fit must know to use them as its own z-scores.

    Fit 0 has all the samples, and the others are the rows of `fold_weights`. No loss depends on where a
    gene is centred, and a fold's own scale goes into its penalty, so nothing of the held-out samples
    reaches a fold. The logistic intercept is one more column, after the genes.
    """

    def __init__(
        self,
        X: np.ndarray,
        samples: Samples,
        fold_weights: np.ndarray | None,
        free: np.ndarray,
        *,
        standardized: bool,
    ) -> None:
        self.samples, self.n_genes, self.standardized = samples, X.shape[1], standardized
        self.loss = samples.loss(None if fold_weights is None else np.vstack([samples.weight, fold_weights]))
        self.free = np.append(free, self.n_genes) if samples.kind == LOGISTIC else free
        self._X = flatten(X, samples.order)

        n_fits, n, additive = len(self.loss.weight), len(samples.order), samples.kind == ADDITIVE
        self.single = np.empty((n, self.n_genes + 1), dtype=np.float32)
        self.single[:, -1] = 1.0
        self._moments = np.zeros((2, self.n_genes + 1))
        variance, additive_variance = (
            np.ones((n_fits, self.n_genes + 1)),
            np.ones((n_fits * additive, self.n_genes + 1)),
        )
        standardize(
            self._X,
            self.loss,
            aligned(n, TILE),
            aligned(5, TILE),
            self.single,
            self._moments,
            variance,
            additive_variance,
        )
        self._moments[1, -1] = 1.0
        self.mean, self.sd = self._moments
        self._set_scales(variance, additive_variance)

        # Columns in double precision are made on demand. Untouched rows cost no memory.
        self.columns = aligned(self.n_genes + 1, samples.width)
        self.columns[0, :n] = 1.0
        self._rows, self._n_rows = np.full(self.n_genes + 1, -1), 1
        self._rows[-1] = 0

    def _set_scales(self, variance: np.ndarray, additive_variance: np.ndarray) -> None:
        """A z-score's coefficient b has the penalty p(scale |b|) / (scale unit); unit is 0 for a constant."""
        varies = (variance > _CONSTANT) & (self.sd > 0)
        if self.standardized:
            self.scale = np.sqrt(np.maximum(variance, _CONSTANT, out=variance), out=variance)
        else:
            self.scale = np.tile(1 / np.where(self.sd > 0, self.sd, 1.0), (len(variance), 1))
        self.relative_curvature = 1 / self.scale[0] ** 2
        if self.samples.kind == ADDITIVE:
            weight = self.loss.weight
            mean_time = (weight @ self.samples.time / weight.sum(axis=1))[:, None]
            self.scale *= (
                np.maximum(mean_time, _CONSTANT) if self.standardized else 1 / self.samples.time_unit
            )
            varies &= additive_variance > _CONSTANT
            self.unit = varies * self.scale / np.maximum(additive_variance, _CONSTANT)
            self.relative_curvature[:] = 1.0
        else:
            self.unit = varies / self.scale
        self.typical_curvature = 1.0 if self.standardized else float(np.median(self.relative_curvature))
        self.unit[:, -1] = 0.0
        self.unit[:, self.free] = varies[:, self.free]

    def rows(self, genes: np.ndarray) -> np.ndarray:
        """Where `columns` holds these genes, adding those it lacks."""
        rows = self._rows[genes]
        if rows.min(initial=0) >= 0:
            return rows
        new = np.unique(genes[rows < 0])
        start, self._n_rows = self._n_rows, self._n_rows + len(new)
        self._rows[new] = np.arange(start, self._n_rows)
        copy_columns(self._X, new, self._moments, self.columns[start:])
        return self._rows[genes]

    def scores(self, residuals: np.ndarray) -> np.ndarray:
        """Every gene's score for each residual, in single precision: one matrix product for them all."""
        flat = residuals[..., : len(self.single)].astype(np.float32).reshape(-1, len(self.single))
        return (flat @ self.single[:, :-1]).reshape(*residuals.shape[:-1], self.n_genes)

    def exact_etas(self, beta: np.ndarray) -> np.ndarray:
        """The linear predictors for rows of all the coefficients, read from X itself to spare `columns`."""
        coef, intercept = self.to_original_scale(np.arange(beta.shape[1]), beta * self.samples.time_unit)
        return (coef @ self._X.table.T + intercept[:, None])[:, self.samples.order]

    def exact_scores(self, residuals: np.ndarray) -> np.ndarray:
        """Every column's score for each residual, likewise."""
        unsorted = np.zeros((len(residuals), len(self._X.table)))
        unsorted[:, self.samples.order] = residuals[:, : len(self.single)]
        total = unsorted.sum(axis=1, keepdims=True)
        centred = np.hstack([unsorted @ self._X.table, total]) - total * self.mean
        return centred / np.where(self.sd > 0, self.sd, np.inf)

    def to_original_scale(self, genes: np.ndarray, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and intercepts, on the scale of X, for rows of standardised coefficients."""
        coef = beta / (np.where(self.sd[genes] > 0, self.sd[genes], 1.0) * self.samples.time_unit)
        return coef[:, genes < self.n_genes], coef[:, genes == self.n_genes].sum(axis=1) - coef @ self.mean[
            genes
        ]
