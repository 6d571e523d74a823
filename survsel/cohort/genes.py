"""Naming the genes of an expression file, and choosing which to keep. No rule here sees the outcome."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import pandas as pd

from survsel.cohort.names import match_names
from survsel.cohort.notes import Notes
from survsel.cohort.orientation import by_genes
from survsel.errors import RefusalError
from survsel.tables.cells import distinct, snake
from survsel.tables.clinical import read_table
from survsel.tables.grid import SYMBOL, read_grid
from survsel.tables.sheets import Source, name_of
from survsel.wording import count, some

# Each gene's columns in the file: one, or several probes.
Genes = dict[str, list[int]]

# With the summary rows of HTSeq and STAR.
TOTAL = re.compile(
    r"(?i)(grand )?totals?|sum|mean|average|__\w+|N_(unmapped|multimapping|nofeature|ambiguous)"
)
DATE = re.compile(
    r"(?i)\d\d?[-. ]+(feb|mar|mrz|apr|sep|oct|okt|nov|dec|dez)t?(-\d+)?|(mar|sep|oct|dec)-\d\d|"
    r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}"
)


def read_gene_map(source: Source) -> pd.DataFrame:
    """The map's columns of ids, then its symbols: the column named so, or else the second."""
    table = read_table(source)
    if table.shape[1] < 2:
        raise RefusalError(f"{name_of(source)} needs two columns, probe ids and then gene symbols.")
    named = [name for name in table if SYMBOL.fullmatch(snake(name)) or snake(name) == "gene"]
    if not named and not re.search(r"(^|_)(id|probe\w*|symbol|gene)(_|$)", snake(" ".join(table.columns))):
        table.loc[len(table)] = table.columns  # no header: the first row is a probe like the others
    symbols = (named or [table.columns[1]])[0]
    return table[[*table.columns.drop(symbols), symbols]]


def probes_of(gene_map: pd.DataFrame | None) -> list[str]:
    """The ids in a gene map, if there is one."""
    return [] if gene_map is None else gene_map.iloc[:, 0].dropna().tolist()


def name_genes(aliases: pd.DataFrame, gene_map: pd.DataFrame | None, notes: Notes) -> Genes:
    """Give each gene one distinct name: through `gene_map`, or as the file has it."""
    if gene_map is not None:
        return _mapped(aliases, gene_map, notes)
    rows = aliases.to_numpy().tolist()
    uses = Counter(row[0] for row in rows)
    # One NA is a gene. Many are R's missing symbols.
    blank = {""} | ({"NA"} if uses["NA"] > 1 and aliases.shape[1] > 1 else set())
    names, borrowed, repeated = [], [], []
    for at, (name, *others) in enumerate(rows):
        other = next((other for other in others if other not in ("", "NA")), "")
        if name in blank:
            borrowed.append(name := other or f"unnamed {at + 1}")
        elif uses[name] > 1:
            repeated.append(at)
            name = f"{name} ({other})" if other else name
        names.append(name)
    names = distinct(names)
    if borrowed:
        notes.add(
            f"Named {count(len(borrowed), 'gene')} with no symbol by another id, or by place: "
            f"{some(borrowed)}."
        )
    if repeated:
        notes.add(f"Symbols that occur more than once are all kept, as {some(names[at] for at in repeated)}.")
    if dates := [name for name in uses if DATE.fullmatch(name)]:
        notes.warn(
            f"A spreadsheet seems to have turned genes into dates. They are kept as written: {some(dates)}."
        )
    return {name: [at] for at, name in enumerate(names)}


def also_measured(genes: Genes, other: Source, gene_map: pd.DataFrame | None, notes: Notes) -> Genes:
    """The genes that another expression file has too, under their names or through `gene_map`."""
    aliases = by_genes(read_grid(other), [*genes, *probes_of(gene_map)], Notes()).aliases
    theirs = list(name_genes(aliases, None, Notes()))
    if gene_map is not None:
        theirs += _symbols(aliases, gene_map).dropna().tolist()
    shared = match_names(genes, theirs)
    notes.left_out([name for name in genes if name not in shared], "gene", f"that {name_of(other)} lacks")
    return {name: columns for name, columns in genes.items() if name in shared}


def wanted_genes(genes: Genes, aliases: pd.DataFrame, wanted: Sequence[str], notes: Notes) -> Genes:
    """The `wanted` genes in their order, by name, or by an id in another of the file's columns."""
    genes = dict(genes)
    for column in aliases if any(name not in genes for name in wanted) else ():
        ids = aliases[column].reset_index(drop=True).drop_duplicates(keep=False)
        genes = {name: [at] for at, name in ids.items()} | genes
    found = match_names(wanted, genes)
    if absent := [name for name in wanted if name not in found]:
        raise RefusalError(
            f"The expression file lacks {count(len(absent), 'gene')} of the signature (or has them twice): "
            f"{some(absent, 20)}. Turn probe ids into symbols with --gene-map (gene_map=), or select again "
            "with --genes-in (genes_in=) to use only the genes that both files measure."
        )
    if altered := [f"{name} to {found[name]}" for name in wanted if name != found[name]]:
        notes.add(f"Matched {count(len(altered), 'gene')} that the file writes differently: {some(altered)}.")
    return {name: genes[found[name]] for name in wanted}


def without(genes: Genes, names: Collection[str], why: str, notes: Notes) -> Genes:
    """Leave out some genes, and say why."""
    notes.left_out(names, "feature", why)
    return {name: columns for name, columns in genes.items() if name not in names}


def _symbols(aliases: pd.DataFrame, gene_map: pd.DataFrame) -> pd.Series:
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


def _mapped(aliases: pd.DataFrame, gene_map: pd.DataFrame, notes: Notes) -> Genes:
    symbols = _symbols(aliases, gene_map)
    genes: Genes = {}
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
