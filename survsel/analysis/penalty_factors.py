"""Penalty factors for `select`, from a mapping or from a table of genes and factors."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from survsel.cohort.names import match_names
from survsel.errors import RefusalError
from survsel.methods.catalog import METHODS
from survsel.tables.cells import is_number, numbers
from survsel.tables.clinical import read_table
from survsel.tables.sheets import Source, name_of
from survsel.wording import some

type Factors = Mapping[str, float] | pd.Series | Source


def penalty_factors(
    given: Factors, genes: list[str], methods: Mapping[str, Any]
) -> tuple[dict[str, float], str]:
    """The factors of the `genes` that have one, and a note on them. All the `methods` must take them."""
    unable = [
        name
        for name, method in methods.items()
        if not (isinstance(method, str) and hasattr(METHODS[method], "penalty_factor"))
    ]
    if unable:
        raise RefusalError(
            f"{some(unable)} cannot take --penalty-factors (penalty_factor=). Name only penalised methods, "
            "such as cox-lasso or logistic-enet, in --methods (methods=)."
        )
    cells = pd.Series(given) if isinstance(given, Mapping | pd.Series) else _read(given)
    cells = cells.rename(index=str)
    factors = numbers(cells)
    if len(bad := cells.index[~(factors >= 0) | cells.index.duplicated()]):
        raise RefusalError(f"Give {some(bad)} one penalty factor, which is a number of at least 0.")
    found = match_names(factors.index, genes)
    if not found:
        raise RefusalError(
            f"No penalty factor is for a gene of the cohort. They are for {some(cells.index)}."
        )
    note = (
        f"Of the {len(factors):,} penalty factors, {len(found):,} are for these genes. Any other gene has 1."
    )
    return {gene: factors[name] for name, gene in found.items()}, note


def _read(source: Source) -> pd.Series:
    table = read_table(source)
    if table.shape[1] != 2:
        raise RefusalError(f"{name_of(source)} needs two columns, genes and then their penalty factors.")
    if is_number(table.columns[1]):  # it has no header
        table.loc[len(table)] = table.columns
    return table.set_index(table.columns[0]).iloc[:, 0]
