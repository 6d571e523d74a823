"""Samples in the order that the losses need, and the loss of any weighting of them."""

import numpy as np

from survsel.errors import RefusalError
from survsel.solver.linalg import padded
from survsel.solver.losses import ADDITIVE, COX, LOGISTIC, Loss


class Samples:
    """An outcome sorted by falling time, with events after the censored at a tie.

    Samples of weight zero are left out, and weightless ones are appended to fill a cache line.
    For the logistic loss `time` is zero and `event` is the positive class.
    """

    def __init__(
        self, kind: int, time: np.ndarray, event: np.ndarray, weight: np.ndarray, *, efron: bool = False
    ) -> None:
        order = np.lexsort((event, -time))
        self.kind, self.efron, self.order = kind, efron, order[weight[order] > 0]
        self.width = padded(len(self.order))
        self.weight, self.event = self.arrange(weight), self.arrange(event)
        self.time = self.arrange(time)
        self.time_unit = 1.0
        if kind == ADDITIVE:
            self.time_unit = self.weight @ self.time / self.weight.sum()
            if self.time_unit == 0:
                raise RefusalError("Every time is 0, so nobody is ever at risk. Check the time column.")
            self.time /= self.time_unit

    def arrange(self, values: np.ndarray) -> np.ndarray:
        """Put the last axis, which runs over the user's rows, in this order."""
        arranged = np.zeros((*values.shape[:-1], self.width))
        arranged[..., : len(self.order)] = values[..., self.order]
        return arranged

    def loss(self, weights: np.ndarray | None = None) -> Loss:
        """The loss per unit of weight, for each row of `weights` (default: the samples' own)."""
        weights = self.weight[None] if weights is None else weights
        target = weights * self.event
        mass, share, ties = target.copy(), np.zeros_like(weights), np.empty((0, 2), dtype=np.int64)
        if self.kind == LOGISTIC:
            mass = weights
        elif len(tied := self._tied_events()):
            self._share_out(tied, mass, share)
            ties = tied if self.efron else ties
        if self.kind == ADDITIVE:
            at_risk = np.cumsum(weights, axis=1)
            hazard = np.divide(mass, at_risk, out=mass, where=at_risk > 0)
            target -= weights * np.cumsum(hazard[:, ::-1], axis=1)[:, ::-1]
            mass = at_risk * -np.diff(self.time, append=0.0)
        total = np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        return Loss(self.kind, ties, np.stack([weights, target / total, mass / total, share], axis=1))

    def saturation(self, loss: Loss) -> np.ndarray:
        """For each fit, the loss below which it explains nearly all of the deviance."""
        if self.kind == ADDITIVE:
            return np.full(len(loss.weight), -np.inf)
        events = loss.events
        if self.kind == LOGISTIC:
            return -0.001 * (_x_log_y(events, events) + _x_log_y(1 - events, 1 - events))
        weight, _, mass, share = loss.fits.transpose(1, 0, 2)
        starts = np.flatnonzero(np.diff(self.time, prepend=np.inf))
        lengths = np.diff(starts, append=self.width)
        failing = np.add.reduceat(weight * self.event, starts, axis=1).repeat(lengths, axis=1)
        at_risk = np.cumsum(weight, axis=1)[:, (starts + lengths - 1).repeat(lengths)]
        null = _x_log_y(mass, at_risk - share * failing).sum(axis=1)
        perfect = _x_log_y(mass, failing - share * failing).sum(axis=1)
        return perfect + 0.01 * (null - perfect)

    def null_curvature(self, loss: Loss) -> np.ndarray:
        """For each fit, the curvature of the null model's loss along a typical standardised gene."""
        events = loss.events
        return {COX: events, ADDITIVE: np.ones_like(events), LOGISTIC: events * (1 - events)}[self.kind]

    def _tied_events(self) -> np.ndarray:
        joined = (self.time[1:] == self.time[:-1]) & (self.event[1:] * self.event[:-1] > 0)
        edges = np.flatnonzero(np.diff(joined, prepend=False, append=False))
        return edges.reshape(-1, 2) + np.array([0, 1])

    def _share_out(self, tied: np.ndarray, mass: np.ndarray, share: np.ndarray) -> None:
        """Give each tie group's mass to its last row (Breslow), or evenly to its members (Efron)."""
        lengths = tied[:, 1] - tied[:, 0]
        firsts = np.cumsum(lengths) - lengths
        rows = np.arange(lengths.sum()) + (tied[:, 0] - firsts).repeat(lengths)
        totals = np.add.reduceat(mass[:, rows], firsts, axis=1)
        if not self.efron:
            mass[:, rows] = 0.0
            mass[:, tied[:, 1] - 1] = totals
            return
        present = (mass[:, rows] > 0).astype(float)
        counts = np.maximum(np.add.reduceat(present, firsts, axis=1), 1).repeat(lengths, axis=1)
        earlier = np.cumsum(present, axis=1) - present
        share[:, rows] = present * (earlier - earlier[:, firsts].repeat(lengths, axis=1)) / counts
        mass[:, rows] = present * totals.repeat(lengths, axis=1) / counts


def last_at_risk(falling: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The row that ends each time's risk set, among samples sorted by falling time."""
    return np.searchsorted(-falling, -times, side="right") - 1


def _x_log_y(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x * np.log(np.where(x > 0, y, 1.0))


def is_efron(ties: str) -> bool:
    if ties not in ("efron", "breslow"):
        raise RefusalError(f"ties must be 'efron' or 'breslow', not {ties!r}.")
    return ties == "efron"
