"""What every method shares: a linear score over named columns."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from survsel.checks.inputs import check_genes, check_same_order, check_width, labels, take_columns
from survsel.checks.outcome import check_binary, check_survival, is_survival
from survsel.methods.baseline_hazards import AdditiveBaseline, CoxBaseline, check_times
from survsel.methods.concordance import concordance
from survsel.solver.families import Cox, Family, Logistic
from survsel.solver.risk_sets import RiskSets
from survsel.wording import count, some


class Summary(str):
    """Text that shows as itself at a prompt."""

    __repr__ = str.__str__


def likelihood_of(y: Any) -> Family:
    """Cox's loss for a survival outcome, and the logistic loss for two classes."""
    if is_survival(y):
        return Cox(*check_survival(y), np.ones(len(y)))
    return Logistic(check_binary(y)[1], np.ones(len(y)))


def describe_samples(family: Family) -> str:
    """``120 samples, 45 events``."""
    samples = family.samples
    return f"{count(len(samples), 'sample')}, {count(int(samples.event.sum()), family.event_noun)}"


class LinearModel(BaseEstimator):
    """A fitted model is `coef_`, with the training `mean_` and `scale_` (standard deviation) of each column.

    `covariates_` holds the positions of the columns that were in the model without being selected.
    """

    coef_: np.ndarray
    mean_: np.ndarray
    scale_: np.ndarray
    covariates_: np.ndarray
    _names: pd.Index | None
    _separating: np.ndarray  # the model's columns that order the outcome perfectly

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The column names, if the model was fitted on a DataFrame."""
        if self._names is None:
            raise AttributeError("The model was fitted on an array, which has no feature_names_in_.")
        return self._names.to_numpy(dtype=object)

    @property
    def signature_(self) -> pd.Series:
        """The selected genes' coefficients, in column order. It may be empty."""
        selected = np.setdiff1d(np.flatnonzero(self.coef_), self.covariates_, assume_unique=True)
        return pd.Series(self.coef_[selected], index=self._labels()[selected].rename("gene"), name="coef")

    def summary(self) -> Summary:
        """How the model was fitted, and its coefficients from the largest effect down."""
        check_is_fitted(self)
        used = np.union1d(np.flatnonzero(self.coef_), self.covariates_)
        table = self._coefficients(used)
        is_covariate, n_selected = np.isin(used, self.covariates_), len(self.signature_)
        if is_covariate.any():
            table["role"] = np.where(is_covariate, "covariate", "gene")
        table = table.iloc[np.lexsort((-table["per_sd"].abs(), ~is_covariate))]
        genes = count(self.n_features_in_ - len(self.covariates_), "gene")
        lines = [
            *self._describe(),
            f"{n_selected} of {genes} selected." if n_selected else f"No gene selected, of {genes}.",
        ]
        if len(self._separating):
            lines.append(
                "Separating the outcome perfectly, so with no reliable size: "
                f"{some(self._labels()[self._separating])}."
            )
        if len(table):
            lines.append(table.to_string(float_format="{:.4g}".format))
        return Summary("\n".join(lines))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _describe(self) -> list[str]:
        raise NotImplementedError

    def _coefficients(self, columns: np.ndarray) -> pd.DataFrame:
        coef = self.coef_[columns]
        return pd.DataFrame(
            {"coef": coef, "per_sd": coef * self.scale_[columns]}, index=self._labels()[columns]
        )

    def _labels(self) -> pd.Index:
        return labels(self._names, self.n_features_in_)

    def _keep(
        self,
        names: pd.Index | None,
        coef: np.ndarray,
        mean: np.ndarray,
        sd: np.ndarray,
        covariates: np.ndarray,
    ) -> None:
        self._names, self.n_features_in_ = names, len(coef)
        self.coef_, self.mean_, self.scale_, self.covariates_ = coef, mean, sd, covariates

    def _columns(self, X: Any, positions: np.ndarray) -> np.ndarray:
        """The training columns at `positions`, found in X by name if both have names."""
        if self._names is None or not isinstance(X, pd.DataFrame):
            values, _ = check_genes(X)
            check_width(values, self)
            return values[:, positions]
        if not len(positions):
            return np.empty((len(X), 0))
        if X.columns is self._names or X.columns.equals(self._names):
            return check_genes(X.iloc[:, positions])[0]
        # A name that training had twice is asked for twice, and so refused.
        return check_genes(take_columns(X, self._names[self._names.isin(self._names[positions])]))[0]

    def _score(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        used = np.flatnonzero(self.coef_)
        return self._centred(self._columns(X, used), used) @ self.coef_[used]

    def _training_score(self, X: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(self.coef_)
        return self._centred(X[:, used], used) @ self.coef_[used]

    def _centred(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return values - self.mean_[columns]


class BinaryModel(ClassifierMixin, LinearModel):
    """A logistic model, in which the second of `classes_` is the positive one."""

    classes_: np.ndarray
    intercept_: float

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of the positive class, of shape (n,)."""
        return self._score(X) + (self.intercept_ + self.mean_ @ self.coef_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, of shape (n, 2)."""
        return expit(np.multiply.outer(self.decision_function(X), [-1.0, 1.0]))

    def predict(self, X: Any) -> np.ndarray:
        """The more probable class, of shape (n,)."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of classes predicted correctly."""
        check_same_order(X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@dataclass(frozen=True)
class SurvivalFunction:
    """One patient's curve, as scikit-survival gives them: call it with times, or plot `y` against `x`."""

    baseline: CoxBaseline | AdditiveBaseline
    score: float
    follow_up: float

    def __call__(self, times: ArrayLike) -> np.ndarray:
        survival = _survival_within(self.follow_up, self.baseline, np.array([self.score]), times)[0]
        return survival if np.ndim(times) else survival[0]

    @property
    def x(self) -> np.ndarray:
        return np.union1d(self.baseline.times, self.follow_up)

    @property
    def y(self) -> np.ndarray:
        return self(self.x)


def _survival_within(
    follow_up: float, baseline: CoxBaseline | AdditiveBaseline, score: np.ndarray, times: ArrayLike
) -> np.ndarray:
    return np.where(check_times(times) <= follow_up, baseline.survival(score, times), np.nan)


class SurvivalModel(LinearModel):
    """Survival is `baseline_.survival(slope_ * score, times)`. The slope is 1 unless refitted."""

    baseline_: CoxBaseline | AdditiveBaseline
    follow_up_: float
    slope_ = 1.0

    def predict(self, X: Any) -> np.ndarray:
        """The risk score, of shape (n,): higher is worse, and 0 is the training mean."""
        return self._score(X)

    def predict_survival(self, X: Any, times: ArrayLike) -> np.ndarray:
        """The chance of being event-free, of shape (n, len(times)).

        It is NaN past `follow_up_`, the last training time, since the data say nothing about later ones.
        """
        score = self._score(X)
        return _survival_within(self.follow_up_, self.baseline_, self.slope_ * score, times)

    def predict_survival_function(self, X: Any) -> np.ndarray:
        """A function of time for each patient, in the form that scikit-survival's scorers ask for."""
        scores = self._score(X) * self.slope_
        return np.array([SurvivalFunction(self.baseline_, score, self.follow_up_) for score in scores])

    def score(self, X: Any, y: np.ndarray) -> float:
        """Harrell's concordance of the risk score."""
        check_same_order(X, y=y)
        check_survival(y)
        return concordance(y, self.predict(X))

    def _fit_baseline(
        self, baseline: type[CoxBaseline] | type[AdditiveBaseline], family: Family, X: np.ndarray
    ) -> None:
        """Set `baseline_` and `follow_up_` from the training data, once the coefficients are kept."""
        risk_sets = cast(RiskSets, family.samples)
        self.baseline_ = baseline.fit(risk_sets, self.slope_ * self._training_score(X))
        self.follow_up_ = float(risk_sets.time.max())
