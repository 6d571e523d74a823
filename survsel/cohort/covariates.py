"""Clinical covariates as numbers, by an encoding that can be stored and used on other patients."""

import re
from collections.abc import Collection, Mapping, Sequence
from shlex import quote
from typing import TypedDict

import numpy as np
import pandas as pd

from survsel.checks import inputs
from survsel.cohort.names import natural_order
from survsel.cohort.notes import Notes, exclude_option
from survsel.errors import RefusalError
from survsel.tables.cells import find_column, find_columns, is_number, label, numbers
from survsel.wording import count, some

RARE_BELOW = 5
MOST_LEVELS = 20
CODE_COUNTS = range(3, 7)


class Covariate(TypedDict):
    """How one clinical column is encoded. `levels` is None for a number; its first is the reference."""

    name: str
    levels: list[str] | None


def learn_encoding(
    clinical: pd.DataFrame,
    names: Sequence[str],
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
) -> list[Covariate]:
    """Decide, without the outcome, which columns are numbers and what levels the others have."""
    encoding: list[Covariate] = []
    for name in names:
        cells = clinical[name].dropna()
        _refuse_constant(cells)
        is_quantity = name in numeric or (name not in categorical and _is_quantity(cells))
        encoding.append(
            {"name": name, "levels": None if is_quantity else _levels(cells, name in categorical)}
        )
    return encoding


def trained_columns(encoding: Sequence[Covariate], clinical: pd.DataFrame) -> list[str]:
    """The clinical columns of the covariates that training had."""
    try:
        return find_columns(names_in(encoding), clinical.columns)
    except RefusalError as error:
        raise RefusalError(
            f"The signature needs the covariates {some(names_in(encoding), 10)}. {error} Rename that column, "
            "or use the signature file whose name ends in genes-alone."
        ) from None


def names_in(encoding: Sequence[Covariate]) -> list[str]:
    """The clinical columns that an encoding needs."""
    return [covariate["name"] for covariate in encoding]


def categorical_in(encoding: Sequence[Covariate], clinical: pd.DataFrame) -> list[str]:
    """Those of them that have levels, as this table spells them."""
    return find_columns([item["name"] for item in encoding if item["levels"]], clinical.columns)


def with_references(encoding: Sequence[Covariate], references: Mapping[str, list[str]]) -> list[Covariate]:
    """The encoding with each named level first. `references` has the labels asked for in each column."""
    levels = {covariate["name"]: covariate["levels"] for covariate in encoding}
    for name, wanted in references.items():
        known = levels.get(name)
        if known is None:
            raise RefusalError(
                f"--reference (reference=) names {name}, which is not a categorical covariate of this "
                "analysis. Name it in --covariates (covariates=), or if it has numbers in --categorical "
                "(categorical=). A signature's own covariates keep their levels."
            )
        first = [level for level in known if label(level) in wanted]
        if len(first) != 1 or len(set(wanted)) > 1:
            raise RefusalError(f"Give {name} one --reference (reference=) from {some(known, 20)}.")
        levels[name] = first + sorted(set(known) - set(first), key=natural_order)
    return [{"name": name, "levels": found} for name, found in levels.items()]


def unseen_levels(clinical: pd.DataFrame, encoding: Sequence[Covariate]) -> dict[str, str]:
    """The samples that have a level which training did not, each with the reason in words."""
    reasons: dict[str, str] = {}
    for covariate in encoding:
        if (levels := covariate["levels"]) is None:
            continue
        cells = clinical[find_column(covariate["name"], clinical.columns)].dropna()
        unseen = cells[~cells.map(label).isin(map(label, levels))]
        if len(unseen) >= RARE_BELOW and len(unseen) > len(cells) / 2:
            raise RefusalError(
                f"{cells.name} is {some(unseen.unique())} for {count(len(unseen), 'sample')} "
                f"({some(unseen.index)}), but in training it was {some(levels, 10)}. "
                "It seems to be coded another way: recode it to the training levels."
            )
        reasons |= {
            sample: f"{cells.name} is {cell}, which training never saw" for sample, cell in unseen.items()
        }
    return reasons


