"""The chapter's figures."""

from collections.abc import Callable

from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from survsel import plots
from survsel.papers.opl.design import SIZES
from survsel.papers.opl.results import Results
from survsel.papers.opl.study import METHODS, NESTED, ONCE, PROTOCOLS, label
from survsel.plots.style import axes, legend
from survsel.validation.result import Validation


def auc_over_time(results: Results) -> None:
    """The paper's Figure 1, under both protocols."""
    _both_protocols(results.split, plots.auc_curves, "auc_median", ["clinical"])


def error_over_time(results: Results) -> None:
    """The paper's Figure 2, under both protocols."""
    _both_protocols(results.subsample, plots.brier_curves, "brier_632_plus", ["clinical", "null"])


@plots.styled
def noise(results: Results) -> None:
    """The median AUC(t) of pure noise against the number of genes, and the range that the paper reports."""
    ax, handles = axes(None, 3.2), {}
    reported = [float(results.paper[f"auc_{name}"]) for name in METHODS]
    for protocol, dashes, marker in [(ONCE, "--", "s"), (NESTED, "-", "o")]:
        auc = results.noise.loc[[label(size, protocol) for size in SIZES], "median_auc"]
        (line,) = ax.plot(SIZES, auc, color=plots.color("Lasso"), linestyle=dashes, marker=marker)
        handles[protocol.capitalize()] = line
    band = ax.axhspan(min(reported), max(reported), color=plots.color("null"), alpha=0.25, linewidth=0)
    ax.axhline(0.5, **plots.GUIDE)
    ax.set(xlabel="Number of genes chosen", ylabel="Median AUC(t) on pure noise", xticks=SIZES)
    ax.set(ylim=(min(0.4, ax.get_ylim()[0]), 1.01))
    legend(ax, handles | {"The paper's range": band})


@plots.styled
def _both_protocols(
    validation: Validation, plot: Callable[..., Axes], column: str, baselines: list[str]
) -> None:
    _, panels = plt.subplots(1, 2, figsize=(6.5, 3.2))
    for ax, protocol in zip(panels, PROTOCOLS, strict=True):
        names = {label(name, protocol): name for name in METHODS} | {name: name for name in baselines}
        curves = validation.curves.set_index("model").loc[list(names)].rename(index=names).reset_index()
        plot(curves, column, time_label="Years", ax=ax).set_title(protocol.capitalize())
    left, right = panels
    # Shared only now: each plot fixes its own limits, which would cut off the other's curves.
    limits = [*left.get_ylim(), *right.get_ylim()]
    right.sharey(left)
    left.set_ylim(min(limits), max(limits))
    left.get_legend().remove()
    right.label_outer()
