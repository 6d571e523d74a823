"""The folder that a result is written to: its tables, signatures and report.

To add a table, list it in the layout below. To add a section, edit the layout's file in ``templates/``.
"""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from survsel.analysis.models import file_name
from survsel.analysis.result import Result
from survsel.analysis.selection_result import Selection
from survsel.output import check_free, csv_text, publish
from survsel.report.page import FIGURES, PAGES, report_files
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
        return [*PAGES, *self.tables, *self.other_files, f"{FIGURES}/[0-9]*-*.svg"]


_SHARED_TABLES = {
    "performance.csv": "performance",
    "report-tables/flow.csv": "flow",
    "report-tables/cohort.csv": "characteristics",
    "report-tables/roc.csv": "roc",
    "report-tables/accuracy.csv": "accuracy",
    "report-tables/calibration.csv": "calibration",
    "report-tables/calibration-measures.csv": "calibration_measures",
    "report-tables/decision-curve.csv": "decision_curve",
    "report-tables/proportional-hazards.csv": "proportional_hazards",
    "report-tables/subgroups.csv": "subgroups",
    "report-tables/studies.csv": "studies",
}
SELECT = Layout(
    "select.qmd",
    tables=_SHARED_TABLES
    | {"genes.csv": "genes", "comparators.csv": "comparator_terms", "discoveries.csv": "discoveries"},
    other_files=("signature-*.json", f"signature-*{PRIVATE_ENDING}"),
)
EVALUATE = Layout(
    "evaluate.qmd",
    tables=_SHARED_TABLES | {"report-tables/ratios.csv": "ratios", "report-tables/log-rank.csv": "log_rank"},
)


def write_results(result: Result, folder: str | PathLike[str], overwrite: bool) -> str:
    """Write the report and its files, all or none. Returns a line that says where the report is."""
    folder = Path(folder)
    layout = SELECT if isinstance(result, Selection) else EVALUATE
    check_free(folder, layout.files, overwrite)
    files = report_files(result, layout.template) | _table_files(result, layout)
    if isinstance(result, Selection):
        files |= _signature_files(result)
    check_free(folder, layout.files, overwrite)  # again, since another run may have finished meanwhile
    kept_in = publish(folder, files, layout.files)
    earlier = f"The earlier results are kept in {kept_in}, as some may be your own work. " if kept_in else ""
    return f"{earlier}The report is at {folder / 'report.html'}."


def _table_files(result: Result, layout: Layout) -> dict[str, bytes]:
    tables = {name: getattr(result, attribute) for name, attribute in layout.tables.items()}
    return {
        name: csv_text(table).encode()
        for name, table in tables.items()
        if table is not None and len(table.columns)
    }


def _signature_files(result: Selection) -> dict[str, bytes]:
    """The model "cox-lasso, genes alone" goes in ``signature-cox-lasso-genes-alone.json``."""
    with TemporaryDirectory() as scratch:
        for model, signature in (result.signatures | result.comparators).items():
            save_signature(signature, Path(scratch, f"signature-{file_name(model)}.json"))
        return {path.name: path.read_bytes() for path in sorted(Path(scratch).iterdir())}
