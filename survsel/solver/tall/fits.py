"""A fit for each lambda of a block, with one pass over the matrix serving them all."""

import numpy as np

from survsel.solver.families import Derivatives
from survsel.solver.kernels.block import Block
from survsel.solver.kernels.losses import LARGE_ETA
from survsel.solver.standardize import Design

_PANEL = 256  # rows of the Hessian in one matrix product


class Fits:
    """They move in single precision, and are `exact` once evaluated in double. One that saturates or
    goes astray is no longer `moderate`."""

    def __init__(self, design: Design, block: Block, start: np.ndarray) -> None:
        self._derivatives, self._saturation = (
            Derivatives(design.loss, block.loss_rows[0]),
            block.saturation[0],
        )
        self._design, self._single = design, design.single[:, : len(start)]
        self._eta, self.value, self._residual = block.eta[0], block.value[0], np.zeros_like(block.eta[0])
        self.beta = np.tile(start, (len(self._eta), 1))
        self.scores = np.empty_like(self.beta)
        self.exact, self.moderate = np.ones((2, len(self.beta)), dtype=bool)
        self._eta[:] = 0.0
        self.restart(start)

    def restart(self, beta: np.ndarray) -> None:
        """Put every fit at these coefficients."""
        self.beta[:] = beta
        self.evaluate(np.array([0]))
        for table in (self._eta, self.value, self._residual, self.scores, self.exact, self.moderate):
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
        column = np.zeros(self._eta.shape[1])
        for start in range(0, size, _PANEL):
            stop = min(start + _PANEL, size)
            for out, gene in zip(panel, range(start, stop), strict=False):
                column[:n] = self._single[:, gene]
                out[:] = self._derivatives.hessian_times(column)[:n]
            hessian[start:stop, :stop] = panel[: stop - start] @ self._single[:, :stop]
        return hessian

    def _update_residuals(self, which: np.ndarray) -> np.ndarray:
        changes = np.empty((len(which), self._eta.shape[1]), dtype=np.float32)
        for change, index in zip(changes, which, strict=True):
            eta = self._eta[index]
            value = self.value[index] = self._derivatives.evaluate(eta)
            self.moderate[index] = value >= self._saturation and np.abs(eta).max() < LARGE_ETA
            change[:] = self._derivatives.residual - self._residual[index]
            self._residual[index] = self._derivatives.residual
        return changes
