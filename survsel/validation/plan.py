"""The resamples and the time grid, fixed from the outcome and the seed before any model is fitted."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from survsel.checks.outcome import (
    TooFewEventsError,
    check_binary,
    check_outcome,
    designs_of,
    is_survival,
    stratum_labels,
    unpack,
)
from survsel.checks.studies import stratum_in_study
from survsel.errors import RefusalError
from survsel.solver.splits import Split, stratified_folds
from survsel.validation.metrics import Status, status_at
from survsel.wording import some

SCHEMES = ("cv", "split", "subsample", "bootstrap", "study")
FEWEST_WHOLE_STRATA = 10
DRAWS = 200  # bootstrap samples of a left-out study, for its own interval


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """What `plan_resamples` fixed.

    Attributes
    ----------
    y, event : arrays of shape (n,)
        The outcome as models get it, and flags for an event or the positive class.
    splits : list of (train, test) row numbers
    times, horizon
        The time grid and the time of calibration; 0 for a binary outcome.
    """

    y: np.ndarray
    event: np.ndarray
    scheme: str
    splits: list[Split]
    times: np.ndarray
    horizon: float
    seed: int

    def __len__(self) -> int:
        return len(self.splits)

    @property
    def survival(self) -> bool:
        """Whether the outcome is a time to an event."""
        return is_survival(self.y)

    @property
    def outcome(self) -> np.ndarray:
        """The outcome as the metrics take it."""
        return self.y if self.survival else self.event

    @property
    def measures(self) -> list[str]:
        """The scores that suit the outcome."""
        return ["auc", "c_index" if self.survival else "auc_pr", "brier"]

    @property
    def groups(self) -> np.ndarray | None:
        """Each patient's study, if one is left out at a time."""
        return None

    @cached_property
    def status(self) -> Status:
        """Everyone's status and censoring weight on the time grid. Each study has its own censoring."""
        if self.groups is None or not self.survival:
            return status_at(self.outcome, self.times)
        outcome = unpack(self.y)
        return status_at(
            outcome._replace(stratum=stratum_in_study(self.groups, outcome.stratum)).pack(), self.times
        )

    def draws(self, n: int) -> np.ndarray:
        """Bootstrap samples of a test set of n patients, of shape (DRAWS, n)."""
        return np.random.default_rng([self.seed, n]).integers(n, size=(DRAWS, n))

    def renumbered(self, numbers: np.ndarray) -> Self:
        """The same plan, with the patient in row i moved to row ``numbers[i]``."""
        moved_from, splits = (
            np.argsort(numbers),
            [(numbers[train], numbers[test]) for train, test in self.splits],
        )
        by_patient = {
            name: getattr(self, name)[moved_from] for name in ("y", "event", "study") if hasattr(self, name)
        }
        return replace(self, splits=splits, **by_patient)


@dataclass(frozen=True, eq=False, repr=False)
class StudyPlan(Plan):
    """Resample k leaves out the k-th of the sorted studies."""

    study: np.ndarray

    @property
    def groups(self) -> np.ndarray:
        return self.study


def plan_resamples(
    y: Any,
    *,
    scheme: str = "cv",
    folds: int = 5,
    repeats: int | None = None,
    test_fraction: float = 0.2,
    splits: Iterable[tuple[ArrayLike, ArrayLike]] | None = None,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
    horizon: float | None = None,
    random_state: int | None = 0,
) -> Plan:
    """Fix the resamples and the time grid; `validate` explains the parameters.

    Each repeat has its own random stream, so asking for more repeats leaves the earlier ones as they were.
    """
    if scheme not in SCHEMES:
        raise RefusalError(f"scheme must be one of {some(SCHEMES)}, not {scheme!r}.")
    if is_survival(y):
        time, event = check_outcome(y)[:2]
        grid, horizon = _time_grid(y, time, event, times, horizon)
    elif times is not None or horizon is not None:
        raise RefusalError(
            "times and horizon are for a survival outcome, but y holds classes. Leave them out."
        )
    else:
        y, event, grid, horizon = np.asarray(y), check_binary(y)[1], np.zeros(1), 0.0
    if (rarer := rarer_count(event, is_survival(y))) < 2:
        kind = "events" if is_survival(y) else "patients in each class"
        raise TooFewEventsError(f"Validation needs at least 2 {kind}, but there is only {rarer}.")

    seed = int(np.random.default_rng().integers(2**31)) if random_state is None else random_state
    if scheme == "study" or groups is not None:
        study = _check_groups(groups, len(y), scheme == "study" and splits is None and repeats is None)
        left_out = [
            (np.flatnonzero(study != name), np.flatnonzero(study == name)) for name in np.unique(study)
        ]
        return StudyPlan(y, event, scheme, left_out, grid, horizon, seed, study)
    if splits is None:
        stratum = unpack(y).stratum_numbers() if is_survival(y) else np.zeros(len(y), int)
        repeats = (10 if scheme == "cv" else 100) if repeats is None else repeats
        streams = (np.random.default_rng([seed, repeat]) for repeat in range(repeats))
        resamples = [
            split
            for rng in streams
            for split in _draw_in_strata(scheme, event, stratum, folds, test_fraction, rng)
        ]
    else:
        resamples = [_check_split(train, test, len(y)) for train, test in splits]
    if not resamples:
        raise RefusalError(
            "There are no resamples: repeats must be at least 1, and splits must not be empty."
        )
    return Plan(y, event, scheme, resamples, grid, horizon, seed)


