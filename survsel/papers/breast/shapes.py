"""The penalties and their thresholding rules, which need no data."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survsel.solver.penalties import Lasso, Scad, mub_terms

RULE_TAU = 10


def penalty_values(sizes: ArrayLike) -> pd.DataFrame:
    """Lee and Oh's penalty at coefficients of these positive sizes, a row per tau and lambda = 1 / sigma."""
    t = np.asarray(sizes, dtype=float)
    rows = {
        (tau, lam): [mub_terms(size, 1 / lam, tau)[0] for size in t] if tau else lam * t**2 / 2
        for tau in (0, 2, 10, 30)
        for lam in (0.5, 1.0, 1.5)
    }
    return pd.DataFrame(rows, index=t).T.rename_axis(["τ", "λ"])


def rule_values(estimates: ArrayLike) -> pd.DataFrame:
    """What each method makes of these positive least-squares estimates, a row per method and lambda."""
    rules = {
        "LASSO": _lasso,
        "MUB": _mub,
        "SCAD": lambda x, lam: float(Scad().threshold(x, lam)),
    }
    x = np.asarray(estimates, dtype=float)
    rows = {
        (name, lam): [rule(at, lam) for at in x] for name, rule in rules.items() for lam in (0.5, 1.0, 2.0)
    }
    return pd.DataFrame(rows, index=x).T.rename_axis(["Method", "λ"])


def _lasso(x: float, lam: float) -> float:
    return float(Lasso().threshold(x, lam))


def _mub(x: float, lam: float) -> float:
    """Ridge steps from the Lasso, as in the solver, for one observation of unit variance."""
    t, previous = _lasso(x, lam), np.inf
    while t > 1e-6 and abs(t - previous) > 1e-9:
        t, previous = x / (1 + mub_terms(t, 1 / lam**2, RULE_TAU)[1]), t
    return t if t > 1e-6 else 0.0
