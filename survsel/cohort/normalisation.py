"""Putting expression on a log scale. No rule here sees the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort import counts
from survsel.cohort.genes import Genes
from survsel.cohort.matrix import combine_probes, probe_names, sketch
from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.wording import some

AS_GIVEN = "--as-given (as_given=True)"
MOST_CALLS = 12  # distinct whole numbers that are scores or copy numbers, not counts
LARGEST_LOG = 30


@dataclass(frozen=True)
class Normalisation:
    """What is done to each sample. A cohort's ``reading`` keeps these fields for the next patients."""

    log2: bool = False
    depth_genes: counts.DepthGenes | None = None  # for counts, which are logged at a common depth
    as_given: bool = False  # nothing was decided from the values


def choose_normalisation(
    matrix: np.ndarray,
    genes: Genes,
    *,
    log2: bool | None,
    as_given: bool,
    training: Mapping[str, Any] | None,
) -> Normalisation:
    """Follow the user's options, then the `training` cohort's ``reading``, then the values themselves."""
    training, values = training or {}, sketch(matrix)
    if log2 is None and training.get("as_given") and not as_given:
        log2 = training.get("log2", False)
    if as_given or log2 is False or training.get("as_given"):
        return Normalisation(bool(log2), as_given=True)
    if log2 is None and training.get("log2") and _looks_logged(values):
        raise RefusalError(
            "The training expression was logged as it was read, but these values look like logs already. "
            "Give them unlogged, or add --no-log2 (log2=False)."
        )
    if training.get("depth_genes"):
        return Normalisation(True, training["depth_genes"])
    unlogged = bool(log2 or training.get("log2") or looks_unlogged(values))
    if _are_counts(values) or (unlogged and not training and _depth_varies(values)):
        return Normalisation(True, counts.choose_depth_genes(combine_probes(matrix, genes), list(genes)))
    return Normalisation(unlogged)


def normalise(matrix: np.ndarray, genes: Genes, samples: pd.Index, rule: Normalisation, notes: Notes) -> None:
    """Apply `rule` in place to each row of `matrix`, which has a column per probe."""
    if not rule.log2:
        return
    _zero_negatives(matrix, probe_names(genes), samples, notes)
    if rule.depth_genes is None:
        np.log2(np.add(matrix, 1, out=matrix), out=matrix)
        notes.add(f"Took log2(x + 1) of the expression. To keep the values as they are, add {AS_GIVEN}.")
        return
    depths = counts.relative_depths(combine_probes(matrix, genes), list(genes), samples, rule.depth_genes)
    for row, depth in zip(matrix, depths, strict=True):
        row[:] = counts.log_at_common_depth(row, depth)
    notes.add(
        "Read the expression as counts: corrected each sample for its sequencing depth, and took log2. "
        f"To keep the values as they are, add {AS_GIVEN}."
    )


def looks_unlogged(values: np.ndarray) -> bool:
    """Whether values are like TPM or intensities: too large for logs, skewed, and seldom far below zero."""
    known = values[~np.isnan(values)]
    if not len(known):
        return False
    low, middle, high, highest = np.quantile(known, [0.05, 0.5, 0.99, 0.999])
    if low < 0:  # subtracting a background leaves some small negatives
        return bool(middle > 10 and high > 500 and high > -10 * low)
    return bool((high > 50 and high > 2 * middle) or (highest > LARGEST_LOG and high > 4 * middle))


def _looks_logged(values: np.ndarray) -> bool:
    known = values[~np.isnan(values)]
    if len(known) < 10 or _are_counts(values):
        return False
    return bool(known.max() < LARGEST_LOG and known.max() < 4 * np.median(known))


def _are_counts(values: np.ndarray) -> bool:
    """Whole numbers, or mostly so: programs that share reads among genes give some fractions."""
    read = values[values > 0]
    if (values < 0).any() or len(np.unique(read)) <= MOST_CALLS:
        return False
    return bool(np.mean(read == np.round(read)) > 0.5)


def _depth_varies(values: np.ndarray) -> bool:
    """Whether all genes rise and fall together with the total, as in estimated counts but not in TPM."""
    measured = values[:, (values > 0).all(axis=0)]
    if min(measured.shape) < 10:
        return False
    logs = np.log(measured)
    logs -= logs.mean(axis=0)
    shift, by_chance = logs.mean(axis=1).std(), logs.std() / np.sqrt(logs.shape[1])
    return bool(min(shift, np.log(np.nansum(values, axis=1)).std()) > max(0.15, 2 * by_chance))


def _zero_negatives(matrix: np.ndarray, genes: Sequence[str], samples: pd.Index, notes: Notes) -> None:
    negative = matrix < 0
    if not negative.any():
        return
    place = f"{some(np.array(genes, object)[negative.any(axis=0)])} in {some(samples[negative.any(axis=1)])}"
    if not looks_unlogged(sketch(matrix)):
        raise RefusalError(
            f"Expression is negative for {place}, so it seems to be logged already. "
            "Drop --log2, or give a signature --no-log2 (log2=False), or set values below 0 to 0."
        )
    matrix[negative] = 0
    notes.add(f"Took negative intensities as 0: {place}.")
