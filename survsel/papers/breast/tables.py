"""The chapter's tables, as frames for `pages.table`."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from survsel.papers.breast.results import CORRECTIONS, Results
from survsel.papers.breast.study import BASELINE, DOUBLE_LOOP, LASSO, METHODS, MUB, NESTED, ONCE, PROTOCOLS
from survsel.papers.claims import published
from survsel.papers.pages import MISSING, mean_se, number, p_value, percent
from survsel.plots.intervals import most_selected
from survsel.validation.metrics import auc


def interval_text(found: pd.Series) -> str:
    """``0.02 (-0.01, 0.05)``."""
    return f"{number(found['mean'])} ({number(found['low'])}, {number(found['high'])})"


def patients(results: Results) -> pd.DataFrame:
    """The paper's Table 1."""
    y, endpoint = results.pooled.y, results.data.endpoint
    rows = [
        (name, members.sum(), y[members].sum(), (y[members] == 0).sum())
        for name, members in results.groups.items()
    ]
    table = pd.DataFrame(rows, columns=["Analysis", "Patients", endpoint.capitalize(), "Others"])
    return table.assign(Share=(table.iloc[:, 2] / table["Patients"]).map(percent))


def genes(results: Results) -> pd.DataFrame:
    """The gene counts of the paper's Table 2."""
    rows = []
    for a in results.analyses.values():
        counts = {
            p: a.scores(p, "n_genes")[list(METHODS)].assign(Difference=a.extra_genes(p)) for p in PROTOCOLS
        }
        final = a.fit.genes | {"Difference": a.fit.genes[LASSO] - a.fit.genes[MUB]}
        rows += [
            {"Analysis": a.name, "Method": name, "All patients": final[name]}
            | {p: mean_se(found[name].mean(), found[name].std(), 1) for p, found in counts.items()}
            for name in final
        ]
    return _grouped(rows)


def scores(results: Results, measure: str) -> pd.DataFrame:
    """The estimates of the paper's Table 2, for ``"auc"`` or ``"auc_pr"``."""
    rows = []
    for a in results.analyses.values():
        for method in METHODS:
            for protocol in (ONCE, NESTED):
                row = {"Analysis": a.name, "Method": method, "Protocol": protocol}
                found = {
                    label: a.estimate(protocol, method, measure, key) for label, key in CORRECTIONS.items()
                }
                row |= {"Apparent": number(a.fit.score(method, measure))}
                row |= {label: number(mean) for label, (mean, _) in found.items()}
                row["Out of bag"] = mean_se(*found["Out of bag"], 2)
                loop = mean_se(*a.estimate(DOUBLE_LOOP, method, measure), 2)
                rows.append(row | {DOUBLE_LOOP: loop if protocol == NESTED else MISSING})
    return _grouped(rows)


def comparisons(results: Results) -> pd.DataFrame:
    """MUB less the LASSO: as the paper tests it, and out of sample."""
    return pd.DataFrame(
        {
            "Analysis": a.name,
            "Apparent": a.fit.delong.difference,
            "DeLong p": p_value(a.fit.delong.p_value),
            "Out of bag, nested": interval_text(a.difference(NESTED, MUB, LASSO)),
            DOUBLE_LOOP: interval_text(a.difference(DOUBLE_LOOP, MUB, LASSO)),
        }
        for a in results.analyses.values()
    )


def resamples(results: Results) -> pd.DataFrame:
    """What could not be fitted or scored, and how often a method selected nothing."""
    rows = []
    for a in results.analyses.values():
        for protocol, validation in a.validations.items():
            summary, counts = validation.summary.loc[MUB], a.scores(protocol, "n_genes").dropna()
            rows.append(
                {"Analysis": a.name, "Protocol": protocol, "Drawn": int(summary["n_resamples"])}
                | {"Failed": int(summary["n_failed"]), "No AUC": int(summary["n_undefined"])}
                | {"Warned": validation.problems.query("kind == 'warning'")["resample"].nunique()}
                | {f"No gene, {method}": percent((counts[method] == 0).mean()) for method in METHODS}
                | {"MUB has fewer": percent((a.extra_genes(protocol) > 0).mean())}
            )
    return _grouped(rows)


