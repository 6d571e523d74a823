"""Small studies in a module of their own, which worker processes can import."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info

from survsel.papers.store import Study


def draw(replicate, X, shift):
    """Environment variables log the calls, hold one replicate back, and stand for a change of code."""
    log = Path(os.environ["TOY_LOG"])
    if str(replicate) == os.environ.get("TOY_HOLD"):
        log.with_name(f"held-{os.getpid()}").touch()
        while not log.with_name("go").exists():
            time.sleep(0.01)
    with log.open("a") as file:
        file.write(f"{replicate}\n")
    values = np.random.default_rng(replicate).normal(size=3) + X.to_numpy().mean() + shift
    drift = str(replicate) in os.environ.get("TOY_DRIFT", "").split()
    scores = {"method": ["a", "b"], "rho": 0.4, "score": [values[0], values[1] + drift]}
    return {"scores": pd.DataFrame(scores), "genes": pd.DataFrame({"gene": list("xyz"), "coef": values})}


def describe_worker(replicate, X):
    # NumPy built on Apple's Accelerate has no thread pool to show.
    threads = max((pool["num_threads"] for pool in threadpool_info()), default=1)
    shared = not X.flags.writeable and isinstance(X, np.memmap)
    return pd.DataFrame({"method": ["a"], "threads": threads, "shared": shared, "clock": time.time_ns()})


def toy(replicates=12, shift=0.0, **options):
    inputs = {"X": pd.DataFrame(np.random.default_rng(0).normal(size=(50, 40))), "shift": shift}
    return Study("toy", draw, replicates, inputs, summed={"genes": ["gene"]}, **options)
