"""Two samples of one patient, which would sit on both sides of a split."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc, pdtrc

from survsel.checks.outcome import is_survival
from survsel.cohort.leaks import rank_correlation
from survsel.cohort.names import natural_order
from survsel.cohort.notes import Notes, exclude_option
from survsel.cohort.profiles import Pair, neighbours
from survsel.cohort.samples import NORMAL, PATIENT, columns_named
from survsel.cohort.times import looks_like_dates
from survsel.errors import RefusalError
from survsel.tables.cells import label, numbers
from survsel.wording import some

MOST_SAMPLES = 6  # of one patient. Larger groups are batches or centres.
# The chance below which the outcomes that a column's groups share are no coincidence. Text that hardly ever
# repeats is likely to be an id in any case.
CHANCE, CHANCE_FOR_TEXT = 0.002, 0.02
HARMLESS_SHARE = 0.01  # of the samples. So few repeats can add only about as much to a concordance.
# The part of an id that may tell a patient's samples apart: the T1 of P1_T1 or T1-P1, or the a of 12a.
_SAMPLE_PARTS = (r"[\W_][^\W_]*$", r"(?<=\d)[A-Za-z]+\d?$", r"^[^\W_]*[\W_]")
_FIRST = re.compile(r"(?i)primary|initial|diagnos|baseline|pre.?(treat|therap)|\b(pre|tp)\b")
_LATER = re.compile(r"(?i)recurr|relapse|metasta|post.?(treat|therap)|\b(post|met|rec)\b")


def refuse_named_repeats(clinical: pd.DataFrame, id_columns: list[str]) -> None:
    """Refuse a repeated value in a column that is known to hold patients' ids."""
    for name in dict.fromkeys(columns_named(PATIENT, clinical) + id_columns):
        patients = clinical[name].dropna()
        if patients.duplicated().any() and (name in id_columns or patients.nunique() > 2):
            raise RefusalError(
                f"By {name}, the patients {some(patients[patients.duplicated()].unique())} have more than "
                f"one sample, which would be on both sides of a split. {_keep_one(clinical, patients)}"
            )


def check_unnamed_repeats(
    clinical: pd.DataFrame,
    y: np.ndarray,
    profiles: np.ndarray,
    in_use: Collection[str],
    allowed: bool,
    notes: Notes,
) -> None:
    """Refuse samples that the data shows to be one patient's, or warn of them if they are `allowed`."""
    for evidence, patients, is_certain in _suspects(clinical, y, profiles, in_use):
        groups = patients.index.to_series().groupby(patients.to_numpy(), sort=False).agg(list)
        alike = some(" = ".join(map(str, group)) for group in groups if len(group) > 1)
        fact, advice = f"These samples {evidence}: {alike}.", _keep_one(clinical, patients)
        if allowed:
            notes.warn(f"{fact} If they are the same patient, validation is optimistic.")
        elif not is_certain and patients.duplicated().sum() < HARMLESS_SHARE * len(clinical):
            notes.warn(f"{fact} They may be one patient, but are too few to move the results. {advice}")
        else:
            raise RefusalError(
                f"{fact} Samples of one patient would be on both sides of a split. {advice} "
                "If they are different patients, add --allow-similar (allow_similar=True)."
            )


def _suspects(
    clinical: pd.DataFrame, y: np.ndarray, profiles: np.ndarray, in_use: Collection[str]
) -> Iterator[tuple[str, pd.Series, bool]]:
    """Each kind of evidence found, the patient that it gives to each sample, and whether it is certain."""
    exits = y[["event", "time"]] if is_survival(y) else y  # a patient may be in two studies
    outcome = pd.Series(np.unique(exits, return_inverse=True)[1], clinical.index)
    for name, cells in clinical.drop(columns=list(in_use)).items():
        patients = cells.dropna()
        if _share_outcomes(patients, outcome) and not _follows_outcome(patients, y, clinical.index):
            yield f"share their outcome and {name}", patients, True

    for part in _SAMPLE_PARTS:
        stems = clinical.index.to_series().astype(str).str.replace(part, "", n=1, regex=True)
        if _share_outcomes(stems, outcome):
            yield "share their outcome and most of their id", stems, False

    near = neighbours(profiles)
    if near.replicates:
        yield "have near-identical profiles", _linked(near.replicates, clinical.index), True
    twins = _with_one_outcome(near.close, near.mutual, outcome)
    if set(twins) - set(near.replicates):
        yield "have one outcome and similar profiles", _linked(twins, clinical.index), False


