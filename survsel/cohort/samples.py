"""Choosing samples, so that each patient counts once and none can straddle a split."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from survsel.cohort.join import Conditions, Joined
from survsel.cohort.names import BARCODE, match_names, tcga_patient, tcga_sample
from survsel.cohort.notes import Notes, exclude_option
from survsel.errors import RefusalError
from survsel.tables.cells import as_list, find_column, label, snake
from survsel.wording import count, some

Where = Mapping[str, object] | Iterable[str] | str | None

PATIENT = re.compile(
    r"(bcr_)?(patient|subject|individual|donor|participant|case(?=_?id))_?(id|no|number|barcode)?"
)
TISSUE = re.compile(r"tissue(_type)?|(sample|specimen)_type|source_name")
NORMAL = re.compile(r"(?i)\b(normal(?!.like)|non.?tumou?r\w*|adjacent|healthy)\b")


def conditions(where: Where) -> Conditions:
    """The values allowed in each column, from a mapping or from strings such as ``tissue=tumour``."""
    if isinstance(where, Mapping):
        return {name: [label(value) for value in as_list(values)] for name, values in where.items()}
    allowed: Conditions = {}
    for text in [where] if isinstance(where, str) else where or ():
        # GEO's keys may hold = inside brackets.
        parts = re.fullmatch(r"((?:\([^)]*\)|[^=])+)=(.*)", text)
        if not parts:
            raise RefusalError(f"{text!r} is not a condition. Write --where COLUMN=VALUE.")
        allowed.setdefault(parts[1].strip(), []).append(label(parts[2]))
    return allowed


def choose(joined: Joined, where: Conditions, exclude: list[str], notes: Notes) -> pd.DataFrame:
    """Apply the user's `exclude` (sample or patient ids) and `where`."""
    clinical = joined.clinical
    if exclude:
        ids = clinical[joined.id_columns + _named(PATIENT, clinical)]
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
    """Of TCGA barcodes, keep each patient's first tumour (01 is the primary), and no normal tissue."""
    types = {
        name: int(parts[2]) for name in clinical.index if (parts := BARCODE.fullmatch(name)) and parts[2]
    }
    normal = (
        [name for name, kind in types.items() if kind >= 10] if min(types.values(), default=10) < 10 else []
    )
    ranked = sorted(set(types) - set(normal), key=lambda name: (tcga_sample(name), name))
    further = pd.Index(ranked)[pd.Index(map(tcga_patient, ranked)).duplicated()].tolist()
    notes.left_out(normal, "TCGA sample", "of normal tissue")
    notes.left_out(further, "TCGA sample", "from a patient whose primary (or first) tumour is kept")
    return clinical.drop(index=normal + further)


def refuse_repeats(clinical: pd.DataFrame, id_columns: list[str], used: Collection[str]) -> None:
    """Refuse normal tissue among tumours, and two samples of a patient. `used` columns are meant to vary."""
    for name in _named(TISSUE, clinical):
        tissue = clinical[name].dropna()
        normal = tissue.map(lambda cell: bool(NORMAL.search(cell.replace("_", " ")))).astype(bool)
        if name not in used and normal.any() and not normal.all():
            raise RefusalError(
                f"{name} marks {count(normal.sum(), 'sample')} as normal tissue "
                f"({some(tissue.index[normal])}). "
                f'Keep the tumours with --where "{name}={tissue[~normal].mode().iloc[0]}" (where=), '
                "or name every value to keep, each in its own --where."
            )
    for name in dict.fromkeys(_named(PATIENT, clinical) + id_columns):
        patients = clinical[name].dropna()
        again = patients.duplicated()
        if again.any() and (name in id_columns or patients.nunique() > 2):
            raise RefusalError(
                f"By {name}, the patients {some(patients[again].unique())} have more than one sample, which "
                "would be on both sides of a split. Keep one each with --where COLUMN=VALUE (where=), or "
                f"with {exclude_option(patients.index[again])}."
            )


def similar_pairs(profiles: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of rows (samples x genes, log scale) that are as alike as technical replicates.

    Such a pair's squared distance is under a fifth of that from either sample to its fourth neighbour.
    Distinct patients of real cohorts stay above a quarter. With few genes, neighbours can be close by
    chance, so only identical profiles count.
    """
    n, p = profiles.shape
    if n < 6 or p < 5:
        return []
    frame = pd.DataFrame(profiles)
    spread = frame.std().fillna(0).to_numpy()
    genes = np.argsort(-spread, kind="stable")[: min(1000, np.count_nonzero(spread))]
    if len(genes) < 5 or (len(genes) < 100 and len(np.unique(profiles)) < n):  # calls, not measurements
        return []
    centred = np.nan_to_num(profiles[:, genes] - frame.mean().to_numpy()[genes])
    # A replicate may be brighter throughout.
    scores = (centred - centred.mean(1, keepdims=True)) / spread[genes]
    squares = np.einsum("ij,ij->i", scores, scores)
    nearest, distances = np.empty((n, 4), int), np.empty((n, 4))
    for start in range(0, n, 256):
        rows = np.arange(start, min(start + 256, n))
        apart = squares[rows, None] + squares - 2 * scores[rows] @ scores.T
        apart[rows - start, rows] = np.inf
        nearest[rows] = np.argpartition(apart, range(4), axis=1)[:, :4]
        distances[rows] = np.take_along_axis(apart, nearest[rows], 1)
    usual = np.minimum(distances[:, 3:], distances[nearest, 3])
    close = (distances < (0.2 if len(genes) >= 100 else 0) * usual) | (distances < 1e-9 * len(genes))
    return sorted(
        {(int(min(i, j)), int(max(i, j))) for i, j in zip(np.nonzero(close)[0], nearest[close], strict=True)}
    )


def check_similar(profiles: np.ndarray, samples: pd.Index, allowed: bool, notes: Notes) -> None:
    """Refuse near-identical profiles, or warn of them if they are `allowed`."""
    if not (pairs := similar_pairs(profiles)):
        return
    alike = some(f"{samples[i]} = {samples[j]}" for i, j in pairs)
    fact = f"These samples have near-identical profiles: {alike}."
    if not allowed:
        raise RefusalError(
            f"{fact} Replicates of a patient would be on both sides of a split. Keep one each with "
            f"{exclude_option(samples[j] for _, j in pairs)}. "
            "If they are different patients, add --allow-similar (allow_similar=True)."
        )
    notes.warn(f"{fact} If they are the same patient, validation is optimistic.")


def _named(pattern: re.Pattern[str], clinical: pd.DataFrame) -> list[str]:
    return [name for name in clinical if pattern.fullmatch(snake(name).removesuffix("_ch1"))]
