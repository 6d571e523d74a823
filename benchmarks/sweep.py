"""A search for slow corners: seeded synthetic problems of every shape, each method beside our tuned Lasso.

Times are CPU seconds. A method is stopped at twice the target, and the costliest problems are listed last.
"""

import argparse
import json
import multiprocessing
import signal
import sys
import time
import warnings
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import survsel as ss
from benchmarks.data import synthetic

WITHIN, QUICK = 15, 0.2  # the target: so many Lassos, or so many seconds
MOST_VALUES = 2e7
FAMILIES = {"cox": ss.PenalizedCox, "additive": ss.AdditiveHazards, "logistic": ss.PenalizedLogistic}
PENALTIES = [ss.ElasticNet(), ss.ElasticNet(0.01), ss.Ridge(), ss.Scad(), ss.Mcp(), ss.Sica(), ss.Mub()]
METHODS: dict[tuple[str, str], Any] = {
    (family, repr(penalty) if isinstance(penalty, ss.ElasticNet) else type(penalty).__name__): partial(
        model, penalty
    )
    for family, model in FAMILIES.items()
    for penalty in PENALTIES
    if not (family == "additive" and isinstance(penalty, ss.Mub))
} | {
    ("cox", "Panel"): ss.CoxPanel,
    ("logistic", "Panel"): ss.LogisticPanel,
    ("cox", "CoxBoost"): ss.CoxBoost,
    ("cox", "Marsa"): lambda unpenalized: ss.Marsa(),
    ("cox", "SingleGeneTest"): lambda unpenalized: ss.SingleGeneTest(),
}


class Problem(NamedTuple):
    family: str
    method: str
    n: int
    p: int
    n_true: int
    signal: float
    rho: float
    tied: bool
    n_covariates: int
    seed: tuple[int, int]

    @classmethod
    def draw(cls, seed: int, number: int) -> Problem:
        rng, n, p = np.random.default_rng([seed, number]), np.inf, np.inf
        while n * p > MOST_VALUES:
            n, p = np.exp(rng.uniform(np.log([30, 5]), np.log([20_000, 200_000]))).astype(int).tolist()
        n_true, signal, rho, tied, n_covariates = (
            rng.choice(options).item()
            for options in ([3, 10, 300], [0.2, 0.7, 1.5, 6.0], [0.0, 0.5, 0.9], [False, True], [0, 2])
        )
        method = list(METHODS)[number % len(METHODS)]
        return cls(*method, n, p, min(n_true, p), signal, rho, tied, n_covariates, (seed, number))

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        settings = {
            name: getattr(self, name) for name in ("n", "p", "n_true", "signal", "rho", "tied", "seed")
        }
        X, y = synthetic(**settings)
        return X, y["event"] if self.family == "logistic" else y

    def models(self) -> list[Any]:
        """The Lasso, and the method."""
        makers = FAMILIES[self.family], METHODS[self.family, self.method]
        return [make(unpenalized=range(self.n_covariates)) for make in makers]


def _time_fits(problem: Problem, answers: Connection) -> None:
    X, y = problem.data()
    for model in problem.models():
        start = time.process_time()
        model.fit(X, y)
        answers.send(seconds := time.process_time() - start)
        signal.setitimer(signal.ITIMER_PROF, 2 * max(WITHIN * seconds, QUICK))  # its signal ends the process


def measure(problem: Problem) -> dict[str, Any]:
    """Both times, from a process of their own. A method that was stopped takes infinitely long."""
    answers, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_time_fits, args=(problem, sender))
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGPROF):
        raise RuntimeError(f"{problem} failed.")
    lasso, seconds = answers.recv(), answers.recv() if answers.poll() else np.inf
    return problem._asdict() | {"lasso": lasso, "seconds": seconds, "lassos": seconds / lasso}


def main(problems: int, seed: int, methods: list[str]) -> None:
    warnings.simplefilter("ignore")
    X, y = synthetic(40, 400, seed=0)
    for (family, _), make in METHODS.items():
        make(unpenalized=[0]).fit(X, y["event"] if family == "logistic" else y)
    rows = []
    for problem in (Problem.draw(seed, number) for number in range(problems)):
        if problem.method.startswith(tuple(methods) or ""):
            rows.append(measure(problem))
            print(json.dumps(rows[-1]), file=sys.stderr, flush=True)  # so that a stopped run is not lost
    table = pd.DataFrame(rows)
    table["missed"] = (table["lassos"] > WITHIN) & (table["seconds"] > QUICK)
    by_method = table.groupby("method").agg(
        problems=("n", "size"), missed=("missed", "sum"), median=("lassos", "median"), worst=("lassos", "max")
    )
    print(by_method.round(1).to_string())
    for title, listed in (
        ("Misses", table[table["missed"]]),
        ("The slowest Lassos", table.nlargest(8, "lasso")),
    ):
        print(f"\n{title}\n{listed.sort_values('seconds').round(2).to_string(index=False)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", help="the start of a method's name (default: all)")
    parser.add_argument("--problems", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
