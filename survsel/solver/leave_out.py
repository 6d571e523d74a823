"""Fits of one convex model to the same samples, each without some of the genes."""

import numpy as np

from survsel.solver.continuation import Continuation
from survsel.solver.families import Derivatives, Family
from survsel.solver.penalties import Penalty
from survsel.solver.standardize import Design
from survsel.solver.tuning import FOLD_TOLERANCE

_APPROACH = np.array([1.5, 1.2, 1.0])  # the multiples of lambda by which each fit reaches it


def residuals_without(
    X: np.ndarray, family: Family, covariates: np.ndarray, penalty: Penalty, lam: float, left_out: np.ndarray
) -> np.ndarray:
    """The observed less the expected events of each fit at `lam`, of shape (fits, n), in the rows' order.

    `left_out` has a row for each fit, which marks the columns of X that it must not use.
    A fit that saturates on the way keeps its last solution.
    """
    samples, n_fits = family.samples, len(left_out)
    design = Design(X, family, np.tile(samples.weight, (n_fits, 1)), covariates, standardized=True)
    design.score_scale[1:, :-1][left_out] = 0
    fits = Continuation(design, penalty, 1 + np.arange(n_fits))
    fits.begin(lam * _APPROACH, np.full(len(_APPROACH), FOLD_TOLERANCE), penalty.shapes, X.shape[1])
    etas = fits.null.eta[:, 0].copy()
    for segment in fits.advance(np.full(n_fits, len(_APPROACH))):
        moved = np.flatnonzero(segment.length)
        etas[segment.fits[moved]] = segment.eta[moved, segment.length[moved] - 1]

    derivatives, residuals = Derivatives(family.loss()), np.empty_like(etas)
    for eta, residual in zip(etas, residuals, strict=True):
        derivatives.evaluate(eta)
        residual[:] = derivatives.residual * samples.weight.sum()
    return samples.restore(residuals)
