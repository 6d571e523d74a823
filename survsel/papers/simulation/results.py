"""The stored replicates, and their means with Monte Carlo errors."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from survsel.papers.pages import Markdown, number, percent
from survsel.papers.simulation.scenarios import SCENARIOS, Scenario
from survsel.papers.simulation.study import run_replicate
from survsel.papers.store import Study, load

REPLICATES = 2000
NETS = ["enet_1", "enet_0.7", "enet_0.5", "enet_0.3"]
PAPERS_METHODS = ["sgt_0.05", "sgt_0.001", "fdr_0.05", "fdr_0.1", *NETS, "marsa"]
METHODS = [*PAPERS_METHODS, "fdr_0.05_screened", "fdr_0.1_screened"]
CORRELATED = [0.4, 0.6, 0.8]


def studies() -> list[Study]:
    summed = {"coefficients": [*Scenario._fields, "gene"]}
    return [
        Study("simulation", run_replicate, REPLICATES, {"scenarios": SCENARIOS}, default=True, summed=summed)
    ]


class Results:
    """The study, loaded or computed. ``check=False`` skips the spot check.

    Attributes
    ----------
    rows : DataFrame
        A row per scenario, replicate and method.
    slopes : DataFrame
        A row per scenario and true gene: the `mean` one-gene slope, its `se`, and the gene's `group`.
    """

    def __init__(self, *, check: bool = True) -> None:
        tables = load(studies()[0], check=check)
        rows = tables["results"].astype({"case": "category", "method": pd.CategoricalDtype(METHODS)})
        n_true = rows["case"].map({scenario.case: len(scenario.beta) for scenario in SCENARIOS}).astype(int)
        n_false = ((1 - rows["specificity"]) * (rows["p"] - n_true)).round()
        self.rows = rows.assign(
            auc=(rows["sensitivity"] + rows["specificity"]) / 2,
            false_share=n_false / rows["n_selected"].clip(lower=1),
            event_share=rows["n_events"] / rows["n"],
        )
        sums = tables["coefficients"]
        mean = sums["coef"] / sums["replicates"]
        self.slopes = sums[[*Scenario._fields, "gene"]].assign(
            mean=mean,
            se=np.sqrt((sums["coef_squared"] / sums["replicates"] - mean**2) / (sums["replicates"] - 1)),
            group=[
                _group(Scenario(*setting), gene)
                for *setting, gene in sums[[*Scenario._fields, "gene"]].values
            ],
        )

    def where(self, **wanted: Any) -> pd.DataFrame:
        """The rows whose columns have these values, or one of these lists of values."""
        return self.rows[
            np.all([self.rows[key].isin(np.atleast_1d(value)) for key, value in wanted.items()], axis=0)
        ]

    def by_replicate(self, measure: str, **wanted: Any) -> pd.Series:
        """The measure's mean over those rows, in each replicate. Replicates are independent."""
        return self.where(**wanted).groupby("replicate")[measure].mean()

    def mean(self, measure: str, **wanted: Any) -> str:
        """For prose: two digits, at which the Monte Carlo error hardly shows."""
        return (number if measure == "auc" else percent)(self.where(**wanted)[measure].mean())


def headline() -> Markdown:
    """The chapter's main findings, for the preface."""
    mean = partial(Results(check=False).mean, case="A")
    lasso, fdr = (partial(mean, n=200, method=method) for method in ("enet_1", "fdr_0.1"))
    return Markdown(
        "Sample size decides what any method can find. "
        f"With 50 patients the Lasso found {mean('sensitivity', n=50, method='enet_1')} of the true genes. "
        f"With 200 it found {lasso('sensitivity')}, but {lasso('false_share')} of its genes were false. "
        "Selection at a false discovery rate of 0.1, which the paper advises, "
        f"then found {fdr('sensitivity')}, and {fdr('false_share')} of its genes were false. "
        "By the paper's own measure, the mean of sensitivity and specificity, "
        f"that advice did not hold: {fdr('auc')}, against {lasso('auc')} for the Lasso."
    )


def _group(scenario: Scenario, gene: int) -> str:
    kind = "block" if scenario.in_block[gene - 1] else "independent"
    return f"{kind}, {'positive' if scenario.beta[gene - 1] > 0 else 'negative'}"
