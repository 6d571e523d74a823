"""Sums over risk sets for a tile of genes at once.

Nested risk sets need one pass, and no room for their sums. Any other layout has a function of its own, which
is only compiled for those who use it.
"""

import numpy as np

from survsel.solver.kernels.jit import inlined, inner
from survsel.solver.kernels.linalg import add_multiple, aligned
from survsel.solver.kernels.risk_sums import IS_NESTED, N_TIES, NOBODY
from survsel.solver.kernels.vecmath import exp, log

TILE = 64  # genes that a pass over the whole matrix takes at once, so that its loops vectorise across them

# Where `cox_terms_by_gene` keeps each number of a tile's genes. Constant offsets into one flat array show
# the compiler that they cannot overlap. S0, S1 and S2 are the risk set's sums of exp(eta) times 1, z and
# z^2, and the last three are those sums before a group of tied events.
SLOPE, VALUE, SCORE, INFORMATION, _S0, _S1, _S2, _BEFORE0, _BEFORE1, _BEFORE2, COX_TERMS_END = range(
    0, 11 * TILE, TILE
)


def room_for_sums(layout: np.ndarray, width: int) -> np.ndarray | None:
    """Each row's S0, S1 and S2, and their sums over its risk set. None where the layout needs no room."""
    return None if layout[0, IS_NESTED] else aligned(2, width, 3 * TILE)


@inner
def risk_set_variances(
    weight: np.ndarray, mass: np.ndarray, tile: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """For each gene of a tile, the sum over the risk sets of `mass` times its variance there."""
    sums, squares, integral, at_risk = scratch[0], scratch[1], scratch[2], 0.0
    for j in range(TILE):
        sums[j] = squares[j] = integral[j] = 0.0
    for i in range(len(tile)):
        w, row = weight[i], tile[i]
        at_risk += w
        if at_risk > 0:
            duration, inverse = mass[i] / at_risk, 1 / at_risk
            for j in range(len(row)):
                first, second = sums[j] + w * row[j], squares[j] + w * row[j] * row[j]
                sums[j], squares[j] = first, second
                integral[j] += duration * (second - first * first * inverse)
    for j in range(len(out)):
        out[j] = integral[j]


@inner
def cox_terms_by_gene(
    ties: np.ndarray,
    target: np.ndarray,
    mass: np.ndarray,
    share: np.ndarray,
    tile: np.ndarray,
    width: int,
    terms: np.ndarray,
) -> None:
    """Set VALUE, SCORE and INFORMATION of the one-gene Cox models of a tile, at their SLOPE."""
    for j in range(VALUE, COX_TERMS_END):
        terms[j] = 0.0
    start = group = 0
    while start < len(tile):
        tied = group < len(ties) and ties[group, 0] == start
        stop = ties[group, 1] if tied else start + 1
        group += tied
        for j in range(3 * TILE if tied else 0):
            terms[_BEFORE0 + j] = terms[_S0 + j]
        for i in range(start, stop):
            z, event = tile[i], target[i]
            for j in range(width):
                eta = terms[SLOPE + j] * z[j]
                risk = exp(eta)
                terms[_S0 + j] += risk
                terms[_S1 + j] += risk * z[j]
                terms[_S2 + j] += risk * z[j] * z[j]
                terms[VALUE + j] -= event * eta
                terms[SCORE + j] += event * z[j]
        for i in range(start, stop):
            events, gone = mass[i], share[i]
            for j in range(width if events > 0 else 0):
                total = (1 - gone) * terms[_S0 + j] + gone * terms[_BEFORE0 + j]
                first = (1 - gone) * terms[_S1 + j] + gone * terms[_BEFORE1 + j]
                second = (1 - gone) * terms[_S2 + j] + gone * terms[_BEFORE2 + j]
                _add_events(terms, j, events, total, first, second)
        start = stop


@inner
def risk_set_variances_by_steps(
    layout: np.ndarray,
    weight: np.ndarray,
    mass: np.ndarray,
    tile: np.ndarray,
    room: np.ndarray,
    out: np.ndarray,
) -> None:
    """`risk_set_variances` in any layout."""
    for i in range(len(tile)):
        w, z, own = weight[i], tile[i], room[0, i]
        for j in range(TILE):
            own[j], own[TILE + j], own[2 * TILE + j] = w, w * z[j], w * z[j] * z[j]
    _take_steps(layout, room)
    for j in range(len(out)):
        out[j] = 0.0
    for i in range(len(mass)):
        sums = room[1, i]
        for j in range(len(out) if mass[i] > 0 else 0):
            mean = sums[TILE + j] / sums[j]
            out[j] += mass[i] * (sums[2 * TILE + j] / sums[j] - mean * mean)


@inner
def cox_terms_by_steps(
    layout: np.ndarray,
    target: np.ndarray,
    mass: np.ndarray,
    share: np.ndarray,
    tile: np.ndarray,
    room: np.ndarray,
    terms: np.ndarray,
) -> None:
    """`cox_terms_by_gene` in any layout."""
    for j in range(VALUE, _S0):
        terms[j] = 0.0
    for i in range(len(tile)):
        z, event, own = tile[i], target[i], room[0, i]
        for j in range(TILE):
            eta = terms[SLOPE + j] * z[j]
            risk = exp(eta)
            own[j], own[TILE + j], own[2 * TILE + j] = risk, risk * z[j], risk * z[j] * z[j]
            terms[VALUE + j] -= event * eta
            terms[SCORE + j] += event * z[j]
    _take_steps(layout, room)
    group = 1
    for i in range(len(tile)):
        group += group <= layout[0, N_TIES] and layout[group, 1] == i
        tied = group <= layout[0, N_TIES] and layout[group, 0] <= i
        without, within = (
            room[1, layout[group, 0] if tied else i],
            room[1, layout[group, 1] - 1 if tied else i],
        )
        events, gone = mass[i], share[i]
        for j in range(TILE if events > 0 else 0):
            total = (1 - gone) * within[j] + gone * without[j]
            first = (1 - gone) * within[TILE + j] + gone * without[TILE + j]
            second = (1 - gone) * within[2 * TILE + j] + gone * without[2 * TILE + j]
            _add_events(terms, j, events, total, first, second)


@inner
def _take_steps(layout: np.ndarray, room: np.ndarray) -> None:
    """Sum the rows of room[0] over each risk set, into room[1]. Its spare row keeps the running total."""
    total = room[1, NOBODY]
    for i in range(room.shape[1]):
        for j in range(3 * TILE):
            room[1, i, j] = 0.0
    for step in range(layout[0, N_TIES] + 1, len(layout)):
        source, target = layout[step, 0], layout[step, 1]
        for j in range(3 * TILE if source & target == NOBODY else 0):
            total[j] = 0.0
        if source != NOBODY:
            add_multiple(total, 1.0, room[0, source])
        if target != NOBODY:
            add_multiple(room[1, target], 1.0, total)


@inlined
def _add_events(terms: np.ndarray, j: int, events: float, total: float, first: float, second: float) -> None:
    """Add the terms of one risk set, from its S0, S1 and S2."""
    mean = first / total
    terms[VALUE + j] += events * log(total)
    terms[SCORE + j] -= events * mean
    terms[INFORMATION + j] += events * (second / total - mean * mean)
