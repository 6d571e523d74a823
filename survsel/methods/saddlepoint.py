"""P-values for correlations that stay accurate far into the tail, whatever the two distributions.

A rare mutation, or an outcome with few events, makes a score far from normal just where a test of thousands
of genes looks. Under the null hypothesis the genes and the residuals are independent. Holding one of the two
fixed, and drawing the other from its own distribution, gives the score's cumulant generating function. The
saddlepoint approximation turns that into a tail probability.
"""

import numpy as np
from scipy.special import ndtr, ndtri, stdtr

_BINS = 16  # a distribution is summarised in so many steps, which makes the cost independent of n
_TAIL = 1.5  # the normal approximation will do up to this many standard deviations
_NEWTON_STEPS = 30


def correlation_z(genes: np.ndarray, residual: np.ndarray, correlation: np.ndarray, df: int) -> np.ndarray:
    """The normal deviate with the same tail as each gene's correlation with the residual.

    It is the t test's, on `df` degrees of freedom, unless the saddlepoint finds the tail heavier.
    """
    n = len(residual)
    size = np.abs(correlation) * np.sqrt(n)
    far = np.flatnonzero(size > _TAIL)
    if len(far):
        upward = genes[:, far] * np.sign(correlation[far])
        size[far] = np.clip(_saddlepoint_z(upward, residual, size[far]), 0, size[far])
    squared = np.minimum(size**2 / n, 1 - 1e-12)
    tail = stdtr(df, -np.sqrt(df * squared / (1 - squared)))
    return np.sign(correlation) * np.abs(ndtri(np.maximum(tail, 1e-300)))


def two_sided(z: np.ndarray) -> np.ndarray:
    return 2 * ndtr(-np.abs(z))


def _saddlepoint_z(genes: np.ndarray, residual: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Barndorff-Nielsen's r* for each standardised score, which must be positive."""
    n = len(residual)
    of_genes, of_residual = np.broadcast_arrays(_histograms(genes), _histograms(residual[:, None]))
    # Drawing the one with the lighter tails comes nearer to a permutation test.
    draw_genes = (_kurtosis(*of_genes) <= _kurtosis(*of_residual))[:, None]
    drawn, chances = np.where(draw_genes, of_genes, of_residual)
    fixed, shares = np.where(draw_genes, of_residual, of_genes)
    terms = fixed[:, :, None] * drawn[:, None, :] / np.sqrt(n)

    def cumulants(which: np.ndarray, tilt: np.ndarray) -> np.ndarray:
        """The score's cumulant generating function and its first two derivatives."""
        term = terms[which]
        highest = term.max(axis=2)
        tilted = chances[which, None] * np.exp(tilt[:, None, None] * (term - highest[..., None]))
        total = tilted.sum(axis=2)
        mean = np.einsum("gij,gij->gi", tilted, term) / total
        square = np.einsum("gij,gij,gij->gi", tilted, term, term) / total
        per_patient = np.array([np.log(total) + tilt[:, None] * highest, mean, square - mean**2])
        return n * (per_patient * shares[which]).sum(axis=2)

    tilt, unsolved = score.copy(), np.arange(len(score))
    value, slope, curvature = found = cumulants(unsolved, tilt)
    for _ in range(_NEWTON_STEPS):
        unsolved = np.flatnonzero(np.abs(slope - score) > 1e-3)
        if not len(unsolved):
            break
        # Newton's steps can cycle or overshoot to a negative tilt, so their length is limited.
        step = (score - slope)[unsolved] / np.maximum(curvature[unsolved], 1e-12)
        tilt[unsolved] += np.clip(step, -0.4 * tilt[unsolved], 0.25 * tilt[unsolved])
        found[:, unsolved] = cumulants(unsolved, tilt[unsolved])
    # An unsolved tilt understates this root, which errs on the safe side.
    root = np.sqrt(np.maximum(2 * (tilt * score - value), 1e-12))
    correction = np.log(tilt * np.sqrt(np.maximum(curvature, 1e-12)) / root) / root
    return root + np.where(np.abs(slope - score) > 1e-3, 0, correction)


def _kurtosis(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return (shares * values**4).sum(axis=1)


def _histograms(columns: np.ndarray) -> np.ndarray:
    """For each centred column, the means of equally wide bins, scaled to variance 1, and their shares."""
    n, n_columns = columns.shape
    position = (columns - columns.min(axis=0)) / np.ptp(columns, axis=0)
    bins = (np.minimum(position * _BINS, _BINS - 1).astype(int) + _BINS * np.arange(n_columns)).ravel()
    counts = np.bincount(bins, minlength=_BINS * n_columns).reshape(-1, _BINS)
    sums = np.bincount(bins, columns.ravel(), _BINS * n_columns).reshape(-1, _BINS)
    means, shares = sums / np.maximum(counts, 1), counts / n
    return np.array([means / np.sqrt((shares * means**2).sum(axis=1, keepdims=True)), shares])
