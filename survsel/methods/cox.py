"""The penalised Cox model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from survsel.checks.outcome import check_survival
from survsel.methods.base import SurvivalModel
from survsel.methods.baseline_hazards import CoxBaseline
from survsel.methods.penalized import LASSO, PARAMETERS, Data, PenalizedModel
from survsel.solver.losses import COX
from survsel.solver.penalties import Penalty
from survsel.solver.samples import is_efron


class PenalizedCox(PenalizedModel, SurvivalModel):
    __doc__ = f"""Cox's proportional hazards model, minimising ``-loglik / n + sum p(|beta_j|)``.

    Cross-validation maximises Verweij and van Houwelingen's log-likelihood. The automatic grid has 100
    lambdas, from the smallest that selects nothing down to 0.01 of it (1e-4 with more samples than genes).

    Parameters
    ----------
    ties : {{"efron", "breslow"}}{PARAMETERS}
    """

    _kind = COX
    _title = "Cox model"

    def __init__(
        self,
        penalty: Penalty = LASSO,
        *,
        lam: float | Sequence[float] | np.ndarray | None = None,
        cv: Any = 10,
        cv_repeats: int = 1,
        rule: str = "min",
        ties: str = "efron",
        unpenalized: Sequence[str | int] = (),
        standardize: bool = True,
        n_lams: int | None = None,
        lam_min_ratio: float | None = None,
        early_stopping: bool = True,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            penalty,
            lam=lam,
            cv=cv,
            cv_repeats=cv_repeats,
            rule=rule,
            unpenalized=unpenalized,
            standardize=standardize,
            n_lams=n_lams,
            lam_min_ratio=lam_min_ratio,
            early_stopping=early_stopping,
            random_state=random_state,
        )
        self.ties = ties

    def _is_efron(self) -> bool:
        return is_efron(self.ties)

    def _outcome(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        return check_survival(y)

    def _finish(self, data: Data, y: Any, intercept: float) -> None:
        self.baseline_ = CoxBaseline.fit(data.time, data.event, data.weight, self._training_score(data.X))
