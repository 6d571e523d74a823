"""How often the global test says "Yes": falsely, and when there is something to find."""

from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit

import survsel as ss
from benchmarks.accuracy.cohorts import KEPT_ASIDE, load

PATIENTS = 100
NULL_SETS, NULL_GENES = 1000, 2000
SUBSAMPLES, FEWEST_TO_SUBSAMPLE = 8, 150
LEVEL = 0.05


def level(names: list[str]) -> None:
    """Real expression, and a simulated outcome on which no gene has any effect of its own."""
    each = -(-NULL_SETS // len(names))
    found = pd.concat(
        Parallel()(delayed(_null_p_values)(name, seed, each) for seed, name in enumerate(names))
    )
    rates = (found <= LEVEL).agg(["mean", "sem", "size"]).T
    print(rates.round(4).to_string())


def power(names: list[str]) -> None:
    """Beside the rule that the Lasso's cross-validated concordance has an interval above 0.5."""
    tables = Parallel()(delayed(_answers)(name) for name in names)
    found = pd.concat(tables, keys=names).astype(float).groupby(level=0).mean()
    print(found.round(2).to_string())
    aside = found.index.isin(KEPT_ASIDE)
    for label, rates in {"All": found, "Development": found[~aside], "Kept aside": found[aside]}.items():
        test, lasso = rates["global test"], rates["Lasso"]
        ratio = test.mean() / lasso.mean()
        error = (test - ratio * lasso).sem() / lasso.mean()
        print(
            f"{label}, {len(rates)}: {test.mean():.0%} against {lasso.mean():.0%}, {ratio:.2f} ({error:.2f})"
        )


def _null_p_values(name: str, seed: int, number: int) -> pd.DataFrame:
    genes, rng = load(name).genes.to_numpy(), np.random.default_rng([1, seed])
    rows = []
    for _ in range(number):
        patients, kept = rng.permutation(len(genes))[:PATIENTS], rng.permutation(genes.shape[1])[:NULL_GENES]
        X = genes[np.ix_(patients, kept)]
        covariates, row = _echoed_covariates(X, rng), {}
        for is_survival, adjusted in product((True, False), (False, True)):
            risk = covariates @ [0.8, 0.5, 0.0] if adjusted else np.zeros(len(X))
            y = simulate_outcome(risk, is_survival, rng)
            table, columns = (np.hstack([covariates, X]), [0, 1, 2]) if adjusted else (X, [])
            label = (
                "survival" if is_survival else "binary",
                "echoed covariates" if adjusted else "genes alone",
            )
            row[label] = ss.global_test(table, y, columns, rng).p_value
        rows.append(row)
    return pd.DataFrame(rows)


def _echoed_covariates(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A noisy copy of the genes' first principal component, a subtype cut from it, and one of pure noise."""
    ranks = X.argsort(axis=0).argsort(axis=0) - (len(X) - 1) / 2
    component = np.linalg.eigh(ranks @ ranks.T)[1][:, -1] * np.sqrt(len(X))
    marker = component + 0.5 * rng.standard_normal(len(X))
    return np.column_stack([marker / marker.std(), (component > 0) - 0.5, rng.standard_normal(len(X))])


def simulate_outcome(risk: np.ndarray, is_survival: bool, rng: np.random.Generator) -> np.ndarray:
    """About half of the patients have the event, or 30% are positive."""
    if not is_survival:
        return rng.random(len(risk)) < expit(risk - 1)
    death, end = rng.exponential(np.exp(-risk)), rng.uniform(0, 1.5, len(risk))
    return ss.surv(np.minimum(death, end), death <= end)


def _answers(name: str) -> pd.DataFrame:
    genes, _, y = load(name)
    rows = []
    for seed in range(SUBSAMPLES if len(y) >= FEWEST_TO_SUBSAMPLE else 0):
        patients = np.random.default_rng([2, seed]).permutation(len(y))[:PATIENTS]
        X, outcome = genes.to_numpy()[patients], y[patients]
        lasso = ss.validate({"Lasso": ss.PenalizedCox()}, X, outcome, n_jobs=1, progress=False)
        is_above_chance = lasso.summary.loc["Lasso", "c_index_low"] > 0.5
        rows.append({"global test": ss.global_test(X, outcome).p_value <= LEVEL, "Lasso": is_above_chance})
    return pd.DataFrame(rows)
