"""Any table, whatever its format, as a header and a stream of rows.

A row is one string with tabs between its cells, so that a matrix of millions of cells is never
held as Python objects.
"""

import csv
import gzip
import io
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from itertools import chain, islice, takewhile
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import chardet
import pandas as pd
import pyarrow as pa

from survsel.errors import RefusalError
from survsel.tables.cells import is_number
from survsel.tables.limits import most_values, too_large
from survsel.tables.packages import read_package_file

type Source = str | PathLike[str] | pd.DataFrame

LONGEST_LINE = 10**8
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
DECODED_AHEAD = 1 << 23  # bytes that decide the encoding: the whole of any clinical table
COMMENT = re.compile(r'"?[#!]|\^[A-Z]+ = ')  # the last begins a record of GEO's SOFT files
_MOST_BLANK_COLUMNS = 8  # that are kept at the end of a header, since a column may have no name
TABLE_END = re.compile(r"!\w+_table_end")


@dataclass
class Sheet:
    """An open table. `above` holds the rows before the header; `frame` the table, if it came typed."""

    name: str
    above: list[str]
    header: list[str]
    rows: Iterator[str]
    semicolons: bool
    frame: pd.DataFrame | None
    metadata: Sequence[str] = ()  # the names of rows that the format declares to be no measurements
    is_text: bool = False  # whether each row is a line of the file


def name_of(source: Source) -> str:
    """What messages call a source."""
    return "the DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name


def cells_of(row: str) -> list[str]:
    """A row's trimmed cells."""
    return [cell.strip() for cell in row.split("\t")]


def take(rows: Iterator[str], characters: int, least: int = 1, most: int | None = None) -> list[str]:
    """The next rows, up to about so many characters."""
    taken = []
    for row in islice(rows, most):
        taken.append(row)
        characters -= len(row)
        if characters <= 0 and len(taken) >= least:
            break
    return taken


