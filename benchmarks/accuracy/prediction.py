"""Nested cross-validation on real cohorts: every model on the same folds, with errors between cohorts."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone

import survsel as ss
from benchmarks.accuracy.cohorts import KEPT_ASIDE, data_folder, folds, load
from survsel.papers.accuracy.peers import Coxnet, Forest
from survsel.papers.accuracy.study import time_grid
from survsel.validation.metrics import auc, brier_curve, concordance, integrate, status_at

PEERS_FOLDER = Path("data/results/local/accuracy")  # the peers are slow, and do not change with our code
MAQC = "MAQC-II"


class Prediction(NamedTuple):
    """For one test fold."""

    risk: np.ndarray
    survival: np.ndarray  # at `time_grid`; for two classes, the chance of class 0
    n_genes: int


Predictions = dict[str, list[Prediction]]


def genes_alone(names: list[str]) -> None:
    scores = _over_cohorts(_genes_alone, names)
    _show(scores)
    for peer in ("Coxnet, at most 20 genes", "Coxnet", "CoxBoost", "Random survival forest"):
        gains = scores.loc["Panel", "score"] - scores.loc[peer, "score"]
        print(f"Panel less {peer}: {mean_and_error(gains)}, ahead in {(gains > 0).sum()} of {len(gains)}")
    print("\n", scores["score"].unstack("model")[["Lasso", "Panel", "Dense"]].round(3).to_string())


def with_covariates(names: list[str]) -> None:
    for shuffled in (False, True):
        print("Genes shuffled between patients:" if shuffled else "Real genes:")
        scores = _over_cohorts(_with_covariates, names, shuffled)
        _show(scores)
        gains = scores.loc["Panel", "score"] - scores.loc["Covariates alone", "score"]
        print(f"Panel less the covariates alone: {mean_and_error(gains)}, worst {gains.min():+.3f}\n")


def binary(names: list[str]) -> None:
    has_maqc = (data_folder() / "cohorts" / "breast").is_dir()
    scores = _over_cohorts(_binary, [*names, MAQC] if has_maqc else names)
    _show(scores)
    if has_maqc:
        print(MAQC, scores["score"].xs(MAQC, level="cohort").round(3).to_dict())


def mean_and_error(values: pd.Series) -> str:
    return f"{values.mean():+.3f} ({values.sem():.3f})"


def _genes_alone(name: str) -> pd.DataFrame:
    genes, _, y = load(name)
    models = {
        "Lasso": ss.PenalizedCox(),
        "Panel": ss.CoxPanel(),
        "Dense": ss.CoxPanel(None),
        "Ridge": ss.PenalizedCox(ss.Ridge()),
        "CoxBoost": ss.CoxBoost(),
    }
    X = genes.to_numpy()
    return _score(_cross_validate(models, X, y) | _random_genes(X, y) | _peers(name, X, y), y)


def _random_genes(X: np.ndarray, y: np.ndarray) -> Predictions:
    rng, predictions = np.random.default_rng(0), []
    for train, test in folds(y["event"]):
        drawn = X[:, rng.choice(X.shape[1], 20, replace=False)]
        model = ss.PenalizedCox(ss.Ridge()).fit(drawn[train], y[train])
        predictions.append(_predict(model, drawn[test], y, 20))
    return {"Ridge on 20 random genes": predictions}


def _with_covariates(name: str, shuffled: bool) -> pd.DataFrame:
    genes, covariates, y = load(name)
    if covariates.empty:
        return pd.DataFrame()
    rows = np.random.default_rng(0).permutation(len(y)) if shuffled else np.arange(len(y))
    kept = list(range(covariates.shape[1]))
    models = {
        "Lasso": ss.PenalizedCox(unpenalized=kept),
        "Panel": ss.CoxPanel(unpenalized=kept),
        "Dense": ss.CoxPanel(None, unpenalized=kept),
    }
    found = _cross_validate(models, np.hstack([covariates, genes.iloc[rows]]), y)
    clinical = {"Covariates alone": ss.PenalizedCox(unpenalized=kept)}
    return _score(found | _cross_validate(clinical, covariates.to_numpy(), y), y)


def _binary(name: str) -> pd.DataFrame:
    """Response in MAQC-II; elsewhere the status at the median event time, less those censored before it."""
    if name == MAQC:
        folder = data_folder() / "cohorts" / "breast"
        cohort = ss.read_cohort(folder / "expression.csv.gz", folder / "clinical.csv", response="response")
        X, y = cohort.X.to_numpy(), np.asarray(cohort.y) > 0
    else:
        genes, _, outcome = load(name)
        is_early = outcome["time"] <= np.median(outcome["time"][outcome["event"]])
        known = outcome["event"] | ~is_early
        X, y = genes.to_numpy()[known], is_early[known]
    models = {"Lasso": ss.PenalizedLogistic(), "Panel": ss.LogisticPanel(), "Dense": ss.LogisticPanel(None)}
    return _score(_cross_validate(models, X, y), y)


def _peers(name: str, X: np.ndarray, y: np.ndarray) -> Predictions:
    file = PEERS_FOLDER / f"{name}.pickle"
    if not file.exists():
        found: Predictions = {"Coxnet": [], "Coxnet, at most 20 genes": [], "Random survival forest": []}
        for train, test in folds(y["event"]):
            coxnet, forest = Coxnet().fit(X[train], y[train]), Forest().fit(X[train], y[train])
            found["Coxnet"].append(_predict(coxnet, X[test], y, len(coxnet.signature_)))
            coxnet.limit(20)
            found["Coxnet, at most 20 genes"].append(_predict(coxnet, X[test], y, len(coxnet.signature_)))
            found["Random survival forest"].append(_predict(forest, X[test], y, X.shape[1]))
        PEERS_FOLDER.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(found))
    return pickle.loads(file.read_bytes())


def _cross_validate(models: dict[str, Any], X: np.ndarray, y: np.ndarray) -> Predictions:
    found: Predictions = {name: [] for name in models}
    for train, test in folds(_event(y)):
        for name, model in models.items():
            fitted = clone(model).fit(X[train], y[train])
            found[name].append(_predict(fitted, X[test], y, len(fitted.signature_)))
    return found


def _predict(model: Any, X: np.ndarray, y: np.ndarray, n_genes: Any) -> Prediction:
    if not y.dtype.names:
        return Prediction(model.decision_function(X), model.predict_proba(X)[:, :1], n_genes)
    return Prediction(model.predict(X), model.predict_survival(X, time_grid(y)), n_genes)


def _score(found: Predictions, y: np.ndarray) -> pd.DataFrame:
    """Means over the folds, and the slope of the outcome on all the out-of-fold scores."""
    is_survival, tests = bool(y.dtype.names), [test for _, test in folds(_event(y))]
    times = time_grid(y) if is_survival else np.zeros(1)
    measure, regression = (concordance, ss.PenalizedCox) if is_survival else (auc, ss.PenalizedLogistic)
    status, rows = status_at(y, times), {}
    for model, predictions in found.items():
        risks, survivals, sizes = zip(*predictions, strict=True)
        curves = [brier_curve(status.take(test), 1 - s) for test, s in zip(tests, survivals, strict=True)]
        slope = regression(lam=0).fit(np.concatenate(risks)[:, None], y[np.concatenate(tests)]).coef_[0]
        rows[model] = {
            "score": np.mean([measure(y[test], risk) for test, risk in zip(tests, risks, strict=True)]),
            "brier": integrate(np.mean(curves, axis=0), times),
            "slope": np.nan if "forest" in model else slope,  # its score is not a log hazard
            "genes": np.mean(sizes),
            "empty": np.mean(np.equal(sizes, 0)),
        }
    return pd.DataFrame(rows).T


def _event(y: np.ndarray) -> np.ndarray:
    return y["event"] if y.dtype.names else y


def _over_cohorts(study: Callable[..., pd.DataFrame], names: list[str], *settings: Any) -> pd.DataFrame:
    tables = Parallel()(delayed(study)(name, *settings) for name in names)
    return pd.concat(tables, keys=names, names=["cohort", "model"]).swaplevel()


def _show(scores: pd.DataFrame) -> None:
    """A row per model. Gains are over the Lasso, with standard errors between cohorts."""
    lasso, rows = scores.loc["Lasso"], {}
    for model in scores.index.unique("model"):
        own = scores.loc[model]
        gains, aside = own["score"] - lasso["score"], own.index.isin(KEPT_ASIDE)
        rows[model] = {
            "score": f"{own['score'].mean():.3f}",
            f"gain, all {len(own)}": mean_and_error(gains),
            f"development, {(~aside).sum()}": mean_and_error(gains[~aside]),
            f"kept aside, {aside.sum()}": mean_and_error(gains[aside]),
            "Brier less Lasso's": "{:+.4f} ({:.4f})".format(
                *(own["brier"] - lasso["brier"]).agg(["mean", "sem"])
            ),
            "median slope": f"{own['slope'].median():.2f}",
            "slope, kept aside": f"{own['slope'][aside].median():.2f}",
            "genes": f"{own['genes'].mean():.0f}",
            "empty": f"{own['empty'].mean():.0%}",
        }
    print(pd.DataFrame(rows).T.to_string(), flush=True)
