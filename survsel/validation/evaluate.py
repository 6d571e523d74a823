"""Fit and score the models on one resample, as rows of one long table.

Each row has ``resample``, ``method`` (the model), ``measure`` and ``value``. The rest depends on the measure:

======================================================  ==========  ========================================
auc, c_index or auc_pr, brier, n_genes                              scores on the test set
auc_optimism, and so on                                             own sample less cohort (bootstrap)
auc_draw, and so on                                     ``at``      on resamples of a left-out study
auc_t, brier_t, no_information_t                        ``at``      curves, by position on the time grid
coef                                                    ``name``    the selected genes
risk, probability                                       ``at``      predictions, by row of the cohort
cut                                                                 the training set's median risk
warning, failed                                         ``name``    the message
======================================================  ==========  ========================================
"""

import traceback
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from survsel.caught import caught_warnings
from survsel.checks.outcome import TooFewEventsError, designs_of
from survsel.errors import RefusalError
from survsel.solver.threads import one_thread
from survsel.validation import metrics
from survsel.validation.design_risks import Design
from survsel.validation.inner import set_inner_folds
from survsel.validation.pipelines import fresh_copy, pass_names_on, steps_of
from survsel.validation.plan import Plan, rarer_count
from survsel.validation.refit import Refit
from survsel.validation.steps import KeepColumns, as_table

APPARENT = -1  # the resample number of the fit on everyone
_Entry = tuple[str, Any, Any, Any]  # measure, value(s), at, name(s)


def evaluate_resample(models: Mapping[str, Any], X: Any, plan: Plan, resample: int) -> pd.DataFrame:
    """Refit each model on one training set of `plan`, and score it on the test set.

    If any model cannot be fitted, the resample fails for all of them, so that comparisons stay paired.
    """
    table, (train, test) = _check_rows(X, plan), plan.splits[resample]
    seed = int(np.random.default_rng([plan.seed, resample, 1]).integers(2**31))
    entries, name = {}, "all"
    try:
        if not len(test) or not rarer_count(plan.event[train], plan.survival):
            raise TooFewEventsError("The training set has no event or one class, or nobody is left to test.")
        for name, model in models.items():
            with caught_warnings() as caught, one_thread():  # a worker's warnings would otherwise be lost
                copy = fresh_copy(model, seed)
                set_inner_folds(copy, plan.y[train], train, seed)
                fit = Refit(copy, table, plan.y, train, named=False)
                entries[name] = list(_score(fit, table, plan, (train, test), _covariates(models)))
            entries[name] += [("warning", 1, -1, text) for text in sorted(set(map(str, caught)))]
    except (ValueError, ArithmeticError) as error:
        if _is_our_bug(error):
            raise
        entries = {model: [("failed", 1, -1, f"{name}: {error}")] for model in models}
    return _rows(entries, resample)


def evaluate_apparent(models: Mapping[str, Any], X: Any, plan: Plan) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Fit each model on everyone. Return the rows of its scores on those same patients, and the fits."""
    table, everyone = _check_rows(X, plan), np.arange(len(plan.y))
    entries, fitted = {}, {}
    for name, model in models.items():
        with one_thread():
            fit = Refit(fresh_copy(model, plan.seed), table, plan.y, everyone, named=True)
            entries[name] = list(_score(fit, table, plan, None, _covariates(models)))
        fitted[name] = pass_names_on(fit.model) if table.columns.inferred_type == "string" else fit.model
        if not isinstance(X, pd.DataFrame):  # it will be given arrays again
            vars(steps_of(fit.model, open_subclasses=True)[0]).pop("feature_names_in_", None)
    return _rows(entries, APPARENT), fitted


def _is_our_bug(error: Exception) -> bool:
    """Whether survsel's own code stumbled, rather than declined to fit a training set.

    Other libraries raise a plain ValueError for both, so theirs counts as a failed resample, and is reported.
    """
    if isinstance(error, RefusalError | np.linalg.LinAlgError) or type(error) is ArithmeticError:
        return False  # the last is how the solver says that a fit did not converge
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    packages = [module.partition(".")[0] for module in modules]
    callers = [package for package in packages if package not in ("numba", "numpy", "pandas", "scipy")]
    return callers[-1] == "survsel"


def _check_rows(X: Any, plan: Plan) -> pd.DataFrame:
    table = as_table(X)
    if len(table) != len(plan.y):
        raise RefusalError(f"X has {len(table):,} rows but y has {len(plan.y):,}. X needs a row per patient.")
    return table


def _covariates(models: Mapping[str, Any]) -> list[str]:
    first = steps_of(models.get("clinical"))[0]
    return list(first.columns) if isinstance(first, KeepColumns) else []


def _score(
    fit: Refit,
    X: pd.DataFrame,
    plan: Plan,
    split: tuple[np.ndarray, np.ndarray] | None,
    covariates: list[str],
) -> Iterator[_Entry]:
    everyone, grid = np.arange(len(X)), np.arange(len(plan.times))
    train, test = split or (everyone, everyone)
    times, order = np.unique(np.append(plan.times, plan.horizon), return_inverse=True)
    design = Design(plan.y, plan.groups, train) if designs_of(plan.y) else None
    risk, predicted = fit.predict(X, times if plan.survival else None, design)
    probability, at_horizon = predicted[:, order[:-1]], predicted[:, order[-1]]
    status = plan.status

    def measure(rows: np.ndarray) -> tuple[list[float], np.ndarray, np.ndarray]:
        auc = metrics.auc_curve(status.take(rows), risk[rows])
        brier = metrics.brier_curve(status.take(rows), probability[rows])
        ranking = (metrics.concordance if plan.survival else metrics.auc_pr)(plan.outcome[rows], risk[rows])
        return [metrics.mean_auc(auc), ranking, metrics.integrate(brier, plan.times)], auc, brier

    scores, auc, brier = measure(test)
    yield from ((name, score, -1, "") for name, score in zip(plan.measures, scores, strict=True))
    if plan.survival:
        yield from (("auc_t", auc, grid, ""), ("brier_t", brier, grid, ""))
    if split is None:
        yield "no_information_t", metrics.no_information_curve(status, probability), grid, ""
    elif plan.scheme == "bootstrap":
        for name, own, cohort in zip(plan.measures, measure(train)[0], measure(everyone)[0], strict=True):
            yield f"{name}_optimism", own - cohort, -1, ""
    elif plan.scheme == "study":  # every model gets the same draws, so that differences are paired
        draws = test[plan.draws(len(test))]
        for name, drawn in zip(
            plan.measures, np.transpose([measure(rows)[0] for rows in draws]), strict=True
        ):
            yield f"{name}_draw", drawn, np.arange(len(draws)), ""

    genes = fit.signature()
    genes = genes[~genes.index.isin(covariates)]
    yield "n_genes", len(genes), -1, ""
    yield "coef", genes.to_numpy(), -1, [str(gene) for gene in genes.index]
    centred = risk - risk[train].mean()
    yield "cut", np.median(centred[train]), -1, ""
    yield "risk", centred[test], test, ""
    yield "probability", at_horizon[test], test, ""


def _rows(entries: Mapping[str, list[_Entry]], resample: int) -> pd.DataFrame:
    blocks = [
        np.broadcast_arrays(
            np.array([model], object), np.array(measure, object), at, np.array(name, object), value
        )
        for model, found in entries.items()
        for measure, value, at, name in found
    ]
    model, measure, at, name, value = (np.concatenate(column) for column in zip(*blocks, strict=True))
    columns = {"method": model, "measure": measure, "at": at, "name": name, "value": value.astype(float)}
    return pd.DataFrame({"resample": resample, **columns})
