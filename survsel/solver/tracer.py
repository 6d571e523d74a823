"""Several fits moving down one grid of lambdas together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from survsel.solver.active_set import CURVATURE, SCALE, UNIT, WEIGHT, Work, new_work
from survsel.solver.block import SOUND, Block
from survsel.solver.design import Design
from survsel.solver.mub import refine_block
from survsel.solver.penalties import ELASTIC_NET, MUB, Penalty, largest_lam
from survsel.solver.screening import Screen
from survsel.solver.solver import solve_block
from survsel.solver.tall import FEWEST_LAMS, is_growing_dense, is_tall, solve_together

_FINITE_RIDGE = 1e-10  # keeps an unpenalised column with monotone likelihood finite, and moves no other
SLIGHT_RIDGE = 1e-3  # for unpenalised columns that are singular, or explain the outcome perfectly
_NULL_TOLERANCE = 1e-10
_STRONGEST = 10
_STRETCH = 0.4  # the log of the fall in lambda between checks of all genes, at first
_LONGEST = 32  # lambdas in one call to the solver, while there are genes to check


class Stretch(NamedTuple):
    """Sound solutions for one shape: `length` of them for each member, from the lambda at `start`."""

    shape: int
    members: np.ndarray
    start: np.ndarray
    length: np.ndarray
    genes: np.ndarray  # (members, candidates)
    beta: np.ndarray  # (members, lambdas, candidates)
    eta: np.ndarray  # (members, lambdas, n)
    value: np.ndarray  # (members, lambdas) the loss


class Tracer:
    """Starts some of a design's fits (its members) at their null models."""

    def __init__(self, design: Design, penalty: Penalty, fits: np.ndarray) -> None:
        self.design, self.penalty, self.fits = design, penalty, fits
        self._saturation = design.samples.saturation(design.loss)[fits]
        self._curvature = design.samples.null_curvature(design.loss)[fits]
        self._beta = np.zeros((len(fits), design.n_genes + 1))
        self._work: Work | None = None
        self.ridge = np.full(len(fits), _FINITE_RIDGE)
        self.null, self._null_residual = self._fit_null()
        self._screen = Screen(design, fits, self._null_residual, concave=penalty.pilot[0] != ELASTIC_NET)

    @property
    def strongest(self) -> np.ndarray:
        """The genes with the highest scores in the first member's null model."""
        sizes = np.abs(self._screen.null_scores[0])
        return np.argpartition(-sizes, min(_STRONGEST, len(sizes)) - 1)[:_STRONGEST]

    def largest_lam(self) -> float:
        """The smallest lambda at which the first member selects nothing, under any of the shapes."""
        design, scores = self.design, np.abs(self._screen.null_scores[0])
        close = np.flatnonzero(scores > 0.999 * scores.max())
        scores = scores.astype(float)
        exact = design.columns[design.rows(close)] @ self._null_residual[0]
        scores[close] = np.abs(exact) * design.unit[self.fits[0], close]
        curvature = self._curvature[0] * design.relative_curvature[:-1]
        kind, pilot = self.penalty.pilot
        if kind == ELASTIC_NET or design.standardized:  # else a gene's scale counts too
            scores, curvature = scores[close], curvature[close]
        shapes = {pilot} if self.penalty.kind == MUB else {pilot, *self.penalty.shapes}
        top = max(largest_lam(kind, shape, scores, curvature) for shape in shapes)
        return top * (1 + 1e-10) if scores.max(initial=0.0) > 1e-12 * design.unit[self.fits[0]].max() else 1.0

    def begin(
        self, lams: np.ndarray, tolerance: np.ndarray, shapes: tuple[float, ...], most_genes: int
    ) -> None:
        """Set the falling grid, the tolerance at each lambda, and the shapes to report."""
        self._lams, self._tolerance, self._shapes, self._most_genes = lams, tolerance, shapes, most_genes
        self.done = np.zeros(len(self.fits), dtype=int)
        self.end = np.full((len(self.fits), len(shapes)), len(lams))  # lambdas that are sound, at most
        self.ending = np.full_like(self.end, SOUND)
        fall = np.log(lams[0] / lams[-1]) / max(len(lams) - 1, 1)
        self._first_pace = int(np.clip(_STRETCH / max(fall, 1e-9), 3, _LONGEST))
        self._pace = np.full(len(self.fits), self._first_pace)
        tall = is_tall(self.design.samples.width, self.design.n_genes)
        self._most_together = len(lams) * (tall and len(self.fits) == 1 and self.penalty.kind == ELASTIC_NET)

    def advance(self, until: np.ndarray) -> Iterator[Stretch]:
        """Move each member on until it has done so many lambdas, or its path has ended."""
        while len(
            members := np.flatnonzero((left := np.minimum(until, self.end.max(axis=1)) - self.done) > 0)
        ):
            ahead = self._lams[self.done[0] :][: min(left[0], self._most_together)]
            hopeful = len(ahead) >= FEWEST_LAMS
            together = hopeful and is_growing_dense(self._beta[0], ahead)
            genes, complete = self._screen.candidates(members, self._beta, everyone=together)
            count = np.minimum(left, self._pace)[members]
            if together:
                count[0] = len(ahead)
            elif complete:  # no gene is left to check, but it may soon pay to solve together
                count = np.minimum(count, self._first_pace) if hopeful else left[members]
            yield from self._solve_stretch(members, genes, count, complete, together)

    def abandon(self, members: np.ndarray, shapes: np.ndarray) -> None:
        """End these shapes' paths where these members stand."""
        cells = np.ix_(members, shapes)
        self.end[cells] = np.minimum(self.end[cells], self.done[members, None])

    def _solve_stretch(
        self, members: np.ndarray, genes: np.ndarray, count: np.ndarray, complete: bool, together: bool
    ) -> list[Stretch]:
        start = self.done[members]
        index = np.minimum(start[:, None] + np.arange(count.max()), len(self._lams) - 1)
        lams, tolerance = self._lams[index], self._tolerance[index]
        rows = genes[:, :0] if together else self.design.rows(genes)
        pilot = self._block(members, genes, rows, lams, tolerance, count, self._most_genes, not complete)
        kind, pilot_shape = self.penalty.pilot
        if together:
            solve_together(self.design, pilot, genes[0], pilot_shape)
            if pilot.length[0] < FEWEST_LAMS:  # a shorter stretch has a nearer Hessian
                self._most_together = count[0] // 2
        else:
            solve_block(self.design.loss, self._work, pilot, kind, pilot_shape, True)
        sound = pilot.length if complete else self._screen.check(members, genes, pilot, pilot=True)

        blocks = []
        for s, shape in enumerate(self._shapes):
            block = pilot
            if (self.penalty.kind, shape) != self.penalty.pilot:
                block = self._refine(pilot, shape, np.clip(self.end[members, s] - start, 0, sound))
                if not complete and self.penalty.kind != MUB:
                    checked = self._screen.check(members, genes, block, pilot=False)
                    sound = np.where(checked < block.length, checked, sound)
            blocks.append(block)
        for s, block in enumerate(blocks):
            for source in (pilot,) if block is pilot else (pilot, block):
                ended = (
                    (source.ending != SOUND)
                    & (source.length <= sound)
                    & (start + source.length < self.end[members, s])
                )
                self.end[members[ended], s] = (start + source.length)[ended]
                self.ending[members[ended], s] = source.ending[ended]

        moved = np.flatnonzero(sound)
        self._beta[members[moved, None], genes[moved]] = pilot.beta[moved, sound[moved] - 1]
        self.done[members] += sound
        faster = np.minimum(self._pace[members] * 4 // 3, _LONGEST)
        self._pace[members] = np.where(sound < pilot.length, self._first_pace, faster)
        return [
            Stretch(
                s, members, start, np.minimum(block.length, sound), genes, block.beta, block.eta, block.value
            )
            for s, block in enumerate(blocks)
        ]

    def _refine(self, pilot: Block, shape: float, count: np.ndarray) -> Block:
        block = pilot._replace(
            length=count,
            ending=np.full_like(count, SOUND),
            beta=pilot.beta.copy(),
            eta=np.empty_like(pilot.eta),
            residual=np.zeros_like(pilot.residual),
            value=np.empty_like(pilot.lams),
            entry=np.empty_like(pilot.lams),
        )
        if self.penalty.kind == MUB:
            refine_block(self.design.loss, self._work, block, shape)
        else:
            solve_block(self.design.loss, self._work, block, self.penalty.kind, shape, False)
        return block

    def _block(
        self,
        members: np.ndarray,
        genes: np.ndarray,
        rows: np.ndarray,
        lams: np.ndarray,
        tolerance: np.ndarray,
        count: np.ndarray,
        most_genes: int,
        checked: bool,
    ) -> Block:
        design, fits, n_free = self.design, self.fits[members], len(self.design.free)
        if self._work is None or len(self._work.inverse) < genes.shape[1]:
            self._work = new_work(design.loss, design.columns, genes.shape[1])
        table = np.empty((len(members), 4, genes.shape[1]))
        cells = genes + fits[:, None] * design.scale.shape[1]
        table[:, SCALE] = scale = design.scale.take(cells)
        table[:, UNIT] = unit = design.unit.take(cells)
        table[:, WEIGHT] = 1 / (scale * np.where(unit > 0, unit, 1.0))
        table[:, CURVATURE] = self._curvature[members, None] * design.relative_curvature[genes]
        table[:, WEIGHT, :n_free] = 0.0
        table[:, CURVATURE, :n_free] = np.where(design.free < design.n_genes, self.ridge[members, None], 0.0)
        beta = np.empty((*lams.shape, genes.shape[1]))
        beta[:, 0] = self._beta[members[:, None], genes]
        eta = np.empty((*lams.shape, design.samples.width))
        residual = np.zeros((*lams.shape, design.samples.width * checked))
        return Block(
            fits,
            rows,
            table,
            lams,
            tolerance,
            self._curvature[members] * design.typical_curvature,
            self._saturation[members],
            most_genes + n_free,
            count.copy(),
            np.full_like(count, SOUND),
            beta,
            eta,
            residual,
            *np.empty((2, *lams.shape)),
        )

    def _fit_null(self) -> tuple[Stretch, np.ndarray]:
        """Fit the unpenalised columns alone, with a slight ridge wherever they have no finite, unique fit."""
        design, members = self.design, np.arange(len(self.fits))
        genes, ones = np.tile(design.free, (len(members), 1)), np.ones((len(members), 1))
        if len(design.free) > 1:
            varying = design.columns[design.rows(design.free[design.sd[design.free] > 0])]
            if np.linalg.matrix_rank(varying @ varying.T, hermitian=True) < len(varying):
                self.ridge[:] = SLIGHT_RIDGE
        rows, count = design.rows(genes), np.ones_like(members)
        while True:
            block = self._block(members, genes, rows, ones, ones * _NULL_TOLERANCE, count, 0, True)
            block.saturation[self.ridge >= SLIGHT_RIDGE] = -np.inf
            solve_block(design.loss, self._work, block, ELASTIC_NET, 1.0, True)
            if not (failed := block.ending != SOUND).any():
                break
            if self.ridge.max() > 1e3:
                raise ArithmeticError("The fit of the unpenalised columns did not converge.")
            self.ridge[failed] = np.maximum(10 * self.ridge[failed], SLIGHT_RIDGE)
        self._beta[:, design.free] = block.beta[:, 0]
        return Stretch(
            0, members, 0 * members, block.length, genes, block.beta, block.eta, block.value
        ), block.residual[:, 0]
