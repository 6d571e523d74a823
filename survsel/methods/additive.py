"""The penalised additive hazards model."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from survsel.checks.outcome import check_survival
from survsel.methods.base import SurvivalModel
from survsel.methods.baseline_hazards import AdditiveBaseline
from survsel.methods.penalized import PARAMETERS, Data, PenalizedModel
from survsel.solver.losses import ADDITIVE, curve_each, new_state, values_at
from survsel.solver.samples import last_at_risk


class AdditiveHazards(PenalizedModel, SurvivalModel):
    __doc__ = f"""Lin and Ying's model ``h(t | z) = h0(t) + beta'z``, penalised as by Lin and Lv.

    It minimises ``beta'V beta / 2 - b'beta + sum V_jj p(|beta_j|)``, and cross-validation the first two terms
    on each held-out fold. A coefficient is a number of extra events per unit of time. `standardize` also
    divides time by its mean. The automatic grid has 50 lambdas, down to 0.02 of the first, and ends when
    more than 0.4 n genes are in. `Mub` is refused, since there is no likelihood.

    Parameters
    ----------{PARAMETERS}
    se_, p_values_ : arrays of shape (n_features,)
        Sandwich standard errors and Wald p-values, with ``lam=0`` only. They are not valid for genes
        that were selected on the same patients.
    """

    _kind = ADDITIVE
    _title = "Additive hazards model"

    @property
    def se_(self) -> np.ndarray:
        if self.lam_:
            raise AttributeError("se_ and p_values_ exist only without a penalty (lam=0).")
        return self._se

    @property
    def p_values_(self) -> np.ndarray:
        return 2 * ndtr(-np.abs(self.coef_ / self.se_))

    def _outcome(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        return check_survival(y)

    def _finish(self, data: Data, y: Any, intercept: float) -> None:
        self.baseline_ = AdditiveBaseline.fit(
            data.time, data.event, data.weight, self._training_score(data.X)
        )
        self._se = np.empty(0) if self.lam_ else self._sandwich_errors(data)

    def _sandwich_errors(self, data: Data) -> np.ndarray:
        """The square roots of the diagonal of V^-1 B V^-1 / n; NaN for a constant column or a singular V."""
        samples, varies = data.samples, self.scale_ > 0
        z = samples.arrange(((data.X[:, varies] - self.mean_[varies]) / self.scale_[varies]).T)
        loss, curved = samples.loss(), np.empty_like(z)
        state = new_state(loss)
        values_at(loss, np.array([0]), np.zeros((1, samples.width)), state[None])
        curve_each(loss, state, z, curved)
        V, se = z @ curved.T, np.full(len(varies), np.nan)
        if len(V) and np.linalg.matrix_rank(V, hermitian=True) == len(V):
            events = np.flatnonzero(samples.event)
            last = last_at_risk(samples.time, samples.time[events])
            means = np.cumsum(z * samples.weight, axis=1)[:, last] / np.cumsum(samples.weight)[last]
            influence = np.linalg.solve(V, z[:, events] - means)
            spread = np.sqrt(influence**2 @ samples.weight[events]) / samples.weight.sum()
            se[varies] = spread / (self.scale_[varies] * samples.time_unit)
        return se

    def _coefficients(self, columns: np.ndarray) -> pd.DataFrame:
        table = super()._coefficients(columns)
        return table if self.lam_ else table.assign(se=self.se_[columns], p_value=self.p_values_[columns])
