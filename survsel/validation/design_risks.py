"""Absolute risks within a resample, under strata, delayed entry or competing events."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from survsel.checks.outcome import unpack
from survsel.checks.studies import across_studies
from survsel.methods.base import SurvivalModel
from survsel.methods.strata import fit_strata, incidence
from survsel.validation.baselines import NullModel


class Design(NamedTuple):
    """Everyone's outcome and study, and the rows that a model was fitted on."""

    y: np.ndarray
    study: np.ndarray | None
    train: np.ndarray


def incidence_under(design: Design, model: Any, X: Any, times: np.ndarray) -> np.ndarray | None:
    """Everyone's chance of the event by each time; None if the model has no curves.

    A stratum that training lacked, such as a left-out study, gets the baseline of the other studies
    together. A curve stays level after its stratum's follow-up ends.
    """
    if not hasattr(model, "predict_incidence"):
        return None
    is_ours = isinstance(model, SurvivalModel | NullModel)
    risks, waiting = np.full((len(design.y), len(times)), np.nan), np.ones(len(design.y), bool)
    for y in _ever_fewer_strata(design) if is_ours else [design.y]:
        labels = unpack(y).stratum
        rows = waiting if labels is None else waiting & np.isin(labels, labels[design.train])
        if rows.any():
            strata = None if labels is None else labels[rows]
            if isinstance(model, SurvivalModel):
                risks[rows] = _from_baselines(model, X, y, design, rows, times)
            else:
                fitted = NullModel().fit(None, y[design.train]) if is_ours else model
                risks[rows] = fitted.predict_incidence(X[rows], times, strata)
        waiting = waiting & ~rows
    return risks


def _ever_fewer_strata(design: Design) -> Iterator[np.ndarray]:
    yield design.y
    if design.study is not None:
        yield across_studies(design.y, design.study)
    yield unpack(design.y)._replace(stratum=None).pack()


def _from_baselines(
    model: SurvivalModel, X: Any, y: np.ndarray, design: Design, rows: np.ndarray, times: np.ndarray
) -> np.ndarray:
    (score, other), fitted, train = model._scores(X, None), model.strata_, design.train
    if y is not design.y:
        kind = type(next(iter(fitted.values())).baseline)
        fitted = fit_strata(kind, unpack(y[train]), score[train], other[train])
    level = {label: stratum._replace(follow_up=np.inf) for label, stratum in fitted.items()}
    return incidence(level, score[rows], times, unpack(y[rows]).stratum, other[rows])
