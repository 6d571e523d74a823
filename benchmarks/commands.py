"""Time and peak memory of the command line, on synthetic files: ``python -m benchmarks.commands``."""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv

# name: patients, genes, workers
CASES = {"default": (300, 20_000, -1), "tall": (3_000, 20_000, 1), "wide": (300, 200_000, 1)}
SURVSEL = [sys.executable, "-m", "survsel.cli"]


def write_cohort(folder: Path, n: int, p: int) -> None:
    """Log intensities with genes in rows, of which ten act on survival. About 60% of patients die."""
    rng, ids = np.random.default_rng(0), [f"P{number}" for number in range(n)]
    values = rng.standard_normal((n, p), np.float32)
    death, censoring = rng.exponential(np.exp(-0.4 * values[:, :10].sum(axis=1))), rng.exponential(2, n)
    columns = {"gene": [f"G{number}" for number in range(p)]} | dict(
        zip(ids, (8 + values).round(4), strict=True)
    )
    csv.write_csv(pa.table(columns), folder / "expression.csv")
    outcome = {"id": ids, "time": np.minimum(death, censoring), "event": 1 * (death < censoring)}
    pd.DataFrame(outcome).to_csv(folder / "clinical.csv", index=False)


def measure(command: list[str], folder: Path | None = None) -> dict[str, float]:
    """Seconds on the clock and of CPU, and the highest memory of the command and its children together."""
    before, start, peak = psutil.Process().cpu_times(), time.perf_counter(), 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while folder and process.poll() is None:
            with suppress(psutil.Error):  # a child may end between the two calls
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.05)
    seconds, after = time.perf_counter() - start, psutil.Process().cpu_times()
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed with exit status {process.returncode}.")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return {"seconds": seconds, "cpu": cpu, "megabytes": peak / 1e6}


def select(n: int, p: int, jobs: int, repeats: int) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        write_cohort(Path(scratch), n, p)
        options = f"--time time --event event --jobs {jobs} --repeats {repeats} -o out"
        return measure(
            [*SURVSEL, "select", "expression.csv", "clinical.csv", *options.split()], Path(scratch)
        )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, default=10, help="of 5-fold cross-validation")
    options = parser.parse_args(arguments)
    runs = pd.DataFrame([measure([*SURVSEL, "--help"]) for _ in range(5)]).median()
    print(f"survsel --help: {runs['seconds']:.2f} s, {runs['cpu']:.2f} s of CPU (target 0.3 s)", flush=True)
    select(60, 200, 1, 1)  # so that compiling is not timed
    for name in options.cases:
        n, p, jobs = CASES[name]
        found = select(n, p, jobs, options.repeats)
        target = "20 s on 2 cores" if name == "default" else f"{3 * 8 * n * p / 1e6 + 500:,.0f} MB"
        print(
            f"survsel select, synthetic {n:,} x {p:,}, 5 x {options.repeats}, --jobs {jobs}: "
            f"{found['seconds']:.1f} s, {found['cpu']:.1f} s of CPU, "
            f"{found['megabytes']:,.0f} MB (target {target})",
            flush=True,
        )


if __name__ == "__main__":
    main()
