"""Every method beside its peers: the same data, folds and grid, one core each.

python -m benchmarks.methods [--data NAME ...] [--jobs NAME ...]
"""

import argparse
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import PredefinedSplit, StratifiedKFold
from threadpoolctl import threadpool_limits

import survsel as ss
from benchmarks import peers
from benchmarks.data import real, synthetic
from benchmarks.measure import Optimality, best_time
from survsel.checks.outcome import designs_of, unpack

USUAL = {name: partial(real, name) for name in ("gse1992", "DBCD", "chop", "DLBCL")}
SIZES = {"small": (50, 250), "wide": (100, 200_000), "tall": (10_000, 2_000)}
DATA = (
    USUAL
    | {"usual-tied": partial(synthetic, 200, 10_000, seed=91, tied=True)}
    | {
        f"{name}{'-tied' * tied}": partial(synthetic, *shape, seed=92 + tied, tied=tied)
        for name, shape in SIZES.items()
        for tied in (False, True)
    }
)
ON_REQUEST = {"DLBCL-x10": partial(synthetic, 2400, 7399, seed=94)}
TIED_TWINS = [f"{name}-tied" for name in SIZES]
MODELS = {
    "cox": partial(ss.PenalizedCox, ties="breslow"),
    "additive": ss.AdditiveHazards,
    "logistic": ss.PenalizedLogistic,
}
SHORTEST_CAP = 2.0  # seconds that a tuning peer always gets
COX_PEERS = ("adelie", "scikit-survival", "glmnet", "skglm")


class Job(NamedTuple):
    model: str
    peers: tuple[str, ...]
    target: float  # at the usual size
    tuned: bool = True
    penalty: Any = ss.Lasso()
    ties: str = "breslow"  # every peer has Breslow's; glmnet and adelie are also run with Efron's


JOBS = {
    "single-gene": Job("single-gene", ("survival",), 20),
    "cox-lasso-path": Job("cox", COX_PEERS, 3, False),
    "cox-enet-path": Job("cox", COX_PEERS, 3, False, ss.ElasticNet()),
    "cox-lasso": Job("cox", COX_PEERS, 20),
    "cox-enet": Job("cox", COX_PEERS, 20, True, ss.ElasticNet()),
    "cox-lasso-efron-path": Job("cox", ("adelie", "glmnet"), 3, False, ties="efron"),
    "cox-lasso-efron": Job("cox", ("adelie", "glmnet"), 20, ties="efron"),
    "logistic-lasso-path": Job("logistic", ("adelie", "glmnet"), 3, False),
    "logistic-lasso": Job("logistic", ("adelie", "glmnet"), 20),
    "additive-lasso-path": Job("additive", ("ahaz",), 3, False),
    "additive-lasso": Job("additive", ("ahaz",), 20),
    "cox-scad": Job("cox", ("ncvreg",), 20, True, ss.Scad()),
    "cox-mcp": Job("cox", ("ncvreg",), 20, True, ss.Mcp()),
    "coxboost": Job("coxboost", ("CoxBoost",), 30),
    "marsa": Job("marsa", ("survival",), 25),
}
WITHOUT_PEER = {"sica": (ss.Sica(), MODELS, 3), "mub": (ss.Mub(), ("cox", "logistic"), len(ss.Mub().shapes))}


