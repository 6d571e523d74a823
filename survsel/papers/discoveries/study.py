"""The replicates of the chapter on finding the true genes."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

import survsel as ss
from survsel.papers.discoveries import planting
from survsel.papers.simulation.scenarios import Scenario


def gene_lists(X: np.ndarray, y: np.ndarray, fdr: float) -> dict[str, pd.Series]:
    """The two lists that aim at a false discovery rate, with their signs."""
    ours, alone = ss.discover(X, y), ss.single_gene_cox(X, y)
    return {
        "discover": ours["z"][ours["q_value"] <= fdr],
        "One-gene tests": alone["coef"][alone["q_value"] <= fdr],
    }


def mark(
    listed: pd.Series,
    effects: np.ndarray,
    first_false: int,
) -> dict[str, float]:
    """A true gene counts only with the right sign. An empty list is 0% false."""
    signs = listed.reindex(range(len(effects)), fill_value=0).to_numpy()
    return {
        "found": np.mean(signs * effects > 0),
        "false_share": np.sum(listed.index >= first_false) / max(len(listed), 1),
        "length": len(listed),
    }


def simulated(
    replicate: int,
    scenarios: Sequence[Scenario],
    models: Mapping[str, Any],
    fdr: float,
) -> pd.DataFrame:
    """Every method's list on one data set from each scenario."""
    rows = []
    for scenario in scenarios:
        X, y = scenario.simulate(scenario.generator(replicate))
        lists = gene_lists(X, y, fdr)
        for name, model in models.items():
            lists[name] = clone(model).fit(X, y).signature_
        for method, listed in lists.items():
            marks = mark(listed, scenario.beta, first_false=len(scenario.beta))
            rows.append({**scenario._asdict(), "method": method, **marks})
    return pd.DataFrame(rows)


def planted(
    replicate: int,
    expression: np.ndarray,
    n_genes: int,
    events: Sequence[int],
    hazard_ratios: Sequence[float],
    fdr: float,
) -> pd.DataFrame:
    """A study of each size and effect. Half of its patients have the event."""
    rng, rows = np.random.default_rng(replicate), []
    for n_events, ratio in product(events, hazard_ratios):
        X = planting.beside_shuffled(expression, 2 * n_events, n_genes, rng)
        effects = planting.up_or_down(np.log(ratio), rng)
        y = planting.follow_up(planting.log_hazard(X, effects), n_events, rng)
        for method, listed in gene_lists(X, y, fdr).items():
            setting = {"events": n_events, "hazard_ratio": ratio, "method": method}
            rows.append(setting | mark(listed, effects, first_false=n_genes))
    return pd.DataFrame(rows)
