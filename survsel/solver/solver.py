"""The path solver: an active-set quasi-Newton method on each fit's candidate genes."""

from typing import NamedTuple

import numpy as np

from survsel.solver.active_set import (
    BARRED,
    BEND,
    BETA,
    CURVATURE,
    LAST_SCORE,
    OLD_BETA,
    OLD_SCORE,
    PULL,
    ROWS,
    SCALE,
    SCORE,
    SIGN,
    STEP,
    TREND,
    UNIT,
    WEIGHT,
    Work,
    admit,
    bend_more,
    dismiss,
    gather_active,
    learn_from_step,
    move_to_beta,
    rebuild,
    swap,
    times_inverse,
)
from survsel.solver.block import SATURATED, SOUND, UNCONVERGED, Block, extreme_eta, load_fit, save_fit
from survsel.solver.jit import ZERO, inlined, inner, kernel
from survsel.solver.linalg import add_multiple, copy, dots
from survsel.solver.losses import ADDITIVE, RESIDUAL, Loss, is_no_worse
from survsel.solver.penalties import ELASTIC_NET, entry_score, step, terms

_MAX_STEPS = 2000


class Goal(NamedTuple):
    kind: int
    shape: float
    lam: float
    tolerance: float
    saturation: float
    # A gene of this curvature or more needs this score to enter. A flatter one needs less, by at most the
    # square root of their ratio.
    curvature: float
    entry: float
    n_candidates: int


@inner
def _pull(genes: np.ndarray, size: int, goal: Goal) -> tuple[float, float]:
    """Set PULL, minus the objective's gradient. Return the penalty and the optimality residual."""
    penalty, worst = 0.0, 0.0
    scale, weight, beta, pull = genes[SCALE], genes[WEIGHT], genes[BETA], genes[PULL]
    for j in range(size):
        value, slope, _ = terms(goal.kind, scale[j] * abs(beta[j]), goal.lam, goal.shape)
        ridge = genes[CURVATURE, j] if weight[j] == 0 else 0.0
        penalty += weight[j] * value + ridge * beta[j] * beta[j] / 2
        pull[j] = genes[SCORE, j] - genes[SIGN, j] * weight[j] * scale[j] * slope - ridge * beta[j]
    for j in range(size):
        worst = max(worst, abs(pull[j]) * genes[UNIT, j])
    return penalty, worst


@inner
def _bend(genes: np.ndarray, j: int, goal: Goal) -> float:
    """The penalty's second derivative in gene j's coefficient."""
    scale, weight = genes[SCALE, j], genes[WEIGHT, j]
    bend = terms(goal.kind, scale * abs(genes[BETA, j]), goal.lam, goal.shape)[2]
    return weight * scale * scale * bend if weight > 0 else genes[CURVATURE, j]


@inner
def _restart(work: Work, goal: Goal) -> int:
    size = gather_active(work, goal.n_candidates)
    for j in range(size):
        work.genes[BEND, j] = max(_bend(work.genes, j, goal), 0.0)
    rebuild(work, size)
    return size


@inner
def _score(work: Work, start: int, stop: int) -> None:
    dots(work.columns, work.labels[ROWS, start:stop], work.state[RESIDUAL], work.genes[SCORE, start:])


@inner
def _count_above(genes: np.ndarray, size: int, stop: int, cutoff: float, foresight: float) -> int:
    count = 0
    score, trend, unit = genes[SCORE, size:], genes[TREND, size:], genes[UNIT, size:]
    for j in range(stop - size):
        count += abs(score[j] + foresight * trend[j]) * unit[j] > cutoff
    return count


@inner
def _enter(work: Work, size: int, goal: Goal, cutoff: float, foresight: float) -> int:
    """Activate the highest scores above `cutoff`, a few at a time."""
    genes, room = work.genes, 6 + size // 3
    if _count_above(genes, size, goal.n_candidates, cutoff, foresight) > room:
        high = cutoff
        for j in range(size, goal.n_candidates):
            high = max(high, abs(genes[SCORE, j] + foresight * genes[TREND, j]) * genes[UNIT, j])
        for _ in range(40):
            middle = (cutoff + high) / 2
            count = _count_above(genes, size, goal.n_candidates, middle, foresight)
            cutoff, high = (middle, high) if count else (cutoff, middle)
            if 0 < count <= room:
                break
    new_size = size
    for j in range(size, goal.n_candidates):
        score = genes[SCORE, j] + foresight * genes[TREND, j]
        if abs(score) * genes[UNIT, j] > cutoff and new_size < size + room:
            genes[SIGN, j], genes[BEND, j] = np.sign(score), max(_bend(work.genes, j, goal), 0.0)
            swap(work, new_size, j)
            new_size += 1
    admit(work, size, new_size)
    return new_size


