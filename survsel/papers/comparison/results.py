"""From the stored folds to the evidence for which method to choose."""

from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

from survsel import plots
from survsel.papers.cohorts import StudyCohort, load_survset
from survsel.papers.comparison.study import COHORTS, FOLDS, REPEATS, outer_fold, plan
from survsel.papers.pages import Markdown, listing, number, span, with_se
from survsel.papers.store import Study, load
from survsel.validation.result import Validation

DEFAULT = "cox-lasso"


def studies(sources: list[StudyCohort] | None = None) -> list[Study]:
    cohorts = {
        source.name: (source.cohort.X[source.cohort.genes].to_numpy(), source.cohort.y)
        for source in sources or map(load_survset, COHORTS)
    }
    replicates = FOLDS * REPEATS * len(cohorts)
    return [
        Study("comparison", outer_fold, replicates, {"cohorts": cohorts}, default=True, unchecked=["seconds"])
    ]


class Results:
    """The comparison, loaded or computed. ``check=False`` skips the spot check."""

    def __init__(self, *, check: bool = True) -> None:
        self.sources = [load_survset(name) for name in COHORTS]
        tables = load(studies(self.sources)[0], check=check)
        self.scores, self.genes = tables["scores"], tables["genes"]
        self.validations = {
            source.name: Validation(plan(source.cohort.y), self.scores[self.scores["cohort"] == source.name])
            for source in self.sources
        }
        self.summary = pd.concat({name: v.summary for name, v in self.validations.items()}, names=["cohort"])
        self.methods = [name for name in self.validations[COHORTS[0]].names if name != "null"]

    def cohorts(self) -> pd.DataFrame:
        rows = [
            (
                source.name,
                source.endpoint,
                len(y := source.cohort.y),
                y["event"].sum(),
                len(source.cohort.genes),
            )
            for source in self.sources
        ]
        return pd.DataFrame(rows, columns=["Cohort", "Event", "Patients", "Events", "Genes"])

    def by_cohort(self, measure: str, digits: int) -> pd.DataFrame:
        """A row per model and a column per cohort, with standard errors."""
        cells = with_se(self.summary[measure], self.summary[f"{measure}_se"], digits)
        return cells.unstack("cohort").loc[[*self.methods, "null"], list(COHORTS)].rename_axis("Method")

    @cached_property
    def overall(self) -> pd.DataFrame:
        """A row per method: means over the cohorts, and the paired difference from the default."""
        means = self.summary.groupby("model")[["c_index", "auc", "brier", "n_genes"]].mean()
        paired = pd.concat(
            v.compare(DEFAULT).query("measure == 'c_index'") for v in self.validations.values()
        )
        gains, sizes = paired.groupby("model"), self.scores.query("measure == 'n_genes'")
        return means.assign(
            gain=gains["difference"].mean(),
            gain_se=gains["se"].agg(lambda errors: np.linalg.norm(errors) / len(errors)),
            failed=self.summary.groupby("model")["n_failed"].sum(),
            stability=self.genes.groupby(["method", "cohort"])[["resample", "name"]]
            .apply(_overlap)
            .groupby("method")
            .mean(),
            seconds=sizes.groupby(["method", "cohort"])["seconds"].median().groupby("method").mean(),
        ).loc[self.methods]

    def overall_table(self) -> pd.DataFrame:
        table = self.overall
        gains = with_se(table["gain"], table["gain_se"])
        columns = {"Concordance": table["c_index"], f"Less {DEFAULT}": gains, "AUC(t)": table["auc"]}
        columns |= {"Brier": table["brier"], "Genes": table["n_genes"], "Stability": table["stability"]}
        return pd.DataFrame(columns | {"Seconds": table["seconds"]}).rename_axis("Method")

    @plots.styled
    def figure(self) -> Figure:
        """Each method's concordance less the default's, beside its size."""
        table, rows = self.overall, np.arange(len(self.methods))
        figure, (left, right) = plt.subplots(1, 2, sharey=True, figsize=(6.5, 4), width_ratios=(3, 2))
        colors = [plots.color(method) for method in self.methods]
        left.axvline(0, **plots.GUIDE)
        left.hlines(rows, *(table["gain"] + sign * 2 * table["gain_se"] for sign in (-1, 1)), colors)
        left.scatter(table["gain"].fillna(0), rows, color=colors, zorder=3)
        left.set(xlabel=f"Concordance less that of {DEFAULT}", yticks=rows, yticklabels=self.methods)
        right.scatter(table["n_genes"], rows, color=colors)
        right.set(xlabel="Genes selected", xscale="log", ylim=(len(rows) - 0.5, -0.5))
        right.xaxis.set_major_formatter("{x:,g}")
        return figure

    def advice(self) -> Markdown:
        table = self.overall
        better, worse = (table.index[sign * table["gain"] > 2 * table["gain_se"]] for sign in (1, -1))
        advice = "" if len(better) else " So the Lasso is a sound first choice, though not a proven best."
        return Markdown(
            f"Over {len(COHORTS)} real cohorts the Cox Lasso had a mean concordance of "
            f"{number(table['c_index'][DEFAULT])}, with {number(table['n_genes'][DEFAULT], 0)} genes. "
            f"The other methods had {span(table['c_index'].drop(DEFAULT))}; "
            f"{listing(better, 'none')} did better by over two standard errors, and "
            f"{listing(worse, 'none')} worse.{advice}"
        )


def headline() -> Markdown:
    """The comparison's finding, for the preface."""
    return Results(check=False).advice()


def _overlap(genes: pd.DataFrame) -> float:
    """The mean Jaccard index of two training sets' signatures, where both have genes."""
    sets = [set(names) for _, names in genes.groupby("resample")["name"]]
    return pd.Series([len(a & b) / len(a | b) for a, b in combinations(sets, 2)], dtype=float).mean()
