"""The compiled part of each family: its loss, gradient and Hessian in the linear predictor eta.

Each loss is  sum(mass * A(eta)) - target . eta,  where A is the log of a risk set's sum of exp(eta) (Cox),
half a risk set's variance of eta (additive), or log(1 + exp(eta)) (logistic).
"""

from typing import NamedTuple

import numpy as np

from survsel.solver.kernels.jit import inlined, inner, kernel, scalar
from survsel.solver.kernels.linalg import aligned, copy, copy_rows
from survsel.solver.kernels.risk_sums import shift_risk_sets, sum_over_risk_sets, sum_over_times_at_risk
from survsel.solver.kernels.state import (
    DIAGONAL,
    ETA,
    HAZARD,
    INVERSE_SUM,
    IS_SHIFTED,
    MASS,
    RESIDUAL,
    RISK,
    SAMPLE_WEIGHT,
    SCRATCH,
    SET_SHIFT,
    TARGET,
)
from survsel.solver.kernels.vecmath import EXP_LIMIT, exp, log

COX, ADDITIVE, LOGISTIC = range(3)

LARGE_ETA = 0.4 * EXP_LIMIT  # below this, a ratio of two values of exp(eta) is still in range
_TINY = 1e-290  # keeps an empty risk set from dividing by zero


class Loss(NamedTuple):
    """One loss under several weightings of the samples. A fold gives its held-out samples no weight."""

    kind: int
    layout: np.ndarray  # of the risk sets: see risk_sums.py
    table: np.ndarray  # (weightings, 4, n) the first rows of the state

    @property
    def weight(self) -> np.ndarray:
        return self.table[:, SAMPLE_WEIGHT]

    @property
    def events(self) -> np.ndarray:
        """The events per unit of weight, under a likelihood."""
        return self.table[:, TARGET].sum(axis=1)


def new_state(loss: Loss, spare_rows: int = 0) -> np.ndarray:
    return aligned(SCRATCH + 1 + spare_rows, loss.table.shape[2])


@inlined
def evaluate_loss(kind: int, layout: np.ndarray, state: np.ndarray) -> float:
    """Return the loss at state[ETA], and bring the rest of the state up to date."""
    if kind == LOGISTIC:
        return _logistic_loss(state)
    if kind == COX:
        return _cox_loss(layout, state)
    return _additive_loss(layout, state)


@inner
def hessian_product(
    kind: int, layout: np.ndarray, state: np.ndarray, vector: np.ndarray, out: np.ndarray
) -> None:
    """Multiply a vector by the Hessian in eta, at the point last evaluated."""
    risk, inverse_sum, hazard, diagonal = state[RISK], state[INVERSE_SUM], state[HAZARD], state[DIAGONAL]
    if kind != COX and kind != ADDITIVE:  # without risk sets, the Hessian is diagonal
        for i in range(len(out)):
            out[i] = diagonal[i] * vector[i]
        return
    for i in range(len(out)):
        out[i] = risk[i] * vector[i]
    sum_over_risk_sets(layout, state, out)
    for i in range(len(out)):
        out[i] = hazard[i] * _product_first(out[i], inverse_sum[i])
    sum_over_times_at_risk(layout, state, out)
    for i in range(len(out)):
        out[i] = diagonal[i] * vector[i] - risk[i] * out[i]


@scalar
def _product_first(a: float, b: float) -> float:
    """A product that the compiler may not regroup: with its other factor, either could overflow."""
    return a * b


@inner
def _logistic_loss(state: np.ndarray) -> float:
    target, mass, eta, odds = state[TARGET], state[MASS], state[ETA], state[RISK]
    residual, diagonal, value = state[RESIDUAL], state[DIAGONAL], 0.0
    for i in range(len(eta)):
        odds[i] = exp(eta[i])
    for i in range(len(eta)):
        capped = min(eta[i], EXP_LIMIT)  # beyond it, log(1 + odds) grows as eta does
        value += mass[i] * log(1 + odds[i]) - target[i] * capped + (mass[i] - target[i]) * (eta[i] - capped)
    for i in range(len(eta)):
        complement = 1 / (1 + odds[i])
        expected = mass[i] * _product_first(odds[i], complement)
        residual[i], diagonal[i] = target[i] - expected, expected * complement
    return value


