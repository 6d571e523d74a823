"""How often the guards against wrong answers stop valid input, and how the default for counts predicts.

The real cohorts are SurvSet's, and those in the folder ``survival`` of ``$SURVSEL_TEST_DATA`` if that is set.
"""

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import survsel as ss
from survsel.papers.cohorts import SURVSET, load_survset

SIMULATED, SPLITS = 600, 10
OUTCOME = {"time": "time", "event": "event"}


def folders(pattern: str) -> list[Path]:
    root = os.environ.get("SURVSEL_TEST_DATA")
    return sorted(Path(root, "survival").glob(pattern)) if root else []


def real_tables() -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    for name in SURVSET:
        cohort = load_survset(name).cohort
        yield name, cohort.X[cohort.genes], cohort.clinical
    for folder in folders("*"):
        files = (folder / "expression.csv.gz", folder / "clinical.csv")
        yield folder.name, *(pd.read_csv(file, index_col=0) for file in files)


def simulated_tables(seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Correlated genes and rare mutations, one strong gene, and times with as few as two distinct values."""
    rng = np.random.default_rng(seed)
    n, distinct, effect = rng.choice([20, 40, 100, 300]), rng.choice([2, 5, 12, 60]), rng.choice([0, 1, 2, 4])
    genes = rng.normal(size=(n, 500)) + rng.normal(size=(n, 3)) @ rng.normal(0, 0.5, (3, 500))
    genes[:, 0], genes[:, -40:] = rng.normal(size=n), rng.random((n, 40)) < 0.1
    death = rng.exponential(np.exp(-effect * genes[:, 0]))
    censoring = np.minimum(rng.uniform(0, 4, n), rng.choice([1, 2]))  # many at the study's end
    time = np.ceil(np.minimum(death, censoring) * distinct / 2)
    clinical = {
        "time": time,
        "event": 1 * (death < censoring),
        "days": 30 * time,
        "age": rng.integers(25, 100, n),
        "stage": rng.integers(1, 5, n),
        "chip": [f"C{number}" for number in rng.permutation(n) // 4],
        "library_size": rng.integers(1000, 9000, n),
    }
    ids = pd.Index([f"S{number // 2}_{number % 2}" for number in range(n)], name="id")
    return pd.DataFrame(genes, ids).add_prefix("G"), pd.DataFrame(clinical, ids)


def alarm(genes: pd.DataFrame, clinical: pd.DataFrame, **options: object) -> str:
    """What stopped the reading or cost a gene; blank if nothing did."""
    try:
        cohort = ss.read_cohort(genes, clinical, **options)
    except ss.RefusalError as refusal:
        return str(refusal)
    return " ".join(line for line in cohort.notes if "of the expression file that" in line)


def split_alarms(cohort: ss.Cohort, tally: Counter[str]) -> None:
    """Train on a random half, and give the checks of scale and of overlap the other half."""
    X, n = cohort.X.iloc[:, :: max(1, len(cohort.genes) // 3000)], len(cohort.y)
    for seed in range(SPLITS):
        train, test = np.split(np.random.default_rng(seed).permutation(n), [n // 2])
        training = ss.Cohort(X.iloc[train], cohort.y[train], [], list(X), pd.DataFrame())
        signature = ss.Signature.from_model(ss.Marsa(20).fit(training.X, training.y), training)
        others = X.iloc[test]
        tally["splits"] += 1
        tally["taken for training"] += (
            signature.is_mostly_training(others) or signature.shared_profiles(others).any()
        )
        for size in (1, 10, len(others)):
            try:
                signature.predict(others[:size])
            except ss.RefusalError:
                tally[f"scale refused, {size if size <= 10 else 'all'} of the others"] += 1


def real_cohorts() -> None:
    tally: Counter[str] = Counter()
    for name, genes, clinical in real_tables():
        covariates = [column for column in ("age", "grade", "size", "nodes") if column in clinical]
        found = alarm(genes, clinical, **OUTCOME, covariates=covariates)
        found += alarm(genes, clinical.drop(columns="time"), response="event")
        tally.update({"cohorts": 1, "alarms": bool(found)})
        print(f"{name}: {found[:300] or 'read'}", flush=True)
        split_alarms(ss.read_cohort(genes, clinical, **OUTCOME, allow_similar=True), tally)
    print(dict(tally))


def simulated_cohorts() -> None:
    for options in (OUTCOME, {"response": "event"}):
        found = [
            alarm(*simulated_tables(seed), covariates="age,stage", **options) for seed in range(SIMULATED)
        ]
        print(f"{sum(map(bool, found))} alarms in {SIMULATED} simulated cohorts with {options}")
        for message in filter(None, found):
            print(f"  {message[:150]}")


def counts() -> None:
    """The Lasso's nested concordance under the default, beside log2 counts per million computed here."""
    for folder in folders("*_counts"):
        raw, clinical = (
            pd.read_csv(folder / name, index_col=0) for name in ("expression.csv.gz", "clinical.csv")
        )
        forms = {
            "default": ss.read_cohort(raw, clinical, **OUTCOME),
            "log CPM": ss.read_cohort(
                np.log2(1e6 * raw.div(raw.sum(axis=1), axis=0) + 1), clinical, **OUTCOME
            ),
            "as given": ss.read_cohort(raw, clinical, **OUTCOME, as_given=True),
        }
        for form, cohort in forms.items():
            found = ss.validate({"lasso": ss.PenalizedCox()}, cohort.X, cohort.y, n_jobs=1).summary.loc[
                "lasso"
            ]
            print(f"{folder.name}, {form}: {found['c_index']:.3f} (SE {found['c_index_se']:.3f})", flush=True)


def main() -> None:
    with warnings.catch_warnings(action="ignore"):
        real_cohorts()
        simulated_cohorts()
        counts()


if __name__ == "__main__":
    main()
