"""Start-up, two-core scaling, memory, and how near the hot loops come to what this machine can do."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from numba import njit
from threadpoolctl import threadpool_info, threadpool_limits

import survsel as ss
from benchmarks.commands import measure
from benchmarks.data import real, synthetic
from benchmarks.measure import best_time
from survsel.checks.outcome import unpack
from survsel.solver.families import Cox
from survsel.solver.kernels.linalg import dots
from survsel.solver.standardize import Design

FIT = """
import numpy as np, survsel as ss
rng = np.random.default_rng(0)
n, p = {}, {}
ss.PenalizedCox().fit(rng.normal(size=(n, p)), ss.surv(rng.random(n), rng.random(n) < 0.5))
"""


def start_up() -> None:
    command, seconds = [sys.executable, "-c", FIT.format(120, 15_000) + "import time; print(time.time())"], []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(6):
            start = time.time()
            fitted = float(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}))
            seconds.append((fitted - start, time.time() - start))
    for label, (to_fit, to_exit), target in (
        ("On a new machine", seconds[0], 25),
        ("In a later process (median of 5)", np.median(seconds[1:], axis=0), 3),
    ):
        print(f"{label}: {to_fit:.1f} s to the first fit (target {target}), {to_exit:.1f} s to exit")


def memory() -> None:
    for n, p in ((50, 250), (100, 200_000), (10_000, 2_000)):
        with tempfile.TemporaryDirectory() as folder:
            found = measure([sys.executable, "-c", FIT.format(n, p)], Path(folder))
        print(f"Tuned Cox Lasso at {n:,} x {p:,}, a matrix of {n * p * 8e-6:.0f} MB:", found)


def scaling() -> None:
    X, y = real("gse1992")
    validate = partial(ss.validate, {"lasso": ss.PenalizedCox()}, X, y, progress=False)
    validate(repeats=1, n_jobs=2)  # starts the workers
    one, two = (best_time(partial(validate, repeats=20, n_jobs=jobs))[0] for jobs in (1, 2))
    print(
        f"validate, 100 resamples of gse1992: {one:.1f} s on one core, {two:.1f} s on two ({one / two:.2f}x)"
    )


@njit
def scores_of_rows(matrix: np.ndarray, rows: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    dots(matrix, rows, vector, out)


@threadpool_limits.wrap(1)
def hot_loops() -> None:
    square = np.ones((1500, 1500), dtype=np.float32)
    for label, (n, p), n_lams in (("Wide", (100, 200_000), 100), ("Tall", (10_000, 2_000), 60)):
        X, y = synthetic(n, p, seed=0)
        design = Design(X, Cox(unpack(y), np.ones(n)), None, np.arange(0), standardized=True)
        peak = 2 * len(square) ** 3 / best_time(lambda: square @ square)[0]
        reached = 2 * n_lams * X.size / best_time(partial(design.scores, np.ones((n_lams, n))))[0]
        print(f"{label}, all scores: {reached / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s ({reached / peak:.0%})")

    tall, vector, rows = X.reshape(2000, -1), np.ones(10_000), np.arange(2000, dtype=np.uint32)
    peak = tall.nbytes / best_time(lambda: tall @ vector)[0]
    scores = partial(scores_of_rows, tall, rows, vector, np.empty(2000))
    scores()  # compiles
    reached = tall.nbytes / best_time(scores)[0]
    print(
        f"Tall, the active genes' scores: {reached / 1e9:.0f} of {peak / 1e9:.0f} GB/s ({reached / peak:.0%})"
    )


def main() -> None:
    print("BLAS:", *{f"{pool['internal_api']} {pool.get('architecture')}" for pool in threadpool_info()})
    for part in (start_up, memory, scaling, hot_loops):
        part()


if __name__ == "__main__":
    main()
