"""One replicate on the cohort: a fresh tuning partition, a split and a subsample, under both protocols."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline, make_pipeline

from survsel.methods.additive import AdditiveHazards
from survsel.methods.cox import PenalizedCox
from survsel.methods.coxboost import CoxBoost
from survsel.methods.imputation import MeanImputer
from survsel.solver.penalties import Lasso, Scad, Sica
from survsel.validation.baselines import with_baselines
from survsel.validation.evaluate import evaluate_apparent, evaluate_resample
from survsel.validation.plan import plan_resamples
from survsel.validation.steps import KeepColumns

PENALTIES = {"Lasso": Lasso(), "SCAD": Scad(), "SICA": Sica()}
BOOSTING, COMBINED = "CoxBoost", "Clinical + Lasso"
METHODS = [*PENALTIES, BOOSTING]
PROTOCOLS = ONCE, NESTED = "select once", "nested"
SCHEMES = ("split", "subsample")
SCORES = ["auc", "c_index", "brier", "n_genes", "failed", "warning"]
CURVES = ["auc_t", "brier_t", "no_information_t"]


def label(method: object, protocol: str) -> str:
    """A model's name in the stored tables."""
    return f"{method}, {protocol}"


def refit(columns: Sequence[str], family: type = AdditiveHazards) -> Pipeline:
    """The unpenalised model of columns that are already chosen. With none, it validates as the null model."""
    return make_pipeline(KeepColumns(list(columns)), MeanImputer(), family(lam=0))


def run_replicate(
    replicate: int, X: pd.DataFrame, y: np.ndarray, covariates: list[str]
) -> dict[str, pd.DataFrame]:
    """The rows of `evaluate_resample` and `evaluate_apparent`, sorted into tables.

    A fit on everyone serves three ends: the table of genes, the genes that are selected once, and the
    nested protocol's apparent error.
    """
    plans = {scheme: plan_resamples(y, scheme=scheme, repeats=replicate + 1) for scheme in SCHEMES}
    genes = X.drop(columns=covariates)
    of_genes = _tuned(NESTED, replicate, standardize=True)
    of_genes[label(BOOSTING, NESTED)] = make_pipeline(MeanImputer(), CoxBoost(random_state=replicate))
    combined = make_pipeline(MeanImputer(), AdditiveHazards(unpenalized=covariates, random_state=replicate))
    with_clinical = with_baselines({label(COMBINED, NESTED): combined}, X, y)
    with_clinical.setdefault("clinical", with_clinical["null"])  # for a cohort without covariates
    groups = [(of_genes, genes), (with_clinical, X)]

    def on_everyone(models: dict[str, Any], table: pd.DataFrame) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # resamples record theirs
            return evaluate_apparent(models, table, plans["split"])[0]

    tuned = pd.concat(on_everyone(*group) for group in groups)
    chosen = tuned[tuned["measure"] == "coef"]
    once = {}
    for method in [*METHODS, COMBINED]:
        columns = covariates * (method == COMBINED) + [
            *chosen["name"][chosen["method"] == label(method, NESTED)]
        ]
        once[label(method, ONCE)] = refit(columns, PenalizedCox if method == BOOSTING else AdditiveHazards)
    apparent = pd.concat([tuned, on_everyone(once, X)])
    unscaled = on_everyone(_tuned("unscaled", replicate, standardize=False), genes)

    with_clinical |= once  # beside the clinical model, so that covariates are not counted as genes
    rows = pd.concat(
        evaluate_resample(models, table, plan, replicate).assign(scheme=scheme)
        for scheme, plan in plans.items()
        for models, table in groups
    )
    reselected = rows[(rows["scheme"] == "split") & rows["method"].isin(of_genes)]
    selected = pd.concat([pd.concat([chosen, unscaled]).assign(scheme="everyone"), reselected])
    return {
        "scores": _keep(rows, SCORES, "scheme", "name"),
        "curves": _keep(rows, CURVES, "scheme", "at"),
        "genes": _keep(selected, ["coef"], "scheme", "name"),
        "apparent": _keep(apparent, ["auc", "c_index", "brier", *CURVES], "at"),
    }


def _tuned(variant: str, seed: int, *, standardize: bool) -> dict[str, Pipeline]:
    return {
        label(name, variant): make_pipeline(
            MeanImputer(), AdditiveHazards(penalty, standardize=standardize, random_state=seed)
        )
        for name, penalty in PENALTIES.items()
    }


def _keep(rows: pd.DataFrame, measures: list[str], *columns: str) -> pd.DataFrame:
    kept = rows.loc[rows["measure"].isin(measures), ["method", "measure", *columns, "value"]]
    return kept.reset_index(drop=True)
