"""Ridge regression, solved on the genes' principal components.

A ridge solution lies in the span of the patients' profiles, so n patients need at most n components,
however many genes there are (Hastie and Tibshirani 2004). Finding them takes one product of the genes with
themselves, and nothing after it depends on their number. The components also make the Hessian nearly
diagonal, so that L-BFGS needs only a few steps for each lambda.
"""

import numpy as np
from scipy.optimize import minimize, root

from survsel.solver.families import Family
from survsel.solver.kernels.losses import new_state, values_at
from survsel.solver.kernels.state import RESIDUAL
from survsel.solver.threads import interruptibly

_FINITE_RIDGE = 1e-10  # keeps an unpenalised column with monotone likelihood finite
_MOST_STEPS = 5000


class Components:
    """Unpenalised columns of variance 1, and the principal components of the genes once those are taken out.

    `genes` has a row per sample, and is overwritten by its residuals. `free` must include a constant, or
    the genes be centred. `columns` has a row for each free column, and then one for each component.
    """

    def __init__(self, genes: np.ndarray, free: np.ndarray) -> None:
        n, p = genes.shape
        self.genes, self.n_free = genes, free.shape[1]
        self.on_free = regress_out(genes, free)
        longer = genes if n <= p else genes.T
        variances, vectors = interruptibly(
            lambda: np.linalg.eigh((longer @ longer.T).astype(float, copy=False)),
            (n + p) * min(n, p) ** 2 * 3,
        )
        kept = variances > 10 * np.finfo(genes.dtype).eps * variances[-1]
        variances, vectors = variances[kept], vectors[:, kept]
        self.scores = vectors * np.sqrt(variances) if n <= p else genes @ vectors
        self.variances = variances / n
        self.columns = np.vstack([free.T, self.scores.T])

    def lam_for(self, prior_variance: float) -> float:
        """Ridge is a normal prior. This is the lambda under which the genes' score has `prior_variance`."""
        return float(self.variances.sum() or 1.0) / len(self.genes) / prior_variance

    def coefficients(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From coefficients of `columns`, in rows, to those of the free columns and of the genes."""
        of_patients = theta[..., self.n_free :] / (len(self.genes) * self.variances) @ self.scores.T
        of_genes = (of_patients.astype(self.genes.dtype) @ self.genes).astype(float)
        return theta[..., : self.n_free] - of_genes @ self.on_free.T, of_genes


def regress_out(genes: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Replace the genes by their least-squares residuals on `free`, and return the coefficients."""
    slopes = np.linalg.pinv(free).astype(genes.dtype) @ genes
    if free.shape[1]:
        genes -= free.astype(genes.dtype) @ slopes
    return slopes


def centre_within(strata: np.ndarray | None, columns: np.ndarray) -> None:
    """Take each stratum's means off the columns, if there are strata. Their baselines absorb the change."""
    if strata is not None:
        order = np.argsort(strata, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
            columns[rows] -= columns[rows].mean(axis=0, dtype=float)


class RidgeFits:
    """Ridge fits, one for each row of sample `weights`, that move down the lambdas together."""

    def __init__(
        self, components: Components, family: Family, weights: np.ndarray, free_ridge: float = _FINITE_RIDGE
    ) -> None:
        self._loss, self._free_ridge = family.loss(weights), free_ridge
        self._states = np.stack([new_state(self._loss)] * len(weights))
        self._columns = family.samples.arrange(components.columns)
        self._is_free = np.arange(len(self._columns)) < components.n_free
        self._curvature = np.outer(family.null_curvature(self._loss), np.mean(components.columns**2, axis=1))
        self.theta = np.zeros_like(self._curvature)
        self.converged = True

    def solve(self, lam: float, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        """Move `theta` to the solutions at `lam`. Return each fit's linear predictor and its loss."""
        ridge = np.where(self._is_free, self._free_ridge, lam)
        scale = 1 / np.sqrt(self._curvature + ridge)

        def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            theta = scaled.reshape(scale.shape) * scale
            losses, residuals = self._evaluate(theta @ self._columns)
            gradient = ridge * theta - residuals @ self._columns.T
            return losses.sum() + np.sum(ridge * theta**2) / 2, (gradient * scale).ravel()

        # The fits share no coefficient, so the minimum of their sum is each one's minimum.
        options = {"gtol": tolerance, "ftol": 0.0, "maxiter": _MOST_STEPS, "maxcor": 5}
        start = (self.theta / scale).ravel()
        found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        self.converged &= found.nit < _MOST_STEPS
        if np.abs(found.jac).max(initial=0.0) > tolerance:
            # Rounding hides the last gains in the objective, but not in its gradient.
            options = {"fatol": tolerance, "ftol": 0.0, "maxfev": 200}
            polished = root(lambda scaled: objective(scaled)[1], found.x, method="df-sane", options=options)
            found = polished if np.abs(polished.fun).max() < np.abs(found.jac).max() else found
        self.theta = found.x.reshape(scale.shape) * scale
        etas = self.theta @ self._columns
        return etas, self._evaluate(etas)[0]

    def _evaluate(self, etas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        losses = values_at(self._loss, np.arange(len(etas)), etas, self._states)
        return losses, self._states[:, RESIDUAL]
