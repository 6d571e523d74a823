"""Studies and strata: who is in which, and putting each study's genes on one scale."""

from collections.abc import Iterator, Mapping
from shlex import quote
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from survsel.checks.outcome import is_survival, unpack
from survsel.checks.studies import stratum_in_study
from survsel.cohort.cohort import WITHIN_STUDY
from survsel.cohort.covariates import spelt_alike
from survsel.cohort.notes import Notes, exclude_option
from survsel.cohort.pooling import FILE_COLUMN
from survsel.errors import RefusalError
from survsel.tables.cells import Names, find_column, find_columns, listed, matching_columns
from survsel.wording import count, some

FEWEST_FOR_SPREAD = 10
LARGEST_RATIO_OF_FOLLOW_UP = 7  # weeks against days. Studies in one unit seldom differ by half as much
_BLOCK = 4096  # genes at a time, so that no study is copied whole


class Grouping(NamedTuple):
    """The clinical columns of the study and of the strata, and whether several files were pooled."""

    study: str | None
    strata: list[str]
    is_pooled: bool

    @classmethod
    def find(
        cls,
        clinical: pd.DataFrame,
        study: str | None,
        strata: Names,
        is_pooled: bool,
        training: Mapping[str, Any] | None,
    ) -> Grouping:
        """Where no study is named, it is in the `training` cohort's column, or else each file is one."""
        study = study or carried_over("study", training, clinical)
        study = FILE_COLUMN if study is None and is_pooled else study
        column = None if study is None else find_column(study, clinical.columns)
        needed = [name for name in (training or {}).get("strata", ()) if name in listed(strata)]
        if absent := [name for name in needed if not matching_columns(name, clinical.columns)]:
            raise RefusalError(
                f"Training was stratified by {some(absent)}, which the clinical data lacks. Add that "
                "column, or name the one that has its values with --strata (strata=)."
            )
        return cls(column, find_columns(strata, clinical.columns), is_pooled)

    @property
    def columns(self) -> list[str]:
        return self.strata if self.study is None else [self.study, *self.strata]

    def as_text(self) -> dict[str, Any]:
        """For a cohort's ``reading``."""
        return {role: names for role, names in (("study", self.study), ("strata", self.strata)) if names}

    def labels(self, clinical: pd.DataFrame) -> pd.DataFrame:
        """Each sample's `study` and `stratum`, as far as there are any. NaN where a cell is blank."""
        table = pd.DataFrame(index=clinical.index)
        if self.study is not None:
            table["study"] = spelt_alike(clinical[self.study])
        if self.strata:
            first, *others = (spelt_alike(clinical[name]) for name in self.strata)
            table["stratum"] = first.str.cat(others, sep=", ") if others else first
        return table

    def batches(self, clinical: pd.DataFrame, training: Mapping[str, Any] | None) -> pd.Series | None:
        """The groups within which genes are z-scored: the studies, and the files of one that has several."""
        if self.study is None:
            is_new_study = training is not None and training.get(WITHIN_STUDY)
            return pd.Series("this study", clinical.index) if is_new_study else None
        study = spelt_alike(clinical[self.study])
        if len(blank := study.index[study.isna()]):
            raise RefusalError(f"{self.study} is blank for {some(blank)}. Add {exclude_option(blank)}.")
        if self.is_pooled and clinical[FILE_COLUMN].groupby(study).nunique().max() > 1:
            return study + " in " + clinical[FILE_COLUMN]
        return study


def carried_over(role: str, training: Mapping[str, Any] | None, clinical: pd.DataFrame) -> str | None:
    """The column that had a role in the `training` cohort's ``reading``, if this table has it too."""
    name = (training or {}).get(role)
    return name if name and matching_columns(name, clinical.columns) else None


def stratified(y: np.ndarray, groups: pd.DataFrame, notes: Notes, *, check_units: bool) -> np.ndarray:
    """A survival outcome with a stratum for each of the `groups`. A response stays as it is."""
    _describe(groups, y, notes)
    if not is_survival(y) or groups.empty:
        return y
    study, strata = (groups[role].to_numpy(str) if role in groups else None for role in ("study", "stratum"))
    if study is not None and check_units:
        _refuse_mixed_units(study, y["time"])
    return unpack(y)._replace(stratum=stratum_in_study(study, strata)).pack()


