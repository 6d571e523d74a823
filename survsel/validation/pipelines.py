"""Look inside Pipelines, and inside the estimators that wrap another."""

from inspect import isfunction
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline


def steps_of(model: Any, *, open_subclasses: bool = False) -> list[Any]:
    """The estimators of a Pipeline, however nested, in order; or the model alone.

    A subclass with methods of its own counts as one step, since running its steps would bypass them.
    """
    if not isinstance(model, Pipeline) or (_has_own_methods(model) and not open_subclasses):
        return [model]
    steps = [step for _, step in model.steps if step not in (None, "passthrough")]
    return [leaf for step in steps for leaf in steps_of(step, open_subclasses=open_subclasses)]


def unwrapped(fitted: Any) -> tuple[list[Any], Any]:
    """The transformers inside a fitted model, and the estimator that finally makes its predictions."""
    *steps, final = steps_of(fitted, open_subclasses=True)
    transformers = [step for step in steps if hasattr(step, "transform")]  # a resampler acts only in `fit`
    if hasattr(final, "best_estimator_"):  # a search
        wrapped = final.best_estimator_
    elif hasattr(final, "estimator_") and not hasattr(final, "estimators_"):  # a wrapper, but no ensemble
        wrapped = final.estimator_
        if hasattr(final, "get_support"):  # RFE, which chooses the columns too
            transformers.append(final)
    else:
        return transformers, final
    further, final = unwrapped(wrapped)
    return transformers + further, final


def fresh_copy(model: Any, seed: int) -> Any:
    """An unfitted copy in which nothing is left to unseeded chance, and nested Pipelines pass names on."""
    model = clone(model)
    for part in (model, *model.get_params().values()):
        if getattr(part, "random_state", 0) is None:
            part.random_state = seed
        if isinstance(part, Pipeline) and _has_own_methods(part):
            pass_names_on(part)
        if isinstance(getattr(part, "estimator", None), Pipeline):
            pass_names_on(part.estimator)
    return model


def pass_names_on(model: Any) -> Any:
    """Have each transformer of a Pipeline return a DataFrame, if it can."""
    for step in steps_of(model, open_subclasses=True)[:-1]:
        if hasattr(step, "set_output") and not getattr(step, "sparse_output", False):
            step.set_output(transform="pandas")
    return model


def _has_own_methods(pipeline: Pipeline) -> bool:
    subclasses = [kind for kind in type(pipeline).__mro__ if kind not in Pipeline.__mro__]
    # scikit-learn's `available_if` wraps a method in an object that keeps it as `fn`.
    return any(
        not name.startswith("__") and isfunction(getattr(member, "fn", member))
        for kind in subclasses
        for name, member in vars(kind).items()
    )
