"""The chapter's results: for each analysis, the fits on everyone and a validation for each protocol."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from survsel.papers.breast import study
from survsel.papers.breast.study import DOUBLE_LOOP, FOLDS, LASSO, METHODS, MUB, POOLED, PROTOCOLS
from survsel.papers.cohorts import StudyCohort, load_breast
from survsel.papers.store import Study, load, replicates_from
from survsel.validation.baselines import steps_of
from survsel.validation.delong import delong_test
from survsel.validation.estimates import overlap_interval, overlap_term
from survsel.validation.evaluate import evaluate_apparent
from survsel.validation.plan import rarer_count
from survsel.validation.result import Validation

BOOTSTRAPS, REPEATS = 100, 15
CORRECTIONS = {"Bootstrap": "bootstrap", ".632": ".632", ".632+": ".632+", "Out of bag": "out_of_sample"}


class Fit:
    """Both methods, tuned and fitted on all of an analysis's patients."""

    def __init__(self, X: pd.DataFrame, y: np.ndarray, lams: np.ndarray | None = None) -> None:
        self.rows, fitted = evaluate_apparent(study.models(X, lams=lams), X, study.plan(y, DOUBLE_LOOP, 1))
        self.models = {name: steps_of(model)[-1] for name, model in fitted.items()}
        self.genes = {name: len(model.signature_) for name, model in self.models.items()}
        self.risk = {name: model.decision_function(X) for name, model in fitted.items()}
        self.sigma = {name: 1 / (len(y) * model.lam_) ** 2 for name, model in self.models.items()}
        self.delong = delong_test(y, self.risk[MUB], self.risk[LASSO])

    def score(self, method: str, measure: str = "auc") -> float:
        """An apparent score."""
        return self.rows.loc[self.rows["measure"] == measure].set_index("method").at[method, "value"]

    def held_out(self, method: str) -> float:
        """The cross-validated log-likelihood at the chosen values."""
        return -self.models[method].cv_results_["loss"].min()

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Log odds ratios per standard deviation, a column per method, from the LASSO's largest down."""
        columns = {name: m.signature_ * m.scale_[np.flatnonzero(m.coef_)] for name, m in self.models.items()}
        return pd.DataFrame(columns).sort_values([LASSO, MUB], ascending=False)

    @property
    def larger_in_mub(self) -> pd.Series:
        """For each gene that both select, whether MUB's coefficient is the larger in size."""
        shared = self.coefficients.dropna().abs()
        return shared[MUB] > shared[LASSO]


@dataclass(eq=False)
class Analysis:
    """The pooled patients or one subtype. `validations` holds a `Validation` for each protocol."""

    name: str
    members: np.ndarray
    X: pd.DataFrame
    y: np.ndarray
    validations: dict[str, Validation] = field(default_factory=dict)

    @cached_property
    def fit(self) -> Fit:
        return Fit(self.X, self.y)

    @cached_property
    def literal_fit(self) -> Fit:
        """The fit tuned among sigma = 1/30, 2/30, ..., 1."""
        return Fit(self.X, self.y, 1 / (len(self.y) * np.sqrt(np.arange(1, 31) / 30)))

    def scores(self, protocol: str, measure: str = "auc", estimate: str = "out_of_sample") -> pd.DataFrame:
        """A row per resample and a column per model; missing where the fit failed or is undefined."""
        validation = self.validations[protocol]
        if estimate == "out_of_sample":
            return validation.scores.pivot(index="resample", columns="model", values=measure)
        table = validation.estimates_by_resample.query("measure == @measure")
        return table.pivot(index="resample", columns="model", values=estimate).reindex(columns=METHODS)

    def interval(self, protocol: str, scores: pd.Series) -> pd.Series:
        """The ``mean``, ``se``, ``low`` and ``high`` of scores from resamples, allowing for their overlap."""
        return overlap_interval(scores.to_frame(), overlap_term(self.validations[protocol].plan.splits)).iloc[
            0
        ]

    def estimate(
        self, protocol: str, method: str, measure: str = "auc", estimate: str = "out_of_sample"
    ) -> tuple[float, float]:
        """An estimate and its standard error."""
        mean, se = self.interval(protocol, self.scores(protocol, measure, estimate)[method])[["mean", "se"]]
        if estimate == ".632+":  # its weight comes from the mean score, not from each resample's
            table = self.validations[protocol].estimates.set_index(["model", "measure"])
            mean = table[estimate].get((method, measure), np.nan)
        return mean, se

    def difference(self, protocol: str, first: str, second: str, measure: str = "auc") -> pd.Series:
        """The `interval` of one model's out-of-sample score less another's."""
        scores = self.scores(protocol, measure)
        return self.interval(protocol, scores[first] - scores[second])

    def extra_genes(self, protocol: str) -> pd.Series:
        """The LASSO's number of genes less MUB's, in each resample that could be fitted."""
        counts = self.scores(protocol, "n_genes").dropna()
        return counts[LASSO] - counts[MUB]


class Results:
    """The analyses of a cohort, whose validations `load` fills in.

    ``$SURVSEL_BREAST_REPLICATES`` replaces the 100 bootstrap samples, and scales the double loop with them.
    """

    def __init__(self, data: StudyCohort | None = None) -> None:
        self.data = data or load_breast()
        self.bootstraps = replicates_from("SURVSEL_BREAST_REPLICATES", BOOTSTRAPS)
        self.repeats = max(1, self.bootstraps * REPEATS // BOOTSTRAPS)
        X, y = self.data.cohort.X, np.asarray(self.data.cohort.y)
        self.groups = {POOLED: np.ones(len(y), bool), **self.data.subtypes}
        self.analyses = {
            name: Analysis(name, members, *study.patients(X, y, members))
            for name, members in self.groups.items()
            if name == POOLED or rarer_count(y[members] == 1, survival=False) >= FOLDS
        }
        self.pooled, *self.subtypes = self.analyses.values()

    def studies(self) -> list[Study]:
        """The bootstrap and the double loop."""
        members = {name: analysis.members for name, analysis in self.analyses.items()}
        shared: dict[str, Any] = {"X": self.pooled.X, "y": self.pooled.y, "members": members}
        # Rounded, because these values are part of the stored tables' key and must hold on another CPU.
        tuned = {
            name: {method: (float(f"{m.lam_:.4g}"), m.shape_) for method, m in analysis.fit.models.items()}
            for name, analysis in self.analyses.items()
        }
        flags = np.array(list(self.data.subtypes.values()), dtype=float).T
        default = self.data.name == "DBCD" and self.bootstraps == BOOTSTRAPS
        folds = FOLDS * self.repeats
        return [
            Study("breast", study.bootstrap, self.bootstraps, shared | {"tuned": tuned}, default),
            Study("breast_double_loop", study.double_loop, folds, shared | {"subtypes": flags}, default),
        ]

    def load(self, *, check: bool = True) -> "Results":
        """Read the studies' tables, computing those that are not stored."""
        rows = pd.concat(table for each in self.studies() for table in load(each, check=check).values())
        for analysis in self.analyses.values():
            for protocol in PROTOCOLS:
                found = rows[(rows["analysis"] == analysis.name) & (rows["protocol"] == protocol)]
                plan = study.plan(analysis.y, protocol, found["resample"].nunique())
                own = pd.concat([analysis.fit.rows, found[analysis.fit.rows.columns]], ignore_index=True)
                analysis.validations[protocol] = Validation(plan, own)
        return self


def studies() -> list[Study]:
    """The chapter's studies, on the cohort that is present."""
    return Results().studies()
