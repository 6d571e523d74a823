import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.utils.estimator_checks import parametrize_with_checks

from survsel.methods.imputation import MeanImputer


@given(st.integers(0, 1000), st.integers(1, 5), st.sampled_from("CF"), st.sampled_from([1, 2, -1]))
def test_the_imputer_equals_scikit_learns_in_any_memory_layout(seed, p, order, stride):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random((12, p)) < 0.5, np.nan, rng.normal(size=(12, p))).copy(order)[::stride]
    before = X.copy()
    expected = SimpleImputer(keep_empty_features=True).fit(X[:3]).transform(X)
    np.testing.assert_allclose(MeanImputer().fit(X[:3]).transform(X), expected)
    np.testing.assert_array_equal(X, before)


def test_columns_are_matched_by_name():
    X = pd.DataFrame({"a": pd.array([1, None, 3], "Int64"), "b": [np.nan, 10, 20]})
    filled = MeanImputer().fit(X).transform(X[["b", "a"]].assign(extra="text"))
    assert filled.to_dict("list") == {"a": [1, 2, 3], "b": [15, 10, 20]}
    with pytest.raises(ValueError, match="lacks b"):
        MeanImputer().fit(X).transform(X[["a"]])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@parametrize_with_checks([MeanImputer()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
