"""Filling in missing values from the training data alone."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from survsel.checks.inputs import check_table, check_width, take_columns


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
        self.means_ = values.sum(axis=0, dtype=float) / np.maximum(seen, 1)
        self.columns_, self.n_features_in_ = columns, values.shape[1]
        flat[gaps] = self.means_[column]
        return values

    def transform(self, X: Any) -> Any:
        """Fill in a copy of `X`. A DataFrame's columns are matched by name."""
        check_is_fitted(self)
        named = isinstance(X, pd.DataFrame)
        if named and self.columns_ is not None and not X.columns.equals(self.columns_):
            X = take_columns(X, self.columns_)
        values = _float_copy(X)
        check_width(values, self)
        flat, gaps, column = _find_gaps(values)
        flat[gaps] = self.means_[column]
        return pd.DataFrame(values, X.index, X.columns, copy=False) if named else values

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The column names, if it was fitted on a DataFrame."""
        if self.columns_ is None:
            raise AttributeError("It was fitted on an array, which has no feature_names_in_.")
        return np.asarray(self.columns_, dtype=object)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names that came in. An array's columns are called x0, x1 and so on."""
        check_is_fitted(self)
        names = self.columns_ if input_features is None else input_features
        if names is None:
            names = [f"x{position}" for position in range(self.n_features_in_)]
        return np.asarray(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _float_copy(X: Any) -> np.ndarray:
    """Single precision stays single, which halves the memory of a large matrix."""
    is_table = isinstance(X, pd.DataFrame)
    if is_table and X.iloc[:0].to_numpy().dtype.kind == "f":
        X = X.to_numpy()
    values, _ = check_table(X)
    return values.copy("K") if values.dtype.kind == "f" else values.astype(float)


def _find_gaps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A flat view of `values`, and each NaN's place in it and column: far quicker than a 2-D mask."""
    flat = values.ravel("K")
    gaps = np.flatnonzero(np.isnan(flat))
    return flat, gaps, gaps % values.shape[1] if values.flags.c_contiguous else gaps // len(values)
