"""Several fits moving down one grid of lambdas together, each starting from its solution before."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from survsel.solver.blocks import BlockSolver
from survsel.solver.dense import DenseSolver
from survsel.solver.kernels.block import CONVERGED, Block
from survsel.solver.null_model import SLIGHT_RIDGE, fit_null_model
from survsel.solver.penalties import MUB, Penalty, largest_lam
from survsel.solver.screening import Screen
from survsel.solver.standardize import Design
from survsel.solver.tall import TallSolver

_STRONGEST = 10
_FIRST_FALL = 0.4  # the log of the fall in lambda between checks of all genes, at first
_LONGEST = 32  # lambdas in one segment, while there are genes to check


class Segment(NamedTuple):
    """Solutions for one shape of the penalty: `length` of them for each fit, from the lambda at `start`."""

    shape_index: int
    fits: np.ndarray
    start: np.ndarray
    length: np.ndarray
    genes: np.ndarray  # (fits, candidates)
    beta: np.ndarray  # (fits, lambdas, candidates)
    eta: np.ndarray  # (fits, lambdas, n)
    value: np.ndarray  # (fits, lambdas) the loss


class Continuation:
    """The fits under some of a design's weightings, its `loss_rows`. They start at their null models.

    Attributes
    ----------
    null : Segment
    null_residual : array of shape (fits, n)
    done : array of shape (fits,)
        After `begin`: the lambdas that each fit has solved.
    end, status : arrays of shape (fits, shapes)
        The most lambdas that each path can reach, and why it ends there.
    """

    def __init__(self, design: Design, penalty: Penalty, loss_rows: np.ndarray) -> None:
        self.design, self.penalty, self.loss_rows = design, penalty, loss_rows
        self._solver = BlockSolver(design, loss_rows)
        null, fits = fit_null_model(self._solver), np.arange(len(loss_rows))
        columns = design.unpenalized[None].repeat(len(fits), axis=0)
        self.null = Segment(0, fits, 0 * fits, null.length, columns, null.beta, null.eta, null.value)
        self.null_residual = null.residual[:, 0]
        self._screen = Screen(design, loss_rows, self.null_residual, concave=not penalty.has_convex_pilot)

    @property
    def unpenalized_ridge(self) -> float:
        """The ridge that keeps the first fit's unpenalised columns finite."""
        return float(self._solver.ridge[0])

    @property
    def needed_ridge(self) -> bool:
        """Whether the first fit's unpenalised columns have no finite, unique fit of their own."""
        return self.unpenalized_ridge >= SLIGHT_RIDGE

    @property
    def strongest(self) -> np.ndarray:
        """The genes with the highest scores in the first fit's null model."""
        sizes = np.abs(self._screen.null_scores[0])
        return np.argpartition(-sizes, min(_STRONGEST, len(sizes)) - 1)[:_STRONGEST]

    def largest_lam(self) -> float:
        """The smallest lambda at which the first fit selects nothing, under any of the shapes."""
        design, scores = self.design, np.abs(self._screen.null_scores[0])
        score_scale = design.score_scale[self.loss_rows[0]]
        close = np.flatnonzero(scores > 0.999 * scores.max())  # these are needed in double precision
        scores = scores.astype(float)
        scores[close] = (
            np.abs(design.columns[design.rows(close)] @ self.null_residual[0]) * score_scale[close]
        )
        if scores.max() <= 1e-12 * score_scale.max():  # no gene can ever enter
            return 1.0
        curvature = self._solver.curvature[0] * design.relative_curvature[:-1]
        if self.penalty.has_convex_pilot or design.has_one_curvature:  # else a gene's own counts too
            scores, curvature = scores[close], curvature[close]
        kind, pilot = self.penalty.pilot
        shapes = {pilot} if self.penalty.kind == MUB else {pilot, *self.penalty.shapes}
        return max(largest_lam(kind, shape, scores, curvature) for shape in shapes) * (1 + 1e-10)

    def begin(
        self, lams: np.ndarray, tolerance: np.ndarray, shapes: tuple[float, ...], most_genes: int
    ) -> None:
        """Set the falling grid, the tolerance at each lambda, and the shapes to report."""
        self._lams, self._tolerance, self._shapes, self._most_genes = lams, tolerance, shapes, most_genes
        self.done = np.zeros(len(self.loss_rows), dtype=int)
        self.end = np.full((len(self.loss_rows), len(shapes)), len(lams))
        self.status = np.full_like(self.end, CONVERGED)
        fall = np.log(lams[0] / lams[-1]) / max(len(lams) - 1, 1)
        self._first_length = int(min(max(_FIRST_FALL / max(fall, 1e-9), 3), _LONGEST))
        self._next_length = np.full(len(self.loss_rows), self._first_length)
        self._tall = TallSolver(self._solver, self.penalty, lams, tolerance, most_genes)
        self._dense = DenseSolver(self._solver, self.penalty, lams, tolerance, most_genes)

    def advance(self, until: np.ndarray) -> Iterator[Segment]:
        """Move each fit on until it has done so many lambdas, or its path has ended."""
        while True:
            left = np.minimum(until, self.end.max(axis=1)) - self.done
            fits = np.flatnonzero(left > 0)
            if not len(fits):
                return
            solved = self._tall.solve_if_dense(self.done[0], left[0])
            solved = solved or self._dense.solve_if_dense(fits, self.done[fits], left[fits])
            genes, pilot = solved or self._solve_pilot(fits, left[fits])
            yield from self._accept(fits, genes, pilot)

    def abandon(self, fits: np.ndarray, shapes: np.ndarray) -> None:
        """End these shapes' paths where these fits stand."""
        cells = np.ix_(fits, shapes)
        self.end[cells] = np.minimum(self.end[cells], self.done[fits, None])

    def _solve_pilot(self, fits: np.ndarray, left: np.ndarray) -> tuple[np.ndarray, Block]:
        """Solve the next few lambdas on each fit's candidate genes."""
        genes = self._screen.candidates(fits, self._solver.beta)
        screened = self._screen.leaves_out_some(genes)
        length = np.minimum(left, self._next_length[fits])
        if not screened:  # with no gene left to check, only another solver is worth a pause
            pause = self._tall.is_waiting or self._dense.is_waiting
            length = np.minimum(length, self._first_length) if pause else left
        index = np.minimum(self.done[fits, None] + np.arange(length.max()), len(self._lams) - 1)
        block = self._solver.new_block(
            fits,
            genes,
            self._lams[index],
            self._tolerance[index],
            length,
            self._most_genes,
            keep_residuals=screened,
        )
        self._solver.solve(block, *self.penalty.pilot)
        return genes, block

    def _accept(self, fits: np.ndarray, genes: np.ndarray, pilot: Block) -> list[Segment]:
        """Refine the other shapes, and move on by the solutions that hold for the genes left out too."""
        start, screened, kind = self.done[fits], self._screen.leaves_out_some(genes), self.penalty.kind
        valid = self._screen.check(fits, genes, pilot, pilot=True) if screened else pilot.length
        blocks = []
        for shape_index, shape in enumerate(self._shapes):
            block = pilot
            if (kind, shape) != self.penalty.pilot:
                length = np.clip(self.end[fits, shape_index] - start, 0, valid)
                block = self._solver.refine(pilot, kind, shape, length)
                if screened and kind != MUB:  # MUB only ever drops genes
                    checked = self._screen.check(fits, genes, block, pilot=False)
                    valid = np.where(checked < block.length, checked, valid)
            blocks.append(block)
        for shape_index, block in enumerate(blocks):
            self._end_where_failed(fits, shape_index, pilot, valid)
            if block is not pilot:
                self._end_where_failed(fits, shape_index, block, valid)

        moved = np.flatnonzero(valid)
        self._solver.beta[fits[moved, None], genes[moved]] = pilot.beta[moved, valid[moved] - 1]
        self.done[fits] += valid
        longer = np.minimum(self._next_length[fits] * 4 // 3, _LONGEST)
        self._next_length[fits] = np.where(valid < pilot.length, self._first_length, longer)
        return [
            Segment(
                index, fits, start, np.minimum(block.length, valid), genes, block.beta, block.eta, block.value
            )
            for index, block in enumerate(blocks)
        ]

    def _end_where_failed(self, fits: np.ndarray, shape_index: int, block: Block, valid: np.ndarray) -> None:
        """A lambda that failed ends the path, provided that all the solutions before it were valid."""
        if not (failed := block.status != CONVERGED).any():
            return
        reached = self.done[fits] + block.length
        ended = failed & (block.length <= valid) & (reached < self.end[fits, shape_index])
        self.end[fits[ended], shape_index] = reached[ended]
        self.status[fits[ended], shape_index] = block.status[ended]
