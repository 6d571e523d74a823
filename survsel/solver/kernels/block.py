"""What a kernel is asked to solve, and how a fit is moved into and out of the working set."""

from typing import NamedTuple

import numpy as np

from survsel.solver.kernels.jit import inlined, inner
from survsel.solver.kernels.linalg import add_multiple, copy, copy_rows
from survsel.solver.kernels.losses import Loss, any_beyond
from survsel.solver.kernels.state import ETA, RESIDUAL, SAMPLE_WEIGHT, SCRATCH
from survsel.solver.kernels.working_set import (
    BETA,
    COLUMN_ROW,
    FAILED_JUMP,
    GIVEN_PLACE,
    RIDGE,
    TREND,
    WorkingSet,
    gather_active,
)

CONVERGED, SATURATED, UNCONVERGED = range(3)
ETA_MODERATE, ETA_SATURATED, ETA_OVERSHOT = range(3)


class Block(NamedTuple):
    """A segment of the path for each of several fits: what to solve, and room for the answers."""

    loss_rows: np.ndarray  # (fits,) each fit's weighting of the loss
    column_rows: np.ndarray  # (fits, candidates) rows of the standardised columns; empty for the tall solver
    genes: np.ndarray  # (fits, N_GIVEN, candidates) the first rows of the working set's table
    lams: np.ndarray  # (fits, lambdas)
    tolerance: np.ndarray  # (fits, lambdas) as a share of lambda
    curvature: np.ndarray  # (fits,) of the loss along a typical gene
    has_flat_direction: np.ndarray  # (fits,) among its covariates
    saturation: np.ndarray  # (fits,) a loss below this ends the path
    most_active: int  # and so do more active columns than this
    eta_limit: float  # and so do genes that move an eta further than this
    length: np.ndarray  # (fits,) the lambdas to solve; afterwards, those that converged
    status: np.ndarray  # (fits,) why the next one did not
    beta: np.ndarray  # (fits, lambdas, candidates) starting values; afterwards, the solutions
    eta: np.ndarray  # (fits, lambdas, n)
    residual: np.ndarray  # (fits, lambdas, n), or empty if no gene is left to check
    value: np.ndarray  # (fits, lambdas) the loss
    entry_score: np.ndarray  # (fits, lambdas) the score above which a typical gene must be a candidate


@inlined
def load_fit(work: WorkingSet, loss: Loss, block: Block, fit: int, index: int) -> int:
    """Set up one fit's loss and candidates at the start for one lambda, and count the active."""
    column_rows, beta = block.column_rows[fit], block.beta[fit, index]
    copy_rows(loss.table[block.loss_rows[fit]], work.state)
    copy_rows(block.genes[fit], work.genes)
    for j in range(len(beta)):
        work.labels[COLUMN_ROW, j], work.labels[GIVEN_PLACE, j] = column_rows[j], j
        work.genes[BETA, j], work.genes[TREND, j], work.genes[FAILED_JUMP, j] = beta[j], 0.0, 0.0
    return gather_active(work, len(beta))


@inlined
def save_fit(work: WorkingSet, block: Block, fit: int, index: int, value: float) -> None:
    block.value[fit, index] = value
    beta, residual = block.beta[fit, index], block.residual[fit, index]
    for j in range(len(beta)):
        beta[work.labels[GIVEN_PLACE, j]] = work.genes[BETA, j]
    copy(work.state[ETA], block.eta[fit, index])
    copy(work.state[RESIDUAL, : len(residual)], residual)


@inner
def eta_of_genes(work: WorkingSet, n_active: int, limit: float) -> int:
    """Whether the genes have driven a training sample's eta so far that the fit is running to infinity.

    The covariates' part does not count: a patient with a huge value may rightly have a huge eta.
    """
    weight, eta = work.state[SAMPLE_WEIGHT], work.state[SCRATCH]
    if not any_beyond(limit, work.state[ETA], weight):
        return ETA_MODERATE
    copy(work.state[ETA], eta)
    for j in range(n_active):
        if work.genes[RIDGE, j] > 0:
            add_multiple(eta, -work.genes[BETA, j], work.columns[work.labels[COLUMN_ROW, j]])
    if any_beyond(2.5 * limit, eta, weight):
        return ETA_OVERSHOT
    return ETA_SATURATED if any_beyond(limit, eta, weight) else ETA_MODERATE
