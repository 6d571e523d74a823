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


def p_value(value: float) -> str:
    """``0.42``, ``0.013``, ``< 0.001``."""
    return "< 0.001" if value < 0.001 else number(value, 3 if value < 0.1 else 2)


def yes_if(shown: bool, verb: str) -> str:
    """The first sentence of an answer. `verb` is that of the question: "are" or "do"."""
    return "Yes." if shown else f"No evidence that they {verb}."


def significant(value: float, digits: int = 3, zeros: bool = False) -> str:
    """``0.0123``, ``12.3``, ``1,230``. With `zeros`, 0.1 is ``0.100``."""
    if pd.isna(value):
        return MISSING
    rounded = float(f"{value:.{digits}g}")
    form = f"z#.{digits}g" if zeros and abs(rounded) < 10 ** (digits - 1) else "z,.15g"
    return format(rounded, form).replace("-", "\N{MINUS SIGN}")


def as_subject(model: str) -> str:
    """Close the aside in a name such as "cox-lasso, genes alone"."""
    return f"{model}," if "," in model else model
