"""Numbers as the verdict and the reports show them."""

from numbers import Integral

import pandas as pd

MISSING = "\N{EN DASH}"


def number(value: float, digits: int = 2) -> str:
    """``1,234``, ``0.57``; a dash for a missing value. Integers get no decimals, and zero no sign."""
    if pd.isna(value):
        return MISSING
    return f"{value:z,.{0 if isinstance(value, Integral) else digits}f}".replace("-", "\N{MINUS SIGN}")


def interval(estimate: float, low: float, high: float, digits: int = 2) -> str:
    """``0.71 (0.64 to 0.78)``."""
    shown = number(estimate, digits)
    if pd.isna(low) or low == high:
        return shown
    return f"{shown} ({number(low, digits)} to {number(high, digits)})"


def yes_if(shown: bool) -> str:
    """The first sentence of an answer."""
    return "Yes." if shown else "No evidence that they do."
