"""The Cox model of the competing cause."""

import numpy as np

from survsel.solver.continuation import Continuation
from survsel.solver.families import Cox
from survsel.solver.path import null_path, warn
from survsel.solver.penalties import Lasso
from survsel.solver.standardize import Design


def fit_other_cause(X: np.ndarray, columns: np.ndarray, family: Cox) -> np.ndarray:
    """A coefficient for each column of X, of which only these `columns` are fitted, without a penalty."""
    other, coef = family.other_cause(), np.zeros(X.shape[1])
    if len(columns) and other.samples.event.any():
        design = Design(X[:, columns], other, None, np.arange(len(columns)), standardized=True)
        fit = Continuation(design, Lasso(), np.array([0]))
        if fit.needed_ridge:
            warn("The competing events are too few for the unpenalised columns, so those got a slight ridge.")
        coef[columns] = null_path(fit, 0.0).coef[0]
    return coef
