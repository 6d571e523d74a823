"""Models trained on one set of patients and tested on another."""

from itertools import permutations

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import survsel as ss
from benchmarks.accuracy.cohorts import is_present, load
from benchmarks.accuracy.prediction import mean_and_error

STUDIES = {
    "bladder": ["bladder_gse1827", "bladder_imvigor210"],
    "breast": ["breast_gse42568", "breast_scanb", "tcga_brca"],
    "colorectal": ["colorectal_gse24549", "colorectal_gse24550"],
    "glioma": ["glioma_gse4271", "glioma_gse4412", "glioma_nutt", "tcga_gbmlgg"],
    "lymphoma": ["dlbcl_chop", "dlbcl_rchop"],
    "ovarian": ["ovarian_gse19829", "ovarian_gse26712", "ovarian_gse51088", "tcga_ov"],
}
FEWEST_TO_TRAIN, FEWEST_COMMON_GENES = 80, 200
REPLICATES = 50


def between_studies(names: list[str]) -> None:
    """Each pair of studies of a disease, on their common genes, z-scored within each study."""
    rows = {}
    for disease, studies in STUDIES.items():
        cohorts = {name: load(name) for name in studies if is_present(name)}
        for (source, train), (target, test) in permutations(cohorts.items(), 2):
            common = train.genes.columns.intersection(test.genes.columns)
            if len(train.y) >= FEWEST_TO_TRAIN and len(common) >= FEWEST_COMMON_GENES:
                X, new_X = (_z_scores(cohort.genes[common]) for cohort in (train, test))
                rows[disease, source, target] = _concordances(X, train.y, new_X, test.y)
    if not rows:
        print("No two studies of one disease are present.")
        return
    scores = pd.DataFrame(rows).T
    gains = scores.drop(columns="Lasso").sub(scores["Lasso"], axis=0)
    by_source = gains.groupby(level=1).mean()  # pairs with the same training study are not independent
    print(f"{len(scores)} pairs, {len(by_source)} training studies. Lasso: {scores['Lasso'].mean():.3f}.")
    print("Gain, by training study:", by_source.agg(mean_and_error).to_dict())
    print(gains.groupby(level=0).mean().round(3).to_string())


def few_strong_genes(names: list[str]) -> None:
    """Case A of the simulation chapter: 200 patients, and 10 true genes among independent ones."""
    for n_genes in (250, 500, 750):
        scores = pd.DataFrame(Parallel()(delayed(_case_a)(n_genes, seed) for seed in range(REPLICATES)))
        gains = scores.drop(columns="Lasso").sub(scores["Lasso"], axis=0).agg(mean_and_error)
        print(f"{n_genes} genes. Lasso: {scores['Lasso'].mean():.3f}. Gain: {gains.to_dict()}", flush=True)


def _case_a(n_genes: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng([n_genes, seed])
    X = rng.standard_normal((1200, n_genes))
    death, end = rng.exponential(5 * np.exp(-0.45 * X[:, :10].sum(axis=1))), rng.uniform(2, 5, len(X))
    y = ss.surv(np.minimum(death, end), death <= end)
    return _concordances(X[:200], y[:200], X[200:], y[200:])


def _concordances(X: np.ndarray, y: np.ndarray, new_X: np.ndarray, new_y: np.ndarray) -> dict[str, float]:
    models = {"Lasso": ss.PenalizedCox(), "Panel": ss.CoxPanel(), "Dense": ss.CoxPanel(None)}
    return {name: model.fit(X, y).score(new_X, new_y) for name, model in models.items()}


def _z_scores(genes: pd.DataFrame) -> np.ndarray:
    return ((genes - genes.mean()) / genes.std()).fillna(0.0).to_numpy()
