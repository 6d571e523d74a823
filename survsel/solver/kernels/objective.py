"""The objective at one lambda, on a working set."""

from typing import NamedTuple

import numpy as np

from survsel.solver.kernels.jit import inner
from survsel.solver.kernels.linalg import dots
from survsel.solver.kernels.state import RESIDUAL
from survsel.solver.kernels.working_set import (
    BETA,
    COLUMN_ROW,
    PENALIZED_SCORE,
    PENALTY_SCALE,
    PENALTY_WEIGHT,
    RIDGE,
    SCORE,
    SCORE_SCALE,
    SIGN,
    WorkingSet,
)
from survsel.solver.penalties import terms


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


@inner
def update_scores(work: WorkingSet, start: int, stop: int) -> None:
    dots(work.columns, work.labels[COLUMN_ROW, start:stop], work.state[RESIDUAL], work.genes[SCORE, start:])


@inner
def penalize(genes: np.ndarray, n_active: int, problem: Problem) -> tuple[float, float]:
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
