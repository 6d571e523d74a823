"""What a kernel is asked to solve, and how a fit is moved into and out of the working set."""

from typing import NamedTuple

import numpy as np

from survsel.solver.active_set import BARRED, BETA, PLACES, ROWS, TREND, Work, gather_active
from survsel.solver.jit import inner
from survsel.solver.linalg import copy, copy_rows
from survsel.solver.losses import ETA, RESIDUAL, WEIGHT
from survsel.solver.vecmath import EXP_LIMIT

SOUND, SATURATED, UNCONVERGED = range(3)
LARGE_ETA = 0.4 * EXP_LIMIT


class Block(NamedTuple):
    """A stretch of the path for each of several fits: what to solve, and room for the answers."""

    fits: np.ndarray  # (fits,) rows of the loss
    rows: np.ndarray  # (fits, candidates) rows of the standardised columns, or empty if solved together
    genes: np.ndarray  # (fits, 4, candidates) SCALE, WEIGHT, UNIT, CURVATURE
    lams: np.ndarray  # (fits, lambdas)
    tolerance: np.ndarray  # (fits, lambdas) as a share of lambda
    curvature: np.ndarray  # (fits,) of a typical gene
    saturation: np.ndarray  # (fits,) a loss below this ends the path
    most_genes: int  # and so do more active columns than this
    length: np.ndarray  # (fits,) lambdas to solve; afterwards, those that are sound
    ending: np.ndarray  # (fits,) why the next one was not
    beta: np.ndarray  # (fits, lambdas, candidates) starting values; afterwards, the solutions
    eta: np.ndarray  # (fits, lambdas, n)
    residual: np.ndarray  # (fits, lambdas, n), or empty if no gene is left to check
    value: np.ndarray  # (fits, lambdas) the loss
    entry: np.ndarray  # (fits, lambdas) the score above which a typical gene must be a candidate


@inner
def load_fit(work: Work, loss_rows: np.ndarray, rows: np.ndarray, genes: np.ndarray, beta: np.ndarray) -> int:
    """Set up one fit's loss and candidates at these coefficients, and count the active."""
    copy_rows(loss_rows, work.state)
    copy_rows(genes, work.genes)
    for j in range(len(rows)):
        work.labels[ROWS, j], work.labels[PLACES, j] = rows[j], j
        work.genes[BETA, j], work.genes[TREND, j], work.genes[BARRED, j] = beta[j], 0.0, 0.0
    return gather_active(work, len(rows))


@inner
def save_fit(work: Work, beta: np.ndarray, eta: np.ndarray, residual: np.ndarray) -> None:
    for j in range(len(beta)):
        beta[work.labels[PLACES, j]] = work.genes[BETA, j]
    copy(work.state[ETA], eta)
    copy(work.state[RESIDUAL, : len(residual)], residual)


@inner
def extreme_eta(state: np.ndarray) -> int:
    """1 if a training sample's eta is so large that the fit counts as saturated; 2 if exp cannot take it."""
    large = huge = 0
    for i in range(state.shape[1]):
        size = abs(state[ETA, i]) if state[WEIGHT, i] > 0 else 0.0
        large, huge = large | (size > LARGE_ETA), huge | (size > EXP_LIMIT)
    return large + huge
