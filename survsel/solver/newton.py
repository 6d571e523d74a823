"""The solution at one lambda after another: an active-set quasi-Newton method on a fit's candidate genes."""

import numpy as np

from survsel.solver.kernels.block import (
    CONVERGED,
    ETA_OVERSHOT,
    ETA_SATURATED,
    SATURATED,
    UNCONVERGED,
    Block,
    eta_of_genes,
    load_fit,
    save_fit,
)
from survsel.solver.kernels.inverse import (
    add_to_diagonal,
    add_to_inverse,
    bfgs_update,
    hold_at_zero,
    invert_hessian,
    remove_held,
    times_inverse,
)
from survsel.solver.kernels.jit import ZERO, inlined, inner, kernel
from survsel.solver.kernels.jumps import drop_thresholded, jump
from survsel.solver.kernels.linalg import add_multiple, copy
from survsel.solver.kernels.losses import Loss, is_no_worse
from survsel.solver.kernels.objective import Problem, penalize, update_scores
from survsel.solver.kernels.working_set import (
    BETA,
    CORRECTIONS,
    FACTOR,
    LAST_SCORE,
    OLD_BETA,
    OLD_SCORE,
    PANEL_ROWS,
    PENALIZED_SCORE,
    PENALTY_CURVATURE,
    PENALTY_SCALE,
    PENALTY_WEIGHT,
    RIDGE,
    SCORE,
    SCORE_SCALE,
    SIGN,
    STEP,
    TREND,
    WorkingSet,
    gather_active,
    move_to_beta,
    swap,
)
from survsel.solver.penalties import ELASTIC_NET, entry_scores, terms

_MAX_STEPS = 2000
_SHORTEST_STEP = 1e-12  # as a share of the Newton step
_CONVEX_STEPS = 4  # after a failed step, so many ignore a concave penalty's negative curvature


@kernel
def solve_block(
    loss: Loss, work: WorkingSet, block: Block, kind: int, shape: float, is_quadratic: bool, chained: bool
) -> None:
    """Solve each fit at its lambdas, starting from the solution before (`chained`) or from block.beta."""
    genes, n_candidates = work.genes, block.column_rows.shape[1]
    for fit in range(len(block.loss_rows)):
        n_active, slow_steps, value = ZERO, ZERO, 0.0
        saturation, curvature = block.saturation[fit], block.curvature[fit]
        for index in range(block.length[fit]):
            if not block.length[fit]:  # cancelled
                return
            lam = block.lams[fit, index]
            tolerance = block.tolerance[fit, index] * lam
            slope, entry = entry_scores(kind, curvature, lam, shape)
            entry = block.entry_score[fit, index] = entry + tolerance
            damping = tolerance if block.has_flat_direction[fit] else 0.0
            problem = Problem(
                kind,
                shape,
                lam,
                tolerance,
                saturation,
                block.eta_limit,
                slope + tolerance,
                curvature,
                entry,
                damping,
                n_candidates,
                is_quadratic,
            )
            if index == 0 or not chained:
                n_active = load_fit(work, loss, block, fit, index)
                value = move_to_beta(work, n_active)
                if not chained:
                    value = drop_thresholded(work, n_active, problem, value)
                n_active, slow_steps = _refresh_inverse(work, problem), ZERO
                update_scores(work, ZERO, n_candidates)
            copy(genes[SCORE, :n_candidates], genes[LAST_SCORE])
            status, n_active, value, slow_steps = _solve(work, problem, n_active, value, slow_steps)
            if status == CONVERGED and n_active > block.most_active:
                status = SATURATED
            if status != CONVERGED:
                block.length[fit], block.status[fit] = index, status
                break
            save_fit(work, block, fit, index, value)
            for j in range(n_candidates):
                genes[TREND, j] = genes[SCORE, j] - genes[LAST_SCORE, j]