@inner
def _cox_loss(layout: np.ndarray, state: np.ndarray) -> float:
    weight, target, mass, eta = state[SAMPLE_WEIGHT], state[TARGET], state[MASS], state[ETA]
    residual, risk, expected, sums = state[RESIDUAL], state[RISK], state[DIAGONAL], state[SCRATCH]
    value = state[IS_SHIFTED, 0] = 0.0
    if any_beyond(LARGE_ETA, eta, weight):  # measure each eta from the largest in its risk set
        shift_risk_sets(layout, state)
        for i in range(len(eta)):
            value += (target[i] - mass[i]) * state[SET_SHIFT, i]
            risk[i], residual[i] = weight[i], eta[i] + state[SET_SHIFT, i]
        eta = residual
    else:
        for i in range(len(eta)):
            risk[i] = weight[i] * exp(eta[i])
    _expected_events(layout, state)
    for i in range(len(eta)):
        value += mass[i] * log(sums[i] + _TINY) - target[i] * eta[i]
    for i in range(len(eta)):
        residual[i] = target[i] - expected[i]
    return value


@inner
def _additive_loss(layout: np.ndarray, state: np.ndarray) -> float:
    """Its Hessian is Cox's at eta = 0, with time at risk in place of events."""
    target, eta, residual, product = state[TARGET], state[ETA], state[RESIDUAL], state[SCRATCH]
    value = 0.0
    copy(state[SAMPLE_WEIGHT], state[RISK])
    _expected_events(layout, state)
    hessian_product(np.intp(ADDITIVE), layout, state, eta, product)
    for i in range(len(eta)):
        value += (product[i] / 2 - target[i]) * eta[i]
        residual[i] = target[i] - product[i]
    return value


@inner
def _expected_events(layout: np.ndarray, state: np.ndarray) -> None:
    """From RISK: the risk sets' sums in SCRATCH, the HAZARD, and each row's expected events in DIAGONAL."""
    mass, risk, sums = state[MASS], state[RISK], state[SCRATCH]
    inverse_sum, hazard, expected = state[INVERSE_SUM], state[HAZARD], state[DIAGONAL]
    copy(risk, sums)
    sum_over_risk_sets(layout, state, sums)
    for i in range(len(sums)):
        inverse_sum[i] = 1 / (sums[i] + _TINY)
        hazard[i] = expected[i] = mass[i] * inverse_sum[i]
    sum_over_times_at_risk(layout, state, expected)
    for i in range(len(sums)):
        expected[i] *= risk[i]


@inner
def any_beyond(limit: float, eta: np.ndarray, weight: np.ndarray) -> bool:
    """Whether a sample that has weight is further than `limit` from zero."""
    count = 0
    for i in range(len(eta)):
        count += (abs(eta[i]) > limit) & (weight[i] > 0)
    return count > 0


@scalar
def is_no_worse(objective: float, before: float, n_samples: int) -> bool:
    """To within rounding, which grows with the samples: equal terms of a sum all round the same way."""
    return objective <= before + max(1e-14, 2e-17 * n_samples) * (1 + abs(before))


@kernel
def _evaluate_each(
    loss: Loss,
    loss_rows: np.ndarray,
    etas: np.ndarray,
    picks: np.ndarray,
    states: np.ndarray,
    out: np.ndarray,
) -> None:
    for m in range(len(loss_rows)):
        state = states[m % len(states)]
        if m < len(states) or loss_rows[m] != loss_rows[m - 1]:
            copy_rows(loss.table[loss_rows[m]], state)
        copy(etas[picks[m]], state[ETA])
        out[m] = evaluate_loss(loss.kind, loss.layout, state)


def values_at(
    loss: Loss, loss_rows: np.ndarray, etas: np.ndarray, states: np.ndarray, picks: np.ndarray | None = None
) -> np.ndarray:
    """The loss under weighting loss_rows[m] at etas[m], or at etas[picks[m]].

    `states` holds a state for each, or one that all reuse.
    """
    values = np.empty(len(loss_rows))
    _evaluate_each(loss, loss_rows, etas, np.arange(len(values)) if picks is None else picks, states, values)
    return values


@kernel
def hessian_products(loss: Loss, state: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    for m in range(len(vectors)):
        hessian_product(loss.kind, loss.layout, state, vectors[m], out[m])