@contextmanager
def open_sheet(source: Source) -> Iterator[Sheet]:
    """Open delimited text (gzipped or not), a workbook, Parquet, a package's file or a DataFrame."""
    name = name_of(source)
    try:
        with ExitStack() as stack:
            yield _open(source, name, stack)
    except UnicodeError as error:
        raise RefusalError(f"{name} has characters that cannot be decoded. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error, BadZipFile, csv.Error, pa.ArrowException) as error:
        raise RefusalError(
            f"{source if not isinstance(source, pd.DataFrame) else name} cannot be read: "
            f"{getattr(error, 'strerror', None) or error}. Check the path, and that the file is whole."
        ) from error


def _open(source: Source, name: str, stack: ExitStack) -> Sheet:
    if isinstance(source, pd.DataFrame):
        return _typed(source, name)
    file: Any = stack.enter_context(Path(source).expanduser().open("rb"))
    if (frame := read_package_file(Path(source).expanduser())) is not None:
        return _typed(frame, name)
    magic = file.peek(4)[:4]
    if magic == b"PAR1":
        import pyarrow.parquet as pq

        parquet = pq.ParquetFile(file)
        if parquet.metadata.num_rows * (parquet.metadata.num_columns - 1) > most_values():
            raise too_large(name)
        return _typed(parquet.read().to_pandas(self_destruct=True), name)
    is_text = magic not in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
    if magic == b"PK\x03\x04":
        delimiter, (name, rows) = "\t", _workbook_rows(file, name, stack)
    elif magic == b"\xd0\xcf\x11\xe0":
        delimiter, rows = "\t", _old_workbook_rows(file, name)
    else:
        file = gzip.GzipFile(fileobj=file) if magic[:2] == b"\x1f\x8b" else file
        delimiter, rows = _text_rows(file, name, stack)
    rows = (row for row in rows if row and not row.isspace())
    above, header, rows = _find_header(rows, name)
    metadata = [cells_of(row)[0] for row in islice(rows, _gct_metadata_rows(above))]
    # A lone comment may follow the table, but an id may begin with # too.
    rows = takewhile(lambda row: not TABLE_END.match(row), rows)
    rows = (row for row in rows if not COMMENT.match(row) or "\t" in row.rstrip())
    return Sheet(name, above, header, rows, delimiter == ";", None, metadata, is_text)


def _gct_metadata_rows(above: list[str]) -> int:
    """How many rows under the header describe the samples. GCT 1.3 declares that in its second line."""
    declared = re.match(r"#1\.3\s+\d+\s+\d+\s+\d+\s+(\d+)", "\n".join(above[:2]))
    return int(declared[1]) if declared else 0


def _typed(frame: pd.DataFrame, name: str) -> Sheet:
    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        frame = pd.concat([frame.index.to_frame(name=frame.index.name or ""), frame], axis=1)
    blocks = (frame.iloc[at : at + 8].to_numpy(object, na_value="") for at in range(0, len(frame), 8))
    rows = (_row(map(str, cells)) for block in blocks for cells in block.tolist())
    return Sheet(name, [], [str(column).strip() for column in frame.columns], rows, False, frame)


def _row(cells: Iterable[str]) -> str:
    return "\t".join(cell.replace("\t", " ").replace("\n", " ") for cell in cells)


def _workbook_rows(file: Any, name: str, stack: ExitStack) -> tuple[str, Iterator[str]]:
    """The first sheet that is more than a cover page, and a name that says which it was."""
    import openpyxl

    def text(cell: Any) -> str:
        if isinstance(cell.value, date) and cell.number_format == "d-mmm":
            return f"{cell.value.day}-{cell.value:%b}"
        return "" if cell.value is None else str(cell.value).removesuffix(" 00:00:00")

    try:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except KeyError:
        raise RefusalError(
            f"{name} is an archive, not an .xlsx workbook. Unpack it, or save it as CSV."
        ) from None
    stack.callback(book.close)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        sheet.reset_dimensions()  # some programs store too small a size, which would cut the table short
    tables = (
        sheet
        for sheet in visible
        if sum(sum(cell is not None for cell in row) > 1 for row in islice(sheet.values, 50)) > 4
    )
    sheet = next(tables, visible[0])
    rows = _padded(_row(map(text, cells)) for cells in sheet.iter_rows())
    return f"{name} (sheet {sheet.title})" if len(visible) > 1 else name, rows


def _old_workbook_rows(file: Any, name: str) -> Iterator[str]:
    """The first sheet of an .xls workbook."""
    import xlrd

    try:
        table = pd.read_excel(file, engine="xlrd", header=None, dtype=str, na_filter=False)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise RefusalError(f"{name} cannot be read: {error}. Save it as CSV, with no password.") from None
    return map(_row, table.to_numpy())


def _padded(rows: Iterable[str]) -> Iterator[str]:
    """A workbook does not store the blank cells at the end of a row, unless they are formatted."""
    widest = 0
    for whole in rows:
        if not (filled := whole.rstrip("\t")):
            continue
        row = whole[: len(filled) + _MOST_BLANK_COLUMNS]
        widest = max(widest, row.count("\t"))
        yield row + "\t" * (widest - row.count("\t"))


def _text_rows(file: Any, name: str, stack: ExitStack) -> tuple[str, Iterator[str]]:
    head = file.read(DECODED_AHEAD) + file.readline(LONGEST_LINE)
    encoding = chardet.detect(head, max_bytes=sys.maxsize, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise RefusalError(f"{name} is not a table that can be read. Save it as CSV, .xlsx or Parquet.")
    file.seek(0)
    text = stack.enter_context(io.TextIOWrapper(file, encoding))

    def read_lines() -> Iterator[str]:
        while line := text.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE:
                raise too_large(name)
            yield line.lstrip("\ufeff")

    lines = read_lines()
    first = []
    for line in lines:  # a preamble says nothing of the delimiter, however long it is
        first.append(line)
        if not COMMENT.match(line):
            break
    first += take(lines, 2_000_000, least=12, most=300)
    delimiter = _delimiter(first)
    return delimiter, _split(chain(first, lines), delimiter)


def _delimiter(lines: list[str]) -> str:
    """The separator that gives the most rows the same width. Spaces are the last resort."""
    lines = [re.sub(r'"[^"]*"', "q", line) for line in lines if line.strip()]
    lines = [line for line in lines if not COMMENT.match(line)] or lines

    def agreement(delimiter: str) -> int:
        widths = Counter(line.count(delimiter) for line in lines)
        del widths[0]
        return max(widths.values()) if widths.total() > len(lines) / 4 else 0

    best = max("\t;,|", key=agreement)
    return best if agreement(best) or not agreement(" ") else " "


def _split(lines: Iterator[str], delimiter: str) -> Iterator[str]:
    """Only the part of a line up to its last quote needs the csv module."""
    for line in lines:
        row = line.rstrip("\n")
        if delimiter == " ":
            row = " ".join(row.split())
        elif delimiter != "\t":
            row = row.replace("\t", " ")
        end = row.rfind('"') + 1
        if not end:
            yield row.replace(delimiter, "\t")
        elif row.startswith(("!", "^")) and delimiter == "\t":  # GEO does not escape quotes
            yield _row(cell.strip('"') for cell in row.split("\t"))
        elif row.count('"', 0, end) % 2:
            yield _row(next(csv.reader(chain([line], lines), delimiter=delimiter, strict=True)))
        else:
            quoted = next(csv.reader([row[:end]], delimiter=delimiter, skipinitialspace=True))
            yield _row(quoted) + row[end:].replace(delimiter, "\t")


def _find_header(rows: Iterator[str], name: str) -> tuple[list[str], list[str], Iterator[str]]:
    """Skip comments and titles: the header is the first row about as full as the fullest."""
    above: list[str] = []
    while (row := next(rows, None)) is not None and COMMENT.match(row):
        above.append(row)
    first = [] if row is None else [row, *take(rows, 1_000_000, least=8, most=40)]
    if not first:
        raise RefusalError(f"{name} holds no table. Check that it is the right file.")

    def filled(row: str) -> int:
        cells = row.replace(" ", "").split("\t")
        return len(cells) - cells.count("") + (not cells[0])  # the corner cell may be blank

    def has_numbers(row: str) -> bool:
        return any(map(is_number, cells_of(row)))

    sizes = [0 if COMMENT.match(row) and not has_numbers(row) else filled(row) for row in first]
    at = next((i for i, size in enumerate(sizes) if size > max(sizes) / 2), 0)
    while at + 1 < len(first) and sizes[at + 1] > sizes[at] and not has_numbers(first[at + 1]):
        at += 1
    at, first = at + len(above), above + first
    # What looked like a comment (#id) or a title (R's header over one column) may be the header.
    previous = first[at - 1] if at else "!"
    wide_enough = filled(previous) >= filled(first[at]) - (previous[0] != "#")
    is_geo_field = previous[0] == "!" and at != 1  # alone, it is a header copied from a series matrix
    if wide_enough and not is_geo_field and has_numbers(first[at]) and not has_numbers(previous):
        at -= 1
    header, body = cells_of(first[at]), first[at + 1 :]
    header[0] = header[0].lstrip("# ") if re.match(r"#\s*[A-Za-z]", header[0]) else header[0]
    longer = [row.rstrip().count("\t") == len(header) for row in body]
    if sum(longer) > len(longer) / 4 and all(row.count("\t") != len(header) - 1 for row in body):
        header.insert(0, "")  # R leaves out the row names' heading
    return first[:at], header, chain(body, rows)


def fitted(row: str, sheet: Sheet) -> str:
    """A row without blank cells past the header's end. Any other surplus means that cells have shifted."""
    surplus = row.count("\t") + 1 - len(sheet.header)
    if surplus <= 0:
        return row
    kept, *extra = row.rsplit("\t", surplus)
    if "".join(extra).strip():
        raise RefusalError(
            f"In {sheet.name}, the row {cells_of(row)[0]!r} has {len(sheet.header) + surplus} cells but the "
            f"header has {len(sheet.header)}. Put quotes round any cell that holds the separator."
        )
    return kept
