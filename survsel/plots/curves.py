"""Plots with a line for each model."""

from collections.abc import Iterator
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.metrics import precision_recall_curve

from survsel.checks.outcome import surv
from survsel.errors import RefusalError
from survsel.plots.style import GUIDE, axes, legend, line_styles, plain, styled
from survsel.validation.metrics import status_at
from survsel.validation.roc import GRID, roc_points

_UNIT = (-0.02, 1.02)
_RULES = {"all": ("act on all", "--"), "none": ("act on none", ":")}
_BRIER_LABELS = {
    "brier": "out of sample",
    "brier_apparent": "apparent",
    "brier_632": ".632",
    "brier_632_plus": ".632+",
}


@styled
def auc_curves(
    curves: pd.DataFrame, column: str = "auc", *, time_label: str = "Time", ax: Axes | None = None
) -> Axes:
    """AUC(t) from `Validation.curves`, or its `column` ``"auc_median"`` or ``"auc_apparent"``."""
    ax = _over_time(curves, column, time_label, ax)
    ax.axhline(0.5, **GUIDE)
    ax.set(ylabel="Median AUC(t)" if column == "auc_median" else "AUC(t)")
    ax.set(ylim=(min(0.4, ax.get_ylim()[0]), 1.01))
    return ax


@styled
def brier_curves(
    curves: pd.DataFrame, column: str = "brier", *, time_label: str = "Time", ax: Axes | None = None
) -> Axes:
    """Brier(t) from `Validation.curves`, or another `column` of it, such as ``"brier_632_plus"``."""
    ax = _over_time(curves, column, time_label, ax)
    kind = _BRIER_LABELS.get(column, column.removeprefix("brier_"))
    ax.set(ylabel=f"Brier score, {kind}", ylim=(0, None))
    return ax


@styled
def calibration(table: pd.DataFrame, *, event_label: str = "risk", ax: Axes | None = None) -> Axes:
    """Observed against predicted risk with 95% intervals, from `Validation.calibration`."""
    ax, handles = axes(ax), {}
    for name, rows, style in _each_model(table):
        ax.vlines(rows["predicted"], rows["low"], rows["high"], color=style["color"], linewidth=1, alpha=0.5)
        (handles[name],) = ax.plot(rows["predicted"], rows["observed"], **style)
    top = min(1, table[["predicted", "high"]].max(axis=None) + 0.05)
    _square(
        ax,
        _wrapped(f"Predicted {event_label}"),
        _wrapped(f"Observed {event_label}"),
        (-0.02 * top, 1.02 * top),
    )
    ax.axline((0, 0), slope=1, **GUIDE)
    legend(ax, handles)
    return ax


@styled
def roc(predictions: pd.DataFrame, *, horizon: float | None = None, ax: Axes | None = None) -> Axes:
    """ROC curves from the columns ``event`` and ``risk`` of `Validation.predictions`.

    Scores from different resamples are not on one scale, so each gets a curve, and the curves are averaged.
    For a survival outcome the cases are those with the event by the `horizon`, which is by default that of
    the validation. Patients are then weighted for censoring, as in AUC(t).
    """

    table, when = _cases_and_controls(predictions, horizon)
    points = pd.concat(roc_points(rows).assign(model=name) for name, rows, _ in _each_model(table))
    ax = roc_curves(points, ax=ax)
    ax.set(ylabel=f"Sensitivity{when}")
    return ax


