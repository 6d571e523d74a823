"""From a cohort to validated signatures."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.pipeline import make_pipeline

from survsel.analysis import patients
from survsel.analysis.discoveries import mark_discoveries
from survsel.analysis.effects import hazards_over_time
from survsel.analysis.result import Result
from survsel.analysis.selection_verdict import verdict_on
from survsel.caught import caught_warnings
from survsel.checks.outcome import is_survival
from survsel.cohort.cohort import Cohort
from survsel.errors import RefusalError
from survsel.methods.catalog import describe_method, make_method, method_names
from survsel.methods.discovery import discover
from survsel.methods.imputation import MeanImputer
from survsel.signature.formula import Signature
from survsel.tables.cells import listed
from survsel.validation.baselines import with_baselines
from survsel.validation.result import Validation
from survsel.validation.validate import validate
from survsel.wording import some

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
    cohort = patients.checked(cohort)
    names = check_methods(methods, is_survival(cohort.y))
    order = patients.fixed_order(cohort)
    training = patients.take(cohort, order)
    settings = {"repeats": repeats, "horizon": horizon, "random_state": random_state, "n_jobs": n_jobs}
    with caught_warnings() as caught:
        patients.check_size(cohort.y, "Nested cross-validation")
        validation = _validate_methods(names, training, settings)
        fitted = _signatures_of(validation, training)
        if cohort.covariates:  # a model with covariates beats chance even if its genes are noise
            genes = replace(training, X=training.X[training.genes], covariates=[], encoding=[])
            alone = _validate_methods(names, genes, settings, label=ALONE)
            fitted |= _signatures_of(alone, genes)
            validation = validation.joined(alone)
        gene_tests = discover(training.X, training.y, training.covariates, random_state)
    cautions = [str(warning) for warning in caught if isinstance(warning, UserWarning)]
    cautions = [line.replace(" (see .problems)", "") for line in dict.fromkeys(cautions)]
    signatures = {name: fitted.pop(name) for name in names}
    return Selection(cohort, validation.renumbered(order), signatures, fitted, gene_tests, cautions)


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


def _validate_methods(
    names: list[str], cohort: Cohort, settings: dict[str, Any], label: str = "{}"
) -> Validation:
    covariates, seed = cohort.covariates, settings["random_state"]
    models = {
        label.format(name): make_pipeline(MeanImputer(), make_method(name, covariates, seed))
        for name in names
    }
    additive = {name: model for name, model in models.items() if name.startswith("additive")}
    # Without their own clinical model, a change of model would pass for the genes' gain.
    if covariates and 0 < len(additive) < len(models):
        models[ADDITIVE_CLINICAL] = with_baselines(additive, cohort.X, cohort.y, covariates)["clinical"]
    return validate(models, cohort.X, cohort.y, covariates=covariates, **settings)


def _signatures_of(validation: Validation, cohort: Cohort) -> dict[str, Signature]:
    models = {name: model for name, model in validation.models.items() if name != "null"}
    return {name: Signature.from_model(model, cohort, method=name) for name, model in models.items()}


class Selection(Result):
    """What `select` found. Print it for the verdict.

    Attributes
    ----------
    signatures : dict of method to Signature
        Each method's model, fitted on all patients.
    best, signature
        The method with the highest score, and its signature.
    comparators : dict of name to Signature
        If there are covariates, the other models behind the verdict: the covariates alone (``"clinical"``),
        and each method without them (such as ``"cox-lasso, genes alone"``).
    discoveries : DataFrame
        The table of `discover`, strongest gene first, with `discovery` (q up to 0.1) and `in_signature`.
    validation : Validation
        Of all these models. Its row numbers are those of `cohort`.
    """

    def __init__(
        self,
        cohort: Cohort,
        validation: Validation,
        signatures: dict[str, Signature],
        comparators: dict[str, Signature],
        gene_tests: pd.DataFrame,
        cautions: list[str],
    ) -> None:
        super().__init__(cohort, validation.plan, cohort.notes, cautions)
        self.validation, self.signatures, self.comparators = validation, signatures, comparators
        self.best = self._best_of(list(signatures))
        self.signature = signatures[self.best]
        self.discoveries = mark_discoveries(gene_tests, self.signature.genes)
        self.verdict = verdict_on(self)

    @property
    def best_of_genes_alone(self) -> str:
        """The name of the model with the highest score among those that have no covariate."""
        if not self.cohort.covariates:
            return self.best
        return self._best_of([ALONE.format(name) for name in self.signatures])

    @property
    def clinical(self) -> str:
        """The name of the model of the covariates alone that is of the same kind as the best method."""
        has_its_own = self.best.startswith("additive") and ADDITIVE_CLINICAL in self.comparators
        return ADDITIVE_CLINICAL if has_its_own else "clinical"

    @cached_property
    def genes(self) -> pd.DataFrame:
        """A row per method and term of its formula, with the share of resamples that selected each gene."""
        return self._terms(self.signatures)

    @cached_property
    def comparator_terms(self) -> pd.DataFrame | None:
        """As `genes`, for the `comparators`. None if there are no covariates."""
        return self._terms(self.comparators) if self.comparators else None

    @cached_property
    def performance(self) -> pd.DataFrame:
        """`Validation.summary`, with a name for the null model that is not read back as missing."""
        return self.validation.summary.rename({"null": "null model"}).reset_index()

    @cached_property
    def proportional_hazards(self) -> pd.DataFrame:
        """`hazards_over_time` of the best method's out-of-fold score, and of the covariates."""
        groups = self.validation.risk_groups
        risk = groups[groups["model"] == self.best].set_index("row")["risk"]
        columns = self.cohort.X[self.cohort.covariates].reset_index(drop=True)
        columns.insert(0, "Risk score", risk, allow_duplicates=True)
        return hazards_over_time(columns, self.cohort.y)

    def gain(self, model: str, reference: str) -> tuple[float, float, float]:
        """The paired difference in `measure`, and its interval, widened (Bonferroni) for several methods."""
        row = self.validation.compare(reference).set_index(["model", "measure"]).loc[model, self.measure]
        margin = stdtrit(row["n"] - 1, 1 - 0.025 / len(self.signatures)) * row["se"]
        return row["difference"], max(row["difference"] - margin, -1), min(row["difference"] + margin, 1)

    def describe(self, method: str) -> str:
        """A method in words, with how it treated the covariates."""
        return describe_method(method, bool(self.cohort.covariates))

    def _best_of(self, models: list[str]) -> str:
        return self.validation.summary.loc[models, self.measure].fillna(0).idxmax()

    def _terms(self, signatures: dict[str, Signature]) -> pd.DataFrame:
        """Within each model the covariates come first, and then the genes with the largest effects."""
        terms = pd.concat({name: found.terms for name, found in signatures.items()}, names=["method"])
        table = terms[terms["role"] != "reference"].rename_axis(["method", "gene"]).reset_index()
        shares = self.validation.selection.set_index(["model", "gene"])["frequency"].rename("frequency")
        table = table.assign(per_sd=table["coef"] * table["sd"]).join(shares, on=["method", "gene"])
        model_number = pd.factorize(table["method"])[0]
        order = np.lexsort((-table["per_sd"].abs(), table["role"] == "gene", model_number))
        return table.iloc[order].reset_index(drop=True)
