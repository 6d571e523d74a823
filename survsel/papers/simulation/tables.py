"""The chapter's tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.stats import norm

from survsel.papers.pages import listing, mean_se, mean_se_of, number
from survsel.papers.simulation.results import Results
from survsel.papers.simulation.scenarios import EFFECT, SCENARIOS, SIZES, Scenario
from survsel.papers.simulation.study import SCREEN
from survsel.papers.sources import data_folder

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_NAMES = {"case": "Case", "method": "Method", "rho": "\N{GREEK SMALL LETTER RHO}"}


def scenarios() -> pd.DataFrame:
    rows = []
    for case, found in pd.DataFrame(SCENARIOS).groupby("case"):
        first = Scenario(*found.iloc[0])
        n, p, rho = (listing(f"{value:g}" for value in found[key].unique()) for key in ("n", "p", "rho"))
        signs = (first.beta > 0).sum(), (first.beta < 0).sum()
        rows.append((case, n, p, *signs, first.in_block.sum(), rho, first.n_candidates))
    return pd.DataFrame(
        rows, columns=["Case", "n", "p", "Harmful", "Protective", "In blocks", _NAMES["rho"], "Candidates"]
    )


def means(rows: pd.DataFrame, measure: str, index: list[str], across: str) -> pd.DataFrame:
    """Means with their Monte Carlo errors, in a column for each value of `across`."""
    return _spread(rows.groupby([*index, across], observed=True)[measure].agg(mean_se_of), across)


def auc_quantiles(results: Results) -> pd.DataFrame:
    groups = results.where(case="A").groupby(["n", "method", "p"], observed=True)["auc"]
    return _spread(groups.agg(lambda auc: ", ".join(map(number, auc.quantile(list(QUANTILES))))), "p")


def sensitivities(results: Results, case: str) -> pd.DataFrame:
    """For each group of true genes. A block is called that even where its correlation is 0."""
    groups: Mapping[str, str] = {
        f"{name}{f', {sign}' * (case == 'C')}": f"sensitivity_{kind}_{sign}"
        for sign in ("positive", "negative")[: 1 + (case == "C")]
        for name, kind in (("Block", "correlated"), ("Independent", "independent"))
    }
    rows = results.where(case=case)
    return pd.concat(
        {name: means(rows, measure, ["method"], "rho") for name, measure in groups.items()}, names=["Genes"]
    )


def schoenfeld_power(alpha: float, n: int) -> float:
    """Of the test of one standard normal covariate, if half the patients have the event."""
    return float(norm.cdf(EFFECT * np.sqrt(n / 2) - norm.isf(alpha / 2)))


def realised_power(results: Results, alpha: float, n: int) -> pd.Series:
    """Of the same test in case A, in each replicate."""
    return results.by_replicate("sensitivity", case="A", n=n, method=f"sgt_{alpha}")


def screen_power(results: Results, **scenario: object) -> float:
    """The share of true genes that pass the screen, by the power at 0.05 and a normal test statistic."""
    power = results.by_replicate("sensitivity", method="sgt_0.05", **scenario).mean()
    return float(norm.cdf(norm.ppf(power) + norm.isf(0.05 / 2) - norm.isf(SCREEN / 2)))


def power(results: Results) -> pd.DataFrame:
    rows = [
        (f"{alpha}", n, schoenfeld_power(alpha, n), mean_se_of(realised_power(results, alpha, n)))
        for alpha in (0.001, 0.05)
        for n in SIZES
    ]
    return pd.DataFrame(rows, columns=["Level", "n", "Schoenfeld's formula", "In case A"])


def slopes(results: Results) -> pd.DataFrame:
    """The mean one-gene slopes at n = 200 and p = 250, by group of genes."""
    groups = results.slopes.query("n == 200 and p == 250").groupby(["case", "rho", "group"], sort=False)
    table = groups.agg(
        Mean=("mean", "mean"), Lowest=("mean", "min"), Highest=("mean", "max"), SE=("se", "max")
    )
    return table.rename_axis(["Case", _NAMES["rho"], "Genes"]).rename(index=str, level=1)


def against_r(results: Results) -> pd.DataFrame:
    """Our means beside those of an independent run in R. z is the difference over its error."""
    theirs = pd.read_csv(data_folder() / "results" / "simulation_r.csv")
    keys, measures = [*Scenario._fields, "method"], list(theirs["measure"].unique())
    ours = results.rows.groupby(keys, observed=True)[measures].agg(["mean", "sem"]).stack(0)
    both = theirs.join(ours.add_prefix("our_"), on=[*keys, "measure"])
    return both.assign(z=(both["our_mean"] - both["mean"]) / np.hypot(both["our_sem"], both["se"]))


def against_r_table(both: pd.DataFrame) -> pd.DataFrame:
    digits = np.where(both["measure"] == "n_selected", 1, 3)
    cells = {
        "Ours": list(map(mean_se, both["our_mean"], both["our_sem"], digits)),
        "R": list(map(mean_se, both["mean"], both["se"], digits)),
    }
    table = both[["case", "method", "measure"]].assign(**cells, z=both["z"])
    return table.rename(columns=_NAMES | {"measure": "Measure"}).sort_values("Case", kind="stable")


def _spread(cells: pd.Series, across: str) -> pd.DataFrame:
    table = cells.unstack(across).rename(columns=lambda value: f"{_NAMES.get(across, across)} = {value:g}")
    return table.rename_axis([_NAMES.get(name, name) for name in table.index.names])
