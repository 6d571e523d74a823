"""The Cox Lasso with strata or delayed entry, beside glmnet and adelie, as `methods` compares them.

The strata and entry times are synthetic. So is the larger set, which has ten times DLBCL's patients.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import survsel as ss
from benchmarks import peers
from benchmarks.methods import Job, compare, prepared

PEERS = ("glmnet", "adelie")
JOBS = {"path": Job("cox", PEERS, 3, tuned=False), "tuned": Job("cox", PEERS, 50)}


def with_designs(y: np.ndarray) -> dict[str, np.ndarray]:
    """Four strata; or half of the patients entering late, at any point before their exit."""
    rng, time, event = np.random.default_rng(0), y["time"], y["event"]
    return {
        "strata": ss.surv(time, event, strata=rng.integers(4, size=len(y))),
        "entry": ss.surv(time, event, entry=time * rng.random(len(y)) * (rng.random(len(y)) < 0.5)),
    }


def main(data: list[str], headroom: float) -> None:
    print("| Data | Job | Ours (s) | Peers (s) | Times faster | Target |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for name in data:
            X, y, fold = prepared(name)
            peers.write_matrix(Path(folder), X)
            for design, outcome in with_designs(y).items():
                ss.PenalizedCox().fit(X[:, :400], outcome)
                for label, job in JOBS.items():
                    row = compare(job, X, outcome, fold, Path(folder), headroom * job.target)
                    print(f"| {name} | {design}, {label} | {row} | {job.target} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=["DLBCL"], help="add DLBCL-x10 for the larger set")
    parser.add_argument(
        "--headroom", type=float, default=1.5, help="stop a peer at this multiple of the target"
    )
    main(**vars(parser.parse_args()))
