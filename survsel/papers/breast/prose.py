"""The sentences whose wording depends on the cohort or on the results."""

import pandas as pd

from survsel.papers.breast.results import Results
from survsel.papers.breast.study import BASELINE, DOUBLE_LOOP, FOLDS, LASSO, METHODS, MUB, NESTED, ONCE
from survsel.papers.breast.tables import interval_text
from survsel.papers.pages import Markdown, escape, listing, number, p_value, span
from survsel.wording import count

_NAMES = {MUB: "MUB", LASSO: "the LASSO", BASELINE: "subtype alone"}


def headline() -> Markdown:
    """The chapter's main findings on the cohort that is present, for the preface."""
    results = Results().load(check=False)
    first = (
        f"Data: {escape(results.data.label)}. To predict {results.data.endpoint}, {_gene_counts(results)}."
    )
    return Markdown(
        f"{first} {_accuracy(results)} {_baseline(results) if results.data.subtypes else ''}".strip()
    )


def cohort(results: Results) -> Markdown:
    """Which cohort this is, and what it can show."""
    data = results.data
    standing = {
        "paper": "This is our reconstruction of the paper's cohort, so the numbers can be compared.",
        "same-endpoint": "It has the paper's endpoint but **is not the paper's cohort**, "
        "so it can test the claims about the methods and not the paper's numbers.",
        "stand-in": f"This is a **stand-in** for the paper's cohort, and the endpoint is {data.endpoint}. "
        "It shows how the methods behave, and says nothing about the paper's numbers or about chemotherapy.",
    }
    return Markdown(f"{escape(data.source)} {standing[data.kind]}")


def provenance(results: Results) -> Markdown:
    """What was done to the genes before any resampling."""
    if results.data.name.startswith("MAQC-II"):
        return Markdown(
            "The MAQC-II genes [@popovici2010] were filtered before they reached us, by an undocumented rule "
            "that resampling cannot repeat, and the cohort's two batches differ in expression."
        )
    if results.data.kind == "paper":
        return Markdown("Each series was z-scored before resampling, without use of the outcome.")
    return Markdown("The genes are taken as the source gives them.")


def findings(results: Results) -> dict[str, Markdown]:
    """The conclusions that open the chapter, and the sentences that sections repeat or add."""
    writers = {
        "conclusion": _conclusion,
        "genes": _sparsity,
        "accuracy": _accuracy,
        "optimism": _optimism,
        "baseline": _baseline,
        "subtypes": _subtypes,
        "nesting": _nesting,
        "delong": _delong,
        "tuning": _tuning,
        "empty": _empty,
        "grid": _grid,
    }
    return {name: Markdown(write(results)) for name, write in writers.items()}


def _gene_counts(results: Results) -> str:
    genes = results.pooled.fit.genes
    return f"MUB selects {count(genes[MUB], 'gene')} and the LASSO {genes[LASSO]}"


def _conclusion(results: Results) -> str:
    usually = (results.pooled.extra_genes(NESTED) > 0).mean() > 0.5
    gap = results.pooled.difference(DOUBLE_LOOP, MUB, LASSO)
    unclear = (
        f"It is not shown to predict worse, but a loss of {number(-gap['low'])} in AUC is not ruled out."
    )
    accuracy = _by_sign(gap, "It predicts better.", "It predicts worse.", unclear)
    return f"In the pooled analysis, MUB is {'' if usually else 'not '}usually the sparser method. {accuracy}"


def _sparsity(results: Results) -> str:
    extra = results.pooled.extra_genes(NESTED)
    return (
        f"On all patients, {_gene_counts(results)}. With both tuned afresh, "
        f"MUB selects fewer in {(extra > 0).sum()} of {len(extra)} bootstrap samples."
    )


def _aucs(results: Results, protocol: str) -> str:
    mub, lasso = (number(results.pooled.estimate(protocol, method)[0]) for method in METHODS)
    return f"{mub} for MUB and {lasso} for the LASSO"


def _accuracy(results: Results) -> str:
    gap = results.pooled.difference(DOUBLE_LOOP, MUB, LASSO)
    verdict = _by_sign(
        gap, "so MUB predicts better", "so the LASSO predicts better", "so neither is shown to be better"
    )
    return (
        f"The AUC in held-out patients is {_aucs(results, DOUBLE_LOOP)}; the difference, "
        f"with its 95% interval, is {interval_text(gap)}, {verdict}."
    )