def _share_outcomes(patients: pd.Series, outcome: pd.Series) -> bool:
    """Whether small groups have one outcome each, far more often than patients picked at random would."""
    sizes = patients.value_counts()
    if sizes.max() == 1 or sizes.quantile(0.9) > MOST_SAMPLES or len(patients) < len(outcome) / 2:
        return False
    # Compare each further sample with its group's first.
    own = outcome[patients.index]
    agree = (own == own.groupby(patients).transform("first"))[patients.duplicated()]
    ties = outcome.value_counts()
    by_chance = (ties * (ties - 1)).sum() / (len(outcome) * (len(outcome) - 1))
    limit = CHANCE_FOR_TEXT if numbers(patients).isna().all() and len(ties) > 2 else CHANCE
    return bool(agree.mean() >= 0.9 and bdtrc(agree.sum() - 1, len(agree), by_chance) < limit)


def _follows_outcome(cells: pd.Series, y: np.ndarray, samples: pd.Index) -> bool:
    """A date, a second endpoint or a score behind the response also repeats wherever the outcome does."""
    values = numbers(cells.astype(str).str.replace(r"\s*[A-Za-z]+$", "", regex=True))  # less any unit
    if looks_like_dates(cells) and not (values > 1e4).all():
        return True
    if values.isna().mean() > 0.5:
        return False
    if (values % 1 > 0).any():
        return True
    y = y[samples.get_indexer(cells.index)]
    if not is_survival(y):
        closest = rank_correlation(np.sort(y), np.arange(len(y)))
        return abs(rank_correlation(values.to_numpy(), y)) > 0.7 * closest
    censored = ~y["event"]
    overall = rank_correlation(values.to_numpy(), y["time"])
    return abs(overall) > 0.6 or abs(rank_correlation(values.to_numpy()[censored], y["time"][censored])) > 0.9


def _with_one_outcome(close: list[Pair], mutual: list[Pair], outcome: pd.Series) -> list[Pair]:
    """Similar pairs with a rare outcome in common; or all close pairs, if they are many and always agree."""
    codes, ties = outcome.to_numpy(), np.bincount(outcome)
    rare = ties[codes] <= MOST_SAMPLES

    def agreeing(pairs: list[Pair]) -> list[Pair]:
        return [(i, j) for i, j in pairs if codes[i] == codes[j]]

    twins = [(i, j) for i, j in agreeing(mutual) if rare[i]]
    expected = (ties[codes][rare] - 1).sum() / 2 / (len(codes) - 1)
    if twins and pdtrc(len(twins) - 1, expected) < CHANCE / 100:
        return twins
    if len(close) >= max(15, len(codes) / 10) and len(agreeing(close)) >= 0.95 * len(close):
        return agreeing(close)
    return [(i, j) for i, j in agreeing(close) if ties[codes[i]] <= 3]


def _linked(pairs: list[Pair], samples: pd.Index) -> pd.Series:
    links = coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(len(samples), len(samples)))
    return pd.Series(connected_components(links, directed=False)[1], samples)


def _keep_one(clinical: pd.DataFrame, patients: pd.Series) -> str:
    """The advice that keeps each patient's primary tumour, or else the sample whose id comes first."""
    extra = []
    for _, group in patients[patients.duplicated(keep=False)].groupby(patients, sort=False):
        rows = clinical.loc[group.index]
        telling = rows.loc[:, rows.map(label).nunique() > 1]
        words = {name: " ".join(map(str, [name, *row])).replace("_", " ") for name, row in telling.iterrows()}
        extra += sorted(words, key=lambda name: (_lateness(words[name]), natural_order(name)))[1:]
    return f"Keep one each with {exclude_option(extra)}."


def _lateness(words: str) -> int:
    if NORMAL.search(words):
        return 3
    return 2 if _LATER.search(words) else 0 if _FIRST.search(words) else 1
