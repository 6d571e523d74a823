"""The command line. Each command imports what it needs, so that ``--help`` answers at once."""

import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from survsel.cli import options as o
from survsel.cli.analyses import evaluate, predict, select
from survsel.cli.command import Command, say

app = Typer(
    help="Select genes for a survival or binary outcome, and validate them honestly.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


for command in (select, predict, evaluate):
    app.command(cls=Command)(command)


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
