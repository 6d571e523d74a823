"""Which genes the solver looks at, and the proof that the others stay out."""

import numpy as np

from survsel.solver.kernels.block import Block
from survsel.solver.standardize import Design

_SPARE = 96  # candidates beyond twice the active genes
_COSTLY_FAILURE = 100  # active genes squared, per gene: beyond it, failed checks cost more than they save
_MOST_UNSCREENED = 12_000  # genes. Room for their inverse Hessian is the square of this: 1.2 GB
_SINGLE_PRECISION = 2e-6  # a bound on a product's error, relative to the norms of its factors
_ROWS_PER_PRODUCT = 128  # enough for a fast matrix product, and no more memory


class Screen:
    """Ranks each fit's genes by how soon they may enter its model."""

    def __init__(
        self, design: Design, loss_rows: np.ndarray, residuals: np.ndarray, *, concave: bool
    ) -> None:
        self._design, self._spare = design, _SPARE * (3 if concave else 1)  # a jump reshuffles the scores
        self._score_scale = design.score_scale[loss_rows, :-1].astype(np.float32)
        self._score_scale[:, design.covariates] = 0.0
        self.null_scores = design.scores(residuals) * self._score_scale
        self._priority = np.abs(self.null_scores)
        if concave and not design.has_one_curvature:  # a flat gene enters sooner: see `Problem.entry_score`
            flatness = design.typical_curvature / design.relative_curvature[:-1]
            self._score_scale *= np.sqrt(np.maximum(flatness, 1.0))
        self._fewest_candidates = np.zeros(len(loss_rows), dtype=int)

    def candidates(self, fits: np.ndarray, beta: np.ndarray) -> np.ndarray:
        """A row of columns for each fit: the unpenalised, then its active genes and those next in line."""
        unpenalized, penalized = self._design.unpenalized, self._design.penalized
        size = len(penalized)
        if size > 3 * _SPARE:
            active = [np.flatnonzero(beta[fit, :-1] != 0) for fit in fits]
            n_active = max(map(len, active))
            if n_active**2 < _COSTLY_FAILURE * size or size > _MOST_UNSCREENED:
                size = max(self._spare + 2 * n_active, self._fewest_candidates[fits].max())
        if 1.5 * size >= len(penalized):  # checking the few others would cost more than including them
            return np.concatenate([unpenalized, penalized])[None].repeat(len(fits), axis=0)
        chosen = np.empty((len(fits), len(unpenalized) + size), dtype=int)
        chosen[:, : len(unpenalized)] = unpenalized
        for row, fit, nonzero in zip(chosen, fits, active, strict=True):
            priority = self._priority[fit]
            priority[nonzero] = np.inf
            priority[self._design.covariates] = -1.0
            top = np.flatnonzero(priority >= np.partition(priority, -size)[-size])
            if len(top) > size:  # a tie
                top = top[np.argsort(priority[top], kind="stable")[-size:]]
            row[len(unpenalized) :] = top
        return chosen

    def leaves_out_some(self, candidates: np.ndarray) -> bool:
        return candidates.shape[1] < len(self._design.unpenalized) + len(self._design.penalized)

    def check(self, fits: np.ndarray, candidates: np.ndarray, block: Block, *, pilot: bool) -> np.ndarray:
        """How many of each fit's solutions, from the first, leave every other gene's score too low to enter.

        The scores also rank the genes anew: by their excess where the check failed, or else, on the pilot's
        path, by where their trend is taking them.
        """
        residuals, length, valid = block.residual, block.length, block.length.copy()
        squares = np.einsum("mli,mli->ml", residuals, residuals)
        error = _SINGLE_PRECISION * np.sqrt(residuals.shape[2] * squares)
        group = max(1, _ROWS_PER_PRODUCT // residuals.shape[1])
        for first in range(0, len(fits), group):
            together = slice(first, first + group)
            for m, scores in enumerate(
                self._design.scores(residuals[together, : length[together].max()]), first
            ):
                if length[m]:
                    valid[m] = self._check_fit(
                        fits[m], candidates[m], scores[: length[m]], block.entry_score[m], error[m], pilot
                    )
        return valid

    def _check_fit(
        self,
        fit: int,
        candidates: np.ndarray,
        scores: np.ndarray,
        limits: np.ndarray,
        error: np.ndarray,
        pilot: bool,
    ) -> int:
        length, scale, genes = (
            len(scores),
            self._score_scale[fit],
            candidates[candidates < self._design.n_genes],
        )
        extrapolated = np.abs(scores[-1] + 1.5 * (scores[-1] - scores[(length - 1) // 2]))
        sizes = np.abs(scores, out=scores)
        sizes += error[:length, None].astype(np.float32)
        sizes *= scale
        of_candidates = sizes[:, genes]
        sizes[:, genes] = 0.0
        failed = np.flatnonzero(sizes.max(axis=1) > limits[:length])
        sizes[:, genes] = of_candidates
        if not len(failed):
            if pilot:
                self._priority[fit] = np.maximum(sizes[-1], extrapolated * scale)
                self._fewest_candidates[fit] = 0
            return length
        valid = int(failed[0])
        # If even the first lambda failed, the later solutions are too far off to rank the genes by.
        telling = slice(valid, length if valid else 1)
        self._priority[fit] = (sizes[telling] / limits[telling, None].astype(np.float32)).max(axis=0)
        self._fewest_candidates[fit] = len(genes) * 3 // 2
        if not valid:  # keep them all: only ever adding candidates is sure to end
            self._priority[fit, genes] = np.inf
        return valid
