"""The size of a fixed score's effect, and whether it holds over time.

Every Cox model here has the outcome's strata and entry times. With competing events it is cause-specific.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri

from survsel.caught import caught_warnings
from survsel.checks.outcome import is_survival, unpack
from survsel.cohort.cohort import Cohort
from survsel.cohort.names import natural_order
from survsel.methods.base import likelihood_of
from survsel.methods.cox import PenalizedCox
from survsel.methods.logistic import PenalizedLogistic
from survsel.solver.families.base import Derivatives
from survsel.validation.metrics import life_table

Z = ndtri(0.975)
FEWEST_EVENTS_A_PERIOD = 5
_LARGEST_ERROR = 5  # of a log ratio. Beyond it the data do not pin the ratio down, as under separation


def regression(X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    """The unpenalised Cox or logistic fit: each column's `coef` per standard deviation, and its `se`.

    Missing values take the mean. A column that those before it determine gets NaN.
    """
    table = pd.DataFrame(np.nan, X.columns, ["coef", "se"])
    y, kept = cause_specific(y), independent(X, y)
    events = unpack(y).event
    if not kept or not events.any() or (events.all() and not is_survival(y)):
        return table
    z = standardise(X[kept]).to_numpy()
    with caught_warnings():  # separation shows as a very large error
        fit = (PenalizedCox if is_survival(y) else PenalizedLogistic)(lam=0).fit(z, y)
    family = likelihood_of(y)
    design = family.samples.arrange(np.vstack([z.T, np.ones((int(family.has_intercept), len(z)))]))
    derivatives = Derivatives(family.loss())
    derivatives.evaluate(np.append(fit.coef_, getattr(fit, "intercept_", []))[: len(design)] @ design)
    information = len(z) * derivatives.hessian_times(design) @ design.T + 1e-9 * np.eye(len(design))
    table.loc[kept, "coef"] = fit.coef_
    table.loc[kept, "se"] = np.sqrt(np.abs(np.diag(np.linalg.inv(information))))[: len(kept)]
    return table


def cause_specific(y: np.ndarray) -> np.ndarray:
    """The outcome with any competing event as the end of follow-up. Right for hazards, wrong for risks."""
    return unpack(y)._replace(competing=None).pack() if is_survival(y) else y


def ratio(X: pd.DataFrame, y: np.ndarray) -> dict[str, float]:
    """The hazard or odds ratio per standard deviation of the last column, with Wald's interval and test."""
    return _wald(*regression(X.set_axis(range(X.shape[1]), axis=1), y).iloc[-1])


def standardise(X: pd.DataFrame) -> pd.DataFrame:
    """Z-scores, with missing values at the mean."""
    filled = X.fillna(X.mean())
    z = (filled - filled.mean()) / filled.std()
    z.loc[:, X.nunique() <= 1] = 0.0  # a constant column, whose standard deviation is zero but for rounding
    return z


def independent(X: pd.DataFrame, y: np.ndarray) -> list[str]:
    """The columns that vary, and that those before them and the outcome's strata do not determine."""
    z = standardise(X)
    z -= z.groupby(unpack(y).stratum_numbers()).transform("mean")
    kept: list[str] = []
    for name in z:
        if np.linalg.matrix_rank(z[[*kept, name]].to_numpy(), tol=1e-6) > len(kept):
            kept.append(name)
    return kept


def ratio_table(cohort: Cohort, markers: pd.DataFrame) -> pd.DataFrame:
    """A row per `term` and `model`: the ratios of the `markers` and of the covariates, alone and adjusted.

    Each marker is adjusted for the covariates, and each covariate for the others and the first marker.
    """
    covariates, y = cohort.X[cohort.covariates], cohort.y
    variables = _variables(cohort)
    rows = []
    for name in markers:
        rows += _ratios(markers[[name]], y, {name: name}, "unadjusted")
        if variables:
            rows += _ratios(covariates.join(markers[name]), y, {name: name}, "adjusted")
    everything = covariates.join(markers.iloc[:, :1])
    for terms in variables:
        known = covariates[list(terms)].notna().all(axis=1).to_numpy()
        rows += _ratios(covariates.loc[known, list(terms)], y[known], terms, "unadjusted")
    if variables and (len(variables) > 1 or markers.shape[1]):
        rows += _ratios(everything, y, {key: terms[key] for terms in variables for key in terms}, "adjusted")
    table = pd.DataFrame(rows, columns=["term", "model", "n", "estimate", "low", "high", "p_value"])
    return table.iloc[np.argsort(pd.factorize(table["term"])[0], kind="stable")].reset_index(drop=True)


