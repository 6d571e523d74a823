"""The solver's working set: candidate genes with the active ones first, and their inverse Hessian.

The inverse only steers the steps, so it may lag behind the fit. It is bordered when a gene enters,
deflated when one leaves, corrected by BFGS after a step, and now and then rebuilt.
"""

from typing import NamedTuple

import numpy as np

from survsel.solver.jit import ZERO, inlined, inner
from survsel.solver.linalg import (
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
from survsel.solver.losses import ETA, SCRATCH, Loss, curve, evaluate, new_state

# The rows of `genes`. A gene's penalty is WEIGHT * p(SCALE * |BETA|), and UNIT turns its SCORE (minus the
# gradient) into the units of lambda. CURVATURE is what the penalty's step assumes of the loss.
# An unpenalised column has no WEIGHT or SIGN, and CURVATURE is its slight ridge. A constant one has no UNIT.
SCALE, WEIGHT, UNIT, CURVATURE, BETA, SIGN, SCORE, PULL, BEND, STEP = range(10)
OLD_BETA, OLD_SCORE = range(10, 12)  # before the last step
LAST_SCORE, TREND = range(12, 14)  # the score at the last lambda, and its change from the one before
BARRED = 14  # the lambda at which a jump failed
SPARE, MIXES = 15, 18  # three rows of scratch, and a panel of it
# The rows of `labels`: a candidate's row of `columns`; its place as given; 0, 1, 2, ...; scratch.
ROWS, PLACES, COUNTING, LAPACK = range(4)
PANEL, _PANEL_ROWS = SCRATCH + 1, 32  # where in `state` Hessian rows are computed, and how many together
_CACHED = 100_000  # doubles
_DAMPING = 1e-9  # keeps the inverse finite among collinear genes


class Work(NamedTuple):
    """A few tables with named rows, since each array passed slows a call and its compilation."""

    kind: int  # of loss
    ties: np.ndarray
    state: np.ndarray  # the loss's, then a panel of scratch
    columns: np.ndarray  # standardised genes, a row each
    labels: np.ndarray  # (4, candidates)
    genes: np.ndarray  # (numbers, candidates)
    inverse: np.ndarray


def new_work(loss: Loss, columns: np.ndarray, n_candidates: int) -> Work:
    room = padded(n_candidates) | 8  # an odd number of cache lines avoids cache conflicts
    labels = np.tile(np.arange(room, dtype=np.uint32), (LAPACK + 1, 1))
    return Work(
        loss.kind,
        loss.ties,
        new_state(loss, _PANEL_ROWS),
        columns,
        labels,
        aligned(MIXES + _PANEL_ROWS, room),
        aligned(room, room),
    )


@inner
def swap(work: Work, i: int, j: int) -> None:
    labels, genes = work.labels, work.genes
    for row in range(COUNTING):
        labels[row, i], labels[row, j] = labels[row, j], labels[row, i]
    for row in range(SPARE):
        genes[row, i], genes[row, j] = genes[row, j], genes[row, i]


@inner
def gather_active(work: Work, among: int) -> int:
    """Move the nonzero and the unpenalised to the front, and count them."""
    genes, size = work.genes, ZERO
    for j in range(among):
        penalized = genes[WEIGHT, j] > 0
        if genes[UNIT, j] > 0 and (genes[BETA, j] != 0 or not penalized):
            genes[SIGN, j] = np.sign(genes[BETA, j]) if penalized else 0.0
            if j != size:
                swap(work, size, j)
            size += 1
    return size


@inner
def move_to_beta(work: Work, size: int) -> float:
    """Bring eta and the state up to date with the first `size` coefficients, and return the loss."""
    combine(work.columns, work.labels[ROWS, :size], work.genes[BETA], work.state[ETA])
    return evaluate(work.kind, work.ties, work.state)


@inner
def hessian_rows(work: Work, start: int, stop: int) -> None:
    """Write rows start to stop of the loss's Hessian, up to the diagonal, where the inverse is kept."""
    # A low panel wastes less above the diagonal. A high one passes less often over uncached columns.
    height = 4 if stop * work.columns.shape[1] < _CACHED else _PANEL_ROWS
    for first in range(start, stop, height):
        last = min(first + height, stop)
        for j in range(first, last):
            curve(
                work.kind,
                work.ties,
                work.state,
                work.columns[work.labels[ROWS, j]],
                work.state[PANEL + j - first],
            )
        panel = work.state[PANEL : PANEL + last - first]
        cross_dots(work.columns, work.labels[ROWS, :last], panel, panel.shape[1], work.inverse[first:last])


@inlined
def rebuild(work: Work, size: int) -> None:
    """Invert the exact Hessian plus BEND, with more damping if rounding has made it indefinite."""
    damping = _DAMPING
    while size and damping < 1e6:
        hessian_rows(work, ZERO, size)
        for j in range(size):
            work.inverse[j, j] += work.genes[BEND, j] + damping * (abs(work.inverse[j, j]) + 1e-3)
        if factorize(work.inverse, size, work.labels[LAPACK]):
            invert_factorized(work.inverse, work.labels[LAPACK])
            return
        damping *= 1e3


@inner
def times_inverse(work: Work, size: int, vector: np.ndarray, out: np.ndarray) -> None:
    combine(work.inverse, work.labels[COUNTING, :size], vector, out[: (size + 7) // 8 * 8])


@inner
def add_outer(work: Work, size: int, factor: float, vector: np.ndarray) -> None:
    """inverse += factor * vector vector'. Whole cache lines are written: what lies past `size` is unused."""
    width = (size + 7) // 8 * 8
    for j in range(size, width):
        vector[j] = 0.0
    for j in range(size):
        add_multiple(work.inverse[j, :width], factor * vector[j], vector)


@inner
def admit(work: Work, size: int, new_size: int) -> None:
    """Border the inverse with the genes from `size` to `new_size`, a panel of them in one pass over it.

    A gene's mix is its regression on the genes before it, less itself. Each adds mix mix' / curvature.
    """
    inverse, bend, counting = work.inverse, work.genes[BEND], work.labels[COUNTING]
    mixes, gains, weights = work.genes[MIXES:], work.genes[SPARE], work.genes[SPARE + 1]
    for first in range(size, new_size, _PANEL_ROWS):
        last = min(first + _PANEL_ROWS, new_size)
        width = (last + 7) // 8 * 8
        hessian_rows(work, first, last)
        cross_dots(inverse, counting[:first], inverse[first:last], first, mixes)
        for j in range(first, last):
            mix, own = mixes[j - first], inverse[j, j] + bend[j]
            for i in range(first, width):
                mix[i] = 0.0
            for m in range(j - first):
                add_multiple(mix[:width], gains[m] * dot(mixes[m, :j], inverse[j]), mixes[m])
            left, mix[j] = own - dot(mix[:j], inverse[j]), -1.0
            if left < 0.1 * own:  # the lagging inverse may spoil a small difference, so measure it
                combine(work.columns, work.labels[ROWS, : j + 1], mix, work.state[PANEL])
                curve(work.kind, work.ties, work.state, work.state[PANEL], work.state[PANEL + 1])
                left = dot(work.state[PANEL], work.state[PANEL + 1])
                for i in range(j + 1):
                    left += bend[i] * mix[i] * mix[i]
            gains[j - first] = 1 / max(left, _DAMPING * (abs(own) + 1e-3))
        for j in range(first, last):
            for i in range(last):
                inverse[i, j] = inverse[j, i] = 0.0
        for i in range(last):
            for m in range(last - first):
                weights[m] = gains[m] * mixes[m, i]
            add_combination(mixes, counting[: last - first], weights, inverse[i, :width])


@inner
def dismiss(work: Work, size: int, j: int) -> None:
    """Take gene j out of the inverse, and put the last active gene in its place."""
    inverse, last, column = work.inverse, size - 1, work.genes[SPARE]
    copy(inverse[j, :size], column)
    add_outer(work, size, -1 / column[j], column)
    copy(inverse[last, :size], inverse[j])
    for i in range(last):
        inverse[i, j] = inverse[i, last]
    swap(work, j, last)


@inner
def bend_more(work: Work, size: int, j: int, change: float) -> None:
    """Add `change` to the Hessian's j-th diagonal entry, or as much of it as keeps the inverse in hand."""
    column = work.genes[SPARE]
    copy(work.inverse[j, :size], column)
    if 1 + change * column[j] < 0.05:
        change = -0.5 / column[j]
    add_outer(work, size, -change / (1 + change * column[j]), column)
    work.genes[BEND, j] += change


@inner
def learn_from_step(work: Work, size: int) -> None:
    """The BFGS correction: make the inverse agree with how the scores changed over the last step."""
    genes, moved, change, image = work.genes, work.genes[SPARE], work.genes[SPARE + 1], work.genes[SPARE + 2]
    width = (size + 7) // 8 * 8
    for j in range(size):
        moved[j] = genes[BETA, j] - genes[OLD_BETA, j]
        change[j] = genes[OLD_SCORE, j] - genes[SCORE, j] + genes[BEND, j] * moved[j]
    along = dot(moved[:size], change)
    if along <= 1e-24:
        return
    times_inverse(work, size, change, image)
    half = (1 + dot(image[:size], change) / along) / 2
    for j in range(size):
        image[j] = (half * moved[j] - image[j]) / along
    for j in range(size, width):
        moved[j] = image[j] = 0.0
    for j in range(size):
        row, a, b = work.inverse[j], moved[j], image[j]
        for i in range(width):
            row[i] += a * image[i] + b * moved[i]
