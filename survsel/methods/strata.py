"""From risk scores to absolute risks: a baseline for each stratum, and for any competing cause."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import gen_batches

from survsel.checks.outcome import Survival, stratum_labels
from survsel.errors import RefusalError
from survsel.methods.baseline_hazards import AdditiveBaseline, CoxBaseline, check_times
from survsel.solver.risk_sets import RiskSets, risk_sets
from survsel.wording import count, some

NO_STRATA = ""  # the one label of a model without strata. A user's label is never blank
_CELLS_AT_ONCE = 250_000  # patients times event times

type BaselineKind = type[CoxBaseline] | type[AdditiveBaseline]


class Stratum(NamedTuple):
    """Its patients were at risk from `start` to `follow_up`. `competing` is the other cause's baseline."""

    baseline: CoxBaseline | AdditiveBaseline
    follow_up: float
    start: float = 0.0
    competing: CoxBaseline | None = None

    def chances(self, score: np.ndarray, times: ArrayLike, competing_score: np.ndarray) -> np.ndarray:
        """The chances of no event of any kind, and of the event itself, of shape (2, n, len(times))."""
        at = check_times(times)
        if self.competing is None:
            free = self.baseline.survival(score, at, self.start)
            chances = np.array([free, 1 - free])
        else:
            causes = cast(CoxBaseline, self.baseline), self.competing
            chances = _aalen_johansen(causes, np.array([score, competing_score]), at)
        return np.where(at <= self.follow_up, chances, np.nan)


def fit_strata(
    kind: BaselineKind, outcome: Survival, score: np.ndarray, competing_score: np.ndarray | None = None
) -> dict[str, Stratum]:
    """Each stratum's baselines, for patients with these scores. The other cause's score defaults to 0."""
    samples = risk_sets(outcome, np.ones(len(score)), at_all_times=kind is AdditiveBaseline)
    return strata_of(kind, samples, score, competing_score)


def strata_of(
    kind: BaselineKind, samples: RiskSets, score: np.ndarray, competing_score: np.ndarray | None = None
) -> dict[str, Stratum]:
    """`fit_strata`, from the risk sets of a fit."""
    outcome = samples.outcome
    baselines: Sequence[CoxBaseline | AdditiveBaseline] = kind.fit(samples, score)
    others: list[CoxBaseline] | list[None] = [None] * len(baselines)
    if outcome.competing is not None:
        other_cause = risk_sets(outcome.other_cause(), samples.restore(samples.weight))
        others = CoxBaseline.fit(other_cause, 0 * score if competing_score is None else competing_score)
    patients = samples.order  # each stratum's are together, from the last to leave
    firsts = [0] if samples.stratum is None else np.unique(samples.stratum[patients], return_index=True)[1]
    starts = np.zeros(len(firsts))
    if outcome.entry is not None:
        starts = np.minimum.reduceat(outcome.entry[patients], firsts)
    labels = [NO_STRATA] if outcome.stratum is None else outcome.stratum[patients[firsts]].tolist()
    return {
        label: Stratum(baseline, float(samples.time[first]), float(start), other)
        for label, baseline, first, start, other in zip(
            labels, baselines, firsts, starts, others, strict=True
        )
    }


def survival(
    fitted: dict[str, Stratum],
    score: np.ndarray,
    times: ArrayLike,
    strata: ArrayLike | None = None,
    competing_score: np.ndarray | None = None,
) -> np.ndarray:
    """The chance of no event of any kind, of shape (n, len(times)). It is NaN past a stratum's follow-up."""
    return _chances(fitted, score, times, strata, competing_score)[0]


def incidence(
    fitted: dict[str, Stratum],
    score: np.ndarray,
    times: ArrayLike,
    strata: ArrayLike | None = None,
    competing_score: np.ndarray | None = None,
) -> np.ndarray:
    """The chance of having had the event, likewise. A competing event prevents it."""
    return _chances(fitted, score, times, strata, competing_score)[1]


def check_strata(fitted: Mapping[str, object], strata: ArrayLike | None, n: int) -> np.ndarray:
    """The key in `fitted` of each of n new patients. One label stands for them all."""
    if NO_STRATA in fitted:
        if strata is not None:
            raise RefusalError("The model was fitted without strata, so it cannot use them. Leave them out.")
        return np.full(n, NO_STRATA)
    if strata is None:
        raise RefusalError(
            f"Each stratum ({some(fitted)}) has its own baseline hazard, so an absolute risk needs "
            "the patient's. Pass strata=."
        )
    labels = stratum_labels(strata) if np.ndim(strata) else stratum_labels(np.atleast_1d(strata)).repeat(n)
    if len(labels) != n:
        raise RefusalError(f"strata has {count(len(labels), 'label')}, for {count(n, 'patient')}.")
    if unknown := sorted(set(labels.tolist()) - fitted.keys()):
        raise RefusalError(
            f"The model has no baseline hazard for the stratum {some(unknown)}, only for {some(fitted)}. "
            "Such patients have a risk score, but no absolute risk."
        )
    return labels


def _chances(
    fitted: dict[str, Stratum],
    score: np.ndarray,
    times: ArrayLike,
    strata: ArrayLike | None,
    competing_score: np.ndarray | None,
) -> np.ndarray:
    labels, at = check_strata(fitted, strata, len(score)), check_times(times)
    other = np.zeros(len(score)) if competing_score is None else competing_score
    if NO_STRATA in fitted:
        return fitted[NO_STRATA].chances(score, at, other)
    chances = np.empty((2, len(score), len(at)))
    for label in np.unique(labels).tolist():
        rows = labels == label
        chances[:, rows] = fitted[label].chances(score[rows], at, other[rows])
    return chances


def _aalen_johansen(
    causes: tuple[CoxBaseline, CoxBaseline], scores: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """The product limit of two causes' hazards. Where a patient's sum to more than 1, they share that 1."""
    times = np.union1d(causes[0].times, causes[1].times)
    passed = np.searchsorted(times, at, side="right")
    # A first step of no hazard stands for the time before any event.
    log_steps = np.array([np.append(-np.inf, cause.log_steps(times)) for cause in causes])
    log_steps = log_steps[:, None, : passed.max(initial=0) + 1]
    chances = np.empty((2, scores.shape[1], len(at)))
    for rows in gen_batches(scores.shape[1], _CELLS_AT_ONCE // log_steps.shape[2] + 1):
        own, other = np.exp(np.minimum(scores[:, rows, None] + log_steps, 700.0))
        total = own + other
        free = np.cumprod(np.maximum(1 - total, 0.0), axis=1)
        own[:, 1:] *= free[:, :-1] / np.maximum(total[:, 1:], 1.0)
        chances[:, rows] = free[:, passed], np.minimum(own.cumsum(axis=1)[:, passed], 1.0)
    return chances
