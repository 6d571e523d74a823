"""The active genes' inverse Hessian.

It only steers the steps, so it may lag behind the fit. It gains a row and a column when a gene enters, loses
them when one leaves, is corrected by BFGS after a step, and is now and then computed afresh.
"""

import numpy as np

from survsel.solver.kernels.jit import ZERO, inlined, inner, scalar
from survsel.solver.kernels.linalg import (
    add_combination,
    add_multiple,
    combine,
    copy,
    cross_dots,
    dot,
    factorize,
    invert_factorized,
    multiply,
)
from survsel.solver.kernels.losses import hessian_product
from survsel.solver.kernels.working_set import (
    BETA,
    COLUMN_ROW,
    CORRECTIONS,
    COUNTING,
    FACTOR,
    LAPACK,
    OLD_BETA,
    OLD_SCORE,
    PANEL,
    PANEL_ROWS,
    PENALTY_CURVATURE,
    PENALTY_WEIGHT,
    SCORE,
    SIGN,
    SPARE,
    WorkingSet,
    hessian_rows,
    swap,
)

_DAMPING = 1e-9  # keeps the inverse finite among collinear genes


@inlined
def invert_hessian(work: WorkingSet, n_active: int) -> None:
    """Invert the objective's exact Hessian, with more damping if rounding has made it indefinite."""
    damping = _DAMPING
    while n_active and damping < 1e6:
        hessian_rows(work, ZERO, n_active)
        for j in range(n_active):
            work.inverse[j, j] += work.genes[PENALTY_CURVATURE, j] + damping * (
                abs(work.inverse[j, j]) + 1e-3
            )
        if factorize(work.inverse, n_active, work.labels[LAPACK]):
            invert_factorized(work.inverse, work.labels[LAPACK])
            return
        damping *= 1e3


