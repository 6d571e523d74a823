"""Many one-covariate Cox fits at once, by Newton's method vectorised across the candidates."""

from typing import NamedTuple

import numpy as np

from survsel.solver.jit import inner, kernel
from survsel.solver.linalg import aligned
from survsel.solver.losses import MASS, SHARE, TARGET, WEIGHT, Loss
from survsel.solver.samples import Samples
from survsel.solver.tiles import TILE, Matrix, flatten, load_tile
from survsel.solver.vecmath import exp, log

# Where `lanes` keeps each number of a tile's candidates. Constant offsets into one flat array show the
# compiler that they cannot overlap. S0, S1 and S2 are the risk set's sums; B0 to B2 those before a tie group.
MEAN, SD, BETA, LOW, HIGH, VALUE, SCORE, INFORMATION, S0, S1, S2, B0, B1, B2, END = range(0, 15 * TILE, TILE)
_LARGEST_ETA = 300.0


class UnivariateFits(NamedTuple):
    """Per column. The slope and information are those of its z-score."""

    mean: np.ndarray
    sd: np.ndarray
    slope: np.ndarray
    value: np.ndarray  # minus the log-likelihood per sample
    information: np.ndarray  # per sample


class UnivariateCox:
    """Fits each column of a matrix, with rows in the user's order, against one outcome."""

    def __init__(self, samples: Samples) -> None:
        self.samples, self.loss = samples, samples.loss()
        self._tile, self._lanes = aligned(len(samples.order), TILE), aligned(END)

    def fit(self, X: np.ndarray, start: float = 0.0, last_step: float = 1e-7) -> UnivariateFits:
        """A Newton step below `last_step` is the last, so a slope is within about its square."""
        out = np.empty((5, X.shape[1]))
        _fit_all(flatten(X, self.samples.order), self.loss, start, last_step, self._tile, self._lanes, out)
        return UnivariateFits(*out)


@inner
def _evaluate(loss: Loss, tile: np.ndarray, lanes: np.ndarray, width: int) -> None:
    """Set VALUE, SCORE and INFORMATION at BETA."""
    for j in range(VALUE, END):
        lanes[j] = 0.0
    start = group = 0
    while start < len(tile):
        tied = group < len(loss.ties) and loss.ties[group, 0] == start
        stop = loss.ties[group, 1] if tied else start + 1
        group += tied
        for j in range(3 * TILE if tied else 0):
            lanes[B0 + j] = lanes[S0 + j]
        for i in range(start, stop):
            z, target = tile[i], loss.fits[0, TARGET, i]
            for j in range(width):
                eta = lanes[BETA + j] * z[j]
                risk = exp(eta)
                lanes[S0 + j] += risk
                lanes[S1 + j] += risk * z[j]
                lanes[S2 + j] += risk * z[j] * z[j]
                lanes[VALUE + j] -= target * eta
                lanes[SCORE + j] += target * z[j]
        for i in range(start, stop):
            mass, gone = loss.fits[0, MASS, i], loss.fits[0, SHARE, i]
            for j in range(width if mass > 0 else 0):
                total = (1 - gone) * lanes[S0 + j] + gone * lanes[B0 + j]
                first = (1 - gone) * lanes[S1 + j] + gone * lanes[B1 + j]
                second = (1 - gone) * lanes[S2 + j] + gone * lanes[B2 + j]
                mean = first / total
                lanes[VALUE + j] += mass * log(total)
                lanes[SCORE + j] -= mass * mean
                lanes[INFORMATION + j] += mass * (second / total - mean * mean)
        start = stop


@inner
def _step(lanes: np.ndarray, count: int, last_step: float) -> bool:
    """A Newton step, kept inside the bracket that the scores' signs give. False once no candidate moves."""
    moved = False
    for j in range(count):
        beta, score, information = lanes[BETA + j], lanes[SCORE + j], max(lanes[INFORMATION + j], 1e-300)
        lanes[(LOW if score > 0 else HIGH) + j] = beta
        low, high = lanes[LOW + j], lanes[HIGH + j]
        if abs(score) > last_step * information + 1e-12 and high - low > 1e-9:
            reach = 1 + abs(beta)
            new = beta + min(max(score / information, -reach), reach)
            lanes[BETA + j], moved = new if low < new < high else (low + high) / 2, True
    return moved


@kernel
def _fit_all(
    X: Matrix,
    loss: Loss,
    start: float,
    last_step: float,
    tile: np.ndarray,
    lanes: np.ndarray,
    out: np.ndarray,
) -> None:
    for first in range(0, X.n_genes, TILE):
        count = load_tile(X, first, loss.fits[0, WEIGHT], tile, lanes[MEAN:], lanes[SD:])
        largest = lanes[HIGH:]
        for j in range(TILE):
            largest[j] = 1.0
        for z in tile:
            for j in range(len(z)):
                largest[j] = max(largest[j], abs(z[j]))
        for j in range(TILE):
            limit = _LARGEST_ETA / largest[j]
            lanes[LOW + j], lanes[HIGH + j] = -limit, limit
            lanes[BETA + j] = min(max(start, -limit), limit) if lanes[SD + j] else 0.0
        _evaluate(loss, tile, lanes, (count + 15) // 16 * 16)
        for _ in range(200):
            if not _step(lanes, count, last_step):
                break
            _evaluate(loss, tile, lanes, (count + 15) // 16 * 16)
        for j in range(count):
            score, information = lanes[SCORE + j], lanes[INFORMATION + j]
            rest = score / information if abs(score) < last_step * information else 0.0
            out[0, first + j], out[1, first + j] = lanes[MEAN + j], lanes[SD + j]
            out[2, first + j], out[3, first + j], out[4, first + j] = (
                lanes[BETA + j] + rest,
                lanes[VALUE + j],
                information,
            )