def _optimism(results: Results) -> str:
    a = results.pooled
    apparent = listing(number(a.fit.score(method)) for method in METHODS)
    corrected = listing(number(a.estimate(ONCE, method, "auc", "bootstrap")[0]) for method in METHODS)
    return (
        f"On the patients that they were fitted to, the two score {apparent}, and the regular bootstrap "
        f"corrects that to {corrected}. The held-out values are the ones to quote."
    )


def _baseline(results: Results) -> str:
    if not results.data.subtypes:
        return "Whether genes beat the clinical subtype cannot be asked here: the cohort records no subtypes."
    gaps = {method: results.pooled.difference(DOUBLE_LOOP, method, BASELINE) for method in METHODS}
    verdicts = [
        f"{_NAMES[method]} does {side}"
        for method, gap in gaps.items()
        if (side := _by_sign(gap, "better", "worse", ""))
    ]
    alone = results.pooled.estimate(DOUBLE_LOOP, BASELINE)[0]
    return (
        f"The clinical subtype alone, with no gene, reaches an AUC of {number(alone)}, "
        f"and {listing(verdicts, 'neither method is shown to beat it')}."
    )


def _subtypes(results: Results) -> str:
    if not results.data.subtypes:
        return (
            "The four subtype analyses need each patient's ER, PR and HER2 status, which this cohort lacks."
        )
    small = [name for name in results.data.subtypes if name not in results.analyses]
    skipped = f" Not analysed, for having under {FOLDS} patients in a class: {listing(small)}." * bool(small)
    if not results.subtypes:
        return skipped.strip()
    better = [
        f"{_NAMES[method]} in {a.name}"
        for a in results.subtypes
        for method in METHODS
        if a.difference(DOUBLE_LOOP, method, "null")["low"] > 0
    ]
    aucs = [a.estimate(DOUBLE_LOOP, method)[0] for a in results.subtypes for method in METHODS]
    sizes = [len(a.y) for a in results.subtypes]
    return (
        f"Trained within one subtype ({span(sizes)} patients), the methods have held-out AUCs of "
        f"{span(aucs)}. The 95% interval lies above chance for "
        f"{listing(better, 'none of them')}.{skipped}"
    )


def _nesting(results: Results) -> str:
    fit = results.pooled.fit
    if not (larger := fit.larger_in_mub).size:
        return "The two models share no gene."
    return (
        f"The LASSO has {len(larger)} of MUB's {count(fit.genes[MUB], 'gene')}, "
        f"and MUB's coefficient is the larger for {larger.sum()} of them. "
        f"MUB's largest is that of {escape(fit.coefficients[MUB].abs().idxmax())}."
    )


def _delong(results: Results) -> str:
    test = results.pooled.fit.delong
    return (
        f"The apparent AUC is {number(test.auc_first)} for MUB and {number(test.auc_second)} for the LASSO, "
        f"and DeLong's p-value is {p_value(test.p_value)}."
    )


def _tuning(results: Results) -> str:
    spread = [
        number(results.pooled.scores(protocol, "n_genes")[LASSO].std(), 1) for protocol in (ONCE, NESTED)
    ]
    return (
        f"The pooled out-of-bag AUC is {_aucs(results, ONCE)} when tuned once, and {_aucs(results, NESTED)} "
        f"when nested. The LASSO's number of genes has a standard deviation of {spread[0]} when tuned once, "
        f"and {spread[1]} when nested."
    )


def _empty(results: Results) -> str:
    mub, lasso = (
        listing((a.name for a in results.subtypes if not a.fit.genes[m]), "no subtype") for m in METHODS
    )
    return f"MUB's final model is empty in {mub}; the LASSO's in {lasso}."


def _grid(results: Results) -> str:
    ours, literal = results.pooled.fit, results.pooled.literal_fit
    below = [_NAMES[method] for method in METHODS if ours.sigma[method] < 1 / 30]
    losses = listing(number(literal.held_out(method) - ours.held_out(method), 1) for method in METHODS)
    return (
        f"Pooled, our best value lies below that whole grid for {listing(below, 'neither method')}. "
        f"Held to it, MUB selects {count(literal.genes[MUB], 'gene')} and the LASSO {literal.genes[LASSO]}, "
        f"and their held-out log-likelihoods change by {losses}."
    )


def _by_sign(gap: pd.Series, above: str, below: str, neither: str) -> str:
    return above if gap["low"] > 0 else below if gap["high"] < 0 else neither
