"""The paper's figures. Those of results take analyses, a facet each, and draw nothing if there are none."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from survsel import plots
from survsel.papers.breast import shapes
from survsel.papers.breast.results import CORRECTIONS, Analysis
from survsel.papers.breast.study import DOUBLE_LOOP, LASSO, METHODS, MUB, NESTED, ONCE, PROTOCOLS

AUCPR = "AUCPR"
_DASHES: dict[float, Any] = {0.5: ":", 1.0: "-", 1.5: "--", 2.0: "--"}
_TICKS = {ONCE: "Once", NESTED: "Nested", DOUBLE_LOOP: "Double\nloop"}


def penalties() -> None:
    """Figure 1."""
    values = shapes.penalty_values(np.geomspace(1e-3, 3, 60))
    titles = {0: "τ = 0 (ridge)", 2: "τ = 2 (LASSO)", 10: "τ = 10 (MUB)", 30: "τ = 30 (MUB)"}
    axes = _mirrored(values.rename(index=titles, level=0), 1, "Coefficient", "Penalty")
    axes[0].set_ylim(-4, 5)


def rules() -> None:
    """Figure 2."""
    values = shapes.rule_values(np.linspace(0, 8, 201))
    for ax in _mirrored(values, -1, "Least-squares estimate", "Penalised estimate"):
        ax.axline((0, 0), slope=1, **plots.GUIDE)


def coefficients(analyses: Sequence[Analysis]) -> None:
    """Figure 3."""
    for a, ax in _facets(analyses, 3.0, "Genes, by their LASSO coefficient", "Log odds ratio per SD"):
        table = a.fit.coefficients
        places = np.arange(len(table))
        ax.bar(places, table[LASSO].fillna(0), color=plots.color(LASSO), width=0.6)
        ax.plot(places, table[MUB], "o", color=plots.color(MUB))
        ax.axhline(0, color="#555555", linewidth=0.8)
        named = len(table) <= 75 // min(len(analyses), 2.5)  # more names would overlap
        ax.set_xticks(places if named else [], map(plots.plain, table.index) if named else [])
        ax.tick_params(axis="x", rotation=90, labelsize=7 if len(table) < 25 else 6, length=0)
        ax.set(xlim=(-1, max(len(table), 6)))
        ax.grid(False, axis="x")
        if table.empty:
            ax.set(yticks=[], ylim=(0, 1))
            ax.text(0.5, 0.5, "No gene was selected", ha="center", transform=ax.transAxes)


def curves(analyses: Sequence[Analysis], kind: str) -> None:
    """Figure 4 (``"roc"``) or 8 (``"precision_recall"``): apparent, and in the double loop."""
    if not analyses:
        return
    alone = len(analyses) == 1
    shape = (1, 2) if alone else (2, len(analyses))
    figure, axes = plt.subplots(*shape, figsize=(6.5, 3.5 if alone else 4.1), sharex=True, sharey=True)
    for a, pair in zip(analyses, axes.reshape(2, -1).T, strict=True):
        apparent = pd.concat(pd.DataFrame({"model": m, "event": a.y, "risk": a.fit.risk[m]}) for m in METHODS)
        held_out = a.validations[DOUBLE_LOOP].predictions.query("model in @METHODS")
        for ax, title, table in zip(pair, ("Apparent", DOUBLE_LOOP), (apparent, held_out), strict=True):
            getattr(plots, kind)(table, ax=ax).legend([], []).remove()
            for line in ax.lines[1:2]:  # so that equal curves both show
                line.set_linestyle((0, (3, 1.5)))
            ax.set(title=title if alone else f"{a.name}\n{title}", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
            ax.label_outer()
    _method_legend(figure)


def estimates(analyses: Sequence[Analysis], panels: Sequence[str]) -> None:
    """Figure 5 and the supplement's boxplots: a row per analysis, and a column per estimate."""
    if not analyses:
        return
    widths = [2 if panel in CORRECTIONS else 1.3 for panel in panels]
    size = (6.5, 1.2 + 1.3 * len(analyses))
    figure, axes = plt.subplots(
        len(analyses),
        len(panels),
        figsize=size,
        sharex="col",
        sharey="row",
        squeeze=False,
        width_ratios=widths,
    )
    for a, row in zip(analyses, axes, strict=True):
        row[0].set_ylabel(a.name if len(analyses) > 1 else "Area under the curve")
        for panel, ax in zip(panels, row, strict=True):
            protocols = (ONCE, NESTED) if panel in CORRECTIONS else (DOUBLE_LOOP,)
            measure, estimate = "auc_pr" if panel == AUCPR else "auc", CORRECTIONS.get(panel, "out_of_sample")
            for method, shift in zip(METHODS, (-0.2, 0.2), strict=True):
                found = [a.scores(protocol, measure, estimate)[method] for protocol in protocols]
                _boxes(ax, found, shift, 0.3, plots.color(method))
            ax.set_xticks(range(len(protocols)), [_TICKS[protocol] for protocol in protocols])
            ax.set(xlim=(-0.55, len(protocols) - 0.45))
            ax.axhline(a.y.mean() if panel == AUCPR else 0.5, **plots.GUIDE)
    for panel, ax in zip(panels, axes[0], strict=True):
        ax.set_title({AUCPR: AUCPR, DOUBLE_LOOP: "AUC"}.get(panel, f"AUC, {panel.lower()}"))
    _method_legend(figure)


