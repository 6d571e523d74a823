"""A cohort: genes, covariates and an outcome, with the account of how they were read."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from survsel.checks.outcome import designs_of
from survsel.cohort.covariates import Covariate

# The key in ``X.attrs`` of the patients that no model can score, each with the reason.
UNSCORABLE = "unscorable"
# The key in ``X.attrs`` and in ``reading`` that says that the genes are z-scores within each study.
WITHIN_STUDY = "within_study"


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
    groups : DataFrame
        The `study` and the `stratum` of each sample id, if they were named.
    missing : list of str
        The codes that were named as unknown, for any further column of `clinical` that comes into use.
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
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    missing: list[str] = field(default_factory=list)

    @property
    def study(self) -> np.ndarray | None:
        """Each patient's study, if they were named. The genes are then z-scores within each."""
        return self._labels("study")

    @property
    def strata(self) -> np.ndarray | None:
        """Each patient's stratum, if there are any. Those of `y` are split by study as well."""
        if self.groups.empty and "stratum" in designs_of(self.y):  # built by hand
            return self.y["stratum"]
        return self._labels("stratum")

    @property
    def is_pooled(self) -> bool:
        """Whether the patients are of more than one study."""
        return self.study is not None and len(set(self.study)) > 1

    def _labels(self, role: str) -> np.ndarray | None:
        return self.groups.loc[self.X.index, role].fillna("").to_numpy(str) if role in self.groups else None

    def __repr__(self) -> str:
        return f"Cohort(samples={len(self.X)}, genes={len(self.genes)}, covariates={self.covariates})"


def side_by_side(
    covariates: pd.DataFrame, values: np.ndarray, genes: list[str], *, within_study: bool = False
) -> pd.DataFrame:
    """Covariates then genes in one block of memory, which estimators can use without a copy."""
    matrix = np.hstack([covariates.to_numpy(float), values]) if covariates.shape[1] else values
    X = pd.DataFrame(matrix, index=covariates.index, columns=[*covariates.columns, *genes], copy=False)
    if within_study:
        X.attrs[WITHIN_STUDY] = True
    return X
