"""Read counts on a log scale that does not depend on how deeply each sample was sequenced.

Dividing by the depth before taking logs is not enough. A shallow sample has more zeros and a lower mean log,
so genes with few reads would still reveal the depth. Instead, each count is replaced by the log that would
be expected if the sample's reads were thinned at random to a common depth.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import digamma

from survsel.cohort.names import match_names
from survsel.cohort.notes import exclude_option
from survsel.errors import RefusalError
from survsel.wording import count, some

# The genes that measure a sample's depth, and each one's mean count at the common depth.
DepthGenes = Mapping[str, float]

MOST_DEPTH_GENES, FEWEST_DEPTH_GENES = 1000, 10
ENOUGH_IN_A_NEW_FILE = 30
WELL_READ = 10  # a median count from which a gene says much about the depth
MOST_THINNING = 5  # of the median sample, so that one failed library cannot set the common depth
LARGEST_RATIO = 3  # to the sample's depth: a gene that is far more expressed than usual counts as this


def choose_depth_genes(counts: np.ndarray, genes: Sequence[str]) -> dict[str, float]:
    """Well-read genes from the whole range of expression, and their counts in the shallowest sample."""
    table = pd.DataFrame(counts, columns=genes, copy=False)
    means = table.mean().sort_index().sort_values(ascending=False, kind="stable")
    means = means[means > 0]
    if len(means) < FEWEST_DEPTH_GENES:
        raise RefusalError(
            f"The expression holds counts of only {count(len(means), 'gene')}, too few to measure sequencing "
            "depth. Give the whole count matrix. If the values are normalised already, add --as-given "
            "(as_given=True), with --log2 (log2=True) to take their logs."
        )
    candidates = means.head(max(100, (means >= WELL_READ).sum()))
    candidates = candidates.iloc[:: -(-len(candidates) // (2 * MOST_DEPTH_GENES))]
    medians = table[candidates.index].median()
    steady = candidates[medians >= min(WELL_READ, medians.median())]
    chosen = steady if len(steady) >= 100 else candidates
    chosen = chosen.iloc[:: -(-len(chosen) // MOST_DEPTH_GENES)]
    depths = _depths(table[chosen.index].to_numpy() / chosen.to_numpy())
    common = max(np.nanmin(depths), np.nanmedian(depths) / MOST_THINNING)
    # Rounded, so that the order in which the samples were added up leaves no trace.
    return {name: float(f"{mean * common:.6g}") for name, mean in chosen.items()}


def relative_depths(
    counts: np.ndarray, genes: Sequence[str], samples: pd.Index, depth_genes: DepthGenes
) -> np.ndarray:
    """Each sample's depth as a multiple of the common depth, from that sample's own counts alone."""
    found = match_names(depth_genes, genes)
    if len(found) < min(ENOUGH_IN_A_NEW_FILE, len(depth_genes) / 2):
        raise RefusalError(
            f"The expression file has only {len(found)} of the {len(depth_genes):,} genes that measured "
            f"sequencing depth in training ({some(depth_genes, 3)}). Give the whole count matrix. For "
            "another platform, add --as-given (as_given=True) and --rescale (rescale=True), with --log2 "
            "(log2=True) if its values are not logs."
        )
    columns = pd.Index(genes).get_indexer(list(found.values()))
    depths = _depths(counts[:, columns] / [depth_genes[name] for name in found])
    if len(empty := samples[~(depths > 0)]):
        raise RefusalError(f"The samples {some(empty)} have no reads. Add {exclude_option(empty)}.")
    return depths


def log_at_common_depth(counts: np.ndarray, depth: float) -> np.ndarray:
    """One sample's expected log2 counts after thinning. Above a few dozen reads it is log2(count / depth).

    The log of k reads is taken as digamma(k + 1), which is close to log(k + 1/2). If each of c reads is kept
    with probability q, its expectation is digamma(c + 1) + log(q) + the sum over j > c of (1 - q)^j / j.
    """
    if depth <= 1:  # too shallow to thin
        return digamma(counts / depth + 1) / np.log(2)
    j = np.arange(1, min(30 * depth, 1e6) + 1)  # later terms are below 1e-13
    tails = np.cumsum(((1 - 1 / depth) ** j / j)[::-1])[::-1]
    return (digamma(counts + 1) - np.log(depth) + np.interp(counts, j - 1, tails, right=0)) / np.log(2)


def _depths(ratios: np.ndarray) -> np.ndarray:
    """Each row's mean ratio of count to usual count. Unlike a median, a mean is not biased by few reads."""
    table = pd.DataFrame(ratios)
    depths = table.mean(axis=1)
    for _ in range(3):
        depths = table.clip(upper=LARGEST_RATIO * depths, axis=0).mean(axis=1)
    return depths.to_numpy()
