"""A clinical table as text cells, from a spreadsheet or from a GEO series matrix's sample lines."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from survsel.errors import RefusalError
from survsel.tables.cells import (
    SPACED,
    distinct,
    doubt_points,
    is_missing,
    label,
    matching_columns,
    with_points,
    without_spaces,
)
from survsel.tables.sheets import Sheet, Source, cells_of, fitted, open_sheet

MOST_CELLS = 2 * 10**7
KEYED = re.compile(r"[A-Za-z][^:]*:\s")
GEO_FIELDS = ("geo_accession", "title", "source_name_ch1", "description", "platform_id")


def read_table(source: Source, expected: Sequence[str] = ()) -> pd.DataFrame:
    """Read a table of trimmed text cells, with NaN for every marker of a missing value.

    If the `expected` columns name its rows instead, it is turned.
    """
    with open_sheet(source) as sheet:
        is_geo = any(row.startswith("!Sample_geo_accession") for row in sheet.above)
        table = _geo_samples(sheet) if is_geo else _with_keyed_cells(_upright(_plain(sheet), expected))
    if table.empty:
        raise RefusalError(f"{sheet.name} has a header but no rows. Check that it is the right file.")
    markers = [cell for cell in pd.unique(table.to_numpy().ravel()) if pd.isna(cell) or is_missing(cell)]
    table = table.mask(table.isin(markers), np.nan)
    table.attrs["name"] = sheet.name
    return _with_decimal_points(table, sheet.semicolons)


def series_field(source: Source, field: str) -> str:
    """A field of a GEO series matrix, such as its ``title``. Blank if it has none."""
    with open_sheet(source) as sheet:
        return " ".join(cells_of(row)[1] for row in sheet.above if row.startswith(f"!Series_{field}\t"))


def _plain(sheet: Sheet) -> pd.DataFrame:
    width = len(sheet.header)
    rows = [fitted(row, sheet) for row in islice(sheet.rows, MOST_CELLS // width)]
    if next(sheet.rows, None) is not None:
        raise RefusalError(f"{sheet.name} is too large for a clinical table. Give the expression file first.")
    cells = [cells + [""] * (width - len(cells)) for cells in map(cells_of, rows) if cells != sheet.header]
    names = distinct(" ".join(name.split()) or f"Unnamed: {at}" for at, name in enumerate(sheet.header))
    return pd.DataFrame(cells, columns=names, dtype=object)


def _upright(table: pd.DataFrame, expected: Sequence[str]) -> pd.DataFrame:
    def found_in(names: pd.Index | pd.Series) -> bool:
        return any(matching_columns(name, names) for name in expected)

    if found_in(table.columns) or not found_in(table.iloc[:, 0]):
        return table
    corner, *ids = table.columns
    names = distinct([corner, *table[corner]])
    return pd.DataFrame(np.column_stack([ids, table[ids].to_numpy().T]), columns=names, dtype=object)


def _with_keyed_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Add a column for each key of cells such as ``age: 71``, as tables copied from GEO have them."""
    keyed = [
        name for name, cells in table.items() if all(KEYED.match(cell) or is_missing(cell) for cell in cells)
    ]
    rows = ([part for cell in cells for part in _unpacked(cell)] for cells in table[keyed].to_numpy())
    spread = pd.DataFrame(map(_by_key, rows), dtype=object)
    return table.join(spread.drop(columns=table.columns, errors="ignore")) if keyed else table


def _geo_samples(sheet: Sheet) -> pd.DataFrame:
    """Characteristics are ragged, so each cell is read by its own key and never by its row."""
    lines = [cells_of(row) for row in sheet.above if row.startswith("!Sample_")]
    ids = next(cells for field, *cells in lines if field == "!Sample_geo_accession")
    samples: list[list[str]] = [[] for accession in ids if accession]
    for field, *cells in lines:
        field = field.removeprefix("!Sample_")
        is_characteristic = field.startswith("characteristics")
        for sample, cell in zip(samples, cells, strict=False):
            if is_characteristic and ":" in cell:
                sample += _unpacked(cell)
            elif is_characteristic or field in GEO_FIELDS:
                sample.append(f"{field}:{cell}")
    table = pd.DataFrame([_by_key(sample) for sample in samples], dtype=object)
    return table[["geo_accession", *table.columns.drop("geo_accession")]]


def _unpacked(cell: str) -> list[str]:
    """``Age: 76; Relapse: 0`` holds two characteristics."""
    parts = re.split(r"[;,]\s*(?=[A-Za-z][^:;,]*:\s)", cell)
    return parts if ":" in parts[0] else [cell]


def _by_key(cells: Iterable[str]) -> dict[str, str]:
    """The values of ``key: value`` cells. Those of a repeated key are joined."""
    values: dict[str, str] = {}
    for cell in cells:
        key, _, value = (part.strip() for part in cell.partition(":"))
        if not is_missing(value) and values.setdefault(label(key), value) != value:
            values[label(key)] += f"; {value}"
    return values


def _with_decimal_points(table: pd.DataFrame, semicolons: bool) -> pd.DataFrame:
    def having(pattern: str) -> list[str]:
        return [name for name in table if any(re.fullmatch(pattern, cell) for cell in table[name].dropna())]

    def rewrite(names: list[str], change: Callable[[pa.Array], pa.Array]) -> None:
        for name in names:
            cells = change(pa.array(table[name], pa.string(), from_pandas=True))
            table[name] = pd.Series(cells.to_pylist(), dtype=object).where(table[name].notna(), np.nan)

    rewrite(having(SPACED), without_spaces)
    commas = having(r"[-+]?[\d.,]*,[\d.]+([eE][-+]?\d+)?")
    points = having(r"\d+\.\d{3}")  # the point in 1.234 may group thousands
    if commas and semicolons:
        rewrite(list(dict.fromkeys(commas + points)), lambda cells: with_points(cells, True)[0])
    else:
        rewrite([name for name in points if name not in commas], doubt_points)
        rewrite(commas, lambda cells: with_points(cells, False)[0])
    return table
