"""Many one-covariate Cox fits at once, by Newton's method vectorised across the candidates."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from survsel.solver.families import Cox, Derivatives
from survsel.solver.kernels.by_gene import (
    COX_TERMS_END,
    INFORMATION,
    SCORE,
    SLOPE,
    TILE,
    VALUE,
    cox_terms_by_gene,
    cox_terms_by_steps,
    room_for_sums,
)
from survsel.solver.kernels.jit import inner, kernel
from survsel.solver.kernels.linalg import aligned
from survsel.solver.kernels.losses import Loss
from survsel.solver.kernels.risk_sums import N_TIES
from survsel.solver.kernels.state import EFRON_SHARE, MASS, SAMPLE_WEIGHT, TARGET
from survsel.solver.kernels.tiles import Matrix, flatten, load_tile

# More places in `terms`. A slope lies between LOW and HIGH, and is never tried beyond LIMIT.
MEAN, SD, LOW, HIGH, LIMIT, END = range(COX_TERMS_END, COX_TERMS_END + 6 * TILE, TILE)
_LARGEST_ETA = 300.0  # these sums are never rescaled, so exp(eta) must stay in range


class UnivariateFits(NamedTuple):
    """Per column. The slope and information are those of its z-score."""

    mean: np.ndarray
    sd: np.ndarray
    slope: np.ndarray
    value: np.ndarray  # minus the log-likelihood per sample
    information: np.ndarray  # per sample


class UnivariateCox:
    """Fits each column of a matrix, with rows in the user's order, against one outcome."""

    def __init__(self, family: Cox) -> None:
        self.family, self._loss = family, family.loss()
        self._tile, self._terms = aligned(len(family.samples), TILE), aligned(END)
        self._room = room_for_sums(family.layout, family.samples.width)

    def fit(self, X: np.ndarray, start: float = 0.0, last_step: float = 1e-7) -> UnivariateFits:
        """A Newton step below `last_step` is the last, so a slope is within about its square."""
        out, matrix = np.empty((6, X.shape[1])), flatten(X, self.family.samples.order)
        any_at_limit = _fit_all(
            matrix, self._loss, start, last_step, self._tile, self._room, self._terms, out
        )
        fits = UnivariateFits(out[0], out[1], out[2], out[3], out[4])
        if any_at_limit:
            steep = np.flatnonzero(out[5])
            for column in steep[~self.family.separates(X[:, steep])]:
                self._fit_beyond_limit(X[:, column].astype(float), fits, column)
        return fits

    def _fit_beyond_limit(self, values: np.ndarray, fits: UnivariateFits, column: int) -> None:
        """Finish a column whose outliers have huge linear predictors, though its slope is finite."""
        z = self.family.samples.arrange((values - np.median(values)) / fits.sd[column])
        derivatives = Derivatives(self._loss)

        def score(slope: float) -> float:
            derivatives.evaluate(slope * z)
            return z @ derivatives.residual

        far = fits.slope[column]
        while score(far) * far > 0:
            far *= 2
        fits.slope[column] = brentq(score, 0.0, far)
        fits.value[column] = derivatives.evaluate(fits.slope[column] * z)
        fits.information[column] = z @ derivatives.hessian_times(z)


@inner
def _step(terms: np.ndarray, count: int, last_step: float) -> bool:
    """A Newton step, kept inside the bracket that the scores' signs give. False once no candidate moves."""
    moved = False
    for j in range(count):
        slope, score, information = terms[SLOPE + j], terms[SCORE + j], max(terms[INFORMATION + j], 1e-300)
        terms[(LOW if score > 0 else HIGH) + j] = slope
        low, high = terms[LOW + j], terms[HIGH + j]
        if abs(score) > last_step * information + 1e-12 and high - low > 1e-9:
            longest = 1 + abs(slope)
            new = slope + min(max(score / information, -longest), longest)
            terms[SLOPE + j], moved = new if low < new < high else (low + high) / 2, True
    return moved


@kernel
def _fit_all(
    X: Matrix,
    loss: Loss,
    start: float,
    last_step: float,
    tile: np.ndarray,
    room: np.ndarray | None,
    terms: np.ndarray,
    out: np.ndarray,
) -> bool:
    """Fill `out` with the fields of `UnivariateFits`, then flags for the slopes that LIMIT held back."""
    rows, ties, any_at_limit = loss.table[0], loss.layout[1 : 1 + loss.layout[0, N_TIES]], False
    for first in range(0, X.n_genes, TILE):
        count = load_tile(X, first, rows[SAMPLE_WEIGHT], tile, terms[MEAN:], terms[SD:])
        largest = terms[HIGH:]
        for j in range(TILE):
            largest[j] = 1.0
        for z in tile:
            for j in range(len(z)):
                largest[j] = max(largest[j], abs(z[j]))
        for j in range(TILE):
            limit = terms[LIMIT + j] = _LARGEST_ETA / largest[j]
            terms[LOW + j], terms[HIGH + j] = -limit, limit
            terms[SLOPE + j] = min(max(start, -limit), limit) if terms[SD + j] else 0.0
        width = (count + 15) // 16 * 16
        for steps in range(201):
            if room is None:
                cox_terms_by_gene(ties, rows[TARGET], rows[MASS], rows[EFRON_SHARE], tile, width, terms)
            else:
                cox_terms_by_steps(
                    loss.layout, rows[TARGET], rows[MASS], rows[EFRON_SHARE], tile, room, terms
                )
            if steps == 200 or not _step(terms, count, last_step):
                break
        for j in range(count):
            score, information = terms[SCORE + j], terms[INFORMATION + j]
            rest = score / information if abs(score) < last_step * information else 0.0
            at_limit = abs(terms[SLOPE + j]) > 0.999 * terms[LIMIT + j]
            out[0, first + j], out[1, first + j] = terms[MEAN + j], terms[SD + j]
            out[2, first + j], out[3, first + j] = terms[SLOPE + j] + rest, terms[VALUE + j]
            out[4, first + j], out[5, first + j] = information, at_limit
            any_at_limit |= at_limit
    return any_at_limit
