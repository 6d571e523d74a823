"""Phrases shared by messages."""

from collections.abc import Iterable


def some(items: Iterable[object], most: int = 5) -> str:
    """List the first few items and count the rest: ``a, b and 3 more``."""
    names = [str(item) for item in items]
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def count(number: int, noun: str) -> str:
    """``1 gene``, ``2 genes``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
