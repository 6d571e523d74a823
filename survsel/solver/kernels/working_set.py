"""The working set: a fit's candidate genes with the active ones first, and room for their inverse Hessian."""

from typing import NamedTuple

import numpy as np

from survsel.solver.kernels.jit import ZERO, inner
from survsel.solver.kernels.linalg import (
    aligned,
    combine,
    cross_dots,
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
SPARE = 16  # three rows of scratch
FACTOR, CORRECTIONS = 19, 20  # changes to the inverse, for the genes that enter or leave together

# The rows of `labels`: a candidate's row of `columns`; its place as given; 0, 1, 2, ...; LAPACK's arguments.
COLUMN_ROW, GIVEN_PLACE, COUNTING, LAPACK = range(4)
PANEL, PANEL_ROWS = SCRATCH + 1, 36  # where in `state` Hessian products are kept, and how many
_CACHED = 100_000  # doubles that stay in the processor's cache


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
        new_state(loss, 2 * PANEL_ROWS),
        columns,
        labels,
        aligned(CORRECTIONS + PANEL_ROWS, room),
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
    height = 6 if stop * work.columns.shape[1] < _CACHED else PANEL_ROWS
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
