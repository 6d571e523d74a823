"""Between Python and the kernels: laying out blocks for some of a design's fits, and having them solved."""

from collections.abc import Callable
from functools import partial

import numpy as np

from survsel.solver.kernels.block import CONVERGED, Block
from survsel.solver.kernels.losses import LARGE_ETA
from survsel.solver.kernels.working_set import (
    LOSS_CURVATURE,
    N_GIVEN,
    PENALTY_SCALE,
    PENALTY_WEIGHT,
    RIDGE,
    SCORE_SCALE,
    WorkingSet,
    new_working_set,
)
from survsel.solver.mub import refine_block
from survsel.solver.newton import solve_block
from survsel.solver.penalties import ELASTIC_NET, MUB
from survsel.solver.standardize import Design
from survsel.solver.threads import interruptibly

TINY_RIDGE = 1e-10  # keeps a covariate with a monotone likelihood finite, and moves no other


class BlockSolver:
    """Fit number i is that under the design's weighting `loss_rows[i]`.

    Attributes
    ----------
    beta : array of shape (fits, n_genes + 1)
        The standardised coefficients from which each fit's next block starts.
    ridge, saturation, curvature : arrays of shape (fits,)
        The ridge on its covariates, the loss that ends its path, and its null model's curvature.
    has_flat_direction : array of shape (fits,)
        Whether some combination of its covariates, such as a level without events, has no finite estimate.
    """

    def __init__(self, design: Design, loss_rows: np.ndarray) -> None:
        self.design, self.loss_rows = design, loss_rows
        self.beta = np.zeros((len(loss_rows), design.n_genes + 1))
        self.ridge = np.full(len(loss_rows), TINY_RIDGE)
        self.has_flat_direction = np.zeros(len(loss_rows), dtype=bool)
        self.saturation = design.family.saturation(design.loss)[loss_rows]
        self.curvature = design.family.null_curvature(design.loss)[loss_rows]
        self.eta_limit = LARGE_ETA
        self._work: WorkingSet | None = None

    def new_block(
        self,
        fits: np.ndarray,
        candidates: np.ndarray,
        lams: np.ndarray,
        tolerance: np.ndarray,
        length: np.ndarray,
        most_genes: int,
        *,
        keep_residuals: bool = False,
        copy_columns: bool = True,
    ) -> Block:
        """Each array has a row for each of `fits`. The `candidates` start with the unpenalised columns."""
        design, n_unpenalized = self.design, len(self.design.unpenalized)
        beta = np.empty((*lams.shape, candidates.shape[1]))
        beta[:, 0] = self.beta[fits[:, None], candidates]
        width = design.family.samples.width
        return Block(
            loss_rows=self.loss_rows[fits],
            column_rows=design.rows(candidates) if copy_columns else candidates[:, :0],
            genes=self._gene_table(fits, candidates),
            lams=lams,
            tolerance=tolerance,
            curvature=self.curvature[fits] * design.typical_curvature,
            saturation=self.saturation[fits],
            has_flat_direction=self.has_flat_direction[fits],
            most_active=most_genes + n_unpenalized,
            eta_limit=self.eta_limit,
            length=length.copy(),
            status=np.full(len(fits), CONVERGED),
            beta=beta,
            eta=np.empty((*lams.shape, width)),
            residual=np.zeros((*lams.shape, width if keep_residuals else 0)),
            value=np.empty(lams.shape),
            entry_score=np.empty(lams.shape),
        )

    def solve(self, block: Block, kind: int, shape: float) -> None:
        """Fill in the block under a penalty of this kind, going from each lambda to the next."""
        is_quadratic = self.design.family.is_quadratic and (kind, shape) == (ELASTIC_NET, 1.0)
        self._run(solve_block, block, kind, shape, is_quadratic, True)

    def refine(self, pilot: Block, kind: int, shape: float, length: np.ndarray) -> Block:
        """A new block under another penalty, in which each lambda starts from the pilot's solution there."""
        block = pilot._replace(
            length=length,
            status=np.full_like(length, CONVERGED),
            beta=pilot.beta.copy(),
            eta=np.empty_like(pilot.eta),
            residual=np.zeros_like(pilot.residual),
            value=np.empty_like(pilot.lams),
            entry_score=np.empty_like(pilot.lams),
        )
        samples = self.design.family.samples
        if kind == MUB:
            self._run(refine_block, block, shape, samples.weight.sum() / len(samples))
        else:
            self._run(solve_block, block, kind, shape, False, False)
        return block

    def _run(self, solve: Callable[..., None], block: Block, *arguments: object) -> None:
        n, size = block.eta.shape[2], block.beta.shape[2]
        call = partial(solve, self.design.loss, self._working_set(block), block, *arguments)
        try:
            interruptibly(call, operations=block.value.size * (n + size) * size * min(n, size))
        except BaseException:
            block.length[:] = 0  # stops a kernel that is still running, after its present lambda
            raise

    def _working_set(self, block: Block) -> WorkingSet:
        n_candidates = block.column_rows.shape[1]
        if self._work is None or len(self._work.inverse) < n_candidates:
            self._work = new_working_set(self.design.loss, self.design.columns, n_candidates)
        return self._work

    def _gene_table(self, fits: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        design, n_unpenalized = self.design, len(self.design.unpenalized)
        table = np.zeros((len(fits), N_GIVEN, candidates.shape[1]))
        cells = candidates + self.loss_rows[fits, None] * (design.n_genes + 1)
        table[:, PENALTY_SCALE] = penalty_scale = design.penalty_scale.take(cells)
        table[:, SCORE_SCALE] = score_scale = design.score_scale.take(cells)
        table[:, PENALTY_WEIGHT] = 1 / (penalty_scale * np.where(score_scale > 0, score_scale, 1.0))
        table[:, LOSS_CURVATURE] = self.curvature[fits, None] * design.relative_curvature[candidates]
        table[:, PENALTY_WEIGHT, :n_unpenalized] = 0.0
        table[:, RIDGE, : len(design.covariates)] = self.ridge[fits, None]
        return table
