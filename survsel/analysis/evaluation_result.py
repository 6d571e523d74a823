"""What `evaluate` found, and the tables that follow from it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from survsel.analysis import effects, patients, performance
from survsel.analysis.evaluation_verdict import verdict_on
from survsel.analysis.flaws import flaws_of
from survsel.analysis.result import Request, Result, Statistic
from survsel.checks.outcome import unpack
from survsel.cohort.cohort import Cohort
from survsel.cohort.notes import Notes
from survsel.signature.formula import Signature
from survsel.signature.published import Published
from survsel.validation.plan import Plan


class Treatment(NamedTuple):
    """What was done to the cohort before it was scored."""

    shared: list[str]
    independent: bool
    rescaled: bool
    time_factor: float | None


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
        request: Request,
        notes: Notes,
        treatment: Treatment,
    ) -> None:
        """`X` is on the training scale. It and `plan` have the patients in their fixed order."""
        ordered = patients.take(cohort, cohort.X.index.get_indexer(X.index))
        chances = signature.probability(X, np.append(plan.times, plan.horizon), ordered.strata, ordered.study)
        scored = _score_patients(signature, X, chances[:, -1], plan, notes)
        super().__init__(cohort, plan, request, cohort.notes + notes.lines, notes.warnings)
        self.signature, self.is_published = signature, isinstance(signature, Published)
        self.shared, self.independent, self.rescaled, self.time_factor = treatment
        self.patients = scored.loc[cohort.X.index]
        self.predictions = scored[["risk", "probability", "group"]].reset_index(drop=True)
        self.predictions["row"] = cohort.X.index.get_indexer(X.index)
        covariates = cohort.X[cohort.covariates].loc[X.index]
        self.covariates = effects.independent(covariates, plan.outcome)

        probability = chances[:, : len(plan.times)]
        rows, self.curves = performance.discrimination_and_error(scored, probability, plan, self.measure)
        rows |= performance.ratios(scored, plan)
        if self.covariates and scored["gene_score"].nunique() > 1:
            both = pd.concat([covariates[self.covariates], scored["gene_score"]], axis=1)
            rows |= performance.beyond_covariates(both, plan, self.measure, self.cautions)
        self.performance = pd.DataFrame(rows).T.rename_axis(["score", "measure"]).reset_index()
        if not self.independent:
            self.performance = self.performance.drop(columns="p_value", errors="ignore")
        self.verdict = verdict_on(self) | flaws_of(self)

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
    def ratios(self) -> pd.DataFrame:
        """Hazard or odds ratios of the gene score, the high group and the covariates: alone and adjusted."""
        low, high = self.labels.groups.values()
        markers = {
            "Gene score, per SD": self.patients["gene_score"],
            f"{high} against {low.lower()}": (self.patients["group"] == "high").astype(float),
        }
        varying = {name: values for name, values in markers.items() if values.nunique() > 1}
        table = effects.ratio_table(self.cohort, pd.DataFrame(varying, self.cohort.X.index))
        return table if self.independent else table.drop(columns="p_value")

    @cached_property
    def log_rank(self) -> pd.DataFrame | None:
        """The log-rank test of the two groups. None where there is no valid one."""
        is_high = (self.patients["group"] == "high").to_numpy()
        if not (self.plan.survival and self.independent and 0 < is_high.sum() < len(is_high)):
            return None
        return pd.DataFrame([effects.log_rank(self.cohort.y, is_high)])

    @cached_property
    def proportional_hazards(self) -> pd.DataFrame | None:
        """`hazards_over_time` of the gene score and the signature's covariates. None for other models."""
        if not self.plan.survival or self.signature.model == "additive":
            return None
        score = self.patients["gene_score"].rename("the gene score")
        columns = pd.concat([score, self.cohort.X[self.signature.covariates]], axis=1)
        return effects.hazards_over_time(columns, self.cohort.y)

    def _estimate(self, statistic: Statistic) -> tuple[float, float, float]:
        rows, risk = self.predictions["row"].to_numpy(), self.predictions["risk"].to_numpy()
        drawn = pd.Series([statistic(rows[sample], risk[sample]) for sample, _ in self.plan.splits])
        return statistic(rows, risk), drawn.quantile(0.025), drawn.quantile(0.975)

    def _rivals(self) -> dict[str, pd.DataFrame]:
        return {"signature": self.predictions}

    def _main_tables(self) -> list[pd.DataFrame]:
        return [self.performance.set_index(["score", "measure"]), self.ratios.set_index(["term", "model"])]


def _score_patients(
    signature: Signature, X: pd.DataFrame, probability: np.ndarray, plan: Plan, notes: Notes
) -> pd.DataFrame:
    risk = signature.risk(X)
    outcome = {name: column for name, column in unpack(plan.outcome)._asdict().items() if column is not None}
    columns = outcome | {
        "risk": risk,
        "gene_score": signature.risk(X, ["gene"]) - signature.intercept,
        "probability": probability,
        "group": signature.groups(risk, notes),
        "horizon": plan.horizon,
    }
    table = pd.DataFrame(columns, X.index)
    return table if plan.survival else table.drop(columns=["time", "horizon"])
