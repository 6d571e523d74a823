"""The models that `select` compares: methods by name, and estimators of the user's own."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline, make_pipeline

from survsel.cohort.cohort import Cohort
from survsel.errors import RefusalError
from survsel.methods.additive import AdditiveHazards
from survsel.methods.catalog import describe_method, make_method, method_names
from survsel.methods.coxboost import CoxBoost
from survsel.methods.imputation import MeanImputer
from survsel.methods.panel import Panel
from survsel.methods.penalized import PenalizedModel
from survsel.tables.cells import listed
from survsel.validation.pipelines import steps_of
from survsel.wording import count, some

type Methods = str | Iterable[Any] | Mapping[str, Any] | BaseEstimator | None

ALONE, ADDITIVE_CLINICAL = "{}, genes alone", "clinical, additive"
MAX_GENES = 20
_TAKEN = re.compile("|null|null-model|clinical|clinical-additive|all|none|.*-genes-alone")


def check_methods(methods: Methods, survival: bool, max_genes: int | None = MAX_GENES) -> dict[str, Any]:
    """By the name that the report gives it: a method of the catalogue, as text, or an estimator."""
    known = method_names(survival)
    default = ["cox-panel", "cox-lasso"] if survival else ["logistic-panel", "logistic-lasso"]
    pairs = _named(methods) or [(name, name) for name in default]
    if unknown := [model for _, model in pairs if not hasattr(model, "fit") and model not in known]:
        raise RefusalError(
            f"There is no method {some(unknown)} for a {'survival' if survival else 'binary'} outcome. "
            f"Choose --methods (methods=) from {', '.join(known)}."
        )
    slugs = [file_name(name).strip("-").lower() for name, _ in pairs]
    if clashes := [
        name
        for (name, _), slug in zip(pairs, slugs, strict=True)
        if slugs.count(slug) > 1 or _TAKEN.fullmatch(slug)
    ]:
        raise RefusalError(
            f'The name {some(clashes)} is taken. Give each model its own, as in {{"mine": model}}.'
        )
    if max_genes != MAX_GENES and default[0] not in [model for _, model in pairs]:
        raise RefusalError(
            f"--max-genes (max_genes=) is a panel's size. Add {default[0]} to the methods, or leave it out."
        )
    return dict(pairs)


def were_chosen(methods: Methods) -> bool:
    """Whether the user named any method."""
    return bool(_named(methods))


def file_name(model: str) -> str:
    """``cox-lasso, genes alone`` as ``cox-lasso-genes-alone``."""
    return re.sub(r"\W+", "-", model)


def build(method: Any, cohort: Cohort, tuning: Mapping[str, Any], seed: int) -> Any:
    """The model to validate. The user's own gets an imputer only if it needs one and has none."""
    if isinstance(method, str):
        model = make_method(method, cohort.covariates, seed)
        model.set_params(**{name: value for name, value in tuning.items() if hasattr(model, name)})
        return make_pipeline(MeanImputer(), model)
    if any(name.endswith("Imputer") for name in step_names(method)) or not cohort.X.isna().any(axis=None):
        return method
    return make_pipeline(MeanImputer(), *(steps_of(method) if type(method) is Pipeline else [method]))


def step_names(model: Any) -> list[str]:
    """The class of each step."""
    return [type(step).__name__ for step in steps_of(model, open_subclasses=True)]


def is_additive(model: Any) -> bool:
    return isinstance(steps_of(model, open_subclasses=True)[-1], AdditiveHazards)


def describe(method: Any, fitted: Any, adjusted: bool) -> str:
    """What the method is, for a methods section, and how its fit on all patients was tuned."""
    if isinstance(method, str):
        what = describe_method(method, adjusted)
    else:
        what = f"the authors' own model, whose steps are {', then '.join(step_names(fitted))}"
    match steps_of(fitted, open_subclasses=True)[-1]:
        case PenalizedModel(lam_=lam) as model if lam:
            shape = (
                f" and {model.penalty.shape_name.replace('l1_ratio', 'the L1 ratio')} was {model.shape_:g}"
            )
            return f"{what}; on all patients, lambda was {lam:.4g}{shape if vars(model.penalty) else ''}"
        case Panel(lasso_weight_=weight, lasso_lam_=lam):
            return (
                f"{what}; ridge was averaged over six lambdas, and on all patients the Lasso's lambda was "
                f"{lam:.4g} and its weight {weight:.0%}"
            )
        case CoxBoost(n_steps_=steps):
            return f"{what}; on all patients it took {count(steps, 'step')}"
    return what


def _named(methods: Methods) -> list[tuple[str, Any]]:
    if isinstance(methods, Mapping):
        return [
            (str(name), model.lower() if isinstance(model, str) else model) for name, model in methods.items()
        ]
    if methods is None or isinstance(methods, str):
        methods = listed(methods)
    given = [methods] if hasattr(methods, "fit") else methods
    models = dict.fromkeys(model if hasattr(model, "fit") else str(model).strip().lower() for model in given)
    return [
        (model if isinstance(model, str) else step_names(model)[-1], model) for model in models if model != ""
    ]
