"""scikit-survival's models, behind the interface of ours."""

import warnings
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.metrics import concordance_index_censored


def _at(curves: np.ndarray, knots: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Step functions that start at 1, read at `times`."""
    return np.column_stack([np.ones(len(curves)), curves])[:, np.searchsorted(knots, times, side="right")]


class Coxnet(BaseEstimator):
    """Coxnet at its default `l1_ratio` of 0.5, tuned for concordance on z-scored genes."""

    def __init__(self, max_genes: int | None = None) -> None:
        self.max_genes = max_genes

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.scaler_ = StandardScaler().fit(X)
        z = np.asfortranarray(self.scaler_.transform(X))
        settings = {"n_alphas": 30, "alpha_min_ratio": 0.05, "tol": 1e-5}
        with warnings.catch_warnings(action="ignore"):
            self.path_ = CoxnetSurvivalAnalysis(fit_baseline_model=True, **settings).fit(z, y)
            alphas = self.path_.alphas_
            self.concordance_ = np.zeros(len(alphas))
            for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(z, y["event"]):
                inner = CoxnetSurvivalAnalysis(alphas=alphas, tol=1e-5).fit(z[train], y[train])
                for k, risk in enumerate((z[test] @ inner.coef_).T):
                    self.concordance_[k] += concordance_index_censored(
                        y["event"][test], y["time"][test], risk
                    )[0]
        return self.limit(self.max_genes or X.shape[1])

    def limit(self, max_genes: int) -> Self:
        """Move to the best lambda of those with at most `max_genes` genes."""
        small = np.count_nonzero(self.path_.coef_, axis=0) <= max_genes
        best = np.argmax(self.concordance_ * small)
        self.alpha_, self.coef_ = self.path_.alphas_[best], self.path_.coef_[:, best]
        self.signature_ = np.flatnonzero(self.coef_)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.scaler_.transform(X) @ self.coef_

    def predict_survival(self, X: np.ndarray, times: np.ndarray) -> np.ndarray:
        curves = self.path_.predict_survival_function(
            self.scaler_.transform(X), self.alpha_, return_array=True
        )
        return _at(curves, self.path_.unique_times_, times)


class Forest(BaseEstimator):
    """A random survival forest of 100 trees, with at least 10 patients in a leaf."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.forest_ = RandomSurvivalForest(100, min_samples_leaf=10, random_state=0).fit(X, y)
        self.signature_ = np.arange(X.shape[1])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict(X)

    def predict_survival(self, X: np.ndarray, times: np.ndarray) -> np.ndarray:
        curves = self.forest_.predict_survival_function(X, return_array=True)
        return _at(curves, self.forest_.unique_times_, times)
