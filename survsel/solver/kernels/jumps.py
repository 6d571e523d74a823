"""Moves between the local minima of a concave penalty, by its thresholding rule."""

import numpy as np

from survsel.solver.kernels.inverse import add_to_inverse, hold_at_zero, remove_held
from survsel.solver.kernels.jit import ZERO, inlined, inner
from survsel.solver.kernels.linalg import copy
from survsel.solver.kernels.objective import Problem, penalize, update_scores
from survsel.solver.kernels.working_set import (
    BETA,
    FAILED_JUMP,
    LOSS_CURVATURE,
    OLD_BETA,
    PENALTY_CURVATURE,
    PENALTY_SCALE,
    PENALTY_WEIGHT,
    SCORE,
    SCORE_SCALE,
    SIGN,
    WorkingSet,
    move_to_beta,
    swap,
)
from survsel.solver.penalties import terms, threshold


@inner
def _coordinate_step(genes: np.ndarray, j: int, problem: Problem) -> tuple[float, float, float]:
    """In the penalty's units: gene j's coefficient, the loss's minimum along it, and that thresholded."""
    curvature, now = genes[LOSS_CURVATURE, j], genes[BETA, j] * genes[PENALTY_SCALE, j]
    unpenalized = now + genes[SCORE, j] * genes[SCORE_SCALE, j] / curvature
    size = threshold(problem.kind, abs(unpenalized), curvature, problem.lam, problem.shape)
    return now, unpenalized, np.sign(unpenalized) * size


@inlined
def drop_thresholded(work: WorkingSet, n_active: int, problem: Problem, value: float) -> float:
    """Drop at once all genes that thresholding sends to zero, if the objective falls. Return the loss."""
    genes = work.genes
    update_scores(work, ZERO, n_active)
    objective = value + penalize(genes, n_active, problem)[0]
    copy(genes[BETA, :n_active], genes[OLD_BETA])
    for j in range(n_active):
        if genes[PENALTY_WEIGHT, j] > 0 and _coordinate_step(genes, j, problem)[2] == 0:
            genes[BETA, j] = 0.0
    value = move_to_beta(work, n_active)
    if value + penalize(genes, n_active, problem)[0] <= objective:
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
def jump(work: WorkingSet, n_active: int, problem: Problem, value: float) -> tuple[bool, int, float]:
    """Move one gene to another minimum of a concave penalty, if that lowers the true objective."""
    genes = work.genes
    objective = value + penalize(genes, n_active, problem)[0]
    while True:
        j, beta = _best_jump(genes, problem)
        if j < 0:
            return False, n_active, value
        if j >= n_active:
            swap(work, n_active, j)
            j = n_active
        old_beta, genes[BETA, j], new_n_active = genes[BETA, j], beta, max(n_active, j + 1)
        new_value = move_to_beta(work, new_n_active)
        if new_value + penalize(genes, new_n_active, problem)[0] < objective:
            break
        genes[BETA, j], genes[FAILED_JUMP, j] = old_beta, problem.lam
        move_to_beta(work, n_active)
    genes[SIGN, j] = np.sign(beta)
    if j == n_active:
        genes[PENALTY_CURVATURE, j] = 0.0
        add_to_inverse(work, n_active, new_n_active)
    elif beta == 0:
        hold_at_zero(work, n_active, j, ZERO)
        remove_held(work, n_active, ZERO + 1)
        new_n_active -= 1
    update_scores(work, ZERO, new_n_active)
    return True, new_n_active, new_value
