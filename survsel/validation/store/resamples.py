"""A validation's resamples as a stored study, for ``validate(store=)``."""

from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from survsel.checks.outcome import unpack
from survsel.errors import RefusalError
from survsel.validation.evaluate import evaluate_resample
from survsel.validation.plan import Plan
from survsel.validation.store.fingerprints import data_fingerprint
from survsel.validation.store.folder import Store
from survsel.validation.store.study import Study, Tables

# The spot check's tolerance follows a table's largest value, so each kind of number has its own table.
# Every other measure is a score.
_MEASURES_OF_TABLE = {
    "curves": ["auc_t", "brier_t"],
    "genes": ["n_genes", "coef"],
    "predictions": ["risk", "probability", "cut"],
    "problems": ["warning", "failed"],
}


class _Resamples(Study):
    @cached_property
    def key(self) -> str:
        """Also tells apart times that are tied from those that differ only in their last digits."""
        time = unpack(self.inputs["plan"].outcome).time
        return data_fingerprint([self.inputs, np.unique(time, return_inverse=True)[1]])


def check_store(folder: str | PathLike[str], random_state: int | None) -> None:
    """Refuse a store that cannot work, before anything is fitted."""
    if random_state is None:
        raise RefusalError("A store can reuse only the same resamples. Give random_state a number.")
    if Path(folder).exists() and not Path(folder).is_dir():
        raise RefusalError(f"{folder} is a file. store= names a folder.")


def stored_rows(
    folder: str | PathLike[str],
    models: Mapping[str, Any],
    X: pd.DataFrame,
    plan: Plan,
    workers: int,
    progress: bool,
) -> pd.DataFrame:
    """The rows of all of the plan's resamples. Those that `folder` lacks are computed and added to it."""
    inputs = {"models": {name: clone(model) for name, model in models.items()}, "X": X, "plan": plan}
    # The wording of a warning differs between library versions, and says nothing about the numbers.
    study = _Resamples(
        "validation", _resample_tables, len(plan), inputs, default=True, unchecked=["problems"]
    )
    advice = f"The code has changed since. Name another store, or remove {folder} to compute them again."
    tables = Store(Path(folder), advice, progress).load(study, n_jobs=workers)
    rows = pd.concat(table for table in tables.values() if len(table))
    return rows.rename(columns={"replicate": "resample"}).sort_values("resample", kind="stable")


def _resample_tables(resample: int, models: Mapping[str, Any], X: pd.DataFrame, plan: Plan) -> Tables:
    rows = evaluate_resample(models, X, plan, resample).drop(columns="resample")
    tables = {name: rows[rows["measure"].isin(measures)] for name, measures in _MEASURES_OF_TABLE.items()}
    return {"scores": rows.drop(pd.concat(tables.values()).index), **tables}
