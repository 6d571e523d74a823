"""From a cohort to validated signatures, and the verdict on them."""

import warnings
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.pipeline import make_pipeline

from survsel.analysis.effects import hazards_over_time
from survsel.checks.outcome import is_survival
from survsel.cohort.cohort import Cohort
from survsel.errors import RefusalError
from survsel.methods.catalog import METHODS, describe_method, make_method, method_names
from survsel.methods.imputation import MeanImputer
from survsel.output import csv_text
from survsel.report.page import Report, check_size, interval
from survsel.signature.file import save_signature
from survsel.signature.formula import Signature
from survsel.tables.cells import listed
from survsel.validation.baselines import with_baselines
from survsel.validation.result import Validation
from survsel.validation.validate import validate
from survsel.wording import count, some

ALONE, ADDITIVE_CLINICAL = "{}, genes alone", "clinical, additive"


def select(
    cohort: Cohort,
    methods: str | Iterable[str] | None = None,
    *,
    repeats: int = 10,
    horizon: float | None = None,
    random_state: int = 0,
    n_jobs: int = -1,
) -> "Selection":
    """Select genes and validate that by repeated 5-fold cross-validation, as ``survsel select`` does.

    Parameters
    ----------
    cohort : Cohort
    methods : list of str, optional
        Such as ``"cox-lasso"``, ``"additive-scad"`` or ``"coxboost"``. By default, the Lasso.
    repeats, horizon, random_state, n_jobs
        As in `validate`.

    Returns
    -------
    Selection
        Print it for the verdict. It has `signatures` by method, the `best` method, the tables `genes` and
        `performance`, the `validation`, and ``write(folder)`` for the report.
    """
    X, y, covariates = cohort.X, cohort.y, cohort.covariates
    names = check_methods(methods, is_survival(y))
    run = partial(validate, y=y, repeats=repeats, horizon=horizon, random_state=random_state, n_jobs=n_jobs)

    def pipeline(name: str, kept: list[str]) -> Any:
        return make_pipeline(MeanImputer(), make_method(name, kept, random_state))

    with warnings.catch_warnings(record=True, action="always") as caught:
        check_size(y, "Nested cross-validation")
        models = {name: pipeline(name, covariates) for name in names}
        additive = {name: model for name, model in models.items() if name.startswith("additive")}
        # Without their own clinical model, a change of model would pass for the genes' gain.
        if covariates and 0 < len(additive) < len(models):
            models[ADDITIVE_CLINICAL] = with_baselines(additive, X, y, covariates)["clinical"]
        found = run(models, X, covariates=covariates)
        if covariates:  # a model with covariates beats chance even if its genes are noise
            alone = {ALONE.format(name): pipeline(name, []) for name in names}
            rows = run(alone, X.iloc[:, len(covariates) :]).rows
            found = Validation(
                found.plan, pd.concat([found.rows, rows[rows["method"] != "null"]]), found.models
            )
    signatures = {name: Signature.from_model(found.models[name], cohort, method=name) for name in names}
    cautions = [str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)]
    return Selection(
        cohort, found, signatures, [line.replace(" (see .problems)", "") for line in dict.fromkeys(cautions)]
    )


def check_methods(methods: str | Iterable[str] | None, survival: bool) -> list[str]:
    """The methods' names, if they suit the outcome."""
    known = method_names(survival)
    names = list(dict.fromkeys(name.lower() for name in listed(methods))) or known[:1]
    if unknown := [name for name in names if name not in known]:
        raise RefusalError(
            f"There is no method {some(unknown)} for a {'survival' if survival else 'binary'} outcome. "
            f"Choose --methods (methods=) from {', '.join(known)}."
        )
    return names


