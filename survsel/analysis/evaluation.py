"""A saved signature on a second cohort. Nothing in it is refitted, so its p-values are valid."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from survsel.analysis import patients
from survsel.analysis.evaluation_result import Evaluation, Treatment
from survsel.analysis.phrases import significant
from survsel.analysis.result import Request
from survsel.caught import caught_warnings
from survsel.checks.outcome import is_survival, unpack
from survsel.cohort.cohort import Cohort
from survsel.cohort.notes import Notes, exclude_option
from survsel.cohort.times import unit_in
from survsel.errors import RefusalError
from survsel.signature.formula import Signature
from survsel.signature.published import Published
from survsel.tables.cells import Names
from survsel.validation.plan import Plan, plan_resamples
from survsel.wording import count, some

BOOTSTRAPS = 500
_DAYS = {"days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}
KEEP_SHARED = "If they are different patients with the same ids, add --keep-shared (keep_shared=True)."
TRAINING_AGAIN = (
    "These are the training patients, or mostly so: their genes have the means and standard deviations that "
    "the signature saved. Evaluate on other patients. If this cohort was adjusted to match the training "
    "cohort, give its unadjusted values and add --rescale (rescale=True)."
)


def evaluate(
    signature: Signature,
    cohort: Cohort,
    *,
    rescale: bool = False,
    trust_scale: bool = False,
    time_factor: float | None = None,
    keep_shared: bool = False,
    horizon: float | None = None,
    times: ArrayLike | None = None,
    by: Names = None,
    random_state: int = 0,
) -> Evaluation:
    """Test a signature on a second cohort, as ``survsel evaluate`` does.

    Parameters
    ----------
    signature : Signature
        One of `Signature.from_table` has no baseline, so only its ranking of patients is tested.
    cohort : Cohort
        Best read by ``signature.read_cohort``. The genes must add to all of its covariates.
    rescale, trust_scale : bool
        As in `Signature.predict`.
    time_factor : float, optional
        Multiplies the cohort's times to give the training unit. Needed if follow-up differs over threefold.
    keep_shared : bool
        Keep the patients whose ids training had too. They are reported either way.
    horizon : float, optional
        The time at which calibration is judged, in the training unit.
    times, by : optional
        As in `select`.
    random_state : int

    Returns
    -------
    Evaluation
        Print it for the verdict. It has the tables `performance`, `curves`, `calibration` and `patients`,
        the `shared` ids, and ``write(folder)`` for the report.
    """
    is_published, notes = isinstance(signature, Published), Notes()
    if not len(cohort.y) or (not is_published and is_survival(cohort.y) == (signature.model == "logistic")):
        kind = "an" if is_published else "a binary" if signature.model == "logistic" else "a survival"
        raise RefusalError(f"The signature needs {kind} outcome.")
    if time_factor is not None and (is_published or not is_survival(cohort.y)):
        raise RefusalError(
            "--time-factor (time_factor=) is for a signature with survival times. Leave it out."
        )
    cohort = patients.checked(cohort)
    rescale = rescale or cohort.study is not None
    if isinstance(signature, Published):
        signature = signature.for_cohort(cohort.X[cohort.genes], notes, rescale=rescale)
    cohort, shared = _without_shared(cohort, signature, keep_shared, notes)
    if is_survival(cohort.y) and not is_published:
        cohort = _in_training_unit(cohort, signature, time_factor, notes)
    request = Request(cohort, times, horizon, by)

    ordered = patients.take(cohort, patients.fixed_order(cohort))
    X = signature.on_training_scale(ordered.X, notes, rescale=rescale, trust_scale=trust_scale)
    reasons = signature.unscorable(ordered.X)
    if len(blank := reasons[reasons != ""]):
        raise RefusalError(
            f"{some(blank.index)} cannot be scored: {blank.iloc[0]}. Add {exclude_option(blank.index)}."
        )
    plan = _plan(ordered.y, _follow_up(signature, ordered), request.horizon, random_state)
    _compare_designs(signature, cohort, notes)
    treatment = Treatment(
        shared, not (shared and keep_shared), rescale or signature.within_study, time_factor
    )
    return Evaluation(signature, cohort, X, plan, request, notes, treatment)


def _without_shared(
    cohort: Cohort, signature: Signature, keep_shared: bool, notes: Notes
) -> tuple[Cohort, list[str]]:
    """The patients to evaluate on, if there are enough, and the ids that training had too."""
    is_shared = signature.shared(cohort.X.index) | signature.shared_profiles(cohort.X)
    if not is_shared.all() and signature.is_mostly_training(cohort.X[~is_shared]):
        if not keep_shared:
            raise RefusalError(TRAINING_AGAIN)
        is_shared[:] = True
    ids, job = list(cohort.X.index[is_shared]), "Evaluation"
    fact = f"Training had {len(ids):,} of these {count(len(is_shared), 'patient')} too ({some(ids)})."
    if ids and keep_shared:
        notes.warn(
            f"{fact} If they are the same patients, every result is optimistic and no p-value is valid."
        )
    elif ids:
        notes.warn(f"{fact} They were left out. {KEEP_SHARED}")
        exclusions = cohort.exclusions | {"whom training had too": len(ids)}
        cohort = replace(patients.take(cohort, np.flatnonzero(~is_shared)), exclusions=exclusions)
        job = f"{fact} {KEEP_SHARED} Without them, evaluation"
    with caught_warnings() as caught:
        patients.check_size(cohort.y, job)
    notes.warnings += map(str, caught)
    return cohort, ids


def _in_training_unit(cohort: Cohort, signature: Signature, factor: float | None, notes: Notes) -> Cohort:
    outcome = unpack(cohort.y)
    here, there = _time_unit(cohort.reading), _time_unit(signature.reading)
    ours, theirs = outcome.time.max(), signature.training["follow_up"]
    if factor is None and here and there and here != there:
        exact = f" {_DAYS[here] / _DAYS[there]:.6g}" if {here, there} <= _DAYS.keys() else ""
        raise RefusalError(
            f"The times are in {here} here and in {there} in training. "
            f"Convert them with --time-factor{exact} (time_factor=)."
        )
    if factor is None and not theirs / 3 < ours < theirs * 3:
        raise RefusalError(
            f"Follow-up runs to {ours:g} here and to {theirs:g} in training, so the units seem to differ. "
            "Convert with --time-factor (time_factor=): 12 turns years into months, and 1 keeps the times."
        )
    if factor is not None and not 0 < factor < np.inf:
        raise RefusalError(f"--time-factor (time_factor=) must be above 0, not {factor:g}.")
    unit = there or (here if factor in (None, 1) else None)
    how = "Took the times as they are" if factor is None else f"Multiplied the times by {factor:g}"
    end, training_end = (
        f"{significant(time, 4)} {unit or ''}".strip() for time in (ours * (factor or 1), theirs)
    )
    notes.add(f"{how}: follow-up runs to {end}, and in training to {training_end}.")
    entry = None if outcome.entry is None else outcome.entry * (factor or 1)
    y = outcome._replace(time=outcome.time * (factor or 1), entry=entry).pack()
    return replace(cohort, y=y, reading=cohort.reading | {"time_unit": unit})


def _time_unit(reading: dict[str, Any]) -> str | None:
    """Signatures of format 1 have only the time column's name."""
    return reading.get("time_unit") or unit_in(reading.get("time"))


