"""The ridge penalty's grid, cross-validation and path, on the scales of a `Design`."""

import numpy as np

from survsel.solver.continuation import Continuation
from survsel.solver.folds import Folds
from survsel.solver.path import Path, warn
from survsel.solver.ridge import Components, RidgeFits, centre_within
from survsel.solver.tuning import CONVEX_MARGIN, PATIENCE, Curves

_N_LAMS = 50
_FIRST_VARIANCE = 0.01  # the prior variance of the score at the first lambda: next to the null model
_FOLD_TOLERANCE = 1e-4
_FINAL_TOLERANCE = 1e-10


class RidgeProblem:
    """The ridge fits of X, with the null model `start`'s family, covariates and scales."""

    def __init__(self, X: np.ndarray, start: Continuation) -> None:
        design = start.design
        self._design, self._family, self._free_ridge = design, design.family, start.unpenalized_ridge
        inverse_sd = 1 / np.where(design.sd > 0, design.sd, np.inf)
        # On these multiples of the genes, the penalty is the same for all.
        multiple = np.sqrt(design.score_scale[0] / design.penalty_scale[0]) * inverse_sd
        multiple[design.unpenalized] = 0.0
        self._multiple, self._free = multiple[:-1], design.unpenalized[design.unpenalized < X.shape[1]]
        self._free_multiple = inverse_sd[self._free] * (design.score_scale[0, self._free] > 0)

        genes = X - design.mean[:-1]
        centre_within(self._family.samples.stratum, genes)
        genes[self._family.samples.restore(self._family.samples.weight) == 0] = 0.0
        free = np.column_stack([genes[:, self._free] * self._free_multiple, np.ones(len(X))])
        genes *= self._multiple
        self._components = Components(genes, free if self._family.has_intercept else free[:, :-1])

    def grid(self, lams: np.ndarray | None, n_lams: int | None, min_ratio: float | None) -> np.ndarray:
        """The given lambdas from the largest down, or else the automatic ones."""
        if lams is not None:
            return np.unique(lams)[::-1]
        is_wide = len(self._family.samples) <= self._design.n_genes
        min_ratio = min_ratio or (1e-4 if is_wide else 1e-6)
        return self._components.lam_for(_FIRST_VARIANCE) * np.geomspace(1, min_ratio, n_lams or _N_LAMS)

    def cross_validate(self, folds: Folds, lams: np.ndarray, *, stop_early: bool) -> Curves:
        """The criterion of each partition. The folds share the components, and so each gene's scale."""
        fits = RidgeFits(self._components, self._family, folds.train, self._free_ridge)
        repeats = range(folds.repeat[-1] + 1)
        loss, se = np.full((2, len(repeats), len(lams), 1), np.nan)
        for step, lam in enumerate(lams):
            held_out = folds.criterion(np.arange(len(folds.train)), *fits.solve(lam, _FOLD_TOLERANCE))
            for repeat in repeats:
                own = held_out[folds.repeat == repeat]
                loss[repeat, step], se[repeat, step] = own.sum(), folds.standard_error(repeat, own)
            so_far = loss[:, : step + 1, 0] / folds.criterion.unit
            is_worse = so_far[:, -1] >= so_far.min(axis=1) + CONVEX_MARGIN
            if stop_early and is_worse.all() and step - so_far.argmin(axis=1).max() >= PATIENCE:
                break
        return Curves(lams, (0.0,), loss, se)

    def path(self, lams: np.ndarray) -> Path:
        """The fits to all the samples."""
        fits = RidgeFits(self._components, self._family, self._family.samples.weight[None], self._free_ridge)
        theta = np.empty((len(lams), fits.theta.shape[1]))
        for step, lam in enumerate(lams):
            fits.solve(lam, _FINAL_TOLERANCE)
            theta[step] = fits.theta[0]
        if not fits.converged:
            warn(f"The solver did not converge by lambda {lams[-1]:.4g}. Use a larger one.")
        of_free, coef = self._components.coefficients(theta / self._family.time_unit)
        coef *= self._multiple
        coef[:, self._free] = of_free[:, : len(self._free)] * self._free_multiple
        intercept = of_free[:, len(self._free) :].sum(axis=1) - coef @ self._design.mean[:-1]
        return Path(lams, intercept, coef.shape[1], np.arange(coef.shape[1]), coef)
