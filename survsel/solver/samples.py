"""The solver's order of the samples."""

import numpy as np

from survsel.solver.kernels.linalg import padded


class Samples:
    """The user's rows in a given `order`, less those of weight zero.

    Arrays in this order have length `width`: at least `spare` samples of no weight are appended, to fill a
    cache line. `event` marks the events, or the positive class.
    """

    stratum: np.ndarray | None = None  # a number for each of the user's rows, if there are strata

    def __init__(self, order: np.ndarray, event: np.ndarray, weight: np.ndarray, spare: int = 0) -> None:
        self.order, self.n_rows = order[weight[order] > 0], len(order)
        self.width = padded(len(self.order) + spare)
        self.weight, self.event = self.arrange(weight), self.arrange(event)

    def __len__(self) -> int:
        return len(self.order)

    def varies(self, X: np.ndarray) -> np.ndarray:
        """Whether each column of X, in the user's row order, varies within a stratum."""
        values = X[self.order]
        changes = values[1:] != values[:-1]
        if self.stratum is not None:
            changes = changes[np.diff(self.stratum[self.order]) == 0]
        return changes.any(axis=0)

    def arrange(self, values: np.ndarray) -> np.ndarray:
        """Put the last axis, which runs over the user's rows, in the solver's order."""
        arranged = np.zeros((*values.shape[:-1], self.width))
        arranged[..., : len(self.order)] = values[..., self.order]
        return arranged

    def restore(self, arranged: np.ndarray) -> np.ndarray:
        """Put the last axis back in the user's order. Rows of weight zero get 0."""
        values = np.zeros((*arranged.shape[:-1], self.n_rows))
        values[..., self.order] = arranged[..., : len(self.order)]
        return values
