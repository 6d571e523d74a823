"""Several expression files as one, on the genes that all of them measure."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from survsel.cohort.gene_maps import symbols_of
from survsel.cohort.genes import Genes, name_genes
from survsel.cohort.names import match_names
from survsel.cohort.notes import Notes
from survsel.cohort.orientation import Expression
from survsel.errors import RefusalError
from survsel.tables.sheets import Source
from survsel.wording import count, some

type Sources = Source | Sequence[Source] | Mapping[str, Source]

FILE_COLUMN = "expression file"  # of the clinical table, once files are pooled


def named_sources(expression: Sources) -> dict[str, Source]:
    """Each file under the name of its study: the user's, or its own, its folder's or its number."""
    if isinstance(expression, Mapping):
        named = {str(name): source for name, source in expression.items()}
    else:
        sources: list = list(expression) if isinstance(expression, list | tuple) else [expression]
        paths = [Path(source).absolute() for source in sources if not isinstance(source, pd.DataFrame)]
        choices = (
            [path.name.partition(".")[0] for path in paths],
            [path.parent.name for path in paths],
            [path.name for path in paths],
            [f"study {number}" for number in range(1, len(sources) + 1)],
        )
        names = next(names for names in choices if len(set(names) - {""}) == len(sources))
        named = dict(zip(names, sources, strict=True))
    if not named:
        raise RefusalError("There is no expression file. Give at least one.")
    return named


def pool(
    files: Mapping[str, Expression], gene_map: pd.DataFrame | None, notes: Notes
) -> tuple[Expression, pd.Series]:
    """The samples of all the `files` with their common genes, and the file that each came from.

    A gene has as many columns as it has probes in any file. Those that a file lacks are missing there, so
    that probes are still logged before they are averaged.
    """
    origin = pd.concat(pd.Series(name, file.samples).groupby(level=0).first() for name, file in files.items())
    if len(twice := origin.index[origin.index.duplicated()].unique()):
        raise RefusalError(
            f"The samples {some(twice)} are in more than one expression file ({some(origin[twice[0]])}). "
            "If they are the same patients, keep them in one. Otherwise give them ids of their own."
        )
    genes = _common({name: _named(file, gene_map, notes) for name, file in files.items()}, notes)
    widths = genes.map(len).max(axis=1).to_numpy()
    samples = [sample for file in files.values() for sample in file.samples]
    values, row = np.full((len(samples), widths.sum()), np.nan), 0
    for name, file in files.items():
        starts = zip(np.cumsum(widths) - widths, genes[name], strict=True)
        places = [start + probe for start, probes in starts for probe in range(len(probes))]
        values[row : row + len(file.samples), places] = file.values[:, np.concatenate(genes[name].tolist())]
        row, file.values = row + len(file.samples), np.empty(0)
    return Expression(values, samples, pd.DataFrame({"": genes.index.repeat(widths)})), origin


def _named(file: Expression, gene_map: pd.DataFrame | None, notes: Notes) -> Genes:
    """One gene map may serve some of the files, while the others have symbols already."""
    has_probes = gene_map is not None and symbols_of(file.aliases, gene_map).notna().any()
    return name_genes(file.aliases, gene_map if has_probes else None, notes)


def _common(named: Mapping[str, Genes], notes: Notes) -> pd.DataFrame:
    """A row per gene that every file has, as the first file writes it, with its columns in each."""
    common, columns = list(next(iter(named.values()))), {}
    for name, genes in named.items():
        found = match_names(common, genes)
        if not found:
            raise RefusalError(
                f"{name} has none of the genes of the files before it ({some(common, 3)}). Its own are "
                f"{some(genes, 3)}. Turn probe ids into symbols with --gene-map (gene_map=)."
            )
        common = [gene for gene in common if gene in found]
        columns[name] = pd.Series({gene: genes[found[gene]] for gene in common})
    sizes = some((f"{len(genes):,} in {name}" for name, genes in named.items()), 12)
    notes.add(f"The expression files have {count(len(common), 'gene')} in common, of {sizes}.")
    return pd.DataFrame({name: found[common] for name, found in columns.items()})
