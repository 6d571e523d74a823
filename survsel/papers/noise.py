"""The control on pure noise, in the chapter on Hamidi et al. (2014)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

import survsel as ss
from survsel.papers.store import Tables
from survsel.validation.steps import KeepColumns


class FirstGenes(BaseEstimator):
    """A Pipeline step that keeps the first `size` genes to enter the additive Lasso."""

    def __init__(self, size: int) -> None:
        self.size = size

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        path = ss.AdditiveHazards().path(X, y)
        self.genes_ = list(X.columns[order_of_entry(path.coef)[: self.size]])
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X[self.genes_]

    def fit_transform(self, X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
        return self.fit(X, y).transform(X)


def order_of_entry(coef: np.ndarray) -> np.ndarray:
    """The genes of a path, earliest first; of those that enter together, the largest first."""
    genes = np.flatnonzero(coef.any(axis=0))
    step = (coef[:, genes] != 0).argmax(axis=0)
    return genes[np.lexsort((-np.abs(coef[step, genes]), step))]


def noise_outcome(n: int, n_events: int, median_time: float) -> np.ndarray:
    """Exponential times, of which a random `n_events` end in the event."""
    rng = np.random.default_rng(0)
    return ss.surv(rng.exponential(median_time / np.log(2), n), rng.permutation(n) < n_events)


def validate_on_noise(
    replicate: int,
    y: np.ndarray,
    n_genes: int,
    sizes: Sequence[int],
) -> Tables:
    """Both protocols, on fresh genes that have nothing to do with the outcome."""
    rng = np.random.default_rng([1, replicate])
    X = pd.DataFrame(rng.standard_normal((len(y), n_genes))).add_prefix("g")
    refit, lasso = ss.AdditiveHazards(lam=0), ss.AdditiveHazards()
    ranked = FirstGenes(max(sizes)).fit(X, y).genes_
    tuned = list(lasso.fit(X, y).signature_.index)
    models = {
        "Tuned, select once": make_pipeline(KeepColumns(tuned), refit),
        "Tuned, nested": lasso,
    }
    for size in sizes:
        chosen = KeepColumns(ranked[:size])
        models[f"{size}, select once"] = make_pipeline(chosen, refit)
        models[f"{size}, nested"] = make_pipeline(FirstGenes(size), refit)

    options: dict[str, Any] = {"random_state": replicate, "n_jobs": 1}
    split = ss.validate(models, X, y, scheme="split", repeats=1, **options)
    subsamples = ss.validate(models, X, y, scheme="subsample", repeats=3, **options)
    errors = subsamples.estimates.query("measure == 'brier'").set_index("model")
    scores = split.summary[["auc", "n_genes"]].assign(error=errors[".632+"])
    curves = split.curves[["model", "time", "auc"]]
    p_values = refit.fit(X[ranked[:5]], y).p_values_  # the paper tests five genes
    return {
        "scores": scores.rename_axis("method").reset_index(),
        "curves": curves.rename(columns={"model": "method"}),
        "tests": pd.DataFrame({"method": "5, select once", "p_value": p_values}),
    }
