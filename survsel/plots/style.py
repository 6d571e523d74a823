"""The look of every figure, and each method's colour."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from itertools import cycle
from textwrap import fill
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# From Okabe and Ito's and Paul Tol's colour-blind-safe palettes. Tests check the methods that share figures.
COLORS = {
    "null": "#999999",
    "clinical": "#000000",
    "lasso": "#0072B2",
    "panel": "#AA4499",
    "ridge": "#999933",
    "scad": "#E69F00",
    "mcp": "#56B4E9",
    "sica": "#009E73",
    "mub": "#D55E00",
    "coxboost": "#882255",
    "enet": "#332288",
    "sgt": "#DDCC77",
    "fdr": "#44AA99",
    "marsa": "#CC6677",
}
_SYNONYMS = {"elasticnet": "enet", "elastic": "enet", "single": "sgt", "singlegenetest": "sgt"}
_SPARE = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#882255", "#56B4E9", "#332288", "#CC6677"]
_DASHES = ["-", "--", ":", "-."]
_MARKERS = "osD^v"
GUIDE: dict[str, Any] = {"color": "#BBBBBB", "linewidth": 0.9, "linestyle": (0, (2, 2)), "zorder": 1}

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#555555",
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=_SPARE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "figure.figsize": (6.5, 3.8),
    "font.size": 9.5,
    "grid.color": "#EEEEEE",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.7,
    "lines.markersize": 5,
    "savefig.dpi": 200,
    "svg.hashsalt": "survsel",
}

_COLUMN_WIDTH = 4.4  # inches. A report's figures are narrow enough for their text to be read on a phone

_settings_lock = threading.RLock()  # all threads share Matplotlib's settings
_is_off_screen = ContextVar("is_off_screen", default=False)


def use_style() -> None:
    """Apply the style to all later figures."""
    mpl.rcParams.update(_STYLE)


def styled[**P, R](plot: Callable[P, R]) -> Callable[P, R]:
    """Decorate a plot so that it draws in the style, leaving the user's settings alone."""

    @wraps(plot)
    def draw(*args: P.args, **kwargs: P.kwargs) -> R:
        with _settings(_STYLE):
            return plot(*args, **kwargs)

    return draw


@contextmanager
def off_screen() -> Iterator[None]:
    """Draw for an SVG file: pyplot never sees the new figures, and their text is saved as text."""
    token = _is_off_screen.set(True)
    try:
        with _settings({"svg.fonttype": "none", "svg.hashsalt": "survsel"}):
            yield
    finally:
        _is_off_screen.reset(token)


@contextmanager
def _settings(settings: dict[Any, Any]) -> Iterator[None]:
    """Put back only these settings afterwards.

    `rc_context` puts back all. That undoes the interactive mode which Jupyter turns on at the first figure,
    and then no later plot shows.
    """
    with _settings_lock:
        before = {name: mpl.rcParams[name] for name in settings}
        mpl.rcParams.update(settings)
        try:
            yield
        finally:
            mpl.rcParams.update(before)


def plain(text: object) -> str:
    """Keep Matplotlib from reading a name such as ``$x$`` as a formula."""
    return str(text).replace("$", r"\$")


def color(name: str) -> str:
    """The colour of the method in a name such as ``"SCAD"``, ``"cox-lasso"`` or ``"fdr_0.1"``."""
    return palette([name])[name]


def palette(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name, as seaborn takes them. Names of no known method get colours not in use."""
    known = {name: _method_color(name) for name in names}
    spare = cycle([shade for shade in _SPARE if shade not in known.values()] or _SPARE)
    return {name: shade or next(spare) for name, shade in known.items()}


def line_styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Colour, dashes and marker for each name, so that variants of one method can be told apart."""
    seen: Counter[str] = Counter()
    styles = {}
    for name, shade in palette(names).items():
        dashes, marker = _DASHES[seen[shade] % len(_DASHES)], _MARKERS[seen[shade] % len(_MARKERS)]
        styles[name] = {"color": shade, "linestyle": dashes, "marker": marker}
        seen[shade] += 1
    return styles


def axes(ax: Axes | None, height: float = 3.8) -> Axes:
    """`ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    if _is_off_screen.get():
        return Figure(figsize=(_COLUMN_WIDTH, height)).subplots()
    from matplotlib import pyplot  # slow to import, and a report does without it

    return pyplot.subplots(figsize=(6.5, height))[1]


def legend(ax: Axes, handles: dict[str, Any]) -> None:
    """A legend beside the axes, or above those of a narrow figure, where it hides no data."""
    if handles and _is_off_screen.get():
        columns = max(1, 54 // (max(map(len, handles)) + 7))
        labels = [plain(fill(label, 45)) for label in handles]
        ax.figure.legend(
            handles.values(), labels, loc="outside upper center", ncols=columns, columnspacing=1.2
        )
    elif handles:
        ax.legend(handles.values(), map(plain, handles), loc="upper left", bbox_to_anchor=(1.01, 1))


def _method_color(name: str) -> str | None:
    text = re.sub(r"enet_1(\.0)?$", "lasso", str(name).lower())  # an elastic net without ridge
    words = [_SYNONYMS.get(word, word) for word in re.findall("[a-z]+", text)]
    # In "clinical + Lasso" the method is the Lasso.
    methods = sorted((word for word in words if word in COLORS), key=lambda word: word == "clinical")
    return COLORS[methods[0]] if methods else None
