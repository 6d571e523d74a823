"""From a user's files to a `Cohort`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survsel.checks.outcome import is_survival
from survsel.cohort import outcomes, samples, values
from survsel.cohort.cohort import Cohort, side_by_side
from survsel.cohort.covariates import Covariate, encode, flag_rare_levels, learn_encoding, refuse_collinear
from survsel.cohort.genes import also_measured
from survsel.cohort.reader import Reader
from survsel.errors import RefusalError
from survsel.tables.cells import Names, as_list, find_column, listed
from survsel.tables.sheets import Source
from survsel.wording import some


def read_cohort(
    expression: Source,
    *clinical: Source,
    time: str | None = None,
    event: str | None = None,
    response: str | None = None,
    event_value: object = None,
    id: str | None = None,
    covariates: Names = None,
    categorical: Names = None,
    where: samples.Where = None,
    exclude: Names = None,
    log2: bool = False,
    gene_map: Source | None = None,
    genes_in: Source | None = None,
    allow_similar: bool = False,
    genes: Sequence[str] | None = None,
    spare_genes: Sequence[str] = (),
    encoding: Sequence[Covariate] = (),
) -> Cohort:
    """Read an expression matrix and its clinical tables, joined by id.

    Whatever is left out or recoded gets a line in ``notes``. Whatever could give a wrong result is a
    ``ValueError`` that says how to go on.

    Parameters
    ----------
    expression : path or DataFrame
        Genes in rows or in columns: delimited text (gzipped or not), .xlsx, Parquet or a GEO series matrix.
    *clinical : paths or DataFrames
        One or more tables with a row per sample or patient.
    time, event : str
        The columns of a survival outcome.
    response : str
        The column of a binary outcome, instead.
    event_value : optional
        The value, or a list of those, that means an event or class 1, where the coding is not plain.
    id : str, optional
        The clinical column of sample ids. By default, the one that overlaps the expression ids.
    covariates, categorical : lists of str
        Clinical columns to put before the genes, and those whose numbers are codes.
    where : dict or list of ``"COLUMN=VALUE"``
        Keep only the samples with these values. A column may be given several.
    exclude : list of str
        Sample or patient ids to leave out.
    log2 : bool
        Take log2(x + 1) of counts or linear intensities.
    gene_map : path, optional
        A table of probe ids and gene symbols. A gene with several probes is their mean.
    genes_in : path, optional
        Keep only the genes that this other expression file also measures.
    allow_similar : bool
        Warn of near-identical profiles instead of refusing them.
    genes, spare_genes, encoding : optional
        For a second cohort: these genes, those of the spare ones that it has, and the first cohort's
        covariates by its ``encoding``. Any other `covariates` follow them.

    Returns
    -------
    Cohort
    """
    outcome = [name for name in (time, event, response) if name is not None]
    if len(outcome) != (2 if response is None else 1):
        raise RefusalError(
            "Name the outcome: --time and --event (time=, event=), or else --response (response=)."
        )
    if not clinical:
        raise RefusalError("Give the clinical file, which holds the outcome, after the expression file.")
    allowed = samples.conditions(where)
    reader = Reader(
        expression, clinical, id=id, where=allowed, exclude=exclude, log2=log2, gene_map=gene_map,
        genes=genes, spare_genes=spare_genes,
    )  # fmt: skip
    notes, table = reader.notes, samples.primary_tumours(reader.clinical, reader.notes)
    outcome = [find_column(name, table.columns) for name in outcome]
    coded = _columns(categorical, table)
    known = _columns([covariate["name"] for covariate in encoding], table)
    chosen = list(dict.fromkeys(known + _columns(covariates, table) + coded))
    if len(set(outcome + chosen)) < len(outcome + chosen):
        raise RefusalError(f"A column is used twice among {some(outcome + chosen, 20)}. Give each one role.")
    reader.refuse_conflicts(table.index, outcome + chosen)

    if response is None:
        table = table.loc[outcomes.with_survival(table[outcome[0]], table[outcome[1]], event_value, notes)]
        y = outcomes.read_survival(table[outcome[0]], table[outcome[1]], event_value, notes)
    else:
        table = table.loc[outcomes.known(table[outcome[0]], notes).index]
        y = outcomes.read_response(table[outcome[0]], event_value, notes)
    samples.refuse_repeats(table, reader.joined.id_columns, outcome + chosen + _columns(list(allowed), table))

    encoding = [*encoding, *learn_encoding(table, chosen[len(known) :], coded)]
    encoded = encode(table, encoding, notes)
    if not known:
        refuse_collinear(encoded)
        flag_rare_levels(table, encoding, y["event"] if is_survival(y) else y == 1, notes)

    samples.check_similar(reader.profiles(table.index), table.index, allow_similar, notes)
    kept = reader.genes(table, [*outcome, *encoded])
    if genes_in is not None:
        kept = also_measured(kept, genes_in, reader.gene_map, notes)
    matrix, names = reader.matrix(table.index, kept)
    if len(perfect := values.separating(matrix, y)):
        notes.warn(
            f"The outcome is separated perfectly by {some(names[at] for at in perfect)}. "
            "Check that this is not the outcome under another name."
        )
    roles = ["time", "event"] if response is None else ["response"]
    events = None if event_value is None else sorted(map(str, as_list(event_value)))
    reading = dict(zip(roles, outcome, strict=True)) | {"event_value": events, "log2": bool(log2)}
    reader.note_kept(len(table), names)
    X = side_by_side(encoded, matrix, names)
    return Cohort(X, y, list(encoded), names, table, notes.lines, notes.warnings, encoding, reading)


def read_patients(
    expression: Source,
    *clinical: Source,
    genes: Sequence[str],
    spare_genes: Sequence[str] = (),
    encoding: Sequence[Covariate] = (),
    id: str | None = None,
    where: samples.Where = None,
    exclude: Names = None,
    log2: bool = False,
    gene_map: Source | None = None,
) -> Cohort:
    """Read new patients to predict for. They need no outcome, and a patient may have several samples.

    Parameters
    ----------
    genes : list of str
        The genes to read, in this order. Without a clinical file, they show which side holds the samples.
    encoding : list of dict
        The training cohort's ``encoding``. If it is not empty, a clinical file is needed.
    expression, *clinical, spare_genes, id, where, exclude, log2, gene_map
        As in `read_cohort`.

    Returns
    -------
    Cohort, with an empty ``y``
    """
    allowed = samples.conditions(where)
    needed = [covariate["name"] for covariate in encoding] + list(allowed)
    if needed and not clinical:
        raise RefusalError(
            f"The clinical columns {some(needed)} are needed. Give a clinical file that has them."
        )
    reader = Reader(
        expression, clinical, id=id, where=allowed, exclude=exclude, log2=log2, gene_map=gene_map,
        genes=genes, spare_genes=spare_genes,
    )  # fmt: skip
    notes, table = reader.notes, reader.clinical
    reader.refuse_conflicts(table.index, _columns(needed, table))
    encoded = encode(table, encoding, notes)
    reader.profiles(table.index)  # for its line on the scale
    matrix, names = reader.matrix(table.index, reader.genes(table))
    reader.note_kept(len(table), names)
    X = side_by_side(encoded, matrix, names)
    return Cohort(X, np.empty(0), list(encoded), names, table, notes.lines, notes.warnings, list(encoding))


def _columns(names: Names, table: pd.DataFrame) -> list[str]:
    whole = isinstance(names, str) and names in table  # a name may hold a comma
    return list(
        dict.fromkeys(find_column(name, table.columns) for name in listed([names] if whole else names))
    )
