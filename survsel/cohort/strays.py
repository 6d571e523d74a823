"""Rows or columns of the expression file that are clinical data, and would leak the outcome."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from survsel.checks.outcome import is_survival
from survsel.checks.separation import separates
from survsel.cohort.leaks import few_valued, outcome_copies, rank_correlation
from survsel.cohort.notes import Notes
from survsel.tables.cells import numbers, snake
from survsel.wording import some


def find_strays(
    matrix: np.ndarray,
    names: list[str],
    clinical: pd.DataFrame,
    y: np.ndarray,
    in_use: Collection[str],
    notes: Notes,
) -> set[str]:
    """The features to leave out. `in_use` names the outcome's columns and the covariates."""
    outcomes = dict.fromkeys(names[column] for column in outcome_copies(matrix, y))
    notes.left_out(outcomes, "feature", "of the expression file that repeat the outcome")

    quantities = {name: numbers(cells).to_numpy() for name, cells in clinical.items()}
    quantities = {name: values for name, values in quantities.items() if not np.isnan(values).all()}
    by_name, reserved = {snake(name): values for name, values in quantities.items()}, set(map(snake, in_use))
    copies = [
        column
        for column, name in enumerate(map(snake, names))
        if name in reserved or (name in by_name and np.array_equal(matrix[:, column], by_name[name], True))
    ]
    # Among measurements, a flag is no gene. In a matrix of mutations it is one, whoever else lists it.
    time, event = (y["time"], y["event"]) if is_survival(y) else (None, y == 1)
    flags, perfect = few_valued(matrix), np.flatnonzero(separates(matrix, time, event, strictly=True))
    suspects = [*perfect, *flags] if len(flags) <= min(50, len(names) / 3) else perfect
    copies += [
        int(column)
        for column in suspects
        if any(_same_order(matrix[:, column], values) for values in quantities.values())
    ]
    others = dict.fromkeys(names[column] for column in sorted(copies) if names[column] not in outcomes)
    notes.left_out(others, "feature", "of the expression file that the clinical data has too")

    strays = {*outcomes, *others}
    if kept := [names[column] for column in perfect if names[column] not in strays]:
        notes.warn(
            f"The outcome is separated perfectly by {some(kept)}. "
            "Check that this is a gene, and not the measurement that defines the outcome."
        )
    return strays


def _same_order(feature: np.ndarray, clinical: np.ndarray) -> bool:
    known = clinical[~np.isnan(feature + clinical)]
    if len(known) < len(feature) / 2 or len(known) - np.unique(known, return_counts=True)[1].max() < 5:
        return False  # too few values differ from the commonest to rule out chance
    return abs(rank_correlation(feature, clinical)) > 0.999
