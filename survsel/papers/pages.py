"""What every page shares: its set-up, and the tables and numbers that its code writes."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from math import nan
from numbers import Real
from typing import Any

import pandas as pd

from survsel.report.markdown import MISSING, Markdown, escape, number
from survsel.report.markdown import listing as listing
from survsel.wording import count as count

INLINE_CODE = re.compile(r"`\{python\} +([^`]+)`")
_NUMERIC_TEXT = re.compile(rf"([-\d\s.,%()<>/+±\N{{MINUS SIGN}}{MISSING}]|to)*")


def setup() -> None:
    """The first cell of a chapter: the book's figure style, and frames printed as plain text."""
    from survsel.plots import use_style

    use_style()
    pd.set_option("display.notebook_repr_html", False)  # an HTML frame makes Quarto load scripts from a CDN


def when(condition: object) -> Markdown:
    """The class of a block that is shown only if `condition` holds: ``::: {.`{python} when(x)`}``."""
    return Markdown("content-visible" if condition else "content-hidden")


def source(*functions: Callable) -> Markdown:
    """The functions' own code, as a block on the page."""
    code = "\n\n".join(textwrap.dedent(inspect.getsource(function)) for function in functions)
    return Markdown(f"```python\n{code}```")


def prose(text: str, variables: dict[str, Any]) -> Markdown:
    """A chapter's text with its inline code evaluated, which Quarto does in the book and Jupyter does not."""
    return Markdown(INLINE_CODE.sub(lambda code: escape(eval(code[1], variables)), text))


def slug(name: str) -> str:
    """``HER2+/ER-`` as ``her2-er``, for a folder's name."""
    return "-".join(re.findall(r"\w+", name.lower()))


def percent(share: float, digits: int = 0) -> str:
    """``0.571`` as ``57%``."""
    return MISSING if pd.isna(share) else f"{number(100.0 * share, digits)}%"


def mean_se(mean: float, se: float = nan, digits: int = 3) -> str:
    """``0.912 (0.004)``, or the mean alone if it has no standard error."""
    shown = number(mean, digits)
    return shown if pd.isna(mean) or pd.isna(se) else f"{shown} ({number(se, digits)})"


def mean_se_of(values: Iterable[float], digits: int = 3) -> str:
    """The mean of independent replicates with its Monte Carlo error. Suits ``groupby(...).agg``."""
    series = pd.Series(list(values), dtype=float)
    return mean_se(series.mean(), series.sem(), digits)


def with_se(means: pd.Series, errors: pd.Series, digits: int = 3) -> pd.Series:
    """A column of `mean_se`."""
    cells = [mean_se(*pair, digits) for pair in zip(means, errors, strict=True)]
    return pd.Series(cells, means.index, object)


def p_value(p: float) -> str:
    """``0.062``, or ``< 0.001``."""
    return "< 0.001" if p < 0.001 else number(p, 3)


def span(values: Iterable[float], digits: int = 2) -> str:
    """``0.83 to 0.95``, or one number if the ends round alike."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(number(end, digits) for end in (ordered[0], ordered[-1])))


def table(frame: pd.DataFrame, digits: int | Mapping[str, int] = 2, *, empty: str = "None") -> Markdown:
    """A Markdown table, rounded and escaped, which takes the book's font in both formats.

    A named index is shown, and an unnamed one of integers is not. ``digits`` is for all columns or by column.
    A frame without rows gives one row that reads ``empty``.
    """
    if frame.columns.nlevels > 1:
        headers = [", ".join(str(part) for part in column if part != "") for column in frame.columns]
        frame = frame.set_axis(headers, axis="columns")
    if any(frame.index.names) or frame.index.dtype.kind != "i":
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    rules, columns = [], []
    for name, values in frame.items():
        places = digits if isinstance(digits, int) else digits.get(name, 2)
        cells = [_cell(value, places) for value in values]
        rules.append("--:" if all(map(_NUMERIC_TEXT.fullmatch, cells)) and cells else ":--")
        columns.append([escape(cell) for cell in cells])
    body = list(zip(*columns, strict=True)) or [(escape(empty), *[""] * (len(columns) - 1))]
    rows: list[Iterable[str]] = [[escape(name) for name in frame.columns], rules, *body]
    text = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return Markdown(re.sub(" ([±=]) ", "\N{NO-BREAK SPACE}\\1\N{NO-BREAK SPACE}", text))


def _cell(value: object, digits: int) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Real):
        return number(value, digits)  # type: ignore[arg-type]
    return MISSING if value is None or value is pd.NA else str(value)
