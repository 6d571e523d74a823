"""A saved signature on a second cohort. Nothing in it is refitted, so its p-values are valid."""

import warnings
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.pipeline import make_pipeline

from survsel.analysis import effects
from survsel.checks.outcome import is_survival, surv
from survsel.cohort.cohort import Cohort
from survsel.cohort.notes import Notes, exclude_option
from survsel.errors import RefusalError
from survsel.methods.cox import PenalizedCox
from survsel.methods.imputation import MeanImputer
from survsel.methods.logistic import PenalizedLogistic
from survsel.report.page import Report, check_size, interval
from survsel.signature.formula import Signature
from survsel.signature.scale import on_training_scale
from survsel.validation import metrics
from survsel.validation.baselines import NullModel
from survsel.validation.calibration import calibration
from survsel.validation.plan import Plan, plan_resamples
from survsel.validation.validate import validate
from survsel.wording import count, some

BOOTSTRAPS = 500
KEEP_SHARED = "If they are different patients with the same ids, add --keep-shared (keep_shared=True)."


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
) -> "Evaluation":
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
    notes, shared = Notes(), signature.shared(cohort.X.index)
    ids, fact = list(cohort.X.index[shared]), ""
    if ids:
        fact = f"Training had {len(ids):,} of these {count(len(shared), 'patient')} too, by id ({some(ids)})."
        notes.warn(
            f"{fact} If they are the same patients, every result is optimistic and no p-value is valid."
            if keep_shared
            else f"{fact} They were left out. {KEEP_SHARED}"
        )
    if ids and not keep_shared:
        cohort = replace(cohort, X=cohort.X[~shared], y=cohort.y[~shared], clinical=cohort.clinical[~shared])
    with warnings.catch_warnings(record=True, action="always") as caught:
        check_size(
            cohort.y,
            f"{fact} {KEEP_SHARED} Without them, evaluation" if ids and not keep_shared else "Evaluation",
        )
    if signature.genes and len(blank := cohort.X.index[cohort.X[signature.genes].isna().all(axis=1)]):
        raise RefusalError(
            f"No gene of the signature was measured for {some(blank)}. Add {exclude_option(blank)}."
        )
    X = on_training_scale(cohort.X, signature.terms, notes, rescale=rescale, trust=trust_scale)
    if signature.baseline is None and time_factor is not None:
        raise RefusalError("--time-factor (time_factor=) is for a survival outcome. Leave it out.")
    if signature.baseline is not None:
        cohort = replace(cohort, y=_in_training_unit(cohort.y, signature, time_factor, notes))
    plan = _plan(cohort.y, signature, horizon, random_state)
    notes.warnings += [str(warning.message) for warning in caught]
    return Evaluation(signature, cohort, X, plan, notes, ids, independent=not (ids and keep_shared))


def _in_training_unit(y: np.ndarray, signature: Signature, factor: float | None, notes: Notes) -> np.ndarray:
    ours, theirs = y["time"].max(), signature.training["follow_up"]
    if factor is None and not theirs / 3 < ours < theirs * 3:
        raise RefusalError(
            f"Follow-up runs to {ours:g} here and to {theirs:g} in training, so the units seem to differ. "
            "Convert with --time-factor (time_factor=): 12 turns years into months, and 1 keeps the times."
        )
    if factor is not None and not 0 < factor < np.inf:
        raise RefusalError(f"--time-factor (time_factor=) must be above 0, not {factor:g}.")
    how = "as they are" if factor is None else f"times {factor:g}"
    notes.add(
        f"Took the times {how}: follow-up runs to {ours * (factor or 1):g}, and in training to {theirs:g}."
    )
    return surv(y["time"] * (factor or 1), y["event"])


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


