"""L-BFGS on the elastic net's dual.

Given the residuals, soft thresholding gives every coefficient. So *guess* the genes' part of eta, take its
residuals, and see what eta their coefficients give. The *gap* between the two is the gradient of the dual,
which is smooth and convex in the residuals. A step takes two products with the matrix, for all fits at once.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from survsel.solver.blocks import BlockSolver
from survsel.solver.dense.profile import ProfileLoss, excess

_MEMORY = 20  # steps
_MOST_STEPS = 500
_SHORTEST_STEP = 0.05  # a step this short is kept, since rounding may be all that speaks against it
_FAR_OUT = 0.1  # a gap
_SINGLE_PRECISION = 1e-5  # the least tolerance on a score that single precision meets with room to spare
# The unpenalised columns' share of the tolerance, so that their error does not look like a slope.
_FINER = 1e-3


class Solutions(NamedTuple):
    """A row for each fit."""

    beta: np.ndarray  # of all the design's columns
    eta: np.ndarray
    value: np.ndarray
    largest_eta: np.ndarray  # of the genes' part, in a training sample


class _Point(NamedTuple):
    guess: np.ndarray
    gradient: np.ndarray  # of the loss there
    gap: np.ndarray


class DualFits:
    """Fits that move down the lambdas together. What L-BFGS learns at one lambda serves the next."""

    def __init__(self, solver: BlockSolver, fits: np.ndarray, l1_ratio: float) -> None:
        design, rows = solver.design, solver.loss_rows[fits]
        self.fits, self._design, self._l1_ratio = fits, design, l1_ratio
        self._loss = ProfileLoss(solver, fits)
        self._scales = np.array([design.score_scale[rows, :-1], 1 / design.penalty_scale[rows, :-1]])
        self._scales[..., design.covariates] = 0.0
        self._largest_scale = np.maximum(self._scales[0].max(axis=1, keepdims=True), 1e-100)
        self._single_scales = self._scales.astype(np.float32)
        # By Cauchy and Schwarz, a change in the residuals, in this metric, bounds the change in any score.
        weight = design.family.samples.weight
        self._metric = weight.sum() / np.where(weight > 0, weight, np.inf)

        self._guess = self._eta_of(solver.beta[fits, :-1] * (self._scales[0] > 0))
        self._trend, self._first_scale = np.zeros_like(self._guess), np.full((len(fits), 1), 0.1)
        self._changes: deque[_Point] = deque(maxlen=_MEMORY)

    @np.errstate(all="ignore")  # a fit that goes astray is left to the usual solver
    def solve(self, lam: np.ndarray, tolerance: np.ndarray) -> Solutions | None:
        """Move to each fit's solution, if they all converge. Both arguments have shape (fits, 1)."""
        fine, tolerance = (
            _FINER * tolerance / np.maximum(self._largest_scale, 1),
            tolerance / self._largest_scale,
        )
        exact, length = tolerance.min() < _SINGLE_PRECISION, np.ones_like(lam)
        tried, beta, eta = self._evaluate(self._guess + self._trend, lam, fine, exact)
        best = tried
        for _ in range(_MOST_STEPS):
            # The coefficients would be optimal if their residuals were those of the guess.
            error = self._loss.gradient(eta, fine) - tried.gradient
            violation = np.sqrt(_dots(error * self._metric, error))
            if not np.isfinite(violation).all():
                break
            if (solved := violation <= tolerance).all():
                # Only a sample that the loss hardly sees can still be far out, and its guess must not drift.
                guess = tried.guess - tried.gap * (np.abs(tried.gap) > _FAR_OUT)
                self._guess, self._trend = guess, guess - self._guess
                return self._solutions(beta, eta)
            best = _where(solved, tried, best)
            self._loss.gradient(best.guess, fine)
            step = self._step(best.gap) * length * ~solved
            tried, beta, eta = self._evaluate(best.guess + step / excess(step), lam, fine, exact)
            change = _Point(*((new - old) * ~solved for new, old in zip(tried, best, strict=True)))
            self._learn(change, was_uphill=_dots(best.gap, change.gradient)[:, 0] > 0)
            # The slopes at its two ends tell whether a step overshot. The dual's value is lost in rounding.
            fell = (_dots(tried.gap + best.gap, change.gradient) <= 0) | (length < _SHORTEST_STEP)
            best, length = _where(fell, tried, best), np.where(fell, 1.0, length / 2)
        return None

    def _evaluate(
        self, guess: np.ndarray, lam: np.ndarray, fine: np.ndarray, exact: bool
    ) -> tuple[_Point, np.ndarray, np.ndarray]:
        """The point, the genes' coefficients there, and their eta."""
        design, gradient = self._design, self._loss.gradient(guess, fine)
        score_scale, to_beta = self._scales if exact else self._single_scales
        beta = design.exact_scores(-gradient)[:, :-1] if exact else design.scores(-gradient)
        threshold, ridge = np.multiply.outer([self._l1_ratio, 1 - self._l1_ratio], lam).astype(beta.dtype)
        beta *= score_scale
        beta -= np.clip(beta, -threshold, threshold)
        beta *= to_beta
        beta /= ridge
        eta = self._eta_of(beta)
        return _Point(guess, gradient, self._loss.essential(guess - eta)), beta, eta

    def _eta_of(self, beta: np.ndarray) -> np.ndarray:
        """In the precision of the coefficients."""
        eta, single = np.zeros(self._loss.in_training.shape), self._design.single
        eta[:, : len(single)] = (
            self._design.exact_etas(beta) if beta.dtype == float else beta @ single[:, :-1].T
        )
        return eta

    def _solutions(self, of_genes: np.ndarray, eta: np.ndarray) -> Solutions:
        beta = np.zeros((len(of_genes), self._design.n_genes + 1))
        beta[:, :-1], beta[:, self._design.unpenalized] = of_genes, self._loss.beta
        return Solutions(
            beta, self._loss.eta, self._loss.value, np.abs(eta * self._loss.in_training).max(axis=1)
        )

    def _learn(self, change: _Point, was_uphill: np.ndarray) -> None:
        """Keep a change, scaled to unit curvature. A fit that the old ones misled forgets them."""
        for old in self._changes if was_uphill.any() else ():
            for part in old:
                part[was_uphill] = 0.0
        curvature = _dots(change.gradient, change.gap)
        scale = curvature / _dots(change.gap, self._loss.hessian_times(change.gap))
        useful = (curvature > 0) & (scale > 0)
        self._changes.append(
            _Point(*(part / np.sqrt(np.where(useful, curvature, np.inf)) for part in change))
        )
        self._first_scale = np.where(useful, np.minimum(scale, 1.0), self._first_scale)

    def _step(self, gap: np.ndarray) -> np.ndarray:
        """L-BFGS's two loops. They start from the loss's Hessian, and track the step in the guess too."""
        shares = []
        for change in reversed(self._changes):
            shares.append(_dots(change.gradient, gap))
            gap = gap - shares[-1] * change.gap
        of_guess = self._first_scale * gap
        of_gradient = self._loss.hessian_times(of_guess)
        for change in self._changes:
            share = shares.pop() - _dots(change.gap, of_gradient)
            of_guess += share * change.guess
            of_gradient += share * change.gradient
        return -of_guess


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.vecdot(a, b)[:, None]


def _where(chosen: np.ndarray, point: _Point, otherwise: _Point) -> _Point:
    return _Point(*(np.where(chosen, *parts) for parts in zip(point, otherwise, strict=True)))
