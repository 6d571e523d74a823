"""The three losses as functions of the linear predictor eta.

Each is  sum(mass * A(eta)) - target . eta,  with A the log of a risk-set sum (Cox), half a risk-set
variance (additive), or log(1 + exp(eta)) (logistic). Samples are sorted by falling time, so a risk
set is a prefix. A `Loss` has a row for each fit: a fold is a row in which the held-out weigh nothing.
"""

from typing import NamedTuple

import numpy as np

from survsel.solver.jit import inner, kernel, scalar
from survsel.solver.linalg import aligned, copy, copy_rows
from survsel.solver.vecmath import EXP_LIMIT, exp, log

COX, ADDITIVE, LOGISTIC = range(3)

# The rows of a fit's `state`. The first four define its loss. SHARE is how much of its tie group has
# already left a tied event's risk set. `evaluate` reads ETA and fills the rest.
WEIGHT, TARGET, MASS, SHARE, ETA, RESIDUAL, RISK, INVERSE_SUM, HAZARD, DIAGONAL, SCRATCH = range(11)
_TINY = 1e-290  # keeps an empty risk set from dividing by zero


class Loss(NamedTuple):
    kind: int
    ties: np.ndarray  # (tie groups, 2): the rows, start and stop, of events that Efron's method averages
    fits: np.ndarray  # (fits, 4, n): the first rows of each fit's state

    @property
    def weight(self) -> np.ndarray:
        return self.fits[:, WEIGHT]

    @property
    def events(self) -> np.ndarray:
        """Each fit's events per unit of weight, under a likelihood."""
        return self.fits[:, TARGET].sum(axis=1)


def new_state(loss: Loss, spare_rows: int = 0) -> np.ndarray:
    return aligned(SCRATCH + 1 + spare_rows, loss.fits.shape[2])


@scalar
def _running(total: float, a: float, b: float, c: float, d: float) -> tuple[float, float, float, float]:
    """Four running sums, grouped so that only one addition waits for the last four."""
    two = a + b
    three = two + c
    return total + a, total + two, total + three, total + (three + d)


