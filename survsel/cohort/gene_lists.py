"""Keeping to the genes that the user lists: in a plain list, in a set of a GMT file, or in Python."""

from collections.abc import Collection, Sequence
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from survsel.cohort.names import match_names
from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.tables.cells import Names, listed
from survsel.tables.sheets import Source, cells_of, name_of, open_sheet
from survsel.wording import count, some


class GeneList(NamedTuple):
    """A list's name in messages, and the columns that may hold its genes."""

    name: str
    columns: list[list[str]]


def read_gene_list(source: Source | Collection[str] | None, sets: Names = None) -> GeneList | None:
    """`sets` names some of the sets of a GMT file, whose genes are then joined."""
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".gmt":
        return _from_gmt(Path(source).expanduser(), listed(sets))
    if listed(sets):
        raise RefusalError("--gene-set (gene_set=) names a set of a .gmt file. Give that file with --genes.")
    if source is None:
        return None
    if not isinstance(source, str | PathLike | pd.DataFrame):
        return GeneList("the list", [listed(source)])
    with open_sheet(source) as sheet:
        rows = [sheet.header, *map(cells_of, sheet.rows)]
    columns = rows if len(rows) == 1 else zip_longest(*rows, fillvalue="")  # one line may hold them all
    return GeneList(name_of(source), [listed(column) for column in columns])


def listed_genes(genes: Sequence[str], wanted: GeneList, notes: Notes) -> list[str]:
    """Those of `genes` that are on the list, in their own order."""
    names = max(wanted.columns, key=lambda column: len(match_names(column, genes)))
    found = match_names(names, genes)
    if not found:
        raise RefusalError(
            f"No gene of {wanted.name} ({some(names, 3)}) is in the expression file ({some(genes, 3)}). "
            "Use the same kind of id in both, or turn probe ids into symbols with --gene-map (gene_map=)."
        )
    kept = set(found.values())
    notes.add(f"Kept to the {count(len(kept), 'gene')} of {wanted.name}, out of {len(genes):,}.")
    if absent := [name for name in dict.fromkeys(names) if name not in found]:
        notes.add(f"Of {wanted.name}, the expression file lacks {len(absent):,}: {some(absent, 20)}.")
    return [name for name in genes if name in kept]


def _from_gmt(path: Path, chosen: list[str]) -> GeneList:
    """Each line has a set's name, its description and its genes, with tabs between."""
    lines = map(cells_of, path.read_text("utf-8-sig", errors="replace").splitlines())
    sets = {cells[0]: listed(cells[2:]) for cells in lines if len(cells) > 2}
    if not sets:
        raise RefusalError(
            f"{path.name} holds no set. A line needs a name, a description and genes, by tabs."
        )
    chosen = chosen or (list(sets) if len(sets) == 1 else [])
    found = match_names(chosen, sets)
    if not chosen or len(found) < len(set(chosen)):
        unknown = [name for name in chosen if name not in found]
        fact = f"has no set {some(unknown)}" if chosen else f"has {count(len(sets), 'set')}"
        raise RefusalError(f"{path.name} {fact}. Choose with --gene-set (gene_set=) from {some(sets, 10)}.")
    genes = [gene for name in found.values() for gene in sets[name]]
    return GeneList(f"{some(found.values())} in {path.name}", [genes])
