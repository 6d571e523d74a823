"""Penalised logistic regression."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from survsel.checks.outcome import check_binary
from survsel.methods.penalized import PARAMETERS, Data, PenalizedModel
from survsel.solver.losses import LOGISTIC


class PenalizedLogistic(ClassifierMixin, PenalizedModel):
    __doc__ = f"""Logistic regression for two classes, minimising ``-loglik / n + sum p(|beta_j|)``.

    The second of the sorted classes is the positive one. Cross-validation maximises the held-out
    log-likelihood. The automatic grid is that of `PenalizedCox`.

    Parameters
    ----------{PARAMETERS}
    intercept_ : float
    classes_ : array of shape (2,)
    """

    _kind = LOGISTIC
    _title = "Logistic model"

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _outcome(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        _, positive = check_binary(y)
        return np.zeros(len(positive)), positive

    def _finish(self, data: Data, y: Any, intercept: float) -> None:
        self.classes_, self.intercept_ = check_binary(y)[0], intercept
