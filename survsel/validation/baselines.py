"""The two models that genes have to beat."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import make_pipeline

from survsel.checks.outcome import DESIGNS, check_binary, designs_of, is_survival, refuse_designs, unpack
from survsel.errors import RefusalError
from survsel.methods.additive import AdditiveHazards
from survsel.methods.cox import PenalizedCox
from survsel.methods.imputation import MeanImputer
from survsel.methods.logistic import PenalizedLogistic
from survsel.methods.strata import NO_STRATA, check_strata
from survsel.validation.incidence import incidence_curve
from survsel.validation.metrics import life_table, survival_at
from survsel.validation.pipelines import steps_of
from survsel.validation.steps import KeepColumns, as_table
from survsel.wording import some

BASELINES = ("null", "clinical")


class NullModel(BaseEstimator):
    """Predict the same for everyone: the Kaplan-Meier curve, or the share of the positive class.

    Each stratum has its own curve, which with competing events is Aalen and Johansen's.
    """

    designs = tuple(DESIGNS)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from `y` alone."""
        if not is_survival(y):
            self.classes_, y = check_binary(y)
        self._has_curves_of_its_own = bool({"stratum", "competing"} & set(designs_of(y)))
        self.times_, at_risk, events, _ = life_table(y)
        self.survival_ = np.cumprod(1 - events / at_risk)
        labels = unpack(y).stratum
        if labels is None:
            self.incidence_ = {NO_STRATA: incidence_curve(y)}
        else:
            self.incidence_ = {
                label: incidence_curve(y[labels == label]) for label in np.unique(labels).tolist()
            }
        self.signature_ = pd.Series(dtype=float)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """A risk score of zero, of shape (n,)."""
        return np.zeros(len(X))

    def predict(self, X: Any) -> np.ndarray:
        """A risk score of zero, or the commoner class, of shape (n,)."""
        if hasattr(self, "classes_"):
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        return self.decision_function(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The classes' shares, of shape (n, 2)."""
        return np.tile([self.survival_[0], 1 - self.survival_[0]], (len(X), 1))

    def predict_survival(self, X: Any, times: ArrayLike) -> np.ndarray:
        """The Kaplan-Meier estimate, of shape (n, len(times))."""
        if self._has_curves_of_its_own:
            raise RefusalError("With strata or competing events, ask the null model for predict_incidence.")
        return np.tile(survival_at(self.times_, self.survival_, times), (len(X), 1))

    def predict_incidence(self, X: Any, times: ArrayLike, strata: ArrayLike | None = None) -> np.ndarray:
        """The share of each patient's stratum that has had the event, of shape (n, len(times))."""
        labels, place = np.unique(check_strata(self.incidence_, strata, len(X)), return_inverse=True)
        return np.array([self.incidence_[label].at(np.atleast_1d(times)) for label in labels])[place]


def with_baselines(
    models: Any, X: Any, y: Any, covariates: Sequence[str | int] | None = None
) -> dict[str, Any]:
    """Add the models ``"null"`` and, if there are covariates, ``"clinical"``, unless those names are taken.

    The covariates default to every column that a model lists in `unpenalized` or `keep`. The clinical model
    is their unpenalised fit: additive if all the models are, otherwise Cox or logistic.
    """
    if not isinstance(models, Mapping):
        models = {type(steps_of(models, open_subclasses=True)[-1]).__name__: models}
    named = {str(name): model for name, model in models.items()}
    if not named or not all(hasattr(model, "fit") for model in named.values()):
        raise RefusalError('models must map names to estimators, as in {"lasso": survsel.PenalizedCox()}.')
    for model in named.values():
        _refuse_unknown_designs(model, y)
    columns = as_table(X).columns
    if covariates is None:
        covariates = [column for model in named.values() for column in _protected(model, columns)]
    names = list(dict.fromkeys(_names(covariates, columns)))
    if names and "clinical" not in named:
        if unknown := [name for name in names if name not in columns]:
            raise RefusalError(
                f"X has no column {some(unknown)}. Name the clinical columns with covariates=."
            )
        finals = [steps_of(model, open_subclasses=True)[-1] for model in named.values()]
        family: type = PenalizedCox if is_survival(y) else PenalizedLogistic
        if all(isinstance(final, AdditiveHazards) for final in finals):
            family = AdditiveHazards
        fit = family(lam=0, unpenalized=names)
        named["clinical"] = make_pipeline(KeepColumns(names), MeanImputer(), fit)
    named.setdefault("null", make_pipeline(KeepColumns([]), NullModel()))
    return named


def _refuse_unknown_designs(model: Any, y: Any) -> None:
    """A model would be validated as if it allowed for a design, so it must list that in its `designs`."""
    final = steps_of(model, open_subclasses=True)[-1]
    if hasattr(final, "designs") or getattr(final, "estimator", None) is None:
        refuse_designs(y, type(getattr(final, "selector", final)).__name__, getattr(final, "designs", ()))
    else:
        _refuse_unknown_designs(final.estimator, y)


def _protected(model: Any, columns: pd.Index) -> list[str]:
    """The columns that the first step to have any keeps out of selection."""
    steps = steps_of(model, open_subclasses=True)
    for position, step in enumerate(steps):
        if listed := _as_list(getattr(step, "unpenalized", getattr(step, "keep", None))):
            moved = any(isinstance(s, SelectorMixin) or hasattr(s, "keep") for s in steps[:position])
            if moved and not all(isinstance(column, str) for column in listed):
                raise RefusalError("Screening moves columns, so list the covariates in keep= or by name.")
            return _names(listed, columns)
        if hasattr(step, "param_grid") or hasattr(step, "param_distributions"):
            return _protected(step.estimator, columns)
    return []


def _names(listed: Any, columns: pd.Index) -> list[str]:
    """Turn positions into names, and leave anything else for the caller to check."""
    positions = range(-len(columns), len(columns))
    return [columns[c] if c not in columns and c in positions else c for c in _as_list(listed)]


def _as_list(listed: Any) -> list[Any]:
    if listed is None:
        return []
    return [listed] if np.isscalar(listed) else list(listed)
