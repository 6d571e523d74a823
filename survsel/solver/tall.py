"""The dense end of a convex path on tall data, with all its lambdas solved together.

There the columns outgrow the cache, and the path solver waits on memory at every step. Here all lambdas
share one Hessian, taken a third of the way along. A few are solved roughly, and the rest start between.
"""

import numpy as np
from scipy.optimize import minimize

from survsel.solver.active_set import CURVATURE, SCALE, UNIT, WEIGHT
from survsel.solver.block import Block
from survsel.solver.design import Design
from survsel.solver.penalties import ELASTIC_NET, terms
from survsel.solver.quadratic import Quadratic
from survsel.solver.tall_fits import Fits

FEWEST_LAMS = 16  # that repay a Hessian of all the genes
_BEYOND_CACHE = 6_000_000  # numbers in the matrix
_PATIENCE = 24  # steps, after which the lambdas still unsolved wait for a nearer Hessian
_DAMPING = 1e-5  # well above the rounding of single precision
_SCOUTING = {"maxfun": 16, "ftol": 0, "gtol": 0}  # a Hessian needs only a rough fit
_STRIDE, _ROUGH = 4, 1e-2  # which lambdas are solved first, and to what tolerance


def is_tall(n: int, p: int) -> bool:
    return n >= 3 * p and n * p >= _BEYOND_CACHE


def is_growing_dense(beta: np.ndarray, lams: np.ndarray) -> bool:
    """Whether a sixteenth of the genes are active, and half may be by the last of these lambdas."""
    return np.mean(beta != 0) * min(2 * lams[0] / lams[-1], 16) >= 1


@np.errstate(all="ignore")  # a fit that goes astray is unsound, and is left to the path solver
def solve_together(design: Design, block: Block, candidates: np.ndarray, l1_ratio: float) -> None:
    """Solve a block of one fit and all its genes while that is easy. Its length says how far it got."""
    order, lams = np.argsort(candidates), block.lams[0]
    search = _Search(design, block, order, l1_ratio)
    first = np.append(np.arange(0, len(lams) - 1, _STRIDE), len(lams) - 1)
    first = first[: search.converge(first, np.full_like(lams, _ROUGH))]
    count = search.converge(search.fill_in(first), block.tolerance[0]) if len(first) else 0
    block.length[0] = _leading(np.count_nonzero(search.fits.beta[:count], axis=1) <= block.most_genes)
    block.beta[0][:, order] = search.fits.beta


class _Search:
    """Newton steps on one Hessian, which each lambda scales by the curvature that its last step met."""

    def __init__(self, design: Design, block: Block, order: np.ndarray, l1_ratio: float) -> None:
        self._genes, self._lams, self._l1_ratio = block.genes[0][:, order], block.lams[0], l1_ratio
        self.fits, self._pace = Fits(design, block, block.beta[0, 0, order]), np.ones_like(self._lams)
        free, self._varies = self._genes[WEIGHT] == 0, self._genes[UNIT] > 0
        self._ridge, self._factor = free * self._genes[CURVATURE], self._genes[WEIGHT] * self._genes[SCALE]
        _, slope, bend = terms(ELASTIC_NET, 0.0, self._lams[len(self._lams) // 3], l1_ratio)
        self._bend = bend * self._factor * self._genes[SCALE] + self._ridge
        signs = self._scout(slope * self._factor, block.curvature[0])
        hessian = self.fits.hessian()
        self._bend += _DAMPING * hessian.diagonal().mean()
        hessian.flat[:: len(hessian) + 1] += self._bend
        self._model = Quadratic(hessian, np.tile(signs, (len(self._lams), 1)), free & self._varies)

    def converge(self, which: np.ndarray, tolerance: np.ndarray) -> int:
        """Solve at these lambdas, and count those that succeed, from the first."""
        if not self._model.definite:
            return 0
        fits = self.fits
        for steps in range(2 * _PATIENCE):
            which = which[: _leading(fits.sound[which])]
            beta, scores, slope, residual = self._optimality(which)
            settled = residual <= tolerance[which]
            if steps == _PATIENCE:
                which, settled = (part[: _leading(settled)] for part in (which, settled))
            if (solved := settled & fits.exact[which]).all():
                break
            if len(rows := np.flatnonzero(~settled)):
                self._step(which[rows], beta[rows], scores[rows], slope[rows])
            else:
                fits.evaluate(which[~solved])
        return _leading(solved)

    def fill_in(self, solved: np.ndarray) -> np.ndarray:
        """Start the lambdas that lie between these from their neighbours. Return all, up to the last."""
        between, lams = np.setdiff1d(np.arange(solved[-1]), solved), self._lams
        weights = np.transpose([np.interp(-lams[between], -lams[solved], one) for one in np.eye(len(solved))])
        nearest = solved[weights.argmax(axis=1)]
        self.fits.blend(between, weights, solved)
        self._pace[between], self._model.signs[between] = self._pace[nearest], self._model.signs[nearest]
        return np.arange(solved[-1] + 1)

    def _scout(self, slope: np.ndarray, curvature: float) -> np.ndarray:
        """Move all the fits towards one solution, with the penalty's corner rounded, and guess its signs."""
        fits, first, corner = self.fits, np.array([0]), np.maximum(slope / curvature, 1e-12)

        def objective(beta: np.ndarray) -> tuple[float, np.ndarray]:
            fits.move(first, beta - fits.beta[first])
            size = np.hypot(beta, corner)
            value = fits.value[0] + slope @ size + self._bend @ beta**2 / 2
            return value, ((slope / size + self._bend) * beta - fits.scores[0]) * self._varies

        beta = minimize(objective, fits.beta[0].copy(), jac=True, method="L-BFGS-B", options=_SCOUTING).x
        fits.restart(beta)
        return np.sign(beta) * (np.abs(beta) > corner)

    def _optimality(self, which: np.ndarray) -> tuple[np.ndarray, ...]:
        """The coefficients, their scores, the penalty's slopes, and the worst breach as a share of lambda."""
        beta, lams = self.fits.beta[which], self._lams[which]
        scores = (self.fits.scores[which] - self._ridge * beta) * self._varies
        size = self._genes[SCALE] * np.abs(beta)
        slope = self._factor * terms(ELASTIC_NET, size, lams[:, None], self._l1_ratio)[1]
        breach = np.where(beta != 0, np.abs(scores - np.sign(beta) * slope), np.abs(scores) - slope)
        return beta, scores, slope, (breach * self._genes[UNIT]).max(axis=1) / lams

    def _step(self, which: np.ndarray, beta: np.ndarray, scores: np.ndarray, slope: np.ndarray) -> None:
        pace = self._pace[which, None]
        step, expected = self._model.steps(which, beta, pace * scores, pace * slope)
        found = self._bend * step - self.fits.move(which, step)
        self._pace[which] = np.clip(np.vecdot(step, expected) / np.vecdot(step, found), 0.1, 10)


def _leading(flags: np.ndarray) -> int:
    return int(np.argmin(np.append(flags, False)))
