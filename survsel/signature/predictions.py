"""The table that `Signature.predict` gives: scores, chances, and remarks on them."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.methods.strata import Stratum
from survsel.signature.baselines import Baselines, chances
from survsel.wording import count, some

if TYPE_CHECKING:
    from survsel.signature.formula import Signature

RESCALED = "rescaled: probabilities assume a case mix similar to that of training"
UNKNOWN_STRATUM = "the stratum is blank or was not in training, so there is no absolute risk"
NEW_STUDY = "a new study: probabilities assume the baseline hazard of the training studies together"


class NewPatients(NamedTuple):
    """`X` is on the training scale. `unscorable` has the reason why each cannot be scored, or a blank."""

    X: pd.DataFrame
    unscorable: np.ndarray
    strata: ArrayLike | None
    study: np.ndarray | None
    was_rescaled: bool


def prediction_table(
    signature: Signature, patients: NewPatients, times: ArrayLike | None, notes: Notes
) -> pd.DataFrame:
    """A row per patient. What cannot be predicted is blank, and `note` says why."""
    X, unscorable, strata, study, was_rescaled = patients
    risk = signature.risk(X)
    table = pd.DataFrame({"risk": risk, "group": signature.groups(risk, notes)}, X.index)
    remarks: list[list[str]] = [[]] * len(X)
    if signature.baselines is None:
        if times is not None:
            raise RefusalError("This signature predicts a response, not survival. Drop --times (times=).")
        table["probability"] = expit(risk)
    else:
        columns, remarks = _survival_columns(
            signature.baselines, signature.scores(X), times, strata, study, notes
        )
        table = table.assign(**columns)
    if signature.genes and was_rescaled:
        remarks = [[RESCALED, *own] for own in remarks]

    table[unscorable != ""] = np.nan
    table["n_imputed"] = X.isna().sum(axis=1)
    if any(remarks) or any(unscorable):
        table["note"] = [reason or "; ".join(own) for reason, own in zip(unscorable, remarks, strict=True)]
    if any(unscorable):
        notes.warn(f"{some(X.index[unscorable != ''])} could not be scored. The column note says why.")
    return table


def _survival_columns(
    baselines: Baselines,
    scores: tuple[np.ndarray, np.ndarray],
    times: ArrayLike | None,
    strata: ArrayLike | None,
    study: np.ndarray | None,
    notes: Notes,
) -> tuple[dict[str, np.ndarray], list[list[str]]]:
    """The columns by name, and each patient's remarks."""
    middle = min(float(f"{np.median(baselines.times):.2g}"), baselines.longest.follow_up)
    at = np.atleast_1d(middle if times is None else times)
    assigned = baselines.assign(len(scores[0]), strata, study)
    free, incidence = chances(assigned, *scores, at)
    parts = {"incidence": incidence, "event_free": free} if baselines.has_competing else {"survival": free}
    columns = {f"{name}_{time:.10g}": part[:, k] for name, part in parts.items() for k, time in enumerate(at)}

    if unknown := sum(stratum is None for stratum in assigned):
        notes.warn(
            f"For {count(unknown, 'patient')}, {UNKNOWN_STRATUM}. Training had {some(baselines.strata)}."
        )
    if ends := sorted({own.follow_up for own in assigned if own is not None and own.follow_up < at.max()}):
        shown = some(f"{end:g}" for end in ends)
        notes.warn(f"Training follow-up ended at {shown}. Predictions for later times are blank.")
    return columns, [_remarks(baselines, own, at.max()) for own in assigned]


def _remarks(baselines: Baselines, own: Stratum | None, last: float) -> list[str]:
    if own is None:
        return [UNKNOWN_STRATUM]
    remarks = []
    if baselines.is_pooled and any(own is stratum for stratum in baselines.strata.values()):
        remarks.append(NEW_STUDY)
    if own.start > 0:
        remarks.append(f"for a patient who was free of events at {own.start:g}, the first entry in training")
    if last > own.follow_up:
        remarks.append(f"training follow-up ended at {own.follow_up:g}, so later times are blank")
    return remarks
