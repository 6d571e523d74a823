"""Reading a table of genes and their coefficients, as papers print them."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from survsel.errors import RefusalError
from survsel.tables.cells import numbers, snake
from survsel.tables.clinical import read_table
from survsel.tables.sheets import Source, name_of
from survsel.wording import count, some

# Each is matched with a whole column name, in snake case.
_RATIO = re.compile(r"hr|or|(hazard|odds)_ratios?|exp_(coef|beta|b)")
_COEFFICIENT = re.compile(
    r"(?!(se|exp|std)_)(\w+_)?(coefs?|coeff|coefficients?|beta|β|weights?)|b|estimate|s[01]|(log|ln)_?(hr|or)"
)
_GENE = re.compile(r"(gene_|hugo_)?(symbol|name)s?|genes?|term")


def read_coefficients(table: Source | pd.Series | Mapping[str, float]) -> tuple[pd.Series, list[str]]:
    """The nonzero coefficients by gene, and notes on how they were read."""
    if isinstance(table, Mapping | pd.Series):
        table = pd.Series(table).rename_axis("gene").reset_index(name="coef")
    cells, name = read_table(table).dropna(axis=1, how="all"), name_of(table)
    if cells.shape[1] == 2 and _lacks_header(cells):
        cells = pd.DataFrame([list(cells.columns), *cells.to_numpy()], columns=["gene", "coefficient"])
    column = _coefficient_column(cells, name)
    others = [other for other in cells if other != column]
    worded = [other for other in others if numbers(cells[other]).isna().all()]
    genes = cells[([other for other in others if _GENE.fullmatch(snake(other))] or worded or others)[0]]
    used = (genes.notna() | cells[column].notna()) & (genes.map(snake) != "intercept")
    genes, coef, is_ratio = genes[used], numbers(cells[column])[used], _RATIO.fullmatch(snake(column))

    if (bad := genes.isna() | ~np.isfinite(coef) | (bool(is_ratio) & (coef <= 0))).any():
        rows = [f"{gene} ({cell})" for gene, cell in zip(genes[bad], cells[column][used][bad], strict=True)]
        raise RefusalError(f"{name} needs a gene and a valid {column} in each row. Correct {some(rows)}.")
    if len(twice := genes[genes.duplicated()].unique()):
        raise RefusalError(f"{name} lists {some(twice)} more than once. Keep one row of each gene.")
    coef = (np.log(coef) if is_ratio else coef).set_axis(genes.astype(str).to_numpy())
    if not coef.any():
        raise RefusalError(f"Every coefficient of {name} is 0, so it has no score.")
    source = f"the logs of the ratios in {column}" if is_ratio else f"the column {column}"
    note = f"Read {count(int((coef != 0).sum()), 'gene')} from {name}, with {source} as coefficients."
    return coef[coef != 0], [note]


def _lacks_header(cells: pd.DataFrame) -> bool:
    return bool(
        numbers(pd.Series(cells.columns[1:])).notna().all() and not cells.columns[0].startswith("Unnamed")
    )


def _coefficient_column(cells: pd.DataFrame, name: str) -> str:
    """Known by its name alone: any other column of numbers may be p-values, or fold changes."""
    for pattern in (_COEFFICIENT, _RATIO):
        found = [column for column in cells if pattern.fullmatch(snake(column))]
        if len(found) > 1:
            raise RefusalError(f"{name} has several columns of coefficients: {some(found)}. Keep one.")
        if found and cells.shape[1] > 1:
            return found[0]
    raise RefusalError(
        f"{name} is not a signature file, nor a table of genes and coefficients: its columns are "
        f"{some(cells.columns, 10)}. Name two of them gene and coefficient."
    )
