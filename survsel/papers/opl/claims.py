"""The paper's claims beside our results, under each reading that the paper leaves open."""

from math import nan

from survsel.papers.claims import Claims
from survsel.papers.opl import genes
from survsel.papers.opl.results import Results
from survsel.papers.opl.study import BOOSTING, METHODS, PENALTIES, PROTOCOLS, label
from survsel.papers.pages import MISSING, listing, percent


def judge(results: Results) -> Claims:
    """Prediction under both protocols, selection under both scalings, and then the single genes."""
    claims = Claims("opl", stand_in=results.source.kind != "paper")
    for protocol in PROTOCOLS:
        _prediction(claims, results, protocol)
    for scaling in genes.SCALINGS:
        _selection(claims, results, scaling)
    _single_genes(claims, results)
    return claims


def _prediction(claims: Claims, results: Results, protocol: str) -> None:
    def gain_over_the_closest(name: str, rivals: list[str], measure: str) -> tuple[float, float]:
        return _weakest([results.gain(label(name, protocol), label(r, protocol), measure) for r in rivals])

    found, start = results.performance, f"{protocol.capitalize()}:"
    for name in METHODS:
        auc, se = found.loc[label(name, protocol), ["median_auc", "auc_se"]]
        claims.about(f"{start} median AUC of {name}", f"auc_{name}", auc, se, digits=2)
    for name in PENALTIES:
        error, se = found.loc[label(name, protocol), ["error", "error_se"]]
        claims.about(f"{start} error of {name}", f"error_{name}", error, se)
    gain = gain_over_the_closest("Lasso", ["SCAD", "SICA"], "auc")
    claims.exceeds(
        f"{start} of the penalties, Lasso has the best AUC", [f"auc_{n}" for n in PENALTIES], *gain
    )
    gain = gain_over_the_closest("SCAD", ["Lasso", "SICA"], "error")
    claims.exceeds(f"{start} SCAD has their lowest error", [f"error_{n}" for n in PENALTIES], *gain)
    gain = gain_over_the_closest("SCAD", [BOOSTING], "error")
    claims.exceeds(f"{start} SCAD's error is below boosting's", "scad_beats_boosting", *gain)
    gain = _weakest([results.gain(label(name, protocol), "clinical", "error") for name in PENALTIES])
    claims.exceeds(
        f"{start} each penalty's error is below the clinical model's", "genes_beat_clinical", *gain
    )


def _selection(claims: Claims, results: Results, scaling: str) -> None:
    def excess(*pairs: tuple[str, str]) -> tuple[float, float]:
        gaps = [
            genes.sizes(results, more, scaling) - genes.sizes(results, fewer, scaling)
            for more, fewer in pairs
        ]
        return _weakest([(gap.mean(), gap.sem()) for gap in gaps])

    start = f"{scaling.capitalize()}:"
    gap = excess(("Lasso", "SCAD"), ("Lasso", "SICA"))
    claims.exceeds(f"{start} Lasso selects the most genes", "lasso_selects_most", *gap, digits=1)
    gap = excess(("Lasso", "SICA"), ("SCAD", "SICA"))
    claims.exceeds(f"{start} SICA selects the fewest", "sica_selects_fewest", *gap, digits=1)
    stable = genes.selection(results, "Lasso", scaling)["frequency"] > genes.STABLE
    claim, ours = (
        f"{start} Lasso's frequencies exceed {percent(genes.STABLE)}",
        f"{stable.sum()} of {len(stable)}",
    )
    claims.holds(claim, "lasso_is_stable", 2 * stable.sum() > len(stable), ours, "over half", kind="methods")

    common = genes.common(results, scaling)
    _same_genes(claims, results, f"{start} genes common to the penalties", "common_genes", common)
    shared = sorted(genes.selected(results, scaling) & genes.selected(results, "scaled", [BOOSTING]))
    _same_genes(claims, results, f"{start} genes shared with boosting", "shared_with_boosting", shared)


def _single_genes(claims: Claims, results: Results) -> None:
    _same_genes(claims, results, "The five best single genes", "best_genes", list(genes.best(results).index))
    named = results.paper["best_genes"].split(", ")
    measured = [gene for gene in named if gene in results.source.cohort.X]
    auc = genes.single_auc(results, measured)
    for gene in named:
        claims.about(f"Median AUC of {gene}", f"auc_{gene}", auc.get(gene, nan))
    fit, claim = genes.joint_fit(results, measured), "Of those five, the genes that raise the hazard"
    harmful = list(fit.index[(fit["coef"] > 0) & (fit["p_value"] < 0.05)])
    met = set(harmful) == set(results.paper["harmful_genes"].split(", "))
    ours = listing(harmful) if measured else MISSING
    claims.holds(claim, "harmful_genes", met, ours, "the same genes, at p < 0.05", kind="gene")


def _same_genes(claims: Claims, results: Results, claim: str, key: str, ours: list[str]) -> None:
    theirs = set(results.paper[key].split(", "))
    shown = f"{len(ours)}, of which {len(theirs & set(ours))} the paper's" if ours else "none"
    if ours and theirs.isdisjoint(results.source.cohort.genes):
        shown = f"{len(ours)}; the paper's are not measured"
    claims.holds(claim, key, set(ours) == theirs, shown, "the same genes", kind="gene")


def _weakest(gains: list[tuple[float, float]]) -> tuple[float, float]:
    """The smallest gain in units of its SE: if that one is clear, all are."""
    return min(gains, key=lambda gain: gain[0] / max(gain[1], 1e-12))
