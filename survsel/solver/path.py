"""The grid of lambdas, and the whole-data fit along it."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from survsel.solver.block import UNCONVERGED
from survsel.solver.tracer import Stretch, Tracer

TOLERANCE = 5e-5  # of the optimality conditions along a path, as a share of lambda
FINAL_TOLERANCE = 1e-8  # and at the lambda that a model keeps
_WIDEST_STEP = 0.75  # a bigger fall between two lambdas is made in steps


class Grid(NamedTuple):
    lams: np.ndarray  # falling
    wanted: np.ndarray  # False for a lambda that is only a stepping stone
    most_genes: int


def automatic_grid(top: float, n_lams: int, min_ratio: float) -> np.ndarray:
    return top * min_ratio ** (np.arange(n_lams) / max(n_lams - 1, 1))


def grid_through(lams: np.ndarray, top: float, ratio: float, most_genes: int) -> Grid:
    """The given lambdas, with any wide gap filled from the sequence top, top ratio, top ratio^2, ...

    A concave fit depends on the way to it, so a fixed lambda is reached as the automatic grid reaches it.
    """
    lams = np.unique(lams)[::-1]
    stones = top * ratio ** np.arange(max(np.log(lams[-1] / top) / np.log(ratio), 0))
    below = np.minimum(np.searchsorted(-lams, -stones * (1 + 1e-9)), len(lams) - 1)
    wide = (below == 0) | (lams[below] < _WIDEST_STEP * lams[below - 1])
    stones = stones[wide & (stones > lams[below] * (1 + 1e-9))]
    order = np.argsort(-np.append(lams, stones), kind="stable")
    return Grid(np.append(lams, stones)[order], order < len(lams), most_genes)


@dataclass(frozen=True)
class Path:
    """Solutions along falling lambdas, on the scale of X.

    Attributes
    ----------
    lams : array of shape (n_lams,)
    coef : array of shape (n_lams, n_features)
    intercept : array of shape (n_lams,)
        Minus the mean score for the survival models, which have no intercept of their own.
    """

    lams: np.ndarray
    intercept: np.ndarray
    n_features: int
    support: np.ndarray  # the columns that are ever nonzero
    support_coef: np.ndarray

    @cached_property
    def coef(self) -> np.ndarray:
        coef = np.zeros((len(self.lams), self.n_features))
        coef[:, self.support] = self.support_coef
        return coef

    def __getitem__(self, index: slice | np.ndarray) -> "Path":
        return Path(
            self.lams[index], self.intercept[index], self.n_features, self.support, self.support_coef[index]
        )


def trace_path(tracer: Tracer, grid: Grid, shape: float, *, polish: bool = False) -> Path:
    """Follow the first member down the grid, stepping stones included, as far as it is sound."""
    tolerance = np.full(len(grid.lams), TOLERANCE)
    if polish:
        tolerance[-1] = max(FINAL_TOLERANCE, min(1e-11 * grid.lams[0] / grid.lams[-1], TOLERANCE))
    tracer.begin(grid.lams, tolerance, (shape,), grid.most_genes)
    stretches = list(tracer.advance(np.array([len(grid.lams)])))
    warn_if_unconverged(tracer, grid.lams)
    return collect(tracer, stretches, grid.lams[: tracer.end[0, 0]])


def collect(tracer: Tracer, stretches: list[Stretch], lams: np.ndarray) -> Path:
    design = tracer.design
    used = [stretch.beta[0, : stretch.length[0]].any(axis=0) for stretch in stretches]
    support = np.unique(np.concatenate([s.genes[0, mask] for s, mask in zip(stretches, used, strict=True)]))
    beta = np.zeros((len(lams), len(support)))
    for stretch, mask in zip(stretches, used, strict=True):
        start, count = stretch.start[0], stretch.length[0]
        beta[start : start + count, np.searchsorted(support, stretch.genes[0, mask])] = stretch.beta[
            0, :count
        ][:, mask]
    coef, intercept = design.to_original_scale(support, beta)
    return Path(lams, intercept, design.n_genes, support[support < design.n_genes], coef)


def warn_if_unconverged(tracer: Tracer, lams: np.ndarray) -> None:
    if (stuck := tracer.ending == UNCONVERGED).any():
        warn(
            f"The solver did not converge at lambda {lams[tracer.end[stuck].min()]:.4g}. The path ends there."
        )


def warn(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
