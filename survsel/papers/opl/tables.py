"""The chapter's tables."""

import numpy as np
import pandas as pd

from survsel.papers.opl import genes
from survsel.papers.opl.design import SIZES
from survsel.papers.opl.noise import TUNED
from survsel.papers.opl.results import Results
from survsel.papers.opl.study import BOOSTING, COMBINED, METHODS, PENALTIES, PROTOCOLS, label
from survsel.papers.pages import (
    Markdown,
    listing,
    mean_se,
    mean_se_of,
    number,
    p_value,
    percent,
    table,
    with_se,
)
from survsel.validation.result import Validation

PER_YEARS = 100  # coefficients are shown as events per this many patient-years
GENE_MODELS = [label(name, protocol) for protocol in PROTOCOLS for name in [*METHODS, COMBINED]]
MODELS = [*GENE_MODELS, "clinical", "null"]
LISTED = 0.1  # rarer genes would fill pages


def signatures(results: Results, scaling: str) -> Markdown:
    """The paper's Table 1: each gene's frequency and mean coefficient under each penalty."""
    found = {name: genes.selection(results, name, scaling) for name in PENALTIES}
    shares = pd.DataFrame({name: rows["frequency"] for name, rows in found.items()}).sort_index().fillna(0)
    shares = shares[shares.max(axis=1) >= LISTED]
    order = shares.sum(axis=1).round(9).sort_values(ascending=False, kind="stable").index
    columns = {}
    for name, rows in found.items():
        shown = rows.reindex(order)
        columns[f"{name}, %"] = 100 * shown["frequency"]
        columns[f"{name}, coefficient"] = with_se(PER_YEARS * shown["mean"], PER_YEARS * shown["sem"], 2)
    return table(pd.DataFrame(columns, order).rename_axis("Gene"), 0, empty="No gene to list")


def stability(results: Results) -> Markdown:
    """How many genes each method selects, and how many of them nearly always."""
    rows = []
    for scaling, methods in {"scaled": METHODS, "unscaled": list(PENALTIES)}.items():
        for name in methods:
            sizes = genes.sizes(results, name, scaling)
            row = {"Method": f"{name}, {scaling}", "Genes (SE)": mean_se_of(sizes, 1)}
            row["Empty"] = percent((sizes == 0).mean())
            for scheme, title in {"everyone": "partitions", "split": "training sets"}.items():
                if scheme == "everyone" or scaling == "scaled":
                    shares = genes.selection(results, name, scaling, scheme)["frequency"]
                    row[f"Stable over {title}"] = f"{(shares > genes.STABLE).sum()} / {len(shares)}"
            rows.append(row)
    return table(pd.DataFrame(rows))


def overlap(results: Results) -> Markdown:
    """The genes that the penalties share with each other, and with boosting."""
    boosted, rows = genes.selected(results, "scaled", [BOOSTING]), {}
    for scaling in genes.SCALINGS:
        shared = sorted(genes.selected(results, scaling) & boosted)
        rows[f"All three penalties, {scaling}"] = genes.common(results, scaling)
        rows[f"A penalty, {scaling}, and {BOOSTING}"] = shared
    found = [(title, len(names), listing(names)) for title, names in sorted(rows.items(), reverse=True)]
    return table(pd.DataFrame(found, columns=["Selected by", "Number", "Genes"]))


def discrimination(results: Results) -> Markdown:
    """AUC over the splits, with the protocols side by side."""
    found = results.performance
    columns = {"median": found["median_auc"], "mean (SE)": with_se(found["auc"], found["auc_se"], 2)}
    shown = pd.DataFrame(columns | {"genes": [number(size, 1) for size in found["n_genes"]]})
    return table(_side_by_side(shown, [*METHODS, COMBINED, "clinical"], "Model"))


def errors(results: Results) -> Markdown:
    """Integrated Brier scores over the subsamples, with the protocols side by side."""
    found = results.performance
    left_out = with_se(found["left_out"], found["error_se"], 3)
    shown = pd.DataFrame({"apparent": found["apparent"], "left out (SE)": left_out, ".632+": found["error"]})
    return table(_side_by_side(shown, [*METHODS, COMBINED, "clinical", "null"], "Model"), 3)


def gains(results: Results) -> Markdown:
    """Each model's paired gain over the clinical one."""
    measures = {"AUC": "auc", "left-out error": "left_out"}
    columns = {
        title: [mean_se(*results.gain(name, "clinical", measure)) for name in GENE_MODELS]
        for title, measure in measures.items()
    }
    return table(_side_by_side(pd.DataFrame(columns, GENE_MODELS), [*METHODS, COMBINED], "Model"))


def over_time(validation: Validation, column: str, digits: int) -> Markdown:
    """A column of `Validation.curves` at five times of the grid."""
    curves = validation.curves.pivot(index="model", columns="time", values=column).reindex(MODELS)
    shown = curves.iloc[:, np.unique(np.linspace(0, curves.shape[1] - 1, 5).round().astype(int))]
    return table(shown.rename(columns="{:.1f} years".format).rename_axis("Model"), digits)


def best_genes(results: Results) -> Markdown:
    """The best single genes, and their joint additive model."""
    auc = genes.best(results)
    fit = genes.joint_fit(results, list(auc.index))
    columns = {
        "Median AUC(t)": auc,
        "Coefficient (SE)": with_se(PER_YEARS * fit["coef"], PER_YEARS * fit["se"], 2),
        "Nominal p-value": fit["p_value"].map(p_value),
    }
    return table(pd.DataFrame(columns, auc.index).rename_axis("Gene"), 3, empty="No gene to list")


def noise(results: Results) -> Markdown:
    """AUC on pure noise, by the number of genes."""
    found = results.noise
    shown = pd.DataFrame(
        {"median": found["median_auc"], "mean (SE)": with_se(found["auc"], found["auc_se"], 2)}
    )
    return table(_side_by_side(shown, [*map(str, SIZES), TUNED], "Genes"))


def _side_by_side(rows: pd.DataFrame, names: list[str], title: str) -> pd.DataFrame:
    """A row per name, under each protocol. The clinical and null models are the same under both."""
    halves = {
        protocol.capitalize(): rows.loc[[n if n in rows.index else label(n, protocol) for n in names]]
        for protocol in PROTOCOLS
    }
    return pd.concat(
        {key: half.set_axis(pd.Index(names, name=title)) for key, half in halves.items()}, axis=1
    )