@inlined
def _solve(
    work: WorkingSet, problem: Problem, n_active: int, value: float, slow_steps: int
) -> tuple[int, int, float, int]:
    """Go from the present fit, whose loss is `value` and whose scores are all known, to the solution.

    `slow_steps` counts the steps that a fresh inverse Hessian would have saved. Once they have cost as much
    as computing it, that is done. Returns the status, and the last three arguments as they then stand.
    """
    genes, concave = work.genes, problem.kind != ELASTIC_NET
    all_scored, step_length, convex_until = True, 1.0, 0
    second_look = 1 if concave else 2  # a convex path can wait, and then fewer genes enter in vain
    penalty, violation = penalize(genes, n_active, problem)
    for steps in range(_MAX_STEPS + problem.n_candidates):
        # 1. Look for genes that should enter: at first, soon after, and when the active ones are optimal.
        optimal = violation <= problem.tolerance
        if not all_scored and (optimal or steps == second_look):
            update_scores(work, n_active, problem.n_candidates)
            all_scored = True
        # At the first step, a score's trend along the path foretells who is about to enter.
        extrapolation = 1.0 if steps == 0 and not (concave or optimal) else 0.0
        entering = all_scored and _count_above(genes, n_active, problem, problem.cutoff, extrapolation) > 0

        # 2. With none, this is a minimum. A concave penalty may have a lower one, a jump of one gene away.
        if optimal and not entering:
            jumped = False
            if concave:
                jumped, n_active, value = jump(work, n_active, problem, value)
            if not jumped:
                return CONVERGED, n_active, value, slow_steps
            all_scored = False
            penalty, violation = penalize(genes, n_active, problem)
            continue

        # 3. Bring the inverse Hessian up to date, and take a Newton step.
        if slow_steps > 3 + n_active // 12:
            n_active, slow_steps = _refresh_inverse(work, problem), ZERO
        if entering:
            n_before, n_active = n_active, _activate(work, n_active, problem, extrapolation)
            add_to_inverse(work, n_before, n_active)
        full_newton = step_length == 1 and steps >= convex_until
        if full_newton or not concave:
            _update_penalty_curvature(work, n_active, problem)
        old_n_active, objective = n_active, value + penalty
        n_active = _newton_step(work, n_active, problem, step_length)
        new_value = move_to_beta(work, n_active)
        update_scores(work, ZERO, n_active)
        penalty, violation = penalize(genes, n_active, problem)

        # 4. If the objective rose, go back and try a more cautious step.
        eta = eta_of_genes(work, n_active, problem.eta_limit)
        if eta == ETA_OVERSHOT or not is_no_worse(new_value + penalty, objective, work.state.shape[1]):
            if step_length < _SHORTEST_STEP:
                break
            if concave and full_newton:
                convex_until = steps + _CONVEX_STEPS
            else:
                step_length /= 3
            n_active, slow_steps = _undo_step(work, old_n_active, problem), ZERO
            penalty, violation = penalize(genes, n_active, problem)
            continue

        # 5. Otherwise keep it, and learn from it.
        value, all_scored, step_length = new_value, False, min(4 * step_length, 1.0)
        if eta == ETA_SATURATED or value < problem.saturation:
            return SATURATED, n_active, value, slow_steps
        if not problem.is_quadratic and not _any_dropped(genes, n_active, old_n_active):
            bfgs_update(work, n_active)
        slow_steps += steps >= 2 and not entering
    return UNCONVERGED, n_active, value, slow_steps


@inner
def _penalty_curvature(genes: np.ndarray, j: int, problem: Problem) -> float:
    """The penalty's second derivative in gene j's coefficient."""
    scale, weight = genes[PENALTY_SCALE, j], genes[PENALTY_WEIGHT, j]
    curvature = terms(problem.kind, scale * abs(genes[BETA, j]), problem.lam, problem.shape)[2]
    ridge = genes[RIDGE, j]
    return ridge + problem.damping if ridge > 0 else weight * scale * scale * curvature


@inlined
def _update_penalty_curvature(work: WorkingSet, n_active: int, problem: Problem) -> None:
    """The elastic net's changes slowly, and is left to BFGS. A concave one's goes into the inverse."""
    for j in range(n_active):
        curvature = _penalty_curvature(work.genes, j, problem)
        change = curvature - work.genes[PENALTY_CURVATURE, j]
        if problem.kind == ELASTIC_NET:
            work.genes[PENALTY_CURVATURE, j] = curvature
        elif abs(change) * work.inverse[j, j] > 0.05:
            add_to_diagonal(work, n_active, j, change)