@inner
def times_inverse(work: WorkingSet, n_active: int, vector: np.ndarray, out: np.ndarray) -> None:
    combine(work.inverse, work.labels[COUNTING, :n_active], vector, out[: (n_active + 7) // 8 * 8])


@scalar
def _repays_blas(n_active: int, count: int) -> bool:
    """BLAS first copies its factors, which only several rows of a large product repay."""
    return count >= 6 and n_active >= 64


@inner
def correct_inverse(work: WorkingSet, n_active: int, count: int) -> None:
    """Add factor * r r' to the inverse, for each of the first `count` CORRECTIONS, in one pass over it.

    Whole cache lines are written, and the excess is unused.
    """
    corrections, factors, weights = work.genes[CORRECTIONS:], work.genes[FACTOR], work.genes[SPARE]
    if _repays_blas(n_active, count):  # genes enter or leave, never both, so the factors have one sign
        for m in range(count):
            root = np.sqrt(abs(factors[m]))
            for j in range(n_active):
                corrections[m, j] *= root
        weights[0], weights[1], rows = np.sign(factors[0]), 1.0, corrections[:count]
        multiply(rows, True, rows, work.inverse[:n_active], n_active, weights, work.labels[LAPACK])
        return
    width = (n_active + 7) // 8 * 8
    for m in range(count):
        for j in range(n_active, width):
            corrections[m, j] = 0.0
    for j in range(n_active):
        for m in range(count):
            weights[m] = factors[m] * corrections[m, j]
        add_combination(corrections, work.labels[COUNTING, :count], weights, work.inverse[j, :width])


@inlined
def _regress_on_active(work: WorkingSet, first: int, last: int) -> None:
    """Multiply the Hessian's new rows by the inverse so far, into CORRECTIONS."""
    inverse, out, factors = work.inverse, work.genes[CORRECTIONS:], work.genes[SPARE]
    if _repays_blas(first, last - first):
        factors[0], factors[1] = 1.0, 0.0
        multiply(
            inverse[first:last],
            False,
            inverse[:first],
            out[: last - first],
            first,
            factors,
            work.labels[LAPACK],
        )
    else:
        cross_dots(inverse, work.labels[COUNTING, :first], inverse[first:last], first, out)


@inlined
def _etas_of_regressions(work: WorkingSet, n_genes: int, count: int) -> None:
    """Combine the columns by each of the first `count` CORRECTIONS, into PANEL. They are read only once."""
    etas, gathered = work.state[PANEL : PANEL + count], work.state[PANEL + PANEL_ROWS :]
    factors = work.genes[SPARE]
    for start in range(0, n_genes, PANEL_ROWS):
        size = min(PANEL_ROWS, n_genes - start)
        for j in range(size):
            copy(work.columns[work.labels[COLUMN_ROW, start + j]], gathered[j])
        factors[0], factors[1], weights = 1.0, min(start, 1), work.genes[CORRECTIONS:, start:]
        multiply(weights, False, gathered[:size], etas, etas.shape[1], factors, work.labels[LAPACK])


@inner
def add_to_inverse(work: WorkingSet, n_active: int, new_n_active: int) -> None:
    """Extend the inverse to the newly active genes: a block inverse by the Schur complement.

    Regress a new gene on the genes before it, in the Hessian's metric. Let r hold the coefficients, with -1
    for the gene itself, and let s be the curvature that they leave unexplained. The inverse gains r r' / s.
    """
    inverse, penalty_curvature = work.inverse, work.genes[PENALTY_CURVATURE]
    regressions, precisions, etas = work.genes[CORRECTIONS:], work.genes[FACTOR], work.state[PANEL:]
    for first in range(n_active, new_n_active, PANEL_ROWS):
        last, has_etas = min(first + PANEL_ROWS, new_n_active), False
        hessian_rows(work, first, last)
        _regress_on_active(work, first, last)
        for j in range(first, last):
            for i in range(first, last):
                regressions[j - first, i] = -1.0 if i == j else 0.0
        for j in range(first, last):
            r, eta = regressions[j - first, : j + 1], etas[j - first]
            for m in range(j - first):
                slope = precisions[m] * dot(regressions[m, :j], inverse[j])
                add_multiple(r, slope, regressions[m])
                if has_etas:
                    add_multiple(eta, slope, etas[m])
            curvature = inverse[j, j] + penalty_curvature[j]
            unexplained = curvature - dot(r[:j], inverse[j])
            if unexplained < 0.1 * curvature:  # the lagging inverse may spoil so small a difference
                if not has_etas and _repays_blas(first, last - j):
                    _etas_of_regressions(work, last, last - first)
                    has_etas = True
                elif not has_etas:
                    combine(work.columns, work.labels[COLUMN_ROW, : j + 1], r, eta)
                hessian_product(work.kind, work.layout, work.state, eta, etas[PANEL_ROWS])
                unexplained = dot(eta, etas[PANEL_ROWS])
                for i in range(j + 1):
                    unexplained += penalty_curvature[i] * r[i] * r[i]
            precisions[j - first] = 1 / max(unexplained, _DAMPING * (abs(curvature) + 1e-3))
        for j in range(first, last):
            for i in range(last):
                inverse[i, j] = inverse[j, i] = 0.0
        correct_inverse(work, last, last - first)


@inner
def hold_at_zero(work: WorkingSet, n_active: int, j: int, n_held: int) -> None:
    """Mark gene j to leave after `n_held` others. Its correction is its inverse column once they are out."""
    corrections, factors = work.genes[CORRECTIONS:], work.genes[FACTOR]
    column = corrections[n_held, :n_active]
    copy(work.inverse[j, :n_active], column)
    for m in range(n_held):
        add_multiple(column, factors[m] * corrections[m, j], corrections[m])
    factors[n_held], work.genes[SIGN, j] = -1 / column[j], 0.0


@inner
def remove_held(work: WorkingSet, n_active: int, n_held: int) -> int:
    """Take the held genes out of the inverse, fill their places from the end, and count the rest."""
    inverse, genes = work.inverse, work.genes
    correct_inverse(work, n_active, n_held)
    for j in range(n_active - 1, -1, -1):
        if genes[SIGN, j] == 0 and genes[PENALTY_WEIGHT, j] > 0:
            genes[BETA, j], n_active = 0.0, n_active - 1
            copy(inverse[n_active, : n_active + 1], inverse[j])
            for i in range(n_active):
                inverse[i, j] = inverse[i, n_active]
            swap(work, j, n_active)
    return n_active


@inner
def add_to_diagonal(work: WorkingSet, n_active: int, j: int, change: float) -> None:
    """Add `change` to the Hessian's j-th diagonal entry, or as much as leaves it positive definite."""
    column = work.genes[CORRECTIONS]
    copy(work.inverse[j, :n_active], column)
    if 1 + change * column[j] < 0.05:
        change = -0.5 / column[j]
    work.genes[FACTOR, 0] = -change / (1 + change * column[j])
    correct_inverse(work, n_active, ZERO + 1)
    work.genes[PENALTY_CURVATURE, j] += change


@inner
def bfgs_update(work: WorkingSet, n_active: int) -> None:
    """The BFGS correction: make the inverse agree with how the scores changed over the last step."""
    genes, moved, change, product = (
        work.genes,
        work.genes[SPARE],
        work.genes[SPARE + 1],
        work.genes[SPARE + 2],
    )
    width = (n_active + 7) // 8 * 8
    for j in range(n_active):
        moved[j] = genes[BETA, j] - genes[OLD_BETA, j]
        change[j] = genes[OLD_SCORE, j] - genes[SCORE, j] + genes[PENALTY_CURVATURE, j] * moved[j]
    curvature = dot(moved[:n_active], change)
    if curvature <= 1e-24:
        return
    times_inverse(work, n_active, change, product)
    half = (1 + dot(product[:n_active], change) / curvature) / 2
    for j in range(n_active):
        product[j] = (half * moved[j] - product[j]) / curvature
    for j in range(n_active, width):
        moved[j] = product[j] = 0.0
    for j in range(n_active):
        row, a, b = work.inverse[j], moved[j], product[j]
        for i in range(width):
            row[i] += a * product[i] + b * moved[i]
