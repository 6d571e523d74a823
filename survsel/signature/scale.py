"""Whether new patients were measured on the training scale, and putting them on it."""

from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.wording import count, some

FEWEST_FOR_SPREAD = 10
TRUST = "--trust-scale (trust_scale=True)"
RESCALED = (
    "Each gene was z-scored within this cohort and put on the training scale, so absolute probabilities "
    "and risk groups assume a case mix similar to that of training."
)


def on_training_scale(
    X: Any, terms: pd.DataFrame, notes: Notes, *, rescale: bool, trust: bool
) -> pd.DataFrame:
    """The columns of `X` that a signature's `terms` score, once they have passed or been rescaled."""
    X = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    X, used = X.set_axis(X.columns.astype(str), axis=1), terms.index[terms["role"] != "reference"]
    if len(absent := used.difference(X.columns, sort=False)):
        raise RefusalError(
            f"X lacks {some(absent, 20)}, which the signature uses. Read the files with its read_patients or "
            "read_cohort (gene_map= turns probe ids into symbols), or select again with genes_in=."
        )
    if len(twice := used.intersection(repeated := X.columns[X.columns.duplicated()])):
        raise RefusalError(f"More than one column is named {some(twice)}. Give each its own name.")
    terms = terms[terms.index.isin(X.columns) & ~terms.index.isin(repeated)]
    X, role = X[terms.index].astype(float), terms["role"]
    if len(infinite := X.columns[np.isinf(X).any()]):
        raise RefusalError(f"Expression is infinite for {some(infinite)}. Take log(x + 1), not log(x).")

    faults = [
        _covariate_fault(X[name], *terms.loc[name, ["mean", "sd"]])
        for name in role.index[role == "covariate"]
    ]
    genes = terms[role == "gene"]
    if len(genes):
        if len(blank := X.index[X[genes.index].isna().mean(axis=1) > 0.5]):
            notes.warn(f"Most signature genes are missing for {some(blank)}, and took the training means.")
        if rescale:
            X[genes.index] = _z_scores(X[genes.index], notes) * genes["sd"] + genes["mean"]
        else:
            faults.append(_gene_fault(X, terms[(role != "covariate") & (terms["sd"] > 0)], notes))
    for fact, remedy in filter(None, faults):
        if not trust:
            raise RefusalError(f"{fact} {remedy} If the scale is right and the patients differ, add {TRUST}.")
        notes.warn(f"{fact} It was scored as it is, as asked.")
    return X[used]


def _z_scores(genes: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    if len(genes) < FEWEST_FOR_SPREAD:
        raise RefusalError(
            f"--rescale (rescale=True) needs at least {FEWEST_FOR_SPREAD} patients, and there are "
            f"{len(genes)}. Score them together with others who were measured on their platform."
        )
    notes.warn(RESCALED)
    if (flat := genes.nunique() < 2).any():
        notes.warn(f"{some(genes.columns[flat])} did not vary, and took the training mean.")
    return (genes - genes.mean()) / genes.std(ddof=0).mask(flat, np.inf)


def _gene_fault(X: pd.DataFrame, terms: pd.DataFrame, notes: Notes) -> tuple[str, str] | None:
    """Compare the typical gene with training. Each limit widens for few patients, who may be unusual."""
    terms = terms[X[terms.index].notna().any()]
    if terms.empty:
        return None
    genes, n, scored = X[terms.index], len(X), terms["role"] == "gene"
    shifts = ((genes.mean() - terms["mean"]) / terms["sd"]).abs()
    spread = (genes.std() / terms["sd"]).median() if n >= FEWEST_FOR_SPREAD else 1.0
    size = np.sqrt((genes**2).mean().sum() / (terms["mean"] ** 2 + terms["sd"] ** 2).sum())
    luck = 4 / np.sqrt(n * min(len(terms), 8))  # genes are correlated, so many count as few
    shift, stretch = shifts.median() - luck, max(spread, 1 / max(spread, 1e-9)) / (1 + luck)
    # Case mix can move the signature's own genes, so alone they must be further off.
    strays = shifts.index[scored & (shifts > 3 + 7 / np.sqrt(n))]
    shrunk = size < 0.1 and genes.size >= 20  # logs among counts are all within 2 SD of the mean
    # A milder difference, as between batches, is refused only if it moves the score by over its own SD.
    differs, score = shift > 0.25 or stretch > 1.2, (genes - terms["mean"]).fillna(0) @ terms["coef"]
    score_moved = n >= FEWEST_FOR_SPREAD and abs(score.mean()) > score.std()

    fact = f"the typical gene's mean is {shifts.median():.1f} training standard deviations away"
    fact += f", and its spread is {spread:.2g} times that of training" * (n >= FEWEST_FOR_SPREAD)
    if len(strays) and shift <= 1:
        fact = f"{count(len(strays), 'gene')} ({some(strays)}) lie far outside the training values"
    example = shifts[scored].idxmax() if scored.any() else shifts.idxmax()
    fact += f" ({example} averages {genes[example].mean():.3g}, against {terms.loc[example, 'mean']:.3g})"
    if shift > 1 or stretch > 1.5 or len(strays) or shrunk or (differs and score_moved):
        return f"The expression is on another scale than in training: {fact}.", (
            "Check whether it needs --log2 or --no-log2 (log2=). For another platform, add --rescale "
            "(rescale=True) to z-score each gene within this cohort."
        )
    if differs:
        notes.warn(
            f"The expression differs from that of training: {fact}. If the platform, batch or normalisation "
            "differs, use --rescale (rescale=True)."
        )
    return None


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