@inner
def _refresh_inverse(work: WorkingSet, problem: Problem) -> int:
    """Compute the inverse Hessian afresh, without any negative curvature. Count the active genes."""
    n_active = gather_active(work, problem.n_candidates)
    for j in range(n_active):
        work.genes[PENALTY_CURVATURE, j] = max(_penalty_curvature(work.genes, j, problem), 0.0)
    invert_hessian(work, n_active)
    return n_active


@inner
def _count_above(
    genes: np.ndarray, n_active: int, problem: Problem, cutoff: float, extrapolation: float
) -> int:
    """The number of inactive genes whose score, carried along its trend, is above `cutoff`."""
    count = 0
    score, trend, scale = genes[SCORE, n_active:], genes[TREND, n_active:], genes[SCORE_SCALE, n_active:]
    for j in range(problem.n_candidates - n_active):
        count += abs(score[j] + extrapolation * trend[j]) * scale[j] > cutoff
    return count


@inner
def _activate(work: WorkingSet, n_active: int, problem: Problem, extrapolation: float) -> int:
    """Activate the highest scores above the cutoff. Only a few, as one gene often explains another's."""
    genes, cutoff, most = work.genes, problem.cutoff, 6 + n_active // 3
    if _count_above(genes, n_active, problem, cutoff, extrapolation) > most:  # bisect for a higher cutoff
        high = cutoff
        for j in range(n_active, problem.n_candidates):
            high = max(high, abs(genes[SCORE, j] + extrapolation * genes[TREND, j]) * genes[SCORE_SCALE, j])
        for _ in range(40):
            middle = (cutoff + high) / 2
            count = _count_above(genes, n_active, problem, middle, extrapolation)
            cutoff, high = (middle, high) if count else (cutoff, middle)
            if 0 < count <= most:
                break
    new_n_active = n_active
    for j in range(n_active, problem.n_candidates):
        score = genes[SCORE, j] + extrapolation * genes[TREND, j]
        if abs(score) * genes[SCORE_SCALE, j] > cutoff and new_n_active < n_active + most:
            genes[SIGN, j] = np.sign(score)
            genes[PENALTY_CURVATURE, j] = max(_penalty_curvature(work.genes, j, problem), 0.0)
            swap(work, new_n_active, j)
            new_n_active += 1
    return new_n_active


@inner
def _newton_step(work: WorkingSet, n_active: int, problem: Problem, step_length: float) -> int:
    """Move the coefficients. A gene that reaches zero on the way leaves, and the rest go on without it."""
    genes, n_held = work.genes, ZERO
    beta, sign, step = genes[BETA], genes[SIGN], genes[STEP]
    copy(beta[:n_active], genes[OLD_BETA])
    copy(genes[SCORE, :n_active], genes[OLD_SCORE])
    penalize(genes, n_active, problem)
    times_inverse(work, n_active, genes[PENALIZED_SCORE], step)
    while True:
        leaving, fraction = ZERO - 1, step_length
        for j in range(n_active):
            if (beta[j] + fraction * step[j]) * sign[j] < 0:
                leaving, fraction = j, max(-beta[j] / step[j], 0.0)
        add_multiple(beta[:n_active], fraction, step)
        if leaving < 0:
            return remove_held(work, n_active, n_held) if n_held else n_active
        hold_at_zero(work, n_active, leaving, n_held)
        add_multiple(step[:n_active], step[leaving] * genes[FACTOR, n_held], genes[CORRECTIONS + n_held])
        step_length, n_held = step_length - fraction, n_held + 1
        if n_held == PANEL_ROWS:
            n_active, n_held = remove_held(work, n_active, n_held), ZERO


@inlined
def _undo_step(work: WorkingSet, old_n_active: int, problem: Problem) -> int:
    copy(work.genes[OLD_BETA, :old_n_active], work.genes[BETA])
    copy(work.genes[OLD_SCORE, :old_n_active], work.genes[SCORE])
    move_to_beta(work, old_n_active)
    return _refresh_inverse(work, problem)


@inlined
def _any_dropped(genes: np.ndarray, n_active: int, old_n_active: int) -> bool:
    """Whether the last step took a gene from a nonzero value out of the model."""
    dropped = False
    for j in range(n_active, old_n_active):
        dropped |= genes[OLD_BETA, j] != 0
    return dropped
