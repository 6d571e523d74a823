"""The level of `global_test` and the false discovery rate of `discover`, under each study design.

In every design the genes follow something that a careless test would take for an effect. All data are
synthetic. The last table compares the cumulative incidence with Aalen and Johansen's on METABRIC, if present.
"""

import argparse
import warnings
import zlib
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold
from sksurv.nonparametric import cumulative_incidence_competing_risks

import survsel as ss
from benchmarks.accuracy.cohorts import data_folder, is_present

N, N_GENES, N_TRUE, EFFECT = 200, 200, 10, 0.35
LEVEL, FDR = 0.05, 0.1
type Generator = np.random.Generator
# From the hazard ratios: the outcome, and what the genes follow.
type Design = Callable[[np.ndarray, Generator], tuple[np.ndarray, np.ndarray]]


def batches(ratio: np.ndarray, rng: Generator, size: int = 50) -> tuple[np.ndarray, np.ndarray]:
    stratum = np.arange(N) // size
    level = rng.normal(size=N // size)[stratum]
    death, end = rng.exponential(np.exp(-level) / ratio), rng.uniform(0.2, 2, N)
    return ss.surv(np.minimum(death, end), death <= end, strata=stratum), level


def small_sets(ratio: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    return batches(ratio, rng, size=4)


def late_entry(ratio: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The study ends on one date, so late entrants are hardly followed."""
    entry = rng.uniform(0, 1.9, N)
    death = entry + rng.exponential(1 / ratio)
    return ss.surv(np.minimum(death, 2), death <= 2, entry), (entry - entry.mean()) / entry.std()


def age_as_time(ratio: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Gompertz's hazard, which doubles in 7 years, and ten years of follow-up."""
    age = rng.uniform(40, 80, N)
    death = 10 * np.log(np.exp(age / 10) + 250 * np.e * rng.exponential(1 / ratio))
    return ss.surv(np.minimum(death, age + 10), death <= age + 10, age), (age - age.mean()) / age.std()


def other_cause(ratio: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The genes follow the hazard of the competing event alone."""
    frailty = rng.normal(size=N)
    times = np.array(
        [rng.exponential(1 / ratio), rng.exponential(2 * np.exp(-frailty)), rng.uniform(0.5, 3, N)]
    )
    first = times.argmin(axis=0)
    return ss.surv(times.min(axis=0), first == 0, competing=first == 1), frailty


def all_three(ratio: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    y, level = batches(ratio, rng)
    entry, competing = rng.uniform(0, 1, N), ~y["event"] & (rng.random(N) < 0.5)
    return ss.surv(y["time"] + entry, y["event"], entry, y["stratum"], competing), level + 2 * entry - 1


DESIGNS: dict[str, Design] = {
    "4 batches": batches,
    "50 strata of 4": small_sets,
    "late entry": late_entry,
    "age as time": age_as_time,
    "competing events": other_cause,
    "all three": all_three,
}


def draw(design: Design, effect: float, covariate: bool, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Genes that follow the design in their level and their spread. Any covariate is the last column."""
    genes, stage = rng.normal(size=(N, N_GENES)), rng.normal(size=N) * covariate
    y, followed = design(np.exp(genes[:, :N_TRUE] @ rng.choice([-effect, effect], N_TRUE) + 0.7 * stage), rng)
    rest = genes[:, N_TRUE:]
    rest *= np.exp(0.2 * followed)[:, None]
    rest += np.outer(followed + stage, rng.uniform(-0.7, 0.7, rest.shape[1]))
    return np.column_stack([genes, stage]) if covariate else genes, y


def replicate(name: str, number: int, seed: int) -> dict[str, float]:
    """Every other replicate has a prognostic covariate."""
    rng, covariates = (
        np.random.default_rng([seed, zlib.crc32(name.encode()), number]),
        [N_GENES] * (number % 2),
    )
    noise, signal = (draw(DESIGNS[name], effect, bool(covariates), rng) for effect in (0.0, EFFECT))
    listed = ss.discover(*signal, covariates)["q_value"].to_numpy() <= FDR
    return {
        "level": ss.global_test(*noise, covariates, rng, n_permutations=199).p_value <= LEVEL,
        "FDR, no true gene": ss.discover(*noise, covariates)["q_value"].min() <= FDR,
        "FDR": listed[N_TRUE:].sum() / max(listed.sum(), 1),
        "found": listed[:N_TRUE].mean(),
    }


def metabric(years: tuple[int, ...] = (5, 10, 15, 20)) -> pd.DataFrame:
    """Death from breast cancer: the mean prediction for held-out patients, with age as a covariate."""
    folder = data_folder() / "survival" / "breast_metabric"
    clinical = pd.read_csv(folder / "clinical.csv", index_col="sample").dropna(subset="outcome_cause")
    X = (
        pd.read_csv(folder / "expression.csv.gz", index_col="sample")
        .loc[clinical.index]
        .join(clinical["age"])
    )
    cause, time = clinical["outcome_cause"].to_numpy(int), clinical["time"].to_numpy() / 12
    y, X = ss.surv(time, cause == 1, competing=cause == 2), X.fillna(X.mean())
    knots, curves = cumulative_incidence_competing_risks(cause, time)
    table = {"Aalen-Johansen": curves[1, np.searchsorted(knots, years, side="right") - 1]}
    for label, model, outcome in (
        ("PenalizedCox", ss.PenalizedCox(unpenalized=["age"]), y),
        ("CoxPanel", ss.CoxPanel(unpenalized=["age"]), y),
        (
            "PenalizedCox, other deaths as censored",
            ss.PenalizedCox(unpenalized=["age"]),
            ss.surv(time, cause == 1),
        ),
    ):
        predictions = [
            model.fit(X.iloc[train], outcome[train]).predict_incidence(X.iloc[test], years)
            for train, test in KFold(5, shuffle=True, random_state=0).split(X)
        ]
        table[label] = np.vstack(predictions).mean(axis=0)
    return pd.DataFrame(table, pd.Index(years, name="years")).T


def main(replicates: int, seed: int) -> None:
    for name in DESIGNS:
        with warnings.catch_warnings(action="ignore"):
            rows = pd.DataFrame([replicate(name, number, seed) for number in range(replicates)], dtype=float)
        cells = (f"{column} {rows[column].mean():.3f} (se {rows[column].sem():.3f})" for column in rows)
        print(name, *cells, sep=" | ", flush=True)
    if is_present("breast_metabric"):
        print(metabric().round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
