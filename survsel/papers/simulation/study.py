"""The simulation's three studies, which draw the same seeded data sets."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control
from sklearn.exceptions import ConvergenceWarning

import survsel as ss
from survsel.papers.simulation.scenarios import EFFECT, SCENARIOS, Scenario
from survsel.papers.store import Study, Tables

REPLICATES = 2000
OVERLAP_REPLICATES = 200
SCREEN = 0.2  # the elastic nets see only genes with a p-value up to this
FOLDS, REPEATS = 10, 5
LABELS = {
    "sgt_0.05": "Single gene, 0.05",
    "sgt_0.001": "Single gene, 0.001",
    "fdr_0.05": "FDR 0.05, all genes",
    "fdr_0.05_screened": "FDR 0.05, screened",
    "fdr_0.05_candidates": "FDR 0.05, candidates",
    "fdr_0.1": "FDR 0.1, all genes",
    "fdr_0.1_screened": "FDR 0.1, screened",
    "fdr_0.1_candidates": "FDR 0.1, candidates",
    "enet_1": "Lasso",
    "enet_0.7": "Elastic net, 30% ridge",
    "enet_0.5": "Elastic net, 50% ridge",
    "enet_0.3": "Elastic net, 70% ridge",
    "marsa": "MARSA",
}
FDR_READINGS = {"all genes": "", "screened": "_screened", "candidates": "_candidates"}

Selections = dict[str, np.ndarray | None]  # each method's coefficients, or None if it failed


def studies(effect: float = EFFECT, replicates: int = REPLICATES) -> list[Study]:
    """Every method in every scenario; the FDR among MARSA's candidates; and how the selections overlap."""
    design: dict[str, Any] = {"scenarios": SCENARIOS}
    if effect != EFFECT:
        design["effect"] = effect
    whole = (effect, replicates) == (EFFECT, REPLICATES)
    slopes = {"coefficients": [*Scenario._fields, "gene"]}
    examples = design | {"scenarios": [s for s in SCENARIOS if s.case == "A" and s.n != 100]}
    return [
        Study("simulation", run_replicate, replicates, design, whole, summed=slopes),
        Study("simulation_candidates", run_candidates, replicates, design, whole),
        Study("simulation_overlaps", run_overlaps, min(replicates, OVERLAP_REPLICATES), examples, whole),
    ]


def select(
    X: np.ndarray,
    y: np.ndarray,
    n_candidates: int,
    rng: np.random.Generator,
    l1_ratios: Sequence[float] = (1, 0.7, 0.5, 0.3),
) -> Selections:
    """Each method's coefficients, which are 0 for a gene that it leaves out."""
    tests = ss.single_gene_cox(X, y)
    slope, p_value = tests["coef"].to_numpy(), tests["p_value"].to_numpy()
    screened = p_value <= SCREEN
    chosen: Selections = {}
    for level in (0.05, 0.001):
        chosen[f"sgt_{level}"] = slope * (p_value <= level)
    for fdr in (0.05, 0.1):
        chosen[f"fdr_{fdr}"] = slope * (tests["q_value"].to_numpy() <= fdr)
        chosen[f"fdr_{fdr}_screened"] = slope * (q_values(p_value, screened) <= fdr)
    folds = stratified_folds(y["event"], rng)  # five partitions into ten
    for ratio in l1_ratios:
        net = ss.PenalizedCox(ss.ElasticNet(ratio), cv=folds, cv_repeats=REPEATS)
        chosen[f"enet_{ratio}"] = fit_among(net, X, y, screened)
    chosen["marsa"] = fit_among(ss.Marsa(n_candidates), X, y, slice(None))
    return chosen


def select_among_candidates(X: np.ndarray, y: np.ndarray, size: int) -> Selections:
    """The FDR's third reading: q-values among MARSA's candidates alone."""
    tests = ss.single_gene_cox(X, y)
    slope, p_value = tests["coef"].to_numpy(), tests["p_value"].to_numpy()
    q_value = q_values(p_value, np.argsort(p_value)[:size])
    return {f"fdr_{fdr}_candidates": slope * (q_value <= fdr) for fdr in (0.05, 0.1)}


