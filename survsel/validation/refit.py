"""Fit a model afresh on some rows, and read predictions and genes from it.

Pipelines are run step by step here. That lets names reach the steps that need them without the cost of
scikit-learn's per-column checks in those that do not, frees each intermediate matrix as soon as it has
been used, and turns a screen that passes nothing into the null model.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from survsel.methods.imputation import MeanImputer
from survsel.validation.baselines import NullModel
from survsel.validation.design_risks import Design
from survsel.validation.pipelines import steps_of, unwrapped
from survsel.validation.predictions import predict_class, predict_event
from survsel.validation.steps import KeepColumns, default_names

# Steps from these modules use no column names, and checking 20,000 of them costs more than the fit.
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
            is_our_copy = isinstance(data, np.ndarray) and data.flags.forc and data.flags.writeable
            if is_our_copy and isinstance(step, MeanImputer):
                data = step.fit_in_place(data, self.names[-1])
            else:
                data = step.fit_transform(self._input(step, data, self.names[-1]), y[rows])
            self.names.append(_names_out(step, data, self.names[-1]))
            if not data.shape[1]:
                self.transformers, self.final = [], NullModel()
                self.model = make_pipeline(KeepColumns([]), self.final)
                break
        self.final.fit(self._input(self.final, data, self.names[-1]), y[rows])

    def predict(
        self, X: pd.DataFrame, times: np.ndarray | None, design: Design | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Risk scores (n,), and event probabilities (n, n_times), which are NaN if the model has none."""
        works_in_place = any(getattr(step, "copy", True) is False for step in self.transformers)
        data = X.copy(deep=works_in_place)
        for step, names in zip(self.transformers, self.names, strict=False):
            data = step.transform(self._input(step, data, names))
        data = self._input(self.final, data, self.names[-1])
        if times is None:
            return predict_class(self.final, data)
        return predict_event(self.final, data, times, design)

    def signature(self) -> pd.Series:
        """The coefficients of the columns that the model uses; NaN for a model without coefficients."""
        transformers, final = unwrapped(self.final)
        names = self.names[-1]
        for step in transformers:
            names = pd.Index(getattr(step, "feature_names_in_", names))
            if hasattr(step, "get_support"):
                names = names[step.get_support()]
            elif hasattr(step, "get_feature_names_out"):
                names = pd.Index(step.get_feature_names_out(names))
        if hasattr(final, "signature_") and (not transformers or hasattr(final, "feature_names_in_")):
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
