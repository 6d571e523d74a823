"""Data sets on which a gene list can be marked. Every outcome is synthetic."""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from survsel.papers.cohorts import load_survset
from survsel.papers.discoveries.planting import N_PLANTED, beside_shuffled, follow_up, log_hazard, up_or_down
from survsel.papers.simulation.scenarios import EFFECT, SCENARIOS, Scenario

Generator = np.random.Generator
N_GENES = 400
SURVSET = ("chop", "DBCD")
FURTHER = ("breast_scanb", "ovarian_gse26712", "tcga_lusc")  # in $SURVSEL_TEST_DATA/survival, if that is set


class Marked(NamedTuple):
    """The first `n_true` genes have effects, and those from `first_false` on are unrelated to everything."""

    genes: np.ndarray
    y: np.ndarray
    n_true: int
    first_false: int
    covariates: np.ndarray | None = None


def plant(genes: np.ndarray, effect: float, rng: Generator) -> np.ndarray:
    return log_hazard(genes, up_or_down(effect, rng))


def scenario(setting: Scenario, rng: Generator) -> Marked:
    return Marked(*setting.simulate(rng), len(setting.beta), len(setting.beta))


@cache
def expression(name: str) -> np.ndarray:
    if name in SURVSET:
        cohort = load_survset(name).cohort
        return cohort.X[cohort.genes].to_numpy()
    folder = Path(os.environ["SURVSEL_TEST_DATA"], "survival", name)
    table = pd.read_csv(folder / "expression.csv.gz", index_col=0)
    return (table if len(table) == len(pd.read_csv(folder / "clinical.csv")) else table.T).to_numpy(float)


def planted(name: str, n: int, rng: Generator, *, clipped: bool = False) -> Marked:
    X = beside_shuffled(expression(name), n, N_GENES // 2, rng)
    acting = np.clip(X, *np.quantile(X, [0.025, 0.975], axis=0)) if clipped else X
    return Marked(X, follow_up(plant(acting, EFFECT, rng), n // 2, rng), N_PLANTED, N_GENES // 2)


def draw_genes(kind: str, n: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The genes as measured, and as they act on the outcome."""
    normal = rng.standard_normal((n, N_GENES))
    if kind == "rare mutations":
        mutated = 1.0 * (rng.random(normal.shape) < rng.uniform(0.005, 0.05, N_GENES))
        return mutated, mutated
    if kind == "common mutations":
        return 1.0 * (normal > 0), np.sign(normal)
    if kind == "counts":
        return 1.0 * rng.poisson(np.exp(rng.uniform(-2, 5, N_GENES) + 1.2 * normal)), normal
    if kind == "outliers":
        return normal * np.where(rng.random(normal.shape) < 0.01, 100, 1), normal
    if kind == "real genes":
        return (real := beside_shuffled(expression("chop"), n, N_GENES // 2, rng)), real
    return normal, normal


def draw_outcome(outcome: str, risk: np.ndarray, n_events: int, rng: Generator) -> np.ndarray:
    if outcome == "survival":
        return follow_up(risk, n_events, rng)
    liability = risk + rng.logistic(size=len(risk))
    return liability >= np.sort(liability)[-n_events]


def simple(kind: str, outcome: str, n: int, n_events: int, effect: float, rng: Generator) -> Marked:
    measured, acting = draw_genes(kind, n, rng)
    n_true = N_PLANTED if effect else 0
    first_false = N_GENES // 2 if kind == "real genes" and effect else n_true
    return Marked(
        measured, draw_outcome(outcome, plant(acting, effect, rng), n_events, rng), n_true, first_false
    )


def echoing(kind: str, outcome: str, effect: float, rng: Generator) -> Marked:
    """Age and stage are strongly prognostic, and every gene follows them, in its level or its spread."""
    n = 200
    age, stage = rng.standard_normal(n), 1.0 * (rng.random(n) < 0.3)
    risk = 0.7 * age + 1.5 * stage
    if kind == "rare mutations":
        genes = 1.0 * (rng.random((n, N_GENES)) < expit(risk - 4.5)[:, None])
    else:
        genes = draw_genes(kind, n, rng)[0]
        genes = genes / genes.std(axis=0) * (1 + stage[:, None]) + np.outer(risk, rng.uniform(-1, 1, N_GENES))
    y = draw_outcome(outcome, risk + plant(genes, effect, rng), 80, rng)
    n_true = N_PLANTED if effect else 0
    return Marked(genes, y, n_true, n_true, np.column_stack([age, stage]))


def designs() -> dict[tuple[str, str], Callable[[Generator], Marked]]:
    """Every design, by its family and name."""
    found: dict[tuple[str, str], Callable[[Generator], Marked]] = {}
    for setting in SCENARIOS:
        family = "scenarios, n = 200" if setting.n == 200 else "scenarios, small n"
        found[family, "{} n={} p={} rho={}".format(*setting)] = partial(scenario, setting)
    further = FURTHER if "SURVSEL_TEST_DATA" in os.environ else ()
    for name in (*SURVSET, *further):
        for n in (80, 180):
            found["planted", f"{name} n={n}"] = partial(planted, name, n)
    if further:
        found["planted", "tcga_lusc n=180, clipped effects"] = partial(
            planted, "tcga_lusc", 180, clipped=True
        )
    for outcome in ("survival", "binary"):
        for kind in ("normal", "real genes", "rare mutations", "common mutations", "counts", "outliers"):
            name = f"{kind}, {outcome}"
            found["noise", name] = partial(simple, kind, outcome, 200, 100, 0)
            found["effects", name] = partial(simple, kind, outcome, 200, 100, 0.6)
            found["20 events, noise", name] = partial(simple, kind, outcome, 150, 20, 0)
            found["20 events, effects", name] = partial(simple, kind, outcome, 150, 20, 0.6)
        for kind in ("normal", "rare mutations"):
            found["covariates, noise", f"{kind}, {outcome}"] = partial(echoing, kind, outcome, 0)
            found["covariates, effects", f"{kind}, {outcome}"] = partial(echoing, kind, outcome, 0.6)
        found["covariates, noise", f"real genes, {outcome}"] = partial(echoing, "real genes", outcome, 0)
    return found
