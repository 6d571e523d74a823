"""Whether new patients were measured on the training scale, and putting them on it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from survsel.cohort.notes import Notes
from survsel.cohort.studies import FEWEST_FOR_SPREAD, z_score_within
from survsel.errors import RefusalError
from survsel.wording import count, some

FEWEST_REFERENCE_GENES = 5
LARGEST_CHANGE_IN_RISK = 0.05
RESCALED = (
    "Each gene was z-scored within this cohort and put on the training scale, so absolute probabilities "
    "and risk groups assume a case mix similar to that of training."
)
_REMEDY = (
    "Check whether it needs --log2 or --no-log2 (log2=). For another platform or batch, add --rescale "
    "(rescale=True) to z-score each gene within this cohort."
)


class Training(NamedTuple):
    """A signature's terms, its number of patients, and its probabilities of shape (patients, times)."""

    terms: pd.DataFrame
    n: float
    probabilities: Callable[[pd.DataFrame], np.ndarray]


def on_training_scale(
    X: pd.DataFrame, training: Training, notes: Notes, *, rescale: bool, trust: bool
) -> pd.DataFrame:
    """The columns of `X` that the signature scores, once they have passed or been rescaled."""
    X = _known_columns(X, training.terms)
    terms = training.terms.loc[X.columns]
    covariates, genes = terms[terms["role"] == "covariate"], terms[terms["role"] == "gene"]
    faults = [_covariate_fault(X[name], term["mean"], term["sd"]) for name, term in covariates.iterrows()]
    if len(genes) and rescale:
        X = _rescaled(X, genes, notes)
    elif len(genes):
        measured = terms[(terms["role"] != "covariate") & (terms["sd"] > 0) & X.notna().any()]
        faults.append(_other_platform(X, measured) or _batch_shift(X, measured, training, notes))
    for fact, remedy in filter(None, faults):
        if not trust:
            raise RefusalError(
                f"{fact} {remedy} If the scale is right and the patients differ, add --trust-scale "
                "(trust_scale=True)."
            )
        notes.warn(f"{fact} It was scored as it is, as asked.")
    return X.loc[:, terms["role"] != "reference"]


def within_one_study(
    X: pd.DataFrame, training: Training, notes: Notes, *, rescale: bool, trust: bool
) -> pd.DataFrame:
    """Likewise where training z-scored the genes within each study, which leaves them no scale to check."""
    is_covariate = training.terms["role"] == "covariate"
    genes = _known_columns(X, training.terms[training.terms["role"] == "gene"])
    if rescale and genes.shape[1]:
        values = genes.to_numpy(copy=True)
        z_score_within(values, pd.Series("this study", X.index))
        genes = pd.DataFrame(values, genes.index, genes.columns)
    covariates = on_training_scale(
        X, training._replace(terms=training.terms[is_covariate]), notes, rescale=False, trust=trust
    )
    return pd.concat([covariates, genes], axis=1)


