"""Tuning and fitting, as the penalised models share them."""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survsel.checks.inputs import check_genes, check_penalty_factor, check_same_order, find_covariates
from survsel.checks.outcome import TooFewEventsError
from survsel.errors import RefusalError
from survsel.methods.base import LinearModel, describe_samples
from survsel.solver.continuation import Continuation
from survsel.solver.families import Family
from survsel.solver.families.base import GridDefaults
from survsel.solver.folds import Folds
from survsel.solver.path import Grid, Path, follow_path, make_grid, null_path, warn
from survsel.solver.penalties import MUB, Lasso, Penalty, Ridge
from survsel.solver.ridge_path import RidgeProblem
from survsel.solver.standardize import Design
from survsel.solver.threads import one_thread
from survsel.solver.tuning import Curves, cross_validate
from survsel.wording import count, some

LASSO = Lasso()
_ALL_SAMPLES = np.array([0])  # the first weighting of a design


class Data(NamedTuple):
    """Checked training data. X is in the user's row order, and the family holds the outcome and weights."""

    X: np.ndarray
    names: pd.Index | None
    covariates: np.ndarray
    family: Family
    penalty_factor: np.ndarray | None = None

    @property
    def unpenalized(self) -> np.ndarray:
        """The covariates, and any genes whose penalty factor is 0."""
        if self.penalty_factor is None:
            return self.covariates
        return np.union1d(self.covariates, np.flatnonzero(self.penalty_factor == 0))

    @property
    def allowed(self) -> np.ndarray:
        """All the columns, less any whose penalty factor is infinite."""
        columns = np.arange(self.X.shape[1])
        return columns if self.penalty_factor is None else columns[np.isfinite(self.penalty_factor)]


