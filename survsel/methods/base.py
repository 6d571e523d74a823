"""What every method shares: a linear score over named columns."""

from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from survsel.checks.inputs import check_genes, check_same_order, check_width, labels, take_columns
from survsel.checks.outcome import DESIGNS, Survival, check_binary, check_outcome, is_survival, refuse_designs
from survsel.methods.baseline_hazards import AdditiveBaseline, CoxBaseline
from survsel.methods.competing import fit_other_cause
from survsel.methods.concordance import concordance
from survsel.methods.strata import (
    NO_STRATA,
    BaselineKind,
    Stratum,
    check_strata,
    incidence,
    strata_of,
    survival,
)
from survsel.solver.families import Cox, Family, Logistic
from survsel.solver.risk_sets import RiskSets
from survsel.wording import count, some


class Summary(str):
    """Text that shows as itself at a prompt."""

    __repr__ = str.__str__


def likelihood_of(y: Any) -> Family:
    """Cox's loss for a survival outcome, and the logistic loss for two classes."""
    if is_survival(y):
        return Cox(check_outcome(y), np.ones(len(y)))
    return Logistic(check_binary(y)[1], np.ones(len(y)))


def describe_samples(family: Family) -> str:
    """``120 samples, 45 events``, and then any designs."""
    samples = family.samples
    parts = [count(len(samples), "sample"), count(int(samples.event.sum()), family.event_noun)]
    if isinstance(samples, RiskSets):
        outcome = samples.outcome
        if outcome.competing is not None:
            parts.append(count(int(outcome.competing[samples.order].sum()), "competing event"))
        if outcome.stratum is not None:
            n_strata = len(np.unique(outcome.stratum[samples.order]))
            parts.append(f"{n_strata:,} {'stratum' if n_strata == 1 else 'strata'}")
        if outcome.entry is not None:
            parts.append("delayed entry")
    return ", ".join(parts)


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

    def _score(self, X: Any, coef: np.ndarray | None = None) -> np.ndarray:
        check_is_fitted(self)
        coef = self.coef_ if coef is None else coef
        used = np.flatnonzero(coef)
        return self._centred(self._columns(X, used), used) @ coef[used]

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

    stratum: Stratum
    score: float
    competing_score: float

    def __call__(self, times: ArrayLike) -> np.ndarray:
        free = self.stratum.chances(np.array([self.score]), times, np.array([self.competing_score]))[0, 0]
        return free if np.ndim(times) else free[0]

    @property
    def x(self) -> np.ndarray:
        baseline, follow_up, _, competing = self.stratum
        return np.union1d(np.append(baseline.times, [] if competing is None else competing.times), follow_up)

    @property
    def y(self) -> np.ndarray:
        return self(self.x)


class SurvivalModel(LinearModel):
    """Each of `strata_` turns ``slope_ * score`` into absolute risks. The slope is 1 unless refitted.

    With competing events, the other cause's score is ``(X - mean_) @ competing_coef_``.
    """

    designs: ClassVar[tuple[str, ...]] = tuple(DESIGNS)  # the outcome's further fields that it allows for
    strata_: dict[str, Stratum]
    competing_coef_: np.ndarray | None = None
    slope_ = 1.0

    @property
    def baseline_(self) -> CoxBaseline | AdditiveBaseline:
        """The baseline hazard of a model without strata."""
        if NO_STRATA not in self.strata_:
            raise AttributeError("A stratified model has no one baseline_. Each of strata_ has its own.")
        return self.strata_[NO_STRATA].baseline

    @property
    def follow_up_(self) -> float:
        """The last time in the training data."""
        return max(stratum.follow_up for stratum in self.strata_.values())

    def predict(self, X: Any) -> np.ndarray:
        """The risk score, of shape (n,): higher is worse, and 0 is the training mean."""
        return self._score(X)

    def predict_survival(self, X: Any, times: ArrayLike, strata: ArrayLike | None = None) -> np.ndarray:
        """The chance of being free of any event, a competing one too, of shape (n, len(times)).

        It is NaN past the stratum's last training time, since the data say nothing about later ones.
        A stratified model needs `strata`: a label for each patient, or one for them all.
        """
        score, competing_score = self._scores(X, strata)
        return survival(self.strata_, score, times, strata, competing_score)

    def predict_incidence(self, X: Any, times: ArrayLike, strata: ArrayLike | None = None) -> np.ndarray:
        """The chance of having had the event, likewise. Without competing events it is 1 - survival."""
        score, competing_score = self._scores(X, strata)
        return incidence(self.strata_, score, times, strata, competing_score)

    def predict_survival_function(self, X: Any, strata: ArrayLike | None = None) -> np.ndarray:
        """A function of time for each patient, in the form that scikit-survival's scorers ask for."""
        scores = self._scores(X, strata)
        patients = zip(check_strata(self.strata_, strata, len(scores[0])), *scores, strict=True)
        return np.array([SurvivalFunction(self.strata_[label], *own) for label, *own in patients])

    def score(self, X: Any, y: np.ndarray) -> float:
        """Harrell's concordance of the risk score."""
        check_same_order(X, y=y)
        check_outcome(y)
        return concordance(y, self.predict(X))

    def _check_outcome(self, y: Any) -> Survival:
        refuse_designs(y, type(self).__name__, self.designs)
        return check_outcome(y)

    def _scores(self, X: Any, strata: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
        """What the baselines take: the linear predictors of the event, and of any competing one."""
        check_same_order(X, strata=strata)
        score = self._score(X) * self.slope_
        return score, 0 * score if self.competing_coef_ is None else self._score(X, self.competing_coef_)

    def _fit_baseline(
        self, kind: BaselineKind, family: Family, X: np.ndarray, unpenalized: np.ndarray | None = None
    ) -> None:
        """Set `strata_` from the training data, once the coefficients are kept.

        A competing cause is modelled on the `unpenalized` columns, which are by default the covariates.
        """
        samples, self.competing_coef_, competing_score = cast(RiskSets, family.samples), None, None
        if samples.outcome.competing is not None:
            columns = self.covariates_ if unpenalized is None else unpenalized
            self.competing_coef_ = fit_other_cause(X, columns, cast(Cox, family))
            competing_score = self._centred(X[:, columns], columns) @ self.competing_coef_[columns]
        self.strata_ = strata_of(kind, samples, self.slope_ * self._training_score(X), competing_score)
