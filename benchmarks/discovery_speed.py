"""The time of `discover` on one core, and its growth with the genes. Run nothing else meanwhile."""

import time

import numpy as np

import survsel as ss
from benchmarks.discovery_designs import draw_outcome, plant

PATIENTS, SIZES, FACTORS = 300, (5_000, 10_000, 20_000, 40_000), 20


def seconds(n_genes: int, outcome: str, coexpressed: bool) -> float:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((PATIENTS, n_genes))
    if coexpressed:  # half of each gene's variance is shared, so thousands of genes are discoveries
        X += rng.standard_normal((PATIENTS, FACTORS))[:, rng.integers(FACTORS, size=n_genes)]
    y = draw_outcome(outcome, plant(X, 0.6, rng), PATIENTS // 2, rng)
    start = time.perf_counter()
    ss.discover(X, y)
    return time.perf_counter() - start


def main() -> None:
    print(f"| Seconds at {PATIENTS} patients |", *(f"{size:,} genes |" for size in SIZES))
    print("|---|" + "--:|" * len(SIZES))
    for outcome in ("survival", "binary"):
        seconds(500, outcome, False)  # load the compiled code
        for genes in ("independent", "co-expressed"):
            times = (seconds(size, outcome, genes == "co-expressed") for size in SIZES)
            print(f"| {outcome}, {genes} |", *(f"{value:.2f} |" for value in times), flush=True)


if __name__ == "__main__":
    main()
