"""Which side of an expression file holds the samples, and what its genes are called."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from survsel.cohort.names import file_stems, loose, tcga_patient
from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.tables.cells import is_missing, snake
from survsel.tables.grid import SYMBOL, Grid
from survsel.wording import count, some


@dataclass
class Expression:
    """`values` is samples x genes. `aliases` has each gene's names, the preferred column first."""

    values: np.ndarray
    samples: list[str]
    aliases: pd.DataFrame


def by_samples(grid: Grid, ids: Iterable[Collection[str]], notes: Notes) -> Expression:
    """Turn the grid so that its rows are the side that best matches one of the columns of `ids`."""
    ids = [column for column in ids if len(column)]
    known = [_keys(column) for column in ids]

    def score(side: set[str]) -> float:
        """Numeric gene ids can match a clinical number by chance, but only for a small share of the genes."""
        return max((len(side & keys) for keys in known), default=0) ** 2 / len(side)

    sides = [_keys(side) for side in _sides(grid)]
    if max(map(score, sides)) < 3:  # the samples may be named after their files
        sides = [max(_keys(side), _keys(file_stems(side)), key=score) for side in _sides(grid)]
    scores = list(map(score, sides))
    if not max(scores):
        likely = max(ids, key=lambda column: len(set(column)), default=[])
        raise RefusalError(
            f"No id in {grid.name} is in the clinical data. Its columns are {some(grid.columns, 3)} and its "
            f"rows are {some(grid.labels.iloc[:, 0], 3)}, while the clinical ids look like "
            f"{some(likely, 3)}. Use the same ids in both, name their column with --id (id=), or add a table "
            "that links them."
        )
    if scores[0] == max(scores[1:]):
        raise RefusalError(
            f"Both the rows and the columns of {grid.name} match clinical ids, so which are the samples is "
            "unclear. Name the clinical id column with --id (id=), or give the genes names of their own."
        )
    side, corner = int(np.argmax(scores)), grid.labels.columns[0]
    best = max(known, key=lambda keys: len(sides[side] & keys))
    if not side and grid.labels.shape[1] == 1 and _keys([corner]) <= best - sides[0]:
        raise RefusalError(
            f"{grid.name} begins with the sample {corner}, not with gene names. Save it with them."
        )
    return _turn(grid, side, notes)


def by_genes(grid: Grid, genes: Collection[str], notes: Notes) -> Expression:
    """Turn the grid so that its columns are the side that holds most of `genes`."""
    wanted = _keys(name for gene in genes for name in (gene, gene.rsplit(" (", 1)[0]))
    found = [len(wanted & _keys(side)) for side in _sides(grid)]
    if genes and not max(found):
        raise RefusalError(
            f"None of the genes {some(genes)} is in {grid.name}. Its columns are {some(grid.columns, 3)} and "
            f"its rows are {some(grid.labels.iloc[:, 0], 3)}. Turn probe ids into symbols with --gene-map "
            "(gene_map=)."
        )
    genes_in_columns = found[0] > max(found[1:]) if genes else len(grid.columns) > len(grid.labels)
    return _turn(grid, int(genes_in_columns), notes)


def _sides(grid: Grid) -> list[list[str]]:
    return [grid.columns, *(grid.labels[name].tolist() for name in grid.labels)]


def _keys(names: Iterable[str]) -> set[str]:
    return {tcga_patient(name) or loose(name) for name in names}


def _turn(grid: Grid, side: int, notes: Notes) -> Expression:
    labels = grid.labels
    if side:
        expression = Expression(
            grid.values, labels.iloc[:, side - 1].tolist(), pd.DataFrame({"": grid.columns})
        )
        annotation = labels.columns.delete(side - 1)
    else:
        order = sorted(labels, key=lambda name: not SYMBOL.fullmatch(snake(name)))
        expression, annotation = Expression(grid.values.T, grid.columns, labels[order]), order[1:]
    if expression.aliases.shape[1] > 1:  # beside other ids, a marker is no name; NA alone is a gene's
        blank = expression.aliases.map(lambda name: name.upper() != "NA" and is_missing(name))
        expression.aliases = expression.aliases.mask(blank, "")
    n, p = expression.values.shape
    notes.add(
        f"Read {count(n, 'sample')} and {count(p, 'gene')} (in {'columns' if side else 'rows'}) from "
        f"{grid.name}."
    )
    notes.left_out(grid.metadata, "row", f"of {grid.name} that describe the samples")
    if len(annotation):
        notes.add(f"Read as annotation, not as {'genes' if side else 'samples'}: {some(annotation)}.")
    return expression
