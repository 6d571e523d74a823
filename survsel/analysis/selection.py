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
from survsel.analysis.random_signatures import score_random_signatures
from survsel.analysis.result import Result
from survsel.analysis.selection_verdict import verdict_on
from survsel.caught import caught_warnings
from survsel.checks.outcome import is_survival
from survsel.cohort.cohort import Cohort
from survsel.errors import RefusalError
from survsel.methods.association import GlobalTest, global_test
from survsel.methods.catalog import describe_method, make_method, method_names
from survsel.methods.discovery import discover
from survsel.methods.imputation import MeanImputer
from survsel.methods.panel import Panel
from survsel.signature.formula import Signature
from survsel.tables.cells import listed
from survsel.validation.baselines import with_baselines
from survsel.validation.result import Validation
from survsel.validation.validate import validate
from survsel.wording import some

ALONE, ADDITIVE_CLINICAL = "{}, genes alone", "clinical, additive"
MAX_GENES = 20
_LARGEST_RANDOM = 500


def select(
    cohort: Cohort,
    methods: str | Iterable[str] | None = None,
    *,
    max_genes: int | None = MAX_GENES,
    repeats: int = 10,
    horizon: float | None = None,
    random_state: int = 0,
    n_jobs: int = -1,
) -> Selection:
    """Select genes and validate that by repeated 5-fold cross-validation, as ``survsel select`` does.

    Parameters
    ----------
    cohort : Cohort
    methods : list of str, optional
        Such as ``"cox-panel"``, ``"additive-scad"`` or ``"coxboost"``. The one with the highest score leads
        the report. By default the panel leads, whatever it scores, and the Lasso is run beside it.
    max_genes : int or None
        The size of a panel. None keeps the dense model of all the genes.
    repeats, horizon, random_state, n_jobs
        As in `validate`.

    Returns
    -------
    Selection
        Print it for the verdict. It has `signatures` by method, the `best` method, the tables `genes` and
        `performance`, the `validation`, and ``write(folder)`` for the report.
    """
    cohort = patients.checked(cohort)
    asked = listed(methods)
    names = check_methods(asked, is_survival(cohort.y), max_genes)
    order = patients.fixed_order(cohort)
    training = patients.take(cohort, order)
    settings = {"repeats": repeats, "horizon": horizon, "random_state": random_state, "n_jobs": n_jobs}
    with caught_warnings() as caught:
        patients.check_size(cohort.y, "Nested cross-validation")
        validation = _validate_methods(names, training, max_genes, settings)
        fitted = _signatures_of(validation, training)
        if cohort.covariates:  # a model with covariates beats chance even if its genes are noise
            genes = replace(training, X=training.X[training.genes], covariates=[], encoding=[])
            alone = _validate_methods(names, genes, max_genes, settings, label=ALONE)
            fitted |= _signatures_of(alone, genes)
            validation = validation.joined(alone)
        global_tests = _global_tests(training, random_state)
        gene_tests = discover(training.X, training.y, training.covariates, random_state)
    cautions = [str(warning) for warning in caught if isinstance(warning, UserWarning)]
    cautions = [line.replace(" (see .problems)", "") for line in dict.fromkeys(cautions)]
    signatures = {name: fitted.pop(name) for name in names}
    candidates = names if asked else names[:1]
    return Selection(
        cohort,
        validation.renumbered(order),
        signatures,
        candidates,
        fitted,
        global_tests,
        gene_tests,
        cautions,
    )


def check_methods(
    methods: str | Iterable[str] | None, survival: bool, max_genes: int | None = MAX_GENES
) -> list[str]:
    """The methods' names, if they suit the outcome."""
    known = method_names(survival)
    default = ["cox-panel", "cox-lasso"] if survival else ["logistic-panel", "logistic-lasso"]
    names = list(dict.fromkeys(name.lower() for name in listed(methods))) or default
    if unknown := [name for name in names if name not in known]:
        raise RefusalError(
            f"There is no method {some(unknown)} for a {'survival' if survival else 'binary'} outcome. "
            f"Choose --methods (methods=) from {', '.join(known)}."
        )
    if max_genes != MAX_GENES and default[0] not in names:
        raise RefusalError(
            f"--max-genes (max_genes=) is a panel's size. Add {default[0]} to the methods, or leave it out."
        )
    return names


def _validate_methods(
    names: list[str], cohort: Cohort, max_genes: int | None, settings: dict[str, Any], label: str = "{}"
) -> Validation:
    covariates, seed = cohort.covariates, settings["random_state"]
    models = {}
    for name in names:
        method = make_method(name, covariates, seed)
        if isinstance(method, Panel):
            method.set_params(max_genes=max_genes)
        models[label.format(name)] = make_pipeline(MeanImputer(), method)
    additive = {name: model for name, model in models.items() if name.startswith("additive")}
    # Without their own clinical model, a change of model would pass for the genes' gain.
    if covariates and 0 < len(additive) < len(models):
        models[ADDITIVE_CLINICAL] = with_baselines(additive, cohort.X, cohort.y, covariates)["clinical"]
    return validate(models, cohort.X, cohort.y, covariates=covariates, **settings)


