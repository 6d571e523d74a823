"""MUB: the refinement of a Lasso fit under Lee and Oh's unbounded penalty.

Each step replaces the penalty by the ridge that touches it at the present fit. Those steps are slow near
the end, so exact Newton steps take over once the coefficients have settled.
"""

import numpy as np

from survsel.solver.kernels.block import (
    CONVERGED,
    ETA_MODERATE,
    SATURATED,
    UNCONVERGED,
    Block,
    eta_of_genes,
    load_fit,
    save_fit,
)
from survsel.solver.kernels.jit import ZERO, inlined, inner, kernel
from survsel.solver.kernels.linalg import add_multiple, copy, dots, factorize, solve_factorized
from survsel.solver.kernels.losses import LARGE_ETA, Loss, is_no_worse
from survsel.solver.kernels.state import ETA, RESIDUAL, SAMPLE_WEIGHT
from survsel.solver.kernels.working_set import (
    BETA,
    COLUMN_ROW,
    LAPACK,
    LAST_SCORE,
    OLD_BETA,
    PANEL,
    PENALIZED_SCORE,
    PENALTY_CURVATURE,
    PENALTY_SCALE,
    PENALTY_WEIGHT,
    RIDGE,
    SCORE,
    SCORE_SCALE,
    STEP,
    TREND,
    WorkingSet,
    gather_active,
    hessian_rows,
    move_to_beta,
)
from survsel.solver.penalties import MUB_DROPS_BELOW, mub_terms

_SETTLED = 0.1  # exact Newton steps take over once no coefficient moves by more than this share
_NEAR = 0.5  # a change in eta that leaves the Hessian good enough
_STALE = 200  # steps. Where the penalty nearly cancels the Hessian, an old one can circle for ever.
_MAX_STEPS = 5000
# Two rows that only a path needs are reused: for a gene's place in the kept Hessian, and its diagonal entry.
_KEPT_AS, _DIAGONAL = LAST_SCORE, TREND


@inner
def _penalize(
    work: WorkingSet, n_active: int, n_samples: float, sigma: float, tau: float, exact: bool
) -> float:
    """Return the penalty. Set the penalised scores, and the penalty's `exact` curvature or its ridge's."""
    genes, penalty = work.genes, 0.0
    for j in range(n_active):
        beta, scale = genes[BETA, j], genes[PENALTY_SCALE, j]
        value, ridge, curvature = mub_terms(max(scale * abs(beta), 1e-100), sigma, tau)
        weight = genes[PENALTY_WEIGHT, j] / n_samples
        factor = scale * scale * weight
        value, ridge, curvature = value * weight, ridge * factor, curvature * factor
        if weight == 0:
            ridge = curvature = genes[RIDGE, j]
            value = ridge * beta * beta / 2
        penalty += value
        genes[PENALIZED_SCORE, j], genes[PENALTY_CURVATURE, j] = (
            genes[SCORE, j] - ridge * beta,
            curvature if exact else ridge,
        )
    return penalty


@inner
def _update_hessian(work: WorkingSet, n_active: int, anyway: bool) -> None:
    """Keep the loss's Hessian above the diagonal, which LAPACK leaves alone, until eta has moved."""
    eta, eta_then, far = work.state[ETA], work.state[PANEL], 0
    for i in range(len(eta)):
        far += abs(eta[i] - eta_then[i]) > _NEAR
    if far or anyway:
        hessian_rows(work, ZERO, n_active)
        copy(eta, eta_then)
        for j in range(n_active):
            work.genes[_KEPT_AS, j], work.genes[_DIAGONAL, j] = j, work.inverse[j, j]
            for i in range(j):
                work.inverse[i, j] = work.inverse[j, i]


