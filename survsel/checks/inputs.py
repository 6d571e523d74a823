"""The one place where an estimator's matrix, column names and weights are checked."""

import numbers
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from survsel.checks.outcome import TooFewEventsError
from survsel.errors import RefusalError
from survsel.wording import count, some

_LARGE = 20_000_000  # values. A copy of fewer costs less than compiling the kernels for single precision


class CollinearError(TooFewEventsError):
    """These samples cannot tell some unpenalised columns apart."""


def check_genes(
    X: Any, n_samples: int | None = None, *, keep_single: bool = False
) -> tuple[np.ndarray, pd.Index | None]:
    """Return X as finite doubles, without a copy where it has them, and a DataFrame's column names.

    With `keep_single`, a large matrix in single precision stays so, and the caller widens what it reads.
    """
    if keep_single and _is_large_and_single(X):
        values, names = check_table(np.asarray(X), n_samples)[0], getattr(X, "columns", None)
    else:
        values, names = check_table(X, n_samples)
        values = values.astype(float, copy=False)
    with np.errstate(invalid="ignore", over="ignore"):
        if not np.isfinite(values.sum(dtype=float)):
            _refuse_non_finite(values, labels(names, values.shape[1]))
    return values, names


def check_table(X: Any, n_samples: int | None = None) -> tuple[np.ndarray, pd.Index | None]:
    """Return X as a matrix of numbers, some of which may be missing, and a DataFrame's column names."""
    if issparse(X):
        raise TypeError("Sparse input is not supported. Pass X.toarray().")
    names = X.columns if isinstance(X, pd.DataFrame) else None
    values = np.asarray(X) if names is None else _numbers(X)
    if values.dtype.kind == "c":
        raise RefusalError("Complex data not supported.")
    if values.ndim != 2:
        raise RefusalError(
            f"X must be a 2D table with a row per sample, not of shape {values.shape}. Reshape your data."
        )
    for axis, noun in enumerate(("sample", "feature")):
        if not values.shape[axis]:
            raise RefusalError(f"X has 0 {noun}(s) (shape={values.shape}) while a minimum of 1 is required.")
    if n_samples is not None and len(values) != n_samples:
        hint = " It looks transposed: samples go in rows." if values.shape[1] == n_samples else ""
        raise RefusalError(
            f"X has {count(len(values), 'row')}, but y has {count(n_samples, 'sample')}.{hint}"
        )
    if values.dtype.kind not in "fiub":
        values = _numbers(pd.DataFrame(values))
    return values, names


def check_same_order(X: Any, **per_row: Any) -> None:
    """Refuse a `y` or `sample_weight` whose row labels show that it is not in the order of X."""
    ids = getattr(X, "index", None)
    for parameter, values in per_row.items():
        others = getattr(values, "index", None)
        if isinstance(ids, pd.Index) and isinstance(others, pd.Index) and _are_reordered(ids, others):
            raise RefusalError(
                f"X and {parameter} list the patients in different orders. "
                f"Align them: {parameter}.loc[X.index]."
            )


def check_scores(risk: Any) -> np.ndarray:
    """Return risk scores as an array of shape (n,)."""
    scores = np.asarray(risk, dtype=float)
    if scores.ndim != 1 or not np.isfinite(scores).all():
        raise RefusalError("Risk scores must be one finite number for each patient.")
    return scores


def labels(names: pd.Index | None, n_columns: int) -> pd.Index:
    """Column names, or positions where there are none."""
    return pd.RangeIndex(n_columns) if names is None else names.to_flat_index()


def find_columns(wanted: Any, names: pd.Index | None, n_columns: int, parameter: str) -> np.ndarray:
    """The sorted positions of columns given by name or by position."""
    if wanted is None or isinstance(wanted, str | numbers.Integral):
        wanted = [] if wanted is None else [wanted]
    positions: set[int] = set()
    for column in wanted:
        if isinstance(column, bool | np.bool_):
            raise RefusalError(
                f"{parameter} takes column names or positions, not a mask. Use np.flatnonzero."
            )
        if names is not None and column in names:
            positions.update(np.atleast_1d(np.arange(n_columns)[names.get_loc(column)]).tolist())
        elif isinstance(column, numbers.Integral) and -n_columns <= int(column) < n_columns:
            positions.add(int(column) % n_columns)
        elif names is None:
            raise RefusalError(
                f"{parameter} holds {column!r}, but X has {count(n_columns, 'column')} and no names. "
                "Pass positions, or a DataFrame (in a Pipeline, use set_output(transform='pandas'))."
            )
        else:
            raise RefusalError(
                f"{parameter} holds {column!r}, which is not a column of X.{_near(column, names)}"
            )
    return np.array(sorted(positions), dtype=int)


def take_columns(X: pd.DataFrame, wanted: Any) -> pd.DataFrame:
    """The columns with these names, in this order. Each must be in X exactly once."""
    wanted = pd.Index(wanted)
    if len(absent := wanted.difference(X.columns, sort=False)):
        raise RefusalError(f"X lacks {some(absent)}, which the model uses. Add them, or refit without them.")
    repeated = X.columns[X.columns.duplicated()].append(wanted[wanted.duplicated()])
    if len(unclear := wanted.intersection(repeated)):
        raise RefusalError(f"More than one column is named {some(unclear)}. Give each its own name.")
    return X.iloc[:, X.columns.get_indexer_for(wanted)]


