"""One figure style, and a plot for each table of a validation.

Each plot takes a table, draws on `ax` or on a new figure, and returns the axes.
"""

from survsel.plots.curves import (
    auc_curves,
    brier_curves,
    calibration,
    decision_curve,
    precision_recall,
    roc,
    roc_curves,
)
from survsel.plots.gene_list import discoveries
from survsel.plots.histogram import random_signatures
from survsel.plots.intervals import differences, forest, selection
from survsel.plots.patient_flow import flow
from survsel.plots.risk_groups import kaplan_meier
from survsel.plots.style import COLORS, GUIDE, color, line_styles, palette, plain, styled, use_style

__all__ = [
    "COLORS",
    "GUIDE",
    "auc_curves",
    "brier_curves",
    "calibration",
    "color",
    "decision_curve",
    "differences",
    "discoveries",
    "flow",
    "forest",
    "kaplan_meier",
    "line_styles",
    "palette",
    "plain",
    "precision_recall",
    "random_signatures",
    "roc",
    "roc_curves",
    "selection",
    "styled",
    "use_style",
]
