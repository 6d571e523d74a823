"""Text and numbers as Markdown shows them."""

import re
from collections.abc import Iterable

from survsel.analysis.phrases import MISSING, number

__all__ = ["MISSING", "Markdown", "escape", "listing", "number"]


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


def listing(items: Iterable[object], empty: str = "none") -> str:
    """``a, b and c``."""
    *first, last = [str(item) for item in items] or [empty]
    return f"{', '.join(first)} and {last}" if first else last
