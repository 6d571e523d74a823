"""The compiled sums over risk sets, for samples in the order of `RiskSets`.

A `layout` is a table of pairs of row numbers: a heading, then the ties, then the steps.

- The ties are the start and stop of each group of events that Efron's method averages. A row's EFRON_SHARE is
  how much of its group has left its risk set. Without ties, a risk set is read at its last row.
- A step adds one row to a running total, and then the total to another row. Either may be NOBODY, and both
  together start a new total. The same steps, backwards, give the transpose. See `solver/runs.py`.
- In a *nested* layout each risk set is all the rows up to its own, so a plain running sum does for the steps.

Where exp(eta) would overflow, the state IS_SHIFTED: each risk set is divided by its largest exp(eta).
"""

import numpy as np

from survsel.solver.kernels.jit import inner, kernel, scalar
from survsel.solver.kernels.state import (
    EFRON_SHARE,
    ETA,
    IS_SHIFTED,
    SAMPLE_SHIFT,
    SAMPLE_WEIGHT,
    SET_SHIFT,
    SUMMANDS,
)
from survsel.solver.kernels.vecmath import exp

NOBODY = -1  # as an index it is the last row, which a layout that is not nested keeps empty
N_TIES, IS_NESTED = 0, 1  # the heading
FORWARD, TRANSPOSED = np.intp(0), np.intp(1)
NO_RISK_SETS = np.zeros((1, 2), dtype=np.int64)
_LOWEST = -1e300


def pack_layout(ties: np.ndarray, steps: np.ndarray, *, nested: bool) -> np.ndarray:
    """One table, since each further array slows the kernels' calls and their compilation."""
    return np.concatenate([[[len(ties), nested]], ties, steps], dtype=np.int64)


@scalar
def _running(total: float, a: float, b: float, c: float, d: float) -> tuple[float, float, float, float]:
    """Four running sums, grouped so that only one addition waits for the last four."""
    two = a + b
    three = two + c
    return total + a, total + two, total + three, total + (three + d)


@inner
def sum_over_risk_sets(layout: np.ndarray, state: np.ndarray, values: np.ndarray) -> None:
    """Replace each value by the sum over its row's risk set."""
    total, share, shifted = 0.0, state[EFRON_SHARE], state[IS_SHIFTED, 0] > 0
    if shifted or not layout[0, IS_NESTED]:
        _take_steps(layout, state, values, FORWARD)
    else:
        for block in range(len(values) // 4):
            i = 4 * block
            values[i], values[i + 1], values[i + 2], total = _running(
                total, values[i], values[i + 1], values[i + 2], values[i + 3]
            )
            values[i + 3] = total
    for group in range(layout[0, N_TIES], 0, -1):  # backwards, as a group may read the row before it
        start, stop = layout[group, 0], layout[group, 1]
        before = start - layout[0, IS_NESTED]  # the row that has the risk set without the group
        without, within = values[before] if before >= 0 else 0.0, values[stop - 1]
        if shifted:
            without *= exp(state[SET_SHIFT, start] - state[SET_SHIFT, before])
        for i in range(start, stop):
            values[i] = within + share[i] * (without - within)


@inner
def sum_over_times_at_risk(layout: np.ndarray, state: np.ndarray, values: np.ndarray) -> None:
    """The transpose of `sum_over_risk_sets`: the sum over the rows in whose risk sets a row is."""
    total, share, shifted = 0.0, state[EFRON_SHARE], state[IS_SHIFTED, 0] > 0
    for group in range(1, layout[0, N_TIES] + 1):
        start, stop = layout[group, 0], layout[group, 1]
        before = start - layout[0, IS_NESTED]
        without = within = 0.0
        for i in range(start, stop):
            without += share[i] * values[i]
            within += values[i]
            values[i] = 0.0
        values[stop - 1] = within - without
        if shifted:
            without *= exp(state[SET_SHIFT, start] - state[SET_SHIFT, before])
        if before >= 0:
            values[before] += without
    if shifted or not layout[0, IS_NESTED]:
        _take_steps(layout, state, values, TRANSPOSED)
    else:
        for block in range(len(values) // 4):
            i = max(len(values) - 4 - 4 * block, 0)
            values[i + 3], values[i + 2], values[i + 1], total = _running(
                total, values[i + 3], values[i + 2], values[i + 1], values[i]
            )
            values[i] = total


@inner
def _take_steps(layout: np.ndarray, state: np.ndarray, values: np.ndarray, way: int) -> None:
    """Replace the values by their sums along the steps, going FORWARD or TRANSPOSED."""
    first, shifted, summands = layout[0, N_TIES] + 1, state[IS_SHIFTED, 0] > 0, state[SUMMANDS]
    for i in range(len(values)):
        summands[i], values[i] = values[i], 0.0
    total, scale = 0.0, _LOWEST  # if shifted, the total is in units of exp(scale)
    for number in range(len(layout) - first):
        step = np.uintp(len(layout) - 1 - number if way else first + number)
        source, target = layout[step, way], layout[step, 1 - way]
        if source & target == NOBODY:
            total, scale = 0.0, _LOWEST
        elif not shifted:
            total += summands[source]
            values[target] += total
        else:
            shift = _LOWEST if source == NOBODY else state[SAMPLE_SHIFT + way, source]
            ratio = exp(-abs(shift - scale))
            total = total * ratio + summands[source] if shift > scale else total + summands[source] * ratio
            scale = max(scale, shift)
            values[target] += total * exp(min(scale + state[SET_SHIFT - way, target], 0.0))
    if not layout[0, IS_NESTED]:
        values[NOBODY] = 0.0


@inner
def shift_risk_sets(layout: np.ndarray, state: np.ndarray) -> None:
    """From here on, count each sample exp(eta) times, relative to the largest eta in the risk set."""
    own, shift, largest = state[SAMPLE_SHIFT], state[SET_SHIFT], _LOWEST
    state[IS_SHIFTED, 0] = 1.0
    for i in range(len(own)):
        own[i] = state[ETA, i] if state[SAMPLE_WEIGHT, i] > 0 else _LOWEST
        shift[i] = -own[i]
    for step in range(layout[0, N_TIES] + 1, len(layout)):
        source, target = layout[step, 0], layout[step, 1]
        largest = _LOWEST if source & target == NOBODY else max(largest, own[source])
        shift[target] = min(shift[target], -largest)
    for group in range(1, layout[0, N_TIES] + 1):  # tied events join the risk set together
        for i in range(layout[group, 0], layout[group, 1]):
            shift[i] = shift[layout[group, 1] - 1]


@kernel
def sum_rows(layout: np.ndarray, state: np.ndarray, table: np.ndarray, way: int, shifted: bool) -> None:
    """Take the steps in each row of a table. If `shifted`, the state must have the weights and ETA."""
    if shifted:
        shift_risk_sets(layout, state)
    for row in range(len(table)):
        _take_steps(layout, state, table[row], way)
