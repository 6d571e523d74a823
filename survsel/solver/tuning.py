"""Cross-validation along the path, stopped once the best lambda is well behind."""

import math
from dataclasses import dataclass
from statistics import median

import numpy as np

from survsel.solver.continuation import Continuation, Segment
from survsel.solver.folds import Folds
from survsel.solver.path import Grid, warn_if_unconverged
from survsel.solver.penalties import ELASTIC_NET, MUB, Penalty
from survsel.solver.standardize import Design

FOLD_TOLERANCE = 5e-4  # a fold's fit only places a point on the curve
# The search stops this many lambdas past the best one, once it is this much log-likelihood worse.
# benchmarks/early_stopping.py measures how often that agrees with the whole path.
PATIENCE = 5
CONVEX_MARGIN, CONCAVE_MARGIN = 7.0, 10.0  # a concave fit jumps, so its curve comes back from further
PILOT_MARGIN = 50.0  # once the pilot is this much worse, the shapes refined from it rarely recover


@dataclass(frozen=True)
class Curves:
    """The criterion and its standard error, of shape (repeats, lambdas, shapes); NaN where not reached."""

    lams: np.ndarray
    shapes: tuple[float, ...]
    loss: np.ndarray
    se: np.ndarray

    @classmethod
    def empty(cls, shapes: tuple[float, ...]) -> Curves:
        nothing = np.empty((0, 0, len(shapes)))
        return cls(np.empty(0), shapes, nothing, nothing)

    def choose(self, rule: str) -> tuple[float, float]:
        """The median of the repeats' lambdas, and the shape of the repeat nearest to it."""
        choices = []
        for loss, se in zip(np.fmin(self.loss, np.inf), self.se, strict=True):
            lowest = loss.min()
            rounding = 1e-10 * abs(lowest) if np.isfinite(lowest) else 0.0  # which must not break a tie
            index, shape = np.argwhere(loss <= lowest + rounding)[0]
            if rule == "1se":
                index = int(np.argmax(loss[:, shape] <= loss[index, shape] + se[index, shape]))
            choices.append((self.lams[index], self.shapes[shape]))
        lam = float(median(lam for lam, _ in choices))
        return lam, min(choices, key=lambda choice: abs(choice[0] - lam))[1]

    def without(self, shapes: tuple[float, ...], below: float) -> Curves:
        """These curves, less some shapes' lambdas under `below`."""
        cut = (self.lams < below)[:, None] & np.isin(self.shapes, shapes)
        return Curves(self.lams, self.shapes, np.where(cut, np.nan, self.loss), self.se)


def cross_validate(design: Design, folds: Folds, penalty: Penalty, grid: Grid, *, stop_early: bool) -> Curves:
    """Move all folds down the grid a few lambdas at a time, until each repeat's curve has turned up."""
    n_folds, n_lams, n_repeats = len(folds.repeat), len(grid.lams), folds.repeat[-1] + 1
    fits = Continuation(design, penalty, 1 + np.arange(n_folds))
    # The whole-data path decides where too many genes end the grid, so the folds get more room.
    fits.begin(grid.lams, np.full(n_lams, FOLD_TOLERANCE), penalty.shapes, grid.most_genes * 5 // 4 + 5)
    first_folds, wanted = np.searchsorted(folds.repeat, np.arange(n_repeats)), np.flatnonzero(grid.wanted)

    # The most lambdas between two looks at the curve. Overshooting costs little only on a convex path.
    stride = 3 * PATIENCE if penalty.kind == ELASTIC_NET else PATIENCE
    losses = np.full((n_folds, n_lams, len(penalty.shapes)), np.nan)
    tried = np.full(n_repeats, min(2 * PATIENCE + 1, stride + 1, len(wanted)))  # of the wanted lambdas
    searching = set(range(n_repeats))
    while searching:
        for segment in fits.advance(wanted[tried - 1][folds.repeat] + 1):
            _record_held_out(segment, folds, losses)
        curves = np.add.reduceat(losses, first_folds)[:, wanted] / folds.criterion.unit
        for repeat in tuple(searching):
            curve = curves[repeat, : tried[repeat]]
            more = _lams_to_go(curve, penalty)
            if more <= 0 and not stop_early:
                more = stride  # carry on from the very same fits, so that only stopping differs
            if penalty.kind == MUB and stop_early:
                fits.abandon(folds.repeat == repeat, _shapes_past_their_best(curve))
            if more > 0 and tried[repeat] < len(wanted):
                tried[repeat] = min(tried[repeat] + min(more, stride), len(wanted))
            else:  # forget any lambdas past the point at which the rule was met
                losses[folds.repeat == repeat, wanted[tried[repeat] + min(more, 0) - 1] + 1 :] = np.nan
                searching.remove(repeat)
    warn_if_unconverged(fits, grid.lams)

    losses = losses[:, wanted]
    se = [folds.standard_error(repeat, losses[folds.repeat == repeat]) for repeat in range(n_repeats)]
    return Curves(grid.lams[wanted], penalty.shapes, np.add.reduceat(losses, first_folds), np.array(se))


def _record_held_out(segment: Segment, folds: Folds, losses: np.ndarray) -> None:
    _, longest, width = segment.eta.shape
    row, step = np.nonzero(np.arange(longest) < segment.length[:, None])
    fold, etas = segment.fits[row], segment.eta.reshape(-1, width)
    held_out = folds.criterion(fold, etas, segment.value[row, step], row * longest + step)
    losses[fold, segment.start[row] + step, segment.shape_index] = held_out


def _shapes_past_their_best(curves: np.ndarray) -> np.ndarray:
    """The shapes that are well past their own best lambda, and far worse than the best of all."""
    curves = np.fmin(curves, np.inf)
    return (curves.argmin(axis=0) < len(curves) - PATIENCE) & (curves[-1] >= curves.min() + CONCAVE_MARGIN)


def _lams_to_go(curves: np.ndarray, penalty: Penalty) -> int:
    """A guess at how many more lambdas the search needs; or, if it is over, minus those it did not need."""
    margin = CONVEX_MARGIN if penalty.kind == ELASTIC_NET else CONCAVE_MARGIN
    more = _lams_until_worse(np.fmin.reduce(curves, axis=1).tolist(), margin)
    for index, shape in enumerate(penalty.shapes):
        if (penalty.kind, shape) == penalty.pilot:
            more = min(more, _lams_until_worse(curves[:, index].tolist(), PILOT_MARGIN))
    return more


def _lams_until_worse(curve: list[float], margin: float) -> int:
    """The same for one curve and one margin. The guess continues the parabola through its last points."""
    lowest, past = math.inf, 0
    for done, loss in enumerate(curve, start=1):
        lowest, past = (loss, 0) if loss <= lowest else (lowest, past + 1)
        if math.isnan(loss) or (loss - lowest >= margin and past >= PATIENCE):
            return done - len(curve)
    if len(curve) < 3:
        return PATIENCE
    guess, slope, steps = curve[-1], curve[-1] - curve[-2], 0
    curvature = max(curve[-1] - 2 * curve[-2] + curve[-3], 0.0)
    while guess - lowest < margin and steps < 3 * PATIENCE:
        slope, steps = slope + curvature, steps + 1
        guess += slope
        lowest = min(lowest, guess)
    return max(steps, PATIENCE - past, 2)