@inner
def _descend(work: Work, size: int, reach: float) -> int:
    """Take the Newton step. A gene that reaches zero on the way leaves, and the rest go on without it."""
    genes = work.genes
    beta, sign, direction = genes[BETA], genes[SIGN], genes[STEP]
    times_inverse(work, size, genes[PULL], direction)
    while True:
        first, fraction = ZERO - 1, reach
        for j in range(size):
            if (beta[j] + fraction * direction[j]) * sign[j] < 0:
                first, fraction = j, max(-beta[j] / direction[j], 0.0)
        add_multiple(beta[:size], fraction, direction)
        if first < 0:
            return size
        beta[first], reach = 0.0, reach - fraction
        add_multiple(direction[:size], -direction[first] / work.inverse[first, first], work.inverse[first])
        dismiss(work, size, first)
        size -= 1


@inner
def _step_from(genes: np.ndarray, j: int, goal: Goal) -> tuple[float, float, float]:
    """In the penalty's units: gene j's coefficient, the loss's minimum along it, and the penalty's step."""
    h, now = genes[CURVATURE, j], genes[BETA, j] * genes[SCALE, j]
    x = now + genes[SCORE, j] * genes[UNIT, j] / h
    return now, x, np.sign(x) * step(goal.kind, abs(x), h, goal.lam, goal.shape)


@inner
def _shed(work: Work, size: int, goal: Goal, value: float) -> float:
    """Drop at once the genes that the penalty's step sends to zero, if that lowers the true objective."""
    genes = work.genes
    _score(work, ZERO, size)
    objective = value + _pull(genes, size, goal)[0]
    copy(genes[BETA, :size], genes[OLD_BETA])
    for j in range(size):
        if genes[WEIGHT, j] > 0 and _step_from(genes, j, goal)[2] == 0:
            genes[BETA, j] = 0.0
    value = move_to_beta(work, size)
    if value + _pull(genes, size, goal)[0] <= objective:
        return value
    copy(genes[OLD_BETA, :size], genes[BETA])
    return move_to_beta(work, size)


@inner
def _best_jump(genes: np.ndarray, goal: Goal) -> tuple[int, float]:
    """The gene that gains most from the penalty's global step, and where that takes it; -1 if none."""
    best, best_gain, best_beta = ZERO - 1, 0.0, 0.0
    for j in range(goal.n_candidates):
        h, score = genes[CURVATURE, j], genes[SCORE, j] * genes[UNIT, j]
        quiet = genes[BETA, j] == 0 and score * score * max(h, goal.curvature) <= goal.entry * goal.entry * h
        if quiet or genes[WEIGHT, j] == 0 or genes[BARRED, j] == goal.lam:
            continue
        now, x, then = _step_from(genes, j, goal)
        gain = h * ((now - x) * (now - x) - (then - x) * (then - x)) / 2
        gain += terms(goal.kind, abs(now), goal.lam, goal.shape)[0]
        gain -= terms(goal.kind, abs(then), goal.lam, goal.shape)[0]
        if gain * h > 100 * goal.tolerance * goal.tolerance and gain * genes[WEIGHT, j] > best_gain:
            best, best_gain, best_beta = j, gain * genes[WEIGHT, j], then / genes[SCALE, j]
    return best, best_beta


@inner
def _jump(work: Work, size: int, goal: Goal, value: float) -> tuple[bool, int, float]:
    """Move one gene to another basin of a concave penalty, if that lowers the true objective."""
    genes = work.genes
    objective = value + _pull(genes, size, goal)[0]
    while True:
        j, beta = _best_jump(genes, goal)
        if j < 0:
            return False, size, value
        if j >= size:
            swap(work, size, j)
            j = size
        old_beta, genes[BETA, j], reached = genes[BETA, j], beta, max(size, j + 1)
        new_value = move_to_beta(work, reached)
        if new_value + _pull(genes, reached, goal)[0] < objective:
            break
        genes[BETA, j], genes[BARRED, j] = old_beta, goal.lam
        move_to_beta(work, size)
    genes[SIGN, j] = np.sign(beta)
    if j == size:
        genes[BEND, j] = 0.0
        admit(work, size, reached)
    elif beta == 0:
        dismiss(work, size, j)
        reached -= 1
    _score(work, ZERO, reached)
    return True, reached, new_value


