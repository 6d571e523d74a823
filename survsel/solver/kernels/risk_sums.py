"""The compiled sums over risk sets, for samples in the order of `RiskSets`.

`ties` holds the start and stop of each group of events that Efron's method averages, and a row's `share`
is how much of its group has left its risk set. Without `ties`, a risk set is read at its last row.

Where exp(eta) would overflow, each row's values are divided by the largest exp(eta) in its risk set.
`decay[i]` then converts a sum from the scale of row i - 1 to that of row i. Nothing comes before row 0,
so `decay[0]` tells which case holds: it is 0 for such sums, and 1 for plain ones.
"""

import numpy as np

from survsel.solver.kernels.jit import inner, scalar
from survsel.solver.kernels.vecmath import exp, log

NO_TIES = np.empty((0, 2), dtype=np.int64)
TILE = 64  # genes that a pass over the whole matrix takes at once, so that its loops vectorise across them

# Where `cox_terms_by_gene` keeps each number of a tile's genes. Constant offsets into one flat array show
# the compiler that they cannot overlap. S0, S1 and S2 are the risk set's sums of exp(eta) times 1, z and
# z^2, and the last three are those sums before a group of tied events.
SLOPE, VALUE, SCORE, INFORMATION, _S0, _S1, _S2, _BEFORE0, _BEFORE1, _BEFORE2, COX_TERMS_END = range(
    0, 11 * TILE, TILE
)


@scalar
def _running(total: float, a: float, b: float, c: float, d: float) -> tuple[float, float, float, float]:
    """Four running sums, grouped so that only one addition waits for the last four."""
    two = a + b
    three = two + c
    return total + a, total + two, total + three, total + (three + d)


@inner
def sum_over_risk_sets(ties: np.ndarray, share: np.ndarray, decay: np.ndarray, values: np.ndarray) -> None:
    """Replace each value by the sum over its row's risk set."""
    total, plain = 0.0, decay[0] == 1
    if plain:
        for block in range(len(values) // 4):
            i = 4 * block
            values[i], values[i + 1], values[i + 2], total = _running(
                total, values[i], values[i + 1], values[i + 2], values[i + 3]
            )
            values[i + 3] = total
    else:
        for i in range(len(values)):
            total = values[i] = values[i] + decay[i] * total
    for group in range(len(ties) - 1, -1, -1):  # backwards, as a group reads the row before it
        start, stop = ties[group, 0], ties[group, 1]
        without = values[start - 1] * (1.0 if plain else decay[start]) if start else 0.0
        within = values[stop - 1]
        for i in range(start, stop):
            values[i] = within + share[i] * (without - within)


@inner
def sum_over_times_at_risk(
    ties: np.ndarray, share: np.ndarray, decay: np.ndarray, values: np.ndarray
) -> None:
    """The transpose of `sum_over_risk_sets`: the sum over the rows in whose risk sets a row is."""
    total, plain = 0.0, decay[0] == 1
    for group in range(len(ties)):
        start, stop = ties[group, 0], ties[group, 1]
        without = within = 0.0
        for i in range(start, stop):
            without += share[i] * values[i]
            within += values[i]
            values[i] = 0.0
        values[stop - 1] = within - without
        if start:
            values[start - 1] += without * (1.0 if plain else decay[start])
    if plain:
        for block in range(len(values) // 4):
            i = max(len(values) - 4 - 4 * block, 0)
            values[i + 3], values[i + 2], values[i + 1], total = _running(
                total, values[i + 3], values[i + 2], values[i + 1], values[i]
            )
            values[i] = total
    else:
        for i in range(len(values) - 1, -1, -1):
            values[i] += total
            total = decay[i] * values[i]


@inner
def largest_in_risk_sets(
    ties: np.ndarray, weight: np.ndarray, eta: np.ndarray, largest: np.ndarray, decay: np.ndarray
) -> None:
    """Find the largest eta in each row's risk set, and the `decay` for sums that are relative to it."""
    so_far, group, stop = -1e300, 0, 0
    for i in range(len(eta)):
        before = so_far
        if i == stop:  # tied events join the risk set together
            tied = group < len(ties) and ties[group, 0] == i
            stop = ties[group, 1] if tied else i + 1
            group += tied
            for joining in range(i, stop):
                if weight[joining] > 0:
                    so_far = max(so_far, eta[joining])
        largest[i], decay[i] = so_far, exp(before - so_far)
    decay[0] = 0.0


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
                mean = first / total
                terms[VALUE + j] += events * log(total)
                terms[SCORE + j] -= events * mean
                terms[INFORMATION + j] += events * (second / total - mean * mean)
        start = stop