def compare(job: Job, X: np.ndarray, y: np.ndarray, fold: np.ndarray, folder: Path, cap_ratio: float) -> str:
    """Our time and accuracy, and each peer's. A peer stops at `cap_ratio` times ours, or past another."""
    request = {
        "model": job.model,
        "tuned": job.tuned,
        "n": len(X),
        "p": X.shape[1],
        "fold": fold + 1,
        "n_candidates": 50,
        "ties": job.ties,
    }
    request |= {"time": y["time"], "event": y["event"] * 1}
    request |= {"entry": y["entry"]} if "entry" in designs_of(y) else {}
    request |= {"stratum": unpack(y).stratum_numbers()} if "stratum" in designs_of(y) else {}
    splits, accuracy = list(PredefinedSplit(fold).split()), ""
    if job.model in MODELS:
        model, outcome = (
            MODELS[job.model](job.penalty, cv=splits),
            y["event"] if job.model == "logistic" else y,
        )
        if job.model == "cox":
            model.set_params(ties=job.ties)
        seconds, fit = best_time(lambda: (model.fit if job.tuned else model.path)(X, outcome))
        lams = grid_of(model, X, outcome) if job.tuned else fit.lams
        ours = (
            {int(np.argmin(np.abs(lams - fit.lam_))): fit.coef_}
            if job.tuned
            else dict(list(enumerate(fit.coef))[::-11])
        )
        check, l1_ratio = Optimality(job.model, X, y, job.ties), job.penalty.shapes[0]
        request |= {"lams": lams, "l1_ratio": l1_ratio, "penalty": type(job.penalty).__name__.upper()}
        request |= {"gene_weights": check.gene_weights} if job.model == "additive" else {}

        def judge(coef: Any) -> str:
            if job.peers == ("ncvreg",):  # it rescales the penalty, so it solves another problem
                return ""
            residuals = [
                check.residual(coef[index], lams[index], l1_ratio) for index in ours if index < len(coef)
            ]
            return f"residual {max(residuals, default=np.nan):.0e}" + f", {len(coef)} lambdas" * (
                len(coef) < len(lams)
            )

        accuracy = judge([ours.get(index) for index in range(len(lams))])
    else:
        methods = {
            "single-gene": ss.single_gene_cox,
            "marsa": ss.Marsa().fit,
            "coxboost": ss.CoxBoost(cv=splits).fit,
        }
        seconds, fit = best_time(lambda: methods[job.model](X, y))
        request["n_steps"] = getattr(fit, "n_steps_", 0)

        def judge(coef: Any) -> str:
            our_coef = fit["coef"] if job.model == "single-gene" else fit.coef_
            return f"differs {np.abs(coef[0] - our_coef).max():.0e}"

    notes, cap, fastest = [], max(cap_ratio * seconds, SHORTEST_CAP if job.tuned else 0.5), (np.inf, "")
    for peer in job.peers:
        answer = peers.ask(peer, folder, request, cap)
        if answer.status == "capped" and cap < 1:  # one stall can fill so short a cap
            answer = peers.ask(peer, folder, request, cap)
        shown = {"capped": f"> {cap:.3g}", "done": f"{answer.seconds:.3g}"}.get(
            answer.status, f"skipped: {answer.status}"
        )
        notes.append(
            f"{peer} {shown}"
            + (f" ({note})" if answer.status == "done" and (note := judge(answer.coef)) else "")
        )
        if answer.seconds < fastest[0]:
            fastest, cap = (
                (answer.seconds, "> " * (answer.status == "capped")),
                min(cap, 1.2 * answer.seconds),
            )
    ratio = f"{fastest[1]}{fastest[0] / seconds:.1f}" if fastest[0] < np.inf else "no peer"
    return f"{seconds:.3g}{f' ({accuracy})' * bool(accuracy)} | {'; '.join(notes)} | {ratio}"


