"""The false discovery rate and power of `discover`, beside one-gene tests, in every design.

It takes about 12 minutes on one core. With --cache, a stopped run resumes.
"""

import argparse
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.stats import false_discovery_control, ttest_ind

import survsel as ss
from benchmarks.discovery_designs import Marked, designs

FDR = 0.1


def q_values(data: Marked) -> dict[str, np.ndarray]:
    """The one-gene tests are Cox's likelihood ratio or Student's t. Neither takes covariates."""
    n_genes, y = data.genes.shape[1], data.y
    X = data.genes if data.covariates is None else np.hstack([data.genes, data.covariates])
    table = ss.discover(X, y, covariates=range(n_genes, X.shape[1]))
    found = {"discover": table["q_value"].to_numpy(), "short list": table["q_adjusted"].to_numpy()}
    if data.covariates is None and y.dtype.names:
        found["one-gene"] = ss.single_gene_cox(X, y)["q_value"].to_numpy()
    elif data.covariates is None:
        found["one-gene"] = false_discovery_control(np.nan_to_num(ttest_ind(X[y], X[~y]).pvalue, nan=1))
    return found


def run_design(key: tuple[str, str], replicates: int, seed: int) -> pd.DataFrame:
    draw, rows = designs()[key], []
    for replicate in range(replicates):
        data = draw(np.random.default_rng([seed, zlib.crc32(str(key).encode()), replicate]))
        for method, q_value in q_values(data).items():
            listed = q_value <= FDR
            found = listed[: data.n_true].mean() if data.n_true else np.nan
            rows.append(
                (*key, replicate, method, found, listed[data.first_false :].sum() / max(listed.sum(), 1))
            )
    return pd.DataFrame(rows, columns=["family", "design", "replicate", "method", "found", "false_share"])


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """A row per design. Each `se` is the Monte Carlo error of the column before it."""
    wide = rows.pivot(index=["family", "design", "replicate"], columns="method")
    found, false = wide["found"], wide["false_share"]
    columns = {
        "FDR": false["discover"],
        "FDR, short list": false["short list"],
        "FDR, one-gene": false["one-gene"],
        "found": found["discover"],
        "found, one-gene": found["one-gene"],
        "gain": found["discover"] - found["one-gene"],
    }
    groups = pd.DataFrame(columns).groupby(["family", "design"])
    table, errors = groups.mean(), groups.sem()
    table.insert(1, "FDR se", errors["FDR"])
    return table.assign(**{"gain se": errors["gain"]})


def power_ratio(rows: pd.DataFrame) -> tuple[float, float]:
    """The geometric mean over the designs of the ratio of true genes found, and its delta-method error."""
    found = rows.pivot(index=["design", "replicate"], columns="method", values="found")
    means = found.groupby("design").mean()
    relative = found / means
    variances = (relative["discover"] - relative["one-gene"]).groupby("design").sem() ** 2
    ratio = np.exp(np.log(means["discover"] / means["one-gene"]).mean())
    return ratio, ratio * np.sqrt(variances.sum()) / len(means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help="the start of a family's name (default: all)")
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--cache", type=Path, help="a folder for finished designs; empty it if the code changes"
    )
    options = parser.parse_args()
    run = Memory(options.cache, verbose=0).cache(run_design)
    keys = [key for key in designs() if key[0].startswith(tuple(options.families) or "")]
    with warnings.catch_warnings(action="ignore"):
        rows = pd.concat([run(key, options.replicates, options.seed) for key in keys])

    print(summarise(rows).round(3).to_string())
    false_shares = rows.query("method == 'discover'").groupby("family")["false_share"]
    print(f"\nFDR by family\n{false_shares.agg(['mean', 'sem']).round(3).to_string()}")
    if len(large := rows[rows["family"] == "scenarios, n = 200"]):
        print(
            "\nTrue genes found at n = 200: {:.2f} times the one-gene tests' (se {:.2f})".format(
                *power_ratio(large)
            )
        )


if __name__ == "__main__":
    main()
