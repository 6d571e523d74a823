"""From a user's files to a `Cohort`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import pandas as pd

from survsel.checks.outcome import is_survival
from survsel.cohort import covariates as encoder
from survsel.cohort import outcomes, repeats, samples, studies
from survsel.cohort.batches import check_batches
from survsel.cohort.cohort import WITHIN_STUDY, Cohort, side_by_side
from survsel.cohort.covariates import Covariate
from survsel.cohort.expression import Options, signature_genes, training_genes
from survsel.cohort.gene_lists import read_gene_list
from survsel.cohort.inputs import read_inputs
from survsel.cohort.missing_codes import blank_codes, missing_codes
from survsel.cohort.notes import Notes
from survsel.cohort.pooling import Sources
from survsel.cohort.times import unit_of
from survsel.errors import RefusalError
from survsel.tables.cells import Names, find_column, find_columns, listed
from survsel.tables.sheets import Source
from survsel.wording import some


def read_cohort(
    expression: Sources,
    *clinical: Source,
    time: Names = None,
    event: str | None = None,
    response: str | None = None,
    start: str | None = None,
    entry: str | None = None,
    strata: Names = None,
    study: str | None = None,
    time_unit: str | None = None,
    event_value: object = None,
    censored: object = None,
    competing: object = None,
    missing: object = None,
    id: str | None = None,
    covariates: Names = None,
    categorical: Names = None,
    numeric: Names = None,
    reference: samples.Where = None,
    where: samples.Where = None,
    exclude: Names = None,
    log2: bool | None = None,
    as_given: bool = False,
    gene_map: Source | None = None,
    gene_map_column: str | None = None,
    genes_in: Source | list[Source] | None = None,
    gene_list: Source | Collection[str] | None = None,
    gene_set: Names = None,
    allow_similar: bool = False,
    allow_batch: bool = False,
    genes: Sequence[str] | None = None,
    spare_genes: Sequence[str] = (),
    encoding: Sequence[Covariate] = (),
    reading: Mapping[str, Any] | None = None,
) -> Cohort:
    """Read an expression matrix and its clinical tables, joined by id.

    Whatever is left out or recoded gets a line in ``notes``. Whatever could give a wrong result is a
    `RefusalError` that says how to go on.

    Parameters
    ----------
    expression : path or DataFrame, or a list or dict of them
        Genes in rows or in columns: delimited text (gzipped or not), a workbook, Parquet, a GEO series
        matrix, or a file of R, SPSS, Stata or SAS. Several are studies, joined on their common genes.
    *clinical : paths or DataFrames
        Tables with a row per sample or patient. There need be none if `expression` has their columns too.
    time, event : str
        The columns of a survival outcome. `time` may be two: the first for those with the event, and the
        second for the others.
    response : str
        The column of a binary outcome, instead.
    start : str, optional
        The column of the dates at which follow-up began, if `time` holds dates.
    entry : str, optional
        The column of the times at which patients came under observation, on the clock of `time`.
    strata : str or list of str, optional
        The columns whose groups each have a baseline hazard of their own.
    study : str, optional
        The column of pooled studies. Genes are z-scored within each, and each is a stratum.
    time_unit : str, optional
        Such as ``"months"``, for reports. By default, what the time column's name or cells state.
    event_value, censored : optional
        The value, or a list of those, that means an event (class 1), and that means none (class 0).
        They are needed where the coding is not plain, or has more than two values.
    competing : optional
        The value, or a list of those, that means a competing event.
    missing : optional
        The codes for "unknown", such as ``[999, -99]``; or ``"none"`` if such numbers are real values.
    id : str, optional
        The clinical column of sample ids. By default, the one that overlaps the expression ids.
    covariates : list of str
        Clinical columns to put before the genes. One with 3 to 6 distinct whole numbers is categorical.
    categorical, numeric : lists of str
        Covariates whose numbers are codes, and those whose numbers are quantities, however many they are.
    reference : dict or list of ``"COLUMN=LEVEL"``
        The level of a covariate that the others are compared with. By default, the commonest.
    where : dict or list of ``"COLUMN=VALUE"``
        Keep only the samples with these values. A column may be given several.
    exclude : list of str
        Sample or patient ids to leave out.
    log2 : bool, optional
        Whether to take logs. By default they are taken of values that look unlogged. Counts are corrected
        for sequencing depth as well.
    as_given : bool
        Neither correct for depth nor take logs. With ``log2=True``, take only log2(x + 1).
    gene_map : path, optional
        A table of probe ids and gene symbols. A gene with several probes is their mean.
    gene_map_column : str, optional
        Its column of symbols, where that is unclear.
    genes_in : path or list of paths, optional
        Keep only the genes that these other expression files also measure.
    gene_list : path or list of str, optional
        Keep only these genes: a file that lists them, or a ``.gmt`` file. Counts are corrected first.
    gene_set : str or list of str, optional
        Which sets of a ``.gmt`` file, if it has several.
    allow_similar : bool
        Warn of samples that seem to be one patient's, instead of refusing them.
    allow_batch : bool
        Likewise for a column that shifts most genes and goes with the outcome.
    genes, spare_genes, encoding, reading : optional
        For a second cohort: these genes, those of the spare ones that it has, the first cohort's covariates
        by its ``encoding``, and its normalisation by its ``reading``. Any other `covariates` follow them.

    Returns
    -------
    Cohort
    """
    roles = Roles(time, event, start, entry, response, strata, study)
    roles.check(competing)
    notes, allowed, codes = Notes(), samples.conditions(where), missing_codes(missing)
    references, listed_genes = (
        samples.conditions(reference, "--reference"),
        read_gene_list(gene_list, gene_set),
    )
    wanted = [name for names in (*roles, covariates, categorical, numeric) for name in listed(names)]
    inputs = read_inputs(
        expression,
        clinical,
        notes,
        id=id,
        where=allowed,
        gene_map=gene_map,
        gene_map_column=gene_map_column,
        columns=[*wanted, *encoder.names_in(encoding), *allowed],
    )
    table = samples.primary_tumours(samples.choose(inputs.joined, allowed, listed(exclude), notes), notes)

    if entry is None and reading and reading.get("entry") and response is None:
        roles = roles._replace(entry=studies.carried_over("entry", reading, table))
        if roles.entry is None:
            notes.warn("Training had entry times. If these patients entered late too, add --entry (entry=).")
    times, outcome = roles.outcome_columns(table)
    grouping = studies.Grouping.find(table, study, strata, inputs.is_pooled, reading)
    as_codes, as_numbers = find_columns(categorical, table.columns), find_columns(numeric, table.columns)
    known = encoder.trained_columns(encoding, table)
    chosen = list(dict.fromkeys(known + find_columns(covariates, table.columns) + as_codes + as_numbers))
    references = {find_column(name, table.columns): levels for name, levels in references.items()}
    in_use = [*times, *outcome.values(), *grouping.columns, *chosen]
    if len(set(in_use)) < len(in_use) or set(as_codes) & set(as_numbers):
        raise RefusalError(f"A column is used twice among {some(in_use, 20)}. Give each one role.")
    inputs.refuse_conflicts(table.index, in_use)
    labelled = {outcome.get("event"), outcome.get("response"), *grouping.columns, *as_codes}
    labelled |= set(encoder.categorical_in(encoding, table))
    table = blank_codes(table, in_use, [name for name in in_use if name not in labelled], codes, notes)

    unseen = encoder.unseen_levels(table, encoding)
    for sample, reason in unseen.items():
        notes.warn(f"Left out {sample}, whose {reason}.")
    notes.count_excluded(len(unseen), "with a covariate level that training never saw")
    table = outcomes.having(table.drop(index=list(unseen)), grouping.columns, notes)
    coding = outcomes.Coding(event_value, censored, codes, competing)
    table, y = outcomes.read_outcome(table, times, outcome, coding, notes)
    samples.refuse_normal_tissue(table, in_use + find_columns(list(allowed), table.columns))
    repeats.refuse_named_repeats(table, inputs.joined.id_columns)
    groups = grouping.labels(table)
    y = studies.stratified(y, groups, notes, check_units=time_unit is None)

    learnt = encoder.learn_encoding(table, chosen[len(known) :], as_codes, as_numbers)
    learnt = encoder.with_references(learnt, references)
    encoder.note_numbered_levels(learnt, as_codes, notes)
    encoded = encoder.encode(table, [*encoding, *learnt], notes)
    studies.warn_of_unmeasured(table, chosen, groups, notes)
    if not known:
        encoder.refuse_collinear(encoded)
        studies.refuse_constant_within(encoded, y)
        encoder.flag_rare_levels(table, learnt, y["event"] if is_survival(y) else y == 1, notes)

    options = Options(log2, as_given, codes, reading, listed_genes, grouping.batches(table, reading))
    if genes is None:
        others = [] if genes_in is None else genes_in if isinstance(genes_in, list | tuple) else [genes_in]
        reserved = [*times, *outcome.values(), *grouping.columns, *encoded]
        values = training_genes(inputs, table, y, reserved, others, options, notes)
        check_batches(table, y, values.profiles, encoded, in_use, allow_batch, notes)
    else:
        values = signature_genes(inputs, table.index, genes, spare_genes, options, notes)
    repeats.check_unnamed_repeats(table, y, values.profiles, in_use, allow_similar, notes)

    how: dict[str, Any] = {"time": times[0] if len(times) == 1 else times} if times else {}
    if times and (unit := unit_of(table, times, outcome.get("start"), time_unit)):
        how["time_unit"] = unit
    how |= outcome | coding.as_text() | asdict(values.normalisation) | grouping.as_text()
    gene_options = {"gene_map": gene_map, "genes_in": genes_in, "gene_list": gene_list}
    how |= {
        name: True for name, given in gene_options.items() if given is not None
    }  # for the report's methods
    return Cohort(
        X=side_by_side(encoded, values.matrix, values.genes, within_study=options.batch is not None),
        y=y,
        covariates=list(encoded),
        genes=values.genes,
        clinical=table,
        notes=notes.lines,
        warnings=notes.warnings,
        encoding=[*encoding, *learnt],
        reading=how | ({} if options.batch is None else {WITHIN_STUDY: True}),
        exclusions=notes.exclusions,
        groups=groups,
        missing=codes,
    )


class Roles(NamedTuple):
    """The columns that the user named for the outcome and the design."""

    time: Names
    event: str | None
    start: str | None
    entry: str | None
    response: str | None
    strata: Names
    study: str | None

    def check(self, competing: object) -> None:
        """Refuse any that do not go together."""
        given = {role for role, name in self._asdict().items() if name is not None} - {"study"}
        designs = given & {"entry", "strata"} | (set() if competing is None else {"competing"})
        if given - designs not in ({"time", "event"}, {"time", "event", "start"}, {"response"}):
            raise RefusalError(
                "Name the outcome: --time and --event (time=, event=), or else --response (response=)."
            )
        if self.response is not None and designs:
            raise RefusalError(
                f"{some(f'--{role} ({role}=)' for role in sorted(designs))} is for a survival outcome. For a "
                "response, name groups of patients in --covariates (covariates=) or --study (study=)."
            )

    def outcome_columns(self, table: pd.DataFrame) -> tuple[list[str], dict[str, str]]:
        """The one or two columns of time, and the outcome's others by their roles."""
        times = find_columns(self.time, table.columns)
        if len(times) > 2:
            raise RefusalError(f"--time (time=) takes one column or two, not {some(times)}.")
        named = {role: getattr(self, role) for role in ("event", "start", "entry", "response")}
        return times, {
            role: find_column(str(name), table.columns) for role, name in named.items() if name is not None
        }
