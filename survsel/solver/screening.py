"""Which genes the solver looks at, and the proof that the others stay out."""

import numpy as np

from survsel.solver.block import Block
from survsel.solver.design import Design

_SPARE = 96  # candidates beyond those that the active genes suggest
_SINGLE_PRECISION = 2e-6  # a bound on the product's error, relative to the norms of its factors


class Screen:
    """Ranks each fit's genes by how soon they may enter its model."""

    def __init__(self, design: Design, fits: np.ndarray, residuals: np.ndarray, *, concave: bool) -> None:
        self._design, self._spare = design, _SPARE * (3 if concave else 1)  # a jump reshuffles the scores
        self._unit = design.unit[fits, :-1].astype(np.float32)
        self._unit[:, design.free[design.free < design.n_genes]] = 0.0
        self.null_scores = design.scores(residuals) * self._unit
        self._priority = np.abs(self.null_scores)
        if concave and not design.standardized:  # see Goal.entry
            self._unit *= np.sqrt(np.maximum(design.typical_curvature / design.relative_curvature[:-1], 1.0))
        self._at_least = np.zeros(len(fits), dtype=int)
        self._penalized = np.delete(np.arange(design.n_genes), design.free[design.free < design.n_genes])

    def candidates(self, members: np.ndarray, beta: np.ndarray, *, everyone: bool) -> tuple[np.ndarray, bool]:
        """A row of columns for each member, the unpenalised first, and whether that is all of them."""
        free, n_penalized = self._design.free, len(self._penalized)
        size = n_penalized
        if n_penalized > 3 * _SPARE and not everyone:
            active = [np.flatnonzero(beta[member, :-1] != 0) for member in members]
            size = max(self._spare + 2 * max(map(len, active)), self._at_least[members].max())
        if 1.5 * size >= n_penalized:
            return np.tile(np.concatenate([free, self._penalized]), (len(members), 1)), True
        chosen = np.empty((len(members), len(free) + size), dtype=int)
        chosen[:, : len(free)] = free
        for row, member, nonzero in zip(chosen, members, active, strict=True):
            priority = self._priority[member]
            priority[nonzero] = np.inf
            priority[free[free < len(priority)]] = -1.0
            top = np.flatnonzero(priority >= np.partition(priority, -size)[-size])
            row[len(free) :] = (
                top if len(top) == size else top[np.argsort(priority[top], kind="stable")[-size:]]
            )
        return chosen, False

    def check(self, members: np.ndarray, genes: np.ndarray, block: Block, *, pilot: bool) -> np.ndarray:
        """How many of each member's solutions, from the first, leave every other gene's score below entry.

        The scores also rank the genes anew: by their excess where the check failed, else by their trend,
        if this is the path that is followed.
        """
        residuals, limits, count, sound = block.residual, block.entry, block.length, block.length.copy()
        error = _SINGLE_PRECISION * np.sqrt(
            residuals.shape[2] * np.einsum("mli,mli->ml", residuals, residuals)
        )
        group = max(1, 128 // residuals.shape[1])  # enough rows for a fast product, and no more memory
        for first in range(0, len(members), group):
            longest = count[first : first + group].max()
            for m, scores in enumerate(
                self._design.scores(residuals[first : first + group, :longest]), first
            ):
                if count[m]:
                    sound[m] = self._judge(
                        members[m], genes[m], scores[: count[m]], limits[m], error[m], pilot
                    )
        return sound

    def _judge(
        self,
        member: int,
        genes: np.ndarray,
        scores: np.ndarray,
        limits: np.ndarray,
        error: np.ndarray,
        pilot: bool,
    ) -> int:
        count, unit, genes = len(scores), self._unit[member], genes[genes < self._design.n_genes]
        ahead = np.abs(scores[-1] + 1.5 * (scores[-1] - scores[(count - 1) // 2]))
        sizes = np.abs(scores, out=scores)
        sizes += error[:count, None].astype(np.float32)
        sizes *= unit
        inside = sizes[:, genes]
        sizes[:, genes] = 0.0
        failed = np.flatnonzero(sizes.max(axis=1) > limits[:count])
        sizes[:, genes] = inside
        if not len(failed):
            if pilot:
                self._priority[member], self._at_least[member] = np.maximum(sizes[-1], ahead * unit), 0
            return count
        sound = int(failed[0])
        telling = slice(sound, count if sound else 1)
        self._priority[member] = (sizes[telling] / limits[telling, None].astype(np.float32)).max(axis=0)
        self._at_least[member] = len(genes) * 3 // 2
        if not sound:  # only ever adding candidates is sure to end
            self._priority[member, genes] = np.inf
        return sound
