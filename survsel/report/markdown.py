"""Text and numbers as Markdown shows them."""

import re
from collections.abc import Iterable
from numbers import Integral

import pandas as pd

MISSING = "\N{EN DASH}"


class Markdown(str):
    """Text that a page shows as Markdown, and that `escape` leaves alone."""

    def _repr_markdown_(self) -> str:
        return str(self)


def escape(text: object) -> Markdown:
    """Make any text, such as a gene's name, appear as written."""
    if isinstance(text, Markdown):
        return text
    # Entities, not backslashes: Quarto looks for shortcodes and table cells before Pandoc reads escapes.
    line = " ".join(str(text).split())
    return Markdown(re.sub(r"""[\\`*_{}\[\]<>|$@~^&#"]|-(?=-)|:(?=\S)""", lambda m: f"&#{ord(m[0])};", line))


def number(value: float, digits: int = 2) -> str:
    """``1,234``, ``0.57``; a dash for a missing value. Integers get no decimals, and zero no sign."""
    if pd.isna(value):
        return MISSING
    return f"{value:z,.{0 if isinstance(value, Integral) else digits}f}".replace("-", "\N{MINUS SIGN}")


def listing(items: Iterable[object], empty: str = "none") -> str:
    """``a, b and c``."""
    *first, last = [str(item) for item in items] or [empty]
    return f"{', '.join(first)} and {last}" if first else last
