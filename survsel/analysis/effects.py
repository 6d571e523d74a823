"""The size of a fixed score's effect, and whether it holds over time."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from survsel.caught import caught_warnings
from survsel.checks.outcome import is_survival, surv, time_and_event
from survsel.methods.logistic import PenalizedLogistic
from survsel.methods.single_gene import single_gene_cox

Z = ndtri(0.975)
FEWEST_EVENTS_A_PERIOD = 5


def ratio(X: pd.DataFrame, y: np.ndarray) -> dict[str, float]:
    """The hazard or odds ratio per standard deviation of the last column, with Wald's interval and test."""
    z = standardise(X).set_axis(range(X.shape[1]), axis=1)
    with caught_warnings():  # separation shows as a very wide interval
        coef, se = _cox(z, y) if is_survival(y) else _logistic(z.to_numpy(), y)
    return _per_sd(coef, se) | {"p_value": 2 * ndtr(-abs(coef / se))}


def standardise(X: pd.DataFrame) -> pd.DataFrame:
    """Z-scores, with missing values at the mean."""
    filled = X.fillna(X.mean())
    z = (filled - filled.mean()) / filled.std()
    z.loc[:, X.nunique() <= 1] = 0.0  # a constant column, whose standard deviation is zero but for rounding
    return z


def independent(X: pd.DataFrame) -> list[str]:
    """The columns that vary, and that those before them do not determine."""
    z = standardise(X)
    kept: list[str] = []
    for name in z:
        if np.linalg.matrix_rank(z[[*kept, name]].to_numpy(), tol=1e-6) > len(kept):
            kept.append(name)
    return kept


def hazards_over_time(X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    """Each column's own hazard ratio per standard deviation, before and after the median event time.

    Under proportional hazards the two agree. `differs` marks a gap of over two standard errors. The table is
    empty if a period has too few events.
    """
    z = standardise(X).loc[:, X.nunique() > 1]
    time, event = time_and_event(y)
    middle = np.median(time[event])
    late = time > middle
    if z.empty or min(event[late].sum(), event[~late].sum()) < FEWEST_EVENTS_A_PERIOD:
        return pd.DataFrame()
    first = single_gene_cox(z, surv(np.minimum(time, middle), event & ~late))
    second = single_gene_cox(z[late], y[late])
    differs = (first["coef"] - second["coef"]).abs() > 2 * np.hypot(first["se"], second["se"])
    rows = [
        {"term": term, "period": period, **_per_sd(*fits.loc[term, ["coef", "se"]]), "differs": differs[term]}
        for term in z
        for period, fits in ((f"Up to {middle:.4g}", first), (f"After {middle:.4g}", second))
    ]
    return pd.DataFrame(rows)


def _per_sd(coef: float, se: float) -> dict[str, float]:
    """Missing if the data cannot pin the ratio down, as when a column separates the outcome."""
    logs = coef + Z * se * np.array([0, -1, 1]) if se < 5 else np.full(3, np.nan)
    return dict(zip(("estimate", "low", "high"), np.exp(logs), strict=True))


def _cox(z: pd.DataFrame, y: np.ndarray) -> tuple[float, float]:
    from lifelines import CoxPHFitter  # slow to import
    from lifelines.exceptions import ConvergenceError

    time, event = time_and_event(y)
    table = z.rename(columns=str).assign(time=time, event=event)
    try:
        # The slight ridge keeps a level without events finite.
        fit = CoxPHFitter(penalizer=1e-9).fit(table, "time", "event")
    except ConvergenceError:
        return np.nan, np.nan
    return fit.params_.iloc[-1], fit.standard_errors_.iloc[-1]


def _logistic(z: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    fit = PenalizedLogistic(lam=0).fit(z, y)
    design, variance = np.column_stack([np.ones(len(z)), z]), fit.predict_proba(z).prod(axis=1)
    information = (design.T * variance) @ design + 1e-9 * np.eye(design.shape[1])
    return fit.coef_[-1], np.sqrt(np.linalg.inv(information)[-1, -1])
