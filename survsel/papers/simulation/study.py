"""One replicate of the simulation study: every method on a data set from every scenario."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control
from sklearn.exceptions import ConvergenceWarning

from survsel.checks.outcome import TooFewEventsError
from survsel.methods.cox import PenalizedCox
from survsel.methods.marsa import Marsa
from survsel.methods.single_gene import single_gene_cox
from survsel.papers.simulation.scenarios import Scenario
from survsel.solver.penalties import ElasticNet

SCREEN = 0.2  # the elastic nets see only genes with a p-value up to this
FOLDS, REPEATS = 10, 5
L1_RATIOS = (1, 0.7, 0.5, 0.3)


def select(scenario: Scenario, replicate: int) -> tuple[dict[str, np.ndarray | None], np.ndarray, np.ndarray]:
    """Each method's coefficients (None if it failed), the one-gene slopes, and the outcome."""
    rng = scenario.generator(replicate)
    X, y = scenario.simulate(rng)
    tests = single_gene_cox(X, y)
    slope, p_value, q_value = (tests[column].to_numpy() for column in ("coef", "p_value", "q_value"))
    screened = p_value <= SCREEN
    q_screened = np.ones(scenario.p)
    q_screened[screened] = false_discovery_control(p_value[screened])
    splits = _stratified_splits(y["event"], rng)

    def elastic_net(l1_ratio: float) -> np.ndarray:
        coef = np.zeros(scenario.p)
        coef[screened] = (
            PenalizedCox(ElasticNet(l1_ratio), cv=splits, cv_repeats=REPEATS).fit(X[:, screened], y).coef_
        )
        return coef

    coefs = {
        **{f"sgt_{alpha}": slope * (p_value <= alpha) for alpha in (0.05, 0.001)},
        **{f"fdr_{fdr}": slope * (q_value <= fdr) for fdr in (0.05, 0.1)},
        **{f"enet_{ratio}": _unless_failed(partial(elastic_net, ratio)) for ratio in L1_RATIOS},
        "marsa": _unless_failed(lambda: Marsa(scenario.n_candidates).fit(X, y).coef_),
        **{f"fdr_{fdr}_screened": slope * (q_screened <= fdr) for fdr in (0.05, 0.1)},
    }
    return coefs, slope, y


def run_replicate(replicate: int, scenarios: Sequence[Scenario]) -> dict[str, pd.DataFrame]:
    """A row per scenario and method, and each true gene's one-gene slope for summing over replicates."""
    np.empty(3_000_000)  # once it has freed a block this big, glibc stops giving memory back between fits
    results, slopes = [], []
    for scenario in scenarios:
        coefs, slope, y = select(scenario, replicate)
        setting = scenario._asdict()
        for method, coef in coefs.items():
            results.append(
                {**setting, "method": method, **measure(scenario, coef), "n_events": y["event"].sum()}
            )
        for gene, value in enumerate(slope[: len(scenario.beta)], start=1):
            slopes.append({**setting, "gene": gene, "coef": value, "coef_squared": value**2})
    return {"results": pd.DataFrame(results), "coefficients": pd.DataFrame(slopes)}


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


def _stratified_splits(event: np.ndarray, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """Deal the shuffled events and censored into folds. scikit-learn's splitter costs 5% of the study."""
    folds = np.argsort(np.argsort(event + rng.random((REPEATS, len(event))))) % FOLDS
    return [(fold != k, fold == k) for fold in folds for k in range(FOLDS)]


def _unless_failed(fit: Callable[[], np.ndarray]) -> np.ndarray | None:
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        try:
            return fit()
        except (ConvergenceWarning, TooFewEventsError):
            return None