def rarer_count(event: np.ndarray, survival: bool) -> int:
    """What limits the number of folds: the events, or the smaller class."""
    return int(event.sum() if survival else min(event.sum(), (~event).sum()))


def _draw_in_strata(
    scheme: str, event: np.ndarray, stratum: np.ndarray, folds: int, fraction: float, rng: np.random.Generator
) -> list[Split]:
    """Each fold gets its share of every stratum's events; or whole strata, if those are many and small.

    Matched sets that were dealt round the folds would leave a test set no pair to compare.
    """
    sizes = np.bincount(stratum)
    if len(sizes) < max(folds, FEWEST_WHOLE_STRATA) or np.median(sizes[stratum]) >= 2 * folds:
        return _draw(scheme, event * len(sizes) + stratum, folds, fraction, rng)
    members = np.split(np.argsort(stratum, kind="stable"), np.cumsum(sizes)[:-1])

    def rows_of(strata: np.ndarray) -> np.ndarray:
        return np.sort(np.concatenate([np.empty(0, int), *(members[number] for number in strata)]))

    has_event = np.bincount(stratum, event) > 0
    return [(rows_of(train), rows_of(test)) for train, test in _draw(scheme, has_event, folds, fraction, rng)]


def _draw(
    scheme: str, event: np.ndarray, folds: int, fraction: float, rng: np.random.Generator
) -> list[Split]:
    n, everyone = len(event), np.arange(len(event))
    if scheme == "cv":
        if not 2 <= folds <= n:
            raise RefusalError(f"folds must be between 2 and the {n} patients, not {folds}.")
        return stratified_folds(event, folds, rng)
    if scheme == "split":
        size = round(fraction * n)
        if not 0 < size < n:
            raise RefusalError(
                f"test_fraction={fraction} of {n} patients leaves one side of the split empty."
            )
        # Evenly spaced picks from the patients sorted by class give each class its share.
        picks = ((np.arange(size) + 0.5) * n / size).astype(int)
        train = np.delete(np.lexsort((rng.random(n), event)), picks)
    else:
        train = rng.integers(n, size=n) if scheme == "bootstrap" else rng.permutation(n)[: round(0.632 * n)]
    return [(np.sort(train), np.setdiff1d(everyone, train))]


def _check_groups(groups: ArrayLike | None, n: int, is_study_scheme: bool) -> np.ndarray:
    if groups is None or not is_study_scheme:
        raise RefusalError(
            'groups and scheme="study" go together, without repeats or splits: each group is left out once.'
        )
    if np.shape(groups) != (n,):
        raise RefusalError(f"groups needs a label for each of the {n:,} patients, not {np.shape(groups)}.")
    study = stratum_labels(groups, "group")
    if len(np.unique(study)) < 2:
        raise RefusalError(f"Leaving out a study takes at least 2, and there is only {study[0]}.")
    return study


def _check_split(train: ArrayLike, test: ArrayLike, n: int) -> Split:
    split = np.asarray(train), np.asarray(test)
    if any(
        rows.dtype.kind not in "iu" or not len(rows) or rows.min() < 0 or rows.max() >= n for rows in split
    ):
        raise RefusalError(f"Each split must be two non-empty arrays of row numbers from 0 to {n - 1}.")
    if len(shared := np.intersect1d(*split)):
        raise RefusalError(
            f"Rows {some(shared)} are on both sides of a split. Keep test rows out of training."
        )
    return split


def _time_grid(
    y: np.ndarray, time: np.ndarray, event: np.ndarray, times: ArrayLike | None, horizon: float | None
) -> tuple[np.ndarray, float]:
    if times is not None:
        grid = np.unique(np.asarray(times, dtype=float))
    else:
        # Stop while a tenth of the cohort is still followed: beyond that a few large weights decide all.
        first, last = np.quantile(time[event], [0.05, 0.95])
        last = min(last, np.quantile(time, 0.9), time[time < time.max()].max(initial=0))
        if "entry" in designs_of(y):  # an early risk set may die out, and leave later patients no weight
            status = status_at(y, candidates := np.linspace(0, last, 200))
            last = candidates[(status.weight * ~status.event).any(axis=0)].max(initial=0)
        grid = np.unique(np.linspace(min(first, last), last, 40))
    if not len(grid):
        raise RefusalError("times is empty. Give at least one time, or leave it out.")
    if horizon is None:
        horizon = np.clip(float(f"{np.median(grid):.2g}"), grid[0], grid[-1])
    wanted = np.append(grid, horizon)
    # The weights average 1 for as long as someone can still be uncensored.
    weight = status_at(y, wanted).weight.mean(axis=0)
    # Under a design, a stratum may have ended or nobody have entered yet. Such times are passed over.
    can_be_weighted = (weight > 0) | (times is None) if designs_of(y) else np.isclose(weight, 1)
    outside = ~can_be_weighted | (wanted < 0) | (wanted > time.max())
    if outside.any():
        raise RefusalError(
            f"Nothing can be scored at time {some(f'{t:g}' for t in np.unique(wanted[outside]))}. "
            f"Choose times and horizon from 0 to below {time.max():g}, where follow-up ends."
        )
    return grid, float(wanted[-1])
