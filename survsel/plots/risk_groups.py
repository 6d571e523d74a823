"""Kaplan-Meier curves of risk groups."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from survsel.errors import RefusalError
from survsel.plots.style import axes, legend, palette, plain, styled

_GROUPS = {"low": "#0072B2", "high": "#D55E00"}


@styled
def kaplan_meier(
    groups: pd.DataFrame, model: str | None = None, *, time_label: str = "Time", ax: Axes | None = None
) -> Axes:
    """Survival by group, with 95% bands, censoring marks and the numbers at risk.

    Parameters
    ----------
    groups : DataFrame with the columns ``time``, ``event`` and ``group``
        Such as `Validation.risk_groups`. No log-rank test is shown: it is not valid for out-of-fold groups.
    model : str, optional
        Whose groups to draw, if the table has a ``model`` column. By default the first.
    """
    if "time" not in groups:
        raise RefusalError("Kaplan-Meier curves need a survival outcome. For a binary one, use roc.")
    if "model" in groups:
        names = list(groups["model"].unique())
        if model not in (None, *names):
            raise RefusalError(f"There is no model {model!r}. The models are {', '.join(names)}.")
        groups = groups[groups["model"] == (model or names[0])]
    if "resample" in groups and "row" in groups:  # `Validation.predictions` has each patient many times
        groups = groups.sort_values("resample", kind="stable").drop_duplicates("row")
    ax, handles, end = axes(ax, 4.2), {}, groups["time"].max() or 1
    ticks = [tick for tick in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end) if 0 <= tick <= end]
    colors = palette(sorted(groups["group"].unique(), key=lambda name: (name != "low", name)))
    _below(ax, "Number at risk", ticks[0], 0, ha="left", weight="bold")
    for line, name in enumerate(colors, start=1):
        rows, shade = groups[groups["group"] == name], _GROUPS.get(name, colors[name])
        label = f"{name.capitalize()} risk" if name in _GROUPS else name
        handles[label] = _draw_curve(ax, rows["time"].to_numpy(float), rows["event"].to_numpy(bool), shade)
        _below(ax, plain(label), ticks[0], line, shift=-20, ha="right", color=shade)
        for tick in ticks:
            _below(ax, f"{(rows['time'] >= tick).sum():,}", tick, line, ha="center", color=shade)
    ax.set(xlabel=plain(time_label), ylabel="Share free of the event", xticks=ticks)
    ax.set(xlim=(0, 1.02 * end), ylim=(0, 1.02))
    legend(ax, handles)
    return ax


def _draw_curve(ax: Axes, time: np.ndarray, event: np.ndarray, shade: str) -> object:
    from lifelines import KaplanMeierFitter  # slow to import

    fit = KaplanMeierFitter().fit(time, event, timeline=np.unique(time))
    knots, survival = fit.timeline, fit.survival_function_.to_numpy()[:, 0]
    low, high = fit.confidence_interval_.to_numpy().T
    censored = np.isin(knots, time[~event])
    ax.fill_between(knots, low, high, step="post", color=shade, alpha=0.13, linewidth=0)
    ax.plot(knots[censored], survival[censored], "|", color=shade, markeredgewidth=0.8)
    return ax.step(np.append(0, knots), np.append(1, survival), where="post", color=shade)[0]


def _below(ax: Axes, text: str, time: float, line: int, shift: float = 0, **font: object) -> None:
    """Write under the time axis, so that the table needs no axes of its own and fits in any facet."""
    place = {"xycoords": ax.get_xaxis_transform(), "textcoords": "offset points", "annotation_clip": False}
    ax.annotate(text, (time, 0), (shift, -46 - 13 * line), fontsize=9, **place, **font)  # type: ignore[arg-type]
