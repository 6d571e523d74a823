"""The user's files, read and joined by id."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survsel.cohort.gene_maps import probes_of, read_gene_map
from survsel.cohort.genes import Genes
from survsel.cohort.join import Conditions, Joined, Table, join
from survsel.cohort.matrix import gather
from survsel.cohort.names import match_samples
from survsel.cohort.notes import Notes, exclude_option
from survsel.cohort.orientation import Expression, by_genes, by_samples
from survsel.cohort.single_table import split_table
from survsel.errors import RefusalError
from survsel.tables.cells import find_column, is_number, matching_columns
from survsel.tables.clinical import read_table
from survsel.tables.grid import Grid, read_grid
from survsel.tables.sheets import Source
from survsel.wording import some


@dataclass
class Inputs:
    """Everything in the files, before any sample or gene is chosen."""

    expression: Expression
    joined: Joined
    gene_map: pd.DataFrame | None

    def refuse_conflicts(self, samples: pd.Index, columns: list[str]) -> None:
        """Refuse samples that have two profiles, or clinical rows that disagree on these columns."""
        ids = pd.Index(self.expression.samples)
        if len(twice := samples.intersection(ids[ids.duplicated()])):
            raise RefusalError(
                f"The expression file has the samples {some(twice)} more than once. "
                f"Delete the extra ones, or add {exclude_option(twice)}."
            )
        conflicts = self.joined.conflicts.loc[samples, columns]
        if len(torn := samples[conflicts.any(axis=1)]):
            raise RefusalError(
                f"The samples {some(torn)} have several clinical rows that disagree on "
                f"{some(conflicts.columns[conflicts.any()])}. Choose a row each with --where COLUMN=VALUE "
                f"(where=), or add {exclude_option(torn)}."
            )

    def take(self, samples: pd.Index, genes: Genes) -> np.ndarray:
        """These samples' values, with a column per probe. The file's own matrix is freed, to save memory."""
        position = {sample: row for row, sample in enumerate(self.expression.samples)}
        values, self.expression.values = self.expression.values, np.empty(0)
        return gather(values, np.array([position[sample] for sample in samples]), genes)


def read_inputs(
    expression: Source,
    clinical: Sequence[Source],
    notes: Notes,
    *,
    id: str | None,
    where: Conditions,
    gene_map: Source | None,
    gene_map_column: str | None,
    columns: Sequence[str],
    known_genes: Sequence[str] = (),
) -> Inputs:
    """Join the files. The clinical `columns` that are needed may also stand in the expression file.

    If none are, and there is no clinical table, `known_genes` show which side holds the samples.
    """
    cells = [read_table(source, columns) for source in clinical]
    symbols = None if gene_map is None else read_gene_map(gene_map, gene_map_column, notes)
    grid = read_grid(expression)
    is_own_clinical = len(cells) == 1 and len(grid.columns) > 1 and set(grid.columns) <= set(cells[0])
    if columns and (is_own_clinical or not cells):
        grid, own = split_table(grid, columns, notes)
        cells = [read_table(own)]
        cells[0].attrs["name"] = grid.name
        id = own.columns[0]
    tables = _tables(cells, id)
    for table in tables:
        _refuse_matrix(table, grid, columns)
    if tables:
        ids = [table.cells[name].dropna().tolist() for table in tables for name in table.id_columns]
        turned = by_samples(grid, ids, notes)
    else:
        turned = by_genes(grid, [*known_genes, *probes_of(symbols)], notes)
    return Inputs(turned, join(turned.samples, tables, where, notes), symbols)


def _tables(tables: Sequence[pd.DataFrame], id: str | None) -> list[Table]:
    if id and tables:
        find_column(id, {name for cells in tables for name in cells})
    named = [matching_columns(id, cells.columns) if id else [] for cells in tables]
    return [
        Table(cells.attrs.pop("name"), cells, ids or list(cells.columns))
        for cells, ids in zip(tables, named, strict=True)
    ]


def _refuse_matrix(table: Table, grid: Grid, columns: Sequence[str]) -> None:
    """Refuse a table of measurements that has none of the clinical `columns`, such as a second omics."""
    header = table.cells.columns
    if any(matching_columns(name, header) for name in columns) or len(header) < 10:
        return
    shared_samples = len(match_samples(grid.columns, header)) > len(header) / 2
    numeric = table.cells.head(3).map(is_number, na_action="ignore").all().mean() > 0.9
    if shared_samples or (numeric and len(header) > 50):
        raise RefusalError(
            f"{table.name} looks like a second matrix of measurements, not a clinical table. To use both "
            "matrices, stack their features in one file, and give that first."
        )
