"""One outer fold of one cohort, with every survival method."""

import time
from collections.abc import Mapping

import numpy as np
import pandas as pd

from survsel.methods.catalog import make_method, method_names
from survsel.validation.baselines import with_baselines
from survsel.validation.evaluate import evaluate_resample
from survsel.validation.plan import Plan, plan_resamples

COHORTS = ("gse4335", "gse3143", "gse1992", "DBCD", "chop")
FOLDS, REPEATS = 5, 4
METHODS = [name for name in method_names(survival=True) if not name.endswith(("ridge", "panel"))]


def plan(y: np.ndarray) -> Plan:
    return plan_resamples(y, scheme="cv", folds=FOLDS, repeats=REPEATS)


def outer_fold(
    replicate: int, cohorts: Mapping[str, tuple[np.ndarray, np.ndarray]]
) -> dict[str, pd.DataFrame]:
    """Each method's scores, genes and processor time. The replicates take the cohorts in turn."""
    resample, turn = divmod(replicate, len(cohorts))
    cohort, (X, y) = list(cohorts.items())[turn]
    models = with_baselines({name: make_method(name) for name in METHODS}, X, y)
    folds, parts = plan(y), []
    for name, model in models.items():
        start = time.process_time()
        rows = evaluate_resample({name: model}, X, folds, resample)
        parts.append(rows.assign(cohort=cohort, seconds=time.process_time() - start))
    rows = pd.concat(parts)
    return {
        "scores": rows[rows["measure"].isin([*folds.measures, "n_genes", "failed"])],
        "genes": rows.loc[rows["measure"] == "coef", ["cohort", "method", "resample", "name"]],
    }