def _known_columns(X: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    used, repeated = terms.index[terms["role"] != "reference"], X.columns[X.columns.duplicated()]
    if len(absent := used.difference(X.columns, sort=False)):
        raise RefusalError(
            f"X lacks {some(absent, 20)}, which the signature uses. Read the files with its read_patients or "
            "read_cohort (gene_map= turns probe ids into symbols), or select again with genes_in=."
        )
    if len(twice := used.intersection(repeated)):
        raise RefusalError(f"More than one column is named {some(twice)}. Give each its own name.")
    X = X[terms.index[terms.index.isin(X.columns) & ~terms.index.isin(repeated)]].astype(float)
    if len(infinite := X.columns[np.isinf(X).any()]):
        raise RefusalError(f"Expression is infinite for {some(infinite)}. Take log(x + 1), not log(x).")
    return X


def _rescaled(X: pd.DataFrame, genes: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    if len(X) < FEWEST_FOR_SPREAD:
        raise RefusalError(
            f"--rescale (rescale=True) needs at least {FEWEST_FOR_SPREAD} patients, and there are "
            f"{len(X)}. Score them together with others who were measured on their platform."
        )
    notes.warn(RESCALED)
    values = X[genes.index]
    if (flat := values.nunique() < 2).any():
        notes.warn(f"{some(values.columns[flat])} did not vary, and took the training mean.")
    z = (values - values.mean()) / values.std(ddof=0).mask(flat, np.inf)
    return X.assign(**(z * genes["sd"] + genes["mean"]))


def _other_platform(X: pd.DataFrame, terms: pd.DataFrame) -> tuple[str, str] | None:
    """A gross difference. Each limit widens for few patients, who may be unusual."""
    if terms.empty:
        return None
    n, z = len(X), _z_scores(X, terms)
    shifts = z.mean().abs()
    # Case mix can move the signature's own genes, so alone they must be further off.
    scored = terms[terms["role"] == "gene"]
    distances = z[scored.index].median().abs()
    far = scored.index[distances > 3 + 7 / np.sqrt(n)]
    if n < FEWEST_FOR_SPREAD:  # an outlier does no harm where it is clipped
        far = far.intersection(scored.index[np.isinf(scored["upper"])])
    # Logs given for counts are all within 2 SD of the counts' mean, but are far smaller.
    size = np.sqrt((X[terms.index] ** 2).mean().sum() / (terms["mean"] ** 2 + terms["sd"] ** 2).sum())
    shrunk = size < 0.1 and z.size >= 20

    if shifts.median() > 1 + _allowance(z) or _stretch(z) > 1.5 or shrunk:
        fact = _describe(z)
    elif len(far):
        fact = f"{count(len(far), 'gene')} ({some(far)}) lie far outside the training values"
    else:
        return None
    example = distances.idxmax() if len(distances) else shifts.idxmax()
    fact += f" ({example} averages {X[example].mean():.3g}, against {terms.loc[example, 'mean']:.3g})"
    return f"The expression is on another scale than in training: {fact}.", _REMEDY


def _batch_shift(
    X: pd.DataFrame, terms: pd.DataFrame, training: Training, notes: Notes
) -> tuple[str, str] | None:
    """A mild difference, shown by the genes outside the signature, that is enough to move the risks."""
    reference, genes = terms[terms["role"] == "reference"], terms[terms["role"] == "gene"]
    z = _z_scores(X, reference if len(reference) >= FEWEST_REFERENCE_GENES else terms)
    n, corrected = len(X), []
    if n < 3 or z.empty:
        return None
    sampling_error = np.sqrt(1 / n + 1 / training.n)

    shift = z.mean().median()
    if abs(shift) > stdtrit(n - 1, 0.999) * z.mean(axis=1).std() * sampling_error:
        corrected.append(X.assign(**(X[genes.index] - shift * genes["sd"])))
    # Genes may also move each in its own way. By chance the median distance is two thirds of the error.
    differs = z.mean().abs().median() > max(0.1, 2 * sampling_error) or _stretch(z) > 1.2
    if differs and n >= FEWEST_FOR_SPREAD:
        corrected.append(_rescaled(X, genes, Notes()))
    if not corrected:
        return None

    as_given = training.probabilities(X)
    change = max(np.abs(training.probabilities(other) - as_given).mean(axis=0).max() for other in corrected)
    fact = f"The expression differs from that of training: {_describe(z)}."
    if change > LARGEST_CHANGE_IN_RISK:
        return f"{fact} That moves the predicted risks by {change:.2f} on average.", _REMEDY
    notes.add(f"{fact} That moves the predicted risks by only {change:.2f} on average.")
    return None


def _z_scores(X: pd.DataFrame, terms: pd.DataFrame) -> pd.DataFrame:
    return (X[terms.index] - terms["mean"]) / terms["sd"]


def _allowance(z: pd.DataFrame) -> float:
    """How far the typical gene may be off by chance. Genes are correlated, so many count as eight."""
    return 4 / np.sqrt(len(z) * min(z.shape[1], 8))


def _stretch(z: pd.DataFrame) -> float:
    """By what factor the typical gene's spread is too large or too small, beyond chance."""
    spread = z.std().median() if len(z) >= FEWEST_FOR_SPREAD else 1.0
    return max(spread, 1 / max(spread, 1e-9)) / (1 + _allowance(z))


def _describe(z: pd.DataFrame) -> str:
    fact = f"the typical gene's mean is {z.mean().abs().median():.2g} training standard deviations away"
    if len(z) >= FEWEST_FOR_SPREAD:
        fact += f", and its spread is {z.std().median():.2g} times that of training"
    return fact


def _covariate_fault(values: pd.Series, mean: float, sd: float) -> tuple[str, str] | None:
    """Such as age in days for years. A level's 0/1 column has no unit."""
    values = values.dropna()
    if not sd or values.empty or (0 <= mean <= 1 and values.isin([0, 1]).all()):
        return None
    shifted = abs(values.median() - mean) / sd > 3 + 7 / np.sqrt(len(values))
    stretched = values.nunique() >= FEWEST_FOR_SPREAD and not 1 / 6 < values.std() / sd < 6
    low, share = divmod(mean, 1)
    two_codes = 0 < mean < 2 and np.isclose(sd**2, share * (1 - share), rtol=0.2)
    recoded = two_codes and values.isin([0, 1, 2]).all() and not values.isin([low, low + 1]).all()
    if not (shifted or stretched or recoded):
        return None
    return (
        f"The covariate {values.name} is on another scale than in training: it runs from {values.min():g} to "
        f"{values.max():g}, against a mean of {mean:.3g} and a standard deviation of {sd:.3g}."
    ), "Convert it to the training unit."
