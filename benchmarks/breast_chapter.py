"""Time the breast chapter from nothing, on a synthetic cohort of the pooled series' size (394 x 22,277).

    python -m benchmarks.breast_chapter [--jobs N]

Nothing is kept.
"""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.chapters import jobs_argument, time_chapter
from survsel.cohort.cohort import Cohort
from survsel.papers.cohorts import StudyCohort
from tests.papers.chapters import execute

# Patients and responders, near the pooled series': HER2+/ER-, HER2+/ER+, luminal, triple negative.
GROUPS = [(42, 23), (34, 9), (208, 15), (110, 40)]


def synthetic_cohort(n_genes: int = 22_277) -> StudyCohort:
    """Genes share 30 factors, of which three follow the subtype and three the outcome."""
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(len(GROUPS)), [size for size, _ in GROUPS])
    y = np.concatenate([np.arange(size) < responders for size, responders in GROUPS]).astype(int)
    factors = rng.normal(size=(len(y), 30))
    factors[:, :3] += 2.0 * (group[:, None] == np.arange(1, 4))
    factors[:, 3:6] += 0.6 * y[:, None]
    loadings = rng.normal(size=(30, n_genes)) * (rng.random((30, n_genes)) < 0.1) / 2
    genes = [f"gene{j}" for j in range(n_genes)]
    X = pd.DataFrame(factors @ loadings + rng.normal(size=(len(y), n_genes)), columns=genes, copy=False)
    subtypes = {
        "HER2+": group < 2,
        "Luminal": group == 2,
        "Triple negative": group == 3,
        "HER2+/ER-": group == 0,
    }
    cohort = Cohort(X, y, [], genes, pd.DataFrame(index=X.index))
    return StudyCohort(
        cohort, "Synthetic data", "Synthetic data.", "stand-in", "a synthetic endpoint", subtypes
    )


def run(data: StudyCohort) -> str:
    chapter = execute("breast", {"synthetic": data}, study="synthetic")
    n, p = data.cohort.X.shape
    return f"Synthetic cohort of {n} x {p:,}, {chapter.bootstraps} bootstraps"


def main(jobs: int = 2) -> None:
    time_chapter(partial(run, synthetic_cohort()), jobs, "900 s")


if __name__ == "__main__":
    main(jobs_argument(__doc__))
