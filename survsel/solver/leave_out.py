"""Fits of one model to the same samples, each without some of the genes."""

import numpy as np

from survsel.solver.design import Design
from survsel.solver.losses import RESIDUAL, new_state, values_at
from survsel.solver.penalties import Penalty
from survsel.solver.samples import Samples
from survsel.solver.tracer import Tracer
from survsel.solver.tuning import FOLD_TOLERANCE


def residuals_without(
    X: np.ndarray, samples: Samples, free: np.ndarray, penalty: Penalty, lam: float, left_out: np.ndarray
) -> np.ndarray:
    n_fits, n = len(left_out), len(X)
    design = Design(X, samples, np.tile(samples.weight, (n_fits, 1)), free, standardized=True)
    design.unit[1:, :-1][left_out] = 0
    tracer = Tracer(design, penalty, 1 + np.arange(n_fits))
    lams = lam * np.array([1.5, 1.2, 1.0])
    tracer.begin(lams, np.full(len(lams), FOLD_TOLERANCE), penalty.shapes, X.shape[1])
    eta = tracer.null.eta[:, 0].copy()
    for stretch in tracer.advance(np.full(n_fits, len(lams))):
        moved = np.flatnonzero(stretch.length)
        eta[stretch.members[moved]] = stretch.eta[moved, stretch.length[moved] - 1]
    loss = samples.loss()
    out = np.empty((n_fits, n))
    for k in range(n_fits):
        state = new_state(loss)
        values_at(loss, np.array([0]), eta[k][None], state[None])
        out[k, samples.order] = state[RESIDUAL, :n] * n
    return out
