"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def file(help: str, metavar: str) -> Any:
    return Argument(help=help, metavar=metavar, exists=True, dir_okay=False, show_default=False)


def text(help: str, metavar: str = "COL") -> Any:
    return Option(help=help, metavar=metavar, show_default=False)


def flag(name: str, help: str) -> Any:
    return Option(name, help=help)


def table(help: str) -> Any:
    return Option(help=help, metavar="FILE", exists=True, dir_okay=False)


EXPRESSION, FOLDER = "The expression matrix, with genes in rows or in columns.", "The folder for the results."
SignatureFile = Annotated[
    Path, file("A file that select wrote, or a table of genes and coefficients.", "SIGNATURE")
]
Expression = Annotated[Path, file(EXPRESSION, "EXPRESSION")]
Clinical = Annotated[
    list[Path] | None, file("Tables with a row per sample, unless EXPRESSION has their columns.", "CLINICAL")
]
Folder = Annotated[Path, Option("--output", "-o", help=FOLDER, metavar="DIR")]
Overwrite = Annotated[bool, flag("--overwrite", "Replace earlier results.")]
Seed = Annotated[int, Option(help="Seeds the resamples.", metavar="N", min=0, max=2**32 - 1)]

Time = Annotated[
    str | None, text("The column of follow-up time; or two, A,B: A for those with the event, else B.")
]
Event = Annotated[str | None, text("The column that says who had the event.")]
Response = Annotated[str | None, text("The column of a binary outcome, instead of --time and --event.")]
EventValue = Annotated[list[str] | None, text("The value that means an event or response. Repeatable.", "V")]
Censored = Annotated[list[str] | None, text("The value that means no event or response. Repeatable.", "V")]
Start = Annotated[str | None, text("The column of dates at which follow-up began, if --time holds dates.")]
Entry = Annotated[str | None, text("The column of times at which patients came under observation.")]
Competing = Annotated[list[str] | None, text("The value that means a competing event. Repeatable.", "V")]
Strata = Annotated[list[str] | None, text("Columns whose groups each have their own baseline hazard.", "A,B")]
Study = Annotated[str | None, text("The column of pooled studies. Genes are z-scored within each.")]
Pool = Annotated[list[Path] | None, table("The expression file of a further study. Repeatable.")]
AllowBatch = Annotated[
    bool, flag("--allow-batch", "Accept a column that shifts most genes and goes with the outcome.")
]
PenaltyFactors = Annotated[Path | None, table("A table of genes, and what multiplies each one's penalty.")]
Missing = Annotated[list[str] | None, text("Codes for unknown, such as 999,-99; or none.", "A,B")]
Horizon = Annotated[float | None, text("The time at which calibration is judged.", "T")]
Times = Annotated[
    list[str] | None, text("Times for the ROC curves. The last is the default horizon.", "12,60")
]
TimeUnit = Annotated[str | None, text("Such as months, if the time column's name does not say.", "UNIT")]
By = Annotated[list[str] | None, text("Clinical columns whose subgroups are also scored apart.", "A,B")]

Id = Annotated[str | None, text("The clinical id column. By default, the one that matches the samples.")]
Covariates = Annotated[list[str] | None, text("Clinical columns that the genes must add to.", "A,B")]
Categorical = Annotated[list[str] | None, text("Covariates whose numbers are codes.", "A,B")]
Numeric = Annotated[list[str] | None, text("Covariates whose few whole numbers are quantities.", "A,B")]
Reference = Annotated[
    list[str] | None, text("The level that a covariate's others are compared with. Repeatable.", "COL=LEVEL")
]
Where = Annotated[list[str] | None, text("Keep only these samples. Repeatable.", "COL=VALUE")]
Exclude = Annotated[list[str] | None, text("Sample or patient ids to leave out.", "A,B")]
GeneMap = Annotated[Path | None, table("A table of probe ids and gene symbols.")]
GeneMapColumn = Annotated[str | None, text("The gene map's column of symbols, where that is unclear.")]
GenesIn = Annotated[list[Path] | None, table("Keep to the genes that this file has too. Repeatable.")]
GeneList = Annotated[
    Path | None,
    Option(
        "--genes",
        help="Keep to the genes of a list or .gmt file.",
        metavar="FILE",
        exists=True,
        dir_okay=False,
    ),
]
GeneSet = Annotated[list[str] | None, text("Which sets of the .gmt file, if it has several.", "A,B")]
AllowSimilar = Annotated[bool, flag("--allow-similar", "Accept samples that seem to be one patient's.")]

Log2 = Annotated[
    bool | None,
    Option("--log2/--no-log2", help="Take logs. By default, of values that need them.", show_default=False),
]
AsGiven = Annotated[bool, flag("--as-given", "Neither correct counts for depth nor take logs unasked.")]
Rescale = Annotated[bool, flag("--rescale", "Z-score each gene within this cohort: for another platform.")]
TrustScale = Annotated[bool, flag("--trust-scale", "Score data that looks to be on another scale as it is.")]