class PenalizedModel(LinearModel):
    """A subclass gives its loss in `_family`, and keeps what it needs for prediction in `_finish`."""

    def __init__(
        self,
        penalty: Penalty = LASSO,
        *,
        lam: float | Sequence[float] | np.ndarray | None = None,
        cv: Any = 10,
        cv_repeats: int = 1,
        rule: str = "min",
        unpenalized: Sequence[str | int] = (),
        penalty_factor: Any = None,
        standardize: bool = True,
        n_lams: int | None = None,
        lam_min_ratio: float | None = None,
        early_stopping: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.penalty, self.lam, self.unpenalized, self.standardize = penalty, lam, unpenalized, standardize
        self.penalty_factor = penalty_factor
        self.cv, self.cv_repeats, self.rule, self.random_state = cv, cv_repeats, rule, random_state
        self.n_lams, self.lam_min_ratio, self.early_stopping = n_lams, lam_min_ratio, early_stopping

    @one_thread()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Tune and fit on X of shape (n, n_features). A sample of weight 0 is left out."""
        lams = self._check_parameters()
        data = self._check_data(X, y, sample_weight)
        no_penalty = (lams is not None and not lams.any()) or len(data.unpenalized) == data.X.shape[1]
        has_choice = not isinstance(self.lam, numbers.Real) or len(self.penalty.shapes) > 1
        folds = None
        if has_choice and not no_penalty:
            folds = Folds(data.family, data.X, self.cv, self.cv_repeats, self.random_state)
        fit = self._start(data, folds, no_penalty)
        design, curves = fit.design, Curves.empty(self.penalty.shapes)
        if no_penalty:
            chosen, shape = null_path(fit, 0.0), self.penalty.shapes[0]
        elif isinstance(self.penalty, Ridge):
            problem, shape = RidgeProblem(data.X, fit), 0.0
            lams = problem.grid(lams, self.n_lams, self.lam_min_ratio)
            if folds is not None:
                curves = problem.cross_validate(folds, lams, stop_early=self.early_stopping)
                lams = np.array([curves.choose(self.rule)[0]])
            chosen = problem.path(lams)
        else:
            grid = self._grid(fit, lams)
            if folds is not None:
                curves = cross_validate(design, folds, self.penalty, grid, stop_early=self.early_stopping)
            chosen, shape, curves = self._fit_chosen(fit, grid, curves)

        self.lam_, self.shape_, self._curves = float(chosen.lams[0]), shape, curves
        self._heading = f"{data.family.title}: {describe_samples(data.family)}."
        self._n_folds = 0 if folds is None else len(folds.repeat)
        self._keep(data.names, chosen.coef[0], design.mean[:-1], design.sd[:-1], data.covariates)
        self._find_separating(data, fit.strongest)
        self._finish(data, y, float(chosen.intercept[0]))
        return self

    @one_thread()
    def path(self, X: Any, y: Any, sample_weight: Any = None) -> Path:
        """The fit at every lambda until it saturates: `.lams`, and `.coef` with a row for each.

        The grid is `lam` if that is given. Of several shapes it takes `fit`'s choice, else the first.
        """
        lams = self._check_parameters()
        no_penalty = lams is not None and not lams.any()
        data = self._check_data(X, y, sample_weight)
        fit = self._start(data, None, no_penalty)
        if no_penalty:
            return null_path(fit, 0.0)
        if isinstance(self.penalty, Ridge):
            problem = RidgeProblem(data.X, fit)
            return problem.path(problem.grid(lams, self.n_lams, self.lam_min_ratio))
        grid, shapes = self._grid(fit, lams), self.penalty.shapes
        path = follow_path(fit, grid, self.shape_ if getattr(self, "shape_", None) in shapes else shapes[0])
        return path[grid.wanted[: len(path.lams)]]

    @property
    def cv_results_(self) -> pd.DataFrame:
        """The criterion (`loss`, lower is better) and its `se` for each repeat, lambda and shape tried."""
        check_is_fitted(self)
        curves = self._curves
        repeat, index, shape = reached = np.nonzero(~np.isnan(curves.loss))
        columns = {"repeat": repeat, "lam": curves.lams[index], "shape": np.array(curves.shapes)[shape]}
        return pd.DataFrame(columns | {"loss": curves.loss[reached], "se": curves.se[reached]})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. With `deep` they include the penalty's, such as ``penalty__l1_ratio``."""
        parameters = super().get_params(deep)
        if deep and isinstance(self.penalty, Penalty):
            parameters |= {f"penalty__{name}": value for name, value in vars(self.penalty).items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. One of the penalty's makes a new penalty, since other models may share the old."""
        nested = [name for name in parameters if name.startswith("penalty__")]
        changes = {name.removeprefix("penalty__"): parameters.pop(name) for name in nested}
        super().set_params(**parameters)
        if changes:
            if unknown := changes.keys() - getattr(self.penalty, "__dict__", {}).keys():
                raise RefusalError(f"{self.penalty!r} has no parameter {some(unknown)}. Set another penalty.")
            self.penalty = dataclasses.replace(self.penalty, **changes)
        return self

    def _family(self, y: Any, sample_weight: Any) -> Family:
        """Check the outcome and the weights, and bind the model's loss to them."""
        raise NotImplementedError

    def _finish(self, data: Data, y: Any, intercept: float) -> None:
        """Store what prediction needs beyond the coefficients."""
        raise NotImplementedError

    def _start(self, data: Data, folds: Folds | None, no_penalty: bool) -> Continuation:
        """The fit to all the samples, at its null model. With no penalty, that has every column."""
        n, p = data.X.shape
        if no_penalty and p > max(n, 1000):
            raise RefusalError(f"{count(p, 'column')} need a penalty on {count(n, 'sample')}. Use lam=None.")
        fold_weights = None if folds is None or isinstance(self.penalty, Ridge) else folds.train
        free = data.allowed if no_penalty else data.unpenalized
        design = Design(
            data.X,
            data.family,
            fold_weights,
            free,
            standardized=self.standardize,
            penalty_factor=data.penalty_factor,
        )
        fit = Continuation(design, self.penalty, _ALL_SAMPLES)
        if fit.needed_ridge:
            warn("The unpenalised columns are singular or separate the outcome, so they got a slight ridge.")
        return fit

    def _grid(self, fit: Continuation, lams: np.ndarray | None) -> Grid:
        n_genes = fit.design.n_genes
        usual = fit.design.family.grid_defaults(n_genes)
        settings = GridDefaults(
            self.n_lams or usual.n_lams,
            self.lam_min_ratio or usual.min_ratio,
            usual.most_genes if lams is None else n_genes,
        )
        return make_grid(fit.largest_lam(), settings, lams)

    def _fit_chosen(self, fit: Continuation, grid: Grid, curves: Curves) -> tuple[Path, float, Curves]:
        """Fit at the chosen lambda, choosing again if the whole-data path ends before it."""
        while True:
            tuned = not np.isnan(curves.loss).all()
            lam, shape = curves.choose(self.rule) if tuned else (grid.lams[grid.wanted][0], curves.shapes[0])
            lams = np.append(grid.lams[grid.lams > lam], lam)
            path = follow_path(fit, grid._replace(lams=lams), shape, polish=True)
            if len(path.lams) == len(lams):
                return path[-1:], shape, curves
            if not tuned:
                break
            end = lams[len(path.lams)] * (1 + 1e-12)
            curves = curves.without((shape,), below=end)
            if curves.choose(self.rule) == (lam, shape):  # a median between the choices of two shapes
                curves = curves.without(curves.shapes, below=end)
            fit = Continuation(fit.design, self.penalty, _ALL_SAMPLES)
        path = path[-1:] if len(path.lams) else null_path(fit, lams[0])
        if self.lam is not None:
            warn(f"The model saturates before lambda {lam:.4g}. It stops at {path.lams[0]:.4g}.")
        return path, shape, curves

    def _find_separating(self, data: Data, strongest: np.ndarray) -> None:
        suspects = np.union1d(np.flatnonzero(self.coef_), strongest)
        self._separating = suspects[data.family.separates(data.X[:, suspects])]
        missed = len(self._separating) and not self.coef_[self._separating].any()
        if missed and self.lam is None and not self.penalty.has_convex_pilot:
            names = some(self._labels()[self._separating])
            warn(
                f"A concave path may end before selecting what separates the outcome: {names}. Try the Lasso."
            )

    def _check_parameters(self) -> np.ndarray | None:
        """Return the lambdas asked for, if any."""
        if not isinstance(self.penalty, Penalty):
            raise RefusalError(
                f"penalty must be one such as survsel.Lasso() or survsel.Scad(), not {self.penalty!r}."
            )
        self.penalty.check_formulas()
        if self.rule not in ("min", "1se"):
            raise RefusalError(f"rule must be 'min' or '1se', not {self.rule!r}.")
        if self.n_lams is not None and not (isinstance(self.n_lams, numbers.Integral) and self.n_lams >= 1):
            raise RefusalError(f"n_lams must be a whole number of at least 1, not {self.n_lams!r}.")
        if self.lam_min_ratio is not None and not 0 < self.lam_min_ratio < 1:
            raise RefusalError(f"lam_min_ratio must lie between 0 and 1, not {self.lam_min_ratio!r}.")
        if self.lam is None:
            return None
        lams = np.atleast_1d(self.lam)
        numeric = lams.dtype.kind in "fiu" and lams.ndim == 1 and len(lams) and np.isfinite(lams).all()
        if not (numeric and ((lams > 0).all() or not lams.any())):
            raise RefusalError(f"lam must be None, 0, or one or more positive numbers, not {self.lam!r}.")
        return lams.astype(float)

    def _check_data(self, X: Any, y: Any, sample_weight: Any) -> Data:
        check_same_order(X, y=y, sample_weight=sample_weight)
        family = self._family(y, sample_weight)
        if self.penalty.kind == MUB and not family.has_likelihood:
            raise RefusalError(
                f"MUB needs a likelihood, which the {family.title.lower()} lacks. Use PenalizedCox."
            )
        values, names = check_genes(X, family.samples.n_rows, keep_single=True)
        if not family.n_informative(family.samples.weight):
            raise TooFewEventsError(
                "sample_weight leaves no events, or one class only. At least 1 of each is needed."
            )
        covariates = find_covariates(self.unpenalized, values, names, family.samples.order)
        factor = check_penalty_factor(self.penalty_factor, names, values.shape[1], covariates)
        return Data(values, names, covariates, family, factor)

    def _describe(self) -> list[str]:
        if not self.lam_:
            return [self._heading, "No penalty."]
        sentence = f"{type(self.penalty).__name__} at lambda = {self.lam_:.4g}"
        if vars(self.penalty):
            sentence += f", {self.penalty.shape_name} = {self.shape_:g}"
        if self._n_folds:
            folds = f"{self.cv_repeats} x {self._n_folds // self.cv_repeats}-fold"
            sentence += f", chosen by {folds} cross-validation ({self.rule} rule)"
        return [self._heading, f"{sentence}."]
