"""Sentences that follow from the results, whichever cohort they come from."""

from survsel.papers.cohorts import OPL_COVARIATES
from survsel.papers.opl import genes
from survsel.papers.opl.noise import TUNED
from survsel.papers.opl.results import Results
from survsel.papers.opl.study import COMBINED, METHODS, NESTED, ONCE, PENALTIES, label
from survsel.papers.pages import Markdown, escape, listing, mean_se, number, percent, span
from survsel.wording import count

QUOTED_SIZE = 20


def headline() -> Markdown:
    """The chapter's findings, for the preface."""
    results = Results(check=False)
    return Markdown(" ".join(write(results) for write in (protocols, against_clinical, noise)))


def cohort(results: Results) -> Markdown:
    """Which cohort was used, and what that allows."""
    if results.source.kind == "paper":
        start, end = "**This chapter runs on the paper's cohort.**", ""
    else:
        start = f"**This chapter runs on {escape(results.source.label)}, in place of the paper's GSE26549.**"
        end = "It can show how the methods behave, but cannot confirm or refute the paper's numbers or genes."
    return Markdown(f"{start} {escape(results.source.source)} {end}".strip())


def covariates(results: Results) -> Markdown:
    """The clinical model's columns, and any of the paper's that this copy of its cohort lacks."""
    found = results.source.cohort
    gaps = int(found.X[found.covariates].isna().any(axis=1).sum())
    text = f"The clinical model holds {escape(listing(found.covariates, 'no covariate'))}"
    text += f"; values are missing for {count(gaps, 'patient')}." if gaps else "."
    absent = [name for name in OPL_COVARIATES if not any(c.startswith(name) for c in found.covariates)]
    if absent and results.source.kind == "paper":
        text += f" The paper's also holds {listing(absent)}, which the file does not give."
    return Markdown(text)


def protocols(results: Results) -> Markdown:
    """Both protocols' AUC on the cohort."""
    once, nested = (span(results.of_methods("median_auc", protocol)) for protocol in (ONCE, NESTED))
    return Markdown(
        f"On {escape(results.source.label)}, the four methods ({listing(METHODS)}) reach a median AUC(t) "
        f"of {once} when the genes are chosen once on all patients, and {nested} when that choice is nested "
        "inside each training set."
    )


def against_clinical(results: Results) -> Markdown:
    """Whether the nested models beat the clinical one."""
    auc = number(results.performance.loc["clinical", "median_auc"])
    return Markdown(
        f"The clinical model reaches {auc}, and with nested selection "
        f"{_which(results.clearly_better(NESTED, 'clinical', 'auc'))} clearly ahead of it in AUC."
    )


def noise(results: Results) -> Markdown:
    """Both protocols' AUC on noise."""
    once, nested = (results.noise.loc[label(QUOTED_SIZE, name)] for name in (ONCE, NESTED))
    tuned = results.noise.loc[label(TUNED, ONCE)]
    reported = span(float(results.paper[f"auc_{name}"]) for name in METHODS)
    return Markdown(
        f"On pure noise of the paper's size, {QUOTED_SIZE} genes chosen once reach a median of "
        f"{number(once['median_auc'])} (mean {number(once['auc'])}), against {number(nested['median_auc'])} "
        f"(mean {number(nested['auc'])}) nested; the paper reports {reported}. "
        "Choosing once with the number of genes left to cross-validation, which may keep none, gives "
        f"a median of {number(tuned['median_auc'])} (mean {number(tuned['auc'])})."
    )


def against_chance(results: Results) -> str:
    """Whether the nested models predict at all."""
    ahead = _which(results.clearly_better(NESTED, "null", "auc"))
    return f"With nested selection, {ahead} clearly better than chance in AUC."


def ranking(results: Results) -> str:
    """Whether the nested AUC tells the methods apart."""
    auc = results.of_methods("auc", NESTED).round(9)
    first = str(auc.idxmax())
    gains = {n: results.gain(label(first, NESTED), label(n, NESTED), "auc") for n in METHODS if n != first}
    behind = [name for name, (gain, se) in gains.items() if gain > 2 * se]
    if not behind:
        return "No method is clearly behind the one with the highest mean AUC."
    return f"{first} has the highest mean AUC, and is clearly ahead of {listing(behind)}."


