"""The dense end of a convex path on tall data, with all its lambdas solved together.

There the columns outgrow the cache, and Newton's method, one lambda at a time, waits on memory at every
step. Here one pass over the matrix serves all the lambdas. It only saves time: whatever it leaves unsolved
goes back to the usual solver.
"""

import numpy as np

from survsel.solver.blocks import BlockSolver
from survsel.solver.kernels.block import Block
from survsel.solver.penalties import ELASTIC_NET, Penalty

_FEWEST_LAMS = 16  # that repay a Hessian of all the genes
_BEYOND_CACHE = 6_000_000  # numbers in the matrix


class TallSolver:
    """Takes over the path of a single fit once that grows dense. Until then it `is_waiting`."""

    def __init__(
        self, solver: BlockSolver, penalty: Penalty, lams: np.ndarray, tolerance: np.ndarray, most_genes: int
    ) -> None:
        self._solver, self._l1_ratio = solver, penalty.shapes[0]
        self._lams, self._tolerance, self._most_genes = lams, tolerance, most_genes
        design = solver.design
        n, p = design.family.samples.width, design.n_genes
        is_tall = n >= 3 * p and n * p >= _BEYOND_CACHE
        # Single precision is too coarse for a skewed covariate.
        suits = len(solver.loss_rows) == 1 and penalty.kind == ELASTIC_NET and not len(design.skewed)
        self._most_lams, self.is_waiting = len(lams) if is_tall and suits else 0, False

    def solve_if_dense(self, done: int, left: int) -> tuple[np.ndarray, Block] | None:
        """Solve as many as it can of the `left` lambdas after `done`. Return the columns and their block."""
        ahead = slice(done, done + min(left, self._most_lams))
        lams, design = self._lams[ahead], self._solver.design
        self.is_waiting = len(lams) >= _FEWEST_LAMS
        if not self.is_waiting or not _is_growing_dense(self._solver.beta[0], lams):
            return None
        from survsel.solver.tall.search import solve_together  # most fits need not wait for its imports

        columns = np.concatenate([design.unpenalized, design.penalized])[None]
        block = self._solver.new_block(
            np.array([0]),
            columns,
            lams[None],
            self._tolerance[None, ahead],
            np.array([len(lams)]),
            self._most_genes,
            copy_columns=False,
        )
        solve_together(design, block, columns[0], self._l1_ratio)
        if block.length[0] < _FEWEST_LAMS:  # fewer lambdas are nearer to the Hessian that they share
            self._most_lams = len(lams) // 2
        return columns, block


def _is_growing_dense(beta: np.ndarray, lams: np.ndarray) -> bool:
    """Whether a sixteenth of the genes are active, and half may be by the last of these lambdas."""
    return np.mean(beta != 0) * min(2 * lams[0] / lams[-1], 16) >= 1
