"""Passes over all the genes, a tile of them at a time, so that loops vectorise across genes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from survsel.solver.kernels.by_gene import TILE, risk_set_variances, risk_set_variances_by_steps
from survsel.solver.kernels.jit import inner, kernel
from survsel.solver.kernels.linalg import ALIGNMENT
from survsel.solver.kernels.losses import Loss
from survsel.solver.kernels.state import MASS, SAMPLE_WEIGHT

_WIDENED = 1_000_000  # values at once


class Matrix(NamedTuple):
    """The user's matrix as flat memory and steps, so that one compiled kernel serves both layouts."""

    values: np.ndarray
    row_starts: np.ndarray  # of the samples in use, in their sorted order
    gene_step: int
    n_genes: int

    def in_doubles(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The table's columns, a part at a time if they must be widened."""
        table = self.values.reshape((-1, self.n_genes), order="C" if self.gene_step == 1 else "F")
        width = self.n_genes if table.dtype == float else _WIDENED // len(table) + 1
        for first in range(0, self.n_genes, width):
            genes = slice(first, min(first + width, self.n_genes))
            yield genes, table[:, genes].astype(float, copy=False)


def flatten(X: np.ndarray, order: np.ndarray) -> Matrix:
    X = X if X.flags.forc else np.ascontiguousarray(X)
    row_step, gene_step = (X.shape[1], 1) if X.flags.c_contiguous else (1, X.shape[0])
    values = X.ravel(order="K")
    values.flags.writeable = False
    return Matrix(values, order * row_step, gene_step, X.shape[1])


@inner
def load_tile(
    X: Matrix, first: int, weight: np.ndarray, tile: np.ndarray, mean: np.ndarray, sd: np.ndarray
) -> int:
    """Z-score the genes from `first` into the tile, and count them. A constant gene gets zeros and sd 0."""
    count, n, total = min(TILE, X.n_genes - first), len(X.row_starts), 0.0
    if X.gene_step == 1:
        for i in range(n):
            source, row = X.values[X.row_starts[i] + first :], tile[i]
            for j in range(count):
                row[j] = source[j]
    else:
        for j0 in range(0, count, ALIGNMENT):  # a cache line of the tile at a time
            for i in range(n):
                at, row = (first + j0) * X.gene_step + X.row_starts[i], tile[i, j0:]
                for j in range(min(ALIGNMENT, count - j0)):
                    row[j] = X.values[np.uintp(at + j * X.gene_step)]
    for j in range(TILE):
        mean[j] = sd[j] = 0.0
    for i in range(n):
        w, row = weight[i], tile[i]
        total += w
        for j in range(count):
            mean[j] += w * row[j]
    for j in range(count):
        mean[j] /= total
    for i in range(n):
        w, row = weight[i], tile[i]
        for j in range(count):
            row[j] -= mean[j]
            sd[j] += w * row[j] * row[j]
    for j in range(count):
        spread = np.sqrt(sd[j] / total)
        sd[j] = 1 / spread if spread > 1e-12 * abs(mean[j]) + 1e-150 else 0.0
    for i in range(n):
        row = tile[i]
        for j in range(len(row)):
            row[j] *= sd[j]
    for j in range(count):
        sd[j] = 1 / sd[j] if sd[j] else 0.0
    return count


@inner
def _fold_variances(
    weight: np.ndarray, everyone: np.ndarray, tile: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Variances under one fit's weights. The sums for `everyone` are known, so only changes are added."""
    sums, squares, total, whole = scratch[0], scratch[1], 0.0, 0.0
    for i in range(len(tile)):
        total, whole = total + weight[i], whole + everyone[i]
    for j in range(TILE):
        sums[j], squares[j] = 0.0, whole
    for i in range(len(tile)):
        if weight[i] != everyone[i]:
            w, row = weight[i] - everyone[i], tile[i]
            for j in range(len(row)):
                sums[j] += w * row[j]
                squares[j] += w * row[j] * row[j]
    for j in range(len(out)):
        out[j] = (squares[j] - sums[j] * sums[j] / total) / total


@kernel
def standardize(
    X: Matrix,
    loss: Loss,
    tile: np.ndarray,
    scratch: np.ndarray,
    single: np.ndarray,
    moments: np.ndarray,
    variance: np.ndarray,
    curvature: np.ndarray,
    room: np.ndarray | None,
) -> None:
    """Z-score into `single` under the first fit's weights, and find each z-score's variance in every fit.

    `curvature` gets the diagonal of the additive model's V. It has no rows for the other families.
    `room` is that of `room_for_sums`.
    """
    for first in range(0, X.n_genes, TILE):
        count = load_tile(X, first, loss.table[0, SAMPLE_WEIGHT], tile, scratch[0], scratch[1])
        stop = first + count
        for j in range(count):
            moments[0, first + j], moments[1, first + j] = scratch[0, j], scratch[1, j]
        for i in range(len(tile)):
            row, out = tile[i], single[i, first:stop]
            for j in range(count):
                out[j] = row[j]
        for fit in range(len(variance)):
            _fold_variances(
                loss.table[fit, SAMPLE_WEIGHT],
                loss.table[0, SAMPLE_WEIGHT],
                tile,
                scratch,
                variance[fit, first:stop],
            )
        for fit in range(len(curvature)):
            weight, mass, out = (
                loss.table[fit, SAMPLE_WEIGHT],
                loss.table[fit, MASS],
                curvature[fit, first:stop],
            )
            if room is None:
                risk_set_variances(weight, mass, tile, scratch, out)
            else:
                risk_set_variances_by_steps(loss.layout, weight, mass, tile, room, out)


@kernel
def copy_columns(X: Matrix, genes: np.ndarray, moments: np.ndarray, out: np.ndarray) -> None:
    """Z-score some genes in double precision, a row each."""
    # A chunk of samples at a time, so that neighbouring genes find their rows in cache.
    chunk = 256 if X.gene_step == 1 else len(X.row_starts)
    for start in range(0, len(X.row_starts), chunk):
        row_starts = X.row_starts[start : start + chunk]
        for m in range(len(genes)):
            mean, sd = moments[0, genes[m]], moments[1, genes[m]]
            source, row, factor = X.values[genes[m] * X.gene_step :], out[m, start:], 1 / sd if sd else 0.0
            for i in range(len(row_starts)):
                row[i] = (source[np.uintp(row_starts[i])] - mean) * factor
