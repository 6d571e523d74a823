"""Lin and Ying's least-squares loss for the additive hazards model."""

import numpy as np

from survsel.checks.outcome import Survival
from survsel.errors import RefusalError
from survsel.solver.families.base import Criterion, Family, GridDefaults
from survsel.solver.kernels.losses import ADDITIVE, Loss
from survsel.solver.risk_sets import RiskSets, risk_sets


class Additive(Family):
    """``beta'V beta / 2 - b'beta``, written in terms of eta = Z beta.

    The first term is half the time integral of eta's sum of squares about its mean in the risk set, and the
    second is eta's product with the null model's martingale residuals. The unit of time is the mean
    time at risk.
    """

    kind = ADDITIVE
    title = "Additive hazards model"
    has_likelihood = False
    is_quadratic = True
    penalizes_by_curvature = True  # Lin and Lv's V_jj
    samples: RiskSets

    def __init__(self, outcome: Survival, weight: np.ndarray) -> None:
        self.samples = samples = risk_sets(outcome, weight, at_all_times=True)
        self.layout = samples.layout(efron=False)
        self.time_unit = samples.weight @ samples.time_at_risk / samples.weight.sum()
        if self.time_unit == 0:
            raise RefusalError("Every time is 0, so nobody is ever at risk. Check the time column.")

    def loss_terms(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        events, at_risk = weights * self.samples.event, self.samples.sum(weights)
        cumulative_hazard = self.samples.sum_transposed(events / np.maximum(at_risk, 1e-300))
        time_at_risk = at_risk * (self.samples.durations() / self.time_unit)
        return events - weights * cumulative_hazard, time_at_risk, 0.0

    def null_curvature(self, loss: Loss) -> np.ndarray:
        return np.ones(len(loss.table))

    def grid_defaults(self, n_genes: int) -> GridDefaults:
        """Lin and Lv's grid."""
        return GridDefaults(50, 0.02, int(0.4 * len(self.samples)))

    def coefficient_scale(self, loss: Loss, *, standardized: bool) -> np.ndarray | float:
        """A coefficient is a rate. Standardising puts it in units of each fit's own mean time."""
        if not standardized:
            return 1 / self.time_unit
        mean_time = loss.weight @ self.samples.time_at_risk / loss.weight.sum(axis=1)
        return np.maximum(mean_time / self.time_unit, 1e-12)[:, None]

    def criterion(self, train: np.ndarray, test: np.ndarray, repeat: np.ndarray) -> Criterion:
        if np.count_nonzero(test, axis=1).max() < 2:
            raise RefusalError(
                "The additive criterion needs 2 or more samples in a held-out fold. Use fewer folds."
            )
        return _MeanHeldOutLoss(self, test, repeat)

    def separates(self, X: np.ndarray) -> np.ndarray:
        return self.samples.separates(X)


class _MeanHeldOutLoss(Criterion):
    """The mean over a partition's folds of the loss on each held-out fold alone, in the user's time unit."""

    def __init__(self, family: Additive, test: np.ndarray, repeat: np.ndarray) -> None:
        super().__init__(family, test, test, repeat)
        samples = family.samples
        self._multiplier = 1 / (family.time_unit * np.bincount(repeat)[repeat])
        self.sizes = np.ones(len(test))
        # The loss is about minus the log-likelihood per sample, times the mean hazard.
        mean_hazard = samples.weight @ samples.event / samples.weight.sum() / family.time_unit
        self.unit = mean_hazard / len(samples)
