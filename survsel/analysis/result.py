"""What the results of `select` and `evaluate` have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survsel.analysis import decisions, description
from survsel.analysis.agreement import calibration_measures, observed_and_expected
from survsel.analysis.labels import Labels
from survsel.checks.outcome import designs_of, unpack
from survsel.cohort.cohort import Cohort
from survsel.errors import RefusalError
from survsel.tables.cells import Names
from survsel.validation import metrics
from survsel.validation.calibration import calibration
from survsel.validation.plan import Plan, plan_resamples, rarer_count
from survsel.validation.roc import roc_points
from survsel.wording import as_html

type Statistic = Callable[[np.ndarray, np.ndarray], float]  # of some patients' row numbers and scores
FEWEST_IN_SUBGROUP = 5  # events, or patients of each class


class Request:
    """The times and subgroups that were asked for. They are checked here, before any long work.

    Unless it is given, the horizon is the last of the times.
    """

    def __init__(self, cohort: Cohort, times: ArrayLike | None, horizon: float | None, by: Names) -> None:
        self.by, self.times, self.horizon = description.subgroup_levels(cohort, by), np.empty(0), horizon
        if times is not None:
            self.times = plan_resamples(cohort.y, repeats=1, times=np.ravel(times)).times
            self.horizon = float(self.times[-1]) if horizon is None else horizon
            outcome = unpack(cohort.y)
            if self.times[0] < (first := outcome.time[outcome.event].min()):
                raise RefusalError(
                    f"Nobody has had the event by time {self.times[0]:g}. "
                    f"Choose --times (times=) from {first:g} on."
                )


class Result(ABC):
    """The numbers of an analysis, and the verdict on them. docs/report.md lists the columns of each table.

    Attributes
    ----------
    verdict : dict
        Each question with its answer. Printing the result shows them.
    notes, cautions : list of str
        What was read or left out, and what the reader should beware of.
    measure : str
        The score that the verdict rests on: ``"c_index"`` for survival, otherwise ``"auc"``.
    predictions : DataFrame
        Of the model that the report is about, for patients whom it had not seen: their `row` in the cohort,
        `risk`, `probability` and `group`. The tables of accuracy, calibration and subgroups rest on these.
    """

    ADD = "Do they add to the clinical covariates?"
    CALIBRATED = "Can its probabilities be trusted?"
    PROPORTIONAL = "Are the hazards proportional?"
    NO_COVARIATES = "Not tested: no covariates were given."
    verdict: dict[str, str]
    predictions: pd.DataFrame

    def __init__(
        self, cohort: Cohort, plan: Plan, request: Request, notes: list[str], cautions: list[str]
    ) -> None:
        self.cohort, self.plan, self.notes, self.cautions = cohort, plan, notes, cautions
        self.labels, self.by = Labels.of(cohort), request.by.loc[cohort.X.index]
        self.designs = designs_of(cohort.y)
        self.times = np.union1d(request.times, plan.horizon)
        self.measure = "c_index" if plan.survival else "auc"
        self.measure_name = metrics.MEASURE_NAMES[self.measure]
        self.PROGNOSTIC = f"Are the genes prognostic{'' if plan.survival else f' of {self.labels.event}'}?"

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        return as_html(*self._lines(), *self._main_tables())

    def label(self, measure: str) -> str:
        """A measure of `performance` in words, as the heading of a row or column."""
        name = metrics.MEASURE_NAMES[measure]
        return name[0].upper() + name[1:]

    def curves_of(self, groups: str) -> str:
        """What `plots.kaplan_meier` draws for this outcome, in words."""
        kind = "The cumulative incidence" if "competing" in self.designs else "Kaplan-Meier curves"
        return f"{kind} of {groups}{' in all the strata together' if 'stratum' in self.designs else ''}"

    def variables(self, columns: list[str]) -> list[str]:
        """The clinical variables behind encoded columns: ``stage`` for ``stage=II`` and ``stage=III``."""
        owners = {
            f"{c['name']}={level}": c["name"] for c in self.cohort.encoding for level in c["levels"] or ()
        }
        return list(dict.fromkeys(owners.get(column, column) for column in columns))

    def write(self, folder: str | PathLike[str], *, overwrite: bool = False) -> str:
        """Write the report and its files, all or none. Returns a line that says where the report is."""
        # The one import that runs upward. It waits until here, so that an analysis loads no plotting.
        from survsel.report.folder import write_results

        return write_results(self, folder, overwrite)

    @property
    def has_probabilities(self) -> bool:
        """False for a model that only ranks patients."""
        return bool(self.predictions["probability"].notna().all())

    @cached_property
    def flow(self) -> pd.DataFrame:
        """The samples left out at each step, from the expression file to the analysis."""
        return description.flow(self.cohort)

    @cached_property
    def characteristics(self) -> pd.DataFrame:
        """The table of the cohort: follow-up, outcome and covariates, overall and by the score's group."""
        first = self.predictions.drop_duplicates("row").set_index("row")["group"]
        groups = first.reindex(range(len(self.cohort.y))).to_numpy()
        return description.characteristics(self.cohort, self.by, groups, self.labels)

    @cached_property
    def roc(self) -> pd.DataFrame:
        """The points of the ROC curve at each of `times`."""
        return self._by_time(lambda time: roc_points(self._with_status(self.predictions, time)))

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """At each of `times`: the AUC; the cut-point's sensitivity, specificity and predictive values."""

        def measures(time: float) -> pd.DataFrame:
            status = metrics.status_at(self.cohort.y, time)
            found = {"auc": self._estimate(lambda rows, risk: metrics.auc_curve(status.take(rows), risk)[0])}
            found |= decisions.accuracy_at_cut(self._with_status(self.predictions, time))
            rows = [(name, *values) for name, values in found.items()]
            return pd.DataFrame(rows, columns=["measure", "estimate", "low", "high"])

        return self._by_time(measures)

    @cached_property
    def calibration(self) -> pd.DataFrame | None:
        """Predicted against observed risk at the horizon, in five groups of the predictions."""
        if not self.has_probabilities:
            return None
        rows, probability = self.predictions["row"].to_numpy(), self.predictions["probability"]
        table = calibration(
            self.cohort.y[rows], probability, self.plan.horizon, weights=decisions.shares(rows)
        )
        # A patient's predictions may fall in several groups. Rounding the running total keeps the sum right.
        return table.assign(n=np.diff(table["n"].cumsum().round().astype(int), prepend=0))

    @cached_property
    def calibration_measures(self) -> pd.DataFrame | None:
        """Observed against expected events and the calibration slope, at the horizon."""
        if not self.has_probabilities:
            return None
        return calibration_measures(self.predictions, self.cohort.y, self.plan.horizon)

    @cached_property
    def decision_curve(self) -> pd.DataFrame | None:
        """Net benefit at the horizon, for each threshold of probability."""
        if not self.has_probabilities:
            return None
        rivals = self._rivals().items()
        return decisions.decision_curve({name: self._with_status(p, self.plan.horizon) for name, p in rivals})

    @cached_property
    def subgroups(self) -> pd.DataFrame | None:
        """A row per level of each column in `by`: discrimination, and observed against expected events."""
        rows = [
            {"column": name, "level": level, **self._within((cells == level).to_numpy())}
            for name, cells in self.by.items()
            for level in cells.cat.categories
            if (cells == level).any()
        ]
        return pd.DataFrame(rows) if rows else None

    @cached_property
    def studies(self) -> pd.DataFrame | None:
        """Likewise, a row per study, if there are several."""
        study = self.cohort.study
        if study is None or not self.cohort.is_pooled:
            return None
        return pd.DataFrame({"study": name, **self._within(study == name)} for name in np.unique(study))

    @property
    @abstractmethod
    def proportional_hazards(self) -> pd.DataFrame | None:
        """`hazards_over_time` of the gene score and the covariates. None unless the model is Cox's."""

    @abstractmethod
    def _estimate(self, statistic: Statistic) -> tuple[float, float, float]:
        """A statistic of `predictions`, with the 95% interval that suits how they were made."""

    @abstractmethod
    def _rivals(self) -> dict[str, pd.DataFrame]:
        """By name, the predictions that the decision curve compares."""

    @abstractmethod
    def _main_tables(self) -> list[pd.DataFrame]:
        """What a notebook shows under the verdict."""

    def _lines(self) -> list[str]:
        lines = [f"{question} {answer}" for question, answer in self.verdict.items()]
        return lines + [f"Warning: {line}" for line in self.cautions]

    def _with_status(self, predictions: pd.DataFrame, time: float) -> pd.DataFrame:
        return decisions.with_status(predictions, self.cohort.y, time)

    def _by_time(self, table_at: Callable[[float], pd.DataFrame]) -> pd.DataFrame:
        table = pd.concat({time: table_at(time) for time in self.times}, names=["time"])
        return table.reset_index("time", drop=not self.plan.survival).reset_index(drop=True)

    def _within(self, members: np.ndarray) -> dict[str, float]:
        y, ranking = self.cohort.y, metrics.concordance if self.plan.survival else metrics.auc
        events = unpack(y).event[members]

        def discrimination(rows: np.ndarray, risk: np.ndarray) -> float:
            return ranking(y[rows][members[rows]], risk[members[rows]]) if members[rows].any() else np.nan

        score = ratio = np.full(3, np.nan)
        if rarer_count(events, self.plan.survival) >= FEWEST_IN_SUBGROUP:
            score = np.array(self._estimate(discrimination))
            if self.has_probabilities:
                theirs = self.predictions[members[self.predictions["row"]]]
                observed, expected = observed_and_expected(theirs, y, self.plan.horizon)
                ratio = observed / (expected or np.nan)
        found = {"n": len(events), "events": events.sum()}
        for name, values in ((self.measure, score), ("observed_to_expected", ratio)):
            found |= dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
        return found
