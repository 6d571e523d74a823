"""What a signature of genes drawn at random would score.

In many cohorts most genes follow a few prognostic programmes, such as proliferation, so that almost any set
of them predicts (Venet, Dumont and Detours 2011). Beating chance then says nothing for the chosen genes.
"""

import numpy as np
import pandas as pd

from survsel.methods.base import likelihood_of
from survsel.methods.clipping import clipped_z_scores, percentile_bounds
from survsel.methods.imputation import MeanImputer
from survsel.methods.panel import RIDGE_TAIL
from survsel.solver.ridge import Components, RidgeFits
from survsel.solver.threads import one_thread
from survsel.validation.metrics import auc, concordance
from survsel.validation.result import Validation

N_SIGNATURES = 100
_PRIOR_VARIANCE = 0.3  # of a random signature's score. Its ranking of patients hardly depends on this
_TOLERANCE = 1e-3


@one_thread()
def score_random_signatures(genes: pd.DataFrame, size: int, validation: Validation) -> np.ndarray:
    """The mean concordance, or AUC, of each of many random sets of `size` genes.

    A set gets its ridge coefficients anew in each training set of `validation`, and is scored on the same
    test sets. Only the steps that never see the outcome (imputing, clipping, scaling) use all the patients.
    """
    plan, scores = validation.plan, validation.scores
    splits = [plan.splits[k] for k in scores.loc[~scores["failed"], "resample"].unique()]
    family, measure = likelihood_of(plan.y), concordance if plan.survival else auc
    weights = family.samples.arrange(
        np.array([np.bincount(train, minlength=len(genes)) for train, _ in splits])
    )
    intercept = np.ones((len(genes), int(family.has_intercept)))
    rng, found = np.random.default_rng(plan.seed), []
    for _ in range(N_SIGNATURES):
        drawn = genes.iloc[:, rng.choice(genes.shape[1], size, replace=False)].to_numpy(float)
        drawn = MeanImputer().fit_transform(drawn)
        narrow, whole = percentile_bounds(drawn, (RIDGE_TAIL, 0.0))
        components = Components(clipped_z_scores(drawn, narrow.or_where_flat(whole))[0], intercept)
        etas, _ = RidgeFits(components, family, weights).solve(
            components.lam_for(_PRIOR_VARIANCE), _TOLERANCE
        )
        risks = family.samples.restore(etas)
        found.append(
            [measure(plan.outcome[test], risk[test]) for (_, test), risk in zip(splits, risks, strict=True)]
        )
    return pd.DataFrame(found).mean(axis=1).to_numpy()
