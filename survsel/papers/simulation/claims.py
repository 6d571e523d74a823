"""The paper's claims, each judged by a rule."""

from functools import partial

import pandas as pd

from survsel.papers.claims import ABOUT, Claims
from survsel.papers.pages import mean_se, mean_se_of, span
from survsel.papers.simulation.results import CORRELATED, NETS, PAPERS_METHODS, Results
from survsel.papers.simulation.scenarios import EFFECT, SIZES
from survsel.papers.simulation.tables import realised_power, schoenfeld_power


def judge(results: Results) -> Claims:
    claims = Claims("simulation", stand_in=False)
    _design(claims, results)
    _independent_genes(claims, results)
    _correlated_genes(claims, results)
    return claims


def _estimate(replicates: pd.Series) -> tuple[float, float]:
    return replicates.mean(), replicates.sem()


def _design(claims: Claims, results: Results) -> None:
    claims.about(
        "About half have the event",
        "event_share",
        *_estimate(results.by_replicate("event_share", method="marsa")),
    )
    for alpha in (0.001, 0.05):
        keys = [f"power_{alpha}_{n}" for n in SIZES]
        realised = [_estimate(realised_power(results, alpha, n)) for n in SIZES]
        by_formula = [(schoenfeld_power(alpha, n), float("nan")) for n in SIZES]
        for words, powers in (("for one covariate, by formula", by_formula), ("as simulated", realised)):
            close = all(
                abs(power - claims.value(key)) <= ABOUT for key, (power, _) in zip(keys, powers, strict=True)
            )
            ours = "; ".join(mean_se(*power) for power in powers)
            claim = f"Power at {alpha} for n = 50, 100 and 200, {words}"
            claims.holds(claim, keys, close, ours, f"each within {ABOUT}", kind="number")


def _independent_genes(claims: Claims, results: Results) -> None:
    auc = partial(results.by_replicate, "auc", case="A")
    families = {name: [name] for name in ("sgt_0.05", "fdr_0.05", "fdr_0.1", "marsa")} | {
        "the elastic nets": NETS
    }
    for n in (200, 50):
        for name, methods in families.items():
            claims.about(f"AUC of {name} at n = {n}", f"auc_{n}", *_estimate(auc(n=n, method=methods)))
    claims.about("AUC of sgt_0.001 at n = 200", "auc_strict_200", *_estimate(auc(n=200, method="sgt_0.001")))

    cells = results.where(case="A", method=PAPERS_METHODS).groupby(["n", "p", "method"], observed=True)
    lowest = cells.get_group(cells["specificity"].mean().idxmin())["specificity"]
    high = lowest.mean() - 2 * lowest.sem() > claims.value("specificity_above")
    claims.holds(
        "Specificity is high",
        "specificity_above",
        high,
        mean_se_of(lowest),
        "the lowest mean is over it by 2 SE",
        kind="number",
    )
    poor = cells["sensitivity"].mean()[50] < claims.value("sensitivity_below")
    ours, rule = f"{poor.sum()} of {len(poor)} means", "most means are under it"
    claims.holds(
        "Sensitivity is mostly poor at n = 50",
        "sensitivity_below",
        poor.mean() > 0.5,
        ours,
        rule,
        kind="number",
    )

    overall = partial(auc, method=PAPERS_METHODS)
    more = overall(n=200) - overall(n=50) - (overall(p=250) - overall(p=750))
    claims.exceeds("n (50 to 200) moves AUC more than p (750 to 250)", "sample_size", *_estimate(more))
    for n in SIZES:
        gain = auc(n=n, method="enet_0.3") - auc(n=n, method="enet_1")
        claims.exceeds(f"More ridge raises AUC at n = {n} (enet_0.3 less enet_1)", "ridge", *_estimate(gain))
    best = results.where(case="A", n=200).groupby("method")["auc"].mean().idxmax()
    for method in ("fdr_0.1", "fdr_0.1_screened"):
        loss = auc(n=200, method=method) - auc(n=200, method=best)
        claims.alike(
            f"{method} is about the best at n = 200 (its AUC less {best}'s)", "fdr", *_estimate(loss)
        )


def _correlated_genes(claims: Claims, results: Results) -> None:
    slopes = results.slopes.assign(excess=results.slopes["mean"].abs() - EFFECT)
    inflated = slopes["group"].str.startswith("block") & (slopes["rho"] > 0)
    for claim, key, genes, sign in (
        ("Independent genes' slopes shrink", "independent_coefficients", slopes[~inflated], -1),
        ("Correlated genes' slopes inflate", "correlated_coefficients", slopes[inflated], 1),
    ):
        met = sign * genes["excess"] > 2 * genes["se"]
        sizes = genes["mean"].abs()
        ours = f"{met.sum()} of {len(met)} genes; sizes {span(sizes)}"
        claims.holds(claim, key, met.all(), ours, f"every mean is past {EFFECT} by 2 SE", kind="methods")

    def found(kind: str, methods: list[str], sign: str = "positive", case: str = "B") -> pd.Series:
        return results.by_replicate(f"sensitivity_{kind}_{sign}", case=case, rho=CORRELATED, method=methods)

    tests = PAPERS_METHODS[:4]
    claims.about(
        "Single-gene tests find the correlated genes",
        "correlated_sensitivity",
        *_estimate(found("correlated", tests)),
    )
    gains = {
        kind: _estimate(found(kind, NETS) - found(kind, ["marsa"])) for kind in ("correlated", "independent")
    }
    claims.exceeds(
        "The elastic nets find more correlated genes than MARSA", "correlated_marsa", *gains["correlated"]
    )
    claims.alike(
        "Beside a block, they find as many independent genes as MARSA",
        "independent_marsa",
        *gains["independent"],
    )
    for kind in gains:
        signs = found(kind, PAPERS_METHODS, "positive", "C") - found(kind, PAPERS_METHODS, "negative", "C")
        claims.alike(f"An effect's sign does not matter for {kind} genes", "sign", *_estimate(signs))
