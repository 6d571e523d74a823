"""Make a cohort ready for an analysis, however it was ordered or built."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from survsel.checks.inputs import check_same_order
from survsel.checks.outcome import TooFewEventsError, check_binary, is_survival, unpack
from survsel.cohort.cohort import Cohort
from survsel.cohort.names import natural_order
from survsel.errors import RefusalError
from survsel.validation.incidence import life_table
from survsel.validation.plan import rarer_count
from survsel.wording import count, some

FEWEST_EVENTS, FEWEST_PATIENTS, FEW_EVENTS = 5, 15, 20
FEWEST_AT_RISK = 5


def checked(cohort: Cohort) -> Cohort:
    """The cohort with its covariates and then its genes, found by name, and no other column.

    One from `read_cohort` is like that already. One that was built by hand may not be.
    """
    X, named = cohort.X, pd.Index([*cohort.covariates, *cohort.genes])
    if len(cohort.y) != len(X):
        raise RefusalError(
            f"The cohort has {count(len(X), 'patient')} but {count(len(cohort.y), 'outcome')}. "
            "Read it with read_cohort, naming the outcome."
        )
    check_same_order(X, y=cohort.y)
    if X.index.has_duplicates:
        twice = X.index[X.index.duplicated()].unique()
        raise RefusalError(f"More than one row has the id {some(twice)}. Keep one sample of each patient.")
    for names in (named, X.columns):
        if names.has_duplicates:
            twice = names[names.duplicated()].unique()
            raise RefusalError(f"The cohort has {some(twice)} twice. Give each column one name and one role.")
    if len(absent := named.difference(X.columns)):
        raise RefusalError(f"The cohort lists {some(absent)}, but its X has no such column.")
    notes = list(cohort.notes)
    if len(others := X.columns.difference(named, sort=False)):
        notes.append(f"Left out {count(len(others), 'column')}, neither gene nor covariate: {some(others)}.")
    y, reading = np.asarray(cohort.y), cohort.reading
    if not is_survival(y) and not np.isin(y, (0, 1)).all():
        classes, positive = check_binary(y)
        notes.append(f"Class 1 is {classes[1]}, and class 0 is {classes[0]}.")
        y, reading = positive.astype(int), reading | {"classes": [str(classes[1]), str(classes[0])]}
    return replace(cohort, X=X if X.columns.equals(named) else X[named], y=y, notes=notes, reading=reading)


def fixed_order(cohort: Cohort) -> np.ndarray:
    """Row numbers that sort the patients by id, so that folds do not depend on the order of a file.

    Rows without ids are sorted by their values.
    """
    ids = cohort.X.index
    if ids.equals(pd.RangeIndex(len(ids))):
        return np.lexsort([*cohort.X.to_numpy(float).T, *unpack(cohort.y)[:2]])
    keys = list(map(natural_order, ids))
    return np.array(sorted(range(len(ids)), key=keys.__getitem__), dtype=int)


def take(cohort: Cohort, rows: np.ndarray) -> Cohort:
    """The patients with these row numbers, in that order. The matrix is copied only if that changes it."""
    if np.array_equal(rows, np.arange(len(cohort.X))):
        return cohort
    clinical = cohort.clinical
    if clinical is not None and len(clinical) == len(cohort.X):  # a cohort built by hand may have none
        clinical = clinical.iloc[rows]
    return replace(cohort, X=cohort.X.iloc[rows], y=cohort.y[rows], clinical=clinical)


def check_size(y: np.ndarray, job: str) -> None:
    """Refuse a cohort that cannot put an event in each fold, and warn of a small one."""
    rarer = rarer_count(unpack(y).event, is_survival(y))
    what = "events" if is_survival(y) else "patients in the smaller class"
    if rarer < FEWEST_EVENTS or len(y) < FEWEST_PATIENTS:
        raise TooFewEventsError(
            f"{job} needs at least {FEWEST_PATIENTS} patients and {FEWEST_EVENTS} {what}, and there are "
            f"{len(y)} and {rarer}. Add patients, widen --where (where=), or choose a commoner outcome."
        )
    if rarer < FEW_EVENTS:
        warnings.warn(f"With only {rarer} {what}, every estimate and interval is rough.", stacklevel=2)
    if time := _thin_start(y):
        warnings.warn(
            f"Fewer than {FEWEST_AT_RISK} patients were at risk at an event at time {time:g}, before many "
            "others had entered. That one event moves every absolute risk, AUC(t) and Brier score a long "
            "way. Concordance, hazard ratios and the tests are not harmed.",
            stacklevel=2,
        )


def _thin_start(y: np.ndarray) -> float | None:
    """The time of an event among very few, with over a tenth of its stratum still to enter."""
    outcome = unpack(y)
    if outcome.entry is None:
        return None
    stratum = outcome.stratum_numbers()
    for rows in (stratum == number for number in np.unique(stratum)):
        knots, at_risk, events, _ = life_table(y[rows])
        thin = (events > 0) & (at_risk < FEWEST_AT_RISK) & (knots <= np.quantile(outcome.entry[rows], 0.9))
        if thin.any():
            return float(knots[thin][0])
    return None
