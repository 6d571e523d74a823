"""Plots with a row for each gene or comparison."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from survsel.errors import RefusalError
from survsel.plots.style import axes, legend, line_styles, plain, styled
from survsel.validation.metrics import MEASURE_NAMES
from survsel.wording import some


def most_selected(table: pd.DataFrame, top: int = 15) -> pd.DataFrame:
    """The numbers that `selection` draws: a row per gene, and a column of frequencies per model."""
    shares = table.pivot(index="gene", columns="model", values="frequency").fillna(0)
    return shares.loc[shares.sum(axis=1).sort_values(ascending=False, kind="stable").index[:top]]


@styled
def selection(table: pd.DataFrame, top: int = 15, *, ax: Axes | None = None) -> Axes:
    """How often each model chose the `top` most selected genes, from `Validation.selection`."""
    shares = most_selected(table, top)
    styles, handles = line_styles(table["model"].unique()), {}
    ax = axes(ax, 1.0 + len(shares) * (0.16 + 0.04 * len(styles)))
    for place, (name, style) in enumerate(styles.items()):
        rows = np.arange(len(shares)) + 0.7 * ((place + 0.5) / len(styles) - 0.5)
        ax.hlines(rows, 0, shares[name], color=style["color"], linewidth=1, alpha=0.5)
        (handles[name],) = ax.plot(shares[name], rows, style["marker"], color=style["color"], clip_on=False)
    if shares.empty:
        ax.text(0.5, 0.5, "No gene was selected", ha="center", va="center", transform=ax.transAxes)
    _label_rows(ax, list(shares.index))
    ax.set(xlim=(0, 1), xlabel="Share of resamples in which the gene was selected")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    legend(ax, handles)
    return ax


@styled
def differences(table: pd.DataFrame, measure: str = "auc", *, ax: Axes | None = None) -> Axes:
    """Paired differences in `measure` with their 95% intervals, from `Validation.differences`."""
    rows = table[table["measure"] == measure].reset_index()
    if rows.empty:
        raise RefusalError(f"The table has no measure {measure!r}. It has {some(table['measure'].unique())}.")
    ax, styles = axes(ax, 1.0 + 0.3 * len(rows)), line_styles(table["model"].unique())
    for place, row in rows.iterrows():
        style = styles[row["model"]]
        ax.hlines(place, row["low"], row["high"], color=style["color"])
        ax.plot(row["difference"], place, **style)
    ax.axvline(0, color="#555555", linewidth=0.9)
    _label_rows(ax, list(rows["model"] + " against " + rows["reference"]))
    better = "lower" if measure == "brier" else "higher"
    ax.set(xlabel=f"Difference in {MEASURE_NAMES.get(measure, measure)} ({better} is better)")
    return ax


def _label_rows(ax: Axes, labels: list[str]) -> None:
    ax.set_yticks(range(len(labels)), [plain(label) for label in labels])
    ax.set(ylim=(max(len(labels), 1) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")
