"""The commands that work on a user's cohort: select, predict and evaluate."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

import survsel as ss
from survsel.cli import options as o
from survsel.cli.command import say, tell
from survsel.cli.values import joined, numbers, panel_size, reading_options, signature_in
from survsel.errors import RefusalError


def select(
    context: Context,
    expression: Annotated[Path | None, o.file(o.EXPRESSION, "EXPRESSION")] = None,
    clinical: o.Clinical = None,
    output: Annotated[Path | None, Option("--output", "-o", help=o.FOLDER, metavar="DIR")] = None,
    example: Annotated[bool, o.flag("--example", "Run on a small synthetic cohort, with no files.")] = False,
    time: o.Time = None,
    event: o.Event = None,
    response: o.Response = None,
    start: o.Start = None,
    time_unit: o.TimeUnit = None,
    event_value: o.EventValue = None,
    censored: o.Censored = None,
    competing: o.Competing = None,
    entry: o.Entry = None,
    strata: o.Strata = None,
    study: o.Study = None,
    pool: o.Pool = None,
    id: o.Id = None,
    covariates: o.Covariates = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    reference: o.Reference = None,
    where: o.Where = None,
    exclude: o.Exclude = None,
    missing: o.Missing = None,
    log2: o.Log2 = None,
    as_given: o.AsGiven = False,
    gene_map: o.GeneMap = None,
    gene_map_column: o.GeneMapColumn = None,
    genes_in: o.GenesIn = None,
    gene_list: o.GeneList = None,
    gene_set: o.GeneSet = None,
    allow_similar: o.AllowSimilar = False,
    allow_batch: o.AllowBatch = False,
    methods: Annotated[
        list[str] | None, o.text("The methods to compare. By default, the panel and the Lasso.", "A,B")
    ] = None,
    max_genes: Annotated[
        str, Option(help="The panel's size, or all for the dense model.", metavar="N")
    ] = "20",
    penalty_factors: o.PenaltyFactors = None,
    repeats: Annotated[int, Option(help="Repeats of 5-fold cross-validation.", metavar="N", min=1)] = 10,
    times: o.Times = None,
    horizon: o.Horizon = None,
    by: o.By = None,
    seed: o.Seed = 0,
    jobs: Annotated[int, Option(help="The most workers to use; -1 is one a core.", metavar="N", min=-1)] = -1,
    overwrite: o.Overwrite = False,
) -> None:
    """Select genes, validate them and write a report.

    The methods for survival are cox-panel, cox-PENALTY, additive-PENALTY, coxboost, marsa, single-gene and
    fdr. For a response they are logistic-panel and logistic-PENALTY. PENALTY is lasso, enet, ridge, scad,
    mcp, sica or mub (not for additive).
    """
    from survsel.analysis.models import check_methods
    from survsel.cli import synthetic
    from survsel.output import check_free
    from survsel.report.folder import SELECT

    if example == (expression is not None):
        raise RefusalError("Give an expression file and its clinical tables, or else --example.")
    if example and pool:
        raise RefusalError("--pool adds to an expression file, and --example takes none.")
    if output is None and not example:
        raise RefusalError("Name a folder for the results with -o.")
    output, clinical = output or synthetic.FOLDER, clinical or []
    inputs = [expression, *clinical, gene_map, gene_list, penalty_factors, *(genes_in or ()), *(pool or ())]
    check_free(output, SELECT.files, overwrite, inputs)
    size, at = panel_size(max_genes), numbers(joined(times))
    names = check_methods(joined(methods), response is None, size)
    if expression is None:
        cohort = synthetic.read_first(output, overwrite, reading_options(context))
    else:
        tell("Reading the files.")
        cohort = ss.read_cohort([expression, *(pool or ())], *clinical, **reading_options(context))
    _tell_notes(cohort)
    again = "without each study" if cohort.is_pooled else f"in each of {5 * repeats} resamples"
    tell(f"Selecting genes with {', '.join(names)}, then again {again}.")
    result = ss.select(
        cohort, joined(methods), max_genes=size, repeats=repeats, horizon=horizon, times=at, by=joined(by),
        penalty_factor=penalty_factors, random_state=seed, n_jobs=jobs or 1,
    )  # fmt: skip
    _deliver(result, output, overwrite)
    if example:
        say(synthetic.write_files(output, result.best))


def predict(
    context: Context,
    signature: o.SignatureFile,
    expression: o.Expression,
    output: Annotated[Path, Option("--output", "-o", help="The CSV file to write.", metavar="FILE")],
    clinical: o.Clinical = None,
    times: Annotated[
        list[str] | None, o.text("Times for the chance of survival, in the training unit.", "12,60")
    ] = None,
    strata: o.Strata = None,
    study: o.Study = None,
    id: o.Id = None,
    where: o.Where = None,
    exclude: o.Exclude = None,
    missing: o.Missing = None,
    log2: o.Log2 = None,
    as_given: o.AsGiven = False,
    gene_map: o.GeneMap = None,
    gene_map_column: o.GeneMapColumn = None,
    rescale: o.Rescale = False,
    trust_scale: o.TrustScale = False,
    overwrite: o.Overwrite = False,
) -> None:
    """Score new patients with a signature."""
    from survsel.output import check_free, csv_text, write_file
    from survsel.wording import count

    clinical = clinical or []
    check_free(output.parent, [output.name], overwrite, [signature, expression, *clinical, gene_map])
    model, at = signature_in(signature), numbers(joined(times))
    patients = model.read_patients(expression, *clinical, **reading_options(context))
    _tell_notes(patients)
    table = model.predict(patients, at, rescale=rescale, trust_scale=trust_scale)
    write_file(output, csv_text(table.rename_axis("sample").reset_index()), overwrite)
    say(f"Wrote the predictions for {count(len(table), 'sample')} to {output}.")


def evaluate(
    context: Context,
    signature: o.SignatureFile,
    expression: o.Expression,
    output: o.Folder,
    clinical: o.Clinical = None,
    time: o.Time = None,
    event: o.Event = None,
    response: o.Response = None,
    start: o.Start = None,
    time_unit: o.TimeUnit = None,
    event_value: o.EventValue = None,
    censored: o.Censored = None,
    competing: o.Competing = None,
    entry: o.Entry = None,
    strata: o.Strata = None,
    study: o.Study = None,
    pool: o.Pool = None,
    id: o.Id = None,
    covariates: o.Covariates = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    reference: o.Reference = None,
    where: o.Where = None,
    exclude: o.Exclude = None,
    missing: o.Missing = None,
    log2: o.Log2 = None,
    as_given: o.AsGiven = False,
    gene_map: o.GeneMap = None,
    gene_map_column: o.GeneMapColumn = None,
    allow_similar: o.AllowSimilar = False,
    rescale: o.Rescale = False,
    trust_scale: o.TrustScale = False,
    time_factor: Annotated[
        float | None, o.text("Multiply times by this to get the training unit.", "F")
    ] = None,
    keep_shared: Annotated[
        bool, o.flag("--keep-shared", "Keep patients whose ids training had too.")
    ] = False,
    times: o.Times = None,
    horizon: o.Horizon = None,
    by: o.By = None,
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
) -> None:
    """Test a signature on a second cohort and write a report.

    The outcome's columns default to those of training. --covariates adds to the signature's own.
    SIGNATURE may also be a published table of genes and coefficients; then name the outcome.
    """
    from survsel.output import check_free
    from survsel.report.folder import EVALUATE

    clinical = clinical or []
    check_free(output, EVALUATE.files, overwrite, [signature, expression, *clinical, gene_map, *(pool or ())])
    model = signature_in(signature)
    cohort = model.read_cohort([expression, *(pool or ())], *clinical, **reading_options(context))
    _tell_notes(cohort)
    result = ss.evaluate(
        model, cohort, rescale=rescale, trust_scale=trust_scale, time_factor=time_factor,
        keep_shared=keep_shared, horizon=horizon, times=numbers(joined(times)), by=joined(by),
        random_state=seed,
    )  # fmt: skip
    _deliver(result, output, overwrite)


def _deliver(result: ss.Selection | ss.Evaluation, folder: Path, overwrite: bool) -> None:
    """Write first, so that no trouble with the terminal can cost the results."""
    try:
        whereabouts = result.write(folder, overwrite=overwrite)
    finally:
        say(result)
    say(whereabouts)


def _tell_notes(cohort: ss.Cohort) -> None:
    for line in cohort.notes:
        tell(f"Warning: {line}" if line in cohort.warnings else f"  {line}")
