"""Cross-validation along the path, stopped once the best lambda is well behind."""

import math
from dataclasses import dataclass
from statistics import median

import numpy as np

from survsel.solver.design import Design
from survsel.solver.folds import Folds
from survsel.solver.path import Grid, warn_if_unconverged
from survsel.solver.penalties import ELASTIC_NET, MUB, Penalty
from survsel.solver.tracer import Tracer

FOLD_TOLERANCE = 5e-4  # a fold's fit only places a point on the curve
# The search stops this many lambdas past the best one, once it is this much log-likelihood worse.
# benchmarks/early_stopping.py measures how often that agrees with the whole path.
PATIENCE = 5
CONVEX_MARGIN, CONCAVE_MARGIN = 7.0, 10.0  # a concave fit jumps, so its curve comes back from further
HOPELESS = 50.0  # the margin of the path that other shapes are refined from: they rarely recover from it


@dataclass(frozen=True)
class Curves:
    """The criterion and its standard error, of shape (repeats, lambdas, shapes); NaN where not reached."""

    lams: np.ndarray
    shapes: tuple[float, ...]
    loss: np.ndarray
    se: np.ndarray

    def choose(self, rule: str) -> tuple[float, float]:
        """The median of the repeats' lambdas, and the shape of the repeat nearest to it."""
        choices = []
        for loss, se in zip(np.fmin(self.loss, np.inf), self.se, strict=True):
            slack = (
                1e-10 * abs(loss.min()) if np.isfinite(loss.min()) else 0.0
            )  # rounding must not break a tie
            index, shape = np.argwhere(loss <= loss.min() + slack)[0]
            if rule == "1se":
                index = int(np.argmax(loss[:, shape] <= loss[index, shape] + se[index, shape]))
            choices.append((self.lams[index], self.shapes[shape]))
        lam = float(median(lam for lam, _ in choices))
        return lam, min(choices, key=lambda choice: abs(choice[0] - lam))[1]

    def without(self, shapes: tuple[float, ...], below: float) -> "Curves":
        """These curves, less some shapes' lambdas under `below`."""
        cut = (self.lams < below)[:, None] & np.isin(self.shapes, shapes)
        return Curves(self.lams, self.shapes, np.where(cut, np.nan, self.loss), self.se)


def cross_validate(design: Design, folds: Folds, penalty: Penalty, grid: Grid, *, stop_early: bool) -> Curves:
    n_lams, n_repeats = len(grid.lams), folds.repeat[-1] + 1
    tracer = Tracer(design, penalty, 1 + np.arange(len(folds.repeat)))
    # The whole-data path decides where too many genes end the grid, so the folds get more room.
    tracer.begin(grid.lams, np.full(n_lams, FOLD_TOLERANCE), penalty.shapes, grid.most_genes * 5 // 4 + 5)
    convex = penalty.kind == ELASTIC_NET
    unit, margin = folds.log_likelihood_unit(), CONVEX_MARGIN if convex else CONCAVE_MARGIN
    pilot = [s for s, shape in enumerate(penalty.shapes) if (penalty.kind, shape) == penalty.pilot]
    first_folds = np.searchsorted(folds.repeat, np.arange(n_repeats))
    wanted = np.flatnonzero(grid.wanted)

    # Lambdas to try before the next look at the curve. Overshooting costs little only on a plain convex path.
    stride = 3 * PATIENCE if convex else PATIENCE
    losses = np.full((len(folds.repeat), n_lams, len(penalty.shapes)), np.nan)
    horizon = np.full(n_repeats, wanted[min(2 * PATIENCE, stride, len(wanted) - 1)] + 1)
    searching, stop = set(range(n_repeats)), np.full(n_repeats, len(wanted))
    while searching:
        for stretch in tracer.advance(horizon[folds.repeat]):
            row, step = np.nonzero(np.arange(stretch.eta.shape[1]) < stretch.length[:, None])
            members = stretch.members[row]
            etas = stretch.eta.reshape(-1, design.samples.width)
            held_out = folds.loss(members, etas, stretch.value[row, step], row * stretch.eta.shape[1] + step)
            losses[members, stretch.start[row] + step, stretch.shape] = held_out
        curves = np.add.reduceat(losses, first_folds)[:, wanted] / unit
        for repeat in tuple(searching):
            reached = np.searchsorted(wanted, horizon[repeat])
            curve = curves[repeat, :reached]
            more = _steps_to_go(np.fmin.reduce(curve, axis=1).tolist(), margin)
            for s in pilot:
                more = min(more, _steps_to_go(curve[:, s].tolist(), HOPELESS))
            if more <= 0 and not stop_early:
                more = stride  # carry on from the very same fits, so that only stopping differs
            if penalty.kind == MUB and stop_early:
                tracer.abandon(folds.repeat == repeat, _left_behind(curve))
            if more > 0 and reached < len(wanted):
                horizon[repeat] = wanted[min(reached + min(more, stride), len(wanted)) - 1] + 1
            else:
                stop[repeat] = reached + min(more, 0)
                searching.remove(repeat)
    warn_if_unconverged(tracer, grid.lams)

    losses = losses[:, wanted]
    for repeat in range(n_repeats):
        losses[folds.repeat == repeat, stop[repeat] :] = np.nan
    se = np.array(
        [folds.standard_error(repeat, losses[folds.repeat == repeat]) for repeat in range(n_repeats)]
    )
    return Curves(grid.lams[wanted], penalty.shapes, np.add.reduceat(losses, first_folds), se)


def _left_behind(curves: np.ndarray) -> np.ndarray:
    """The shapes that are well past their own best lambda, and far worse than the best of all."""
    curves = np.fmin(curves, np.inf)
    return (curves.argmin(axis=0) < len(curves) - PATIENCE) & (curves[-1] >= curves.min() + CONCAVE_MARGIN)


def _steps_to_go(curve: list[float], margin: float) -> int:
    """A guess at how many more lambdas the search needs; or, if it is over, minus those it did not need."""
    lowest, past = math.inf, 0
    for done, loss in enumerate(curve, start=1):
        lowest, past = (loss, 0) if loss <= lowest else (lowest, past + 1)
        if math.isnan(loss) or (loss - lowest >= margin and past >= PATIENCE):
            return done - len(curve)
    if len(curve) < 3:
        return PATIENCE
    guess, slope, bend = curve[-1], curve[-1] - curve[-2], max(curve[-1] - 2 * curve[-2] + curve[-3], 0.0)
    steps = 0
    while guess - lowest < margin and steps < 3 * PATIENCE:
        slope, steps = slope + bend, steps + 1
        guess += slope
        lowest = min(lowest, guess)
    return max(steps, PATIENCE - past, 2)