def baselines(results: Results) -> pd.DataFrame:
    """The pooled double loop, beside the models that use no gene."""
    a = results.pooled
    names = [name for name in (*METHODS, BASELINE, "null") if name in a.validations[DOUBLE_LOOP].names]
    measures = {"AUC": "auc", "AUCPR": "auc_pr", "Brier score": "brier"}
    reference = BASELINE if BASELINE in names else "null"
    return pd.DataFrame(
        {"Model": name.replace("null", "Null")}
        | {label: mean_se(*a.estimate(DOUBLE_LOOP, name, measure)) for label, measure in measures.items()}
        | {
            f"AUC less {reference.lower()}": (
                interval_text(a.difference(DOUBLE_LOOP, name, reference)) if name in METHODS else MISSING
            )
        }
        for name in names
    )


def within_subtypes(results: Results) -> pd.DataFrame:
    """The double-loop AUC among one subtype's patients, of the pooled model and of the subtype's own."""
    predictions, rows = results.pooled.validations[DOUBLE_LOOP].predictions, []
    for a in results.subtypes:
        row = {"Subtype": a.name}
        for method in METHODS:
            folds = predictions[a.members[predictions["row"]] & (predictions["model"] == method)]
            aucs = [auc(fold["event"].to_numpy(), fold["risk"]) for _, fold in folds.groupby("resample")]
            found = results.pooled.interval(DOUBLE_LOOP, pd.Series(aucs))
            row[f"{method}, pooled model"] = mean_se(found["mean"], found["se"], 2)
            row[f"{method}, own model"] = mean_se(*a.estimate(DOUBLE_LOOP, method), 2)
        rows.append(row)
    return pd.DataFrame(rows or {"Subtype": []})


def de_ronde(results: Results) -> pd.DataFrame:
    """The paper's Table 3, with what its text says of the column that we lack."""
    words = published("breast")["value"]
    rows = []
    for a in results.analyses.values():
        row = {"Analysis": a.name}
        for method in METHODS:
            row[f"{method} genes"] = number(a.estimate(DOUBLE_LOOP, method, "n_genes")[0], 1)
            row[f"{method} AUC"] = mean_se(*a.estimate(DOUBLE_LOOP, method), 2)
        rows.append(row | {"de Ronde et al.'s AUC, against the paper's": words[f"{a.name}:de_ronde"]})
    return pd.DataFrame(rows)


def grids(results: Results) -> pd.DataFrame:
    """The values chosen on the data's own grid and on the literal one, with the same inner folds."""
    return _grouped(
        {
            "Analysis": a.name,
            "Method": method,
            "Grid": grid,
            "\N{GREEK SMALL LETTER SIGMA}": fit.sigma[method],
            "τ": int(fit.models[method].shape_) if method == MUB else 2,
            "Genes": fit.genes[method],
            "Held-out log-likelihood": fit.held_out(method),
            "Apparent AUC": fit.score(method),
        }
        for a in results.analyses.values()
        for method in METHODS
        for grid, fit in (("Ours", a.fit), ("Literal", a.literal_fit))
    )


def signatures(results: Results) -> pd.DataFrame:
    """Each final model's genes and coefficients, and the genes that the bootstrap selects most."""
    rows = []
    for a in results.analyses.values():
        lists = {
            method: [f"{gene} ({number(coef)})" for gene, coef in a.fit.coefficients[method].dropna().items()]
            for method in METHODS
        }
        shares = most_selected(a.validations[ONCE].selection).reindex(columns=METHODS, fill_value=0)
        lists["Bootstrap"] = [
            f"{gene} ({'/'.join(str(share) for share in np.rint(100 * row).astype(int))})"
            for gene, row in shares.iterrows()
        ]
        rows += [{"Analysis": a.name, "Fit": k, "Genes": ", ".join(v) or "None"} for k, v in lists.items()]
    return pd.DataFrame(rows)  # it may run over pages, so every row is named


def _grouped(rows: Iterable[dict]) -> pd.DataFrame:
    """Name each analysis once."""
    table = pd.DataFrame(rows)
    return table.assign(Analysis=table["Analysis"].mask(table["Analysis"].duplicated(), ""))
