"""The working set: a fit's candidate genes with the active ones first, and their inverse Hessian.

The inverse only steers the steps, so it may lag behind the fit. It gains a row and a column when a gene
enters, loses them when one leaves, is corrected by BFGS after a step, and is now and then computed afresh.
"""

from typing import NamedTuple

import numpy as np

from survsel.solver.kernels.jit import ZERO, inlined, inner
from survsel.solver.kernels.linalg import (
    add_combination,
    add_multiple,
    aligned,
    combine,
    copy,
    cross_dots,
    dot,
    factorize,
    invert_factorized,
    padded,
)
from survsel.solver.kernels.losses import Loss, evaluate_loss, hessian_product, new_state
from survsel.solver.kernels.state import ETA, SCRATCH

# The rows of `genes`, which has a column for each candidate. The first five are given.
PENALTY_SCALE, PENALTY_WEIGHT = 0, 1  # a gene's penalty is weight * p(scale * |beta|). No weight: unpenalised
SCORE_SCALE = 2  # puts its score in the units of lambda; 0 for a constant column
LOSS_CURVATURE = 3  # what the penalty's thresholding rule assumes of the loss
RIDGE = 4  # the tiny ridge on a covariate; 0 for genes and the intercept
N_GIVEN = 5
BETA, SIGN, STEP = 5, 6, 7  # an unpenalised column has no SIGN, so it may cross zero
SCORE, PENALIZED_SCORE = 8, 9  # minus the gradient of the loss, and of the whole objective
PENALTY_CURVATURE = 10  # the penalty's second derivative, as the inverse Hessian has it
OLD_BETA, OLD_SCORE = 11, 12  # before the last step
LAST_SCORE, TREND = 13, 14  # the score at the last lambda, and its change from the one before
FAILED_JUMP = 15  # the lambda at which a jump to another minimum last failed
SPARE, REGRESSIONS = 16, 19  # three rows of scratch, then room for the genes that enter together

# The rows of `labels`: a candidate's row of `columns`; its place as given; 0, 1, 2, ...; LAPACK's arguments.
COLUMN_ROW, GIVEN_PLACE, COUNTING, LAPACK = range(4)
PANEL, _PANEL_ROWS = SCRATCH + 1, 32  # where in `state` Hessian products are kept, and how many
_CACHED = 100_000  # doubles that stay in the processor's cache
_DAMPING = 1e-9  # keeps the inverse finite among collinear genes


class WorkingSet(NamedTuple):
    """A few tables with named rows, since each array passed slows a call and its compilation."""

    kind: int  # of loss
    layout: np.ndarray
    state: np.ndarray  # the loss's rows, then PANEL
    columns: np.ndarray  # standardised genes, a row each
    labels: np.ndarray  # (4, candidates) whole numbers about each candidate
    genes: np.ndarray  # (rows, candidates) its other numbers
    inverse: np.ndarray  # of the objective's Hessian in the active genes


def new_working_set(loss: Loss, columns: np.ndarray, n_candidates: int) -> WorkingSet:
    room = padded(n_candidates) | 8  # an odd number of cache lines avoids cache conflicts
    labels = np.tile(np.arange(room, dtype=np.uint32), (LAPACK + 1, 1))
    return WorkingSet(
        loss.kind,
        loss.layout,
        new_state(loss, _PANEL_ROWS),
        columns,
        labels,
        aligned(REGRESSIONS + _PANEL_ROWS, room),
        aligned(room, room),
    )


@inner
def swap(work: WorkingSet, i: int, j: int) -> None:
    labels, genes = work.labels, work.genes
    for row in range(COUNTING):
        labels[row, i], labels[row, j] = labels[row, j], labels[row, i]
    for row in range(SPARE):
        genes[row, i], genes[row, j] = genes[row, j], genes[row, i]


@inner
def gather_active(work: WorkingSet, among: int) -> int:
    """Move the nonzero and the unpenalised to the front, and count them."""
    genes, n_active = work.genes, ZERO
    for j in range(among):
        penalized = genes[PENALTY_WEIGHT, j] > 0
        if genes[SCORE_SCALE, j] > 0 and (genes[BETA, j] != 0 or not penalized):
            genes[SIGN, j] = np.sign(genes[BETA, j]) if penalized else 0.0
            if j != n_active:
                swap(work, n_active, j)
            n_active += 1
    return n_active


@inner
def move_to_beta(work: WorkingSet, n_active: int) -> float:
    """Bring eta and the state up to date with the active coefficients, and return the loss."""
    combine(work.columns, work.labels[COLUMN_ROW, :n_active], work.genes[BETA], work.state[ETA])
    return evaluate_loss(work.kind, work.layout, work.state)


@inner
def hessian_rows(work: WorkingSet, start: int, stop: int) -> None:
    """Write rows start to stop of the loss's Hessian, up to the diagonal, where the inverse is kept."""
    # Few rows at a time waste less work above the diagonal. Many pass less often over uncached columns.
    height = 4 if stop * work.columns.shape[1] < _CACHED else _PANEL_ROWS
    for first in range(start, stop, height):
        last = min(first + height, stop)
        for j in range(first, last):
            hessian_product(
                work.kind,
                work.layout,
                work.state,
                work.columns[work.labels[COLUMN_ROW, j]],
                work.state[PANEL + j - first],
            )
        panel = work.state[PANEL : PANEL + last - first]
        cross_dots(
            work.columns, work.labels[COLUMN_ROW, :last], panel, panel.shape[1], work.inverse[first:last]
        )


