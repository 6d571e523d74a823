"""The solution at one lambda after another: an active-set quasi-Newton method on a fit's candidate genes."""

from typing import NamedTuple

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
from survsel.solver.kernels.jit import ZERO, inlined, inner, kernel
from survsel.solver.kernels.linalg import add_multiple, copy, dots
from survsel.solver.kernels.losses import RESIDUAL, Loss, is_no_worse
from survsel.solver.kernels.working_set import (
    BETA,
    COLUMN_ROW,
    FAILED_JUMP,
    LAST_SCORE,
    LOSS_CURVATURE,
    OLD_BETA,
    OLD_SCORE,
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
    add_to_diagonal,
    add_to_inverse,
    bfgs_update,
    gather_active,
    invert_hessian,
    move_to_beta,
    remove_from_inverse,
    swap,
    times_inverse,
)
from survsel.solver.penalties import ELASTIC_NET, entry_scores, terms, threshold

_MAX_STEPS = 2000
_SHORTEST_STEP = 1e-12  # as a share of the Newton step
_CONVEX_STEPS = 4  # after a failed step, so many ignore a concave penalty's negative curvature


class Problem(NamedTuple):
    """One fit at one lambda."""

    kind: int  # of penalty
    shape: float
    lam: float
    tolerance: float
    saturation: float
    eta_limit: float
    cutoff: float  # a gene with a higher score violates the optimality conditions
    # A gene with this curvature or more needs this score to jump in. A flatter one needs less, by at most the
    # square root of the ratio of the curvatures.
    curvature: float
    entry_score: float
    # Added to the covariates' curvature where the loss is flat along them. Steps would otherwise throw those
    # coefficients about at no cost in training, and at a random cost in the held-out criterion.
    damping: float
    n_candidates: int
    is_quadratic: bool  # the whole objective, on the active genes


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
                    value = _drop_thresholded(work, n_active, problem, value)
                n_active, slow_steps = _refresh_inverse(work, problem), ZERO
                _update_scores(work, ZERO, n_candidates)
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
    penalty, violation = _penalize(genes, n_active, problem)
    for steps in range(_MAX_STEPS + problem.n_candidates):
        # 1. Look for genes that should enter: at first, after one step, and when the active ones are optimal.
        optimal = violation <= problem.tolerance
        if not all_scored and (optimal or steps == 1):
            _update_scores(work, n_active, problem.n_candidates)
            all_scored = True
        # At the first step, a score's trend along the path foretells who is about to enter.
        extrapolation = 1.0 if steps == 0 and not (concave or optimal) else 0.0
        entering = all_scored and _count_above(genes, n_active, problem, problem.cutoff, extrapolation) > 0

        # 2. With none, this is a minimum. A concave penalty may have a lower one, a jump of one gene away.
        if optimal and not entering:
            jumped = False
            if concave:
                jumped, n_active, value = _jump(work, n_active, problem, value)
            if not jumped:
                return CONVERGED, n_active, value, slow_steps
            all_scored = False
            penalty, violation = _penalize(genes, n_active, problem)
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
        _update_scores(work, ZERO, n_active)
        penalty, violation = _penalize(genes, n_active, problem)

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
            penalty, violation = _penalize(genes, n_active, problem)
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
def _update_scores(work: WorkingSet, start: int, stop: int) -> None:
    dots(work.columns, work.labels[COLUMN_ROW, start:stop], work.state[RESIDUAL], work.genes[SCORE, start:])


@inner
def _penalize(genes: np.ndarray, n_active: int, problem: Problem) -> tuple[float, float]:
    """Set the penalised scores. Return the penalty, and the worst violation of the optimality conditions."""
    penalty, violation = 0.0, 0.0
    scale, weight, beta = genes[PENALTY_SCALE], genes[PENALTY_WEIGHT], genes[BETA]
    penalized_score = genes[PENALIZED_SCORE]
    for j in range(n_active):
        value, slope, _ = terms(problem.kind, scale[j] * abs(beta[j]), problem.lam, problem.shape)
        ridge_slope = genes[RIDGE, j] * beta[j]
        penalty += weight[j] * value + ridge_slope * beta[j] / 2
        penalized_score[j] = genes[SCORE, j] - genes[SIGN, j] * weight[j] * scale[j] * slope - ridge_slope
    for j in range(n_active):
        violation = max(violation, abs(penalized_score[j]) * genes[SCORE_SCALE, j])
    return penalty, violation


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
    genes, inverse = work.genes, work.inverse
    beta, sign, step = genes[BETA], genes[SIGN], genes[STEP]
    copy(beta[:n_active], genes[OLD_BETA])
    copy(genes[SCORE, :n_active], genes[OLD_SCORE])
    _penalize(genes, n_active, problem)
    times_inverse(work, n_active, genes[PENALIZED_SCORE], step)
    while True:
        leaving, fraction = ZERO - 1, step_length
        for j in range(n_active):
            if (beta[j] + fraction * step[j]) * sign[j] < 0:
                leaving, fraction = j, max(-beta[j] / step[j], 0.0)
        add_multiple(beta[:n_active], fraction, step)
        if leaving < 0:
            return n_active
        beta[leaving], step_length = 0.0, step_length - fraction
        add_multiple(step[:n_active], -step[leaving] / inverse[leaving, leaving], inverse[leaving])
        remove_from_inverse(work, n_active, leaving)
        n_active -= 1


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


