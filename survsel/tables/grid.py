"""An expression file as a matrix with labels, before it is known which side holds the samples."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from survsel.errors import RefusalError
from survsel.tables.cells import (
    MISSING,
    NUMBER,
    distinct,
    doubt_points,
    is_missing,
    is_number,
    shows_decimal_points,
    snake,
    with_points,
    without_spaces,
)
from survsel.tables.limits import has_more_lines, most_values, too_large
from survsel.tables.sheets import Sheet, Source, cells_of, fitted, open_sheet, take

BLOCK_CHARACTERS = 1 << 20
SYMBOL = re.compile(r"(hugo_|hgnc_|gene_?)?symbol|(external_)?gene_?name")
ANNOTATION = re.compile(
    rf"{SYMBOL.pattern}|entrez.*|ensembl.*|(gene|probe|probe_?set|transcript|sample|patient)(_?id)?|id|id_ref|"
    r"name|description|chr|chrom|chromosome|start|end|strand|(gene_|effective_)?length|gene_(bio)?type"
)


@dataclass
class Grid:
    """`values` has a column per name in `columns`, and a row per row of `labels`, the id and text columns."""

    name: str
    values: np.ndarray
    columns: list[str]
    labels: pd.DataFrame
    metadata: Sequence[str] = ()  # as in Sheet


def read_grid(source: Source) -> Grid:
    """Read every number exactly, holding little more than the matrix itself."""
    with open_sheet(source) as sheet:
        width = len(sheet.header)
        rows = _whole_rows(sheet)
        first = take(rows, BLOCK_CHARACTERS // 2, least=3, most=200)
        if not first:
            raise RefusalError(
                f"{sheet.name} holds no expression values. For a GEO series with an empty table, as is usual "
                "for sequencing, give its supplementary file as the expression and this one as the clinical."
            )
        # Some files have a second header row, which gives the unit under each sample.
        units = [first.pop(0)] if len(first) > 2 and _is_one_word(first[0]) else []
        is_label = _label_columns(sheet.header, _cells(first), len(first))
        if is_label.all():
            raise RefusalError(f"{sheet.name} has no column of numbers. Give the expression file first.")
        if not is_label.any():
            raise RefusalError(f"{sheet.name} has no column of gene names or sample ids. Save it with them.")
        columns = np.array(sheet.header, object)[~is_label].tolist()
        if (
            sheet.frame is not None
            and not units
            and all(kind.kind in "fiu" for kind in sheet.frame.dtypes[~is_label])
        ):
            values = sheet.frame.iloc[:, ~is_label].to_numpy(float, na_value=np.nan)
            text = sheet.frame.iloc[:, is_label].astype("string").fillna("").map(str.strip).to_numpy(object)
        else:
            values, text = _parse(source, sheet, chain(first, rows), is_label, columns)
    names = distinct(sheet.header[at] for at in range(width) if is_label[at])
    labels = pd.DataFrame(text, columns=names, dtype=object)
    labels = labels.loc[:, (labels != "").any() | (np.arange(len(names)) == 0)]
    if labels.shape[1] > 1 and counts_rows(labels.iloc[:, 0]):
        labels = labels.iloc[:, 1:]
    return Grid(sheet.name, values, columns, labels, [*sheet.metadata, *(cells_of(row)[0] for row in units)])


def counts_rows(column: pd.Series) -> bool:
    """Whether a column is only the row numbers that R, pandas or a person put beside a table."""
    if not re.fullmatch(r"(unnamed_)?\d*|x|index|row|no|nr", snake(column.name)):
        return False
    most = 10 * len(column)  # a filtered table keeps its numbers, but probe ids are larger still
    return all(isinstance(cell, str) and cell.isdecimal() and int(cell) <= most for cell in column)


def _is_one_word(row: str) -> bool:
    """Whether the last cells of a row repeat one text, which is neither a number nor a missing value."""
    last = cells_of(row)[1:][-4:]
    return len(last) > 1 and len(set(last)) == 1 and not (is_number(last[0]) or is_missing(last[0]))


def _whole_rows(sheet: Sheet) -> Iterator[str]:
    width = len(sheet.header)
    named = max(at for at, name in enumerate(sheet.header) if name or not at) + 1
    for row in sheet.rows:
        short = width - 1 - row.count("\t")
        if short > width - named:
            raise RefusalError(
                f"In {sheet.name}, the row {cells_of(row)[0]!r} has {width - short} of {named} cells. "
                "If the file was cut short, copy it again. Otherwise complete that row or delete it."
            )
        yield fitted(row, sheet) if short < 0 else row + "\t" * short


def _cells(rows: list[str]) -> pa.Array:
    return pc.split_pattern(pa.array(rows, pa.large_string()), "\t").flatten()


def _label_columns(header: list[str], cells: pa.Array, rows: int) -> np.ndarray:
    """The columns that hold mostly text or are named like annotation, and a first one of numeric ids."""
    cells = pc.utf8_trim_whitespace(cells)
    numeric, missing = (
        pc.match_substring_regex(cells, pattern).to_numpy(False).reshape(rows, -1).sum(0)
        for pattern in (NUMBER, MISSING)
    )
    is_label = rows - missing > 2 * numeric
    is_label |= [not name or ANNOTATION.fullmatch(snake(name)) is not None for name in header]
    first = cells.take(np.arange(rows) * len(header))
    measured = pc.match_substring_regex(first, r"^-|[.,]0*[1-9]").true_count > 0
    last = cells.take(np.arange(1, rows + 1) * len(header) - 1)
    ids_come_last = is_label[-1] and is_label.sum() == 1 and len(last.unique()) > 0.9 * rows
    is_label[0] |= not (measured or ids_come_last) or snake(header[0]).endswith("_id")
    return is_label


def _parse(
    source: Source, sheet: Sheet, rows: Iterator[str], is_label: np.ndarray, columns: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    # A bytearray grows in place, where a list of blocks would need a second copy to be joined.
    buffer, text = bytearray(), []
    most, comma_is_decimal, point_is_decimal = most_values(), sheet.semicolons, False
    if sheet.is_text and has_more_lines(Path(source), most // len(columns) + len(sheet.above) + 3):
        raise too_large(sheet.name)
    while block := take(rows, BLOCK_CHARACTERS):
        cells, mask = _cells(block), np.tile(is_label, len(block))
        text += pc.utf8_trim_whitespace(cells.take(np.flatnonzero(mask))).to_pylist()
        cells = cells.filter(pa.array(~mask))
        if any("," in row for row in block) and pc.match_substring(cells, ",").true_count:
            cells, comma_is_decimal = with_points(_trimmed(cells, block), comma_is_decimal)
        elif not point_is_decimal and pc.match_substring(cells, ".").true_count:
            cells = _trimmed(cells, block)
            point_is_decimal, cells = shows_decimal_points(cells), doubt_points(cells)
        buffer += _floats(cells, block, columns, sheet.name).data
        if len(buffer) > 8 * most:
            raise too_large(sheet.name)
    pa.default_memory_pool().release_unused()
    return np.frombuffer(buffer).reshape(-1, len(columns)), np.array(text, object).reshape(-1, is_label.sum())


def _trimmed(cells: pa.Array, block: list[str]) -> pa.Array:
    if all(row.isascii() and " " not in row and "'" not in row for row in block):
        return cells
    return without_spaces(pc.utf8_trim_whitespace(cells))


def _floats(cells: pa.Array, block: list[str], columns: list[str], name: str) -> np.ndarray:
    def cast(missing: pa.Array) -> np.ndarray:
        known = pc.if_else(missing, None, cells) if missing.true_count else cells
        return known.cast(pa.float64()).to_numpy(False)

    try:
        return cast(pc.is_in(cells, pa.array(["", "NA", "null"], cells.type)))
    except pa.ArrowInvalid:
        cells = pc.replace_substring(_trimmed(cells, block), "\u2212", "-")
    missing = pc.or_(pc.match_substring_regex(cells, MISSING), pc.equal(cells, "-"))
    try:
        return cast(missing)
    except pa.ArrowInvalid:
        text = pd.Series(cells.to_pylist())
        at = int(np.argmax(pd.to_numeric(text, errors="coerce").isna() & ~missing.to_numpy(False)))
    row, column = divmod(at, len(columns))
    grouped = all(map(is_number, text[at].split(" or ")))
    remedy = "Save the numbers without thousands separators" if grouped else "Correct it, or write NA"
    raise RefusalError(
        f"In {name}, row {cells_of(block[row])[0]!r}, column {columns[column]!r} holds {text[at]!r}, "
        f"which is not clearly a number. {remedy}."
    )
