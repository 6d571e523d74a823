"""The command line. Each command imports what it needs, so that ``--help`` answers at once."""

import inspect
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

import survsel as ss
from survsel.cli import options as o
from survsel.cli.command import Command, say, tell
from survsel.errors import RefusalError

app = Typer(
    help="Select genes for a survival or binary outcome, and validate them honestly.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command(cls=Command)
def select(
    context: Context,
    expression: o.Expression,
    output: o.Folder,
    clinical: o.Clinical = None,
    time: o.Time = None,
    event: o.Event = None,
    response: o.Response = None,
    start: o.Start = None,
    event_value: o.EventValue = None,
    censored: o.Censored = None,
    id: o.Id = None,
    covariates: o.Covariates = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    where: o.Where = None,
    exclude: o.Exclude = None,
    missing: o.Missing = None,
    log2: o.Log2 = None,
    as_given: o.AsGiven = False,
    gene_map: o.GeneMap = None,
    gene_map_column: o.GeneMapColumn = None,
    genes_in: o.GenesIn = None,
    allow_similar: o.AllowSimilar = False,
    methods: Annotated[
        list[str] | None, o.text("The methods to compare. By default, the panel and the Lasso.", "A,B")
    ] = None,
    max_genes: Annotated[
        str, Option(help="The panel's size, or all for the dense model.", metavar="N")
    ] = "20",
    repeats: Annotated[int, Option(help="Repeats of 5-fold cross-validation.", metavar="N", min=1)] = 10,
    horizon: o.Horizon = None,
    seed: o.Seed = 0,
    jobs: Annotated[int, Option(help="The most workers to use; -1 is one a core.", metavar="N", min=-1)] = -1,
    overwrite: o.Overwrite = False,
) -> None:
    """Select genes, validate them and write a report.

    The methods for survival are cox-panel, cox-PENALTY, additive-PENALTY, coxboost, marsa, single-gene and
    fdr. For a response they are logistic-panel and logistic-PENALTY. PENALTY is lasso, enet, ridge, scad,
    mcp, sica or mub (not for additive).
    """
    from survsel.analysis.selection import check_methods
    from survsel.output import check_free
    from survsel.report.folder import SELECT

    clinical = clinical or []
    check_free(output, SELECT.files, overwrite, [expression, *clinical, gene_map, *(genes_in or ())])
    size = _panel_size(max_genes)
    names = check_methods(_joined(methods), response is None, size)
    tell("Reading the files.")
    cohort = ss.read_cohort(expression, *clinical, **_reading_options(context))
    _tell_notes(cohort)
    tell(f"Selecting genes with {', '.join(names)}, then again in each of {5 * repeats} resamples.")
    result = ss.select(
        cohort,
        _joined(methods),
        max_genes=size,
        repeats=repeats,
        horizon=horizon,
        random_state=seed,
        n_jobs=jobs or 1,
    )
    _deliver(result, output, overwrite)


@app.command(cls=Command)
def predict(
    context: Context,
    signature: o.SignatureFile,
    expression: o.Expression,
    output: Annotated[Path, Option("--output", "-o", help="The CSV file to write.", metavar="FILE")],
    clinical: o.Clinical = None,
    times: Annotated[
        list[str] | None, o.text("Times for the chance of survival, in the training unit.", "12,60")
    ] = None,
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
    model, at = ss.load_signature(signature), _numbers(_joined(times))
    patients = model.read_patients(expression, *clinical, **_reading_options(context))
    _tell_notes(patients)
    table = model.predict(patients, at, rescale=rescale, trust_scale=trust_scale)
    write_file(output, csv_text(table.rename_axis("sample").reset_index()), overwrite)
    say(f"Wrote the predictions for {count(len(table), 'sample')} to {output}.")


@app.command(cls=Command)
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
    event_value: o.EventValue = None,
    censored: o.Censored = None,
    id: o.Id = None,
    covariates: o.Covariates = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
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
    horizon: o.Horizon = None,
    seed: o.Seed = 0,
    overwrite: o.Overwrite = False,
) -> None:
    """Test a signature on a second cohort and write a report.

    The outcome's columns default to those of training. --covariates adds to the signature's own.
    """
    from survsel.output import check_free
    from survsel.report.folder import EVALUATE

    clinical = clinical or []
    check_free(output, EVALUATE.files, overwrite, [signature, expression, *clinical, gene_map])
    model = ss.load_signature(signature)
    cohort = model.read_cohort(expression, *clinical, **_reading_options(context))
    _tell_notes(cohort)
    result = ss.evaluate(
        model, cohort, rescale=rescale, trust_scale=trust_scale, time_factor=time_factor,
        keep_shared=keep_shared, horizon=horizon, random_state=seed,
    )  # fmt: skip
    _deliver(result, output, overwrite)


@app.command(cls=Command)
def data(
    files: Annotated[list[Path] | None, o.file("Series matrices downloaded by hand.", "FILE")] = None,
    cohort: Annotated[
        list[str] | None, o.text("opl, breast or maqc. By default, the first two.", "NAME")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="By default $SURVSEL_COHORTS, or data/cohorts.", metavar="DIR"),
    ] = None,
    base_url: Annotated[str | None, o.text("A mirror of GEO's series folder.", "URL")] = None,
    check_counts: Annotated[bool, Option(help="Refuse files with unexpected numbers of patients.")] = True,
) -> None:
    """Download the papers' cohorts from GEO."""
    from survsel.papers.download import GEO_URL, download_cohorts

    address = GEO_URL if base_url is None else base_url
    download_cohorts(
        output, cohorts=cohort or (), files=files or (), base_url=address, check_counts=check_counts, say=say
    )


@app.command(cls=Command)
def book(
    folder: Annotated[Path, Argument(help="The folder for the book.", metavar="DIR")],
    overwrite: Annotated[bool, o.flag("--overwrite", "Replace files that differ from the book's.")] = False,
) -> None:
    """Write out the book's sources and render them."""
    from survsel.papers.book import make_book

    say(make_book(folder, overwrite=overwrite))


def main() -> None:
    """Run the command line."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # clean up, as on Ctrl-C
    app(prog_name="survsel")


def _reading_options(context: Context) -> dict[str, Any]:
    """The options that were given and that `read_cohort` has a parameter for, under the same names."""
    known = inspect.signature(ss.read_cohort).parameters.keys() - {"expression", "clinical"}
    given = {
        name: value for name, value in context.params.items() if name in known and value not in (None, ())
    }
    lists = {"covariates", "categorical", "numeric", "exclude"}
    return {name: _joined(value) if name in lists else value for name, value in given.items()}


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


def _panel_size(text: str) -> int | None:
    if text.lower() == "all":
        return None
    if not text.isdecimal() or int(text) < 1:
        raise RefusalError(f"--max-genes takes a whole number of at least 1, or all, not {text!r}.")
    return int(text)


def _joined(values: list[str] | None) -> str | None:
    """A repeated option adds to its list."""
    return ",".join(values) if values else None


def _numbers(times: str | None) -> list[float] | None:
    try:
        return None if times is None else [float(time) for time in times.split(",")]
    except ValueError:
        raise RefusalError(
            f"--times takes numbers with commas between, such as 12,60, not {times!r}."
        ) from None
