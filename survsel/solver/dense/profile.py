"""Losses as functions of the genes' part of eta alone: the unpenalised columns are refitted at each point."""

import numpy as np

from survsel.solver.blocks import TINY_RIDGE, BlockSolver
from survsel.solver.kernels.losses import hessian_products, new_state, values_at
from survsel.solver.kernels.state import RESIDUAL

_MOST_STEPS = 30
_LONGEST_MOVE = 1.0  # of any eta in one step


class ProfileLoss:
    """Every array has a row for each of `fits`. `beta`, `eta` and `value` are those last evaluated."""

    def __init__(self, solver: BlockSolver, fits: np.ndarray) -> None:
        design = solver.design
        self._loss, self._loss_rows = design.loss, solver.loss_rows[fits]
        self._states = np.stack([new_state(design.loss) for _ in fits])
        self._columns = design.columns[design.rows(design.unpenalized)]
        self._varies = design.score_scale[np.ix_(self._loss_rows, design.unpenalized)] > 0
        self._ridge = np.outer(solver.ridge[fits], design.unpenalized < design.n_genes)
        self.beta = solver.beta[np.ix_(fits, design.unpenalized)]
        self.in_training = design.loss.weight[self._loss_rows] > 0
        self._regression = np.linalg.pinv(self._columns * self.in_training[:, None])

    def essential(self, etas: np.ndarray) -> np.ndarray:
        """Less what the loss cannot see: the held-out samples, and what the unpenalised columns absorb."""
        return (etas - np.vecmat(etas, self._regression) @ self._columns) * self.in_training

    def gradient(self, of_genes: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
        """It is NaN for a fit whose unpenalised columns did not converge."""
        for _ in range(_MOST_STEPS):
            self.eta = of_genes + self.beta @ self._columns
            self.value = values_at(self._loss, self._loss_rows, self.eta, self._states)
            residual = self._states[:, RESIDUAL]
            scores = (residual @ self._columns.T - self._ridge * self.beta) * self._varies
            unsettled = np.abs(scores).max(axis=1, initial=0.0, keepdims=True) > tolerance
            if not unsettled.any():
                break
            step = self._newton_step(scores * unsettled, self._products(self._columns[None]))
            self.beta += step / excess(step @ self._columns)
        return np.where(unsettled, np.nan, -residual)

    def hessian_times(self, vectors: np.ndarray) -> np.ndarray:
        """At the point last evaluated, each fit's Hessian times its own vector."""
        product = self._products(vectors[:, None])[:, 0]
        if len(self._columns):
            of_columns = self._products(self._columns[None])
            absorbed = self._newton_step(product @ self._columns.T * self._varies, of_columns)
            product -= np.vecmat(absorbed, of_columns)
        return product

    def _newton_step(self, scores: np.ndarray, of_columns: np.ndarray) -> np.ndarray:
        hessian = of_columns @ self._columns.T * self._varies[:, None] * self._varies[..., None]
        hessian += np.eye(len(self._columns)) * np.maximum(self._ridge[:, None], TINY_RIDGE)
        return np.linalg.solve(hessian, scores[..., None])[..., 0]

    def _products(self, vectors: np.ndarray) -> np.ndarray:
        """Each Hessian times a table of vectors: its own, or one that all share."""
        products = np.empty((len(self._states), *vectors.shape[1:]))
        for fit, state in enumerate(self._states):
            hessian_products(self._loss, state, vectors[fit % len(vectors)], products[fit])
        return products


def excess(moves: np.ndarray) -> np.ndarray:
    """By what each row must be divided, so that no eta moves too far."""
    return np.maximum(np.abs(moves).max(axis=1, keepdims=True) / _LONGEST_MOVE, 1.0)
