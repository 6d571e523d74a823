"""The verdict of `select`. Every sentence names the model that it is about.

To add a question, write a function that answers it and list it in `verdict_on`.
"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from survsel.analysis.discoveries import describe_discoveries
from survsel.analysis.phrases import interval, yes_if
from survsel.wording import count, some

if TYPE_CHECKING:
    from survsel.analysis.selection import Selection


def verdict_on(result: "Selection") -> dict[str, str]:
    """Each question with its answer. One whose answer is None does not apply, and is left out."""
    answers = {
        result.PREDICT: _do_they_predict(result),
        result.ADD: _do_they_add(result),
        "Which genes?": _which_genes(result),
        "Which genes can be trusted?": describe_discoveries(
            result.discoveries, bool(result.cohort.covariates)
        ),
        "Which method?": _which_method(result),
    }
    return {question: answer for question, answer in answers.items() if answer is not None}


def _do_they_predict(result: "Selection") -> str:
    model = result.best_of_genes_alone
    score, low, high = np.clip(0.5 + np.array(result.gain(model, "null")), 0, 1)
    return (
        f"{yes_if(low > 0.5)} For patients left out of selection and fitting, the {result.measure_name} of "
        f"{_as_subject(model)} is {interval(score, low, high)}, where 0.5 is chance."
    )


def _do_they_add(result: "Selection") -> str:
    if not result.cohort.covariates:
        return result.NO_COVARIATES
    gain, low, high = result.gain(result.best, result.clinical)
    # Useless covariates can score below chance, and noise would then improve on them.
    beats_chance = result.gain(result.best, "null")[1] > 0
    answer = "No, they make it worse." if high < 0 else yes_if(low > 0 and beats_chance)
    before, after = result.validation.summary.loc[[result.clinical, result.best], result.measure]
    return (
        f"{answer} The {result.measure_name} is {before:.2f} with the covariates alone ({result.clinical}) "
        f"and {after:.2f} with the genes too ({result.best}), a difference of {interval(gain, low, high, 3)}."
    )


def _which_genes(result: "Selection") -> str:
    if result.comparator_terms is None:
        return f"On all patients, {_genes_of(result.best, result.genes, result)}"
    return (
        f"On all patients and beside the covariates, {_genes_of(result.best, result.genes, result)} "
        f"Without the covariates, {_genes_of(result.best_of_genes_alone, result.comparator_terms, result)}"
    )


def _genes_of(model: str, terms: pd.DataFrame, result: "Selection") -> str:
    genes = terms[(terms["method"] == model) & (terms["role"] == "gene")]
    candidates = count(len(result.cohort.genes), "gene")
    if genes.empty:
        return f"{_as_subject(model)} selects none of {candidates}. That is a valid answer."
    return (
        f"{_as_subject(model)} selects {len(genes):,} of {candidates}: {some(genes['gene'])}. "
        f"At least half of the resamples select {(genes['frequency'] >= 0.5).sum():,} of them."
    )


def _which_method(result: "Selection") -> str | None:
    if len(result.signatures) == 1:
        return None
    return (
        f"Of the {len(result.signatures)} methods, {result.best} has the highest {result.measure_name}. The "
        "winner's score is optimistic, because the same resamples chose it; the intervals above are "
        "widened for that choice."
    )


def _as_subject(model: str) -> str:
    """Close the aside in a name such as "cox-lasso, genes alone"."""
    return f"{model}," if "," in model else model
