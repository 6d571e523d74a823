"""Phrases shared by messages, and results as a notebook shows them."""

from collections.abc import Iterable
from html import escape
from typing import Any


def some(items: Iterable[object], most: int = 5) -> str:
    """List the first few items and count the rest: ``a, b and 3 more``."""
    names = [str(item) for item in items]
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def count(number: int, noun: str) -> str:
    """``1 gene``, ``2 genes``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_html(*parts: Any) -> str:
    """Sentences and DataFrames for ``_repr_html_``. Names stay text, even those that look like formulas."""
    shown = [
        f"<p>{escape(part)}</p>"
        if isinstance(part, str)
        else part.to_html(max_rows=40, float_format="{:.3g}".format, na_rep="", border=0)
        for part in parts
    ]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(shown)}</div>'
