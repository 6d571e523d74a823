"""How often the verdict's checks of fit speak, and how often the report's intervals cover the truth.

All the cohorts are synthetic. Run it with ``python -m benchmarks.report_checks``.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import survsel as ss
from survsel.analysis.agreement import calibration_measures
from survsel.analysis.decisions import accuracy_at_cut, with_status
from survsel.analysis.effects import hazards_over_time

FIXED_REPLICATES, FITTED_REPLICATES, POPULATION, HORIZON = 500, 200, 100_000, 0.6
GENES, TRUE_GENES = 100, 5
# What each does to the log odds that a sound model gives.
FLAWS = {"none": lambda x: x, "odds halved": lambda x: x - np.log(2), "twice too extreme": lambda x: 2 * x}


def outcome(rng: np.random.Generator, score: np.ndarray, fades: bool = False) -> np.ndarray:
    """About a third are censored. An effect that `fades` ends at time 0.4."""
    death = rng.exponential(np.exp(-score))
    if fades:
        death = np.where(death < 0.4, death, 0.4 + rng.exponential(1, len(score)))
    censoring = rng.uniform(0, 3, len(score))
    return ss.surv(np.minimum(death, censoring), death < censoring)


def true_risk(score: np.ndarray) -> np.ndarray:
    return -np.expm1(-HORIZON * np.exp(score))


def predictions(probability: np.ndarray, is_high: np.ndarray) -> pd.DataFrame:
    groups = np.where(is_high, "high", "low")
    return pd.DataFrame({"row": np.arange(len(groups)), "probability": probability, "group": groups})


def measures(table: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    at_cut = accuracy_at_cut(with_status(table, y, HORIZON))
    calibration = calibration_measures(table, y, HORIZON).set_index("measure").iloc[2:]
    return pd.concat([pd.DataFrame(at_cut, ["estimate", "low", "high"]).T, calibration])


def covered(found: pd.DataFrame, truth: pd.DataFrame) -> dict[str, bool]:
    return truth["estimate"].between(found["low"], found["high"]).add_prefix("covers ").to_dict()


def fixed_score(rng: np.random.Generator, n: int, truth: pd.DataFrame) -> dict[str, bool]:
    """As in `evaluate`: the true score, with a hazard ratio of 2.2 per SD."""
    score = rng.normal(0, 0.8, n)
    y, row = outcome(rng, score), {}
    for name, flaw in FLAWS.items():
        found = measures(predictions(expit(flaw(logit(true_risk(score)))), score > 0), y)
        row[f"calibration fails, flaw {name}"] = found["fails"].any()
        if name == "none":
            row |= covered(found, truth)
    X = pd.DataFrame({"score": score, "other": rng.normal(size=n)})
    for name, times in (("none", y), ("effect fades", outcome(rng, score, fades=True))):
        row[f"hazards fail, flaw {name}"] = hazards_over_time(X, times)["differs"].any()
    return row


def fitted_score(rng: np.random.Generator, n: int) -> dict[str, bool]:
    """As in `select`: a cross-validated Lasso. The truth is how its fit on all does in new patients."""
    X, new = rng.normal(size=(n, GENES)), rng.normal(size=(POPULATION // 10, GENES))
    y, new_y = (outcome(rng, 0.8 * x[:, :TRUE_GENES].sum(axis=1) / np.sqrt(TRUE_GENES)) for x in (X, new))
    v = ss.validate({"lasso": ss.PenalizedCox()}, X, y, repeats=2, horizon=HORIZON, n_jobs=1)
    table, model = v.predictions.query("model == 'lasso'"), v.models["lasso"]
    is_high = model.predict(new) > np.median(model.predict(X))
    truth = measures(predictions(1 - model.predict_survival(new, [HORIZON])[:, 0], is_high), new_y)
    found, risk = measures(table, y), table.groupby("row")[["risk"]].first()
    return covered(found, truth) | {
        "calibration fails, flaw none": found["fails"].any(),
        "hazards fail, flaw none": hazards_over_time(risk, y)["differs"].any(),
    }


def main() -> None:
    rng = np.random.default_rng(0)
    score = rng.normal(0, 0.8, POPULATION)
    truth = measures(predictions(true_risk(score), score > 0), outcome(rng, score))
    runs = {
        f"fixed, n = {n}": [fixed_score(rng, n, truth) for _ in range(FIXED_REPLICATES)] for n in (100, 400)
    }
    runs["fitted, n = 200"] = [fitted_score(rng, 200) for _ in range(FITTED_REPLICATES)]
    print(pd.DataFrame({name: pd.DataFrame(rows).mean() for name, rows in runs.items()}).round(3).to_string())


if __name__ == "__main__":
    main()
