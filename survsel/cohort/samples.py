"""Choosing samples: those that the user asked for, and no normal tissue."""

import re
from collections.abc import Collection, Iterable, Mapping
from shlex import quote

import pandas as pd

from survsel.cohort.join import Conditions, Joined
from survsel.cohort.names import BARCODE, match_names, primary_first, tcga_patient
from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.tables.cells import as_list, find_column, label, snake
from survsel.wording import count, some

Where = Mapping[str, object] | Iterable[str] | str | None

_PERSON = "patient|subject|individual|donor|participant"
PATIENT = re.compile(rf"(\w+_)?({_PERSON}|case)_?(id|barcode)|({_PERSON})_?(no|number)?")
TISSUE = re.compile(r"tissue(_type)?|(sample|specimen)_type|source_name")
NORMAL = re.compile(r"(?i)\b(normal(?!.like)|non.?tumou?r\w*|adjacent|healthy)\b")


def conditions(where: Where, option: str = "--where") -> Conditions:
    """The values allowed in each column, from a mapping or from strings such as ``tissue=tumour``."""
    if isinstance(where, Mapping):
        return {name: [label(value) for value in as_list(values)] for name, values in where.items()}
    allowed: Conditions = {}
    for text in [where] if isinstance(where, str) else where or ():
        # GEO's keys may hold = inside brackets.
        parts = re.fullmatch(r"((?:\([^)]*\)|[^=])+)=(.*)", text)
        if not parts:
            raise RefusalError(f"{text!r} is not a condition. Write {option} COLUMN=VALUE.")
        allowed.setdefault(parts[1].strip(), []).append(label(parts[2]))
    return allowed


def choose(joined: Joined, where: Conditions, exclude: list[str], notes: Notes) -> pd.DataFrame:
    """Apply the user's `exclude` (sample or patient ids) and `where`."""
    clinical = joined.clinical
    if exclude:
        ids = clinical[joined.id_columns + columns_named(PATIENT, clinical)]
        real = {*joined.ids, *(name for _, column in ids.items() for name in column.dropna())}
        found = match_names(exclude, real)
        if unknown := [name for name in exclude if name not in found]:
            raise RefusalError(f"No sample has the id {some(unknown)}. Correct --exclude (exclude=).")
        named = set(found.values())
        # A sample's own id wins over the same text in another column, where it may be another patient's.
        others = ids.isin(named - set(clinical.index)).any(axis=1)
        out = clinical.index.isin(named) | others.to_numpy()
        notes.left_out(clinical.index[out], "sample", "on request")
        clinical = clinical[~out]
    for name, wanted in where.items():
        cells = clinical[find_column(name, clinical.columns)]
        kept = cells.map(label).isin(wanted)
        if not kept.any():
            raise RefusalError(
                f"No sample has {cells.name}={some(wanted)}. Its values are "
                f"{some(cells.dropna().unique(), 10)}. Correct --where (where=)."
            )
        notes.left_out(cells.index[~kept], "sample", f"whose {cells.name} is not {' or '.join(wanted)}")
        clinical = clinical[kept]
    if not len(clinical):
        raise RefusalError("No sample is left. Check the ids in the file, and in --exclude (exclude=).")
    return clinical


def primary_tumours(clinical: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """Of TCGA and TARGET barcodes, keep each patient's primary (or first) tumour, and no normal tissue."""
    types = {
        name: int(parts[2]) for name in clinical.index if (parts := BARCODE.fullmatch(name)) and parts[2]
    }
    normal = (
        [name for name, kind in types.items() if kind >= 10] if min(types.values(), default=10) < 10 else []
    )
    ranked = sorted(set(types) - set(normal), key=primary_first)
    further = pd.Index(ranked)[pd.Index(map(tcga_patient, ranked)).duplicated()].tolist()
    notes.left_out(normal, "sample", "of normal tissue")
    notes.left_out(further, "sample", "from a patient whose primary (or first) tumour is kept")
    return clinical.drop(index=normal + further)


def refuse_normal_tissue(clinical: pd.DataFrame, in_use: Collection[str]) -> None:
    """Refuse normal tissue among tumours, unless the column that says so is `in_use`."""
    for name in columns_named(TISSUE, clinical):
        tissue = clinical[name].dropna()
        normal = tissue.map(lambda cell: bool(NORMAL.search(cell.replace("_", " ")))).astype(bool)
        if name not in in_use and normal.any() and not normal.all():
            tumours = " ".join(f"--where {quote(f'{name}={kind}')}" for kind in tissue[~normal].unique())
            raise RefusalError(
                f"{name} marks {count(normal.sum(), 'sample')} as normal tissue "
                f"({some(tissue.index[normal])}). Keep the tumours with {tumours} (where=)."
            )


def columns_named(pattern: re.Pattern[str], clinical: pd.DataFrame) -> list[str]:
    """The columns whose names match, with or without the ending that GEO gives them."""
    return [name for name in clinical if pattern.fullmatch(snake(name).removesuffix("_ch1"))]
