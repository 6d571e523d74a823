"""The evidence for each gene, and where the list of discoveries ends."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from survsel.plots.style import COLORS, GUIDE, axes, legend, styled

_MOST_POINTS = 600  # the ranks drawn; on a log axis the rest would lie under them


@styled
def discoveries(table: pd.DataFrame, fdr: float = 0.1, *, ax: Axes | None = None) -> Axes:
    """Each gene's p-value against its rank, from `discover` or `Selection.discoveries`."""
    ranked = table[table["p_value"] < 1].sort_values("p_value")
    rank, p_value = np.arange(1, len(ranked) + 1), ranked["p_value"].to_numpy()
    listed = ranked["q_value"].to_numpy() <= fdr
    drawn = np.isin(rank, np.geomspace(1, max(len(rank), 1), _MOST_POINTS).round())
    ax = axes(ax, 3.4)
    handles: dict[str, Any] = {}

    def mark(label: str, genes: np.ndarray, **style: Any) -> None:
        if genes.any():
            handles[label] = ax.scatter(rank[genes], p_value[genes], **style)

    mark("On the list", drawn & listed, s=14, color=COLORS["lasso"], linewidths=0, zorder=3)
    mark("Not on the list", drawn & ~listed, s=14, color=COLORS["null"], linewidths=0, zorder=2)
    if "in_signature" in ranked:
        ring = {"s": 48, "facecolors": "none", "edgecolors": COLORS["mub"], "linewidths": 0.9, "zorder": 4}
        mark("In the signature", ranked["in_signature"].to_numpy(), **ring)
    ends = np.array([1, max(len(rank), 2)])
    (handles[f"Limit for {fdr:.0%} false"],) = ax.plot(ends, fdr * ends / ends[1], color="#333333", lw=0.9)
    (handles["Expected by chance"],) = ax.plot(ends, ends / (ends[1] + 1), **GUIDE)
    ax.set(xscale="log", yscale="log", xlabel="Rank of the gene", ylabel="P-value (stronger is higher)")
    ax.set_ylim(1.5, ax.get_ylim()[0])
    ax.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"))
    ax.minorticks_off()  # laying them out would take longer than all the rest
    legend(ax, handles)
    return ax
