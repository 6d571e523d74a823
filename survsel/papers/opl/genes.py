"""Which genes the replicates selected, and how each does alone."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from survsel.methods.imputation import MeanImputer
from survsel.papers.opl.results import Results
from survsel.papers.opl.study import NESTED, PENALTIES, label, refit
from survsel.validation.metrics import auc_curve, status_at

# The nested models, fitted on everyone, are the scaled fits.
SCALINGS = {"scaled": NESTED, "unscaled": "unscaled"}
STABLE = 0.9
N_BEST = 5


def selection(results: Results, method: str, scaling: str, scheme: str = "everyone") -> pd.DataFrame:
    """A row per gene ever selected: `frequency`, and the `mean` and `sem` of its coefficient when selected.

    Replicates differ in their tuning partition, and with ``scheme="split"`` in their patients too.
    """
    table = _rows(results, method, scaling, scheme).groupby("name")["value"].agg(["size", "mean", "sem"])
    return table.assign(frequency=table.pop("size") / results.replicates)


def sizes(results: Results, method: str, scaling: str) -> pd.Series:
    """How many genes each replicate selected on everyone."""
    counts = _rows(results, method, scaling, "everyone").groupby("replicate").size()
    return counts.reindex(range(results.replicates), fill_value=0)


def selected(results: Results, scaling: str, methods: Iterable[str] = PENALTIES) -> set[str]:
    """The genes that any of `methods` ever selected on everyone."""
    return {gene for name in methods for gene in selection(results, name, scaling).index}


def common(results: Results, scaling: str) -> list[str]:
    """The genes that all three penalties selected."""
    return sorted(set.intersection(*(selected(results, scaling, [name]) for name in PENALTIES)))


def single_auc(results: Results, genes: Iterable[str]) -> pd.Series:
    """Each gene's median AUC(t) on the whole cohort, in its better direction; the highest first."""
    cohort = results.source.cohort
    status, values = status_at(cohort.y, results.split.plan.times), cohort.X[sorted(genes)]
    filled = MeanImputer().fit_transform(values) if values.shape[1] else values
    auc = pd.Series({gene: np.nanmedian(auc_curve(status, x)) for gene, x in filled.items()}, dtype=float)
    return auc.clip(lower=1 - auc).round(9).sort_values(ascending=False, kind="stable")


def best(results: Results) -> pd.Series:
    """The highest `single_auc` among the genes selected under either scaling."""
    return single_auc(results, {gene for name in SCALINGS for gene in selected(results, name)}).head(N_BEST)


def joint_fit(results: Results, genes: list[str]) -> pd.DataFrame:
    """`coef`, `se` and `p_value` in one unpenalised additive model of these genes, on the whole cohort."""
    if not genes:
        return pd.DataFrame(columns=["coef", "se", "p_value"], dtype=float)
    cohort = results.source.cohort
    model = refit(genes).fit(cohort.X, cohort.y)[-1]
    return pd.DataFrame({"coef": model.coef_, "se": model.se_, "p_value": model.p_values_}, genes)


def _rows(results: Results, method: str, scaling: str, scheme: str) -> pd.DataFrame:
    rows = results.tables["genes"]
    return rows[(rows["method"] == label(method, SCALINGS[scaling])) & (rows["scheme"] == scheme)]
