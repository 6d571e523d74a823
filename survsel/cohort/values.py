"""Gathering the chosen samples and genes into one matrix, and checking its values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survsel.checks.outcome import is_survival
from survsel.cohort.genes import Genes
from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.wording import count, some

BLOCK_VALUES = 1 << 19
MOST_MISSING = 0.2


def gather(values: np.ndarray, rows: pd.Series, genes: Genes, log2: bool) -> np.ndarray:
    """Copy `rows` (positions by sample id) x `genes`, a block at a time. Probes are logged, then averaged."""
    names = np.array(list(genes), object)
    sizes = np.array([len(columns) for columns in genes.values()], int)
    columns = np.array([column for probes in genes.values() for column in probes], int)
    starts = np.cumsum(sizes) - sizes
    matrix = np.empty((len(rows), len(genes)))
    step = max(8, BLOCK_VALUES // values.shape[1])
    for start in range(0, len(rows), step):
        chunk = rows.iloc[start : start + step]
        block = values[chunk.to_numpy()].take(columns, axis=1)
        if (bad := np.isinf(block) | (block < 0) if log2 else np.isinf(block)).any():
            culprits = dict.fromkeys(names.repeat(sizes)[bad.any(0)])
            place = f"{some(culprits)} in {some(chunk.index[bad.any(1)])}"
            raise RefusalError(
                f"Expression is infinite for {place}. If that is the log of 0, take log(x + 1) instead: give "
                "the unlogged values and add --log2 (log2=True)."
                if np.isinf(block).any()
                else f"Expression is negative for {place}, so it seems to be logged already. "
                "Drop --log2, or give a signature --no-log2 (log2=False), or set values below 0 to 0."
            )
        block = np.log2(block + 1) if log2 else block
        if len(columns) > len(genes):
            known = np.add.reduceat(~np.isnan(block), starts, axis=1, dtype=float)
            block = np.add.reduceat(np.nan_to_num(block), starts, axis=1) / np.where(known, known, np.nan)
        matrix[start : start + step] = block
    return matrix


def sketch(values: np.ndarray, rows: pd.Series, most: int = 2000) -> np.ndarray:
    """Evenly spaced genes of the given rows: enough to judge the scale, and to compare samples."""
    part = values[:, :: -(-values.shape[1] // most)][rows.to_numpy()]
    return np.where(np.isfinite(part), part, np.nan)


def looks_unlogged(values: np.ndarray) -> bool:
    """Whether values are like counts or intensities: large, skewed and hardly ever negative."""
    known = values[~np.isnan(values)]
    if not len(known):
        return False
    low, middle, high = np.quantile(known, [0.05, 0.5, 0.99])
    return bool(low >= 0 and high > 50 and high > 2 * middle)


def measured_enough(
    matrix: np.ndarray, genes: list[str], required: Sequence[str] | None, notes: Notes
) -> np.ndarray:
    """Which genes to keep: those at most 20% missing, and the `required` ones of a signature."""
    missing = np.count_nonzero(np.isnan(matrix), axis=0)
    names, sparse = np.array(genes, object), missing > MOST_MISSING * len(matrix)
    needed = pd.Index(names).isin(required or ())
    if (empty := needed & (missing == len(matrix))).any():
        raise RefusalError(
            f"The expression file has no values for {some(names[empty])}, which the signature needs. "
            "Fill them in, or select again without those genes."
        )
    if (needed & sparse).any():
        notes.warn(f"Over 20% of the values are missing for {some(names[needed & sparse])}.")
    kept = ~sparse | needed
    if required is None and not kept.any():
        raise RefusalError(
            "Every gene is over 20% missing. Leave out the emptiest samples with --exclude (exclude=)."
        )
    if required is None:
        notes.left_out(names[~kept], "gene", "over 20% missing")
    if total := missing[kept if required is None else needed].sum():
        notes.add(f"Missing expression ({count(total, 'value')}) is to be imputed from training data.")
    return kept


def separating(matrix: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The columns that order the outcome perfectly, so that their unpenalised coefficient is infinite."""
    # A response is an event at time 0 that every non-responder outlasts.
    event, time = (y["event"], y["time"]) if is_survival(y) else (y == 1, np.zeros(len(y)))
    found = []
    for wins in (np.greater, np.less):
        columns, compared = np.arange(matrix.shape[1]), False
        for i in np.flatnonzero(event):
            rest = np.flatnonzero((time > time[i]) | ((time == time[i]) & ~event))
            compared |= len(rest) > 0
            for rivals in (rest[:8], rest[8:]):  # nearly all genes fail within a few comparisons
                columns = columns[wins(matrix[i, columns], matrix[np.ix_(rivals, columns)]).all(0)]
        found += columns.tolist() if compared else []
    return np.array(sorted(found), int)