def q_values(p_value: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's q-values among some genes, and 1 for the others."""
    q_value = np.ones(len(p_value))
    q_value[among] = false_discovery_control(p_value[among])
    return q_value


def fit_among(model: Any, X: np.ndarray, y: np.ndarray, among: np.ndarray | slice) -> np.ndarray | None:
    """Every gene's coefficient, from a fit to some of them. None if it does not converge or is refused."""
    coef = np.zeros(X.shape[1])
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        try:
            coef[among] = model.fit(X[:, among], y).coef_
        except ConvergenceWarning, ss.RefusalError:
            return None
    return coef


def stratified_folds(event: np.ndarray, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Deal the shuffled events and censored into folds. scikit-learn's splitter costs 5% of the study."""
    folds = np.argsort(np.argsort(event + rng.random((REPEATS, len(event))))) % FOLDS
    return [(fold != k, fold == k) for fold in folds for k in range(FOLDS)]


def measure(scenario: Scenario, coef: np.ndarray | None) -> dict[str, float]:
    """A true gene counts only with the right sign. With the wrong one it is a miss, not a false positive."""
    beta, in_block, failed = scenario.beta, scenario.in_block, coef is None
    coef = np.zeros(scenario.p) if coef is None else coef
    found, n_false = coef[: len(beta)] * beta > 0, np.count_nonzero(coef[len(beta) :])
    measures = {
        "sensitivity": found.mean(),
        "specificity": 1 - n_false / (scenario.p - len(beta)),
        "n_selected": float(np.count_nonzero(coef)),
    }
    for sign, signed in (("positive", beta > 0), ("negative", beta < 0)):
        for kind, genes in (("correlated", signed & in_block), ("independent", signed & ~in_block)):
            measures[f"sensitivity_{kind}_{sign}"] = found[genes].mean() if genes.any() else np.nan
    return {"failed": failed, **(dict.fromkeys(measures, np.nan) if failed else measures)}


def run_replicate(replicate: int, scenarios: Sequence[Scenario], effect: float = EFFECT) -> Tables:
    """A row per scenario and method, and each true gene's one-gene slope for summing over replicates."""
    np.empty(3_000_000)  # once it has freed a block this big, glibc stops giving memory back between fits
    results, slopes = [], []
    for scenario in scenarios:
        rng = scenario.generator(replicate)
        X, y = scenario.simulate(rng, effect)
        results += _rows(scenario, select(X, y, scenario.n_candidates, rng), y)
        true_genes = ss.single_gene_cox(X[:, : len(scenario.beta)], y)
        for gene, slope in enumerate(true_genes["coef"], start=1):
            slopes.append({**scenario._asdict(), "gene": gene, "coef": slope, "coef_squared": slope**2})
    return {"results": pd.DataFrame(results), "coefficients": pd.DataFrame(slopes)}


def run_candidates(replicate: int, scenarios: Sequence[Scenario], effect: float = EFFECT) -> pd.DataFrame:
    """The same rows for `select_among_candidates`."""
    results = []
    for scenario in scenarios:
        X, y = scenario.simulate(scenario.generator(replicate), effect)
        results += _rows(scenario, select_among_candidates(X, y, scenario.n_candidates), y)
    return pd.DataFrame(results)


def run_overlaps(replicate: int, scenarios: Sequence[Scenario], effect: float = EFFECT) -> pd.DataFrame:
    """The regions of the paper's Venn diagram, under each reading of the FDR (the `method` column).

    A row has a flag for each of the four selections, and the region's numbers of `genes` and `true` genes.
    """
    regions = []
    for scenario in scenarios:
        rng = scenario.generator(replicate)
        X, y = scenario.simulate(rng, effect)
        chosen = select(X, y, scenario.n_candidates, rng, l1_ratios=[0.3])
        chosen |= select_among_candidates(X, y, scenario.n_candidates)
        selected = pd.DataFrame(chosen).astype(float).fillna(0) != 0
        true = pd.Series(np.arange(scenario.p) < len(scenario.beta))
        for reading, suffix in FDR_READINGS.items():
            columns = {"fdr": f"fdr_0.1{suffix}", "sgt": "sgt_0.05", "enet": "enet_0.3", "marsa": "marsa"}
            flags = [selected[method].rename(name) for name, method in columns.items()]
            counts = true.groupby(flags).agg(genes="size", true="sum").reset_index()
            regions.append(counts.assign(n=scenario.n, p=scenario.p, method=reading))
    return pd.concat(regions, ignore_index=True)


def _rows(scenario: Scenario, chosen: Selections, y: np.ndarray) -> list[dict]:
    return [
        {**scenario._asdict(), "method": method, **measure(scenario, coef), "n_events": y["event"].sum()}
        for method, coef in chosen.items()
    ]