def _global_tests(cohort: Cohort, seed: int) -> tuple[GlobalTest, GlobalTest | None]:
    """Of the genes alone, and given the covariates if there are any."""
    if not cohort.covariates:
        return global_test(cohort.X, cohort.y, random_state=seed), None
    alone = global_test(cohort.X[cohort.genes], cohort.y, random_state=seed)
    return alone, global_test(cohort.X, cohort.y, cohort.covariates, seed)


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
        The method that leads the report, and its signature: of the `candidates`, that with the highest score.
    candidates : list of str
        The methods asked for; by default the panel alone, so that nothing is chosen after the fact.
    global_test, adjusted_global_test : GlobalTest
        Of the genes alone, and given the covariates (None if there are none).
    comparators : dict of name to Signature
        If there are covariates, the other models behind the verdict: the covariates alone (``"clinical"``),
        and each method without them (such as ``"cox-lasso, genes alone"``).
    discoveries : DataFrame
        The table of `discover`, strongest gene first, with `discovery` (q up to 0.1) and `in_signature`.
    validation : Validation
        Of all these models. Its row numbers are those of `cohort`.
    """

    HOW_WELL = "How well does the signature predict?"
    RANDOM = "Would random genes do as well?"

    def __init__(
        self,
        cohort: Cohort,
        validation: Validation,
        signatures: dict[str, Signature],
        candidates: list[str],
        comparators: dict[str, Signature],
        global_tests: tuple[GlobalTest, GlobalTest | None],
        gene_tests: pd.DataFrame,
        cautions: list[str],
    ) -> None:
        super().__init__(cohort, validation.plan, cohort.notes, cautions)
        self.validation, self.signatures, self.comparators = validation, signatures, comparators
        self.global_test, self.adjusted_global_test = global_tests
        self.candidates, self.best = candidates, self._best_of(candidates)
        self.signature = signatures[self.best]
        self.discoveries = mark_discoveries(gene_tests, self.signature.genes)
        self.verdict = verdict_on(self)

    @property
    def best_of_genes_alone(self) -> str:
        """The name of the model with the highest score among those that have no covariate."""
        if not self.cohort.covariates:
            return self.best
        return self._best_of([ALONE.format(name) for name in self.candidates])

    @property
    def clinical(self) -> str:
        """The name of the model of the covariates alone that is of the same kind as the best method."""
        has_its_own = self.best.startswith("additive") and ADDITIVE_CLINICAL in self.comparators
        return ADDITIVE_CLINICAL if has_its_own else "clinical"

    @cached_property
    def random_scores(self) -> np.ndarray | None:
        """The scores of random signatures as large as `best_of_genes_alone`, on the same resamples.

        None if that is empty, or has over half of the genes or over 500.
        """
        size = len((self.signatures | self.comparators)[self.best_of_genes_alone].genes)
        if not 0 < size <= min(len(self.cohort.genes) / 2, _LARGEST_RANDOM):
            return None
        return score_random_signatures(self.cohort.X[self.cohort.genes], size, self.validation)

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
        """The paired difference in `measure`, and its interval, widened (Bonferroni) for the candidates."""
        row = self.validation.compare(reference).set_index(["model", "measure"]).loc[model, self.measure]
        margin = stdtrit(row["n"] - 1, 1 - 0.025 / len(self.candidates)) * row["se"]
        return row["difference"], max(row["difference"] - margin, -1), min(row["difference"] + margin, 1)

    def describe(self, method: str) -> str:
        """A method in words, with how it treated the covariates."""
        return describe_method(method, bool(self.cohort.covariates))

    def _best_of(self, models: list[str]) -> str:
        return self.validation.summary.loc[models, self.measure].fillna(0).idxmax()

    def _sd_as_used(self, terms: pd.DataFrame) -> np.ndarray:
        """Each term's standard deviation, after any clipping."""
        sd, is_clipped = terms["sd"].to_numpy(copy=True), np.isfinite(terms["upper"])
        clipped = terms[is_clipped]
        values = self.cohort.X[clipped["gene"]].to_numpy(float)
        values = np.where(np.isnan(values), clipped["fill"], values)
        sd[is_clipped] = np.clip(values, clipped["lower"].to_numpy(), clipped["upper"].to_numpy()).std(axis=0)
        return sd

    def _terms(self, signatures: dict[str, Signature]) -> pd.DataFrame:
        """Within each model the covariates come first, and then the genes with the largest effects."""
        terms = pd.concat({name: found.terms for name, found in signatures.items()}, names=["method"])
        table = terms[terms["role"] != "reference"].rename_axis(["method", "gene"]).reset_index()
        shares = self.validation.selection.set_index(["model", "gene"])["frequency"].rename("frequency")
        table = table.assign(per_sd=table["coef"] * self._sd_as_used(table)).join(
            shares, on=["method", "gene"]
        )
        model_number = pd.factorize(table["method"])[0]
        order = np.lexsort((-table["per_sd"].abs(), table["role"] == "gene", model_number))
        return table.iloc[order].reset_index(drop=True)
