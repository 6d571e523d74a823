"""From scores on many resamples to one estimate and its uncertainty."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from survsel.solver.splits import Split


def overlap_term(splits: list[Split]) -> float:
    """What to add to 1 / J in the variance of a mean of J scores, because resamples share patients.

    Nadeau and Bengio add n_test / n_train, which is right for a model that hardly varies. But two patients
    who are alike by chance each flatter the other's test score, and that can double the variance on noise.
    So the term is doubled, except in the bootstrap, whose copies spread the scores out enough.
    """
    tested = sum(len(test) for _, test in splits)
    drawn = sum(len(train) for train, _ in splits)
    distinct = sum(len(np.unique(train)) for train, _ in splits)
    is_bootstrap = drawn > distinct
    return (1 if is_bootstrap else 2) * tested / distinct


def overlap_interval(scores: pd.DataFrame, overlap: float) -> pd.DataFrame:
    """The mean of each column, over resamples in rows, with its standard error and 95% interval."""
    return _interval(scores, scores.std() * np.sqrt(1 / scores.count() + overlap))


def study_interval(scores: pd.DataFrame, within: pd.Series | float = 0.0) -> pd.DataFrame:
    """Likewise over left-out studies, from their spread, with Student's t.

    A few studies may agree by chance, so the spread counts as at least `within`, the mean variance of one
    study's score. On noise, two studies that are alike each flatter the other, which doubles that variance.
    Up to five studies t allows for this, and with more the floor is raised.
    """
    used = scores.count()
    floor = within * np.maximum(1, 2 * (ndtri(0.975) / stdtrit(used - 1, 0.975)) ** 2)
    return _interval(scores, np.sqrt(np.maximum(scores.var(), floor) / used))


def _interval(scores: pd.DataFrame, se: pd.Series) -> pd.DataFrame:
    used, mean = scores.count(), scores.mean()
    margin = stdtrit(used - 1, 0.975) * se
    return pd.DataFrame({"mean": mean, "se": se, "low": mean - margin, "high": mean + margin, "n": used})


def estimate_632(apparent: Any, left_out: Any) -> Any:
    """Efron's .632 estimate."""
    return 0.368 * apparent + 0.632 * left_out


def estimate_632_plus(apparent: Any, left_out: Any, no_information: Any) -> Any:
    """The .632+ estimate of an error, as in R's pec. Negate a score where higher is better."""
    capped = np.minimum(left_out, no_information)
    overfit = (capped - apparent) / np.where(capped > apparent, no_information - apparent, np.inf)
    weight = 0.632 / (1 - 0.368 * overfit)
    return (1 - weight) * apparent + weight * capped
