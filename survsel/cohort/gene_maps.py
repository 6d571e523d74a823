"""From probe ids to gene symbols, through a platform's table."""

import re

import pandas as pd

from survsel.cohort.names import match_names
from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.tables.cells import find_column, numbers, snake
from survsel.tables.clinical import read_table
from survsel.tables.grid import SYMBOL
from survsel.tables.sheets import Source, name_of
from survsel.wording import count, some

# A short word that is no accession number, chromosome, band or sequence.
_SYMBOL_LIKE = r"(?![A-Z]+_?\d{5}|Hs\.\d|chr[\dXYM]|[ACGT]{12})[A-Za-z][\w.@-]{0,14}( /// .*)?"


def read_gene_map(source: Source, column: str | None, notes: Notes) -> pd.DataFrame:
    """The map's columns of ids, and last its symbols."""
    table = read_table(source)
    if table.shape[1] < 2:
        raise RefusalError(f"{name_of(source)} needs two columns, probe ids and then gene symbols.")
    has_header = re.search(r"(^|_)(id|probe\w*|\w*symbol|gene\w*)(_|$)", snake(" ".join(table.columns)))
    if column is None and not has_header:
        table.loc[len(table)] = table.columns
    table = table.apply(lambda cells: cells.map(_assigned_symbols, na_action="ignore"))
    column = _symbol_column(table, name_of(source)) if column is None else find_column(column, table.columns)
    notes.add(
        f"Took the gene symbols from the column {column} of {name_of(source)} "
        f"({some(table[column].dropna().unique(), 3)})."
    )
    return table[[*table.columns.drop(column), column]]


def probes_of(gene_map: pd.DataFrame | None) -> list[str]:
    """The ids in a gene map, if there is one."""
    return [] if gene_map is None else gene_map.iloc[:, 0].dropna().tolist()


def _assigned_symbols(cell: str) -> str:
    """Affymetrix writes ``accession // symbol // ...`` for each transcript, with ``///`` between them."""
    if " // " not in cell:
        return cell
    fields = (transcript.split(" // ") for transcript in cell.split(" /// "))
    symbols = {parts[1].strip() for parts in fields if len(parts) > 1} - {"---"}
    return " /// ".join(sorted(symbols)) or "///"


def _symbol_column(table: pd.DataFrame, source: str) -> str:
    """The column that is named for symbols, or else the only one that holds them."""
    cells = {name: column.dropna().astype(str) for name, column in table.items() if column.notna().any()}
    cells = {name: column for name, column in cells.items() if numbers(column.head(1000)).isna().mean() > 0.5}
    like = [name for name, column in cells.items() if column.str.fullmatch(_SYMBOL_LIKE).mean() > 0.5]
    named = [name for name in cells if "symbol" in snake(name)]
    named += [name for name in like if SYMBOL.fullmatch(snake(name)) or snake(name) == "gene"]
    if named:
        return min(named, key=lambda name: not SYMBOL.fullmatch(snake(name)))
    ids = table.iloc[:, 0]
    varied = [
        name for name in like if table.shape[1] == 2 or cells[name].nunique() > len(cells[name]) / 10 + 2
    ]
    if len(found := [name for name in varied if not table[name].equals(ids)]) == 1:
        return found[0]
    raise RefusalError(
        f"No column of {source} clearly holds gene symbols. Its columns are {some(table.columns, 20)}. "
        "Name the one to use with --gene-map-column (gene_map_column=)."
    )


def symbols_of(aliases: pd.DataFrame, gene_map: pd.DataFrame) -> pd.Series:
    """Each probe's symbol, or NaN, through the pair of id columns that overlap most."""
    overlaps = {
        (ours, theirs): aliases[ours].isin(gene_map[theirs]).sum()
        for ours in aliases
        for theirs in gene_map.columns[:-1]
    }
    ours, theirs = max(overlaps, key=lambda pair: overlaps[pair])
    pairs = gene_map[[theirs, gene_map.columns[-1]]].dropna().drop_duplicates()
    # A probe that belongs to several genes measures none of them alone.
    symbols = pairs.drop_duplicates(theirs, keep=False).set_index(theirs).iloc[:, 0]
    symbols = symbols[~symbols.str.contains("///", regex=False).astype(bool)]
    probes = aliases[ours].astype(object).reset_index(drop=True)
    return probes.map(match_names(probes, symbols.index)).map(symbols.to_dict()).set_axis(probes)


def map_probes(aliases: pd.DataFrame, gene_map: pd.DataFrame, notes: Notes) -> dict[str, list[int]]:
    """Each gene's columns in the expression file."""
    symbols = symbols_of(aliases, gene_map)
    genes: dict[str, list[int]] = {}
    for at, symbol in symbols.reset_index(drop=True).dropna().items():
        genes.setdefault(symbol, []).append(at)
    if not genes:
        raise RefusalError(
            f"The gene map has none of the ids {some(symbols.index, 3)}. Its ids are "
            f"{some(probes_of(gene_map), 3) or 'blank'}. Give this platform's map, or drop --gene-map "
            "(gene_map=)."
        )
    notes.left_out(symbols.index[symbols.isna()], "probe", "that the gene map gives no gene, or several")
    several = sum(len(probes) > 1 for probes in genes.values())
    notes.add(
        f"Mapped {count(symbols.count(), 'probe')} to {count(len(genes), 'gene')}. "
        f"A gene with several probes ({several:,} here) is their mean."
    )
    return genes