def log_rank(y: np.ndarray, is_high: np.ndarray) -> dict[str, float]:
    """The log-rank test of two groups, within strata: its `chi_square` and `p_value`."""
    y, strata = cause_specific(y), unpack(y).stratum_numbers()
    excess = variance = 0.0
    for rows in (strata == number for number in np.unique(strata)):
        _, at_risk, events, *_ = life_table(y[rows])
        _, high_at_risk, high_events, *_ = life_table(y[rows], is_high[rows].astype(float))
        share = high_at_risk / at_risk
        excess += np.sum(high_events - events * share)
        variance += np.sum(events * share * (1 - share) * (at_risk - events) / np.maximum(at_risk - 1, 1))
    chi_square = excess**2 / variance if variance > 0 else np.nan
    return {"chi_square": chi_square, "p_value": chdtrc(1, chi_square)}


def hazards_over_time(X: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    """The hazard ratios of the columns in one model, before and after the median event time (`split`).

    Under proportional hazards the two agree. `differs` marks a gap at the 5% level, after Bonferroni's
    correction for the number of columns. The table is empty if a period has too few events.
    """
    X, outcome = X[independent(X, y)], unpack(y)
    middle = np.median(outcome.time[outcome.event])
    late = outcome.time > middle
    if X.empty or min(outcome.event[late].sum(), outcome.event[~late].sum()) < FEWEST_EVENTS_A_PERIOD:
        return pd.DataFrame()
    cut_short = outcome._replace(time=np.minimum(outcome.time, middle), event=outcome.event & ~late).pack()
    early = np.ones(len(y), bool) if outcome.entry is None else outcome.entry < middle
    X, unit = X.fillna(X.mean()), X.apply(_unit)
    first, second = (
        regression(X[rows], period[rows]).mul(unit / X[rows].std(), axis=0)
        for rows, period in ((early, cut_short), (late, y))
    )
    gap = (first["coef"] - second["coef"]).abs() / np.hypot(first["se"], second["se"])
    differs = gap > ndtri(1 - 0.025 / X.shape[1])
    rows = [
        {"term": term, "period": period, "split": middle, **_wald(*fits.loc[term]), "differs": differs[term]}
        for term in X
        for period, fits in (("early", first), ("late", second))
    ]
    return pd.DataFrame(rows).drop(columns="p_value")


def _variables(cohort: Cohort) -> list[Mapping[str, str]]:
    """Each clinical variable's columns, with the name of each one's comparison."""
    variables = []
    for covariate in cohort.encoding:
        if (levels := covariate["levels"]) is not None:
            name, others = covariate["name"], sorted(levels[1:], key=natural_order)
            variables.append({f"{name}={level}": f"{name}: {level} against {levels[0]}" for level in others})
    encoded = {column for terms in variables for column in terms}
    for name, values in cohort.X[[name for name in cohort.covariates if name not in encoded]].items():
        two = f"{name}: {values.max():g} against {values.min():g}"
        variables.append({name: two if values.nunique() == 2 else f"{name}, per SD ({values.std():.3g})"})
    present = [terms for terms in variables if terms and set(terms) <= set(cohort.covariates)]
    return sorted(present, key=lambda terms: cohort.covariates.index(next(iter(terms))))


def _ratios(X: pd.DataFrame, y: np.ndarray, terms: Mapping[str, str], model: str) -> list[dict[str, Any]]:
    fits = regression(X, y).mul(X.apply(_unit) / X.fillna(X.mean()).std(), axis=0)
    return [
        {"term": term, "model": model, "n": len(X), **_wald(*fits.loc[key])} for key, term in terms.items()
    ]


def _unit(values: pd.Series) -> float:
    """The step that a ratio is for: from one value to the other if there are two, else one SD."""
    return values.max() - values.min() if values.nunique() == 2 else values.std()


def _wald(coef: float, se: float) -> dict[str, float]:
    if not se < _LARGEST_ERROR:
        coef = se = np.nan
    estimate, low, high = np.exp(coef + Z * se * np.array([0, -1, 1]))
    return {"estimate": estimate, "low": low, "high": high, "p_value": 2 * ndtr(-abs(coef / se))}
