"""Kaplan-Meier curves of risk groups, or their cumulative incidence where events compete."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from survsel.checks.outcome import designs_of, surv
from survsel.errors import RefusalError
from survsel.plots.style import axes, legend, palette, plain, styled
from survsel.validation.incidence import ended, incidence_curve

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
        A column ``entry`` delays each patient's entry. With flags in ``competing``, the curves are Aalen and
        Johansen's cumulative incidence. Strata are drawn together.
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
    ticks = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(
        groups["entry"].min() if "entry" in groups else 0, end
    )
    ticks = [tick for tick in ticks if 0 <= tick <= end]
    start = ticks[0]
    colors = palette(sorted(groups["group"].unique(), key=lambda name: (name != "low", name)))
    _below(ax, "Number at risk", ticks[0], 0, ha="left", weight="bold")
    for line, name in enumerate(colors, start=1):
        rows, shade = groups[groups["group"] == name], _GROUPS.get(name, colors[name])
        label = f"{name.capitalize()} risk" if name in _GROUPS else name
        handles[label] = _draw_curve(ax, rows, shade, start)
        _below(ax, plain(label), ticks[0], line, shift=-20, ha="right", color=shade)
        for tick in ticks:
            at_risk = (rows["time"] >= tick) & (rows.get("entry", 0) <= tick)
            _below(ax, f"{at_risk.sum():,}", tick, line, ha="center", color=shade)
    share = "Share who have had the event" if "competing" in groups else "Share free of the event"
    ax.set(xlabel=plain(time_label), ylabel=share, xticks=ticks)
    ax.set(xlim=(start, 1.02 * end - 0.02 * start), ylim=(0, 1.02))
    legend(ax, handles)
    return ax


def _draw_curve(ax: Axes, rows: pd.DataFrame, shade: str, start: float) -> object:
    y = surv(rows["time"], rows["event"].astype(bool), rows.get("entry"), competing=rows.get("competing"))
    knots, share, low, high = _incidence(y) if "competing" in rows else _survival(y)
    censored = np.isin(knots, y["time"][~ended(y)])
    ax.fill_between(knots, low, high, step="post", color=shade, alpha=0.13, linewidth=0)
    ax.plot(knots[censored], share[censored], "|", color=shade, markeredgewidth=0.8)
    first = 0 if "competing" in rows else 1
    return ax.step(np.append(start, knots), np.append(first, share), where="post", color=shade)[0]


def _incidence(y: np.ndarray) -> tuple[np.ndarray, ...]:
    curve = incidence_curve(y)
    return curve.time, curve.risk, curve.low, curve.high


def _survival(y: np.ndarray) -> tuple[np.ndarray, ...]:
    if designs_of(y):  # lifelines raises where the early risk sets of delayed entry run empty
        knots, risk, low, high = _incidence(y)
        return knots, 1 - risk, 1 - high, 1 - low
    from lifelines import KaplanMeierFitter  # slow to import

    fit = KaplanMeierFitter().fit(y["time"], y["event"], timeline=np.unique(y["time"]))
    return fit.timeline, fit.survival_function_.to_numpy()[:, 0], *fit.confidence_interval_.to_numpy().T


def _below(ax: Axes, text: str, time: float, line: int, shift: float = 0, **font: object) -> None:
    """Write under the time axis, so that the table needs no axes of its own and fits in any facet."""
    place = {"xycoords": ax.get_xaxis_transform(), "textcoords": "offset points", "annotation_clip": False}
    ax.annotate(text, (time, 0), (shift, -46 - 13 * line), fontsize=9, **place, **font)  # type: ignore[arg-type]
