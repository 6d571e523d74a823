"""One dense Hessian, and the steps that it gives a Lasso fit at many lambdas at once."""

import numpy as np
from scipy.linalg.lapack import spotrf, spotri, spotrs

_ROUNDS = 3  # of guessing which genes end active. The next step goes on from the last guess.


class Quadratic:
    """A quadratic model of the loss, in single precision, with a guess at each lambda's signs."""

    def __init__(self, lower_triangle: np.ndarray, signs: np.ndarray, unpenalized: np.ndarray) -> None:
        factor, failed = spotrf(lower_triangle.T)
        self.definite, self.signs, self._unpenalized = not failed, signs * ~unpenalized, unpenalized
        self._hessian = _mirrored(lower_triangle)
        self._inverse = _mirrored(spotri(factor, overwrite_c=True)[0].T)
        self._factors: dict[tuple[int, bool], tuple[np.ndarray, np.ndarray]] = {}

    def steps(
        self, which: np.ndarray, beta: np.ndarray, scores: np.ndarray, slope: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Steps towards the minimum under penalties of this slope, and the fall in the scores on the way.

        A gene that crosses zero is held there in the next round, and a held one enters if its score says so.
        """
        step, fall = np.zeros((2, *beta.shape))
        rows = np.arange(len(which))
        for _ in range(_ROUNDS):
            signs = self.signs[which[rows]]
            active = (signs != 0) | self._unpenalized
            step[rows], fall[rows] = self._solve(
                which[rows], active, -beta[rows], scores[rows] - signs * slope[rows]
            )
            left, kept = scores[rows] - fall[rows], (beta[rows] + step[rows]) * signs > 0
            revised = np.where(active, signs * kept, np.sign(left) * (np.abs(left) > slope[rows]))
            self.signs[which[rows]] = revised
            if not len(rows := rows[(revised != signs).any(axis=1)]):
                break
        return step, fall

    def _solve(
        self, which: np.ndarray, active: np.ndarray, step: np.ndarray, fall: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Solve  step . Hessian = fall,  given the active genes' falls and the others' steps.

        The Hessian serves where few genes are active, and its inverse where few are not.
        """
        given, few = step.copy(), 2 * active.sum(axis=1) < active.shape[1]
        step[few], fall[few] = self._fill(False, which[few], active[few], step[few], fall[few])
        fall[~few], step[~few] = self._fill(True, which[~few], ~active[~few], fall[~few], step[~few])
        return np.where(active, step, given), fall

    def _fill(
        self, inverse: bool, which: np.ndarray, unknown: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Find x where it is unknown, so that its product with the matrix equals y there. Return both."""
        matrix, x = self._inverse if inverse else self._hessian, (x * ~unknown).astype(np.float32)
        factor = None
        for index, mask, row, shortfall in zip(which, unknown, x, y - x @ matrix, strict=True):
            if len(at := np.flatnonzero(mask)):
                # A lambda often has the unknowns of its last step, or those of the lambda before it.
                tried = (self._factors.get((index, inverse)), factor)
                factor = next((one for one in tried if one and np.array_equal(one[0], at)), None)
                factor = factor or (at, spotrf(matrix[at].take(at, 1).T, overwrite_a=True, clean=False)[0])
                self._factors[index, inverse], row[at] = factor, spotrs(factor[1], shortfall[at])[0]
        return x, x @ matrix


def _mirrored(lower: np.ndarray) -> np.ndarray:
    np.copyto(lower.T, lower, where=np.tri(len(lower), dtype=bool))
    return lower
