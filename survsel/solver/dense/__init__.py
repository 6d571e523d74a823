"""An elastic net that keeps very many genes, solved through its dual, which has one unknown per sample.

Newton's method costs the cube of the active genes, and the dual does not depend on their number. It needs
a strong ridge to converge quickly. It only saves time: whatever it leaves unsolved goes to the usual solver.
"""

import numpy as np

from survsel.solver.blocks import BlockSolver
from survsel.solver.dense.dual import DualFits
from survsel.solver.kernels.block import SATURATED, Block
from survsel.solver.penalties import ELASTIC_NET, Penalty

_LONGEST = 4  # lambdas in one block, which has room for every gene
_OVERHEAD = 3e5  # the Python in a step, as a number of values in the matrix


class DenseSolver:
    """Takes over a path wherever that costs less than Newton's method."""

    def __init__(
        self, solver: BlockSolver, penalty: Penalty, lams: np.ndarray, tolerance: np.ndarray, most_genes: int
    ) -> None:
        self._solver, self._l1_ratio = solver, penalty.shapes[0]
        self._lams, self._tolerance, self._most_genes = lams, tolerance, most_genes
        self._suits = penalty.kind == ELASTIC_NET and self._l1_ratio < 1
        self._dual: DualFits | None = None
        self.is_waiting = False

    def solve_if_dense(
        self, fits: np.ndarray, done: np.ndarray, left: np.ndarray
    ) -> tuple[np.ndarray, Block] | None:
        """Solve a few of the `left` lambdas after each fit's `done`. Return the columns and their block."""
        solver, design = self._solver, self._solver.design
        enough = self._genes_to_repay(len(fits), self._lams[done.max()]) if self._suits else np.inf
        self.is_waiting = design.n_genes > enough
        if not self.is_waiting or np.count_nonzero(solver.beta[fits], axis=1).max() <= enough:
            self._dual = None
            return None
        if self._dual is None or not np.array_equal(self._dual.fits, fits):
            self._dual = DualFits(solver, fits, self._l1_ratio)
        columns = np.tile(np.concatenate([design.unpenalized, design.penalized]), (len(fits), 1))
        length = np.full(len(fits), min(left.min(), _LONGEST))
        ahead = done[:, None] + np.arange(length[0])
        block = solver.new_block(
            fits,
            columns,
            self._lams[ahead],
            self._tolerance[ahead],
            length,
            self._most_genes,
            copy_columns=False,
        )
        self._suits = _fill(block, columns[0], self._dual)
        return columns, block

    def _genes_to_repay(self, n_fits: int, lam: float) -> float:
        """The active genes at which both solvers cost the same, as measured on real and synthetic data."""
        design = self._solver.design
        curvature = self._solver.curvature[0] * design.typical_curvature
        steps = 3 + 6 * curvature / (lam * (1 - self._l1_ratio))
        # A product for fewer than about four fits waits on memory.
        return np.cbrt(steps * (design.single.size + _OVERHEAD) * (1 + 4 / n_fits))


def _fill(block: Block, columns: np.ndarray, dual: DualFits) -> bool:
    """Solve the block. If that fails, its length says how far it got."""
    for index in range(block.lams.shape[1]):
        lam = block.lams[:, index, None]
        if (found := dual.solve(lam, lam * block.tolerance[:, index, None])) is None:
            np.minimum(block.length, index, out=block.length)
            return False
        block.beta[:, index], block.eta[:, index] = found.beta[:, columns], found.eta
        block.value[:, index] = found.value
        ended = (index < block.length) & (
            (found.value < block.saturation)
            | (np.count_nonzero(found.beta, axis=1) > block.most_active)
            | (found.largest_eta > block.eta_limit)
        )
        block.length[ended], block.status[ended] = index, SATURATED
    return True