def _describe(groups: pd.DataFrame, y: np.ndarray, notes: Notes) -> None:
    """Give the size of each study and stratum. Refuse strata so small that few patients can be compared."""
    event = y["event"] if is_survival(y) else y == 1
    for role, labels in groups.items():
        sizes = pd.Series(event).groupby(labels.to_numpy()).agg(["size", "sum"])
        plural, noun = "studies" if role == "study" else "strata", "event" if is_survival(y) else "response"
        if role == "stratum" and len(sizes) > len(y) / 2:
            raise RefusalError(
                f"--strata (strata=) puts {count(len(y), 'sample')} in {len(sizes):,} strata "
                f"({some(sizes.index)}), so most have nobody to be compared with. Group its values, or name "
                "it in --covariates (covariates=)."
            )
        shown = (f"{name} ({count(n, 'sample')}, {count(m, noun)})" for name, n, m in sizes.itertuples())
        notes.add(f"The {plural} are {some(shown, 12)}.")
        if is_survival(y) and len(idle := sizes.index[sizes["sum"] == 0]):
            notes.warn(f"The {role} {some(idle)} has no event, so it says nothing about the genes.")


def _refuse_mixed_units(study: np.ndarray, time: np.ndarray) -> None:
    """Refuse studies whose follow-up differs as days do from months."""
    longest = pd.Series(time).groupby(study).max()
    if longest.max() >= LARGEST_RATIO_OF_FOLLOW_UP * longest.min():
        raise RefusalError(
            f"Follow-up runs to {longest.max():g} in {longest.idxmax()} and to {longest.min():g} in "
            f"{longest.idxmin()}, so their units seem to differ. Write all the times in one unit. If they "
            "are in one already, name it with --time-unit (time_unit=)."
        )


def refuse_constant_within(encoded: pd.DataFrame, y: np.ndarray) -> None:
    """Refuse a covariate that the strata determine, since their baselines leave it no effect."""
    stratum = unpack(y).stratum
    if stratum is not None and len(flat := encoded.columns[(encoded.groupby(stratum).nunique() <= 1).all()]):
        raise RefusalError(
            f"The covariate {some(flat)} does not vary within any study or stratum, so their baselines allow "
            f"for it already. Take {quote(flat[0].partition('=')[0])} out of --covariates (covariates=)."
        )


def warn_of_unmeasured(
    clinical: pd.DataFrame, covariates: list[str], groups: pd.DataFrame, notes: Notes
) -> None:
    """A covariate that a whole study lacks is imputed there, which adjusts for nothing."""
    for name in covariates if "study" in groups else ():
        known = clinical[name].notna().groupby(groups["study"]).any()
        if not known.all():
            notes.warn(
                f"{name} is missing throughout {some(known.index[~known])}. There the genes can stand in "
                "for it, so they may seem to add more than they do."
            )


def rows_by_study(study: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """Each study's name and row numbers. One too small to show the spread of a gene is refused."""
    for name, rows in study.groupby(study, sort=True).indices.items():
        if len(rows) < FEWEST_FOR_SPREAD:
            remedy = "Give them together with others who were measured with them"
            if len(rows) < len(study):
                remedy += f", or add {exclude_option(study.index[rows])}"
            raise RefusalError(
                f"Genes are z-scored within each study, which takes at least {FEWEST_FOR_SPREAD} patients, "
                f"and {name} has {len(rows)}. {remedy}."
            )
        yield str(name), rows


def z_score_within(matrix: np.ndarray, study: pd.Series) -> None:
    """Give each gene mean 0 and standard deviation 1 in each study, in place; or 0 where it is constant."""
    for _, rows in rows_by_study(study):
        for start in range(0, matrix.shape[1], _BLOCK):
            block = pd.DataFrame(matrix[rows, start : start + _BLOCK], copy=False)
            spread = block.std(ddof=0).where(block.max() > block.min(), np.inf)
            matrix[rows, start : start + _BLOCK] = (block - block.mean()) / spread


def comparable_profiles(profiles: np.ndarray, study: pd.Series) -> np.ndarray:
    """Centred within each study and in its typical spread. Unlike z-scores, silent genes stay quiet."""
    profiles = profiles.copy()
    for _, rows in rows_by_study(study):
        own = pd.DataFrame(profiles[rows])
        profiles[rows] = (own - own.mean()) / (own.std().mean() or 1)
    return profiles