@inlined
def _solve(work: Work, goal: Goal, size: int, value: float, wasted: int) -> tuple[int, int, float, int]:
    """Go from the present fit, with all its scores, to the solution at one lambda.

    `wasted` counts the steps that a fresh inverse would have saved. It is rebuilt when they equal its cost.
    """
    genes, n_candidates = work.genes, goal.n_candidates
    concave = goal.kind != ELASTIC_NET
    cutoff = terms(goal.kind, 0.0, goal.lam, goal.shape)[1] + goal.tolerance
    all_scored, reach, calm = True, 1.0, 0  # until step `calm`, negative bends are left out
    penalty, worst = _pull(genes, size, goal)
    for steps in range(_MAX_STEPS + n_candidates):
        settled = worst <= goal.tolerance
        if not all_scored and (settled or steps == 1):
            _score(work, size, n_candidates)
            all_scored = True
        foresight = 1.0 if steps == 0 and not (concave or settled) else 0.0
        entering = all_scored and _count_above(genes, size, n_candidates, cutoff, foresight) > 0
        if settled and not entering:
            jumped = False
            if concave:
                jumped, size, value = _jump(work, size, goal, value)
            if not jumped:
                return SOUND, size, value, wasted
            all_scored, (penalty, worst) = False, _pull(genes, size, goal)
            continue

        if wasted > 3 + size // 12:
            size, wasted = _restart(work, goal), ZERO
        if entering:
            size = _enter(work, size, goal, cutoff, foresight)
        _pull(genes, size, goal)
        for j in range(size):
            if not concave:
                genes[BEND, j] = _bend(work.genes, j, goal)
            elif reach == 1 and steps >= calm:
                change = _bend(work.genes, j, goal) - genes[BEND, j]
                if abs(change) * work.inverse[j, j] > 0.05:
                    bend_more(work, size, j, change)
        copy(genes[BETA, :size], genes[OLD_BETA])
        copy(genes[SCORE, :size], genes[OLD_SCORE])
        old_size, objective = size, value + penalty
        size = _descend(work, size, reach)
        new_value = move_to_beta(work, size)
        _score(work, ZERO, size)
        penalty, worst = _pull(genes, size, goal)
        extreme = extreme_eta(work.state)
        if extreme > 1 or not is_no_worse(new_value + penalty, objective, work.state.shape[1]):
            if reach < 1e-12:
                break
            copy(genes[OLD_BETA, :old_size], genes[BETA])
            copy(genes[OLD_SCORE, :old_size], genes[SCORE])
            move_to_beta(work, old_size)
            if concave and reach == 1 and steps >= calm:
                calm = steps + 4
            else:
                reach /= 3
            size, wasted = _restart(work, goal), ZERO
            penalty, worst = _pull(genes, size, goal)
            continue

        value, all_scored, reach = new_value, False, min(4 * reach, 1.0)
        if extreme or value < goal.saturation:
            return SATURATED, size, value, wasted
        intact = work.kind != ADDITIVE or goal.shape != 1 or concave
        for j in range(size, old_size):
            intact &= genes[OLD_BETA, j] == 0
        if intact:
            learn_from_step(work, size)
        wasted += steps >= 2 and not entering
    return UNCONVERGED, size, value, wasted


@kernel
def solve_block(loss: Loss, work: Work, block: Block, kind: int, shape: float, chained: bool) -> None:
    """Solve each fit at its lambdas, starting from the solution before (`chained`) or from block.beta."""
    genes, n_candidates = work.genes, block.rows.shape[1]
    for member in range(len(block.fits)):
        size, wasted, value = ZERO, ZERO, 0.0
        for index in range(block.length[member]):
            lam = block.lams[member, index]
            tolerance = block.tolerance[member, index] * lam
            entry = block.entry[member, index] = (
                entry_score(kind, block.curvature[member], lam, shape) + tolerance
            )
            goal = Goal(
                kind,
                shape,
                lam,
                tolerance,
                block.saturation[member],
                block.curvature[member],
                entry,
                n_candidates,
            )
            if index == 0 or not chained:
                size = load_fit(
                    work,
                    loss.fits[block.fits[member]],
                    block.rows[member],
                    block.genes[member],
                    block.beta[member, index],
                )
                value = move_to_beta(work, size)
                if not chained:
                    value = _shed(work, size, goal, value)
                size, wasted = _restart(work, goal), ZERO
                _score(work, ZERO, n_candidates)
            copy(genes[SCORE, :n_candidates], genes[LAST_SCORE])
            ending, size, value, wasted = _solve(work, goal, size, value, wasted)
            if ending == SOUND and size > block.most_genes:
                ending = SATURATED
            if ending != SOUND:
                block.length[member], block.ending[member] = index, ending
                break
            block.value[member, index] = value
            save_fit(work, block.beta[member, index], block.eta[member, index], block.residual[member, index])
            for j in range(n_candidates):  # so that genes about to enter join the first step
                genes[TREND, j] = genes[SCORE, j] - genes[LAST_SCORE, j]