@inlined
def invert_hessian(work: WorkingSet, n_active: int) -> None:
    """Invert the objective's exact Hessian, with more damping if rounding has made it indefinite."""
    damping = _DAMPING
    while n_active and damping < 1e6:
        hessian_rows(work, ZERO, n_active)
        for j in range(n_active):
            work.inverse[j, j] += work.genes[PENALTY_CURVATURE, j] + damping * (
                abs(work.inverse[j, j]) + 1e-3
            )
        if factorize(work.inverse, n_active, work.labels[LAPACK]):
            invert_factorized(work.inverse, work.labels[LAPACK])
            return
        damping *= 1e3


@inner
def times_inverse(work: WorkingSet, n_active: int, vector: np.ndarray, out: np.ndarray) -> None:
    combine(work.inverse, work.labels[COUNTING, :n_active], vector, out[: (n_active + 7) // 8 * 8])


@inner
def add_outer(work: WorkingSet, n_active: int, factor: float, vector: np.ndarray) -> None:
    """inverse += factor * vector vector'. Whole cache lines are written, and the excess is unused."""
    width = (n_active + 7) // 8 * 8
    for j in range(n_active, width):
        vector[j] = 0.0
    for j in range(n_active):
        add_multiple(work.inverse[j, :width], factor * vector[j], vector)


@inner
def add_to_inverse(work: WorkingSet, n_active: int, new_n_active: int) -> None:
    """Extend the inverse to the newly active genes: a block inverse by the Schur complement.

    Regress a new gene on the genes before it, in the Hessian's metric. Let r hold the coefficients, with -1
    for the gene itself, and let s be the curvature that they leave unexplained. The inverse gains r r' / s.
    Several genes are added in one pass over it.
    """
    inverse, penalty_curvature, counting = work.inverse, work.genes[PENALTY_CURVATURE], work.labels[COUNTING]
    regressions, precisions, weights = work.genes[REGRESSIONS:], work.genes[SPARE], work.genes[SPARE + 1]
    for first in range(n_active, new_n_active, _PANEL_ROWS):
        last = min(first + _PANEL_ROWS, new_n_active)
        width = (last + 7) // 8 * 8
        hessian_rows(work, first, last)
        cross_dots(inverse, counting[:first], inverse[first:last], first, regressions)
        for j in range(first, last):
            r, curvature = regressions[j - first], inverse[j, j] + penalty_curvature[j]
            for i in range(first, width):
                r[i] = 0.0
            for m in range(j - first):
                add_multiple(r[:width], precisions[m] * dot(regressions[m, :j], inverse[j]), regressions[m])
            unexplained, r[j] = curvature - dot(r[:j], inverse[j]), -1.0
            if unexplained < 0.1 * curvature:  # the lagging inverse may spoil so small a difference
                combine(work.columns, work.labels[COLUMN_ROW, : j + 1], r, work.state[PANEL])
                hessian_product(work.kind, work.layout, work.state, work.state[PANEL], work.state[PANEL + 1])
                unexplained = dot(work.state[PANEL], work.state[PANEL + 1])
                for i in range(j + 1):
                    unexplained += penalty_curvature[i] * r[i] * r[i]
            precisions[j - first] = 1 / max(unexplained, _DAMPING * (abs(curvature) + 1e-3))
        for j in range(first, last):
            for i in range(last):
                inverse[i, j] = inverse[j, i] = 0.0
        for i in range(last):
            for m in range(last - first):
                weights[m] = precisions[m] * regressions[m, i]
            add_combination(regressions, counting[: last - first], weights, inverse[i, :width])


@inner
def remove_from_inverse(work: WorkingSet, n_active: int, j: int) -> None:
    """Take gene j out of the inverse, and put the last active gene in its place."""
    inverse, last, column = work.inverse, n_active - 1, work.genes[SPARE]
    copy(inverse[j, :n_active], column)
    add_outer(work, n_active, -1 / column[j], column)
    copy(inverse[last, :n_active], inverse[j])
    for i in range(last):
        inverse[i, j] = inverse[i, last]
    swap(work, j, last)


@inner
def add_to_diagonal(work: WorkingSet, n_active: int, j: int, change: float) -> None:
    """Add `change` to the Hessian's j-th diagonal entry, or as much as leaves it positive definite."""
    column = work.genes[SPARE]
    copy(work.inverse[j, :n_active], column)
    if 1 + change * column[j] < 0.05:
        change = -0.5 / column[j]
    add_outer(work, n_active, -change / (1 + change * column[j]), column)
    work.genes[PENALTY_CURVATURE, j] += change


@inner
def bfgs_update(work: WorkingSet, n_active: int) -> None:
    """The BFGS correction: make the inverse agree with how the scores changed over the last step."""
    genes, moved, change, product = (
        work.genes,
        work.genes[SPARE],
        work.genes[SPARE + 1],
        work.genes[SPARE + 2],
    )
    width = (n_active + 7) // 8 * 8
    for j in range(n_active):
        moved[j] = genes[BETA, j] - genes[OLD_BETA, j]
        change[j] = genes[OLD_SCORE, j] - genes[SCORE, j] + genes[PENALTY_CURVATURE, j] * moved[j]
    curvature = dot(moved[:n_active], change)
    if curvature <= 1e-24:
        return
    times_inverse(work, n_active, change, product)
    half = (1 + dot(product[:n_active], change) / curvature) / 2
    for j in range(n_active):
        product[j] = (half * moved[j] - product[j]) / curvature
    for j in range(n_active, width):
        moved[j] = product[j] = 0.0
    for j in range(n_active):
        row, a, b = work.inverse[j], moved[j], product[j]
        for i in range(width):
            row[i] += a * product[i] + b * moved[i]
