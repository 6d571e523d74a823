"""The methods by the names that the command line uses."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from survsel.checks.inputs import check_genes, check_same_order, find_covariates
from survsel.errors import RefusalError
from survsel.methods.additive import AdditiveHazards
from survsel.methods.base import LinearModel, SurvivalModel, likelihood_of
from survsel.methods.baseline_hazards import CoxBaseline
from survsel.methods.cox import PenalizedCox
from survsel.methods.coxboost import CoxBoost
from survsel.methods.logistic import PenalizedLogistic
from survsel.methods.marsa import Marsa
from survsel.methods.panel import CoxPanel, LogisticPanel, Panel
from survsel.methods.penalized import PenalizedModel
from survsel.methods.single_gene import SingleGeneTest
from survsel.solver.penalties import ElasticNet, Lasso, Mcp, Mub, Ridge, Scad, Sica

_MODELS = {"cox": PenalizedCox, "additive": AdditiveHazards, "logistic": PenalizedLogistic}
_PENALTIES = {
    "lasso": Lasso,
    "enet": ElasticNet,
    "scad": Scad,
    "mcp": Mcp,
    "sica": Sica,
    "mub": Mub,
    "ridge": Ridge,
}
METHODS: dict[str, LinearModel] = {
    f"{family}-{name}": model(penalty())
    for family, model in _MODELS.items()
    for name, penalty in _PENALTIES.items()
    if (family, name) != ("additive", "mub")  # MUB needs a likelihood
} | {
    "cox-panel": CoxPanel(),
    "logistic-panel": LogisticPanel(),
    "coxboost": CoxBoost(),
    "marsa": Marsa(),
    "single-gene": SingleGeneTest(alpha=0.05),
    "fdr": SingleGeneTest(fdr=0.1),
}


def method_names(survival: bool) -> list[str]:
    """The methods for a survival outcome, or for a binary one."""
    return [name for name, model in METHODS.items() if isinstance(model, SurvivalModel) == survival]


def make_method(name: str, covariates: Sequence[str] = (), random_state: int = 0) -> LinearModel:
    """An unfitted estimator with its default settings, which always keeps the `covariates` columns."""
    if name not in METHODS:
        raise RefusalError(f"There is no method {name!r}. The methods are {', '.join(METHODS)}.")
    model = clone(METHODS[name])
    if hasattr(model, "unpenalized"):
        return model.set_params(unpenalized=list(covariates), random_state=random_state)
    return WithCovariates(model, list(covariates)) if len(covariates) else model


def describe_method(name: str, adjusted: bool = False) -> str:
    """A method in words, for a methods section. It is `adjusted` if it has covariates."""
    model, tuned = METHODS[name], "chosen by cross-validation with up to 10 folds"
    if isinstance(model, Panel):
        return (
            "a few genes chosen by forward selection to reproduce the score of a dense model. That is a "
            f"mean of ridge and Lasso {'Cox' if isinstance(model, CoxPanel) else 'logistic'} models on genes "
            f"clipped at their training percentiles, with penalties and weights {tuned}"
        )
    if isinstance(model, PenalizedModel):
        family = {"cox": "Cox", "additive": "additive hazards", "logistic": "logistic"}[name.split("-")[0]]
        kind = type(model.penalty).__name__
        penalty = {"Lasso": "Lasso", "ElasticNet": "elastic net", "Ridge": "ridge"}.get(kind, kind.upper())
        return f"the {family} model with the {penalty} penalty on z-scored genes, its size {tuned}"
    if isinstance(model, CoxBoost):
        return f"likelihood-based boosting of the Cox model, with up to {model.max_steps} steps {tuned}"
    genes = (
        f"that MARSA keeps of the {model.n_candidates} with the smallest p-values"
        if isinstance(model, Marsa)
        else f"with a {'p-value' if model.fdr is None else 'q-value'} up to {model.fdr or model.alpha:g}"
    )
    joined = ", fitted with the covariates in one Cox model" if adjusted else ""
    return f"the sum of the one-gene Cox scores of the genes {genes}{joined}"


class WithCovariates(SurvivalModel):
    """A Cox model of the `unpenalized` columns and the score of a `selector` that takes genes only."""

    def __init__(self, selector: SurvivalModel, unpenalized: Sequence[str | int] = ()) -> None:
        self.selector, self.unpenalized = selector, unpenalized

    @property
    def designs(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.selector.designs

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Select among the genes of X, of shape (n, n_features), then weigh their score."""
        check_same_order(X, y=y)
        values, names = check_genes(X, len(y))
        covariates = find_covariates(self.unpenalized, values, names)
        genes = np.delete(values, covariates, axis=1)
        first = clone(self.selector).fit(genes, y)
        second = PenalizedCox(lam=0).fit(np.column_stack([values[:, covariates], first.predict(genes)]), y)
        order = np.argsort(np.append(covariates, np.delete(np.arange(values.shape[1]), covariates)))
        coef, mean, sd = (
            np.append(of_covariates[:-1], of_genes)[order]
            for of_covariates, of_genes in (
                (second.coef_, second.coef_[-1] * first.coef_),
                (second.mean_, first.mean_),
                (second.scale_, first.scale_),
            )
        )
        self._keep(names, coef, mean, sd, covariates)
        self._separating = np.delete(np.arange(len(coef)), covariates)[first._separating]
        self._lines = first._describe()
        self._fit_baseline(CoxBaseline, likelihood_of(y), values)
        return self

    def _describe(self) -> list[str]:
        return [*self._lines, "The gene score and the covariates were then fitted in one Cox model."]
