"""One table that holds the ids, the clinical columns and the genes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from survsel.cohort.genes import TOTAL
from survsel.cohort.leaks import few_valued
from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.tables.cells import matching_columns
from survsel.tables.grid import Grid
from survsel.wording import some


def split_table(grid: Grid, named: Sequence[str], notes: Notes) -> tuple[Grid, pd.DataFrame]:
    """The genes; and a clinical table of the text columns, the `named` ones and those unlike the genes."""
    columns = pd.Index(grid.columns)
    if absent := [name for name in named if not matching_columns(name, [*grid.labels, *columns])]:
        raise RefusalError(
            f"The clinical columns {some(absent)} are needed, and {grid.name} lacks them. "
            "Give a clinical file that has them, after the expression file."
        )
    is_clinical = columns.isin([found for name in named for found in matching_columns(name, columns)])
    whole = ((grid.values == grid.values.round()) | np.isnan(grid.values)).all(axis=0)
    flags = np.isin(np.arange(len(columns)), few_valued(grid.values))
    # Such as an age among log intensities, or a second status among counts.
    for unlike in (whole, flags):
        if unlike[~is_clinical].sum() < (~is_clinical).sum() / 2:
            is_clinical = is_clinical | unlike
    numbers = pd.DataFrame(grid.values[:, is_clinical], columns=columns[is_clinical])
    clinical = grid.labels.join(numbers.map(lambda value: repr(value).removesuffix(".0")))
    notes.add(
        f"In {grid.name}, took {some(clinical.columns, 12)} as clinical, and the other columns as genes."
    )
    genes = replace(
        grid,
        values=grid.values.compress(~is_clinical, axis=1),
        columns=columns[~is_clinical].tolist(),
        labels=grid.labels.iloc[:, :1],
    )
    return genes, clinical[~clinical.iloc[:, 0].map(TOTAL.fullmatch).astype(bool)]