def encode(clinical: pd.DataFrame, encoding: Sequence[Covariate], notes: Notes) -> pd.DataFrame:
    """A column per number, and one named ``stage=II`` per level but the reference. Anything else is NaN."""
    columns = {}
    for covariate in encoding:
        name, levels = covariate["name"], covariate["levels"]
        cells = clinical[find_column(name, clinical.columns)]
        if levels is None:
            columns[name] = _quantity(cells)
        else:
            codes = cells.dropna().map(label)
            codes = codes[codes.isin(map(label, levels))]
            columns |= {f"{name}={level}": (codes == label(level)).astype(float) for level in levels[1:]}
            notes.add(f"{name} is categorical: {some(levels[1:], 10)} against the reference {levels[0]}.")
        if len(blank := cells.index[cells.isna()]):
            notes.add(
                f"{name} is missing for {count(len(blank), 'sample')} ({some(blank)}), "
                "to be imputed from training data."
            )
    return pd.DataFrame(columns, index=clinical.index, dtype=float)


def note_numbered_levels(encoding: Sequence[Covariate], named: Collection[str], notes: Notes) -> None:
    """Say which columns of numbers were taken as codes, although they were not `named` as such."""
    for covariate in encoding:
        name, levels = covariate["name"], covariate["levels"]
        if levels and name not in named and all(map(is_number, levels)):
            notes.add(
                f"{name} has only {len(levels)} distinct whole numbers, so they are taken as codes. "
                f"If it is a quantity, add --numeric {quote(name)} (numeric=)."
            )


def flag_rare_levels(
    clinical: pd.DataFrame, encoding: Sequence[Covariate], events: np.ndarray, notes: Notes
) -> None:
    """Warn of levels whose coefficient the data cannot pin down."""
    for covariate in encoding:
        for level in covariate["levels"] or ():
            members = (clinical[covariate["name"]].map(label) == label(level)).to_numpy()
            if members.sum() < RARE_BELOW or not events[members].any():
                notes.warn(
                    f"{covariate['name']}={level} is rare ({count(members.sum(), 'sample')}, "
                    f"{count(events[members].sum(), 'event')}), so its coefficient is unreliable. "
                    "Consider merging it with another level."
                )


def refuse_collinear(encoded: pd.DataFrame) -> None:
    """Refuse a column that the others determine, among the samples that have them all."""
    complete = encoded.dropna()
    # Few complete rows are collinear by chance, so then the mean-imputed rows decide.
    table = complete if len(complete) > 2 * encoded.shape[1] + 10 else encoded.fillna(encoded.mean())
    try:
        inputs.refuse_collinear(table.fillna(0).to_numpy(), table.columns)
    except inputs.CollinearError as error:
        raise RefusalError(f"{error} They are named in --covariates (covariates=).") from None


def _refuse_constant(cells: pd.Series) -> None:
    if cells.map(label).nunique() < 2:
        state = f"is {cells.iloc[0]} for every sample that has it" if len(cells) else "has no values"
        raise RefusalError(f"The covariate {cells.name} {state}. Take it out of --covariates (covariates=).")


def _is_quantity(cells: pd.Series) -> bool:
    """Mostly numbers, unless they are so few and whole that they may be codes, as those of subtypes are."""
    values = numbers(cells)
    are_codes = (values % 1 == 0).all() and values.nunique() in CODE_COUNTS
    return bool(values.notna().mean() >= 0.5 and not are_codes)


def spelt_alike(cells: pd.Series) -> pd.Series:
    """Each level in its commonest spelling."""
    known = cells.dropna()
    spellings = {label(level): level for level in _levels(known, categorical=True)}
    return known.map(label).map(spellings).reindex(cells.index).astype(object)


def _levels(cells: pd.Series, categorical: bool) -> list[str]:
    groups = cells.astype(str).groupby(cells.map(label).to_numpy())
    if not categorical and groups.ngroups > min(MOST_LEVELS, max(6, len(cells) // 2)):
        raise RefusalError(
            f"The covariate {cells.name} is text with {groups.ngroups} values ({some(cells.unique())}). "
            "Write it as plain numbers, merge its levels, or name it in --categorical (categorical=)."
        )
    commonest_first = sorted(groups, key=lambda group: (-len(group[1]), group[0]))
    spellings = (" ".join(members.mode().iloc[0].split()) for _, members in commonest_first)
    return [re.sub(r"^(-?\d+)\.0+$", r"\1", spelling) for spelling in spellings]


def _quantity(cells: pd.Series) -> pd.Series:
    values = numbers(cells)
    stray = cells[cells.notna() & ~np.isfinite(values)]
    if len(stray):
        raise RefusalError(
            f"The covariate {cells.name} is a number, but holds {some(map(repr, stray.unique()))} for "
            f"samples {some(stray.index)}. Correct or blank those cells, name it in --categorical "
            f"(categorical=) if its values are codes, or add {exclude_option(stray.index)}."
        )
    return values