@inlined
def _newton_step(work: WorkingSet, n_active: int) -> float:
    """Set STEP, and return the largest share by which it moves a gene (infinite if there is no step)."""
    genes, largest = work.genes, 0.0
    for j in range(n_active):
        kept = np.uintp(genes[_KEPT_AS, j])
        for i in range(j):
            work.inverse[j, i] = work.inverse[np.uintp(genes[_KEPT_AS, i]), kept]
        work.inverse[j, j] = genes[PENALTY_CURVATURE, j] + (1 + 1e-10) * genes[_DIAGONAL, j]
        genes[STEP, j] = genes[PENALIZED_SCORE, j]
    if not factorize(work.inverse, n_active, work.labels[LAPACK]):
        return np.inf
    solve_factorized(work.inverse, genes[STEP], work.labels[LAPACK])
    for j in range(n_active):
        if genes[PENALTY_WEIGHT, j] > 0:
            largest = max(largest, abs(genes[STEP, j] / genes[BETA, j]))
    return largest


@inlined
def _refine(
    work: WorkingSet, n_active: int, n_samples: float, lam: float, tau: float, tolerance: float
) -> tuple[int, float]:
    """Go from the Lasso's fit to MUB's. Return the status and the loss."""
    genes, moved, wait = work.genes, np.inf, 0
    sigma = 1 / (n_samples * lam * n_samples * lam)
    value = move_to_beta(work, n_active)
    for steps in range(_MAX_STEPS):
        dots(work.columns, work.labels[COLUMN_ROW, :n_active], work.state[RESIDUAL], genes[SCORE])
        exact, violation, wait = moved < _SETTLED and wait <= 0, 0.0, wait - 1
        objective = value + _penalize(work, n_active, n_samples, sigma, tau, exact)
        for j in range(n_active):
            violation = max(violation, abs(genes[PENALIZED_SCORE, j]) * genes[SCORE_SCALE, j])
        if violation <= tolerance * lam:
            return CONVERGED if eta_of_genes(work, n_active, LARGE_ETA) == ETA_MODERATE else SATURATED, value
        _update_hessian(work, n_active, steps % _STALE == 0)
        moved = _newton_step(work, n_active)
        if exact and moved > 3 * _SETTLED:  # it could leave the basin that the ridge steps are in
            wait = 3
            continue
        if moved == np.inf:
            break
        copy(genes[BETA, :n_active], genes[OLD_BETA])
        for halvings in range(40):
            copy(genes[OLD_BETA, :n_active], genes[BETA])
            add_multiple(genes[BETA, :n_active], 1 / (1 << halvings), genes[STEP])
            value = move_to_beta(work, n_active)
            penalty = _penalize(work, n_active, n_samples, sigma, tau, exact)
            if is_no_worse(value + penalty, objective, work.state.shape[1]):
                break
        dropped = False
        for j in range(n_active):
            if (
                genes[PENALTY_WEIGHT, j] > 0
                and genes[PENALTY_SCALE, j] * abs(genes[BETA, j]) < MUB_DROPS_BELOW
            ):
                genes[BETA, j], dropped = 0.0, True
        if dropped:
            n_active = gather_active(work, n_active)
            value = move_to_beta(work, n_active)
    return UNCONVERGED, value


@kernel
def refine_block(loss: Loss, work: WorkingSet, block: Block, tau: float, mean_weight: float) -> None:
    """Turn the Lasso solutions in block.beta into MUB's.

    MUB depends on the number of samples, so weights are counted in units of their mean.
    """
    for fit in range(len(block.loss_rows)):
        total_weight = 0.0
        for weight in loss.table[block.loss_rows[fit], SAMPLE_WEIGHT]:
            total_weight += weight
        for index in range(block.length[fit]):
            if not block.length[fit]:  # cancelled
                return
            n_active = load_fit(work, loss, block, fit, index)
            lam, tolerance = block.lams[fit, index], block.tolerance[fit, index]
            status, value = _refine(work, n_active, total_weight / mean_weight, lam, tau, tolerance)
            if status != CONVERGED:
                block.length[fit], block.status[fit] = index, status
                break
            save_fit(work, block, fit, index, value)
