"""A result's report. One template gives its Markdown, which is both ``report.qmd`` and the page's body."""

import html
import io
import platform
import re
from importlib.metadata import version
from typing import Any

import jinja2

from survsel import __version__, plots
from survsel.analysis.models import file_name
from survsel.analysis.phrases import interval, number, p_value, significant
from survsel.analysis.result import Result
from survsel.caught import caught_warnings
from survsel.output import csv_text
from survsel.plots.style import off_screen
from survsel.report.checklist import checklist
from survsel.report.markdown import Markdown, escape, listing
from survsel.report.web import anchor, to_html
from survsel.wording import count, some

FIGURES, _CHECKLIST = "report-figures", "report-tables/tripod-ai.csv"
PAGES = ("report.html", "report.qmd", "methods.txt", _CHECKLIST)
_LIBRARIES = ("NumPy", "SciPy", "Numba", "scikit-learn", "lifelines")
_CONTENTS = "<!-- contents -->"


def report_files(result: Result, template: str) -> dict[str, bytes]:
    """The `PAGES` and the figures, by file name. The template sees the result as ``r``."""
    parts, environment = _Parts(), _environment()
    libraries = [f"{name} {version(name)}" for name in _LIBRARIES]
    module: Any = environment.get_template(template).make_module(
        {
            "r": result,
            "survival": result.plan.survival,
            "labels": result.labels,
            "figure": parts.figure,
            "section": parts.section,
            "checklist": lambda: checklist(template.removesuffix(".qmd"), parts.sections),
            "versions": [f"survsel {__version__}", *libraries, f"Python {platform.python_version()}"],
        }
    )
    body = str(module).replace(_CONTENTS, " · ".join(map(_link, parts.sections)))
    frame = {"title": module.title, "style": Markdown(environment.get_template("report.css").render())}
    methods = body.partition("\n## Methods\n")[2].partition("\n## ")[0]
    texts = {
        "report.html": environment.get_template("frame.html").render(
            frame, body=to_html(body, parts.figures)
        ),
        "report.qmd": environment.get_template("frame.qmd").render(frame, body=Markdown(body)),
        "methods.txt": html.unescape(re.sub(r"(?<=\S)\n(?=\S)", " ", methods)).strip() + "\n",
        _CHECKLIST: csv_text(module.items),
    }
    return {name: text.encode() for name, text in texts.items()} | parts.figures


class _Parts:
    """The sections and figures of one report, as its template asks for them."""

    def __init__(self) -> None:
        self.sections: list[str] = []
        self.figures: dict[str, bytes] = {}

    def section(self, title: str) -> Markdown:
        """The heading of a section, which the contents and the checklist can then point to."""
        self.sections.append(title)
        return Markdown(f"## {title}")

    def figure(self, plot: str, caption: str, *tables: Any, **options: Any) -> Markdown:
        """Draw with a function of `survsel.plots`, keep the file, and return the Markdown for it."""
        name, drawing = f"{FIGURES}/{len(self.figures) + 1}-{plot}.svg", io.BytesIO()
        # Matplotlib warns of the letters that its own font lacks, but the browser will draw them.
        with off_screen(), caught_warnings():
            figure = getattr(plots, plot)(*tables, **options).figure
            figure.savefig(drawing, format="svg", metadata={"Date": None})
        self.figures[name] = drawing.getvalue()
        text = escape(caption)
        return Markdown(f'![{text}]({name}){{fig-alt="{text}"}}')


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("survsel.report"),
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        comment_start_string="{##",  # {#id} is Pandoc's
    )
    environment.globals |= {"count": count, "some": some, "interval": interval}
    environment.filters |= {
        "number": number,
        "significant": significant,
        "p_value": p_value,
        "listing": listing,
        "markdown": Markdown,
        "link": _link,
        "file_name": file_name,
        "prose": _without_python,
    }
    return environment


def _as_text(value: object) -> str:
    """Whatever a template prints stays text, unless it is marked as Markdown. Outer spaces are kept."""
    if isinstance(value, Markdown):
        return value
    before = " " if str(value).startswith(" ") else ""
    after = " " if str(value).endswith(" ") else ""
    return before + escape(value) + after


def _link(section: str) -> Markdown:
    return Markdown(f"[{section}](#{anchor(section)})")


def _without_python(note: str) -> str:
    """A note names an option both ways, as in ``--rescale (rescale=True)``. A page needs only the first."""

    def shown(aside: re.Match[str]) -> str:
        return "" if re.search(f"--(no-)?{aside[1].replace('_', '-')}", note) else aside[0]

    return re.sub(r" \((\w+)=[^()]*\)", shown, note)
