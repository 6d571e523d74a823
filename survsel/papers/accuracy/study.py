"""One training set of one cohort, with every model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, train_test_split

import survsel as ss
from survsel.validation.metrics import brier_curve, concordance, integrate, status_at

FOLDS = 5


class Patients(NamedTuple):
    """What the models see of a cohort. Its notes and other columns stay out of the stored results' key."""

    genes: pd.DataFrame
    covariates: pd.DataFrame
    y: np.ndarray

    @classmethod
    def of(cls, cohort: ss.Cohort) -> Self:
        return cls(cohort.X[cohort.genes], cohort.X[cohort.covariates], cohort.y)


type Cohorts = Mapping[str, Patients]
type Models = Mapping[str, Any]
type Split = tuple[np.ndarray, np.ndarray]


def time_grid(y: np.ndarray) -> np.ndarray:
    """20 times, from the 10th to the 80th percentile of the event times."""
    first, last = np.quantile(y["time"][y["event"]], [0.1, 0.8])
    return np.linspace(first, last, 20)


def scores(
    models: Models,
    X: pd.DataFrame,
    y: np.ndarray,
    split: Split,
) -> Iterator[dict]:
    """Tune and fit on the training patients; score on the others."""
    train, test = split
    imputer = ss.MeanImputer().fit(X.iloc[train])
    X = pd.DataFrame(imputer.transform(X), columns=X.columns)
    times = time_grid(y)
    status = status_at(y, times).take(test)
    for name, model in models.items():
        fitted = clone(model).fit(X.iloc[train], y[train])
        risk = fitted.predict(X.iloc[test])
        survival = fitted.predict_survival(X.iloc[test], times)
        yield {
            "method": name,
            "concordance": concordance(y[test], risk),
            "brier": integrate(brier_curve(status, 1 - survival), times),
            "genes": len(fitted.signature_),
        }


def outer_fold(replicate: int, cohorts: Cohorts) -> tuple[str, Split]:
    """The replicates go through the cohorts, then the folds, then the repeats."""
    resample, turn = divmod(replicate, len(cohorts))
    repeat, fold = divmod(resample, FOLDS)
    name = list(cohorts)[turn]
    event = cohorts[name].y["event"]
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=repeat)
    return name, list(splitter.split(event, event))[fold]


def genes_alone(replicate: int, cohorts: Cohorts, models: Models) -> pd.DataFrame:
    name, split = outer_fold(replicate, cohorts)
    X, _, y = cohorts[name]
    drawn = X.sample(20, axis="columns", random_state=replicate)
    baseline = {"Random genes": ss.PenalizedCox(ss.Ridge())}
    rows = [*scores(models, X, y, split), *scores(baseline, drawn, y, split)]
    return pd.DataFrame(rows).assign(cohort=name)


def with_covariates(replicate: int, cohorts: Cohorts, models: Models) -> pd.DataFrame:
    name, split = outer_fold(replicate, cohorts)
    genes, covariates, y = cohorts[name]
    X, kept = covariates.join(genes), list(covariates)
    adjusted = {key: clone(model).set_params(unpenalized=kept) for key, model in models.items()}
    baseline = {"Clinical": ss.PenalizedCox(unpenalized=kept)}
    rows = [*scores(baseline, covariates, y, split), *scores(adjusted, X, y, split)]
    return pd.DataFrame(rows).assign(cohort=name)


def learning(replicate: int, cohorts: Cohorts, models: Models, sizes: Sequence[int]) -> pd.DataFrame:
    """Training sets of each size, all tested on the same fifth of the patients."""
    name, (train, test) = outer_fold(replicate, cohorts)
    X, _, y = cohorts[name]
    rows = []
    for size in (size for size in sizes if size < len(train) - 1):
        part, _ = train_test_split(train, train_size=size, stratify=y["event"][train], random_state=replicate)
        rows += [row | {"patients": size} for row in scores(models, X, y, (part, test))]
    return pd.DataFrame(rows).assign(cohort=name)