def _follow_up(signature: Signature, cohort: Cohort) -> float:
    """Up to when the signature gives every patient a probability."""
    if signature.baselines is None:
        return np.inf
    assigned = signature.baselines.assign(len(cohort.X), cohort.strata, cohort.study)
    if len(unknown := cohort.X.index[[stratum is None for stratum in assigned]]):
        raise RefusalError(
            f"{some(unknown)} are in a stratum that training did not have, so they have no baseline hazard. "
            f"Recode it to one of {some(signature.baselines.strata, 10)}, or add {exclude_option(unknown)}."
        )
    return min(stratum.follow_up for stratum in assigned if stratum is not None)


def _compare_designs(signature: Signature, cohort: Cohort, notes: Notes) -> None:
    """Say where the probabilities are of one thing, and what is observed of another."""
    if signature.baselines is None:
        return
    outcome = unpack(cohort.y)
    if signature.baselines.has_competing and outcome.competing is None:
        notes.warn(
            "The signature allows for competing events, but none is named here. If they were counted as "
            "censored, the observed risks are too high: name them with --competing (competing=)."
        )
    if outcome.competing is not None and not signature.baselines.has_competing:
        notes.warn("The signature knows of no competing event, so its risks are of a world without them.")


def _plan(y: np.ndarray, end: float, horizon: float | None, seed: int) -> Plan:
    """Bootstrap samples, and times within both cohorts' follow-up."""
    times = None
    if is_survival(y):
        grid = plan_resamples(y, repeats=1).times
        times = np.linspace(min(grid[0], end), min(grid[-1], end), len(grid))
        if horizon is not None and horizon > end:
            raise RefusalError(
                f"Training follow-up ended at {end:g}. Choose an earlier --horizon (horizon=) or --times."
            )
    return plan_resamples(
        y, scheme="bootstrap", repeats=BOOTSTRAPS, times=times, horizon=horizon, random_state=seed
    )
