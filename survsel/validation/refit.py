"""Fit a model afresh on some rows, and read predictions and genes from it.

Pipelines are run step by step here. That lets names reach the steps that need them without the cost of
scikit-learn's per-column checks in those that do not, frees each intermediate matrix as soon as it has
been used, and turns a screen that passes nothing into the null model.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from survsel.methods.imputation import MeanImputer
from survsel.validation.baselines import NullModel, steps_of
from survsel.validation.metrics import survival_at
from survsel.validation.steps import KeepColumns, default_names

_POSITIONAL = tuple(
    f"sklearn.{module}"
    for module in ("impute", "preprocessing", "feature_selection", "linear_model", "decomp")
)


class Refit:
    """`model`, fitted in place on `rows` of `X`.

    With ``named=True`` every step sees names, so that `model` can be used on a DataFrame afterwards.
    """

    def __init__(self, model: Any, X: pd.DataFrame, y: np.ndarray, rows: np.ndarray, *, named: bool) -> None:
        self.model, self.named = model, named
        *self.transformers, self.final = steps_of(model)
        if self.transformers and isinstance(self.transformers[0], KeepColumns):
            X = self.transformers[0].transform(X)  # before the rows are copied
        data, self.names = _take(X, rows), [X.columns]
        for step in self.transformers:
            own = isinstance(data, np.ndarray) and data.flags.forc and data.flags.writeable
            if own and isinstance(step, MeanImputer):
                data = step.fit_in_place(data, self.names[-1])
            else:
                data = step.fit_transform(self._input(step, data, self.names[-1]), y[rows])
            self.names.append(_names_out(step, data, self.names[-1]))
            if not data.shape[1]:
                self.transformers, self.final = [], NullModel()
                self.model = make_pipeline(KeepColumns([]), self.final)
                break
        self.final.fit(self._input(self.final, data, self.names[-1]), y[rows])

    def predict(self, X: pd.DataFrame, times: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Risk scores (n,), and event probabilities (n, n_times), which are NaN if the model has none."""
        data = X.copy(deep=any(getattr(step, "copy", True) is False for step in self.transformers))
        for step, names in zip(self.transformers, self.names, strict=False):
            data = step.transform(self._input(step, data, names))
        data = self._input(self.final, data, self.names[-1])
        if times is None:
            return _predict_class(self.final, data)
        return _predict_event(self.final, data, times)

    def signature(self) -> pd.Series:
        """The coefficients of the columns that the model uses; NaN for a model without coefficients."""
        (*transformers, final), names = _winner(self.final), self.names[-1]
        for step in transformers:
            names = pd.Index(step.get_feature_names_out(names))
        if hasattr(final, "signature_"):
            return final.signature_
        coef = np.atleast_1d(np.squeeze(getattr(final, "coef_", np.nan)))
        coef = coef[:, -1] if coef.ndim == 2 else coef  # Coxnet predicts with the end of its path
        signature = pd.Series(coef if len(coef) == len(names) else np.nan, names)
        return signature[signature != 0]

    def _input(self, step: Any, data: Any, names: pd.Index) -> Any:
        """`data` with or without names, as `step` needs it; never a copy."""
        positional = type(step).__module__.startswith(_POSITIONAL) and not (
            self.named or isinstance(step, FunctionTransformer) or hasattr(step, "estimator")
        )
        if isinstance(data, pd.DataFrame):
            return data.to_numpy() if positional else data
        if positional or not isinstance(data, np.ndarray):
            return data
        return pd.DataFrame(data, columns=names, copy=False)


def fresh_copy(model: Any, seed: int) -> Any:
    """An unfitted copy in which nothing is left to unseeded chance, and nested Pipelines pass names on."""
    model = clone(model)
    for part in (model, *model.get_params().values()):
        if getattr(part, "random_state", 0) is None:
            part.random_state = seed
        if isinstance(inner := getattr(part, "estimator", None), Pipeline):
            pass_names_on(inner)
    return model


def pass_names_on(model: Any) -> Any:
    """Have each transformer of a Pipeline return a DataFrame, if it can."""
    for step in steps_of(model)[:-1]:
        if hasattr(step, "set_output") and not getattr(step, "sparse_output", False):
            step.set_output(transform="pandas")
    return model


def _winner(final: Any) -> list[Any]:
    """The steps of a search's best estimator, or else the model alone."""
    return steps_of(getattr(final, "best_estimator_", final))


def _take(X: pd.DataFrame, rows: np.ndarray) -> Any:
    """A copy of `rows`: an array in the same memory order, unless `X` holds text."""
    if X.iloc[:0].to_numpy().dtype.kind != "f":
        return X.iloc[rows].copy()
    values = X.to_numpy()
    return values.T.take(rows, axis=1).T if values.flags.f_contiguous else values.take(rows, axis=0)


def _names_out(step: Any, output: Any, names: pd.Index) -> pd.Index:
    if isinstance(output, pd.DataFrame):
        return output.columns
    if isinstance(step, MeanImputer):
        return names
    if hasattr(step, "get_support"):
        return names[step.get_support()]
    if hasattr(step, "get_feature_names_out"):
        return pd.Index(step.get_feature_names_out(names.to_numpy()))
    width = output.shape[1]
    return names if width == len(names) else type(step).__name__ + "_" + default_names(width)


def _predict_class(model: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    if not hasattr(model, "predict_proba"):
        risk = getattr(model, "decision_function", model.predict)(X)
        return np.asarray(risk, dtype=float), np.full((len(risk), 1), np.nan)
    probability = model.predict_proba(X)[:, 1:]
    risk = model.decision_function(X) if hasattr(model, "decision_function") else probability[:, 0]
    return risk, probability


def _predict_event(model: Any, X: Any, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    *transformers, model = _winner(model)
    for step in transformers:
        X = step.transform(X)
    # Some of scikit-survival's models predict a time, so that higher is better.
    risk = model.predict(X) * (1 if getattr(model, "_predict_risk_score", True) else -1)
    if hasattr(model, "predict_survival"):
        return risk, 1 - model.predict_survival(X, times)
    if hasattr(model, "predict_survival_function") and getattr(model, "fit_baseline_model", True):
        curves = model.predict_survival_function(X)
        return risk, 1 - np.array([survival_at(curve.x, curve.y, times) for curve in curves])
    return risk, np.full((len(risk), len(times)), np.nan)
