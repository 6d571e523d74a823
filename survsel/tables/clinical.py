"""A clinical table as text cells, from a spreadsheet or from a GEO series matrix's sample lines."""

import re
from collections.abc import Callable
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
    with_points,
    without_spaces,
)
from survsel.tables.sheets import Sheet, Source, cells_of, fitted, open_sheet

MOST_CELLS = 2 * 10**7
GEO_FIELDS = ("geo_accession", "title", "source_name_ch1", "description", "platform_id")


def read_table(source: Source) -> pd.DataFrame:
    """Read a table of trimmed text cells, with NaN for every marker of a missing value."""
    with open_sheet(source) as sheet:
        is_geo = any(row.startswith("!Sample_geo_accession") for row in sheet.above)
        table = _geo_samples(sheet) if is_geo else _plain(sheet)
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


def _geo_samples(sheet: Sheet) -> pd.DataFrame:
    """Characteristics are ragged, so each cell is read by its own key and never by its row."""
    lines = [cells_of(row) for row in sheet.above if row.startswith("!Sample_")]
    ids = next(cells for field, *cells in lines if field == "!Sample_geo_accession")
    samples: list[dict[str, str]] = [{"geo_accession": accession} for accession in ids if accession]
    for field, *cells in lines:
        field = field.removeprefix("!Sample_")
        for sample, cell in zip(samples, cells, strict=False):
            key, colon, value = cell.partition(":")
            if field.startswith("characteristics") and colon:
                key, value = label(key), value.strip()
            elif field in GEO_FIELDS or field.startswith("characteristics"):
                key, value = field, cell
            else:
                continue
            if not is_missing(value) and sample.setdefault(key, value) != value:
                sample[key] += f"; {value}"
    return pd.DataFrame(samples, dtype=object)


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
