"""The user's files, read and joined by id."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from survsel.cohort.gene_maps import probes_of, read_gene_map
from survsel.cohort.genes import Genes, name_genes
from survsel.cohort.join import Conditions, Joined, Table, join
from survsel.cohort.matrix import gather
from survsel.cohort.names import match_samples
from survsel.cohort.notes import Notes, exclude_option
from survsel.cohort.orientation import Expression, by_genes, by_samples
from survsel.cohort.pooling import FILE_COLUMN, Sources, named_sources, pool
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
    is_pooled: bool = False  # from several expression files, whose genes have been named already

    def genes(self, notes: Notes) -> Genes:
        """Each gene's columns."""
        if self.is_pooled:
            return name_genes(self.expression.aliases, None, Notes())
        return name_genes(self.expression.aliases, self.gene_map, notes)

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
    expression: Sources,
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
    """Join the files. The clinical `columns` that are needed may also stand in the expression files.

    If none are, and there is no clinical table, `known_genes` show which side holds the samples.
    """
    cells = [read_table(source, columns) for source in clinical]
    symbols = None if gene_map is None else read_gene_map(gene_map, gene_map_column, notes)
    grids = {name: read_grid(source) for name, source in named_sources(expression).items()}
    if len(grids) > 1:  # files in different folders, and DataFrames, may have one name
        grids = {name: replace(grid, name=name) for name, grid in grids.items()}
    if columns and (not cells or _are_the_same_files(cells, list(grids.values()))):
        tables = []
        for name in grids:
            grids[name], own = split_table(grids[name], columns, notes)
            tables.append(Table(grids[name].name, read_table(own), [own.columns[0]]))
    else:
        tables = _tables(cells, id)
    for table in tables:
        _refuse_matrix(table, next(iter(grids.values())), columns)
    ids = [table.cells[name].dropna().tolist() for table in tables for name in table.id_columns]
    genes = [*known_genes, *probes_of(symbols)]
    files = {
        name: by_samples(grids.pop(name), ids, notes) if tables else by_genes(grids.pop(name), genes, notes)
        for name in list(grids)
    }
    if len(files) == 1:
        (turned,) = files.values()
        return Inputs(turned, join(turned.samples, tables, where, notes), symbols)
    pooled, origin = pool(files, symbols, notes)
    joined = join(pooled.samples, tables, where, notes)
    joined.clinical, joined.conflicts = (
        joined.clinical.assign(**{FILE_COLUMN: origin.astype(object)}),
        joined.conflicts.assign(**{FILE_COLUMN: False}),
    )
    return Inputs(pooled, joined, symbols, is_pooled=True)


def _are_the_same_files(cells: Sequence[pd.DataFrame], grids: Sequence[Grid]) -> bool:
    """Whether tables that hold both genes and clinical columns were given in both roles."""
    return len(cells) == len(grids) and all(
        len(grid.columns) > 1 and set(grid.columns) <= set(table)
        for table, grid in zip(cells, grids, strict=True)
    )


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
            "matrices, stack their features in one file, and give that first. If it is another study, give "
            "it with --pool (in Python, give a list of expression files)."
        )
