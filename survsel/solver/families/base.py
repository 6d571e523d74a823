"""What every family provides. The defaults suit a likelihood of independent samples."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from survsel.solver.kernels.losses import Loss, hessian_products, new_state, values_at
from survsel.solver.kernels.risk_sums import NO_RISK_SETS
from survsel.solver.kernels.state import EFRON_SHARE, MASS, RESIDUAL, SAMPLE_WEIGHT, TARGET
from survsel.solver.samples import Samples


class GridDefaults(NamedTuple):
    n_lams: int
    min_ratio: float  # the last lambda as a share of the first
    most_genes: int  # a larger model ends the path


class Family(ABC):
    """A loss per unit of weight, as a function of the linear predictor eta.

    All arrays are in the order of `samples`. Arrays of `weights` have a row for each fit.
    """

    kind: ClassVar[int]  # the number by which kernels/losses.py knows it
    title: ClassVar[str]
    event_noun: ClassVar[str] = "event"
    fewest_needed: ClassVar[str] = "events"  # what `n_informative` counts
    has_intercept: ClassVar[bool] = False
    has_likelihood: ClassVar[bool] = True
    # Whether the loss is quadratic in eta, and whether each gene's penalty is multiplied by its curvature.
    is_quadratic: ClassVar[bool] = False
    penalizes_by_curvature: ClassVar[bool] = False

    samples: Samples
    layout = NO_RISK_SETS
    time_unit = 1.0  # eta is the model's own linear predictor times this

    @abstractmethod
    def loss_terms(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | float]:
        """Each sample's target, mass and Efron share (see kernels/losses.py), before dividing by n."""

    @abstractmethod
    def null_curvature(self, loss: Loss) -> np.ndarray:
        """For each fit, the curvature of the null model's loss along a typical z-scored gene."""

    def saturation(self, loss: Loss) -> np.ndarray:
        """For each fit, the loss below which it explains nearly all of the deviance."""
        return np.full(len(loss.table), -np.inf)

    def n_informative(self, weights: np.ndarray) -> np.ndarray:
        """How many samples a fit can learn from. That also limits the number of folds."""
        return weights @ self.samples.event

    def grid_defaults(self, n_genes: int) -> GridDefaults:
        """glmnet's grid."""
        return GridDefaults(100, 1e-4 if len(self.samples) > n_genes else 0.01, n_genes)

    def coefficient_scale(self, loss: Loss, *, standardized: bool) -> np.ndarray | float:
        """For each fit, a factor on all coefficients before they are penalised."""
        return 1.0

    def criterion(self, train: np.ndarray, test: np.ndarray, repeat: np.ndarray) -> Criterion:
        """What cross-validation minimises, for folds with these weights, each from partition `repeat`."""
        return Criterion(self, test, test, repeat)

    def separates(self, X: np.ndarray) -> np.ndarray:
        """For each column of X, in the user's row order, whether it orders the outcome perfectly."""
        return np.zeros(X.shape[1], dtype=bool)

    def loss(self, weights: np.ndarray | None = None) -> Loss:
        """The loss as kernels take it, for each row of `weights` (default: the samples' own)."""
        weights = self.samples.weight[None] if weights is None else weights
        target, mass, share = self.loss_terms(weights)
        total = np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        table = np.empty((len(weights), 4, self.samples.width))
        table[:, SAMPLE_WEIGHT], table[:, EFRON_SHARE] = weights, share
        table[:, TARGET], table[:, MASS] = target / total, mass / total
        return Loss(self.kind, self.layout, table)


class Derivatives:
    """One weighting of a loss, with its gradient and Hessian at the eta last evaluated."""

    def __init__(self, loss: Loss, loss_row: int = 0) -> None:
        self._loss, self._loss_rows, self._state = loss, np.array([loss_row]), new_state(loss)
        self.residual = self._state[RESIDUAL]  # minus the gradient. `evaluate` overwrites it

    def evaluate(self, eta: np.ndarray) -> float:
        """Return the loss at `eta`, of shape (width,)."""
        if eta.shape != self.residual.shape:
            raise ValueError("eta must be in the solver's order. Use samples.arrange.")
        etas = np.ascontiguousarray(eta, dtype=float)[None]
        return values_at(self._loss, self._loss_rows, etas, self._state[None])[0]

    def hessian_times(self, vectors: np.ndarray) -> np.ndarray:
        """The Hessian in eta times a vector, or times each row of a matrix."""
        rows = np.ascontiguousarray(vectors, dtype=float).reshape(-1, len(self.residual))
        products = np.empty_like(rows)
        hessian_products(self._loss, self._state, rows, products)
        return products.reshape(vectors.shape)


class Criterion:
    """The loss of the held-out samples, summed over them. For a likelihood: minus the log-likelihood.

    `sizes` has each fold's expected part of the sum, and `unit` is the change in the criterion that is
    worth about one unit of log-likelihood. The loss is taken under the weights `judged`.
    """

    def __init__(self, family: Family, judged: np.ndarray, test: np.ndarray, repeat: np.ndarray) -> None:
        self._loss, self._multiplier = family.loss(judged), judged.sum(axis=1)
        self._state = new_state(self._loss)[None]
        self.sizes = test.sum(axis=1)
        # Overlapping splits test a sample more than once.
        tested = max(test.sum() / (repeat[-1] + 1), family.samples.weight.sum())
        self.unit = tested / len(family.samples)

    def __call__(
        self, folds: np.ndarray, etas: np.ndarray, training_loss: np.ndarray, picks: np.ndarray | None = None
    ) -> np.ndarray:
        """The term of fold folds[m], whose fit has etas[m] (or etas[picks[m]]) and training_loss[m]."""
        return values_at(self._loss, folds, etas, self._state, picks) * self._multiplier[folds]


def x_log_y(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x * np.log(np.where(x > 0, y, 1.0))
