"""The verdict of `select`. Every sentence names the model that it is about.

To add a question, write a function that answers it and list it in `verdict_on`.
"""

from typing import TYPE_CHECKING

import numpy as np

from survsel.analysis.discoveries import describe_discoveries
from survsel.analysis.phrases import as_subject, interval, p_value, yes_if
from survsel.methods.association import GlobalTest
from survsel.wording import count, some

if TYPE_CHECKING:
    from survsel.analysis.selection_result import Selection

LEVEL = 0.05


def verdict_on(result: Selection, flaws: dict[str, str]) -> dict[str, str]:
    """Each question with its answer. One whose answer is None does not apply, and is left out."""
    answers = {
        result.PROGNOSTIC: _are_they_prognostic(result),
        result.ADD: _do_they_add(result),
        result.HOW_WELL: _how_well(result),
        **flaws,
        result.RANDOM: _would_random_genes_do(result),
        "Which genes?": _which_genes(result),
        "Which genes can be trusted?": describe_discoveries(
            result.discoveries, bool(result.cohort.covariates)
        ),
        "Which method?": _which_method(result),
    }
    return {question: answer for question, answer in answers.items() if answer is not None}


def _are_they_prognostic(result: Selection) -> str:
    return _from_test(result.global_test, "on the outcome", "are")


def _do_they_add(result: Selection) -> str:
    if result.adjusted_global_test is None:
        return result.NO_COVARIATES
    return _from_test(result.adjusted_global_test, "beyond the covariates", "do")


def _from_test(test: GlobalTest, about: str, verb: str) -> str:
    found = test.p_value <= LEVEL
    finds = "finds" if found else "does not find"
    shown = p_value(test.p_value)
    return (
        f"{yes_if(found, verb)} A test of all the genes together {finds} information {about} (p = {shown})."
    )


def _how_well(result: Selection) -> str:
    unseen, mean, where = "patients", "", ""
    if result.studies is not None:
        unseen, mean, where = f"each of {len(result.studies)} studies", "on average ", " in a further study"
    answer = (
        f"For {unseen} left out of selection and fitting, the {result.measure_name} of {result.best} is "
        f"{mean}{_score(result.best, result)}, where 0.5 is chance."
    )
    beats_chance = result.gain(result.best, "null")[1] > 0
    if not beats_chance:
        answer += f" So it is not shown to beat chance{where}."
    if not result.cohort.covariates:
        return answer
    gain, low, high = result.gain(result.best, result.clinical)
    clinical = result.validation.summary.loc[result.clinical, result.measure]
    finding = "make it worse" if high < 0 else "are not shown to improve it"
    if low > 0 and beats_chance:  # useless covariates can score below chance, and noise then improves on them
        finding = "improve it"
    alone = result.best_of_genes_alone
    without = f" Without the covariates ({alone}) it is {_score(alone, result)}." if alone else ""
    return (
        f"{answer} With the covariates alone ({result.clinical}) it is {clinical:.2f}. The difference is "
        f"{interval(gain, low, high, 3)}, so the signature's genes {finding}.{without}"
    )


def _score(model: str, result: Selection) -> str:
    return interval(*np.clip(0.5 + np.array(result.gain(model, "null")), 0, 1))


def _would_random_genes_do(result: Selection) -> str | None:
    scores, model = result.random_scores, result.best_of_genes_alone
    if scores is None or model is None:
        return None
    own = result.validation.summary.loc[model, result.measure]
    return (
        f"Of {len(scores)} random signatures of the same size, {np.sum(scores >= own) or 'none'} did as well "
        f"as {model}. Their median {result.measure_name} is {np.median(scores):.2f}, against its {own:.2f}."
    )


def _which_genes(result: Selection) -> str:
    if not result.cohort.covariates:
        return f"On all patients, {_genes_of(result.best, result)}"
    alone = result.best_of_genes_alone
    without = f" Without the covariates, {_genes_of(alone, result)}" if alone else ""
    return f"On all patients and beside the covariates, {_genes_of(result.best, result)}{without}"


def _genes_of(model: str, result: Selection) -> str:
    genes, subject, total = result.genes_of(model), as_subject(model), len(result.cohort.genes)
    if genes.empty and result.combines_genes(model):
        return f"{subject} works on combinations of the genes, so it has no list of them."
    if genes.empty:
        return f"{subject} selects none of {count(total, 'gene')}. That is a valid answer."
    if len(genes) == total > 1:
        return f"{subject} uses all {total:,} genes."
    choice = f"{subject} selects {len(genes):,} of {count(total, 'gene')}: {some(genes['gene'])}."
    if model != result.best:
        return choice
    if len(genes) == 1:
        return f"{choice} It is selected again in {genes['frequency'].iloc[0]:.0%} of the resamples."
    stable = int((genes["frequency"] >= 0.5).sum())
    how_many = {0: "None of them is", 1: "One of them is", len(genes): "Each is"}.get(
        stable, f"Of these, {stable:,} are"
    )
    return f"{choice} {how_many} selected again in at least half of the resamples."


def _which_method(result: Selection) -> str | None:
    if len(result.methods) == 1:
        return None
    if len(result.candidates) == 1:
        other = next(name for name in result.methods if name != result.best)
        return (
            f"The lead went to {result.best} before any result was seen. Beside it, the "
            f"{result.measure_name} of {other} is {_score(other, result)}."
        )
    return (
        f"Of the {len(result.methods)} methods, {result.best} has the highest {result.measure_name}. The "
        "winner's score is optimistic, because the same resamples chose it; the intervals above are "
        "widened for that choice."
    )
