"""The paper's claims, judged on the cohort that is loaded."""

from collections.abc import Sequence
from math import isnan, nan

import numpy as np

from survsel.papers.breast.results import Analysis, Results
from survsel.papers.breast.study import DOUBLE_LOOP, LASSO, METHODS, MUB, ONCE, POOLED
from survsel.papers.claims import ABOUT, Claims
from survsel.papers.pages import MISSING, mean_se, p_value

COUNT_TOLERANCE = 0.2  # "about" for a number of genes, as a share of the paper's
_COUNTS = {"genes": "genes", "genes_mean": "genes, mean", "genes_sd": "genes, SD"}


def judge(results: Results) -> Claims:
    """Every claim. Bootstrap values are those of tuning once, which is our reading of the paper."""
    claims = Claims("breast", stand_in=results.data.kind != "paper")
    _methods(claims, results)
    for name in claims.published.filter(like=":larger_coefficients", axis=0).index.str.split(":").str[0]:
        _coefficients(claims, name, results.analyses.get(name))
    for key in claims.published.index:  # the numbers' keys are analysis:method:what
        match key.split(":"):
            case [name, method, what] if what in _COUNTS:
                text = f"{name}, {method}: {_COUNTS[what]}"
                _count(claims, text, key, *_genes(results.analyses.get(name), method, what))
            case [name, method, measure, estimate]:
                text = f"{name}, {method}: {measure.replace('_', '').upper()}, {estimate}"
                claims.about(text, key, *_score(results.pooled, method, measure, estimate), digits=2)
    p, key = results.pooled.fit.delong.p_value, "Pooled:delong_p"
    close = abs(p - claims.value(key)) <= ABOUT
    claims.holds("Pooled: DeLong's p", key, close, p_value(p), f"within {ABOUT}", kind="number")
    luminal = results.pooled.y[results.groups.get("Luminal", [])]
    share = luminal.mean() if len(luminal) else nan
    claims.about("Luminal: share with pCR", "Luminal:share_with_pcr", share, digits=2)
    return claims


def _in_order(a: Analysis, method: str) -> bool:
    """Whether the AUC falls from the bootstrap through .632 and .632+ to the double loop."""
    values = [_score(a, method, "auc", name)[0] for name in ("bootstrap", ".632", ".632+", "double loop")]
    return bool((np.diff(values) < 0).all())


def _methods(claims: Claims, results: Results) -> None:
    analyses, pooled = results.analyses.values(), results.pooled
    lead = pooled.difference(DOUBLE_LOOP, LASSO, MUB)[["mean", "se"]]
    claims.alike("Pooled: the two predict alike (double-loop AUC, LASSO less MUB)", "similar_accuracy", *lead)
    claims.exceeds("Pooled: the LASSO is slightly ahead", "lasso_ahead", *lead)
    fewer = [a.fit.genes[MUB] < a.fit.genes[LASSO] for a in analyses]
    _tally(claims, "MUB selects fewer genes", "fewer_genes", fewer, "analyses")
    fewer = list(pooled.extra_genes(ONCE) > 0)
    _tally(claims, "Pooled: it does so in the bootstrap", "fewer_genes_in_bootstrap", fewer, "samples")
    nested = [a.fit.coefficients[LASSO].notna().all() for a in analyses if a.fit.genes[MUB]]
    _tally(claims, "MUB's genes, where it has any, are among the LASSO's", "nested", nested, "analyses")
    p_values = [a.fit.delong.p_value for a in analyses]
    ours = f"p < 0.05 in {sum(p < 0.05 for p in p_values)} of {len(p_values)}"
    text, met = "DeLong's test is never significant", min(p_values) >= 0.05
    claims.holds(text, "delong_significant", met, ours, "no p < 0.05", kind="methods")
    ordered = [_in_order(a, method) for a in analyses for method in METHODS]
    _tally(claims, "AUC: bootstrap > .632 > .632+ > double loop", "corrections_in_order", ordered, "models")


def _tally(
    claims: Claims, text: str, key: str, cases: Sequence[bool], unit: str, *, most: bool = False
) -> None:
    met = 2 * sum(cases) > len(cases) if most else all(cases)
    ours = f"{sum(cases)} of {len(cases)} {unit}" if cases else MISSING
    claims.holds(text, key, met if cases else None, ours, "in most" if most else "in all", kind="methods")


def _coefficients(claims: Claims, name: str, a: Analysis | None) -> None:
    key = f"{name}:larger_coefficients"
    larger = claims.published.loc[key, "value"]
    agree = [] if a is None else list(a.fit.larger_in_mub == (larger == MUB))
    # Only of the pooled analysis does the paper say that it holds for every gene.
    text = f"{name}: larger coefficients"
    _tally(claims, text, key, agree, "shared genes", most=name != POOLED)


def _count(claims: Claims, text: str, key: str, ours: float, se: float) -> None:
    close = None if isnan(ours) else abs(ours - claims.value(key)) <= COUNT_TOLERANCE * claims.value(key)
    claims.holds(text, key, close, mean_se(ours, se, 1), f"within {COUNT_TOLERANCE:.0%}", kind="number")


def _genes(a: Analysis | None, method: str, what: str) -> tuple[float, float]:
    if a is None or what == "genes":
        return (a.fit.genes[method] if a else nan), nan
    counts = a.scores(ONCE, "n_genes")[method]
    return (counts.mean(), counts.sem()) if what == "genes_mean" else (counts.std(), nan)


def _score(a: Analysis, method: str, measure: str, estimate: str) -> tuple[float, float]:
    if estimate == "apparent":
        return a.fit.score(method, measure), nan
    if estimate == "double loop":
        return a.estimate(DOUBLE_LOOP, method, measure)
    return a.estimate(ONCE, method, measure, estimate)