class Selection(Report):
    """What `select` found."""

    TEMPLATE = "select.qmd"
    FILES: ClassVar = [*Report.FILES, "genes.csv", *(f"signature-{name}.json" for name in METHODS)]

    def __init__(
        self, cohort: Cohort, validation: Validation, signatures: dict[str, Signature], cautions: list[str]
    ) -> None:
        super().__init__(cohort, validation.plan, cohort.notes, cautions)
        self.validation, self.signatures = validation, signatures
        self.best = self._best_of(list(signatures))
        self.signature = signatures[self.best]
        self.verdict = self._verdict()

    @cached_property
    def genes(self) -> pd.DataFrame:
        """A row per method and term of its formula, with the share of resamples that selected each gene."""
        terms = pd.concat({name: found.terms for name, found in self.signatures.items()}, names=["method"])
        table = terms[terms["role"] != "reference"].rename_axis(["method", "gene"]).reset_index()
        shares = self.validation.selection.set_index(["model", "gene"])["frequency"].rename("frequency")
        table = table.assign(per_sd=table["coef"] * table["sd"]).join(shares, on=["method", "gene"])
        order = np.lexsort(
            (-table["per_sd"].abs(), table["role"] == "gene", pd.factorize(table["method"])[0])
        )
        return table.iloc[order].reset_index(drop=True)

    @cached_property
    def performance(self) -> pd.DataFrame:
        """`Validation.summary`, with a name for the null model that is not read back as missing."""
        return self.validation.summary.rename({"null": "null model"}).reset_index()

    @cached_property
    def proportional_hazards(self) -> pd.DataFrame:
        """`hazards_over_time` of the best method's out-of-fold score, and of the covariates."""
        groups = self.validation.risk_groups
        columns = self.cohort.X[self.cohort.covariates].reset_index(drop=True)
        columns.insert(0, "Risk score", groups[groups["model"] == self.best].set_index("row")["risk"], True)
        return hazards_over_time(columns, self.cohort.y)

    def describe(self, method: str) -> str:
        """A method in words, with how it treated the covariates."""
        return describe_method(method, bool(self.cohort.covariates))

    def _write_data(self, folder: Path) -> None:
        super()._write_data(folder)
        (folder / "genes.csv").write_bytes(csv_text(self.genes).encode())
        for name, signature in self.signatures.items():
            save_signature(signature, folder / f"signature-{name}.json")

    def _best_of(self, models: list[str]) -> str:
        return self.validation.summary.loc[models, self.measure].fillna(0).idxmax()

    def _gain(self, model: str, reference: str) -> tuple[float, float, float]:
        """The paired difference, with an interval widened (Bonferroni) for the choice among the methods."""
        row = self.validation.compare(reference).set_index(["model", "measure"]).loc[model, self.measure]
        reach = stdtrit(row["n"] - 1, 1 - 0.025 / len(self.signatures)) * row["se"]
        return row["difference"], max(row["difference"] - reach, -1), min(row["difference"] + reach, 1)

    def _verdict(self) -> dict[str, str]:
        best, adjusted = self.best, bool(self.cohort.covariates)
        alone = self._best_of([ALONE.format(name) for name in self.signatures]) if adjusted else best
        score = np.clip(0.5 + np.array(self._gain(alone, "null")), 0, 1)
        verdict = {
            self.PREDICT: f"{self._answer(score[1] > 0.5)} For patients left out of selection and fitting, "
            f"the {self.measure_name} of {alone}{',' * adjusted} is {interval(*score)}, where 0.5 is chance.",
            self.ADD: self.NO_COVARIATES,
        }
        if adjusted:
            own = best.startswith("additive") and ADDITIVE_CLINICAL in self.validation.names
            gain = self._gain(best, clinical := ADDITIVE_CLINICAL if own else "clinical")
            # Useless covariates can score below chance, and noise would then improve on them.
            adds = gain[1] > 0 and self._gain(best, "null")[1] > 0
            before, after = self.validation.summary.loc[[clinical, best], self.measure]
            verdict[self.ADD] = (
                f"{'No, they make it worse.' if gain[2] < 0 else self._answer(adds)} The "
                f"{self.measure_name} is {before:.2f} with the covariates alone and {after:.2f} with the "
                f"genes of {best} too, a difference of {interval(*gain, 3)}."
            )
        genes = self.genes.query("method == @best and role == 'gene'")
        among = f"of {count(len(self.cohort.genes), 'gene')}"
        verdict["Which genes?"] = (
            f"On all patients, {best} selects {len(genes):,} {among}: {some(genes['gene'])}. At least "
            f"half of the resamples select {(genes['frequency'] >= 0.5).sum():,} of them."
            if len(genes)
            else f"On all patients, {best} selects none {among}. That is a valid answer."
        )
        if len(self.signatures) > 1:
            verdict["Which method?"] = (
                f"Of the {len(self.signatures)} methods, {best} has the highest {self.measure_name}. The "
                "winner's score is optimistic, because the same resamples chose it; the intervals above are "
                "widened for that choice."
            )
        return verdict
