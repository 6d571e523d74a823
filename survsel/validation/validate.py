"""Validate models by redoing all that they learn inside every resample."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from rich.console import Console
from rich.progress import track

from survsel.checks.inputs import check_same_order
from survsel.errors import RefusalError
from survsel.validation.baselines import with_baselines
from survsel.validation.copies import refuse_copies
from survsel.validation.evaluate import evaluate_apparent, evaluate_resample
from survsel.validation.plan import Plan, plan_resamples
from survsel.validation.result import Validation
from survsel.validation.steps import as_table
from survsel.validation.store.resamples import check_store, stored_rows
from survsel.validation.workers import affordable_workers, run_tasks
from survsel.wording import some


def validate(
    models: Any,
    X: Any,
    y: Any,
    *,
    scheme: str = "cv",
    folds: int = 5,
    repeats: int | None = None,
    test_fraction: float = 0.2,
    splits: Iterable[tuple[ArrayLike, ArrayLike]] | None = None,
    groups: ArrayLike | None = None,
    times: ArrayLike | None = None,
    horizon: float | None = None,
    covariates: Sequence[str | int] | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
    store: str | PathLike[str] | None = None,
) -> Validation:
    """Estimate how well models predict for new patients, beside the null and clinical-only models.

    Imputation, scaling, screening and tuning are redone in each resample, provided that they are steps of
    the model. All models get the same resamples.

    Parameters
    ----------
    models : dict of name to scikit-learn estimator or Pipeline, or one such model
    X : array or DataFrame of shape (n, p)
    y : array of shape (n,)
        A survival outcome, or two classes, of which the second in sorted order is positive.
    scheme : {"cv", "split", "subsample", "bootstrap", "study"}
        Stratified folds; stratified splits; 63.2% without replacement; n with replacement; one of
        the `groups` left out at a time.
    folds : int
        For ``"cv"``.
    repeats : int, optional
        By default 10 for ``"cv"`` and 100 otherwise.
    test_fraction : float
        For ``"split"``.
    splits : list of (train, test) row numbers, optional
        Used in place of random resamples; `scheme` then says which kind they are.
    groups : array of shape (n,), optional
        Each patient's study, for ``"study"``. Intervals then come from the spread between studies.
    times : array, optional
        The grid of AUC(t) and Brier(t). By default 40 times that span most of the events.
    horizon : float, optional
        The time at which calibration is judged. By default near the middle of the grid.
    covariates : list of column names, optional
        The clinical-only model's columns. By default those in the models' `unpenalized` or `keep`.
    random_state : int or None
        Also seeds any step whose own `random_state` is None.
    n_jobs : int
        The most workers to use; fewer if memory is short. The result does not depend on it.
    progress : bool
        Whether to show a progress bar when on a terminal.
    store : path, optional
        A folder that keeps each resample as it finishes. The same call then resumes, or reuses the results
        after recomputing two resamples as a check. Other data, models or settings are stored beside them.

    Returns
    -------
    Validation
    """
    if store is not None:
        check_store(store, random_state)
    check_same_order(X, y=y, groups=groups)
    plan = plan_resamples(
        y,
        scheme=scheme,
        folds=folds,
        repeats=repeats,
        test_fraction=test_fraction,
        splits=splits,
        groups=groups,
        times=times,
        horizon=horizon,
        random_state=random_state,
    )
    table = _in_one_block(as_table(X))
    if len(twice := table.columns[table.columns.duplicated()].unique()):
        raise RefusalError(f"More than one column is named {some(twice)}. Give each its own name.")
    models = with_baselines(models, table, y, covariates)
    # First, so that bad input is refused at once and is not counted as failed resamples.
    apparent, fitted = evaluate_apparent(models, table if isinstance(X, pd.DataFrame) else table.values, plan)
    if splits is None:
        refuse_copies(table, plan.outcome)

    workers = affordable_workers(n_jobs, 8 * table.size)
    if store is None:
        rows = _computed_rows(models, table, plan, min(workers, len(plan)), progress)
    else:
        rows = stored_rows(store, models, table, plan, workers, progress)
    validation = Validation(plan, pd.concat([apparent, rows], ignore_index=True), fitted)
    _report_problems(validation)
    return validation


def _computed_rows(models: Any, X: pd.DataFrame, plan: Plan, workers: int, progress: bool) -> pd.DataFrame:
    finished = run_tasks(_evaluate_batch, (models, X, plan), list(_batches(len(plan), workers)), workers)
    results: Iterable[tuple[int, pd.DataFrame]] = (
        pair for batch, tables in finished for pair in zip(batch, tables, strict=True)
    )
    console = Console(stderr=True)
    if progress and console.is_terminal:
        results = track(results, "Validating", total=len(plan), console=console, transient=True)
    by_resample = dict(results)
    return pd.concat(by_resample[resample] for resample in range(len(plan)))


def _batches(resamples: int, workers: int) -> Iterator[range]:
    """Large at first, since each is sent the whole plan; single at the end, so that no worker waits."""
    start = 0
    while start < resamples:
        size = 1 if workers == 1 else max(1, (resamples - start) // (3 * workers))
        yield range(start, start + size)
        start += size


def _evaluate_batch(job: tuple[Any, pd.DataFrame, Plan], batch: range) -> list[pd.DataFrame]:
    models, X, plan = job
    # Once it has freed a block this large, glibc keeps each fit's memory for the next, sparing page faults.
    np.empty(30_000_000, np.uint8)
    return [evaluate_resample(models, X, plan, resample) for resample in batch]


def _in_one_block(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers as one float array, which is quick to slice and which joblib shares; copied only if need be."""
    kinds = set(table.dtypes)
    if not all(pd.api.types.is_numeric_dtype(kind) for kind in kinds):
        return table
    values = table.to_numpy("float32" if set(map(str, kinds)) == {"float32"} else float)
    return pd.DataFrame(values, table.index, table.columns, copy=False)


def _report_problems(validation: Validation) -> None:
    for kind, found in validation.problems.groupby("kind"):
        number, total = found["resample"].nunique(), len(validation.plan)
        first = f"The first, from {found['message'].iloc[0]}"
        if kind == "failed" and number == total:
            raise RefusalError(f"The fit failed in every resample. {first}")
        what = "failed and are left out for every model" if kind == "failed" else "gave warnings"
        warnings.warn(f"{number} of {total} resamples {what} (see .problems). {first}", stacklevel=3)
