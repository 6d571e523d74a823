"""Refuse a table that holds a patient twice, as after oversampling: one copy would be tested on the other."""

import numpy as np
import pandas as pd

from survsel.checks.outcome import unpack
from survsel.errors import RefusalError
from survsel.wording import some

# Two people can share a few clinical values or a pattern of mutations, but not this many distinct values.
DISTINCT_VALUES = 20
_FIRST_LOOK = 50  # columns; the few rows that agree in these are then compared in full


def refuse_copies(X: pd.DataFrame, outcome: np.ndarray) -> None:
    """Refuse rows that are the same in their outcome and in every column, if chance cannot explain it."""
    if X.shape[1] < DISTINCT_VALUES:
        return
    time, event = unpack(outcome)[:2]
    columns = np.linspace(0, X.shape[1] - 1, _FIRST_LOOK).astype(int)
    first_look = pd.DataFrame(X.iloc[:, np.unique(columns)].to_numpy()).assign(time=time, event=event)
    first_row: dict[tuple, int] = {}
    pairs = []
    for row in np.flatnonzero(first_look.duplicated(keep=False)).tolist():
        values = X.iloc[row]
        if values.nunique() >= DISTINCT_VALUES:
            key = time[row], event[row], pd.util.hash_array(values.to_numpy()).tobytes()
            if first_row.setdefault(key, row) != row:
                pairs.append(f"{X.index[first_row[key]]} = {X.index[row]}")
    if pairs:
        raise RefusalError(
            f"Some rows are copies of others, outcome included ({some(pairs, 3)}), so models would be tested "
            "on patients they had seen. Keep one row of each patient; oversample only inside the model."
        )
