"""A folder of files as a user would have them, and the command line run in it, for the book."""

import shlex
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill

from typer.testing import CliRunner

from survsel.cli import app
from survsel.papers.cohorts import StudyCohort


class Example:
    """Holds ``<cohort>.csv`` (genes in rows) and ``<cohort>-clinical.csv`` until it is discarded."""

    def __init__(self, sources: list[StudyCohort]) -> None:
        self._folder = TemporaryDirectory()
        for source in sources:
            cohort = source.cohort
            cohort.X[cohort.genes].T.rename_axis("gene").to_csv(
                self / f"{source.name}.csv", float_format="%.4f"
            )
            cohort.clinical.to_csv(self / f"{source.name}-clinical.csv")

    def __truediv__(self, name: str) -> Path:
        return Path(self._folder.name, name)

    def run(self, command: str, *, status: int = 0) -> None:
        """Run a ``survsel`` command, which must end with this status. Print its verdict, or its refusal."""
        with chdir(self._folder.name):
            done = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
        if done.exit_code != status:
            raise RuntimeError(f"`{command}` ended with status {done.exit_code}:\n{done.stderr}")
        # The last line says what was written, which the chapter explains itself.
        lines = done.stderr.splitlines()[-1:] if status else done.stdout.splitlines()[:-1]
        print("\n".join(fill(line, 76) for line in lines))