@inner
def _sum_over_risk_sets(ties: np.ndarray, share: np.ndarray, values: np.ndarray) -> None:
    total = 0.0
    for block in range(len(values) // 4):
        i = 4 * block
        values[i], values[i + 1], values[i + 2], total = _running(
            total, values[i], values[i + 1], values[i + 2], values[i + 3]
        )
        values[i + 3] = total
    for group in range(len(ties) - 1, -1, -1):  # backwards, as a group reads the row before it
        start, stop = ties[group, 0], ties[group, 1]
        without, within = values[start - 1] if start else 0.0, values[stop - 1]
        for i in range(start, stop):
            values[i] = within + share[i] * (without - within)


@inner
def _sum_over_times_at_risk(ties: np.ndarray, share: np.ndarray, values: np.ndarray) -> None:
    """The transpose of `_sum_over_risk_sets`."""
    for group in range(len(ties)):
        start, stop = ties[group, 0], ties[group, 1]
        without = within = 0.0
        for i in range(start, stop):
            without += share[i] * values[i]
            within += values[i]
            values[i] = 0.0
        values[stop - 1] = within - without
        if start:
            values[start - 1] += without
    total = 0.0
    for block in range(len(values) // 4):
        i = max(len(values) - 4 - 4 * block, 0)
        values[i + 3], values[i + 2], values[i + 1], total = _running(
            total, values[i + 3], values[i + 2], values[i + 1], values[i]
        )
        values[i] = total


@inner
def curve(kind: int, ties: np.ndarray, state: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """Multiply a vector by the Hessian in eta, at the point last evaluated."""
    risk, inverse_sum, hazard, diagonal = state[RISK], state[INVERSE_SUM], state[HAZARD], state[DIAGONAL]
    if kind == LOGISTIC:
        for i in range(len(out)):
            out[i] = diagonal[i] * vector[i]
        return
    for i in range(len(out)):
        out[i] = risk[i] * vector[i]
    _sum_over_risk_sets(ties, state[SHARE], out)
    for i in range(len(out)):
        out[i] = hazard[i] * _mean(out[i], inverse_sum[i])
    _sum_over_times_at_risk(ties, state[SHARE], out)
    for i in range(len(out)):
        out[i] = diagonal[i] * vector[i] - risk[i] * out[i]


@scalar
def _mean(total: float, inverse_sum: float) -> float:
    """A product that the compiler may not regroup: its other factor could overflow."""
    return total * inverse_sum


@inner
def evaluate(kind: int, ties: np.ndarray, state: np.ndarray) -> float:
    """Return the loss, and leave minus its gradient in state[RESIDUAL]."""
    weight, target, mass, eta = state[WEIGHT], state[TARGET], state[MASS], state[ETA]
    residual, risk, inverse_sum = state[RESIDUAL], state[RISK], state[INVERSE_SUM]
    hazard, diagonal, scratch = state[HAZARD], state[DIAGONAL], state[SCRATCH]
    n, value = len(eta), 0.0
    if kind == LOGISTIC:
        for i in range(n):
            risk[i] = exp(eta[i])
        for i in range(n):
            value += mass[i] * (log(1 + risk[i]) + max(eta[i] - EXP_LIMIT, 0.0)) - target[i] * eta[i]
        for i in range(n):
            complement = 1 / (1 + risk[i])
            expected = mass[i] * _mean(risk[i], complement)
            residual[i], diagonal[i] = target[i] - expected, expected * complement
        return value

    if kind == COX:
        for i in range(n):
            risk[i] = weight[i] * exp(eta[i])
    else:
        copy(weight, risk)
    copy(risk, scratch)
    _sum_over_risk_sets(ties, state[SHARE], scratch)
    for i in range(n):
        inverse_sum[i] = 1 / (scratch[i] + _TINY)
        hazard[i] = diagonal[i] = mass[i] * inverse_sum[i]
    _sum_over_times_at_risk(ties, state[SHARE], diagonal)
    for i in range(n):
        diagonal[i] *= risk[i]
    if kind == COX:
        for i in range(n):
            value += mass[i] * log(scratch[i] + _TINY) - target[i] * eta[i]
            residual[i] = target[i] - diagonal[i]
        return value

    curve(kind, ties, state, eta, scratch)
    for i in range(n):
        value += (scratch[i] / 2 - target[i]) * eta[i]
        residual[i] = target[i] - scratch[i]
    return value


@scalar
def is_no_worse(objective: float, before: float, n_samples: int) -> bool:
    """To within rounding, which grows with the samples: equal terms of a sum all round the same way."""
    return objective <= before + max(1e-14, 2e-17 * n_samples) * (1 + abs(before))


@kernel
def _evaluate_each(
    loss: Loss, fits: np.ndarray, etas: np.ndarray, rows: np.ndarray, states: np.ndarray, out: np.ndarray
) -> None:
    for m in range(len(fits)):
        state = states[m % len(states)]
        if m < len(states) or fits[m] != fits[m - 1]:
            copy_rows(loss.fits[fits[m]], state)
        copy(etas[rows[m]], state[ETA])
        out[m] = evaluate(loss.kind, loss.ties, state)


def values_at(
    loss: Loss, fits: np.ndarray, etas: np.ndarray, states: np.ndarray, rows: np.ndarray | None = None
) -> np.ndarray:
    """The loss of fits[m] at etas[m], or etas[rows[m]]. `states` has one for each, or one that all reuse."""
    values = np.empty(len(fits))
    _evaluate_each(loss, fits, etas, np.arange(len(fits)) if rows is None else rows, states, values)
    return values


@kernel
def curve_each(loss: Loss, state: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    for m in range(len(vectors)):
        curve(loss.kind, loss.ties, state, vectors[m], out[m])
