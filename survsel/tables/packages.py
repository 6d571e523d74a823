"""The files of statistics packages, each read by its own library. Value labels replace their codes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from survsel.errors import RefusalError


def _r_objects(path: Path) -> list[Any]:
    import rdata

    if path.suffix.lower() == ".rds":
        return [rdata.read_rds(path, default_encoding="utf-8")]
    return list(rdata.read_rda(path, default_encoding="utf-8").values())


def _read_r(path: Path) -> pd.DataFrame:
    tables = [found for found in _r_objects(path) if getattr(found, "ndim", 0) == 2]
    if len(tables) != 1:
        raise ValueError(f"it holds {len(tables)} data frames or matrices, not one")
    table = (
        tables[0] if isinstance(tables[0], pd.DataFrame) else tables[0].to_pandas().rename_axis(index=None)
    )
    return table.reset_index(drop=True) if table.index.dtype.kind == "i" else table  # R's row numbers


_READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    ".sav": pd.read_spss,
    ".dta": pd.read_stata,
    ".sas7bdat": lambda path: pd.read_sas(path, encoding="infer"),
    ".xpt": lambda path: pd.read_sas(path, encoding="cp1252"),
    ".rds": _read_r,
    ".rda": _read_r,
    ".rdata": _read_r,
}


def read_package_file(path: Path) -> pd.DataFrame | None:
    """The table in a file of SPSS, Stata, SAS or R; None for any other kind of file."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        return None
    try:
        return reader(path)
    except Exception as error:  # each library has errors of its own for a damaged file
        raise RefusalError(f"{path.name} cannot be read: {error}. Save the table as CSV.") from error
