"""The logistic likelihood."""

import numpy as np

from survsel.checks.separation import separates
from survsel.solver.families.base import Family, x_log_y
from survsel.solver.kernels.losses import LOGISTIC, Loss
from survsel.solver.samples import Samples

_SATURATED = 0.001  # the share of the null deviance that is left


class Logistic(Family):
    """``sum_i w_i (log(1 + exp(eta_i)) - y_i eta_i) / sum_i w_i``, where y is 1 for the positive class."""

    kind = LOGISTIC
    title = "Logistic model"
    event_noun = "positive"
    fewest_needed = "samples of each class"
    has_intercept = True

    def __init__(self, positive: np.ndarray, weight: np.ndarray) -> None:
        self.samples = Samples(np.argsort(positive, kind="stable"), positive, weight)

    def loss_terms(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        return weights * self.samples.event, weights, 0.0

    def null_curvature(self, loss: Loss) -> np.ndarray:
        share = loss.events
        return share * (1 - share)

    def saturation(self, loss: Loss) -> np.ndarray:
        share = loss.events
        return -_SATURATED * (x_log_y(share, share) + x_log_y(1 - share, 1 - share))

    def n_informative(self, weights: np.ndarray) -> np.ndarray:
        return np.minimum(weights @ self.samples.event, weights @ (1 - self.samples.event))

    def separates(self, X: np.ndarray) -> np.ndarray:
        samples = self.samples
        return separates(X[samples.order], None, samples.event[: len(samples)] > 0)
