"""Pooled studies that differ in genes and in outcome: false verdicts, the guard, and the interval's level.

The real series are those in the folder ``survival`` of ``$SURVSEL_TEST_DATA``, if that is set.
"""

import sys
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

import survsel as ss
from benchmarks.guards import folders, real_tables

OUTCOME = {"time": "time", "event": "event", "time_unit": "months"}
VERDICTS, INTERVALS, PATIENTS, GENES = 300, 100, 50, 200
# Each series, with what divides its times to give months.
SERIES = {
    "glioma": {"glioma_gse4271": 1, "glioma_gse4412": 1, "glioma_nutt": 1},
    "ovarian": {"ovarian_gse19829": 30.44, "ovarian_gse26712": 1, "ovarian_gse51088": 30.44},
}


def simulated(seed: int, studies: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Correlated genes that each study shifts and stretches, and a hazard that depends on the study alone."""
    rng, study = np.random.default_rng([seed, studies]), np.arange(studies).repeat(PATIENTS)
    n, frailty = len(study), np.linspace(-0.7, 0.7, studies)[study]
    genes = rng.normal(size=(n, GENES)) + rng.normal(size=(n, 5)) @ rng.normal(0, 0.4, (5, GENES))
    genes = genes * rng.lognormal(0, 0.3, (studies, GENES))[study] + rng.normal(8, 2, (studies, GENES))[study]
    death, censoring = rng.exponential(30 * np.exp(-frailty)), rng.uniform(20, 100, n)
    clinical = {
        "time": np.minimum(death, censoring),
        "event": 1 * (death < censoring),
        "response": 1 * (rng.logistic(size=n) < 1.5 * frailty),
        "origin": [f"series {number}" for number in study],
    }
    ids = pd.Index([f"P{number}" for number in range(n)], name="id")
    return pd.DataFrame(genes, ids).add_prefix("G"), pd.DataFrame(clinical, ids)


def share(flags: list[bool]) -> str:
    rate = np.mean(flags)
    return f"{rate:.1%} (SE {np.sqrt(rate * (1 - rate) / len(flags)):.1%}) of {len(flags)}"


def says_yes(X: pd.DataFrame, y: np.ndarray, study: np.ndarray | None = None) -> bool:
    """The test behind the verdict. A response has no strata, so it gets a column for each `study`."""
    columns = pd.DataFrame(index=X.index)
    if study is not None:
        columns = pd.get_dummies(study, drop_first=True, dtype=float).set_axis(X.index)
    return ss.global_test(columns.join(X), y, list(columns)).p_value <= 0.05


def is_stopped(genes: pd.DataFrame, clinical: pd.DataFrame) -> bool:
    try:
        ss.read_cohort(genes, clinical, **OUTCOME, allow_similar=True)
    except ss.RefusalError as refusal:
        return "shifts most genes" in str(refusal)
    return False


def verdicts() -> None:
    rows = []
    for seed in range(VERDICTS):
        genes, clinical = simulated(seed, 3)
        named = ss.read_cohort(genes, clinical, **OUTCOME, study="origin", allow_similar=True)
        rows.append(
            {
                "Yes, survival": says_yes(named.X, named.y),
                "Yes, response": says_yes(named.X, clinical["response"].to_numpy(), named.study),
                "Yes, with the studies ignored": says_yes(
                    genes, ss.surv(clinical["time"], clinical["event"])
                ),
                "Refused, with the studies unnamed": is_stopped(genes, clinical),
            }
        )
    for name, flags in pd.DataFrame(rows).items():
        print(f"Three simulated studies. {name}: {share(flags.tolist())}", flush=True)


def intervals() -> None:
    for studies in (3, 8):
        ends = []
        for seed in range(INTERVALS):
            cohort = ss.read_cohort(*simulated(seed, studies), **OUTCOME, study="origin", allow_similar=True)
            model = ss.PenalizedCox(ss.Ridge(), lam=1.0)
            found = ss.validate(
                model, cohort.X, cohort.y, groups=cohort.study, scheme="study", times=[20], n_jobs=1
            )
            ends.append(found.summary[["c_index_low", "c_index_high"]].iloc[0])
        low, high = np.transpose(ends)
        print(
            f"{studies} simulated studies. The interval holds 0.5 in "
            f"{share(list((low < 0.5) & (high > 0.5)))}, and is above it in {share(list(low > 0.5))}",
            flush=True,
        )


def real_series() -> Iterator[tuple[str, dict[str, pd.DataFrame], pd.DataFrame]]:
    for disease, series in SERIES.items():
        files, tables = {}, []
        for folder in (folder for name in series for folder in folders(name)):
            files[folder.name] = pd.read_csv(folder / "expression.csv.gz", index_col=0)
            table = pd.read_csv(folder / "clinical.csv", index_col=0)[["time", "event"]]
            tables.append(table.assign(time=table["time"] / series[folder.name], origin=folder.name))
        if files:
            yield disease, files, pd.concat(tables)


def real() -> None:
    rng = np.random.default_rng(0)
    for disease, files, clinical in real_series():
        cohort = ss.read_cohort(files, clinical, **OUTCOME)
        X, y, study = cohort.X, cohort.y, np.asarray(cohort.study)
        found = ss.validate(ss.CoxPanel(), X, y, groups=study, scheme="study", n_jobs=1).summary.iloc[0]
        # Each study's score from one other study alone, for what pooling gains.
        fits = {name: ss.CoxPanel().fit(X[study == name], y[study == name]) for name in files}
        single = [fits[a].score(X[study == b], y[study == b]) for a in files for b in files if a != b]
        shuffles = (np.lexsort((rng.random(len(y)), study)) for _ in range(VERDICTS))
        yes = [says_yes(X.iloc[np.argsort(study, kind="stable")], y[order]) for order in shuffles]
        print(
            f"{disease}, {cohort}: left out, {found['c_index']:.3f} ({found['c_index_low']:.3f} to "
            f"{found['c_index_high']:.3f}); from one other study, {np.mean(single):.3f}. "
            f"Yes, with outcomes shuffled within studies: {share(yes)}. "
            f"Refused as one file: {is_stopped(pd.concat(files.values(), join='inner'), clinical)}",
            flush=True,
        )


def false_alarms() -> None:
    """Single cohorts, with every clinical column left unnamed. An allowed batch still gets its warning."""
    alarms = []
    for name, genes, clinical in real_tables():
        cohort = ss.read_cohort(genes, clinical, **OUTCOME, allow_similar=True, allow_batch=True)
        alarms.append([f"{name}: {line}" for line in cohort.warnings if "shifts most genes" in line])
    print(f"{sum(map(bool, alarms))} of {len(alarms)} real cohorts set off the guard", *filter(None, alarms))


def main() -> None:
    parts = {part.__name__: part for part in (verdicts, real, intervals, false_alarms)}
    with warnings.catch_warnings(action="ignore"):
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