def extra_genes(analyses: Sequence[Analysis]) -> None:
    """Figure 6."""
    for a, ax in _facets(analyses, 2.1, "", "LASSO's genes less MUB's", legend=False):
        _boxes(ax, [a.extra_genes(protocol) for protocol in PROTOCOLS], 0, 0.4, "#555555")
        ax.set_xticks(range(len(PROTOCOLS)), PROTOCOLS)
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.axhline(0, **plots.GUIDE)


def selection(analyses: Sequence[Analysis]) -> None:
    """Figure 7."""
    for a, ax in _facets(analyses, 3.4, "Share of bootstrap samples that select the gene", ""):
        plots.selection(a.validations[ONCE].selection, ax=ax).legend([], []).remove()
        ax.set(xlabel="", xticks=[0, 0.5, 1])
        ax.tick_params(axis="y", labelsize=8)


def _facets(
    analyses: Sequence[Analysis], height: float, xlabel: str, ylabel: str, *, legend: bool = True
) -> Iterator[tuple[Analysis, Axes]]:
    if not analyses:
        return
    rows, columns = (len(analyses) + 1) // 2, min(len(analyses), 2)
    figure = plt.figure(figsize=(6.5, height * (0.7 * rows + 0.3)))
    figure.supxlabel(xlabel, size="medium")
    figure.supylabel(ylabel, size="medium")
    for place, a in enumerate(analyses, start=1):
        yield a, figure.add_subplot(rows, columns, place, title=a.name)
    if legend:
        _method_legend(figure)


def _method_legend(figure: Any) -> None:
    handles = [Line2D([], [], color=plots.color(method), linewidth=4) for method in METHODS]
    figure.legend(handles, METHODS, loc="outside upper right", ncols=2)


def _boxes(ax: Axes, samples: Sequence[pd.Series], shift: float, width: float, color: str) -> None:
    line = {"color": color, "linewidth": 1}
    ax.boxplot(
        [sample.dropna() for sample in samples],
        positions=np.arange(len(samples)) + shift,
        widths=width,
        showcaps=False,
        patch_artist=True,
        boxprops={"facecolor": f"{color}33", "edgecolor": color},
        whiskerprops=line,
        medianprops=line | {"linewidth": 2, "solid_capstyle": "butt"},
        flierprops={"marker": ".", "markersize": 3, "markeredgecolor": color},
    )
    ax.grid(False, axis="x")


def _mirrored(values: pd.DataFrame, sign: int, xlabel: str, ylabel: str) -> list[Axes]:
    """A panel per first level of the index and a line per lambda, extended to negative arguments."""
    panels = values.index.unique(0)
    figure, axes = plt.subplots(1, len(panels), figsize=(6.5, 2.7), sharey=True)
    x = np.r_[-values.columns[::-1], values.columns]
    for panel, ax in zip(panels, axes, strict=True):
        color = "#555555" if "ridge" in panel else plots.color(panel)
        for lam, y in values.loc[panel].iterrows():
            ax.plot(x, np.r_[sign * y[::-1], y], _DASHES[lam], color=color, linewidth=1.3)
        ax.set_title(panel)
    lams = values.index.unique(1)
    handles = [Line2D([], [], color="#555555", linestyle=_DASHES[lam]) for lam in lams]
    figure.legend(handles, [f"λ = {lam:g}" for lam in lams], loc="outside upper right", ncols=3)
    figure.supxlabel(xlabel, size="medium")
    axes[0].set_ylabel(ylabel)
    return list(axes)
