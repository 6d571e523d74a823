"""The grid of lambdas, and the whole-data fit along it."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from survsel.solver.continuation import Continuation, Segment
from survsel.solver.families.base import GridDefaults
from survsel.solver.kernels.block import UNCONVERGED
from survsel.solver.standardize import Design

TOLERANCE = 5e-5  # of the optimality conditions along a path, as a share of lambda
FINAL_TOLERANCE = 1e-8  # and at the lambda that a model keeps
_WIDEST_STEP = 0.75  # where a lambda is less than this share of the one before, others are put between


class Grid(NamedTuple):
    lams: np.ndarray  # falling
    wanted: np.ndarray  # False for a lambda that only leads the way to the next
    most_genes: int


def make_grid(top: float, settings: GridDefaults, given: np.ndarray | None = None) -> Grid:
    """The `given` lambdas, or else log-spaced ones from `top`, with any wide gap filled in.

    A concave fit depends on the way to it, so a given lambda is reached as the automatic grid reaches it.
    """
    n_lams, min_ratio, most_genes = settings
    ratio = max(min_ratio ** (1 / max(n_lams - 1, 1)), _WIDEST_STEP)
    lams = top * min_ratio ** (np.arange(n_lams) / max(n_lams - 1, 1)) if given is None else given
    if given is None and ratio > _WIDEST_STEP:
        return Grid(lams, np.ones(n_lams, dtype=bool), most_genes)
    lams = np.unique(lams)[::-1]
    fillers = top * ratio ** np.arange(max(np.log(lams[-1] / top) / np.log(ratio), 0))
    below = np.minimum(np.searchsorted(-lams, -fillers * (1 + 1e-9)), len(lams) - 1)
    in_wide_gap = (below == 0) | (lams[below] < _WIDEST_STEP * lams[below - 1])
    merged = np.append(lams, fillers[in_wide_gap & (fillers > lams[below] * (1 + 1e-9))])
    order = np.argsort(-merged, kind="stable")
    return Grid(merged[order], order < len(lams), most_genes)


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

    def __getitem__(self, index: slice | np.ndarray) -> Path:
        return Path(
            self.lams[index], self.intercept[index], self.n_features, self.support, self.support_coef[index]
        )


def follow_path(fit: Continuation, grid: Grid, shape: float, *, polish: bool = False) -> Path:
    """Follow a single fit down the whole grid, or as far as it goes. `polish` tightens the last lambda."""
    tolerance = np.full(len(grid.lams), TOLERANCE)
    if polish:  # as a share of a very small lambda, the final tolerance would be below rounding
        tolerance[-1] = max(FINAL_TOLERANCE, min(1e-11 * grid.lams[0] / grid.lams[-1], TOLERANCE))
    fit.begin(grid.lams, tolerance, (shape,), grid.most_genes)
    segments = list(fit.advance(np.array([len(grid.lams)])))
    warn_if_unconverged(fit, grid.lams)
    return _join(fit.design, segments, grid.lams[: fit.end[0, 0]])


def null_path(fit: Continuation, lam: float) -> Path:
    """A path of the null model alone."""
    return _join(fit.design, [fit.null], np.array([lam]))


def _join(design: Design, segments: list[Segment], lams: np.ndarray) -> Path:
    parts = []
    for segment in segments:
        solved = segment.beta[0, : segment.length[0]]
        used = solved.any(axis=0)
        parts.append((segment.start[0], segment.genes[0, used], solved[:, used]))
    support = np.unique(np.concatenate([genes for _, genes, _ in parts]))
    beta = np.zeros((len(lams), len(support)))
    for start, genes, solved in parts:
        beta[start : start + len(solved), np.searchsorted(support, genes)] = solved
    coef, intercept = design.to_original_scale(support, beta)
    return Path(lams, intercept, design.n_genes, support[support < design.n_genes], coef)


def warn_if_unconverged(fits: Continuation, lams: np.ndarray) -> None:
    if (stuck := fits.status == UNCONVERGED).any():
        warn(f"The solver did not converge at lambda {lams[fits.end[stuck].min()]:.4g}. The path ends there.")


def warn(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
