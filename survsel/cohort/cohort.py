"""A cohort: genes, covariates and an outcome, with the account of how they were read."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.covariates import Covariate

# The key in ``X.attrs`` of the patients that no model can score, each with the reason.
UNSCORABLE = "unscorable"


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """Patients ready for an estimator.

    Attributes
    ----------
    X : DataFrame of shape (n, c + p)
        The encoded covariates, then the genes, indexed by sample id. Missing values are NaN.
    y : array of shape (n,)
        A survival outcome, or a 0/1 response. Empty for patients read without an outcome.
    covariates : list of c names
        The encoded covariate columns, such as ``age`` and ``stage=II``.
    genes : list of p names
    clinical : DataFrame with n rows
        The joined clinical table. Cells read from a file stay text, or NaN.
    notes : list of str
        Who and what was read, left out or recoded.
    warnings : list of str
        The notes that ask for the user's attention.
    encoding : list of dict
        JSON-able. Pass it as ``encoding=`` to encode another cohort's covariates in the same way.
    reading : dict
        JSON-able: the outcome's columns and coding, and how the expression was normalised. Pass it as
        ``reading=`` to normalise other patients in the same way.
    exclusions : dict
        How many of the expression file's samples were left out for each reason, in order.
    """

    X: pd.DataFrame
    y: np.ndarray
    covariates: list[str]
    genes: list[str]
    clinical: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    encoding: list[Covariate] = field(default_factory=list)
    reading: dict[str, Any] = field(default_factory=dict)
    exclusions: dict[str, int] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Cohort(samples={len(self.X)}, genes={len(self.genes)}, covariates={self.covariates})"


def side_by_side(covariates: pd.DataFrame, values: np.ndarray, genes: list[str]) -> pd.DataFrame:
    """Covariates then genes in one block of memory, which estimators can use without a copy."""
    matrix = np.hstack([covariates.to_numpy(float), values]) if covariates.shape[1] else values
    return pd.DataFrame(matrix, index=covariates.index, columns=[*covariates.columns, *genes], copy=False)
