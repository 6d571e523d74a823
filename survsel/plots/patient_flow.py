"""The flow of patients, from the file to the analysis."""

from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from survsel.plots.style import axes, plain, styled

_LINE = 0.17  # inches
_ARROW = {"arrowstyle": "-|>", "color": "#555555", "shrinkA": 0, "shrinkB": 0}


@styled
def flow(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """A flow diagram, from the `flow` table of `select` or `evaluate`."""
    first, *steps, last = table.itertuples()
    reasons = [
        fill(f"{step.step}:\N{NO-BREAK SPACE}{step.left_out:,}", 36, max_lines=4, placeholder="…")
        for step in steps
    ]
    heights = [text.count("\n") + 2.6 for text in reasons]  # in lines, with the gap between two boxes
    end = 4 + sum(heights)
    ax = axes(ax, _LINE * (end + 3.5))
    ax.set(xlim=(0, 1), ylim=(end + 1.5, -1.5))
    ax.set_axis_off()

    def box(text: str, x: float, y: float, shade: str) -> None:
        frame: dict[str, Any] = {"boxstyle": "round,pad=0.45", "facecolor": shade, "edgecolor": "#555555"}
        ax.text(x, y, plain(text), va="center", bbox=frame)

    ax.annotate("", (0.12, end - 0.9), (0.12, 0.9), arrowprops=_ARROW)
    box(f"{first.step}: {first.remaining:,}", 0.03, 0, "#F1F7FB")
    for number, (text, height) in enumerate(zip(reasons, heights, strict=True)):
        middle = 2 + sum(heights[:number]) + height / 2
        ax.annotate("", (0.25, middle), (0.12, middle), arrowprops=_ARROW)
        box(text, 0.27, middle, "white")
    box(f"{last.step}: {last.remaining:,}", 0.03, end, "#F1F7FB")
    return ax
