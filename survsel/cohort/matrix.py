"""The chosen samples and genes as one matrix, and checks of its values."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from survsel.cohort.genes import Genes
from survsel.cohort.notes import Notes, exclude_option
from survsel.errors import RefusalError
from survsel.wording import count, some

BLOCK_VALUES = 1 << 19
MOST_MISSING = 0.2
SKETCH_GENES = 2000


def gather(values: np.ndarray, rows: np.ndarray, genes: Genes) -> np.ndarray:
    """Copy some `rows`, with a column for each probe of each gene in turn."""
    columns = np.array([column for probes in genes.values() for column in probes], int)
    matrix = np.empty((len(rows), len(columns)))
    for block in _row_blocks(len(rows), values.shape[1]):
        matrix[block] = values[rows[block]].take(columns, axis=1)
    return matrix


def probe_names(genes: Genes) -> list[str]:
    """The gene of each column that `gather` gives."""
    return [name for name, probes in genes.items() for _ in probes]


def combine_probes(matrix: np.ndarray, genes: Genes) -> np.ndarray:
    """A column per gene: the mean of its measured probes."""
    if matrix.shape[1] == len(genes):
        return matrix
    sizes = np.array([len(probes) for probes in genes.values()])
    starts, means = np.cumsum(sizes) - sizes, np.empty((len(matrix), len(genes)))
    for block in _row_blocks(*matrix.shape):
        measured = np.add.reduceat(~np.isnan(matrix[block]), starts, axis=1, dtype=float)
        totals = np.add.reduceat(np.nan_to_num(matrix[block]), starts, axis=1)
        means[block] = totals / np.where(measured, measured, np.nan)
    return means


def sketch(matrix: np.ndarray) -> np.ndarray:
    """Evenly spaced genes: enough to judge the scale, and to compare samples."""
    return matrix[:, :: max(1, -(-matrix.shape[1] // SKETCH_GENES))]


def refuse_infinite(matrix: np.ndarray, genes: Sequence[str], samples: pd.Index) -> None:
    infinite = np.isinf(matrix)
    if infinite.any():
        culprits = dict.fromkeys(np.array(genes, object)[infinite.any(axis=0)])
        raise RefusalError(
            f"Expression is infinite for {some(culprits)} in {some(samples[infinite.any(axis=1)])}. If that "
            "is the log of 0, take log(x + 1) instead, or give the unlogged values."
        )


def measured_in_training(matrix: np.ndarray, genes: list[str], samples: pd.Index, notes: Notes) -> np.ndarray:
    """Which genes to select among: those at most 20% missing."""
    gaps = np.isnan(matrix)
    missing = gaps.sum(axis=0)
    kept = missing <= MOST_MISSING * len(matrix)
    if not kept.any():
        raise RefusalError(
            "Every gene is over 20% missing. Leave out the emptiest samples with --exclude (exclude=)."
        )
    if len(empty := samples[gaps.all(axis=1)]):
        raise RefusalError(
            f"The samples {some(empty)} have no expression values. Add {exclude_option(empty)}."
        )
    notes.left_out(np.array(genes, object)[~kept], "gene", "over 20% missing")
    _note_imputed(missing[kept].sum(), notes)
    return kept


def measured_for_signature(
    matrix: np.ndarray, genes: list[str], required: Collection[str], notes: Notes
) -> np.ndarray:
    """Which genes to keep: the `required` ones, and the others that are at most 20% missing."""
    names, missing = pd.Index(genes, dtype=object), np.isnan(matrix).sum(axis=0)
    needed, sparse = names.isin(required), missing > MOST_MISSING * len(matrix)
    if len(empty := names[needed & (missing == len(matrix))]):
        raise RefusalError(
            f"The expression file has no values for {some(empty)}, which the signature needs. "
            "Fill them in, or select again without those genes."
        )
    if (needed & sparse).any():
        notes.warn(f"Over 20% of the values are missing for {some(names[needed & sparse])}.")
    _note_imputed(missing[needed].sum(), notes)
    return needed | ~sparse


def _note_imputed(n_values: int, notes: Notes) -> None:
    if n_values:
        notes.add(f"Missing expression ({count(n_values, 'value')}) is to be imputed from training data.")


def _row_blocks(n_rows: int, width: int) -> list[slice]:
    """A few rows at a time, so that no step holds a second copy of the matrix."""
    step = max(8, BLOCK_VALUES // width)
    return [slice(start, start + step) for start in range(0, n_rows, step)]
