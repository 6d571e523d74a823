"""Pipeline steps that keep column names and stay quick on very wide tables."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from survsel.errors import RefusalError
from survsel.wording import some


class MeanImputer(TransformerMixin, BaseEstimator):
    """Replace missing values by the column's training mean, or by 0 if training had no value there.

    Unlike scikit-learn's ``SimpleImputer`` it drops no column, returns a DataFrame for a DataFrame, and
    makes no masked copy of the matrix.

    Attributes
    ----------
    means_ : array of shape (p,)
    columns_ : Index or None
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the means of `X`, of shape (n, p)."""
        self.fit_in_place(_float_copy(X), getattr(X, "columns", None))
        return self

    def fit_in_place(self, values: np.ndarray, columns: pd.Index | None) -> np.ndarray:
        """Learn the means of a contiguous float array, and fill in that same array."""
        flat, gaps, column = _find_gaps(values)
        flat[gaps] = 0
        seen = len(values) - np.bincount(column, minlength=values.shape[1])
        self.means_, self.columns_ = values.sum(axis=0, dtype=float) / np.maximum(seen, 1), columns
        flat[gaps] = self.means_[column]
        return values

    def transform(self, X: Any) -> Any:
        """Fill in a copy of `X`. A DataFrame's columns are matched by name."""
        named = isinstance(X, pd.DataFrame)
        if named and self.columns_ is not None and not X.columns.equals(self.columns_):
            X = KeepColumns(self.columns_).transform(X)
        values = _float_copy(X)
        if values.shape[1] != len(self.means_):
            raise RefusalError(f"X has {values.shape[1]:,} columns, but training had {len(self.means_):,}.")
        flat, gaps, column = _find_gaps(values)
        flat[gaps] = self.means_[column]
        return pd.DataFrame(values, X.index, X.columns, copy=False) if named else values

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names that came in."""
        names = self.columns_ if input_features is None else input_features
        return np.asarray(default_names(len(self.means_)) if names is None else names, dtype=object)


class KeepColumns(TransformerMixin, BaseEstimator):
    """Keep the named columns. An array's columns are called x0, x1 and so on."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns

    def fit(self, X: Any, y: Any = None) -> Self:
        """There is nothing to learn."""
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """The columns of `X`, in the order asked for."""
        table = as_table(X)
        if len(absent := pd.Index(self.columns).difference(table.columns)):
            raise RefusalError(f"X has no column named {some(absent)}.")
        return table[list(self.columns)]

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


def _float_copy(X: Any) -> np.ndarray:
    values = np.asarray(X)
    if values.dtype.kind == "f":
        return values.copy("K")
    return np.where(pd.isna(values), np.nan, values).astype(float)


def _find_gaps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A flat view of `values`, and each NaN's place in it and column: far quicker than a 2-D mask."""
    flat = values.ravel("K")
    gaps = np.flatnonzero(np.isnan(flat))
    return flat, gaps, gaps % values.shape[1] if values.flags.c_contiguous else gaps // len(values)
