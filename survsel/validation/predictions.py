"""Ask any fitted model for risk scores, higher being worse, and for probabilities of the event."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from survsel.validation.design_risks import Design, incidence_under
from survsel.validation.metrics import survival_at
from survsel.validation.pipelines import unwrapped


def predict_class(model: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Scores (n,), and the probability of the positive class (n, 1), which is NaN if the model has none."""
    if not hasattr(model, "predict_proba"):
        risk = getattr(model, "decision_function", model.predict)(X)
        return np.asarray(risk, dtype=float), np.full((len(risk), 1), np.nan)
    probability = model.predict_proba(X)[:, 1:]
    risk = model.decision_function(X) if hasattr(model, "decision_function") else probability[:, 0]
    return risk, probability


def predict_event(
    model: Any, X: Any, times: np.ndarray, design: Design | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Scores (n,), and the probability of the event by each time, which is NaN if the model has no curves.

    The scores always come from the model's own `predict`. A wrapper, such as a search or RFE, does not say
    which way up they are and may have no curves, so for those the estimator inside it is asked.
    """
    predicted = np.asarray(model.predict(X), dtype=float)
    inner, inner_X, inner_predicted = _look_inside(model, X, predicted)
    # Some of scikit-survival's models predict a time, so that higher is better.
    is_time = not getattr(inner, "_predict_risk_score", True)
    is_turned_over = np.ptp(predicted) > 0 and (np.diff(predicted[np.argsort(inner_predicted)]) <= 0).all()
    risk = -predicted if is_time and not is_turned_over else predicted

    curves = _event_by if design is None else partial(incidence_under, design)
    probability = None
    if inner is not model and _has_own_curves(model):
        probability = curves(model, X, times)
    elif not is_time and np.allclose(predicted, inner_predicted, rtol=1e-9, atol=0):
        probability = curves(inner, inner_X, times)
    return risk, np.full((len(risk), len(times)), np.nan) if probability is None else probability


def _look_inside(model: Any, X: Any, predicted: np.ndarray) -> tuple[Any, Any, np.ndarray]:
    """The innermost estimator, its input, and its predictions, which are NaN if they cannot be had."""
    transformers, inner = unwrapped(model)
    if inner is model:
        return model, X, predicted
    try:
        for step in transformers:
            X = step.transform(_as_fitted(step, X))
        X = _as_fitted(inner, X)
        return inner, X, np.asarray(inner.predict(X), dtype=float)
    except ValueError, AttributeError:  # the wrapper gives it other columns, or never fitted it
        return inner, X, np.full(len(predicted), np.nan)


def _as_fitted(step: Any, X: Any) -> Any:
    """`X` with names if the step was fitted with them. RFE passes names on, but its `transform` does not."""
    if isinstance(X, np.ndarray) and hasattr(step, "feature_names_in_"):
        return pd.DataFrame(X, columns=step.feature_names_in_, copy=False)
    return X


def _has_own_curves(wrapper: Any) -> bool:
    """Those that scikit-survival adds to every Pipeline do not count: they bypass a subclass's methods."""
    return any(
        name in vars(kind) and hasattr(wrapper, name)
        for kind in type(wrapper).__mro__
        if kind is not Pipeline
        for name in ("predict_survival", "predict_survival_function")
    )


def _event_by(model: Any, X: Any, times: np.ndarray) -> np.ndarray | None:
    survival = _survival(model, X, times)
    return None if survival is None else 1 - survival


def _survival(model: Any, X: Any, times: np.ndarray) -> np.ndarray | None:
    """Survival, of shape (n, n_times). A curve stays level after the training set's follow-up ends."""
    if hasattr(model, "predict_survival"):
        return model.predict_survival(X, np.minimum(times, getattr(model, "follow_up_", np.inf)))
    if not hasattr(model, "predict_survival_function") or not getattr(model, "fit_baseline_model", True):
        return None
    try:
        curves = model.predict_survival_function(X)
    except NotImplementedError:  # such as a random survival forest with low_memory=True
        return None
    return np.array([survival_at(curve.x, curve.y, times) for curve in curves])
