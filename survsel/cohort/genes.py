"""Naming the genes of an expression file, and choosing which to keep. No rule here sees the outcome."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from survsel.cohort.gene_maps import map_probes, probes_of, symbols_of
from survsel.cohort.names import match_names
from survsel.cohort.notes import Notes
from survsel.cohort.orientation import by_genes
from survsel.errors import RefusalError
from survsel.tables.cells import distinct
from survsel.tables.grid import read_grid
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


def name_genes(aliases: pd.DataFrame, gene_map: pd.DataFrame | None, notes: Notes) -> Genes:
    """Name the genes through `gene_map`, or as the file has them. No name depends on the file's order."""
    if gene_map is not None:
        return map_probes(aliases, gene_map, notes)
    genes: Genes = {}
    for column, name in enumerate(_names(aliases, notes)):
        genes.setdefault(name, []).append(column)
    notes.left_out([f"number {column + 1}" for column in genes.pop("", [])], "gene", "with no name or id")
    if repeated := [name for name, columns in genes.items() if len(columns) > 1]:
        notes.add(f"A gene that the file has more than once is the mean of its values: {some(repeated)}.")
    if dates := list(filter(DATE.fullmatch, genes)):
        notes.warn(
            f"A spreadsheet seems to have turned genes into dates. They are kept as written: {some(dates)}."
        )
    return genes


def name_genes_by_place(aliases: pd.DataFrame, notes: Notes) -> Genes:
    """As signatures of format 1 name them: repeats are ``TP53`` and ``TP53 (2)``, in the file's order."""
    names = [name or f"unnamed {at + 1}" for at, name in enumerate(_names(aliases, notes))]
    return {name: [column] for column, name in enumerate(distinct(names))}


def _names(aliases: pd.DataFrame, notes: Notes) -> list[str]:
    """Each gene's symbol. The file's next id stands in for a blank one, and tells repeated ones apart."""
    rows = aliases.to_numpy().tolist()
    uses = Counter(row[0] for row in rows)
    # One NA is a gene. Many are R's missing symbols.
    blank = {"", "NA"} if uses["NA"] > 1 else {""}
    names, borrowed, qualified = [], [], []
    for name, *others in rows:
        other = next((other for other in others if other not in ("", "NA")), "")
        if name in blank and aliases.shape[1] > 1:
            name = other
            borrowed += [name] if name else []
        elif uses[name] > 1 and other:
            name = f"{name} ({other})"
            qualified.append(name)
        names.append(name)
    if borrowed:
        notes.add(f"Named {count(len(borrowed), 'gene')} with no symbol by another id: {some(borrowed)}.")
    if qualified:
        notes.add(f"Symbols that occur more than once are all kept, as {some(qualified)}.")
    return names


def also_measured(genes: Genes, other: Source, gene_map: pd.DataFrame | None, notes: Notes) -> Genes:
    """The genes that another expression file has too, under their names or through `gene_map`."""
    aliases = by_genes(read_grid(other), [*genes, *probes_of(gene_map)], Notes()).aliases
    theirs = list(name_genes(aliases, None, Notes()))
    if gene_map is not None:
        theirs += symbols_of(aliases, gene_map).dropna().tolist()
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
