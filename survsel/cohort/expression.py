"""From the expression file's values to the genes that a model sees."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from survsel.cohort import matrix as matrices
from survsel.cohort.gene_lists import GeneList, listed_genes
from survsel.cohort.genes import TOTAL, Genes, also_measured, name_genes_by_place, wanted_genes
from survsel.cohort.inputs import Inputs
from survsel.cohort.missing_codes import blank_expression_codes
from survsel.cohort.names import match_names
from survsel.cohort.normalisation import Normalisation, choose_normalisation, looks_unlogged, normalise
from survsel.cohort.notes import Notes
from survsel.cohort.strays import find_strays
from survsel.cohort.studies import comparable_profiles, rows_by_study, z_score_within
from survsel.errors import RefusalError
from survsel.tables.sheets import Source
from survsel.wording import count


@dataclass(frozen=True)
class Options:
    """The options of `read_cohort` that bear on the values."""

    log2: bool | None
    as_given: bool
    missing: Sequence[str]
    reading: Mapping[str, Any] | None
    gene_list: GeneList | None = None
    batch: pd.Series | None = None  # of each sample, if genes are to be z-scored within studies


class Values(NamedTuple):
    """A matrix of shape (samples, genes). `profiles` has some of the file's genes, to compare samples by."""

    matrix: np.ndarray
    genes: list[str]
    normalisation: Normalisation
    profiles: np.ndarray


def training_genes(
    inputs: Inputs,
    clinical: pd.DataFrame,
    y: np.ndarray,
    in_use: Collection[str],
    genes_in: Sequence[Source],
    options: Options,
    notes: Notes,
) -> Values:
    """Every gene to select among, and nothing that is not a gene."""
    genes = inputs.genes(notes)
    totals = list(filter(TOTAL.fullmatch, genes))
    notes.left_out(totals, "feature", "that look like totals")
    genes = _without(genes, totals)
    for other in genes_in:
        genes = also_measured(genes, other, inputs.gene_map, notes)

    matrix, probes = inputs.take(clinical.index, genes), matrices.probe_names(genes)
    if strays := find_strays(matrix, probes, clinical, y, in_use, notes):
        genes, matrix = _without(genes, strays), matrix.compress(~pd.Index(probes).isin(strays), axis=1)
    if not genes:
        raise RefusalError("No gene is left. Check the expression file, --gene-map and --genes-in.")
    matrix, rule = _normalised(matrix, genes, clinical.index, options, notes)

    kept = matrices.measured_in_training(matrix, list(genes), clinical.index, notes)
    names = [name for name, keep in zip(genes, kept, strict=True) if keep]
    matrix = matrix if kept.all() else matrix.compress(kept, axis=1)
    profiles = _profiles(matrix, rule, options.batch)
    if options.gene_list:  # last, since sequencing depth and repeated patients show best in all the genes
        chosen = listed_genes(names, options.gene_list, notes)
        matrix, names = matrix.compress(pd.Index(names).isin(chosen), axis=1), chosen
    notes.add(f"Kept {count(len(matrix), 'sample')} and {count(len(names), 'gene')}.")
    return Values(_on_one_scale(matrix, options.batch, notes), names, rule, profiles)


def signature_genes(
    inputs: Inputs,
    samples: pd.Index,
    wanted: Sequence[str],
    spare: Sequence[str],
    options: Options,
    notes: Notes,
) -> Values:
    """The `wanted` genes in their order, then those of the `spare` ones that the file has."""
    aliases, reading = inputs.expression.aliases, options.reading or {}
    if reading.get("genes_named_by_place") and inputs.gene_map is None and not inputs.is_pooled:
        named = name_genes_by_place(aliases, notes)
    else:
        named = inputs.genes(notes)

    def present(names: Collection[str]) -> Genes:
        return {name: named[theirs] for name, theirs in match_names(names, named).items()}

    returned = wanted_genes(named, aliases, wanted, notes) | present(spare)
    # The others serve only to judge the scale, to measure the depth and to compare samples.
    spaced = list(named)[:: 1 + len(named) // matrices.SKETCH_GENES]
    others = [name for name in spaced if not TOTAL.fullmatch(name)]
    genes = returned | _without(present([*(reading.get("depth_genes") or ()), *others]), returned)
    matrix = inputs.take(samples, genes)
    unused = matrix[:, len(matrices.probe_names(returned)) :]
    unused[np.isinf(unused)] = np.nan
    matrix, rule = _normalised(matrix, genes, samples, options, notes)
    if rule.depth_genes is not None and options.reading is None:
        raise RefusalError(
            "Counts must be corrected for depth as the training cohort's were. Pass reading=cohort.reading, "
            "or read them with a signature's read_patients or read_cohort."
        )

    kept = matrices.measured_for_signature(matrix[:, : len(returned)], list(returned), wanted, notes)
    names = [name for name, keep in zip(returned, kept, strict=True) if keep]
    checks = f", and {len(names) - len(wanted)} more to check the scale" if len(names) > len(wanted) else ""
    notes.add(f"Kept {count(len(matrix), 'sample')} and {count(len(wanted), 'gene')}{checks}.")
    scored = _on_one_scale(matrix[:, np.flatnonzero(kept)], options.batch, notes)
    return Values(scored, names, rule, _profiles(matrix, rule, options.batch))


def _normalised(
    matrix: np.ndarray, genes: Genes, samples: pd.Index, options: Options, notes: Notes
) -> tuple[np.ndarray, Normalisation]:
    """From a column per probe to a column per gene. Probes are logged before they are averaged."""
    matrices.refuse_infinite(matrix, matrices.probe_names(genes), samples)
    blank_expression_codes(matrix, options.missing, notes)
    choose = partial(choose_normalisation, genes=genes, log2=options.log2, as_given=options.as_given)
    if options.batch is None:
        rule = choose(matrix, training=options.reading)
        normalise(matrix, genes, samples, rule, notes)
        return matrices.combine_probes(matrix, genes), rule

    # Studies may come in different forms, so each is judged on its own, and so will the next be.
    asked = options.reading if options.reading and options.reading.get("as_given") else None
    for name, rows in rows_by_study(options.batch):
        own, said = matrix[rows], Notes()
        rule = choose(own, training=asked)
        normalise(own, genes, samples[rows], rule, said)
        matrix[rows] = own
        notes.lines += [f"{name}: {line}" for line in said.lines]
    return matrices.combine_probes(matrix, genes), rule if rule.as_given else Normalisation()


def _on_one_scale(matrix: np.ndarray, batch: pd.Series | None, notes: Notes) -> np.ndarray:
    if batch is not None:
        z_score_within(matrix, batch)
        where = "each study" if batch.nunique() > 1 else "these samples, as one study"
        notes.add(f"Each gene was z-scored within {where}, without regard to the outcome.")
    return matrix


def _profiles(matrix: np.ndarray, rule: Normalisation, batch: pd.Series | None) -> np.ndarray:
    profiles = matrices.sketch(matrix)
    if rule.as_given and looks_unlogged(profiles):
        profiles = np.log2(np.maximum(profiles, 0) + 1)
    return profiles if batch is None else comparable_profiles(profiles, batch)


def _without(genes: Genes, names: Collection[str]) -> Genes:
    names = set(names)
    return {name: columns for name, columns in genes.items() if name not in names}
