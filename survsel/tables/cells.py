"""What a cell or a column name means, however it was typed."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from survsel.errors import RefusalError
from survsel.wording import some

Names = str | Iterable[object] | None

# These patterns are also given to Arrow, so they keep to the syntax that it shares with Python.
# "None" and "-" are not markers: they are real levels (no treatment, receptor-negative).
MISSING = (
    r"(?i)^(|na|n/a|n\.a\.?|nd|n\.d\.?|nan|null|<na>|#n/a|#null!|missing|unknown?|\.|\?|'?--+|"
    r"not (available|applicable|reported|done)|\[[a-z][a-z /_-]*\])$"
)
NUMBER = "(?i)^[-+\u2212]?(([0-9][0-9., \u00a0\u202f']*|[.,][0-9]+)(e[-+]?[0-9]+)?|inf|infinity)$"
POINTED = r"[1-9]\d{0,2}(\.\d{3})+"
SPACED = "^-?[0-9]{1,3}([ \u00a0\u202f'][0-9]{3})+([.,][0-9]+)?$"


def is_missing(cell: str) -> bool:
    """Whether a trimmed cell is blank or a marker such as ``NA`` or ``[Not Available]``."""
    return re.match(MISSING, cell) is not None


def is_number(cell: str) -> bool:
    """Whether a trimmed cell looks like a number, with a decimal point or comma."""
    return re.match(NUMBER, cell) is not None


def numbers(column: pd.Series) -> pd.Series:
    """Parse a column exactly. Whatever is not a number becomes NaN."""
    return pd.Series([_number(cell) for cell in column], index=column.index, dtype=float)


def without_unit(column: pd.Series) -> pd.Series:
    """``412 days`` as ``412``, if every cell is a number followed by that same unit."""
    parts = column.dropna().astype(str).str.extract(r"^([-+]?[\d.]+) ?([^\W\d_]+|%)$")
    has_one_unit = parts[1].notna().all() and parts[1].str.lower().str.removesuffix("s").nunique() == 1
    return parts[0].reindex(column.index).rename(column.name) if has_one_unit else column


def without_spaces(cells: pa.Array) -> pa.Array:
    """Close up numbers whose thousands are grouped by spaces or apostrophes."""
    spaced = pc.match_substring_regex(cells, SPACED)
    if not spaced.true_count:
        return cells
    return pc.if_else(spaced, pc.replace_substring_regex(cells, "[^-0-9.,]", ""), cells)


def with_points(cells: pa.Array, comma_is_decimal: bool) -> tuple[pa.Array, bool]:
    """Rewrite numbers that hold commas with a decimal point, and say whether commas were decimal.

    Where nothing shows whether 1,234 is about one or about a thousand, it stays text and is refused later.
    """

    def where(pattern: str) -> pa.Array:
        return pc.match_substring_regex(cells, f"^[-+]?({pattern})$")

    if comma_is_decimal and not pc.match_substring(cells, ".").true_count:
        return pc.replace_substring(cells, ",", "."), True
    grouped = where(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
    decimal = where(r"(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?")
    if comma_is_decimal or pc.and_not(decimal, grouped).true_count:
        thousands = where(POINTED)
        if not pc.and_not(where(r"\d*\.\d+"), thousands).true_count:
            decimal = pc.or_(decimal, thousands)
        plain = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
        return pc.if_else(decimal, plain, cells), True
    if where(r"[\d,]*\d\.\d+|\d+(,\d{3}){2,}").true_count:
        return pc.if_else(grouped, pc.replace_substring(cells, ",", ""), cells), False
    return cells, False


def shows_decimal_points(cells: pa.Array) -> bool:
    """Whether some point cannot be one that groups thousands, as in 0.405 or 2.5."""
    pointed = pc.filter(cells, pc.match_substring_regex(cells, r"^[-+]?[\d.]*\.\d"))
    return pc.match_substring_regex(pointed, f"^{POINTED}$").true_count < len(pointed)


def doubt_points(cells: pa.Array) -> pa.Array:
    """Write 1.405 as ``1.405 or 1405``, which is refused later, if it stands beside whole hundreds."""
    if not pc.match_substring_regex(cells, r"^[1-9]\d\d$").true_count or shows_decimal_points(cells):
        return cells
    return pc.replace_substring_regex(cells, r"^(\d+)\.(\d{3})$", r"\0 or \1\2")


def folded(value: object) -> str:
    """Text without case, and with one spelling of each accented or full-width letter."""
    return unicodedata.normalize("NFKC", str(value)).casefold()


def label(value: object) -> str:
    """A value as it is compared: without case, stray spaces or a spreadsheet's ``.0``."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", " ".join(folded(value).split()))


def snake(name: object) -> str:
    """A column name without case or punctuation: ``OS (months)`` is ``os_months``."""
    text = folded(name)
    return text if text.isalnum() else re.sub(r"[\W_]+", "_", text).strip("_")


def matching_columns(name: str, columns: Iterable[str]) -> list[str]:
    """The columns that `name` may mean: those that match it most strictly."""
    columns = list(columns)
    for form in (str, label, snake):
        if found := [column for column in columns if form(column) == form(name)]:
            return found
    return []


def find_column(name: str, columns: Iterable[str]) -> str:
    """The one column that `name` means, or an error that lists the near ones."""
    columns = list(columns)
    found = matching_columns(name, columns)
    if len(found) > 1:
        raise RefusalError(f"{name!r} could be any of the columns {some(found)}. Give its exact spelling.")
    if found:
        return found[0]
    spellings = {snake(column): column for column in columns}
    near = difflib.get_close_matches(snake(name), spellings, n=5)
    near += [key for key in spellings if snake(name) in key and key not in near]
    hint = (
        f"Did you mean {some(spellings[key] for key in near)}?"
        if near
        else f"Choose from {some(columns, 30)}."
    )
    raise RefusalError(f"There is no column {name!r}. {hint}")


def find_columns(names: Names, columns: pd.Index) -> list[str]:
    """`find_column` for each name, without repeats."""
    is_one_name = isinstance(names, str) and names in columns  # a name may hold a comma
    return list(
        dict.fromkeys(find_column(name, columns) for name in listed([names] if is_one_name else names))
    )


def distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats of a name: ``a``, ``a (2)``, ``a (3)``."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        result.append(name)
    return result


def listed(names: Names) -> list[str]:
    """Names given as a list, or as one string with commas."""
    items = names.split(",") if isinstance(names, str) else [] if names is None else names
    return [text for item in items if (text := str(item).strip())]


def as_list(values: object) -> list[object]:
    """An option that takes one value or several."""
    return list(values) if isinstance(values, list | tuple | set) else [values]


def _number(cell: object) -> float:
    try:
        # float() would read the code 1_2 as twelve.
        return float(folded(cell).replace("\u2212", "-").replace("_", "?"))
    except ValueError:
        return float("nan")
