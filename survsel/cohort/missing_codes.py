"""Numbers such as 999 and -99 that stand for "unknown"."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.tables.cells import as_list, label, listed, numbers
from survsel.wording import count, some

NO_CODES = "none"
_CODE = re.compile(r"-?(99+(\.9+)?|99+[78]|888+|777+)|-[19]")


def missing_codes(missing: object) -> list[str]:
    """The codes that the user gave: one, a list, or text with commas."""
    values = [] if missing is None else sorted(map(str, as_list(missing)))
    return [code for value in values for code in listed(value)]


def blank_codes(
    clinical: pd.DataFrame,
    columns: Sequence[str],
    quantities: Collection[str],
    missing: Sequence[str],
    notes: Notes,
) -> pd.DataFrame:
    """Blank the `missing` values in `columns`, and refuse any other code among the `quantities`.

    A status of 9 does not make a follow-up of 9 days unknown. So where a value is an ordinary one of a
    quantity, it is blanked only if no other column has it as a code.
    """
    missing = [label(value) for value in missing]
    clinical = clinical.copy()
    labels = {name: clinical[name].map(label, na_action="ignore") for name in columns}
    for value in (value for value in missing if value != NO_CODES):
        holders = [name for name in columns if (labels[name] == value).any()]
        coded = [
            name for name in holders if name not in quantities or _is_unusual(value, clinical[name], missing)
        ]
        for name in holders:
            cells = labels[name] == value
            if name in coded or not coded:
                clinical[name] = clinical[name].mask(cells)
                notes.add(f"In {name}, {value} is unknown ({count(cells.sum(), 'sample')}).")
            else:
                notes.add(f"In {name}, {value} is an ordinary value, and was kept.")

    if NO_CODES in missing:
        return clinical
    found = {name: likely_codes(numbers(clinical[name]).dropna().to_numpy()) for name in quantities}
    if codes := sorted({code for codes in found.values() for code in codes}):
        places = [f"{name} holds {some(map(_text, codes))}" for name, codes in found.items() if codes]
        raise _refusal(f"{' and '.join(places)}, unlike the other values", [*missing, *map(_text, codes)])
    return clinical


def blank_expression_codes(matrix: np.ndarray, missing: Sequence[str], notes: Notes) -> None:
    """Likewise for a code that lies far beyond all the expression values, in place."""
    missing = [label(value) for value in missing]
    if not matrix.size:
        return
    for extreme in (np.fmin.reduce, np.fmax.reduce):
        code = extreme(matrix, axis=None)
        if abs(code) < 99 or not _CODE.fullmatch(_text(code)):
            continue
        cells = matrix == code
        if abs(extreme(matrix, axis=None, where=~cells, initial=0)) >= abs(code) / 2:
            continue
        if _text(code) in missing:
            matrix[cells] = np.nan
            notes.add(f"In the expression, {_text(code)} is unknown ({count(cells.sum(), 'value')}).")
        elif NO_CODES not in missing:
            fact = f"The expression holds {_text(code)}, far from its other values"
            raise _refusal(fact, [*missing, _text(code)])


def likely_codes(values: np.ndarray) -> list[float]:
    """The usual codes that lie far outside the other values, or heap up among them."""
    distinct, repeats = np.unique(values, return_counts=True)
    is_code = np.array([_CODE.fullmatch(_text(value)) is not None for value in distinct], bool)
    others, their_repeats = distinct[~is_code], repeats[~is_code]

    def stands_out(code: float, times: int) -> bool:
        lowest, highest = others[0], others[-1]
        if code < 0 <= lowest:  # a negative among amounts, unless it is the -1 of a short score
            return code < -1 or len(others) > 6
        if abs(code) < 99:
            return False
        is_far = code > max(1.5 * highest, 1.5 * highest - lowest / 2) or code < 2 * lowest - highest
        neighbours = np.argsort(np.abs(others - code))[:20]
        return is_far or times > 2 * their_repeats[neighbours].max()

    candidates = zip(distinct[is_code].tolist(), repeats[is_code], strict=True)
    return [code for code, times in candidates if len(others) and stands_out(code, times)]


def _is_unusual(value: str, cells: pd.Series, missing: Collection[str]) -> bool:
    """Whether a value is text, a likely code, or far from the column's other values."""
    values, number = numbers(cells).dropna(), numbers(pd.Series([value]))[0]
    others = values[~cells.map(label).isin(missing)]
    margin = (others.max() - others.min()) / 4
    is_ordinary = others.min() - margin <= number <= others.max() + margin
    return not is_ordinary or number in likely_codes(values.to_numpy())


def _text(number: float) -> str:
    return f"{number:.15g}"


def _refusal(fact: str, codes: list[str]) -> RefusalError:
    return RefusalError(
        f"{fact}. If that stands for unknown, add --missing {','.join(codes)} (missing=). "
        f"If it is a real value, add --missing {NO_CODES}."
    )
