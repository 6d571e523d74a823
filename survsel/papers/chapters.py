"""Running a chapter's analysis outside the chapter: for the preface, the appendix and `make reproduce`."""

import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from survsel.papers.sources import data_folder
from survsel.papers.store import unchecked

CELL = re.compile(r"^```\{python\}\n(.*?)\n```$", re.MULTILINE | re.DOTALL)
LAST_CELL = "#| tags: [last-of-analysis]"


def chapters_with_analysis() -> dict[str, Path]:
    """The chapters that have a cell tagged ``last-of-analysis``, by name."""
    paths = sorted(data_folder().parent.glob("chapters/*.qmd"))
    return {path.stem: path for path in paths if LAST_CELL in path.read_text(encoding="utf-8")}


def run_analysis(name: str) -> SimpleNamespace:
    """Run a chapter's cells up to the tagged one, less the figures, and return its variables."""
    path = chapters_with_analysis()[name]
    variables: dict[str, Any] = {"__name__": "__main__"}
    for position, cell in enumerate(CELL.findall(path.read_text(encoding="utf-8"))):
        if "#| fig-alt:" not in cell:
            exec(compile(cell, f"{path.name}, cell {position + 1}", "exec"), variables)
        if LAST_CELL in cell:
            break
    return SimpleNamespace(**variables)


def results_of(name: str) -> SimpleNamespace:
    """A chapter's variables, for another page to quote. The chapter itself does the spot checks."""
    with unchecked():
        return run_analysis(name)
