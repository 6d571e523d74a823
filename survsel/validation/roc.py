"""The points of an ROC curve, for one sample or averaged over resamples."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

GRID = np.linspace(0, 1, 201)


def roc_points(table: pd.DataFrame) -> pd.DataFrame:
    """`specificity` and `sensitivity`, from the columns ``case``, ``weight`` and ``risk``.

    Scores from different resamples are not on one scale, so each gets a curve, and the curves are averaged
    at each specificity. The table is empty if no resample has both a case and a control.
    """
    known = table[table["weight"] > 0]
    samples = [rows for _, rows in known.groupby("resample")] if "resample" in known else [known]
    curves = [
        roc_curve(rows["case"], rows["risk"], sample_weight=rows["weight"])[:2]
        for rows in samples
        if rows["case"].nunique() == 2
    ]
    false_rate, true_rate = curves[0] if curves else (np.empty(0), np.empty(0))
    if len(curves) > 1:
        mean = np.mean([np.interp(GRID, *curve) for curve in curves], axis=0)
        false_rate, true_rate = np.append(0, GRID), np.append(0, mean)
    return pd.DataFrame({"specificity": 1 - false_rate, "sensitivity": true_rate})
