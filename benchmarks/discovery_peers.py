"""`discover` beside ncvreg's marginal FDR, knockoffs and stability selection, on the same data sets.

It needs knockpy and ipss in this environment, and an Rscript on the PATH with ncvreg, stabs, glmnet and
jsonlite. The peers' lists are kept in the cache folder, so a stopped run resumes.
"""

import argparse
import json
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory

import survsel as ss
from survsel.papers.simulation.scenarios import BLOCK, SCENARIOS, Scenario

FDR = 0.1
GeneLists = dict[str, np.ndarray]  # each method's genes, by position


def simulate(scenario: Scenario, replicate: int) -> tuple[np.ndarray, np.ndarray]:
    return scenario.simulate(scenario.generator(replicate))


def r_peers(scenario: Scenario, replicates: int) -> list[GeneLists]:
    job = {"n": scenario.n, "p": scenario.p, "n_true": len(scenario.beta), "fdr": FDR}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job.json").write_text(json.dumps(job | {"replicates": replicates}))
        data = (simulate(scenario, replicate) for replicate in range(replicates))
        np.array([np.vstack([y["time"], y["event"], X.T]) for X, y in data]).tofile(folder / "data.bin")
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), folder], check=True)
        found = json.loads((folder / "lists.json").read_text())
    return [{peer: np.array(genes, dtype=int) - 1 for peer, genes in lists.items()} for lists in found]


def knockoffs(scenario: Scenario, replicates: int) -> list[GeneLists]:
    """Model-X knockoffs, given the genes' true distribution, with the tuned Cox Lasso's coefficients."""
    from knockpy.knockoff_stats import data_dependent_threshhold
    from knockpy.knockoffs import GaussianSampler
    from knockpy.smatrix import compute_smatrix

    correlation = np.eye(scenario.p)
    for block in np.flatnonzero(scenario.in_block).reshape(-1, BLOCK):
        correlation[np.ix_(block, block)] = scenario.rho + (1 - scenario.rho) * np.eye(BLOCK)
    np.random.seed(0)  # noqa: NPY002 (knockpy draws from the global generator)
    separation, found = compute_smatrix(correlation, method="mvr"), []
    for replicate in range(replicates):
        X, y = simulate(scenario, replicate)
        copies = GaussianSampler(X, np.zeros(scenario.p), correlation, S=separation).sample_knockoffs()
        real, copy = np.abs(ss.PenalizedCox().fit(np.hstack([X, copies]), y).coef_).reshape(2, -1)
        found.append({"knockpy": np.flatnonzero(real - copy >= data_dependent_threshhold(real - copy, FDR))})
    return found


def integrated_stability(scenario: Scenario, replicates: int) -> list[GeneLists]:
    """ipss has no survival model, so its Lasso is given the null model's martingale residuals."""
    from ipss import ipss

    np.random.seed(0)  # noqa: NPY002 (ipss draws from the global generator)
    found = []
    for replicate in range(replicates):
        X, y = simulate(scenario, replicate)
        at_risk = y["time"][:, None] >= y["time"]
        residual = y["event"] - at_risk @ (y["event"] / at_risk.sum(axis=0))
        genes = ipss(X, residual, selector="l1", target_fdr=FDR)["selected_features"]
        found.append({"ipss": np.array(genes, dtype=int)})
    return found


def ours(scenario: Scenario, replicates: int) -> list[GeneLists]:
    data = (simulate(scenario, replicate) for replicate in range(replicates))
    return [{"discover": np.flatnonzero(ss.discover(X, y)["q_value"] <= FDR)} for X, y in data]


def measure(replicates: int, cache: Path) -> pd.DataFrame:
    memory, rows = Memory(cache, verbose=0), []
    for run in (ours, knockoffs, r_peers, integrated_stability):
        cached = run if run is ours else memory.cache(run)
        for scenario in SCENARIOS:
            is_slow = run is integrated_stability or (run is r_peers and scenario.case != "A")
            for replicate, lists in enumerate(cached(scenario, replicates // 3 if is_slow else replicates)):
                for method, genes in lists.items():
                    n_true = np.sum(genes < len(scenario.beta))
                    found, false = n_true / len(scenario.beta), (len(genes) - n_true) / max(len(genes), 1)
                    rows.append((*scenario, replicate, method, found, false))
    return pd.DataFrame(rows, columns=[*Scenario._fields, "replicate", "method", "found", "false_share"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=18, help="the slowest runs get a third")
    parser.add_argument("--cache", type=Path, default=Path("data/results/local/discovery-peers"))
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        rows = measure(options.replicates, options.cache)

    keys = [*Scenario._fields, "replicate"]
    our_rows = rows[rows["method"] == "discover"].set_index(keys)
    rows["our_lead"] = rows.join(our_rows["found"].rename("ours"), on=keys)["ours"] - rows["found"]
    measures = ["found", "false_share", "our_lead"]
    for name in measures:
        print(f"\n{name}\n{rows.pivot_table(name, Scenario._fields, 'method').round(3).to_string()}")
    for label, part in (("n = 200", rows[rows["n"] == 200]), ("n < 200", rows[rows["n"] < 200])):
        cells = part.groupby(["method", *Scenario._fields])[measures]
        means, variances = cells.mean().groupby("method"), (cells.sem() ** 2).groupby("method")
        table = means.mean().join((variances.sum() ** 0.5 / variances.count()).add_suffix(" se"))
        print(f"\nMeans over the scenarios with {label}\n{table.round(3).to_string()}")


if __name__ == "__main__":
    main()
