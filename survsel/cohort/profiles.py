"""Which samples have expression profiles much more alike than those of distinct patients."""

from typing import NamedTuple

import numpy as np
import pandas as pd

Pair = tuple[int, int]

# Squared distances, as shares of that from either sample to its fourth neighbour. Distinct patients of real
# cohorts stay above a quarter.
REPLICATE, CLOSE = 0.2, 0.5
FEWEST_GENES, MOST_GENES = 100, 1000  # with fewer, neighbours can be close by chance


class Neighbours(NamedTuple):
    """Pairs of rows: as alike as technical replicates; unusually `close`; and each other's nearest."""

    replicates: list[Pair]
    close: list[Pair]
    mutual: list[Pair]


def neighbours(profiles: np.ndarray) -> Neighbours:
    """Compare the rows of `profiles`, of shape (samples, genes) and on a log scale."""
    scores = _z_scores(profiles)
    n, p = scores.shape
    if n < 6 or p < 5 or (p < FEWEST_GENES and len(np.unique(profiles)) < n):  # calls, not measurements
        return Neighbours([], [], [])
    nearest, distances = _four_nearest(scores)

    def pairs(flags: np.ndarray) -> list[Pair]:
        ends = zip(np.nonzero(flags)[0].tolist(), nearest[flags].tolist(), strict=True)
        return sorted({(min(i, j), max(i, j)) for i, j in ends})

    usual = np.minimum(distances[:, 3:], distances[nearest, 3]) if p >= FEWEST_GENES else 0.0
    identical = distances < 1e-9 * p
    mutual = (nearest[nearest, 0] == np.arange(n)[:, None]) & (np.arange(4) == 0)
    return Neighbours(
        pairs(identical | (distances < REPLICATE * usual)), pairs(distances < CLOSE * usual), pairs(mutual)
    )


def _z_scores(profiles: np.ndarray) -> np.ndarray:
    """Of the most variable genes. Those that are constant or nearly silent would only magnify noise."""
    frame = pd.DataFrame(profiles)
    spread = frame.std().fillna(0).to_numpy()
    varied = spread > max(0.1 * np.quantile(spread, 0.9), 1e-9) if len(spread) else spread > 0
    mostly_silent = ((frame == frame.min()).mean() > 0.5).to_numpy()
    genes = np.flatnonzero(varied & ~mostly_silent)
    genes = genes[np.argsort(-spread[genes], kind="stable")[:MOST_GENES]]
    centred = np.nan_to_num(profiles[:, genes] - frame.mean().to_numpy()[genes])
    # A replicate may be brighter throughout.
    return (centred - centred.sum(axis=1, keepdims=True) / max(len(genes), 1)) / spread[genes]


def _four_nearest(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest rows, and its squared distances to them."""
    n, rough = len(scores), scores.astype(np.float32)  # enough to find them; the distances are then exact
    half_squares = np.einsum("ij,ij->i", rough, rough) / 2
    nearest, distances = np.empty((n, 4), int), np.empty((n, 4))
    for start in range(0, n, 256):
        rows = np.arange(start, min(start + 256, n))
        closeness, taken = rough[rows] @ rough.T, rows
        closeness -= half_squares
        for rank in range(4):  # four passes are far quicker than a partition
            closeness[rows - start, taken] = -np.inf
            nearest[rows, rank] = taken = closeness.argmax(axis=1)
            distances[rows, rank] = np.square(scores[rows] - scores[taken]).sum(axis=1)
    return nearest, distances
