"""How well a fixed score does in a cohort: the rows of `Evaluation.performance`."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.pipeline import make_pipeline

from survsel.analysis import effects
from survsel.caught import caught_warnings
from survsel.checks.outcome import unpack
from survsel.methods.cox import PenalizedCox
from survsel.methods.imputation import MeanImputer
from survsel.methods.logistic import PenalizedLogistic
from survsel.validation import metrics
from survsel.validation.baselines import NullModel
from survsel.validation.plan import Plan
from survsel.validation.validate import validate
from survsel.wording import count

Rows = dict[tuple[str, str], dict[str, float]]  # by score and measure: the estimate, low and high


def discrimination_and_error(
    patients: pd.DataFrame, probability: np.ndarray, plan: Plan, measure: str
) -> tuple[Rows, pd.DataFrame]:
    """The scores and the curve of AUC(t), with percentile intervals from the plan's bootstrap samples."""
    risk, gene_score = patients["risk"].to_numpy(), patients["gene_score"].to_numpy()
    status = metrics.status_at(plan.outcome, plan.times)
    ranking = metrics.concordance if plan.survival else metrics.auc
    has_covariates = not np.array_equal(rankdata(risk), rankdata(gene_score))
    null_probability = (
        NullModel().fit(None, plan.outcome).predict_incidence(risk, plan.times, unpack(plan.outcome).stratum)
    )
    rivals = {} if np.isnan(probability).all() else {"signature": probability, "null model": null_probability}

    def scores_and_curve(rows: np.ndarray) -> tuple[dict[tuple[str, str], float], np.ndarray]:
        y, their_status = plan.outcome[rows], status.take(rows)
        auc, whole = metrics.auc_curve(their_status, risk[rows]), ranking(y, risk[rows])
        scores = {
            ("signature", measure): whole,
            ("gene score", measure): ranking(y, gene_score[rows]) if has_covariates else whole,
            ("signature", "auc"): metrics.mean_auc(auc),
        }
        for name, predicted in rivals.items():
            brier = metrics.brier_curve(their_status, predicted[rows])
            scores[name, "brier"] = metrics.integrate(brier, plan.times)
        return scores, auc

    scores, auc = scores_and_curve(np.arange(len(risk)))
    drawn_scores, drawn_curves = zip(*(scores_and_curve(rows) for rows, _ in plan.splits), strict=True)
    low, high = (pd.DataFrame(drawn_scores).quantile(share) for share in (0.025, 0.975))
    rows = {key: _row(scores[key], low[key], high[key]) for key in scores}
    low, high = (pd.DataFrame(drawn_curves).quantile(share) for share in (0.025, 0.975))
    return rows, pd.DataFrame({"time": plan.times, "auc": auc, "auc_low": low, "auc_high": high})


def ratios(patients: pd.DataFrame, plan: Plan) -> Rows:
    """The hazard or odds ratio per standard deviation of each score that varies."""
    columns = {"signature": "risk", "gene score": "gene_score"}
    return {
        (score, "ratio_per_sd"): effects.ratio(patients[[column]], plan.outcome)
        for score, column in columns.items()
        if patients[column].nunique() > 1
    }


def beyond_covariates(X: pd.DataFrame, plan: Plan, measure: str, cautions: list[str]) -> Rows:
    """What the gene score, which is the last column of `X`, adds to the columns before it."""
    X = X.set_axis([f"x{position}" for position in range(X.shape[1])], axis=1)
    # The weights are fitted on this cohort, so the gain is cross-validated.
    model = make_pipeline(MeanImputer(), PenalizedCox(lam=0) if plan.survival else PenalizedLogistic(lam=0))
    with caught_warnings():
        found = validate(
            {"both": model}, X, plan.outcome, covariates=X.columns[:-1], random_state=plan.seed, n_jobs=1
        )
    if failed := found.summary["n_failed"].max():
        cautions.append(f"The gain leaves out {count(failed, 'resample')} that could not be fitted.")
    gain = found.compare("clinical").set_index(["model", "measure"]).loc["both", measure]
    clinical = found.summary.loc["clinical"]
    return {
        ("gene score", "adjusted_ratio_per_sd"): effects.ratio(X, plan.outcome),
        ("covariates", measure): _row(*clinical[[measure, f"{measure}_low", f"{measure}_high"]]),
        ("gene score", "gain"): _row(*gain[["difference", "low", "high"]]),
    }


def _row(estimate: float, low: float, high: float) -> dict[str, float]:
    return {"estimate": estimate, "low": low, "high": high}
