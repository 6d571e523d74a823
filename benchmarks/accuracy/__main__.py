"""How well the panels predict, and how far the verdict can be trusted. docs/accuracy.md has the results."""

import argparse
import warnings

from joblib import parallel_config

from benchmarks.accuracy import intervals, prediction, transfer, verdict
from benchmarks.accuracy.cohorts import NAMES, is_present

PARTS = {
    "genes": prediction.genes_alone,
    "covariates": prediction.with_covariates,
    "binary": prediction.binary,
    "sparse": transfer.few_strong_genes,
    "studies": transfer.between_studies,
    "level": verdict.level,
    "power": verdict.power,
    "coverage": intervals.coverage,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
parser.add_argument("--jobs", type=int, default=-1, metavar="N", help="workers (default: one per core)")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"unknown part {unknown.pop()!r}: choose from {', '.join(PARTS)}")

names = [name for name in NAMES if is_present(name)]
print(f"{len(names)} of the {len(NAMES)} cohorts are present.")
for part in options.parts or PARTS:
    print(f"\n## {part}\n", flush=True)
    with parallel_config(n_jobs=options.jobs), warnings.catch_warnings(action="ignore"):
        PARTS[part](names)