def added_value(results: Results) -> str:
    """Whether genes add to the covariates when both are in one model."""
    once, (gain, se) = (results.gain(label(COMBINED, name), "clinical", "auc") for name in (ONCE, NESTED))
    verdict = "a clear gain" if gain > 2 * se else "a clear loss" if gain < -2 * se else "no clear difference"
    return (
        f"Adding the Lasso's genes to the covariates changes the mean AUC by {mean_se(*once)} if they are "
        f"selected once, and by {mean_se(gain, se)} if nested, which is {verdict}."
    )


def errors(results: Results) -> str:
    """The .632+ errors, beside those of the baselines."""
    once, nested = (span(results.of_methods("error", protocol), 3) for protocol in (ONCE, NESTED))
    clinical, null = (number(results.performance.loc[name, "error"], 3) for name in ("clinical", "null"))
    ahead = _which(results.clearly_better(NESTED, "null", "left_out"))
    return (
        f"The four methods' .632+ errors are {once} when selected once and {nested} when nested, against "
        f"{clinical} for the clinical model and {null} for the null model. "
        f"In the nested left-out error, {ahead} clearly better than the null model."
    )


def stability(results: Results) -> str:
    """The sizes of the signatures, and how the Lasso's stands up to a change of patients."""
    sizes = [f"{number(genes.sizes(results, name, 'scaled').mean(), 1)} by {name}" for name in PENALTIES]
    partitions, patients = (
        int((genes.selection(results, "Lasso", "scaled", scheme)["frequency"] > genes.STABLE).sum())
        for scheme in ("everyone", "split")
    )
    return (
        f"The mean number of scaled genes selected is {listing(sizes)}. "
        f"The Lasso keeps {count(partitions, 'gene')} in over {percent(genes.STABLE)} of the partitions, "
        f"and {count(patients, 'gene')} in over {percent(genes.STABLE)} of the training sets."
    )


def scaling(results: Results) -> str:
    """How far scaling changes the genes."""
    scaled, unscaled = (genes.selected(results, name) for name in genes.SCALINGS)
    return (
        f"The three penalties ever select {count(len(scaled), 'gene')} with scaling and {len(unscaled)} "
        f"without; the two lists share {len(scaled & unscaled)}."
    )


def empty_signatures(results: Results) -> str:
    """How often nested selection found nothing."""
    shares = results.of_methods("empty", NESTED)
    found = [f"{percent(share)} for {name}" for name, share in shares.items() if share]
    if not found:
        return "Here every method selected at least one gene in every training set."
    return f"Here the share of training sets without a gene is {listing(found)}."


def problems(results: Results) -> str:
    """The resamples that could not be fitted or scored, or gave a warning."""
    both = results.split, results.subsample
    failed, warned = (
        sum(v.problems.loc[v.problems["kind"] == kind, "resample"].nunique() for v in both)
        for kind in ("failed", "warning")
    )
    undefined = results.split.curves.query("model == 'null'")["n_undefined"].mean() / results.replicates
    return (
        f"Of the {2 * results.replicates} splits and subsamples, {failed or 'none'} had a failed fit and "
        f"{warned or 'none'} a warning (such as a singular refit gives). AUC(t) needs test patients both "
        f"with and without the event by t; the {percent(undefined)} of split-and-time pairs that lack "
        "either are left out."
    )


def tuned_on_noise(results: Results) -> str:
    """Whether cross-validation protects against the leak."""
    row = results.noise.loc[label(TUNED, ONCE)]
    return (
        f"Tuned on everyone, the Lasso keeps at least one noise gene in {percent(1 - row['empty'])} of the "
        f"data sets. Counting the others as 0.5, its mean AUC is {mean_se(row['auc'], row['auc_se'], 2)}."
    )


def significant_on_noise(results: Results) -> str:
    """The share of noise genes that test as significant once selected."""
    return percent((results.noise_tables["tests"]["p_value"] < 0.05).mean())


def _which(methods: list[str]) -> str:
    if len(methods) in (0, len(METHODS)):
        return "all four methods are" if methods else "none of the four methods is"
    return f"only {methods[0]} is" if len(methods) == 1 else f"{listing(methods)} are"
