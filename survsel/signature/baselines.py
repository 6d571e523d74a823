"""What turns a survival signature's score into the chance of the event, in each stratum and study."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survsel.checks.outcome import stratum_labels, unpack
from survsel.checks.studies import WITHIN, stratum_in_study
from survsel.cohort.cohort import Cohort
from survsel.errors import RefusalError
from survsel.methods.baseline_hazards import AdditiveBaseline, CoxBaseline, check_times
from survsel.methods.strata import NO_STRATA, Stratum, fit_strata
from survsel.tables.cells import label
from survsel.wording import count, some

KINDS: dict[str, Any] = {"cox": CoxBaseline, "additive": AdditiveBaseline}
_UNNAMED_STUDY = re.compile(r"study \d+")  # the next cohort's "study 1" is another


@dataclass(frozen=True)
class Baselines:
    """`strata` serve any patient. If studies were pooled, they are those of all the studies together.

    `studies` then has each one's own, for further patients of a study that training had.
    """

    strata: dict[str, Stratum]
    studies: dict[str, Stratum] | None = None

    @classmethod
    def pooled(
        cls, own: dict[str, Stratum], cohort: Cohort, score: np.ndarray, other: np.ndarray
    ) -> Baselines:
        """From a model's `own` baselines, and its scores for the event and the `other` cause."""
        outcome = unpack(cohort.y)._replace(stratum=cohort.strata)
        named = {name: found for name, found in own.items() if not _UNNAMED_STUDY.fullmatch(_study_of(name))}
        return cls(fit_strata(KINDS[cls(own).model], outcome, score, other), named)

    @property
    def longest(self) -> Stratum:
        """The stratum that was followed longest."""
        return max(self.strata.values(), key=lambda stratum: stratum.follow_up)

    @property
    def model(self) -> str:
        return next(name for name, kind in KINDS.items() if isinstance(self.longest.baseline, kind))

    @property
    def is_stratified(self) -> bool:
        """Whether a patient needs a stratum."""
        return NO_STRATA not in self.strata

    @property
    def is_pooled(self) -> bool:
        return self.studies is not None

    @property
    def has_competing(self) -> bool:
        return self.longest.competing is not None

    @property
    def times(self) -> np.ndarray:
        """The training times at which any baseline changes."""
        return np.concatenate([stratum.baseline.times for stratum in self.strata.values()])

    def assign(self, n: int, strata: ArrayLike | None, study: np.ndarray | None) -> list[Stratum | None]:
        """Each of n patients' baseline; None for a stratum that training did not have."""
        labels = self._labels(strata, n)
        assigned = _look_up(self.strata, [NO_STRATA] * n if labels is None else labels)
        if study is None or not self.studies:
            return assigned
        own = _look_up(self.studies, np.asarray(stratum_in_study(study, labels)))
        return [first or second for first, second in zip(own, assigned, strict=True)]

    def _labels(self, strata: ArrayLike | None, n: int) -> np.ndarray | None:
        if not self.is_stratified:
            return None
        if strata is None:
            raise RefusalError(
                f"Each stratum ({some(self.strata)}) has its own baseline hazard, so an absolute risk needs "
                "the patient's. Give it with --strata (strata=)."
            )
        given = pd.Series(strata if np.ndim(strata) else [strata] * n, dtype=object).replace("", np.nan)
        if len(given) != n:
            raise RefusalError(f"strata has {count(len(given), 'label')}, for {count(n, 'patient')}.")
        return np.where(given.isna(), "", stratum_labels(given.fillna("?")))


def chances(
    assigned: list[Stratum | None], score: np.ndarray, other: np.ndarray, times: ArrayLike
) -> np.ndarray:
    """Of no event of any kind, and of the event, of shape (2, n, len(times)). NaN where there is no data."""
    at, identities = check_times(times), np.array(list(map(id, assigned)))
    found = np.full((2, len(score), len(at)), np.nan)
    for identity, stratum in dict(zip(identities.tolist(), assigned, strict=True)).items():
        if stratum is not None:
            rows = identities == identity
            found[:, rows] = stratum.chances(score[rows], at, other[rows])
    return found


def _look_up(strata: dict[str, Stratum], names: Iterable[str]) -> list[Stratum | None]:
    """By the exact name, or else in any case."""
    loosely = {label(name): stratum for name, stratum in strata.items()}
    return [strata.get(name) or loosely.get(label(name)) for name in names]


def _study_of(stratum: str) -> str:
    return stratum.partition(WITHIN)[0]
