"""MUB: the refinement of a Lasso fit under Lee and Oh's unbounded penalty."""

import numpy as np

from survsel.solver import losses
from survsel.solver.active_set import (
    BEND,
    BETA,
    CURVATURE,
    LAPACK,
    LAST_SCORE,
    OLD_BETA,
    PANEL,
    PULL,
    ROWS,
    SCALE,
    SCORE,
    STEP,
    TREND,
    UNIT,
    WEIGHT,
    Work,
    gather_active,
    hessian_rows,
    move_to_beta,
)
from survsel.solver.block import SATURATED, SOUND, UNCONVERGED, Block, extreme_eta, load_fit, save_fit
from survsel.solver.jit import ZERO, inlined, inner, kernel
from survsel.solver.linalg import add_multiple, copy, dots, factorize, solve_factorized
from survsel.solver.losses import ETA, RESIDUAL, Loss, is_no_worse
from survsel.solver.penalties import MUB_DROPS_BELOW, mub_terms

_SETTLED = 0.1  # exact Newton steps take over once no coefficient moves by more than this share
_NEAR = 0.5  # a change in eta that leaves the Hessian good enough
_STALE = 200  # steps. Where the penalty nearly cancels the Hessian, an old one can circle for ever.
_MAX_STEPS = 5000
# Rows that only a path needs hold a gene's place and entry in that Hessian.
_KEPT_AS, _DIAGONAL = LAST_SCORE, TREND


@inner
def _penalize(work: Work, size: int, total: float, sigma: float, tau: float, exact: bool) -> float:
    """Return the penalty. Set PULL to minus its gradient, and BEND to its curvature or its ridge weight."""
    genes, penalty = work.genes, 0.0
    for j in range(size):
        beta, scale = genes[BETA, j], genes[SCALE, j]
        value, ridge, bend = mub_terms(max(scale * abs(beta), 1e-100), sigma, tau)
        factor = scale * scale / total
        value, ridge, bend = value / total, ridge * factor, bend * factor
        if genes[WEIGHT, j] == 0:
            ridge = bend = genes[CURVATURE, j]
            value = ridge * beta * beta / 2
        penalty += value
        genes[PULL, j], genes[BEND, j] = -ridge * beta, bend if exact else ridge
    return penalty


@inner
def _update_hessian(work: Work, size: int, anyway: bool) -> None:
    """Keep the loss's Hessian above the diagonal, which LAPACK leaves alone, until eta has moved."""
    eta, eta_then, far = work.state[ETA], work.state[PANEL], 0
    for i in range(len(eta)):
        far += abs(eta[i] - eta_then[i]) > _NEAR
    if far or anyway:
        hessian_rows(work, ZERO, size)
        copy(eta, eta_then)
        for j in range(size):
            work.genes[_KEPT_AS, j], work.genes[_DIAGONAL, j] = j, work.inverse[j, j]
            for i in range(j):
                work.inverse[i, j] = work.inverse[j, i]


@inlined
def _newton_step(work: Work, size: int) -> float:
    """Set STEP, and return the largest share by which it moves a gene (infinite if there is no step)."""
    genes, largest = work.genes, 0.0
    for j in range(size):
        kept = np.uintp(genes[_KEPT_AS, j])
        for i in range(j):
            work.inverse[j, i] = work.inverse[np.uintp(genes[_KEPT_AS, i]), kept]
        work.inverse[j, j] = genes[BEND, j] + (1 + 1e-10) * genes[_DIAGONAL, j]
        genes[STEP, j] = genes[SCORE, j] + genes[PULL, j]
    if not factorize(work.inverse, size, work.labels[LAPACK]):
        return np.inf
    solve_factorized(work.inverse, genes[STEP], work.labels[LAPACK])
    for j in range(size):
        if genes[WEIGHT, j] > 0:
            largest = max(largest, abs(genes[STEP, j] / genes[BETA, j]))
    return largest


@inlined
def _refine(work: Work, size: int, lam: float, tau: float, tolerance: float) -> tuple[int, float]:
    genes, total, moved, wait = work.genes, 0.0, np.inf, 0
    for weight in work.state[losses.WEIGHT]:
        total += weight
    sigma = 1 / (total * lam * total * lam)
    value = move_to_beta(work, size)
    for steps in range(_MAX_STEPS):
        dots(work.columns, work.labels[ROWS, :size], work.state[RESIDUAL], genes[SCORE])
        exact, worst, wait = moved < _SETTLED and wait <= 0, 0.0, wait - 1
        objective = value + _penalize(work, size, total, sigma, tau, exact)
        for j in range(size):
            worst = max(worst, abs(genes[SCORE, j] + genes[PULL, j]) * genes[UNIT, j])
        if worst <= tolerance * lam:
            return SATURATED if extreme_eta(work.state) else SOUND, value
        _update_hessian(work, size, steps % _STALE == 0)
        moved = _newton_step(work, size)
        if exact and moved > 3 * _SETTLED:  # it could leave the basin that the ridge steps are in
            wait = 3
            continue
        if moved == np.inf:
            break
        copy(genes[BETA, :size], genes[OLD_BETA])
        for halvings in range(40):
            copy(genes[OLD_BETA, :size], genes[BETA])
            add_multiple(genes[BETA, :size], 1 / (1 << halvings), genes[STEP])
            value = move_to_beta(work, size)
            if is_no_worse(
                value + _penalize(work, size, total, sigma, tau, exact), objective, work.state.shape[1]
            ):
                break
        dropped = False
        for j in range(size):
            if genes[WEIGHT, j] > 0 and genes[SCALE, j] * abs(genes[BETA, j]) < MUB_DROPS_BELOW:
                genes[BETA, j], dropped = 0.0, True
        if dropped:
            size = gather_active(work, size)
            value = move_to_beta(work, size)
    return UNCONVERGED, value


@kernel
def refine_block(loss: Loss, work: Work, block: Block, tau: float) -> None:
    """Turn the Lasso solutions in block.beta into MUB's."""
    for member in range(len(block.fits)):
        for index in range(block.length[member]):
            size, lam = (
                load_fit(
                    work,
                    loss.fits[block.fits[member]],
                    block.rows[member],
                    block.genes[member],
                    block.beta[member, index],
                ),
                block.lams[member, index],
            )
            ending, value = _refine(work, size, lam, tau, block.tolerance[member, index])
            if ending != SOUND:
                block.length[member], block.ending[member] = index, ending
                break
            block.value[member, index] = value
            save_fit(work, block.beta[member, index], block.eta[member, index], block.residual[member, index])
