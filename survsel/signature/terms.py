"""A signature's terms: taking them from a fitted model, and checking that they reproduce it."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from survsel.errors import RefusalError
from survsel.wording import some

REFERENCE_GENES = 100


def weighted_sum(X: pd.DataFrame, terms: pd.DataFrame) -> np.ndarray:
    """The formula without its intercept: fill in, clip, centre and weigh each term."""
    values = X[terms.index].to_numpy(float)
    values = np.where(np.isnan(values), terms["fill"], values)
    values = np.clip(values, terms["lower"].to_numpy(), terms["upper"].to_numpy())
    return (values - terms["mean"].to_numpy()) @ terms["coef"].to_numpy()


def final_step(model: Any) -> Any:
    """The survsel model that `model` is, or ends with."""
    final = _steps(model)[-1]
    if not hasattr(final, "covariates_"):
        raise RefusalError(
            f"A signature needs a fitted survsel model, which this {type(final).__name__} is not."
        )
    return final


def terms_of(model: Any, covariates: Collection[str] | None) -> pd.DataFrame:
    """The terms that `model` scores, then some evenly spaced other genes as a reference for the scale."""
    final = final_step(model)
    names = _final_names(model).astype(str).rename("name")
    is_covariate = names.isin(names[final.covariates_] if covariates is None else covariates)
    columns = {
        "role": np.select([is_covariate, final.coef_ == 0], ["covariate", "reference"], "gene"),
        "coef": final.coef_,
        "mean": _means(final),
        "sd": getattr(final, "unclipped_scale_", final.scale_),
        "lower": getattr(final, "lower_", -np.inf),
        "upper": getattr(final, "upper_", np.inf),
        "fill": final.mean_,
    }
    if getattr(final, "competing_coef_", None) is not None:
        columns["competing_coef"] = final.competing_coef_
    terms = pd.DataFrame(columns, names)
    used, repeated = terms[terms["role"] != "reference"], names[names.duplicated()]
    if len(twice := used.index.intersection(repeated)):
        raise RefusalError(f"More than one column is named {some(twice)}. Give each its own name.")
    spare = terms[(terms["role"] == "reference") & (terms["sd"] > 0) & ~names.isin(repeated)]
    spare = spare.iloc[:: max(1, len(spare) // REFERENCE_GENES)].head(REFERENCE_GENES)
    return pd.concat([_as_the_model_scores(model, used), spare])


def _as_the_model_scores(model: Any, terms: pd.DataFrame) -> pd.DataFrame:
    """Add the values that a Pipeline imputes. Refuse a model that scores trial patients differently."""
    *steps, final = _steps(model)
    first = _steps(model)[0]
    is_positional = hasattr(first, "n_features_in_") and not hasattr(first, "feature_names_in_")
    names = _input_names(first) if hasattr(first, "n_features_in_") else _final_names(model)
    if len(terms.index.difference(names.astype(str))):
        raise _not_reproducible(model)

    def as_input(patients: pd.DataFrame) -> Any:
        values = patients.reindex(columns=names.astype(str), fill_value=1.0).to_numpy()
        return values if is_positional else pd.DataFrame(values, columns=names)

    # Ordinary and extreme values, and those that a step might take for missing.
    markers = [getattr(step, "missing_values", np.nan) for step in steps]
    spread = np.random.default_rng(0).normal(size=(4, len(terms))) * [[1], [1], [3], [30]]
    rows = terms["mean"].to_numpy() + spread * terms["sd"].to_numpy()
    rows = np.vstack([rows, np.outer([0.0, *pd.Series(markers).dropna()], np.ones(len(terms)))])
    patients = pd.DataFrame(rows, columns=terms.index)

    blank = patients[:1] * np.nan
    imputed = _passed_on(model, as_input(blank)) if steps else None
    if imputed is not None and imputed[terms.index].notna().all():
        terms = terms.assign(fill=imputed[terms.index])
        patients = pd.concat([patients, blank, patients[:1].mask(np.arange(len(terms))[None] % 2 == 0)])

    scores = _scores(model, as_input(patients))
    expected = weighted_sum(patients, terms) + intercept_of(final)
    if scores is None or not np.allclose(scores, expected, rtol=1e-6, atol=1e-6 * np.abs(expected[:2]).max()):
        raise _not_reproducible(model)
    return terms


def mean_score(final: Any) -> float:
    """The mean log odds in training; 0 for a survival model, whose score is centred."""
    return 0.0 if hasattr(final, "strata_") else float(final.intercept_ + final.mean_ @ final.coef_)


def intercept_of(final: Any) -> float:
    """The mean score, allowing for terms that are centred on their means before clipping."""
    return mean_score(final) + float((_means(final) - final.mean_) @ final.coef_)


def _means(final: Any) -> np.ndarray:
    """Before any clipping, so that they can show whether new data is on the training scale."""
    return getattr(final, "unclipped_mean_", final.mean_)


def _passed_on(model: Any, patient: Any) -> pd.Series | None:
    """One patient as the last step receives them; None if an earlier step takes no missing values."""
    try:
        values = np.asarray(model[:-1].transform(patient))[0]
    except ValueError:
        return None
    return pd.Series(values, _final_names(model).astype(str))


def _scores(model: Any, patients: Any) -> np.ndarray | None:
    """None if a step fails on values that the formula would score."""
    try:
        return getattr(model, "decision_function", model.predict)(patients)
    except ValueError:
        return None


def _steps(model: Any) -> list[Any]:
    return [step for _, step in getattr(model, "steps", [("", model)]) if step not in (None, "passthrough")]


def _input_names(step: Any) -> pd.Index:
    """Unnamed columns are called x0, x1 and so on, as in scikit-learn."""
    if hasattr(step, "feature_names_in_"):
        return pd.Index(step.feature_names_in_)
    return pd.Index([f"x{position}" for position in range(step.n_features_in_)])


def _final_names(model: Any) -> pd.Index:
    *steps, final = _steps(model)
    if hasattr(final, "feature_names_in_") or not steps:
        return _input_names(final)
    if not all(hasattr(step, "get_feature_names_out") for step in steps):
        raise _not_reproducible(model)
    return pd.Index(model[:-1].get_feature_names_out())


def _not_reproducible(model: Any) -> RefusalError:
    *steps, final = (type(step).__name__ for step in _steps(model))
    return RefusalError(
        f"A signature cannot hold the step {' or '.join(steps or [final])}: its formula would not give this "
        "model's predictions. Before the model, only impute missing values (NaN) or screen genes."
    )
