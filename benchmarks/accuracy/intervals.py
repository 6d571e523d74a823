"""How often cross-validation's interval holds the concordance, or AUC, that a signature truly has."""

from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import survsel as ss
from benchmarks.accuracy.verdict import simulate_outcome
from survsel.validation.estimates import overlap_interval
from survsel.validation.metrics import auc, concordance

REPLICATES, REPEATS = 100, 3
PATIENTS, NEW_PATIENTS, GENES, FACTORS = 120, 3000, 300, 10
SIGNALS = ("none", "weak, dense", "strong, dense", "sparse")
MULTIPLES = (0, 1, 1.5, 2, 3)  # of Nadeau and Bengio's overlap term, which is 1/4 for five folds


def coverage(names: list[str]) -> None:
    """Synthetic data. The truth is the score, on new patients, of the model fitted to the whole sample."""
    cases = product(SIGNALS, (True, False), range(REPLICATES))
    found = pd.concat(Parallel()(delayed(_intervals)(*case) for case in cases))
    for groups in (["model"], ["model", "outcome"], ["model", "signal"]):
        print(found.pivot_table("covers", groups, "multiple").round(3).to_string(), "\n")
    print(found.pivot_table("width", "model", "multiple").round(3).to_string())


def _intervals(signal: str, is_survival: bool, replicate: int) -> pd.DataFrame:
    rng = np.random.default_rng([SIGNALS.index(signal), is_survival, replicate])
    factors = rng.standard_normal((PATIENTS + NEW_PATIENTS, FACTORS))
    X = 0.6 * factors.repeat(GENES // FACTORS, axis=1) + 0.8 * rng.standard_normal((len(factors), GENES))
    dense, sparse = factors[:, :4].sum(axis=1) / 2, X[:, :: GENES // 4].sum(axis=1) / 2
    risk = dict(zip(SIGNALS, (0 * dense, 0.5 * dense, 1.2 * dense, sparse), strict=True))[signal]
    y = simulate_outcome(risk, is_survival, rng)
    panel, lasso = (ss.CoxPanel, ss.PenalizedCox) if is_survival else (ss.LogisticPanel, ss.PenalizedLogistic)
    models = {"Panel": panel(), "Lasso": lasso()}
    found = ss.validate(models, X[:PATIENTS], y[:PATIENTS], repeats=REPEATS, n_jobs=1, progress=False)

    scores = found.scores.pivot(index="resample", columns="model", values="c_index" if is_survival else "auc")
    new_X, new_y, rows = X[PATIENTS:], y[PATIENTS:], []
    for name in models:
        model = found.models[name]
        truth = (
            concordance(new_y, model.predict(new_X))
            if is_survival
            else auc(new_y, model.decision_function(new_X))
        )
        for multiple in MULTIPLES:
            low, high = overlap_interval(scores, multiple / 4).loc[name, ["low", "high"]]
            rows.append(
                {"model": name, "multiple": multiple, "covers": low <= truth <= high, "width": high - low}
            )
    return pd.DataFrame(rows).assign(signal=signal, outcome="survival" if is_survival else "binary")
