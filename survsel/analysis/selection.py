"""From a cohort to validated signatures."""

from dataclasses import replace
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from survsel.analysis import models, patients
from survsel.analysis.models import ADDITIVE_CLINICAL, ALONE, MAX_GENES, Methods
from survsel.analysis.penalty_factors import Factors, penalty_factors
from survsel.analysis.result import Request
from survsel.analysis.selection_result import Findings, Selection
from survsel.caught import caught_warnings
from survsel.checks.outcome import is_survival
from survsel.cohort.cohort import Cohort
from survsel.errors import RefusalError
from survsel.methods.association import GlobalTest, global_test
from survsel.methods.discovery import discover
from survsel.signature.formula import Signature
from survsel.tables.cells import Names
from survsel.validation.baselines import with_baselines
from survsel.validation.result import Validation
from survsel.validation.validate import validate


def select(
    cohort: Cohort,
    methods: Methods = None,
    *,
    max_genes: int | None = MAX_GENES,
    penalty_factor: Factors | None = None,
    repeats: int = 10,
    horizon: float | None = None,
    times: ArrayLike | None = None,
    by: Names = None,
    random_state: int = 0,
    n_jobs: int = -1,
) -> Selection:
    """Select genes and validate that by repeated 5-fold cross-validation, as ``survsel select`` does.

    A cohort of several studies is validated by leaving out one study at a time instead.

    Parameters
    ----------
    cohort : Cohort
    methods : list of str, or dict of name to estimator, optional
        Such as ``"cox-panel"`` or ``"coxboost"``; or any estimator or Pipeline, which is given the covariates
        and the genes. The one with the highest score leads the report. By default the panel leads, whatever
        it scores, and the Lasso is run beside it.
    max_genes : int or None
        The size of a panel. None keeps the dense model of all the genes.
    penalty_factor : dict, Series or path, optional
        By gene, what multiplies its penalty; or a table of genes and factors. For penalised methods only.
    times : list of float, optional
        The times of the ROC curves. The last is the horizon, unless that is given.
    by : list of str, optional
        Clinical columns that define subgroups, in each of which performance is also measured.
    repeats, horizon, random_state, n_jobs
        As in `validate`.

    Returns
    -------
    Selection
        Print it for the verdict. It has `signatures` by method, the `best` method, the tables `genes` and
        `performance`, the `validation`, and ``write(folder)`` for the report.
    """
    cohort = patients.checked(cohort)
    named = models.check_methods(methods, is_survival(cohort.y), max_genes)
    tuning: dict[str, Any] = {"max_genes": max_genes}
    if penalty_factor is not None:
        tuning["penalty_factor"], note = penalty_factors(penalty_factor, cohort.genes, named)
        cohort = replace(
            cohort, notes=[*cohort.notes, note], reading=cohort.reading | {"penalty_factors": True}
        )
    order = patients.fixed_order(cohort)
    training = patients.take(cohort, order)
    with caught_warnings() as caught:
        patients.check_size(cohort.y, "Nested cross-validation")
        request = Request(cohort, times, horizon, by)
        resampling = (
            {"scheme": "study", "groups": training.study} if cohort.is_pooled else {"repeats": repeats}
        )
        settings = {
            **resampling,
            "horizon": request.horizon,
            "random_state": random_state,
            "n_jobs": n_jobs,
        }
        validation = _validate_methods(named, training, tuning, settings)
        signatures = _signatures_of(validation, training, named)
        # A model with covariates beats chance even if its genes are noise. The user's own may need them.
        of_ours = {ALONE.format(name): method for name, method in named.items() if isinstance(method, str)}
        if cohort.covariates and of_ours:
            genes = replace(training, X=training.X[training.genes], covariates=[], encoding=[])
            alone = _validate_methods(of_ours, genes, tuning, settings)
            signatures |= _signatures_of(alone, genes, of_ours)
            validation = validation.joined(alone)
        X, study = _with_study_columns(training)
        findings = Findings(
            validation.renumbered(order),
            signatures,
            _global_tests(training, X, study, random_state),
            discover(X, training.y, training.covariates + study, random_state),
        )
    cautions = [str(warning) for warning in caught if isinstance(warning, UserWarning)]
    cautions = [line.replace(" (see .problems)", "") for line in dict.fromkeys(cautions)]
    candidates = list(named) if models.were_chosen(methods) else list(named)[:1]
    return Selection(cohort, named, candidates, findings, request, cautions)


def _validate_methods(
    methods: dict[str, Any], cohort: Cohort, tuning: dict[str, Any], settings: dict[str, Any]
) -> Validation:
    covariates, seed = cohort.covariates, settings["random_state"]
    built = {name: models.build(method, cohort, tuning, seed) for name, method in methods.items()}
    additive = {name: model for name, model in built.items() if models.is_additive(model)}
    # Without their own clinical model, a change of model would pass for the genes' gain.
    if covariates and 0 < len(additive) < len(built):
        built[ADDITIVE_CLINICAL] = with_baselines(additive, cohort.X, cohort.y, covariates)["clinical"]
    return validate(built, cohort.X, cohort.y, covariates=covariates, **settings)


def _with_study_columns(cohort: Cohort) -> tuple[pd.DataFrame, list[str]]:
    """A response has no strata, so its tests allow for pooled studies through a column for each."""
    if is_survival(cohort.y) or not cohort.is_pooled:
        return cohort.X, []
    columns = pd.get_dummies(cohort.study, "(study)", "=", drop_first=True, dtype=float)
    return pd.concat([columns.set_axis(cohort.X.index), cohort.X], axis=1), list(columns)


def _global_tests(
    cohort: Cohort, X: pd.DataFrame, study: list[str], seed: int
) -> tuple[GlobalTest, GlobalTest | None]:
    """Of the genes alone, and given the covariates if there are any."""
    if not cohort.covariates:
        return global_test(X, cohort.y, study, seed), None
    alone = global_test(X[study + cohort.genes], cohort.y, study, seed)
    return alone, global_test(X, cohort.y, cohort.covariates + study, seed)


def _signatures_of(validation: Validation, cohort: Cohort, methods: dict[str, Any]) -> dict[str, Signature]:
    """Of every model that a signature can hold, which one of the user's own need not be."""
    signatures = {}
    for name, model in validation.models.items():
        try:
            if name != "null":
                signatures[name] = Signature.from_model(model, cohort, method=name)
        except RefusalError:
            if isinstance(methods.get(name, name), str):
                raise
    return signatures
