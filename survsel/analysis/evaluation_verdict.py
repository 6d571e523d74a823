"""The verdict of `evaluate`. It is about the gene score: the part of the formula that the genes give."""

from typing import TYPE_CHECKING

import pandas as pd

from survsel.analysis.phrases import as_subject, interval, yes_if
from survsel.wording import count

if TYPE_CHECKING:
    from survsel.analysis.evaluation_result import Evaluation


def verdict_on(result: Evaluation) -> dict[str, str]:
    """Each question with its answer."""
    rows = result.performance.set_index(["score", "measure"]).loc["gene score"]
    verdict = {}
    if not result.independent:
        verdict["Is this an independent test?"] = (
            f"Only if the {count(len(result.shared), 'id')} that training had too belong to other patients."
        )
    if "ratio_per_sd" not in rows.index:
        why = "They do not vary in this cohort." if result.signature.genes else "The signature has no gene."
        return verdict | {result.PROGNOSTIC: f"No. {why}"}
    return verdict | {
        result.PROGNOSTIC: _are_they_prognostic(result, rows),
        result.ADD: _do_they_add(result, rows),
    }


def _are_they_prognostic(result: Evaluation, rows: pd.DataFrame) -> str:
    wrong_way = rows.loc["ratio_per_sd", "high"] < 1
    answer = yes_if(_beats_chance(result, rows), "are")
    if wrong_way:
        outcome = "a lower hazard" if result.plan.survival else result.labels.no_event
        answer = f"No, they point the wrong way: a higher score goes with {outcome}."
    return (
        f"{answer} In {len(result.patients):,} patients, the gene score of "
        f"{as_subject(result.signature.method)} has {'a' if result.plan.survival else 'an'} "
        f"{result.measure_name} of {_shown(rows, result.measure)}, "
        f"where 0.5 is chance, and its {_ratio_name(result)} is {_shown(rows, 'ratio_per_sd')}."
    )


def _do_they_add(result: Evaluation, rows: pd.DataFrame) -> str:
    if not result.covariates:
        return "Not tested: no covariate varies." if result.cohort.covariates else result.NO_COVARIATES
    ranks_better = rows.loc["gain", "low"] > 0
    is_associated = rows.loc["adjusted_ratio_per_sd", "low"] > 1
    if rows.loc["adjusted_ratio_per_sd", "high"] < 1:
        answer = "No, they point the wrong way."
    elif is_associated and not ranks_better:
        answer = "They carry information of their own, but better discrimination is not shown."
    else:
        answer = yes_if(ranks_better and (is_associated or _beats_chance(result, rows)), "do")
    return (
        f"{answer} Given the covariates, that gene score's {_ratio_name(result)} is "
        f"{_shown(rows, 'adjusted_ratio_per_sd')}, and the gain in {result.measure_name} is "
        f"{_shown(rows, 'gain', 3)}."
    )


def _beats_chance(result: Evaluation, rows: pd.DataFrame) -> bool:
    """With few events the bootstrap's interval is too narrow, so Wald's must not disagree, if it exists."""
    ratio_includes_one = rows.loc["ratio_per_sd", "low"] <= 1
    return rows.loc[result.measure, "low"] > 0.5 and not ratio_includes_one


def _ratio_name(result: Evaluation) -> str:
    return f"{'hazard' if result.plan.survival else 'odds'} ratio per standard deviation"


def _shown(rows: pd.DataFrame, measure: str, digits: int = 2) -> str:
    estimate, low, high = rows.loc[measure, ["estimate", "low", "high"]]
    return interval(estimate, low, high, digits)
