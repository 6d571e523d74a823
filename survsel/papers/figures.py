"""Figures of several panels, and the plots that two pages share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from survsel import plots

WIDTH = 6.5  # inches of a page


def panels(
    titles: Iterable[str], columns: int | None = None, height: float = 3, **share: Any
) -> dict[str, Axes]:
    """A new figure with a panel for each title, in one row unless `columns` is given."""
    titles = list(titles)
    columns = columns or len(titles)
    rows = -(-len(titles) // columns)
    share = {"sharex": True, "sharey": True} | share
    _, axes = plt.subplots(rows, columns, figsize=(WIDTH, height), squeeze=False, **share)
    for title, ax in zip(titles, axes.flat, strict=False):
        ax.set_title(title)
    for ax in axes.flat[len(titles) :]:
        ax.remove()
    return dict(zip(titles, axes.flat, strict=False))


def finish(xlabel: str = "", ylabel: str = "", legend_columns: int = 6) -> None:
    """Give the current figure's panels one pair of axis labels, and one legend above them."""
    figure: Any = plt.gcf()
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        ax.set(xlabel="", ylabel="")
        legend = ax.get_legend()
        if legend is not None:
            entries |= dict(
                zip((text.get_text() for text in legend.texts), legend.legend_handles, strict=True)
            )
            legend.remove()
    if entries:
        figure.legend(list(entries.values()), list(entries), loc="outside upper center", ncols=legend_columns)
    if xlabel:
        figure.supxlabel(xlabel, size="medium")
    if ylabel:
        figure.supylabel(ylabel, size="medium")


def coefficients(table: pd.DataFrame, ax: Axes, most_names: int = 75) -> None:
    """Bars for the genes of a table's second column, and points for those of its first."""
    points, bars = table.columns
    places = np.arange(len(table))
    ax.bar(places, table[bars].fillna(0), color=plots.color(bars), width=0.6, label=bars)
    ax.plot(places, table[points], "o", color=plots.color(points), markersize=4, label=points)
    ax.axhline(0, color="#555555", linewidth=0.8)
    names = [plots.plain(gene) for gene in table.index] if len(table) <= most_names else []
    ax.set_xticks(places[: len(names)], names)
    ax.tick_params(axis="x", rotation=90, labelsize=6, length=0)
    ax.set(xlim=(-1, max(len(table), 6)))
    ax.grid(False, axis="x")
    if table.empty:
        ax.text(0.5, 0.7, "No gene was selected", ha="center", transform=ax.transAxes)
    else:
        ax.legend()
