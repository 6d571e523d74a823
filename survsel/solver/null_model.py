"""The fit of the unpenalised columns alone: where every path starts, and the whole model at ``lam=0``."""

import numpy as np

from survsel.solver.blocks import TINY_RIDGE, BlockSolver
from survsel.solver.families import Derivatives
from survsel.solver.kernels.block import CONVERGED, Block
from survsel.solver.kernels.losses import LARGE_ETA
from survsel.solver.penalties import ELASTIC_NET
from survsel.solver.standardize import Design

SLIGHT_RIDGE = 1e-3  # for unpenalised columns that have no finite, unique fit
_TOLERANCE = 1e-10
_DRIFT = 1e-3  # a coefficient that the tiny ridge holds back by this share of itself is running to infinity
_WIDE_ETA = 10.0  # such a coefficient always spreads eta further than this


def fit_null_model(solver: BlockSolver) -> Block:
    """Move all the solver's fits to their null models, with a slight ridge only for those that need one."""
    design, fits = solver.design, np.arange(len(solver.loss_rows))
    columns, lams = np.tile(design.unpenalized, (len(fits), 1)), np.ones((len(fits), 1))
    if _is_singular(design):
        solver.ridge[:] = SLIGHT_RIDGE
    while True:
        length = np.ones_like(fits)
        block = solver.new_block(fits, columns, lams, lams * _TOLERANCE, length, 0, keep_residuals=True)
        block.saturation[:] = -np.inf
        solver.solve(block, ELASTIC_NET, 1.0)
        failed = block.status != CONVERGED
        if len(design.covariates):
            for fit in np.flatnonzero(~failed & (solver.ridge < SLIGHT_RIDGE)).tolist():
                solver.has_flat_direction[fit], failed[fit] = _check_if_finite(
                    design, block, fit, solver.saturation[fit]
                )
        if not failed.any():
            solver.beta[:, design.unpenalized] = block.beta[:, 0]
            if design.family.is_quadratic and len(design.skewed):
                # Without an exponential, genes may rightly act on as large a scale as the covariates do.
                solver.eta_limit = LARGE_ETA * max(1.0, float(np.abs(block.eta).max()))
            return block
        if solver.ridge.max() > 1e3:
            raise ArithmeticError("The fit of the unpenalised columns did not converge.")
        solver.ridge[failed] = np.maximum(10 * solver.ridge[failed], SLIGHT_RIDGE)


def _is_singular(design: Design) -> bool:
    if len(design.covariates) < 2:
        return False
    columns = design.columns[design.rows(design.covariates[design.score_scale[0, design.covariates] > 0])]
    columns /= np.linalg.norm(columns, axis=1, keepdims=True)
    return np.linalg.matrix_rank(columns @ columns.T, hermitian=True) < len(columns)


def _check_if_finite(design: Design, block: Block, fit: int, saturation: float) -> tuple[bool, bool]:
    """Whether only the tiny ridge keeps this fit finite, and whether it then needs the slight one.

    A huge eta alone shows neither: an outlier has one at a perfectly good slope. A level without events
    needs no more ridge: its hazard is merely negligible, which leaves the other coefficients exact.
    """
    loss_row, beta, eta = block.loss_rows[fit], block.beta[fit, 0], block.eta[fit, 0]
    training, saturated = design.loss.weight[loss_row] > 0, block.value[fit, 0] < saturation
    if not saturated and np.ptp(eta[training]) < _WIDE_ETA:
        return False, False
    columns, derivatives = design.columns[block.column_rows[fit]], Derivatives(design.loss, loss_row)
    derivatives.evaluate(eta)
    hessian = columns @ derivatives.hessian_times(columns).T + TINY_RIDGE * np.eye(len(beta))
    drift = np.linalg.solve(hessian, TINY_RIDGE * beta)  # the Newton step, were the ridge taken away
    running = np.abs(drift) > _DRIFT * np.maximum(np.abs(beta), 1.0)
    if not running.any():
        return False, False
    return True, saturated or np.abs(beta[running] @ columns[running])[training].max() > LARGE_ETA
