"""Who the patients are: their flow, their characteristics and their subgroups."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from survsel.analysis.labels import Labels
from survsel.checks.outcome import Survival, unpack
from survsel.cohort.cohort import Cohort
from survsel.cohort.covariates import MOST_LEVELS
from survsel.cohort.missing_codes import blank_codes
from survsel.cohort.names import natural_order
from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.tables.cells import Names, find_columns, label, listed, numbers
from survsel.validation.incidence import ended, life_table
from survsel.wording import some

MOST_CODES = 6  # distinct numbers. With more, a column is a quantity
_COLUMNS = ["characteristic", "level", "group", "n", "percent", "median", "lower_quartile", "upper_quartile"]


def flow(cohort: Cohort) -> pd.DataFrame:
    """A row per `step` from the file to the analysis, with the samples `left_out` and `remaining`."""
    steps = {"Samples with expression": 0} | {f"Left out {why}": n for why, n in cohort.exclusions.items()}
    table = pd.DataFrame({"step": [*steps, "Analysed"], "left_out": [*steps.values(), 0]})
    return table.assign(remaining=len(cohort.X) + table["left_out"].sum() - table["left_out"].cumsum())


def follow_up_quartiles(y: np.ndarray) -> np.ndarray:
    """The median and quartiles of follow-up, by reverse Kaplan-Meier. NaN for one that is not reached."""
    outcome = unpack(y)
    observed_for = outcome.time if outcome.entry is None else outcome.time - outcome.entry
    knots, at_risk, censored, _ = life_table(Survival(observed_for, ~ended(y)).pack())
    share, levels = 1 - np.cumprod(1 - censored / at_risk), np.array([0.5, 0.25, 0.75])
    # Where the curve rests exactly on a level, the quantile is the middle of that stretch, as in R.
    first, last = (np.searchsorted(share, levels + nudge) for nudge in (-1e-9, 1e-9))
    return (np.append(knots, np.nan)[first] + np.append(knots, knots[-1])[last]) / 2


def characteristics(cohort: Cohort, by: pd.DataFrame, groups: np.ndarray, labels: Labels) -> pd.DataFrame:
    """The outcome, covariates and subgroups, in `group` "all" and in each of the score's `groups`."""
    variables = dict(_covariates(cohort))
    variables |= {name: cells for name, cells in by.items() if name not in variables}
    members = {"all": np.ones(len(groups), bool)} | {name: groups == name for name in labels.groups}
    rows = [
        row | {"group": group}
        for group, chosen in members.items()
        if chosen.any()
        for row in _describe(
            cohort.y[chosen], {name: cells[chosen] for name, cells in variables.items()}, labels
        )
    ]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    total = table.groupby(["characteristic", "level"])["n"].transform("sum")
    table = table[(table["level"] != "missing") | (total > 0)]
    row_number = pd.factorize(pd.MultiIndex.from_frame(table[["characteristic", "level"]]))[0]
    return table.iloc[np.argsort(row_number, kind="stable")].reset_index(drop=True)


def subgroup_levels(cohort: Cohort, by: Names) -> pd.DataFrame:
    """A categorical column for each clinical column in `by`. A quantity is split at its median."""
    table = pd.DataFrame(index=cohort.X.index)
    if not listed(by):
        return table
    has_clinical = cohort.clinical is not None and len(cohort.clinical) == len(cohort.X)
    clinical = cohort.clinical.set_axis(table.index) if has_clinical else cohort.X[cohort.covariates]
    outcome = [cohort.reading.get(role) for role in ("event", "response")]
    for name in find_columns(by, clinical.columns):
        if name in [*outcome, *listed(cohort.reading.get("time"))]:
            raise RefusalError(f"{name} is the outcome, so it cannot define subgroups. Correct --by (by=).")
        quantities = [name] if numbers(clinical[name]).nunique() > MOST_CODES else []
        cells = blank_codes(clinical[[name]], [name], quantities, cohort.missing, Notes())[name]
        values = numbers(cells)
        if values.nunique() > MOST_CODES and values.count() == cells.count():
            halves = [f"up to {values.median():g}", f"above {values.median():g}"]
            table[name] = pd.cut(values, [-np.inf, values.median(), np.inf], labels=halves)
        else:
            table[name] = _as_levels(cells)
        if not 2 <= table[name].nunique() <= MOST_LEVELS:
            raise RefusalError(
                f"--by (by=) needs 2 to {MOST_LEVELS} subgroups, but {name} gives {table[name].nunique():,} "
                f"({some(cells.dropna().unique())}). Choose another column, or merge its values."
            )
    return table


def _as_levels(cells: pd.Series) -> pd.Series:
    """Spellings that differ only in case or spaces are one level."""
    known = cells.dropna().astype(str).str.removesuffix(".0")
    levels = known.groupby(known.map(label)).transform("min").reindex(cells.index)
    return levels.astype(pd.CategoricalDtype(sorted(levels.dropna().unique(), key=natural_order)))


def _covariates(cohort: Cohort) -> Iterator[tuple[str, pd.Series]]:
    """Each covariate as the user has it: a categorical one is put together again from its columns."""
    owner = {
        f"{covariate['name']}={level}": covariate
        for covariate in cohort.encoding
        for level in covariate["levels"] or ()
    }
    for column in cohort.covariates:
        values = cohort.X[column]
        if column not in owner:
            yield column, _as_levels(values) if values.nunique() <= 2 else values
            continue
        name, levels = owner[column]["name"], owner[column]["levels"] or []
        codes = cohort.X.reindex(columns=[f"{name}={level}" for level in levels[1:]]) @ np.arange(
            1, len(levels)
        )
        yield name, _as_levels(codes.map(dict(enumerate(levels))))


def _describe(y: np.ndarray, variables: dict[str, pd.Series], labels: Labels) -> Iterator[dict[str, Any]]:
    def counted(name: str, level: str, flags: Any) -> dict[str, Any]:
        return {"characteristic": name, "level": level, "n": flags.sum(), "percent": 100 * flags.mean()}

    def spread(name: str, n: int, quartiles: Any) -> dict[str, Any]:
        return {
            "characteristic": name,
            "level": "",
            "n": n,
            **dict(zip(_COLUMNS[-3:], quartiles, strict=True)),
        }

    outcome = unpack(y)
    yield {"characteristic": "Patients", "level": "", "n": len(y)}
    if labels.survival:
        yield counted("Events", "", outcome.event)
        if outcome.competing is not None:
            yield counted("Competing events", "", outcome.competing)
        yield spread(f"Follow-up{f', {labels.unit}' if labels.unit else ''}", len(y), follow_up_quartiles(y))
    else:
        yield counted(labels.event, "", outcome.event)
    for name, cells in variables.items():
        if cells.dtype == "category":
            yield from (counted(name, level, cells == level) for level in cells.cat.categories)
        else:
            yield spread(name, cells.count(), cells.quantile([0.5, 0.25, 0.75]))
        yield counted(name, "missing", cells.isna())
