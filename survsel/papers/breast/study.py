"""The models, and what one bootstrap sample or one outer fold computes in every analysis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from survsel.methods.imputation import MeanImputer
from survsel.methods.logistic import PenalizedLogistic
from survsel.papers.store import Tables
from survsel.solver.penalties import Lasso, Mub
from survsel.validation.baselines import with_baselines
from survsel.validation.evaluate import evaluate_resample
from survsel.validation.plan import Plan, plan_resamples

METHODS = MUB, LASSO = "MUB", "LASSO"
PROTOCOLS = ONCE, NESTED, DOUBLE_LOOP = "Tune once", "Nested", "Double loop"
POOLED, BASELINE = "Pooled", "Subtype only"
FOLDS = 3
_PREDICTIONS = ["risk", "probability", "cut"]

Tuned = Mapping[str, tuple[float, float]]  # each method's lambda and shape


def models(X: pd.DataFrame, *, lams: np.ndarray | None = None, tuned: Tuned | None = None) -> dict[str, Any]:
    """Both methods, which tune themselves on their own grid or on `lams`, or else keep `tuned` values."""
    penalties = {MUB: Mub(tuned[MUB][1]) if tuned else Mub(), LASSO: Lasso()}
    found = {
        name: PenalizedLogistic(penalty, lam=tuned[name][0] if tuned else lams, n_lams=30, cv=FOLDS)
        for name, penalty in penalties.items()
    }
    gaps = np.isnan(X.to_numpy().sum())
    return {name: make_pipeline(MeanImputer(), model) if gaps else model for name, model in found.items()}


def patients(X: pd.DataFrame, y: np.ndarray, members: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """One analysis's part of the cohort."""
    return (X, y) if members.all() else (X[members], y[members])


def plan(y: np.ndarray, protocol: str, resamples: int) -> Plan:
    """The protocol's first `resamples`. Tuning once and nested tuning share their bootstrap samples."""
    if protocol == DOUBLE_LOOP:
        return plan_resamples(y, scheme="cv", folds=FOLDS, repeats=-(-resamples // FOLDS))
    return plan_resamples(y, scheme="bootstrap", repeats=resamples)


def bootstrap(
    replicate: int,
    X: pd.DataFrame,
    y: np.ndarray,
    members: Mapping[str, np.ndarray],
    tuned: Mapping[str, Tuned],
) -> Tables:
    """One bootstrap sample of each analysis, fitted at the values `tuned` on everyone and tuned afresh."""
    parts = []
    for analysis, chosen in members.items():
        genes, outcome = patients(X, y, chosen)
        samples = plan(outcome, NESTED, replicate + 1)
        for protocol, values in ((ONCE, tuned[analysis]), (NESTED, None)):
            rows = evaluate_resample(models(genes, tuned=values), genes, samples, replicate)
            parts.append(rows.assign(analysis=analysis, protocol=protocol))
    rows = pd.concat(parts)
    # Apart, because the spot check's tolerance follows a column's largest value.
    genes = rows["measure"].isin(["n_genes", "coef"])
    return {"scores": rows[~genes & ~rows["measure"].isin(_PREDICTIONS)], "genes": rows[genes]}


def double_loop(
    replicate: int, X: pd.DataFrame, y: np.ndarray, members: Mapping[str, np.ndarray], subtypes: np.ndarray
) -> Tables:
    """One outer fold of each analysis, with the baselines. `subtypes` holds flags, of shape (n, k)."""
    parts = []
    for analysis, chosen in members.items():
        genes, outcome = patients(X, y, chosen)
        folds = plan(outcome, DOUBLE_LOOP, replicate + 1)
        found = [evaluate_resample(with_baselines(models(genes), genes, outcome), genes, folds, replicate)]
        if analysis == POOLED and subtypes.size:
            # On flags, a full tree predicts each subtype's share of events, however few patients it has.
            found.append(evaluate_resample({BASELINE: DecisionTreeClassifier()}, subtypes, folds, replicate))
        parts.append(pd.concat(found).assign(analysis=analysis, protocol=DOUBLE_LOOP))
    rows = pd.concat(parts).query("measure != 'coef'")
    genes, predictions = rows["measure"] == "n_genes", rows["measure"].isin(_PREDICTIONS)
    return {"scores": rows[~genes & ~predictions], "genes": rows[genes], "predictions": rows[predictions]}
