"""The user's files, read and joined by id."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survsel.cohort.gene_maps import probes_of, read_gene_map
from survsel.cohort.genes import Genes
from survsel.cohort.join import Conditions, Joined, Table, join
from survsel.cohort.matrix import gather
from survsel.cohort.notes import Notes, exclude_option
from survsel.cohort.orientation import Expression, by_genes, by_samples
from survsel.errors import RefusalError
from survsel.tables.cells import find_column, matching_columns
from survsel.tables.clinical import read_table
from survsel.tables.grid import read_grid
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
    known_genes: Sequence[str] = (),
) -> Inputs:
    """Without a clinical table, `known_genes` show which side of the expression holds the samples."""
    tables = _tables(clinical, id)
    symbols = None if gene_map is None else read_gene_map(gene_map, gene_map_column, notes)
    grid = read_grid(expression)
    if tables:
        ids = [table.cells[name].dropna().tolist() for table in tables for name in table.id_columns]
        turned = by_samples(grid, ids, notes)
    else:
        turned = by_genes(grid, [*known_genes, *probes_of(symbols)], notes)
    for table in tables:
        if len(grid.columns) > 1 and set(grid.columns) <= set(table.cells):
            raise RefusalError(
                f"Every column of {grid.name} is in {table.name} too, so genes cannot be told from clinical "
                "columns. Save the genes and the clinical data as two files, each with the sample ids."
            )
    return Inputs(turned, join(turned.samples, tables, where, notes), symbols)


def _tables(sources: Sequence[Source], id: str | None) -> list[Table]:
    tables = []
    for source in sources:
        cells = read_table(source)
        named = matching_columns(id, cells.columns) if id else []
        tables.append(Table(cells.attrs.pop("name"), cells, named or list(cells.columns)))
    if id and tables:
        find_column(id, {name for table in tables for name in table.cells})
    return tables
