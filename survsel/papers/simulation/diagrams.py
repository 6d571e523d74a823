"""Figures made of shapes: the two flow charts and the Venn diagrams."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from matplotlib.text import Text
from scipy.ndimage import distance_transform_edt

from survsel import plots
from survsel.papers.simulation.study import FOLDS, REPEATS, SCREEN

VENN_SETS = {"fdr": "FDR 0.1", "sgt": "Single gene, 0.05", "enet": "Elastic net, 70% ridge", "marsa": "MARSA"}
# The centre and tilt of four ellipses that meet in all 15 ways.
_ELLIPSES = (((0.35, 0.42), 140), ((0.45, 0.52), 140), ((0.55, 0.52), 40), ((0.65, 0.42), 40))


def algorithms() -> None:
    """The paper's Figure 1."""
    ax = _canvas(2.9)
    tests = _box(ax, 0.5, 0.9, "One Cox model per gene, with its likelihood-ratio p-value", "null")
    branches = {
        "sgt": ("p-value up to\n0.05 or 0.001", "Single-gene\ntesting"),
        "fdr": ("q-value up to\n0.05 or 0.1", "False discovery\nrate"),
        "enet": (
            f"p-value\nup to {SCREEN}",
            f"Elastic net, tuned by\n{REPEATS} x {FOLDS}-fold\ncross-validation",
        ),
        "marsa": ("The M smallest\np-values", "MARSA"),
    }
    for x, (method, (rule, result)) in zip(np.linspace(0.11, 0.89, 4), branches.items(), strict=True):
        _link(ax, tests, _box(ax, x, 0.5, rule, method), _box(ax, x, 0.13, result, method))


def marsa_steps() -> None:
    """The paper's Figure 3."""
    ax = _canvas(2.2)
    steps = (
        "Keep the M genes with the smallest p-values, and their one-gene slopes",
        "Remove the gene that leaves the highest R², until one is left",
        "From that gene, add the one of the M that gives the highest R²",
        "Stop before the first gene that does not raise R²",
    )
    _link(ax, *(_box(ax, 0.5, 0.9 - 0.27 * row, step, "marsa") for row, step in enumerate(steps)))


def venn(overlaps: pd.DataFrame) -> None:
    """The paper's Figure 5, from `run_overlaps`'s rows for one data set at each of two sample sizes."""
    figure, panels = plt.subplots(1, 2, figsize=(6.5, 3.1))
    x, y = np.meshgrid(*[np.linspace(0, 1, 250)] * 2)
    shapes: list[dict[str, Any]] = [
        {"xy": centre, "width": 0.72, "height": 0.45, "angle": tilt} for centre, tilt in _ELLIPSES
    ]
    in_circles = (
        Ellipse(**shape).get_patch_transform().inverted().transform(np.c_[x.flat, y.flat]) for shape in shapes
    )
    inside = np.stack([np.hypot(*points.T).reshape(x.shape) < 1 for points in in_circles], axis=-1)
    for ax, (n, regions) in zip(panels, overlaps.groupby("n"), strict=True):
        ax.set(title=f"n = {n}", aspect="equal", ylim=(0.05, 0.88), xlim=(-0.02, 1.02))
        ax.set_axis_off()
        for method, shape in zip(VENN_SETS, shapes, strict=True):
            color = plots.color(method)
            look: dict[str, Any] = {"facecolor": (color, 0.13), "edgecolor": color, "linewidth": 1.5}
            ax.add_patch(Ellipse(**shape, **look, label=VENN_SETS[method]))
        for *members, genes, true in regions[[*VENN_SETS, "genes", "true"]].itertuples(index=False):
            if any(members):
                deepest = distance_transform_edt((inside == members).all(axis=-1)).argmax()
                ax.text(
                    x.flat[deepest], y.flat[deepest], f"{genes} ({true})", ha="center", va="center", size=8
                )
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _canvas(height: float) -> Axes:
    _, ax = plt.subplots(figsize=(6.5, height))
    ax.set_axis_off()
    return ax


def _box(ax: Axes, x: float, y: float, text: str, method: str) -> Text:
    frame = {
        "boxstyle": "round,pad=0.5",
        "facecolor": (plots.color(method), 0.13),
        "edgecolor": plots.color(method),
    }
    return ax.text(x, y, text, ha="center", va="center", bbox=frame)


def _link(ax: Axes, *boxes: Text) -> None:
    for start, end in pairwise(boxes):
        arrow = {"arrowstyle": "-|>", "color": "#555555", "shrinkA": 5, "shrinkB": 5}
        ax.annotate("", (0.5, 1), (0.5, 0), xycoords=end, textcoords=start, arrowprops=arrow)