def check_width(values: np.ndarray, model: Any) -> None:
    """Columns without names are matched by position, so there must be as many as in training."""
    if values.shape[1] != model.n_features_in_:
        raise RefusalError(
            f"X has {values.shape[1]} features, but {type(model).__name__} is expecting "
            f"{model.n_features_in_} features as input. Use DataFrames to match genes by name."
        )


def find_covariates(
    unpenalized: Any, X: np.ndarray, names: pd.Index | None, rows: np.ndarray | slice = np.s_[:]
) -> np.ndarray:
    """The positions of the unpenalised columns, which must not be collinear in these rows."""
    positions = find_columns(unpenalized, names, X.shape[1], "unpenalized")
    if len(positions) > 1:
        refuse_collinear(X[:, positions][rows], labels(names, X.shape[1])[positions])
    return positions


def check_weights(sample_weight: Any, n_samples: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_samples)
    weight = np.array(sample_weight, dtype=float)
    if weight.shape != (n_samples,):
        raise RefusalError(
            f"sample_weight has shape {weight.shape}, but there are {count(n_samples, 'sample')}."
        )
    if (bad := ~np.isfinite(weight) | (weight < 0)).any():
        raise RefusalError(
            f"sample_weight is negative, infinite or missing in rows {some(np.flatnonzero(bad))}."
        )
    if not weight.any():
        raise RefusalError("Every sample_weight is zero. At least one weight must be above zero.")
    return weight


def check_penalty_factor(
    penalty_factor: Any, names: pd.Index | None, n_columns: int, covariates: np.ndarray
) -> np.ndarray | None:
    """A factor for each column. As in glmnet, the genes' have a mean of 1, an infinite one counting as 1."""
    if penalty_factor is None:
        return None
    named = dict(penalty_factor.items()) if isinstance(penalty_factor, Mapping | pd.Series) else None
    try:
        factor = np.array(penalty_factor if named is None else list(named.values()), dtype=float)
    except (TypeError, ValueError) as error:
        raise RefusalError(f"penalty_factor must hold numbers: {error}.") from None
    if named is not None:
        values, factor = factor, np.ones(n_columns)
        for column, value in zip(named, values, strict=True):
            factor[find_columns([column], names, n_columns, "penalty_factor")] = value
    if factor.shape != (n_columns,):
        raise RefusalError(
            f"penalty_factor has shape {factor.shape}, but X has {count(n_columns, 'column')}."
        )
    if (bad := ~(factor >= 0)).any():
        raise RefusalError(
            f"penalty_factor is negative or missing for {some(labels(names, n_columns)[bad])}."
        )
    factor[covariates] = 0.0
    of_genes = np.delete(factor, covariates)
    total = np.where(np.isinf(of_genes), 1.0, of_genes).sum()
    return factor * (len(of_genes) / total) if total else factor


def refuse_collinear(covariates: np.ndarray, names: pd.Index) -> None:
    """Refuse columns of which one is a combination of others. A constant one is harmless."""
    varies = np.ptp(covariates, axis=0) > 0
    if varies.sum() < 2:
        return
    sizes, directions = np.linalg.eigh(np.corrcoef(covariates[:, varies], rowvar=False))
    involved = np.abs(directions[:, sizes < 1e-12]).sum(axis=1) > 1e-4
    if involved.any():
        raise CollinearError(
            f"The covariates {some(names[varies][involved], 10)} are collinear: "
            "one follows from the others. Leave one of them out."
        )


def _are_reordered(ids: pd.Index, others: pd.Index) -> bool:
    if len(ids) != len(others) or ids.equals(others):
        return False
    shared = ids.isin(others)
    # Whole numbers may be mere row numbers, so they count as ids only if both sides have the same ones.
    if ids.dtype.kind in "iu":
        return bool(shared.all() and others.isin(ids).all())
    return bool((ids[shared].to_numpy() != others[shared].to_numpy()).any())


def _is_large_and_single(X: Any) -> bool:
    if not isinstance(X, np.ndarray | pd.DataFrame) or X.size < _LARGE:
        return False
    return all(
        dtype == np.float32 for dtype in (X.dtypes.unique() if isinstance(X, pd.DataFrame) else [X.dtype])
    )


def _numbers(table: pd.DataFrame) -> np.ndarray:
    kinds = {dtype.kind for dtype in table.dtypes.unique()}
    if kinds <= set("fiub"):
        return table.to_numpy(dtype=float, na_value=np.nan)
    with suppress(ValueError):
        if kinds.isdisjoint("mMc"):
            return np.where(table.isna(), np.nan, table.to_numpy(dtype=object)).astype(float)
    text = table.astype(str).apply(pd.to_numeric, errors="coerce").isna() & table.notna()
    text &= np.array([dtype.kind != "b" for dtype in table.dtypes])
    raise RefusalError(
        f"X holds text or dates, not numbers, in columns {some(table.columns[text.any()])}. "
        "Encode them (read_cohort does), or leave them out."
    )


def _refuse_non_finite(values: np.ndarray, names: pd.Index) -> None:
    if (missing := np.isnan(values).any(axis=0)).any():
        raise RefusalError(
            f"X has missing values (NaN) in columns {some(names[missing])}. Leave them out, or impute them "
            "inside each training set: put survsel.MeanImputer() before the model in a Pipeline."
        )
    raise RefusalError(
        f"X has infinite values in columns {some(names[~(np.abs(values) < 1e150).all(axis=0)])}. "
        "If they are logs of zero, use log(x + 1)."
    )


def _near(column: object, names: pd.Index) -> str:
    spelled = {str(name).lower(): name for name in names}
    near = [spelled[match] for match in get_close_matches(str(column).lower(), spelled)]
    return f" Near it: {some(near)}." if near else ""
