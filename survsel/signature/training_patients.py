"""Recognising the training patients in a second cohort, under their own ids or under new ones."""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtr

from survsel.cohort.names import loose, tcga_patient

NO_PATIENTS: dict[str, Any] = {"salt": "", "hashes": [], "profiles": []}
PROFILE_GENES, FEWEST_PROFILE_VALUES = 20, 6


def remember(X: pd.DataFrame, terms: pd.DataFrame) -> dict[str, Any]:
    """Salted hashes of the patients' ids, and of their values for some genes."""
    salt = _hash("", "\n".join(sorted(map(str, X.index))))
    profiles = sorted(filter(None, profile_hashes(salt, X, terms)))
    return {"salt": salt, "hashes": sorted(_id_hashes(salt, X.index)), "profiles": profiles}


def has_ids(patients: dict[str, Any], ids: Iterable[object]) -> np.ndarray:
    """Flags for the ids that `remember` was given. Files of format 1 hashed a TARGET barcode whole."""
    salt, names = patients["salt"], list(map(str, ids))
    whole = [_hash(salt, loose(name)) for name in names]
    return np.isin(_id_hashes(salt, names), patients["hashes"]) | np.isin(whole, patients["hashes"])


def _id_hashes(salt: str, ids: Iterable[object]) -> list[str]:
    """Of each id without its case and punctuation. A barcode counts as its patient."""
    return [_hash(salt, tcga_patient(name) or loose(name)) for name in map(str, ids)]


def profile_hashes(salt: str, X: pd.DataFrame, terms: pd.DataFrame) -> list[str]:
    """Of each patient's values for the first genes. Blank where too few values differ to mark a patient."""
    genes = terms.index[terms["role"] != "covariate"][:PROFILE_GENES]
    if len(genes.difference(X.columns)):
        return [""] * len(X)
    profiles = ([f"{value:z.4g}" for value in row] for row in X[genes].to_numpy(float))
    return [_hash(salt, " ".join(row)) if len(set(row)) >= FEWEST_PROFILE_VALUES else "" for row in profiles]


def has_training_moments(X: pd.DataFrame, terms: pd.DataFrame, n_training: int) -> bool:
    """Whether the genes' means and SDs are nearer to those of training than other patients' could be."""
    terms = terms[(terms["role"] != "covariate") & (terms["sd"] > 0) & terms.index.isin(X.columns)]
    if len(terms) < 2 or np.ptp(terms["sd"]) < 0.01 * terms["sd"].max():  # z-scores agree in every cohort
        return False
    z = (X[terms.index].fillna(terms["fill"]) - terms["mean"]) / terms["sd"]
    variance = 1 / len(X) + 1 / n_training  # of a difference in means, between independent cohorts
    # Each is about 1 for other patients, and falls to 0 as the overlap grows.
    of_means, of_sds = (z.mean() ** 2).mean() / variance, ((z.std(ddof=0) - 1) ** 2).mean() / (variance / 2)
    # Correlated genes count as fewer. Chance correlations are taken off first.
    squares = np.nan_to_num(z.corr().to_numpy() ** 2)
    independent = len(terms) ** 2 / max(len(terms), squares.sum() - len(terms) ** 2 / len(X))
    by_chance = chdtr(independent, independent * of_means) * chdtr(independent, independent * of_sds)
    return bool(max(of_means, of_sds) < 0.5 and by_chance < 1e-9)


def _hash(salt: str, text: str) -> str:
    return hashlib.sha256(f"{salt}{text}".encode()).hexdigest()[:16]