@styled
def roc_curves(points: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The `roc` table of `select` or `evaluate`, with a curve for each ``model``, or else each ``time``."""
    ax, handles = axes(ax), {}
    if "model" not in points and "time" in points:
        points = points.assign(model=points["time"].map("time {:g}".format))
    for name, rows, style in _each_model(points):
        (handles[name],) = ax.plot(1 - rows["specificity"], rows["sensitivity"], **style, markersize=0)
    ax.axline((0, 0), slope=1, **GUIDE)
    legend(ax, handles)
    return _square(ax, "1 - specificity", "Sensitivity", _UNIT)


@styled
def decision_curve(table: pd.DataFrame, *, event_label: str = "risk", ax: Axes | None = None) -> Axes:
    """Net benefit against the threshold, from the `decision_curve` table of `select` or `evaluate`."""
    ax, handles = axes(ax), {}
    is_rule = table["model"].isin(_RULES)
    for name, rows, style in _each_model(table[~is_rule]):
        (handles[name],) = ax.plot(rows["threshold"], rows["net_benefit"], **style, markersize=0)
    for name, (label, dashes) in _RULES.items():
        rows = table[table["model"] == name]
        (handles[label],) = ax.plot(rows["threshold"], rows["net_benefit"], dashes, color="#777777", lw=1.1)
    top = max(table["net_benefit"].max(), 0.01)
    last_useful = table["threshold"].where(table["net_benefit"] > 0, 0).max()
    ax.set(xlim=(0, min(1, last_useful + 0.1)), ylim=(-0.25 * top, 1.08 * top), ylabel="Net benefit")
    ax.set(xlabel=_wrapped(f"Threshold for acting: {event_label}"))
    legend(ax, handles)
    return ax


@styled
def precision_recall(
    predictions: pd.DataFrame, *, horizon: float | None = None, ax: Axes | None = None
) -> Axes:
    """Precision-recall curves from `Validation.predictions`, with resamples and `horizon` as in `roc`."""

    def precision(rows: pd.DataFrame) -> np.ndarray:
        values, recall, _ = precision_recall_curve(rows["case"], rows["risk"], sample_weight=rows["weight"])
        values, recall = values[-2::-1], recall[-2::-1]  # by rising recall, without the added end point
        # Drawn as steps, so that the area under the curve is the average precision.
        return values[np.searchsorted(recall, np.clip(GRID, 1e-9, recall[-1]))]

    table, when = _cases_and_controls(predictions, horizon)
    ax, handles = axes(ax), {}
    for name, rows, style in _each_model(table):
        samples = rows.groupby("resample") if "resample" in rows else [(0, rows)]
        if found := [precision(sample) for _, sample in samples if sample["case"].nunique() == 2]:
            line = np.append(0, GRID), np.append(np.nan, np.mean(found, axis=0))
            (handles[name],) = ax.plot(*line, **style, markersize=0)
    legend(ax, handles)
    ax.axhline(np.average(table["case"], weights=table["weight"]), **GUIDE)
    return _square(ax, "Recall", f"Precision{when}", _UNIT)


def _cases_and_controls(predictions: pd.DataFrame, horizon: float | None) -> tuple[pd.DataFrame, str]:
    """The rows whose status is known, with the columns ``case`` and ``weight``; and words for the axis."""
    if "time" not in predictions:
        if horizon is not None:
            raise RefusalError("horizon is for a survival outcome, but the table has no time. Leave it out.")
        return predictions.assign(case=predictions["event"], weight=1.0), ""
    if horizon is None:
        if "horizon" not in predictions:
            raise RefusalError("A survival outcome has a curve at each time. Choose one with horizon=.")
        horizon = predictions["horizon"].iloc[0]
    # Censoring is estimated with each patient counted once, however many resamples tested them.
    patient = predictions["row"] if "row" in predictions else np.arange(len(predictions))
    _, first_row, patient_of_row = np.unique(patient, return_index=True, return_inverse=True)
    once = predictions.iloc[first_row]
    status = status_at(surv(once["time"], once["event"]), horizon).take(patient_of_row)
    table = predictions.assign(case=status.event[:, 0], weight=status.weight[:, 0]).query("weight > 0")
    if table["case"].nunique() < 2:
        raise RefusalError(
            f"Nothing can be scored at time {horizon:g}. Choose a horizon after the first event and before "
            f"{once['time'].max():g}, where follow-up ends."
        )
    return table, f" for the event by time {horizon:g}"


def _each_model(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """A table without a ``model`` column is taken as one model's."""
    table = table if "model" in table else table.assign(model="signature")
    for name, style in line_styles(table["model"].unique()).items():
        yield name, table[table["model"] == name], style


def _over_time(curves: pd.DataFrame, column: str, time_label: str, ax: Axes | None) -> Axes:
    if curves.empty:
        raise RefusalError(
            "There are no curves over time. For a binary outcome, use roc or precision_recall."
        )
    ax, handles = axes(ax), {}
    found = [entry for entry in _each_model(curves) if entry[1][column].notna().any()]
    few = sum(name not in ("null", "clinical") for name, _, _ in found) <= 2  # more bands would be a blur
    for name, rows, style in found:
        marker_size = 5 if len(rows) == 1 else 0  # a single time makes no line
        (handles[name],) = ax.plot(rows["time"], rows[column], **style, markersize=marker_size)
        if few and f"{column}_low" in rows and name not in ("null", "clinical"):
            band = rows[f"{column}_low"], rows[f"{column}_high"]
            ax.fill_between(rows["time"], *band, color=style["color"], alpha=0.13, linewidth=0)
    ax.set(xlabel=plain(time_label))
    legend(ax, handles)
    return ax


def _wrapped(label: str) -> str:
    return plain(fill(label, 44))


def _square(ax: Axes, xlabel: str, ylabel: str, limits: tuple[float, float]) -> Axes:
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=limits, ylim=limits, aspect="equal")
    return ax
