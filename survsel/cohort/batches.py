"""Pooled series that nobody named: a column that shifts most genes, and goes with the outcome.

Genes that only tell the series apart would then seem to predict, in every resample.
"""

import re
from collections.abc import Collection
from shlex import quote

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from survsel.checks.outcome import is_survival, unpack
from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.tables.cells import label, snake
from survsel.wording import some

BATCH_NAME = re.compile(
    r"(^|_)(batch|study|series|cohort|data_?set|platform|plate|cent(er|re)|hospital|lab|gse|gpl)(_|\d|$)"
)
# The share of the median gene's variance that a column must explain. Tumour subtypes reach 0.11, and
# receptor status 0.05, so a column needs less only if its name says that it is a batch.
SHIFT, SHIFT_BY_NAME = 0.15, 0.04
# Series lie apart along their shift. A cut through one continuous programme explains at most 2 / pi of it.
APART = 0.7
FEWEST_GENES = 50  # for a column of another name: a short list may well be all markers of one subtype
FEWEST_IN_A_LEVEL = 5  # on average
CHANCE_OF_SHIFT, CHANCE_OF_ASSOCIATION = 0.01, 0.1


def check_batches(
    clinical: pd.DataFrame,
    y: np.ndarray,
    profiles: np.ndarray,
    covariates: pd.DataFrame,
    in_use: Collection[str],
    allowed: bool,
    notes: Notes,
) -> None:
    """Refuse such a column, or warn of it if it is `allowed`. What the `covariates` explain is let be."""
    suspects = _suspects(clinical.drop(columns=list(in_use)), profiles.shape[1])
    if not suspects:
        return
    genes = _unexplained(profiles, covariates, unpack(y).stratum_numbers())
    shifts = {name: _shift(genes, levels) for name, levels in suspects.items()}
    shifted = [
        name
        for name in sorted(shifts, key=lambda name: -shifts[name])
        if (shifts[name] > SHIFT_BY_NAME and BATCH_NAME.search(snake(name)))
        or (shifts[name] > SHIFT and _separation(genes, suspects[name]) > APART)
    ]
    confounded = [name for name in shifted if _association(y, suspects[name]) < CHANCE_OF_ASSOCIATION]
    if not shifted:
        return
    name = (confounded or shifted)[0]
    fact = (
        f"{name} ({some(clinical[name].dropna().unique())}) shifts most genes, as pooled series do: it "
        f"explains {shifts[name]:.0%} of the median gene's variance."
    )
    remedy = f"--study {quote(name)} (study=)"
    if not confounded:
        notes.warn(f"{fact} The outcome hardly differs by it. If it marks series or batches, add {remedy}.")
        return
    fact += " The outcome differs by it too, so genes that only tell its groups apart would seem to predict."
    if not allowed:
        raise RefusalError(
            f"{fact} If it marks series or batches, add {remedy}. If it is biology, name it in --covariates "
            "(covariates=), or add --allow-batch (allow_batch=True) to let the genes stand for it."
        )
    notes.warn(fact)


def _suspects(clinical: pd.DataFrame, n_genes: int) -> dict[str, np.ndarray]:
    """The columns that sort the samples into groups, with each sample's group. A blank is one too."""
    found = {}
    for name, cells in clinical.items():
        if n_genes >= FEWEST_GENES or BATCH_NAME.search(snake(name)):
            labels = cells.map({cell: label(cell) for cell in cells.dropna().unique()})
            levels = pd.factorize(labels, use_na_sentinel=False)[0]
            if 2 <= levels.max() + 1 <= len(levels) / FEWEST_IN_A_LEVEL:
                found[name] = levels
    return found


def _unexplained(profiles: np.ndarray, covariates: pd.DataFrame, stratum: np.ndarray) -> pd.DataFrame:
    """The genes that vary, less their means in each stratum and their regression on the covariates."""
    genes = pd.DataFrame(profiles)
    genes = (genes - genes.groupby(stratum).transform("mean")).loc[:, genes.max() > genes.min()].fillna(0)
    design = (covariates - covariates.groupby(stratum).transform("mean")).fillna(0).to_numpy(float)
    return genes - design @ (np.linalg.pinv(design) @ genes.to_numpy()) if design.size else genes


def _shift(genes: pd.DataFrame, levels: np.ndarray) -> float:
    """The median gene's adjusted share of variance between the levels; 0 if chance could give it."""
    n, sizes = len(levels), np.bincount(levels)
    between = sizes @ genes.groupby(levels).mean() ** 2
    share = min((between / np.einsum("ij,ij->j", genes, genes)).median(), 1 - 1e-12)
    within = (1 - share) / (n - len(sizes))
    is_clear = fdtrc(len(sizes) - 1, n - len(sizes), share / (len(sizes) - 1) / within) < CHANCE_OF_SHIFT
    return float(1 - within * (n - 1)) if is_clear else 0.0


def _separation(genes: pd.DataFrame, levels: np.ndarray) -> float:
    """The share of variance between the levels, along the direction in which their means differ most."""
    z = genes / genes.std().clip(lower=1e-12)
    means = z.groupby(levels).mean().to_numpy()
    direction = np.linalg.svd(np.sqrt(np.bincount(levels))[:, None] * means, full_matrices=False)[2][0]
    return float((means @ direction)[levels].var() / (z.to_numpy() @ direction).var())


def _association(y: np.ndarray, levels: np.ndarray) -> float:
    """The p-value of observed against expected events by level: nearly the log-rank test, or Pearson's."""
    outcome = unpack(y)
    expected, variance = np.full(len(y), outcome.event.mean()), 1 - outcome.event.mean()
    if is_survival(y):
        entry, variance = np.full(len(y), -1.0) if outcome.entry is None else outcome.entry, 1.0
        deaths = np.sort(outcome.time[outcome.event])
        at_risk = np.searchsorted(np.sort(entry), deaths) - np.searchsorted(np.sort(outcome.time), deaths)
        hazard = np.append(0.0, np.cumsum(1 / at_risk))
        expected = np.subtract(*hazard[np.searchsorted(deaths, [outcome.time, entry], side="right")])
    observed, expected = np.bincount(levels, outcome.event), np.bincount(levels, expected)
    statistic = np.sum((observed - expected) ** 2 / np.maximum(variance * expected, 1e-12))
    return float(chdtrc(len(observed) - 1, statistic))
