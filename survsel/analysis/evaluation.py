"""A saved signature on a second cohort. Nothing in it is refitted, so its p-values are valid."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from survsel.analysis import effects, patients, performance
from survsel.analysis.evaluation_verdict import verdict_on
from survsel.analysis.result import Result
from survsel.caught import caught_warnings
from survsel.checks.outcome import is_survival, surv, time_and_event
from survsel.cohort.cohort import Cohort
from survsel.cohort.notes import Notes, exclude_option
from survsel.errors import RefusalError
from survsel.signature.formula import Signature
from survsel.validation.calibration import calibration
from survsel.validation.plan import Plan, plan_resamples
from survsel.wording import count, some

BOOTSTRAPS = 500
KEEP_SHARED = "If they are different patients with the same ids, add --keep-shared (keep_shared=True)."
TRAINING_AGAIN = (
    "These are the training patients, or mostly so: their genes have the means and standard deviations that "
    "the signature saved. Evaluate on other patients. If this cohort was adjusted to match the training "
    "cohort, give its unadjusted values and add --rescale (rescale=True)."
)
TIME_UNIT = re.compile("day|week|month|year")


def evaluate(
    signature: Signature,
    cohort: Cohort,
    *,
    rescale: bool = False,
    trust_scale: bool = False,
    time_factor: float | None = None,
    keep_shared: bool = False,
    horizon: float | None = None,
    random_state: int = 0,
) -> Evaluation:
    """Test a signature on a second cohort, as ``survsel evaluate`` does.

    Parameters
    ----------
    signature : Signature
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
    random_state : int

    Returns
    -------
    Evaluation
        Print it for the verdict. It has the tables `performance`, `curves`, `calibration` and `patients`,
        the `shared` ids, and ``write(folder)`` for the report.
    """
    if is_survival(cohort.y) != (signature.baseline is not None) or not len(cohort.y):
        raise RefusalError(f"The signature needs a {'survival' if signature.baseline else 'binary'} outcome.")
    if signature.baseline is None and time_factor is not None:
        raise RefusalError("--time-factor (time_factor=) is for a survival outcome. Leave it out.")
    notes = Notes()
    cohort, shared = _without_shared(patients.checked(cohort), signature, keep_shared, notes)
    if signature.baseline is not None:
        cohort = replace(cohort, y=_in_training_unit(cohort, signature, time_factor, notes))

    ordered = patients.take(cohort, patients.fixed_order(cohort))
    X = signature.on_training_scale(ordered.X, notes, rescale=rescale, trust_scale=trust_scale)
    reasons = signature.unscorable(ordered.X)
    if len(blank := reasons[reasons != ""]):
        raise RefusalError(
            f"{some(blank.index)} cannot be scored: {blank.iloc[0]}. Add {exclude_option(blank.index)}."
        )
    plan = _plan(ordered.y, signature, horizon, random_state)
    return Evaluation(signature, cohort, X, plan, notes, shared, independent=not (shared and keep_shared))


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
        cohort = patients.take(cohort, np.flatnonzero(~is_shared))
        job = f"{fact} {KEEP_SHARED} Without them, evaluation"
    with caught_warnings() as caught:
        patients.check_size(cohort.y, job)
    notes.warnings += map(str, caught)
    return cohort, ids


def _in_training_unit(cohort: Cohort, signature: Signature, factor: float | None, notes: Notes) -> np.ndarray:
    time, event = time_and_event(cohort.y)
    units = {_time_unit(cohort.reading), _time_unit(signature.reading)} - {None}
    ours, theirs = time.max(), signature.training["follow_up"]
    if factor is None and (len(units) > 1 or not theirs / 3 < ours < theirs * 3):
        raise RefusalError(
            f"Follow-up runs to {ours:g} here and to {theirs:g} in training. By that or by the columns' "
            "names, the units seem to differ. "
            "Convert with --time-factor (time_factor=): 12 turns years into months, and 1 keeps the times."
        )
    if factor is not None and not 0 < factor < np.inf:
        raise RefusalError(f"--time-factor (time_factor=) must be above 0, not {factor:g}.")
    how = "as they are" if factor is None else f"times {factor:g}"
    notes.add(
        f"Took the times {how}: follow-up runs to {ours * (factor or 1):g}, and in training to {theirs:g}."
    )
    return surv(time * (factor or 1), event)


def _time_unit(reading: dict[str, Any]) -> str | None:
    """The unit that the time column's name states, if it does."""
    found = None if reading.get("start") else TIME_UNIT.search(str(reading.get("time")).lower())
    return found[0] if found else None


