"""The folder that a result is written to: its tables, signatures and report.

To add a table, list it in the layout below. To add a section, edit the layout's file in ``templates/``.
"""

import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from survsel.analysis.result import Result
from survsel.analysis.selection import Selection
from survsel.errors import RenderError
from survsel.output import check_free, csv_text, publish, write_together
from survsel.report import quarto
from survsel.report.page import FIGURES, report_files
from survsel.signature.file import PRIVATE_ENDING, save_signature


@dataclass(frozen=True)
class Layout:
    """What one kind of result writes.

    `tables` gives the result's attribute for each CSV file; a table that is None is not written.
    `other_files` holds the names or patterns of the rest.
    """

    template: str
    tables: dict[str, str]
    other_files: tuple[str, ...] = ()

    @property
    def files(self) -> list[str]:
        """Every name or pattern that belongs to the results, for `check_free` and `publish`."""
        return ["report.qmd", "report.html", *self.tables, *self.other_files, f"{FIGURES}/[0-9]*-*.svg"]


SELECT = Layout(
    "select.qmd",
    tables={
        "performance.csv": "performance",
        "genes.csv": "genes",
        "comparators.csv": "comparator_terms",
        "discoveries.csv": "discoveries",
    },
    other_files=("signature-*.json", f"signature-*{PRIVATE_ENDING}"),
)
EVALUATE = Layout("evaluate.qmd", tables={"performance.csv": "performance"})


def write_results(result: Result, folder: str | PathLike[str], overwrite: bool) -> str:
    """Write the report and its files, all or none. Returns a line that says where the report is."""
    folder = Path(folder)
    layout = SELECT if isinstance(result, Selection) else EVALUATE
    check_free(folder, layout.files, overwrite)
    report = report_files(result, layout.template)
    files = report | _table_files(result, layout)
    if isinstance(result, Selection):
        files |= _signature_files(result)
    try:
        page, failed = _rendered(report), False
    except RenderError, OSError:
        page, failed = None, True
    if page is not None:
        files["report.html"] = page

    check_free(folder, layout.files, overwrite)  # again, since another run may have finished meanwhile
    # A failure must cost neither the new numbers nor the earlier, complete results.
    kept_in = publish(folder, files, layout.files, keep_earlier=failed)
    if failed:
        earlier = f" The earlier results are in {kept_in}." if kept_in else ""
        raise RenderError(
            f"The results are in {folder}, but Quarto could not render the report. "
            f'`quarto render "{folder / "report.qmd"}"` shows why.{earlier}'
        )
    earlier = f"The earlier results are kept in {kept_in}, as some may be your own work. " if kept_in else ""
    if page is None:
        return earlier + quarto.how_to_render(folder / "report.qmd")
    return f"{earlier}The report is at {folder / 'report.html'}."


def _table_files(result: Result, layout: Layout) -> dict[str, bytes]:
    tables = {name: getattr(result, attribute) for name, attribute in layout.tables.items()}
    return {name: csv_text(table).encode() for name, table in tables.items() if table is not None}


def _signature_files(result: Selection) -> dict[str, bytes]:
    """The model "cox-lasso, genes alone" goes in ``signature-cox-lasso-genes-alone.json``."""
    with TemporaryDirectory() as scratch:
        for model, signature in (result.signatures | result.comparators).items():
            name = re.sub(r"\W+", "-", model)
            save_signature(signature, Path(scratch, f"signature-{name}.json"))
        return {path.name: path.read_bytes() for path in sorted(Path(scratch).iterdir())}


def _rendered(report: dict[str, bytes]) -> bytes | None:
    """The page that Quarto makes of the report, or None if there is no Quarto."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "report")
        write_together(folder, report)
        if not quarto.render(folder / "report.qmd", "--quiet"):
            return None
        page = (folder / "report.html").read_bytes()
    if not page.rstrip().endswith(b"</html>"):
        raise RenderError("Quarto wrote only part of the page.")
    return page
