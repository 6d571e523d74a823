"""What acting on a score would achieve: accuracy at its cut-point, and net benefit.

`predictions` has each patient's `row` in the outcome, and may have a patient many times, from several
resamples. Each patient still counts once. Patients are weighted for censoring, as in AUC(t).
"""

import numpy as np
import pandas as pd

from survsel.validation.incidence import wilson
from survsel.validation.metrics import status_at

THRESHOLDS = np.arange(1, 100) / 100


def with_status(predictions: pd.DataFrame, y: np.ndarray, time: float) -> pd.DataFrame:
    """The predictions, with whether each is a `case` by `time`, and its `weight`."""
    rows = predictions["row"].to_numpy()
    status = status_at(y, time).take(rows)
    return predictions.assign(case=status.event[:, 0], weight=status.weight[:, 0] * shares(rows))


def shares(rows: np.ndarray) -> np.ndarray:
    """How much of a patient each of their predictions is."""
    return 1 / np.bincount(rows)[rows]


def accuracy_at_cut(table: pd.DataFrame) -> dict[str, tuple[float, float, float]]:
    """Sensitivity, specificity and predictive values of the high group, from a table `with_status`."""
    case, high = table["case"].to_numpy(), (table["group"] == "high").to_numpy()
    return {
        "sensitivity": _proportion(table, high, among=case),
        "specificity": _proportion(table, ~high, among=~case),
        "ppv": _proportion(table, case, among=high),
        "npv": _proportion(table, ~case, among=~high),
    }


def net_benefit(table: pd.DataFrame, probability: np.ndarray | pd.Series) -> np.ndarray:
    """Vickers and Elkin's, at each of `THRESHOLDS`, of acting on those whose probability reaches it."""
    reached = np.searchsorted(THRESHOLDS, probability, side="right")
    weight = table["weight"] / table["weight"].sum()
    true, false = (
        np.bincount(reached, weight * flags, len(THRESHOLDS) + 1)[::-1].cumsum()[::-1][1:]
        for flags in (table["case"], ~table["case"])
    )
    return true - false * THRESHOLDS / (1 - THRESHOLDS)


def decision_curve(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A row per `model` and `threshold`: the net benefit of each model, and of acting on all or on none."""
    curves = {name: net_benefit(table, table["probability"]) for name, table in tables.items()}
    anyone = next(iter(tables.values()))
    curves |= {"all": net_benefit(anyone, np.ones(len(anyone))), "none": np.zeros(len(THRESHOLDS))}
    wide = pd.DataFrame(curves, pd.Index(THRESHOLDS, name="threshold")).reset_index()
    return wide.melt("threshold", var_name="model", value_name="net_benefit")[
        ["model", "threshold", "net_benefit"]
    ]


def _proportion(table: pd.DataFrame, flags: np.ndarray, among: np.ndarray) -> tuple[float, float, float]:
    """With Wilson's interval, at Kish's effective number of patients."""
    weight = table["weight"].to_numpy() * among
    if not weight.any():
        return np.nan, np.nan, np.nan
    share = np.average(flags, weights=weight)
    low, high = wilson(share, weight.sum() ** 2 / np.sum(np.bincount(table["row"], weight) ** 2))
    return share, float(low), float(high)