def grid_of(model: Any, X: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """The whole grid that a tuned model would search if it never stopped early."""
    if isinstance(model, ss.AdditiveHazards):
        return model.path(X, outcome).lams
    return np.geomspace(1, 1e-4 if len(X) > X.shape[1] else 0.01, 100) * model.cv_results_["lam"].max()


def against_our_lasso(name: str, X: np.ndarray, y: np.ndarray) -> Iterator[str]:
    penalty, models, allowed = WITHOUT_PEER[name]
    for model in models:
        outcome = y["event"] if model == "logistic" else y
        ours, lasso = (
            best_time(partial(MODELS[model](one).fit, X, outcome))[0] for one in (penalty, ss.Lasso())
        )
        times = f"{ours:.3g} | our Lasso {lasso:.3g}"
        yield f"{model}-{name} | {times} | takes {ours / lasso:.1f} | within {allowed}"


def mub_against_glmnet(folder: Path) -> Iterator[str]:
    """Tuning 30 x 14 values at the breast paper's size, beside cv.glmnet's Lasso. Both have 3 folds."""
    X, y = synthetic(394, 12_010, seed=84)
    X, fold = (X - X.mean(axis=0)) / X.std(axis=0), np.arange(len(y)) % 3
    model = ss.PenalizedLogistic(ss.Mub(), n_lams=30, cv=PredefinedSplit(fold))
    request = {
        "model": "logistic",
        "tuned": True,
        "n": len(X),
        "p": X.shape[1],
        "fold": fold + 1,
        "l1_ratio": 1,
    }
    request |= {
        "time": y["time"],
        "event": y["event"] * 1,
        "lams": ss.PenalizedLogistic().path(X, y["event"]).lams,
    }
    peers.write_matrix(folder, X)
    theirs = peers.ask("glmnet", folder, request, 60).seconds
    for label, early in (("logistic-mub", True), ("logistic-mub, never stopping early", False)):
        ours = best_time(partial(model.set_params(early_stopping=early).fit, X, y["event"]))[0]
        yield f"{label} | {ours:.3g} | glmnet's Lasso {theirs:.3g} | takes {ours / theirs:.1f} | within 2"


def prepared(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Z-scored genes, time in units of its mean, and ten folds: so every program solves one problem."""
    X, y = (DATA | ON_REQUEST)[name]()
    X = X[:, X.std(axis=0) > 0]
    y = ss.surv(y["time"] + 1e-3, y["event"])  # glmnet refuses time 0
    y["time"] /= y["time"].mean()
    fold = np.empty(len(y), dtype=int)
    for number, (_, test) in enumerate(
        StratifiedKFold(10, shuffle=True, random_state=0).split(X, y["event"])
    ):
        fold[test] = number
    return np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0)), y, fold


def main(data: list[str], jobs: list[str], headroom: float = 1.5) -> None:
    X, y = synthetic(40, 400, seed=0)
    for warm_up in (ss.PenalizedCox(ss.Mub(4)), ss.Marsa(), ss.CoxBoost()):
        warm_up.fit(X, y)
    print("| Data | Job | Ours (s) | Peers (s) | Times faster | Target |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for row in mub_against_glmnet(Path(folder)) if "mub" in jobs else ():
            print(f"| 394 x 12,010 | {row} |", flush=True)
        for name in data:
            X, y, fold = prepared(name)
            peers.write_matrix(Path(folder), X)
            usual = name.split("-")[0] not in SIZES
            for label in jobs:
                if label in WITHOUT_PEER:
                    for row in against_our_lasso(label, X, y) if usual else ():
                        print(f"| {name} | {row} |", flush=True)
                    continue
                job, outcome = JOBS[label], y.copy()
                if name in TIED_TWINS and job.model in ("additive", "logistic"):
                    continue  # neither sees ties here
                if job.model == "additive":  # ahaz refuses ties
                    outcome["time"] *= 1 + 1e-7 * np.random.default_rng(0).uniform(-1, 1, len(y))
                target = job.target if usual else 2 if job.tuned else 2.5
                row = compare(job, X, outcome, fold, Path(folder), headroom * target)
                print(f"| {name} | {label} | {row} | {target} |", flush=True)
    installed = {peer: peers.start(peer) for label in jobs if label in JOBS for peer in JOBS[label].peers}
    print(
        "\nPeers:",
        ", ".join(f"{peer} {found[1] if found else 'not installed'}" for peer, found in installed.items()),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=DATA, default=list(DATA))
    parser.add_argument("--jobs", nargs="+", choices=[*JOBS, *WITHOUT_PEER], default=[*JOBS, *WITHOUT_PEER])
    parser.add_argument(
        "--headroom", type=float, default=1.5, help="stop a peer at this multiple of the target"
    )
    main(**vars(parser.parse_args()))
