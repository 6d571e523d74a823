"""The dense end of a convex path on tall data, with all its lambdas solved together.

There the columns outgrow the cache, and the path solver waits on memory at every step. Here one pass over
them serves every lambda. All share one Hessian, each scaled by the curvature that its last step met.
"""

import numpy as np

from survsel.core.active_set import CURVATURE, SCALE, UNIT, WEIGHT
from survsel.core.block import LARGE_ETA, Block
from survsel.core.design import Design
from survsel.core.losses import RESIDUAL, curve_each, new_state, values_at
from survsel.core.penalties import ELASTIC_NET, terms
from survsel.core.quadratic import Quadratic

FEWEST_LAMS = 16  # that repay a Hessian of all the genes
_BEYOND_CACHE = 6_000_000  # numbers in the matrix
_PATIENCE = 24  # steps, after which the lambdas still unsolved wait for a nearer Hessian
_DAMPING = 1e-5  # well above the rounding of single precision
_PANEL = 256


def is_tall(n: int, p: int) -> bool:
    return n >= 3 * p and n * p >= _BEYOND_CACHE


@np.errstate(all="ignore")  # a fit that goes astray is unsound, and is left to the path solver
def solve_together(design: Design, block: Block, candidates: np.ndarray, l1_ratio: float) -> None:
    """Solve a block of one fit and all its genes while that is easy. Its length says how far it got."""
    order = np.argsort(candidates)
    genes, lams = block.genes[0][:, order], block.lams[0, :, None]
    fits = _Fits(design, block, block.beta[0, 0, order])
    varies, free, factor = genes[UNIT] > 0, genes[WEIGHT] == 0, genes[WEIGHT] * genes[SCALE]
    ridge, hessian = free * genes[CURVATURE], fits.hessian()
    bend = terms(ELASTIC_NET, 0.0, lams[len(lams) // 4], l1_ratio)[2] * factor * genes[SCALE]
    bend += ridge + _DAMPING * hessian.diagonal().mean()
    hessian.flat[:: len(bend) + 1] += bend
    model = Quadratic(hessian, np.sign(fits.beta), free & varies)

    count, pace = len(lams) * model.definite, np.ones_like(lams)
    for steps in range(2 * _PATIENCE):
        beta, scores = fits.beta, (fits.scores - ridge * fits.beta) * varies
        slope = factor * terms(ELASTIC_NET, genes[SCALE] * np.abs(beta), lams, l1_ratio)[1]
        breach = np.where(beta != 0, np.abs(scores - np.sign(beta) * slope), np.abs(scores) - slope)
        settled = (breach * genes[UNIT]).max(axis=1) <= block.tolerance[0] * lams[:, 0]
        if steps == _PATIENCE:
            count = _leading(settled[:count])
        if (solved := (settled & fits.exact)[:count]).all():
            break
        if not len(moving := np.flatnonzero(~settled[:count])):
            fits.evaluate(np.flatnonzero(~solved))
            continue
        step, expected = model.steps(moving, beta[moving], (pace * scores)[moving], (pace * slope)[moving])
        found = bend * step - fits.move(moving, step)
        pace[moving, 0] = np.clip(np.vecdot(step, expected) / np.vecdot(step, found), 0.1, 10)
        count = _leading(fits.sound[:count])

    small = np.count_nonzero(fits.beta, axis=1) <= block.most_genes
    block.length[0] = _leading(solved[:count] & small[:count])
    block.beta[0][:, order] = fits.beta


def _leading(flags: np.ndarray) -> int:
    return int(np.argmin(np.append(flags, False)))


class _Fits:
    """A fit for each lambda, moved in single precision and confirmed in double."""

    def __init__(self, design: Design, block: Block, start: np.ndarray) -> None:
        self._loss, self._block, self._state = design.loss, block, new_state(design.loss)
        rows = design.rows(np.arange(len(start)))
        self._columns, self._rows = design.columns[rows.min() : rows.max() + 1], rows - rows.min()
        self._single = design.single[:, : len(start)]
        self._eta, self._value, self._residual = block.eta[0], block.value[0], np.zeros_like(block.eta[0])
        self.beta = np.tile(start, (len(self._eta), 1))
        self.scores = np.empty_like(self.beta)
        self.exact, self.sound = np.ones((2, len(self.beta)), dtype=bool)
        self.evaluate(np.array([0]))
        for table in (self._eta, self._value, self._residual, self.scores):
            table[1:] = table[0]

    def evaluate(self, which: np.ndarray) -> None:
        self._eta[which] = self.beta[which][:, np.argsort(self._rows)] @ self._columns
        self._update_residuals(which)
        self.scores[which] = (self._residual[which] @ self._columns.T)[:, self._rows]
        self.exact[which] = True

    def move(self, which: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Take the steps, and return the change in the scores."""
        self.beta[which] += step
        self._eta[which, : len(self._single)] += step.astype(np.float32) @ self._single.T
        change = self._update_residuals(which)[:, : len(self._single)] @ self._single
        self.scores[which] += change
        self.exact[which] = False
        return change

    def hessian(self) -> np.ndarray:
        """Its lower triangle, at the fit last evaluated."""
        n, size = self._single.shape
        hessian, panel = np.zeros((size, size), dtype=np.float32), np.empty((_PANEL, n), dtype=np.float32)
        curved = np.empty_like(self._columns[:1])
        for start in range(0, size, _PANEL):
            stop = min(start + _PANEL, size)
            for out, row in zip(panel, self._rows[start:stop], strict=False):
                curve_each(self._loss, self._state, self._columns[row, None], curved)
                out[:] = curved[0, :n]
            hessian[start:stop, :stop] = panel[: stop - start] @ self._single[:, :stop]
        return hessian

    def _update_residuals(self, which: np.ndarray) -> np.ndarray:
        changes = np.empty((len(which), self._eta.shape[1]), dtype=np.float32)
        for change, index in zip(changes, which, strict=True):
            eta = self._eta[index]
            value = self._value[index] = values_at(
                self._loss, self._block.fits, eta[None], self._state[None]
            )[0]
            self.sound[index] = value >= self._block.saturation[0] and np.abs(eta).max() < LARGE_ETA
            change[:] = self._state[RESIDUAL] - self._residual[index]
            self._residual[index] = self._state[RESIDUAL]
        return changes
