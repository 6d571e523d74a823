"""`validate` scores a model by its own `predict`, the right way up, however it is wrapped."""

from importlib.metadata import requires, version

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from sklearn.base import clone
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis, IPCRidge
from sksurv.metrics import concordance_index_censored

import survsel as ss


class Renamed(Pipeline):
    pass


class Announced(Pipeline):
    def fit(self, X, y):
        self.was_called_ = True
        return super().fit(X, y)


class Negated(Pipeline):
    def predict(self, X):
        return -super().predict(X)


class WithSquares(Pipeline):
    def fit(self, X, y):
        return super().fit(X.assign(square=X["g0"] ** 2), y)

    def predict(self, X):
        return super().predict(X.assign(square=X["g0"] ** 2))


def steps(model):
    return [("scale", StandardScaler()), ("model", model)]


def run(model, X, y):
    return ss.validate({"m": model}, X, y, folds=2, repeats=1, n_jobs=1)


COX = CoxPHSurvivalAnalysis(alpha=1)
SUPPORTED = next(Requirement(line) for line in requires("scikit-survival") if line.startswith("scikit-learn"))
NEEDS_TREES = pytest.mark.skipif(
    version("scikit-learn") not in SUPPORTED.specifier, reason=f"scikit-survival's trees need {SUPPORTED}"
)


@pytest.mark.parametrize(
    ("model", "sign", "has_curves"),
    [
        (Renamed(steps(COX)), 1, True),
        (Announced(steps(COX)), 1, True),
        (Negated(steps(COX)), 1, False),
        (WithSquares(steps(COX)), 1, False),
        (Announced(steps(IPCRidge())), -1, False),
        (Negated(steps(IPCRidge())), 1, False),
        (RFE(IPCRidge(), n_features_to_select=2), -1, False),
        (RFE(COX, n_features_to_select=2), 1, True),
        (GridSearchCV(make_pipeline(RFE(IPCRidge())), {"rfe__step": [1]}, cv=2), -1, False),
        pytest.param(RandomSurvivalForest(3, low_memory=True, random_state=0), 1, False, marks=NEEDS_TREES),
        pytest.param(RandomSurvivalForest(3, random_state=0), 1, True, marks=NEEDS_TREES),
        (GradientBoostingSurvivalAnalysis(loss="squared", n_estimators=3, random_state=0), -1, False),
    ],
)
def test_the_concordance_is_that_of_the_models_own_predictions(make_cohort, model, sign, has_curves):
    X, y, _ = make_cohort(p=4)
    v = run(model, X, y)
    expected = []
    for train, test in v.plan.splits:
        risk = sign * clone(model).fit(X.iloc[train], y[train]).predict(X.iloc[test])
        expected.append(concordance_index_censored(y["event"][test], y["time"][test], risk)[0])
    assert v.summary.loc["m", "c_index"] == pytest.approx(np.mean(expected))
    assert np.isfinite(v.summary.loc["m", "brier"]) == has_curves


def test_a_subclass_keeps_its_covariates_genes_and_curves(make_cohort):
    X, y, _ = make_cohort()
    own, plain = (
        run(kind(steps(ss.PenalizedCox(unpenalized=["age"]))), X, y) for kind in (Announced, Pipeline)
    )
    assert own.models["m"].was_called_
    pd.testing.assert_frame_equal(own.summary, plain.summary)
    pd.testing.assert_frame_equal(own.selection, plain.selection)


def test_a_classifiers_own_methods_are_used(make_cohort):
    class Contrary(Pipeline):
        def decision_function(self, X):
            return -super().decision_function(X)

    X, _, y = make_cohort()
    model = Contrary(steps(LogisticRegression()))
    v = run(model, X, y)
    fits = [(clone(model).fit(X.iloc[train], y[train]), test) for train, test in v.plan.splits]
    expected = [roc_auc_score(y[test], fit.decision_function(X.iloc[test])) for fit, test in fits]
    assert v.summary.loc["m", "auc"] == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("inner", [COX, ss.PenalizedCox(lam=0)])
def test_rfe_counts_only_the_genes_that_it_keeps(make_cohort, inner):
    X, y, _ = make_cohort(p=4, effect=2)
    assert set(run(RFE(inner, n_features_to_select=2), X, y).selection["gene"]) == {"age", "g0"}