@inner
def _coordinate_step(genes: np.ndarray, j: int, problem: Problem) -> tuple[float, float, float]:
    """In the penalty's units: gene j's coefficient, the loss's minimum along it, and that thresholded."""
    curvature, now = genes[LOSS_CURVATURE, j], genes[BETA, j] * genes[PENALTY_SCALE, j]
    unpenalized = now + genes[SCORE, j] * genes[SCORE_SCALE, j] / curvature
    size = threshold(problem.kind, abs(unpenalized), curvature, problem.lam, problem.shape)
    return now, unpenalized, np.sign(unpenalized) * size


@inlined
def _drop_thresholded(work: WorkingSet, n_active: int, problem: Problem, value: float) -> float:
    """Drop at once all genes that thresholding sends to zero, if the objective falls. Return the loss."""
    genes = work.genes
    _update_scores(work, ZERO, n_active)
    objective = value + _penalize(genes, n_active, problem)[0]
    copy(genes[BETA, :n_active], genes[OLD_BETA])
    for j in range(n_active):
        if genes[PENALTY_WEIGHT, j] > 0 and _coordinate_step(genes, j, problem)[2] == 0:
            genes[BETA, j] = 0.0
    value = move_to_beta(work, n_active)
    if value + _penalize(genes, n_active, problem)[0] <= objective:
        return value
    copy(genes[OLD_BETA, :n_active], genes[BETA])
    return move_to_beta(work, n_active)


@inner
def _best_jump(genes: np.ndarray, problem: Problem) -> tuple[int, float]:
    """The gene that gains most from thresholding, and where that takes it; -1 if none gains."""
    best, best_gain, best_beta = ZERO - 1, 0.0, 0.0
    entry, tolerance = problem.entry_score, problem.tolerance
    for j in range(problem.n_candidates):
        h, weight = genes[LOSS_CURVATURE, j], genes[PENALTY_WEIGHT, j]
        score = genes[SCORE, j] * genes[SCORE_SCALE, j]
        stays_out = genes[BETA, j] == 0 and score * score * max(h, problem.curvature) <= entry * entry * h
        if stays_out or weight == 0 or genes[FAILED_JUMP, j] == problem.lam:
            continue
        now, x, then = _coordinate_step(genes, j, problem)
        gain = h * ((now - x) * (now - x) - (then - x) * (then - x)) / 2
        gain += terms(problem.kind, abs(now), problem.lam, problem.shape)[0]
        gain -= terms(problem.kind, abs(then), problem.lam, problem.shape)[0]
        if gain * h > 100 * tolerance * tolerance and gain * weight > best_gain:
            best, best_gain, best_beta = j, gain * weight, then / genes[PENALTY_SCALE, j]
    return best, best_beta


@inlined
def _jump(work: WorkingSet, n_active: int, problem: Problem, value: float) -> tuple[bool, int, float]:
    """Move one gene to another minimum of a concave penalty, if that lowers the true objective."""
    genes = work.genes
    objective = value + _penalize(genes, n_active, problem)[0]
    while True:
        j, beta = _best_jump(genes, problem)
        if j < 0:
            return False, n_active, value
        if j >= n_active:
            swap(work, n_active, j)
            j = n_active
        old_beta, genes[BETA, j], new_n_active = genes[BETA, j], beta, max(n_active, j + 1)
        new_value = move_to_beta(work, new_n_active)
        if new_value + _penalize(genes, new_n_active, problem)[0] < objective:
            break
        genes[BETA, j], genes[FAILED_JUMP, j] = old_beta, problem.lam
        move_to_beta(work, n_active)
    genes[SIGN, j] = np.sign(beta)
    if j == n_active:
        genes[PENALTY_CURVATURE, j] = 0.0
        add_to_inverse(work, n_active, new_n_active)
    elif beta == 0:
        remove_from_inverse(work, n_active, j)
        new_n_active -= 1
    _update_scores(work, ZERO, new_n_active)
    return True, new_n_active, new_value