class Evaluation(Report):
    """What `evaluate` found."""

    TEMPLATE = "evaluate.qmd"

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
        risk = signature.risk(X)
        groups = signature.groups(risk, notes)
        super().__init__(cohort, plan, cohort.notes + notes.lines, notes.warnings)
        self.signature, self.shared, self.independent = signature, shared, independent
        time, event = metrics.time_and_event(plan.outcome)
        self.patients = pd.DataFrame(({"time": time} if plan.survival else {}) | {"event": event}, X.index)
        self.patients = self.patients.assign(
            risk=risk,
            gene_score=signature.risk(X, ["gene"]) - signature.intercept,
            probability=self._probability(risk, np.array([plan.horizon]))[:, 0],
            group=groups,
        )
        self.calibration = calibration(plan.outcome, self.patients["probability"], plan.horizon)
        self.covariates = effects.independent(cohort.X[cohort.covariates])
        self._rows: dict[tuple[str, str], dict[str, float]] = {}
        self._score()
        self._weigh()
        self.performance = pd.DataFrame(self._rows).T.rename_axis(["score", "measure"]).reset_index()
        self.verdict = self._verdict()

    @cached_property
    def proportional_hazards(self) -> pd.DataFrame:
        """`hazards_over_time` of the risk score and of the signature's covariates."""
        columns = self.cohort.X[self.signature.covariates]
        return effects.hazards_over_time(
            pd.concat([self.patients["risk"].rename("Risk score"), columns], axis=1), self.cohort.y
        )

    def _probability(self, risk: np.ndarray, times: np.ndarray) -> np.ndarray:
        return 1 - self.signature.survival(risk, times) if self.plan.survival else expit(risk)[:, None]

    def _score(self) -> None:
        """Discrimination and error, with percentile intervals from the bootstrap of patients."""
        plan, (risk, genes) = self.plan, self.patients[["risk", "gene_score"]].to_numpy().T
        status, probability = metrics.status_at(plan.outcome, plan.times), self._probability(risk, plan.times)
        null = 1 - NullModel().fit(None, plan.outcome).predict_survival(risk, plan.times)
        rank = metrics.concordance if plan.survival else metrics.auc

        def measure(rows: np.ndarray) -> np.ndarray:
            y, own = plan.outcome[rows], status.take(rows)
            auc, brier = metrics.auc_curve(own, risk[rows]), metrics.brier_curve(own, probability[rows])
            scores = [rank(y, risk[rows]), rank(y, genes[rows]), metrics.mean_auc(auc)]
            errors = [metrics.integrate(c, plan.times) for c in (brier, metrics.brier_curve(own, null[rows]))]
            return np.concatenate([scores, errors, auc])

        draws = pd.DataFrame([measure(rows) for rows, _ in plan.splits])
        found = draws.quantile([0.025, 0.975]).set_axis(["low", "high"]).T
        found.insert(0, "estimate", measure(np.arange(len(risk))))
        names = [("signature", self.measure), ("gene score", self.measure), ("signature", "auc")]
        names += [("signature", "brier"), ("null model", "brier")]
        self._rows |= zip(names, found.to_dict("records"), strict=False)
        curve = found.iloc[len(names) :].set_axis(["auc", "auc_low", "auc_high"], axis=1)
        self.curves = curve.set_axis(pd.Index(plan.times, name="time")).reset_index()

    def _weigh(self) -> None:
        """Ratios per standard deviation, and what the gene score adds to the covariates."""
        y, varies = self.plan.outcome, self.patients.nunique() > 1
        for score, column in (("signature", "risk"), ("gene score", "gene_score")):
            if varies[column]:
                self._rows[score, "ratio_per_sd"] = effects.ratio(self.patients[[column]], y)
        if self.covariates and varies["gene_score"]:
            X = pd.concat([self.cohort.X[self.covariates], self.patients["gene_score"]], axis=1)
            X = X.set_axis([f"x{position}" for position in range(X.shape[1])], axis=1)
            self._rows["gene score", "adjusted_ratio_per_sd"] = effects.ratio(X, y)
            # The weights are fitted on this cohort, so the gain is cross-validated.
            both = make_pipeline(
                MeanImputer(), (PenalizedCox if self.plan.survival else PenalizedLogistic)(lam=0)
            )
            with warnings.catch_warnings(action="ignore"):
                found = validate(both, X, y, covariates=X.columns[:-1], random_state=self.plan.seed, n_jobs=1)
            if failed := found.summary["n_failed"].max():
                self.cautions.append(
                    f"The gain leaves out {count(failed, 'resample')} that could not be fitted."
                )
            gain = found.compare("clinical").set_index("measure").loc[self.measure].iloc[0]
            clinical = found.summary.loc["clinical", [self.measure + end for end in ("", "_low", "_high")]]
            for key, row in (
                (("covariates", self.measure), clinical),
                (("gene score", "gain"), gain[["difference", "low", "high"]]),
            ):
                self._rows[key] = dict(zip(("estimate", "low", "high"), row, strict=True))
        if not self.independent:
            for row in self._rows.values():
                row.pop("p_value", None)

    def _shown(self, score: str, measure: str, digits: int = 2) -> str:
        row = self._rows[score, measure]
        return interval(row["estimate"], row["low"], row["high"], digits)

    def label(self, measure: str) -> str:
        """A measure of `performance` in words."""
        ratio = f"{'Hazard' if self.plan.survival else 'Odds'} ratio per SD"
        own = {
            "auc": "Mean AUC(t)" if self.plan.survival else "AUC",
            "ratio_per_sd": ratio,
            "adjusted_ratio_per_sd": f"{ratio}, given the covariates",
            "gain": f"Gain in {self.measure_name} over the covariates",
        }
        return own.get(measure) or super().label(measure)

    def _verdict(self) -> dict[str, str]:
        if ("gene score", "ratio_per_sd") not in self._rows:
            why = "They do not vary in this cohort." if self.signature.genes else "The signature has no gene."
            return {self.PREDICT: f"No. {why}"}
        ratio = f"{'hazard' if self.plan.survival else 'odds'} ratio per standard deviation"
        alone, effect = self._rows["gene score", self.measure], self._rows["gene score", "ratio_per_sd"]
        # With few events the bootstrap's interval is too narrow, so Wald's must not disagree.
        predicts = alone["low"] > 0.5 and not effect["low"] <= 1
        answer = "No, they point the wrong way." if effect["high"] < 1 else self._answer(predicts)
        verdict = {
            self.PREDICT: f"{answer} In {len(self.patients):,} patients, the gene score's "
            f"{self.measure_name} is {self._shown('gene score', self.measure)}, where 0.5 is chance, and "
            f"its {ratio} is {self._shown('gene score', 'ratio_per_sd')}.",
            self.ADD: "Not tested: no covariate varies." if self.cohort.covariates else self.NO_COVARIATES,
        }
        if self.covariates:
            sharper = self._rows["gene score", "gain"]["low"] > 0
            linked = self._rows["gene score", "adjusted_ratio_per_sd"]["low"] > 1
            answer = self._answer(sharper and (predicts or linked))
            if linked and not sharper:
                answer = "They carry information of their own, but better discrimination is not shown."
            verdict[self.ADD] = (
                f"{answer} Given the covariates, the "
                f"{ratio} is {self._shown('gene score', 'adjusted_ratio_per_sd')}, and the gain in "
                f"{self.measure_name} is {self._shown('gene score', 'gain', 3)}."
            )
        if not self.independent:
            doubt = (
                f"Only if the {count(len(self.shared), 'id')} that training had too belong to other patients."
            )
            return {"Is this an independent test?": doubt} | verdict
        return verdict
