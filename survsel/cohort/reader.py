"""The steps that reading a cohort and reading new patients share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survsel.cohort import samples, values
from survsel.cohort.genes import TOTAL, Genes, name_genes, probes_of, read_gene_map, wanted_genes, without
from survsel.cohort.join import Conditions, Table, join
from survsel.cohort.names import match_names
from survsel.cohort.notes import Notes, exclude_option
from survsel.cohort.orientation import by_genes, by_samples
from survsel.errors import RefusalError
from survsel.tables.cells import Names, find_column, listed, matching_columns, numbers, snake
from survsel.tables.clinical import read_table
from survsel.tables.grid import read_grid
from survsel.tables.sheets import Source
from survsel.wording import count, some


class Reader:
    """The open files, joined and narrowed to the samples that the user asked for.

    The parameters are those of `read_cohort`. `clinical` then has a row per sample.
    """

    def __init__(
        self,
        source: Source,
        clinical: Sequence[Source],
        *,
        id: str | None,
        where: Conditions,
        exclude: Names,
        log2: bool,
        gene_map: Source | None,
        genes: Sequence[str] | None,
        spare_genes: Sequence[str],
    ) -> None:
        self.notes, self.log2, self.wanted, self.spare = Notes(), log2, genes, spare_genes
        tables = _tables(clinical, id)
        self.gene_map = None if gene_map is None else read_gene_map(gene_map)
        grid = read_grid(source)
        if tables:
            ids = [table.cells[name].dropna().tolist() for table in tables for name in table.id_columns]
            self.expression = by_samples(grid, ids, self.notes)
        else:
            names = [*(genes or ()), *spare_genes, *probes_of(self.gene_map)]
            self.expression = by_genes(grid, names, self.notes)
        for table in tables:
            if len(grid.columns) > 1 and set(grid.columns) <= set(table.cells):
                raise RefusalError(
                    f"Every column of {grid.name} is in {table.name} too, so genes cannot be told from "
                    "clinical columns. Save the genes and the clinical data as two files, each with the "
                    "sample ids."
                )
        self.joined = join(self.expression.samples, tables, where, self.notes)
        self.clinical = samples.choose(self.joined, where, listed(exclude), self.notes)

    def refuse_conflicts(self, index: pd.Index, columns: list[str]) -> None:
        ids = pd.Index(self.expression.samples)
        if len(twice := index.intersection(ids[ids.duplicated()])):
            raise RefusalError(
                f"The expression file has the samples {some(twice)} more than once. "
                f"Delete the extra ones, or add {exclude_option(twice)}."
            )
        conflicts = self.joined.conflicts.loc[index, columns]
        if len(torn := index[conflicts.any(axis=1)]):
            raise RefusalError(
                f"The samples {some(torn)} have several clinical rows that disagree on "
                f"{some(conflicts.columns[conflicts.any()])}. Choose a row each with --where COLUMN=VALUE "
                f"(where=), or add {exclude_option(torn)}."
            )

    def rows(self, index: pd.Index) -> pd.Series:
        position = {sample: at for at, sample in enumerate(self.expression.samples)}
        return pd.Series([position[sample] for sample in index], index)

    def profiles(self, index: pd.Index) -> np.ndarray:
        """A sketch of the samples on the log scale, with a line on the scale that was found."""
        sketch = values.sketch(self.expression.values, self.rows(index))
        unlogged = values.looks_unlogged(sketch)
        if self.log2:
            self.notes.add("Took log2(x + 1) of the expression.")
        elif unlogged:
            self.notes.warn(
                f"The expression looks unlogged (values up to {np.nanmax(sketch):,.0f}), as counts or linear "
                "intensities are. Consider --log2 (log2=True)."
            )
        return np.log2(np.maximum(sketch, 0) + 1) if unlogged else sketch

    def genes(self, table: pd.DataFrame, reserved: Sequence[str] = ()) -> Genes:
        """The named genes, less any clinical column that strayed among them and would leak the outcome."""
        genes = name_genes(self.expression.aliases, self.gene_map, self.notes)
        if self.wanted is not None:
            found = {name: genes[theirs] for name, theirs in match_names(self.spare, genes).items()}
            return wanted_genes(genes, self.expression.aliases, self.wanted, self.notes) | found
        genes = without(genes, list(filter(TOTAL.fullmatch, genes)), "that look like totals", self.notes)
        columns, rows = {snake(name): name for name in table}, self.rows(table.index).to_numpy()

        def is_clinical(name: str) -> bool:
            if (column := columns.get(snake(name))) is None or column in reserved:
                return column is not None or name in reserved
            return np.array_equal(self.expression.values[rows, genes[name][0]], numbers(table[column]), True)

        stray = list(filter(is_clinical, genes))
        return without(genes, stray, "of the expression file that the clinical data has too", self.notes)

    def matrix(self, index: pd.Index, genes: Genes) -> tuple[np.ndarray, list[str]]:
        """The samples' values for the genes that are measured enough, and those genes' names."""
        if not genes and self.wanted is None:
            raise RefusalError("No gene is left. Check the expression file, --gene-map and --genes-in.")
        matrix = values.gather(self.expression.values, self.rows(index), genes, self.log2)
        self.expression.values = np.empty(0)  # freed before the next copy is made
        kept = values.measured_enough(matrix, list(genes), self.wanted, self.notes)
        if self.wanted is None and len(empty := index[np.isnan(matrix).all(axis=1)]):
            raise RefusalError(
                f"The samples {some(empty)} have no expression values. Add {exclude_option(empty)}."
            )
        names = [name for name, keep in zip(genes, kept, strict=True) if keep]
        return matrix if kept.all() else matrix.compress(kept, axis=1), names

    def note_kept(self, n: int, genes: list[str]) -> None:
        checks = len(set(self.spare).intersection(genes))
        also = f", and {checks} more to check the scale" * bool(checks)
        self.notes.add(f"Kept {count(n, 'sample')} and {count(len(genes) - checks, 'gene')}{also}.")


def _tables(sources: Sequence[Source], id: str | None) -> list[Table]:
    tables = []
    for source in sources:
        cells = read_table(source)
        named = matching_columns(id, cells.columns) if id else []
        tables.append(Table(cells.attrs.pop("name"), cells, named or list(cells.columns)))
    if id and tables:
        find_column(id, {name for table in tables for name in table.cells})
    return tables
