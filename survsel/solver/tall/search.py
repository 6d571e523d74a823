"""Newton steps for many lambdas on one Hessian, taken a third of the way along them.

A few lambdas are solved roughly, and the rest start between those.
"""

import numpy as np
from scipy.optimize import minimize

from survsel.solver.kernels.block import Block
from survsel.solver.kernels.working_set import PENALTY_SCALE, PENALTY_WEIGHT, RIDGE, SCORE_SCALE
from survsel.solver.penalties import ELASTIC_NET, terms
from survsel.solver.standardize import Design
from survsel.solver.tall.fits import Fits
from survsel.solver.tall.quadratic import Quadratic

_PATIENCE = 24  # steps, after which the lambdas still unsolved wait for a nearer Hessian
_DAMPING = 1e-5  # well above the rounding of single precision
_ROUGH_FIT = {"maxfun": 16, "ftol": 0, "gtol": 0}  # a Hessian needs only a rough fit
_STRIDE, _ROUGH = 4, 1e-2  # which lambdas are solved first, and to what tolerance


@np.errstate(all="ignore")  # a fit that goes astray is left to the usual solver
def solve_together(design: Design, block: Block, candidates: np.ndarray, l1_ratio: float) -> None:
    """Solve a block of one fit and all its genes while that is easy. Its length says how far it got."""
    order, lams = np.argsort(candidates), block.lams[0]
    search = _Search(design, block, order, l1_ratio)
    first = np.append(np.arange(0, len(lams) - 1, _STRIDE), len(lams) - 1)
    first = first[: search.converge(first, np.full_like(lams, _ROUGH))]
    count = search.converge(search.fill_in(first), block.tolerance[0]) if len(first) else 0
    block.length[0] = _count_leading(np.count_nonzero(search.fits.beta[:count], axis=1) <= block.most_active)
    block.beta[0][:, order] = search.fits.beta


class _Search:
    """Each lambda has a step length: the ratio of the shared curvature to that which its last step met."""

    def __init__(self, design: Design, block: Block, order: np.ndarray, l1_ratio: float) -> None:
        self._genes, self._lams, self._l1_ratio = block.genes[0][:, order], block.lams[0], l1_ratio
        self.fits, self._step_length = Fits(design, block, block.beta[0, 0, order]), np.ones_like(self._lams)
        unpenalized, self._varies = self._genes[PENALTY_WEIGHT] == 0, self._genes[SCORE_SCALE] > 0
        self._ridge, self._slope_factor = (
            self._genes[RIDGE],
            self._genes[PENALTY_WEIGHT] * self._genes[PENALTY_SCALE],
        )
        _, slope, curvature = terms(ELASTIC_NET, 0.0, self._lams[len(self._lams) // 3], l1_ratio)
        self._penalty_curvature = curvature * self._slope_factor * self._genes[PENALTY_SCALE] + self._ridge
        signs = self._fit_roughly(slope * self._slope_factor, block.curvature[0])
        hessian = self.fits.hessian()
        self._penalty_curvature += _DAMPING * hessian.diagonal().mean()
        hessian.flat[:: len(hessian) + 1] += self._penalty_curvature
        self._model = Quadratic(hessian, np.tile(signs, (len(self._lams), 1)), unpenalized & self._varies)

    def converge(self, which: np.ndarray, tolerance: np.ndarray) -> int:
        """Solve at these lambdas, and count those that succeed, from the first."""
        if not self._model.definite:
            return 0
        fits = self.fits
        for steps in range(2 * _PATIENCE):
            which = which[: _count_leading(fits.moderate[which])]
            beta, scores, slope, residual = self._optimality(which)
            settled = residual <= tolerance[which]
            if steps == _PATIENCE:
                which, settled = (part[: _count_leading(settled)] for part in (which, settled))
            if (solved := settled & fits.exact[which]).all():
                break
            if len(rows := np.flatnonzero(~settled)):
                self._step(which[rows], beta[rows], scores[rows], slope[rows])
            else:
                fits.evaluate(which[~solved])
        return _count_leading(solved)

    def fill_in(self, solved: np.ndarray) -> np.ndarray:
        """Start the lambdas that lie between these from their neighbours. Return all, up to the last."""
        between, lams = np.setdiff1d(np.arange(solved[-1]), solved), self._lams
        weights = np.transpose([np.interp(-lams[between], -lams[solved], one) for one in np.eye(len(solved))])
        nearest = solved[weights.argmax(axis=1)]
        self.fits.blend(between, weights, solved)
        self._step_length[between], self._model.signs[between] = (
            self._step_length[nearest],
            self._model.signs[nearest],
        )
        return np.arange(solved[-1] + 1)

    def _fit_roughly(self, slope: np.ndarray, curvature: float) -> np.ndarray:
        """Move all the fits towards one solution, with |beta| smoothed at zero, and guess its signs."""
        fits, first, smoothing = self.fits, np.array([0]), np.maximum(slope / curvature, 1e-12)

        def objective(beta: np.ndarray) -> tuple[float, np.ndarray]:
            fits.move(first, beta - fits.beta[first])
            size = np.hypot(beta, smoothing)
            value = fits.value[0] + slope @ size + self._penalty_curvature @ beta**2 / 2
            return value, ((slope / size + self._penalty_curvature) * beta - fits.scores[0]) * self._varies

        beta = minimize(objective, fits.beta[0].copy(), jac=True, method="L-BFGS-B", options=_ROUGH_FIT).x
        fits.restart(beta)
        return np.sign(beta) * (np.abs(beta) > smoothing)

    def _optimality(self, which: np.ndarray) -> tuple[np.ndarray, ...]:
        """The coefficients, scores and penalty's slopes, and the worst violation as a share of lambda."""
        beta, lams = self.fits.beta[which], self._lams[which]
        scores = (self.fits.scores[which] - self._ridge * beta) * self._varies
        size = self._genes[PENALTY_SCALE] * np.abs(beta)
        slope = self._slope_factor * terms(ELASTIC_NET, size, lams[:, None], self._l1_ratio)[1]
        violation = np.where(beta != 0, np.abs(scores - np.sign(beta) * slope), np.abs(scores) - slope)
        return beta, scores, slope, (violation * self._genes[SCORE_SCALE]).max(axis=1) / lams

    def _step(self, which: np.ndarray, beta: np.ndarray, scores: np.ndarray, slope: np.ndarray) -> None:
        step_length = self._step_length[which, None]
        step, expected = self._model.steps(which, beta, step_length * scores, step_length * slope)
        found = self._penalty_curvature * step - self.fits.move(which, step)
        self._step_length[which] = np.clip(np.vecdot(step, expected) / np.vecdot(step, found), 0.1, 10)


def _count_leading(flags: np.ndarray) -> int:
    """How many are true before the first that is false."""
    return int(np.argmin(np.append(flags, False)))
