"""Genes clipped at their own percentiles, so that no few patients decide what a gene is worth."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

_BLOCK = 256  # genes at a time: a block stays in the cache, and X is never copied whole
GENES_AT_ONCE = 2000  # for a matrix product: wide enough to be quick, and of bounded memory


class Bounds(NamedTuple):
    """The least and the greatest value of each gene after clipping."""

    lower: np.ndarray
    upper: np.ndarray

    def or_where_flat(self, wider: Bounds) -> Bounds:
        """These bounds, but `wider` for a gene that they would make constant, such as a rare mutation."""
        flat = self.lower == self.upper
        return Bounds(np.where(flat, wider.lower, self.lower), np.where(flat, wider.upper, self.upper))


def percentile_bounds(X: np.ndarray, tails: Sequence[float]) -> list[Bounds]:
    """For each share in `tails`, the observed values that cut it off each end of each column."""
    last = len(X) - 1
    ranks = np.minimum(np.ceil(np.multiply(tails, last)).astype(int), max(last - 1, 0) // 2)
    lower, upper = np.empty((2, len(tails), X.shape[1]))
    for genes in gene_blocks(X.shape[1]):
        ordered = X[:, genes].T.copy()
        ordered.sort(axis=1)
        lower[:, genes], upper[:, genes] = ordered[:, ranks].T, ordered[:, last - ranks].T
    return [Bounds(*pair) for pair in zip(lower, upper, strict=True)]


def clipped_z_scores(X: np.ndarray, bounds: Bounds) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The z-scores of the clipped columns in single precision, with their means and standard deviations."""
    z = np.empty_like(X, dtype=np.float32)
    mean, sd = np.empty((2, X.shape[1]))
    for genes in gene_blocks(X.shape[1]):
        lower, upper = bounds.lower[genes], bounds.upper[genes]
        block = np.maximum(X[:, genes], lower)
        np.minimum(block, upper, out=block)
        mean[genes] = np.where(lower < upper, block.mean(axis=0), lower)
        block -= mean[genes]
        sd[genes] = np.sqrt(np.einsum("ij,ij->j", block, block) / len(X))
        np.multiply(block, 1 / np.where(sd[genes] > 0, sd[genes], np.inf), out=z[:, genes])
    return z, mean, sd


def gene_blocks(n_genes: int, size: int = _BLOCK) -> Iterator[slice]:
    """The columns, so many at a time."""
    return (slice(start, start + size) for start in range(0, n_genes, size))
