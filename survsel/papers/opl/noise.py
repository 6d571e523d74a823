"""One replicate of the control: both protocols on genes that have nothing to do with the outcome."""

import numpy as np
import pandas as pd

from survsel.checks.outcome import surv
from survsel.methods.additive import AdditiveHazards
from survsel.papers.opl.study import NESTED, ONCE, label, refit
from survsel.validation.evaluate import evaluate_resample
from survsel.validation.plan import plan_resamples

TUNED = "Tuned"
N_TESTED = 5  # the paper tests its five best genes


def noise_outcome(n: int, n_events: int, median_time: float) -> np.ndarray:
    """Exponential times, of which a random `n_events` end in the event."""
    rng = np.random.default_rng(0)
    return surv(rng.exponential(median_time / np.log(2), n), rng.permutation(n) < n_events)


def run_noise(replicate: int, y: np.ndarray, n_genes: int, sizes: list[int]) -> dict[str, pd.DataFrame]:
    """Draw fresh genes, and score on one split the first `sizes` to enter the Lasso, and the tuned choice."""
    X = np.random.default_rng([1, replicate]).standard_normal((len(y), n_genes))
    plan = plan_resamples(y, scheme="split", repeats=replicate + 1)
    chosen: dict[str, np.ndarray] = {}
    for protocol, rows in {ONCE: np.arange(len(y)), NESTED: plan.splits[replicate][0]}.items():
        lasso = AdditiveHazards(random_state=replicate).fit(X[rows], y[rows])
        order = _order_of_entry(lasso.path(X[rows], y[rows]).coef)
        chosen |= {label(size, protocol): order[:size] for size in sizes}
        chosen[label(TUNED, protocol)] = np.flatnonzero(lasso.coef_)

    used = np.unique(np.concatenate(list(chosen.values())))
    table = pd.DataFrame(X[:, used], columns=used.astype(str))
    models = {name: refit(genes.astype(str).tolist()) for name, genes in chosen.items()}
    scored = evaluate_resample(models, table, plan, replicate).drop(columns=["resample", "name"])
    tested = AdditiveHazards(lam=0).fit(X[:, chosen[label(N_TESTED, ONCE)]], y)
    return {
        "scores": scored[scored["measure"].isin(["auc", "n_genes"])].drop(columns="at"),
        "curves": scored[scored["measure"] == "auc_t"],
        "tests": pd.DataFrame({"method": label(N_TESTED, ONCE), "p_value": tested.p_values_}),
    }


def _order_of_entry(coef: np.ndarray) -> np.ndarray:
    """The genes of a path, earliest first; of those that enter together, the largest first."""
    genes = np.flatnonzero(coef.any(axis=0))
    step = (coef[:, genes] != 0).argmax(axis=0)
    return genes[np.lexsort((-np.abs(coef[step, genes]), step))]
