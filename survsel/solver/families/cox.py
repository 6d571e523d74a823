"""Cox's partial likelihood."""

import numpy as np

from survsel.checks.outcome import Survival
from survsel.errors import RefusalError
from survsel.solver.families.base import Criterion, Family, x_log_y
from survsel.solver.kernels.losses import COX, Loss
from survsel.solver.kernels.state import EFRON_SHARE, MASS
from survsel.solver.risk_sets import RiskSets, risk_sets

_SATURATED = 0.01  # the share of the null deviance that is left


class Cox(Family):
    """``sum over events i of w_i (log(sum over j at risk of w_j exp(eta_j)) - eta_i) / sum_i w_i``.

    Under Efron's method the k-th of d tied events sees a risk set that has lost (k - 1) / d of each of them.
    A competing event counts as censoring, so the hazard is that of the one cause.
    """

    kind = COX
    title = "Cox model"
    samples: RiskSets

    def __init__(self, outcome: Survival, weight: np.ndarray, ties: str = "efron") -> None:
        if ties not in ("efron", "breslow"):
            raise RefusalError(f"ties must be 'efron' or 'breslow', not {ties!r}.")
        self.samples, self._efron = risk_sets(outcome, weight), ties == "efron"
        self.layout = self.samples.layout(efron=self._efron)

    def other_cause(self) -> Cox:
        """The same loss for the competing events."""
        samples, ties = self.samples, "efron" if self._efron else "breslow"
        return Cox(samples.outcome.other_cause(), samples.restore(samples.weight), ties)

    def loss_terms(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | float]:
        target, groups = weights * self.samples.event, self.samples.tied_events
        if not len(groups):
            return target, target, 0.0
        lengths = groups[:, 1] - groups[:, 0]
        firsts = np.cumsum(lengths) - lengths
        rows = np.arange(lengths.sum()) + (groups[:, 0] - firsts).repeat(lengths)  # of all tied events
        mass, totals = target.copy(), np.add.reduceat(target[:, rows], firsts, axis=1)
        if not self._efron:  # the last row of a group stands for it
            mass[:, rows] = 0.0
            mass[:, groups[:, 1] - 1] = totals
            return target, mass, 0.0
        # The events that are in a fit share their group's weight evenly.
        present, share = (target[:, rows] > 0).astype(float), np.zeros_like(target)
        counts = np.maximum(np.add.reduceat(present, firsts, axis=1), 1).repeat(lengths, axis=1)
        earlier = np.cumsum(present, axis=1) - present
        share[:, rows] = present * (earlier - earlier[:, firsts].repeat(lengths, axis=1)) / counts
        mass[:, rows] = present * totals.repeat(lengths, axis=1) / counts
        return target, mass, share

    def null_curvature(self, loss: Loss) -> np.ndarray:
        return loss.events

    def saturation(self, loss: Loss) -> np.ndarray:
        mass, share = loss.table[:, MASS], loss.table[:, EFRON_SHARE]
        failing = self.samples.sum_at_same_time(loss.weight * self.samples.event)
        null = x_log_y(mass, self.samples.sum(loss.weight) - share * failing).sum(axis=1)
        perfect = x_log_y(mass, failing - share * failing).sum(axis=1)
        return perfect + _SATURATED * (null - perfect)

    def criterion(self, train: np.ndarray, test: np.ndarray, repeat: np.ndarray) -> Criterion:
        return _CrossValidatedLikelihood(self, train, test, repeat)

    def separates(self, X: np.ndarray) -> np.ndarray:
        return self.samples.separates(X)


class _CrossValidatedLikelihood(Criterion):
    """Verweij and van Houwelingen's: what the held-out samples add to minus the partial log-likelihood."""

    def __init__(self, family: Cox, train: np.ndarray, test: np.ndarray, repeat: np.ndarray) -> None:
        super().__init__(family, train + test, test, repeat)
        self.sizes, self._training_weight = test @ family.samples.event, train.sum(axis=1)

    def __call__(
        self, folds: np.ndarray, etas: np.ndarray, training_loss: np.ndarray, picks: np.ndarray | None = None
    ) -> np.ndarray:
        with_held_out = super().__call__(folds, etas, training_loss, picks)
        return with_held_out - training_loss * self._training_weight[folds]
