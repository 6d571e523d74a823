"""A fit for each lambda of a block, with one pass over the matrix serving them all."""

import numpy as np

from survsel.solver.block import LARGE_ETA, Block
from survsel.solver.design import Design
from survsel.solver.losses import RESIDUAL, curve_each, new_state, values_at

_PANEL = 256


class Fits:
    """They move in single precision, and are `exact` once evaluated in double."""

    def __init__(self, design: Design, block: Block, start: np.ndarray) -> None:
        self._loss, self._block, self._state = design.loss, block, new_state(design.loss)
        self._design, self._single = design, design.single[:, : len(start)]
        self._eta, self.value, self._residual = block.eta[0], block.value[0], np.zeros_like(block.eta[0])
        self.beta = np.tile(start, (len(self._eta), 1))
        self.scores = np.empty_like(self.beta)
        self.exact, self.sound = np.ones((2, len(self.beta)), dtype=bool)
        self._eta[:] = 0.0
        self.restart(start)

    def restart(self, beta: np.ndarray) -> None:
        """Put every fit at these coefficients."""
        self.beta[:] = beta
        self.evaluate(np.array([0]))
        for table in (self._eta, self.value, self._residual, self.scores, self.exact, self.sound):
            table[1:] = table[0]

    def blend(self, which: np.ndarray, weights: np.ndarray, sources: np.ndarray) -> None:
        """Make some fits weighted means of others. Their scores are a guess until they next move."""
        for table in (self.beta, self._eta, self._residual, self.scores):
            table[which] = weights @ table[sources]
        self.exact[which] = False

    def evaluate(self, which: np.ndarray) -> None:
        self._eta[which, : len(self._single)] = self._design.exact_etas(self.beta[which])
        self._update_residuals(which)
        self.scores[which] = self._design.exact_scores(self._residual[which])[:, : self.beta.shape[1]]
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
        column, curved = np.zeros((2, 1, self._eta.shape[1]))
        for start in range(0, size, _PANEL):
            stop = min(start + _PANEL, size)
            for out, gene in zip(panel, range(start, stop), strict=False):
                column[0, :n] = self._single[:, gene]
                curve_each(self._loss, self._state, column, curved)
                out[:] = curved[0, :n]
            hessian[start:stop, :stop] = panel[: stop - start] @ self._single[:, :stop]
        return hessian

    def _update_residuals(self, which: np.ndarray) -> np.ndarray:
        changes = np.empty((len(which), self._eta.shape[1]), dtype=np.float32)
        for change, index in zip(changes, which, strict=True):
            eta = self._eta[index]
            (value,) = values_at(self._loss, self._block.fits, eta[None], self._state[None])
            self.value[index] = value
            self.sound[index] = value >= self._block.saturation[0] and np.abs(eta).max() < LARGE_ETA
            change[:] = self._state[RESIDUAL] - self._residual[index]
            self._residual[index] = self._state[RESIDUAL]
        return changes
