"""Plots with a row for each gene or comparison."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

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
    ax.set(xlim=(0, 1), xlabel="Share of resamples that selected it")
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


@styled
def forest(table: pd.DataFrame, label: str = "Ratio", *, ratio: bool = True, ax: Axes | None = None) -> Axes:
    """A row per ``term``: its ``estimate``, from ``low`` to ``high``, for each ``model`` if any.

    Such as `Evaluation.ratios`. With ``ratio=False`` the axis is linear, and chance is 0.5.
    """
    terms, handles = pd.Index(table["term"].unique()), {}
    table = table if "model" in table else table.assign(model="")
    styles = line_styles(table["model"].unique())
    labels = [fill(str(term), 22, max_lines=3, placeholder="…") for term in terms]
    lines = max([2, *(text.count("\n") + 1 for text in labels)])
    ax = axes(ax, 1.0 + (0.06 + 0.15 * lines) * len(terms))
    for place, (name, style) in enumerate(styles.items()):
        found, shade = table[table["model"] == name], style["color"]
        rows = terms.get_indexer(found["term"]) + 0.6 * ((place + 0.5) / len(styles) - 0.5)
        ax.hlines(rows, found["low"], found["high"], color=shade, linewidth=1.4)
        (handles[name],) = ax.plot(found["estimate"], rows, "osD"[place % 3], color=shade)
    ax.axvline(1 if ratio else 0.5, color="#555555", linewidth=0.9)
    if ratio:
        ax.set_xscale("log")
        low, high = ax.get_xlim()
        steps = (1, 1.5, 2, 3, 5, 7) if high < 6 * low else (1, 2, 5) if high < 40 * low else (1, 3)
        ax.xaxis.set(
            major_locator=LogLocator(subs=steps if high < 1000 * low else (1,)),
            minor_formatter=NullFormatter(),
        )
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    _label_rows(ax, labels)
    ax.set(xlabel=plain(label))
    legend(ax, handles if len(handles) > 1 else {})
    return ax


def _label_rows(ax: Axes, labels: list[str]) -> None:
    ax.set_yticks(range(len(labels)), [plain(label) for label in labels])
    ax.set(ylim=(max(len(labels), 1) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")