def _plan(y: np.ndarray, signature: Signature, horizon: float | None, seed: int) -> Plan:
    """Bootstrap samples, and times within both cohorts' follow-up."""
    times = None
    if is_survival(y):
        end, grid = signature.training["follow_up"], plan_resamples(y, repeats=1).times
        times = np.linspace(min(grid[0], end), min(grid[-1], end), len(grid))
        if horizon is not None and horizon > end:
            raise RefusalError(
                f"Training follow-up ended at {end:g}. Choose an earlier --horizon (horizon=)."
            )
    return plan_resamples(
        y, scheme="bootstrap", repeats=BOOTSTRAPS, times=times, horizon=horizon, random_state=seed
    )


class Evaluation(Result):
    """What `evaluate` found. Print it for the verdict.

    Attributes
    ----------
    performance : DataFrame
        A row per `score` and `measure`, with its `estimate`, `low`, `high` and, for ratios, `p_value`.
    curves, calibration : DataFrame
        AUC(t) with its interval, and predicted against observed risk at the horizon.
    patients : DataFrame
        A row per patient: the outcome, `risk`, `gene_score`, `probability` and `group`.
    shared : list of str
        The ids that training had too.
    covariates : list of str
        The covariates that the genes have to add to: those that vary, and do not follow from the others.
    """

    def __init__(
        self,
        signature: Signature,
        cohort: Cohort,
        X: pd.DataFrame,
        plan: Plan,
        notes: Notes,
        shared: list[str],
        independent: bool,
    ) -> None:
        """`X` is on the training scale. It and `plan` have the patients in their fixed order."""
        scored = _score_patients(signature, X, plan, notes)
        super().__init__(cohort, plan, cohort.notes + notes.lines, notes.warnings)
        self.signature, self.shared, self.independent = signature, shared, independent
        self.patients = scored.loc[cohort.X.index]
        self.calibration = calibration(plan.outcome, scored["probability"], plan.horizon)
        covariates = cohort.X[cohort.covariates].loc[X.index]
        self.covariates = effects.independent(covariates)

        probability = _probability(signature, scored["risk"].to_numpy(), plan.times)
        rows, self.curves = performance.discrimination_and_error(scored, probability, plan, self.measure)
        rows |= performance.ratios(scored, plan)
        if self.covariates and scored["gene_score"].nunique() > 1:
            both = pd.concat([covariates[self.covariates], scored["gene_score"]], axis=1)
            rows |= performance.beyond_covariates(both, plan, self.measure, self.cautions)
        self.performance = pd.DataFrame(rows).T.rename_axis(["score", "measure"]).reset_index()
        if not independent:
            self.performance = self.performance.drop(columns="p_value", errors="ignore")
        self.verdict = verdict_on(self)

    def label(self, measure: str) -> str:
        """A measure of `performance` in words, as the heading of a row or column."""
        ratio = "Hazard ratio per SD" if self.plan.survival else "Odds ratio per SD"
        labels = {
            "auc": "Mean AUC(t)" if self.plan.survival else "AUC",
            "ratio_per_sd": ratio,
            "adjusted_ratio_per_sd": f"{ratio}, given the covariates",
            "gain": f"Gain in {self.measure_name} over the covariates",
        }
        return labels.get(measure) or super().label(measure)

    @cached_property
    def proportional_hazards(self) -> pd.DataFrame:
        """`hazards_over_time` of the risk score and of the signature's covariates."""
        risk = self.patients["risk"].rename("Risk score")
        columns = pd.concat([risk, self.cohort.X[self.signature.covariates]], axis=1)
        return effects.hazards_over_time(columns, self.cohort.y)


def _score_patients(signature: Signature, X: pd.DataFrame, plan: Plan, notes: Notes) -> pd.DataFrame:
    risk = signature.risk(X)
    time, event = time_and_event(plan.outcome)
    columns = {
        "time": time,
        "event": event,
        "risk": risk,
        "gene_score": signature.risk(X, ["gene"]) - signature.intercept,
        "probability": _probability(signature, risk, np.array([plan.horizon]))[:, 0],
        "group": signature.groups(risk, notes),
        "horizon": plan.horizon,
    }
    table = pd.DataFrame(columns, X.index)
    return table if plan.survival else table.drop(columns=["time", "horizon"])


def _probability(signature: Signature, risk: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Of the event by each time, or of class 1; of shape (n, len(times))."""
    return expit(risk)[:, None] if signature.baseline is None else 1 - signature.survival(risk, times)
