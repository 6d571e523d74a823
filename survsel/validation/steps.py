"""A Pipeline step that keeps some columns, and names for the columns of an array."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from survsel.checks.inputs import take_columns
from survsel.errors import RefusalError


class KeepColumns(TransformerMixin, BaseEstimator):
    """Keep the named columns. An array's columns are called x0, x1 and so on."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """There is nothing to learn."""
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """The columns of `X`, in the order asked for."""
        return take_columns(as_table(X), list(self.columns))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names kept."""
        return np.asarray(self.columns, dtype=object)


def default_names(p: int) -> pd.Index:
    """scikit-learn's names for unnamed columns."""
    return pd.Index([f"x{j}" for j in range(p)])


def as_table(X: Any) -> pd.DataFrame:
    """`X` as a DataFrame, sharing its memory."""
    if isinstance(X, pd.DataFrame):
        return X
    values = np.asarray(X)
    if values.ndim != 2:
        raise RefusalError(f"X must be a dense table with a row per patient, not of shape {values.shape}.")
    return pd.DataFrame(values, columns=default_names(values.shape[1]), copy=False)
