"""From an analysis to its folder: tables, figures and a report in plain Markdown, which needs no kernel."""

import platform
import warnings
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import jinja2
import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

from survsel import plots
from survsel.checks.outcome import TooFewEventsError, is_survival
from survsel.cohort.cohort import Cohort
from survsel.output import check_free, csv_text, publish
from survsel.plots.intervals import MEASURES
from survsel.report import markdown, quarto
from survsel.validation.plan import Plan, rarer_count
from survsel.wording import count

FIGURES = "report-figures"
FEWEST_EVENTS, FEWEST_PATIENTS = 5, 15


class Report:
    """An analysis that can write itself out. Its template sees it as ``r``."""

    TEMPLATE: ClassVar[str]
    FILES: ClassVar[list[str]] = ["report.qmd", "report.html", f"{FIGURES}/*-*.svg", "performance.csv"]
    PREDICT, ADD = "Do the genes predict?", "Do they add to the clinical covariates?"
    NO_COVARIATES = "Not tested: no covariates were given."
    verdict: dict[str, str]
    performance: pd.DataFrame

    def __init__(self, cohort: Cohort, plan: Plan, notes: list[str], cautions: list[str]) -> None:
        self.cohort, self.plan, self.notes, self.cautions = cohort, plan, notes, cautions
        self.measure = "c_index" if plan.survival else "auc"
        self.measure_name = MEASURES[self.measure]

    def __repr__(self) -> str:
        lines = [f"{question} {answer}" for question, answer in self.verdict.items()]
        return "\n".join(lines + [f"Warning: {line}" for line in self.cautions])

    def write(self, folder: str | PathLike[str], *, overwrite: bool = False) -> str:
        """Write the report and its tables, all or none. Returns a line on where the report is."""
        folder, failure = Path(folder), None
        check_free(folder, self.FILES, overwrite)
        with TemporaryDirectory() as scratch:
            stage = Path(scratch)
            self._write_data(stage)
            (stage / "report.qmd").write_text(self._markdown(stage), encoding="utf-8")
            try:
                rendered = quarto.render(stage / "report.qmd", "--quiet")
            except (RuntimeError, OSError) as error:
                failure = error
            files = {p.relative_to(stage).as_posix(): p.read_bytes() for p in stage.rglob("*") if p.is_file()}
            publish(folder, files, self.FILES)
        if failure:
            raise RuntimeError(
                f"The results are in {folder}, but Quarto could not render the report. "
                f'`quarto render "{folder / "report.qmd"}"` shows why.'
            )
        if not rendered:
            return quarto.how_to_render(folder / "report.qmd")
        return f"The report is at {folder / 'report.html'}."

    def label(self, measure: str) -> str:
        """A measure as the heading of a row or column."""
        return MEASURES[measure][0].upper() + MEASURES[measure][1:]

    @staticmethod
    def _answer(shown: bool) -> str:
        return "Yes." if shown else "No evidence that they do."

    def _write_data(self, folder: Path) -> None:
        (folder / "performance.csv").write_bytes(csv_text(self.performance).encode())

    def _markdown(self, folder: Path) -> str:
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("survsel.report"),
            finalize=_as_text,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
            comment_start_string="{##",  # {#id} is Pandoc's
        )
        libraries = ["survsel", "numpy", "numba", "scikit-learn", "scikit-survival", "lifelines"]
        environment.filters |= {
            "number": markdown.number,
            "listing": markdown.listing,
            "markdown": markdown.Markdown,
        }
        return environment.get_template(self.TEMPLATE).render(
            r=self,
            count=count,
            interval=interval,
            figure=partial(_figure, folder),
            versions=[f"{name} {version(name)}" for name in libraries]
            + [f"Python {platform.python_version()}"],
        )


def check_size(y: np.ndarray, job: str) -> None:
    """Refuse a cohort that cannot put an event in each fold, and warn of a small one."""
    survival = is_survival(y)
    rarer = rarer_count(y["event"] if survival else y == y.max(initial=0), survival)
    what = "events" if survival else "patients in the smaller class"
    if rarer < FEWEST_EVENTS or len(y) < FEWEST_PATIENTS:
        raise TooFewEventsError(
            f"{job} needs at least {FEWEST_PATIENTS} patients and {FEWEST_EVENTS} {what}, and there are "
            f"{len(y)} and {rarer}. Add patients, widen --where (where=), or choose a commoner outcome."
        )
    if rarer < 20:
        warnings.warn(f"With only {rarer} {what}, every estimate and interval is rough.", stacklevel=2)


def interval(estimate: float, low: float, high: float, digits: int = 2) -> str:
    """``0.71 (0.64 to 0.78)``."""
    shown = markdown.number(estimate, digits)
    if pd.isna(low) or low == high:
        return shown
    return f"{shown} ({markdown.number(low, digits)} to {markdown.number(high, digits)})"


def _as_text(value: object) -> str:
    """Whatever a template prints stays text, unless it is marked as Markdown."""
    text = markdown.escape(value)
    return " " * str(value).startswith(" ") + text + " " * str(value).endswith(" ")


def _figure(folder: Path, plot: str, caption: str, *tables: Any, **options: Any) -> markdown.Markdown:
    """Draw with a function of `survsel.plots`, and return the Markdown that shows it."""
    (folder / FIGURES).mkdir(exist_ok=True)
    name = f"{FIGURES}/{len(list((folder / FIGURES).iterdir())) + 1}-{plot}.svg"
    # As text, a name in any script is drawn by the browser, which has the fonts.
    as_text: dict[Any, str] = {"svg.fonttype": "none", "svg.hashsalt": "survsel"}
    with plt.ioff(), plt.rc_context(as_text), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        drawing = getattr(plots, plot)(*tables, **options).figure
        drawing.savefig(folder / name, metadata={"Date": None})
        plt.close(drawing)
    text = markdown.escape(caption)
    return markdown.Markdown(f'![{text}]({name}){{fig-alt="{text}"}}')
