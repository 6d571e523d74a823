"""A result's report, in plain Markdown that needs no kernel, and its figures."""

import io
import platform
from functools import partial
from importlib.metadata import version
from typing import Any

import jinja2

from survsel import __version__, plots
from survsel.analysis.phrases import interval, number
from survsel.analysis.result import Result
from survsel.caught import caught_warnings
from survsel.plots.style import off_screen
from survsel.report.markdown import Markdown, escape, listing
from survsel.wording import count, some

FIGURES = "report-figures"
_LIBRARIES = ("numpy", "numba", "scikit-learn", "lifelines")


def report_files(result: Result, template: str) -> dict[str, bytes]:
    """``report.qmd`` and its figures, by file name. The template sees the result as ``r``."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("survsel.report"),
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        comment_start_string="{##",  # {#id} is Pandoc's
    )
    environment.filters |= {"number": number, "listing": listing, "markdown": Markdown}
    libraries = [f"{name} {version(name)}" for name in _LIBRARIES]
    figures: dict[str, bytes] = {}
    text = environment.get_template(template).render(
        r=result,
        count=count,
        some=some,
        interval=interval,
        label=result.label,
        figure=partial(_figure, figures),
        versions=[f"survsel {__version__}", *libraries, f"Python {platform.python_version()}"],
    )
    return {"report.qmd": text.encode(), **figures}


def _as_text(value: object) -> str:
    """Whatever a template prints stays text, unless it is marked as Markdown. Outer spaces are kept."""
    before = " " if str(value).startswith(" ") else ""
    after = " " if str(value).endswith(" ") else ""
    return before + escape(value) + after


def _figure(figures: dict[str, bytes], plot: str, caption: str, *tables: Any, **options: Any) -> Markdown:
    """Draw with a function of `survsel.plots`, add the file to `figures`, and return the Markdown for it."""
    name, drawing = f"{FIGURES}/{len(figures) + 1}-{plot}.svg", io.BytesIO()
    # Matplotlib warns of the letters that its own font lacks, but the browser will draw them.
    with off_screen(), caught_warnings():
        getattr(plots, plot)(*tables, **options).figure.savefig(
            drawing, format="svg", metadata={"Date": None}
        )
    figures[name] = drawing.getvalue()
    text = escape(caption)
    return Markdown(f'![{text}]({name}){{fig-alt="{text}"}}')
