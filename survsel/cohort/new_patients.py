"""Patients to predict for, who have no outcome."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from survsel.cohort import covariates as encoder
from survsel.cohort import samples
from survsel.cohort.cohort import UNSCORABLE, Cohort, side_by_side
from survsel.cohort.covariates import Covariate
from survsel.cohort.expression import Options, signature_genes
from survsel.cohort.inputs import read_inputs
from survsel.cohort.missing_codes import blank_codes, missing_codes
from survsel.cohort.notes import Notes
from survsel.cohort.pooling import Sources
from survsel.cohort.studies import Grouping
from survsel.tables.cells import Names, find_columns, listed
from survsel.tables.sheets import Source


def read_patients(
    expression: Sources,
    *clinical: Source,
    genes: Sequence[str],
    spare_genes: Sequence[str] = (),
    encoding: Sequence[Covariate] = (),
    reading: Mapping[str, Any] | None = None,
    strata: Names = None,
    study: str | None = None,
    id: str | None = None,
    where: samples.Where = None,
    exclude: Names = None,
    missing: object = None,
    log2: bool | None = None,
    as_given: bool = False,
    gene_map: Source | None = None,
    gene_map_column: str | None = None,
) -> Cohort:
    """Read new patients to predict for. They need no outcome, and a patient may have several samples.

    Parameters
    ----------
    genes : list of str
        The genes to read, in this order. Without a clinical file, they show which side holds the samples.
    encoding : list of dict
        The training cohort's ``encoding``. Its columns must be in a clinical file, or beside the genes.
    reading : dict
        The training cohort's ``reading``, so that these patients are normalised as it was.
    strata, study : str, optional
        As in `read_cohort`. If training pooled studies, these patients are by default one further study.
    expression, *clinical, spare_genes, id, where, exclude, missing, log2, as_given, gene_map, gene_map_column
        As in `read_cohort`.

    Returns
    -------
    Cohort, with an empty ``y``
    """
    allowed = samples.conditions(where)
    needed = [*encoder.names_in(encoding), *allowed, *listed(strata), *listed(study)]
    notes, codes = Notes(), missing_codes(missing)
    inputs = read_inputs(
        expression,
        clinical,
        notes,
        id=id,
        where=allowed,
        gene_map=gene_map,
        gene_map_column=gene_map_column,
        columns=needed,
        known_genes=[*genes, *spare_genes],
    )
    table = samples.choose(inputs.joined, allowed, listed(exclude), notes)
    grouping = Grouping.find(table, study, strata, inputs.is_pooled, reading)
    known = encoder.trained_columns(encoding, table)
    inputs.refuse_conflicts(table.index, find_columns([*needed, *grouping.columns], table.columns))
    quantities = [name for name in known if name not in encoder.categorical_in(encoding, table)]
    table = blank_codes(table, known + grouping.columns, quantities, codes, notes)

    unseen = encoder.unseen_levels(table, encoding)
    for sample, reason in unseen.items():
        notes.warn(f"{sample} cannot be scored: {reason}.")
    encoded = encoder.encode(table, encoding, notes)
    options = Options(
        log2, as_given, codes, reading, batch=grouping.batches(table, reading) if len(genes) else None
    )
    values = signature_genes(inputs, table.index, genes, spare_genes, options, notes)
    X = side_by_side(encoded, values.matrix, values.genes, within_study=options.batch is not None)
    if unseen:
        X.attrs[UNSCORABLE] = unseen
    return Cohort(
        X,
        np.empty(0),
        list(encoded),
        values.genes,
        table,
        notes.lines,
        notes.warnings,
        list(encoding),
        groups=grouping.labels(table),
    )
