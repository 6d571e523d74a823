"""A selection repeated on the same patients, since the genes depend on the folds that tune it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from survsel.papers.store import Tables


def select_on_everyone(
    replicate: int,
    models: Mapping[str, Any],
    X: pd.DataFrame,
    y: np.ndarray,
) -> Tables:
    """Tune each model on a fresh partition of the cohort, and list its genes."""
    fits, genes = [], []
    for name, model in models.items():
        fit = clone(model).set_params(random_state=replicate).fit(X, y)
        tuning = getattr(fit, "lam_", np.nan), getattr(fit, "shape_", np.nan)
        fits.append((name, len(fit.signature_), *tuning))
        genes += [(name, gene, coef) for gene, coef in fit.signature_.items()]
    return {
        "fits": pd.DataFrame(fits, columns=["method", "n_genes", "lam", "shape"]),
        "genes": pd.DataFrame(genes, columns=["method", "gene", "coef"]),
    }
