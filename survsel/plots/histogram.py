"""A signature's score among those of random ones."""

import numpy as np
from matplotlib.axes import Axes

from survsel.plots.style import COLORS, axes, color, legend, styled


@styled
def random_signatures(
    scores: np.ndarray, model: str, own_score: float, measure: str, *, ax: Axes | None = None
) -> Axes:
    """A histogram of `Selection.random_scores`, with a line at the score of `model`."""
    ax = axes(ax, 2.6)
    bars = ax.hist(scores, bins=20, color=COLORS["null"], edgecolor="white")[2]
    line = ax.axvline(own_score, color=color(model), linewidth=2)
    ax.set(xlabel=f"Cross-validated {measure}", ylabel="Signatures")
    ax.locator_params(axis="y", integer=True)
    legend(ax, {"random genes": bars, model: line})
    return ax
