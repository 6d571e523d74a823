"""Tuning and fitting, as the three penalised models share them."""

import numbers
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survsel.checks.inputs import check_genes, check_weights, find_covariates
from survsel.checks.outcome import TooFewEventsError
from survsel.errors import RefusalError
from survsel.methods.base import LinearModel
from survsel.solver.design import Design
from survsel.solver.folds import Folds
from survsel.solver.losses import ADDITIVE, LOGISTIC
from survsel.solver.path import Grid, Path, automatic_grid, collect, grid_through, trace_path, warn
from survsel.solver.penalties import ELASTIC_NET, MUB, Lasso, Penalty
from survsel.solver.samples import Samples
from survsel.solver.separation import separates
from survsel.solver.threads import one_thread
from survsel.solver.tracer import SLIGHT_RIDGE, Tracer
from survsel.solver.tuning import Curves, cross_validate
from survsel.wording import count, some

LASSO = Lasso()
PARAMETERS = """
    penalty : Lasso, ElasticNet, Scad, Mcp, Sica or Mub
        Mub needs a likelihood, so the additive model refuses it.
    lam : None, float or sequence of floats
        None tunes on the automatic grid, a number fixes lambda (0 for no penalty), and a sequence tunes
        among its values.
    cv : int or list of (train, test) rows
        A count gives shuffled folds, stratified by event or class, and fewer if there are fewer events.
    cv_repeats : int
        Partitions to tune on; the median of their lambdas is kept. A list in `cv` holds them all, in turn.
    rule : {"min", "1se"}
        The best lambda, or the largest within one standard error of it.
    unpenalized : column names or positions
        Covariates that are always in the model.
    standardize : bool
        Penalise the coefficients of z-scored genes. They are returned on the scale of X either way.
    n_lams : int
        The length of the automatic grid.
    lam_min_ratio : float, optional
        Its last lambda as a share of its first.
    early_stopping : bool
        End the cross-validation once the best lambda is well behind.
    random_state : int, RandomState or None
        Seeds the folds.

    Attributes
    ----------
    coef_ : array of shape (n_features,)
    signature_ : Series
        The selected genes' coefficients. It may be empty.
    lam_, shape_ : float
        The lambda of the fit, and the penalty's `l1_ratio`, `a` or `tau`.
    cv_results_ : DataFrame
        The criterion (`loss`, lower is better) and its `se` for each repeat, lambda and shape tried."""


class Data(NamedTuple):
    """Checked training data, in the user's row order."""

    X: np.ndarray
    names: pd.Index | None
    time: np.ndarray
    event: np.ndarray
    weight: np.ndarray
    covariates: np.ndarray
    samples: Samples


class PenalizedModel(LinearModel):
    _kind: ClassVar[int]
    _title: ClassVar[str]

    def __init__(
        self,
        penalty: Penalty = LASSO,
        *,
        lam: float | Sequence[float] | np.ndarray | None = None,
        cv: Any = 10,
        cv_repeats: int = 1,
        rule: str = "min",
        unpenalized: Sequence[str | int] = (),
        standardize: bool = True,
        n_lams: int | None = None,
        lam_min_ratio: float | None = None,
        early_stopping: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.penalty, self.lam, self.unpenalized, self.standardize = penalty, lam, unpenalized, standardize
        self.cv, self.cv_repeats, self.rule, self.random_state = cv, cv_repeats, rule, random_state
        self.n_lams, self.lam_min_ratio, self.early_stopping = n_lams, lam_min_ratio, early_stopping

    @one_thread()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Tune and fit on X of shape (n, n_features). A sample of weight 0 is left out."""
        lams = self._check_parameters()
        data = self._check_data(X, y, sample_weight)
        unpenalised = (lams is not None and not lams.any()) or len(data.covariates) == data.X.shape[1]
        tuned = not unpenalised and (not isinstance(self.lam, numbers.Real) or len(self.penalty.shapes) > 1)
        folds = (
            Folds(data.samples, data.X, data.event, self.cv, self.cv_repeats, self.random_state)
            if tuned
            else None
        )
        design = self._design(data, folds, unpenalised)
        tracer, shape = Tracer(design, self.penalty, np.array([0])), self.penalty.shapes[0]
        if tracer.ridge[0] >= SLIGHT_RIDGE:
            warn("The unpenalised columns are singular or separate the outcome, so they got a slight ridge.")
        curves = Curves(np.empty(0), self.penalty.shapes, *np.empty((2, 0, 0, len(self.penalty.shapes))))
        if unpenalised:
            fit = collect(tracer, [tracer.null], np.zeros(1))
        else:
            grid = self._grid(tracer, lams)
            if folds is not None:
                curves = cross_validate(design, folds, self.penalty, grid, stop_early=self.early_stopping)
            fit, shape, curves = self._fit_chosen(tracer, grid, curves)

        self.lam_, self.shape_, self._curves = float(fit.lams[0]), shape, curves
        self._sizes = (
            len(data.samples.order),
            int(data.samples.event.sum()),
            0 if folds is None else len(folds.repeat),
        )
        self._keep(data.names, fit.coef[0], design.mean[:-1], design.sd[:-1], data.covariates)
        suspects = np.union1d(np.flatnonzero(self.coef_), tracer.strongest)
        self._separating = suspects[separates(data.X[:, suspects], data.samples)]
        missed = len(self._separating) and not self.coef_[self._separating].any()
        if missed and self.lam is None and self.penalty.pilot[0] != ELASTIC_NET:
            names = some(self._labels()[self._separating])
            warn(
                f"A concave path may end before selecting what separates the outcome: {names}. Try the Lasso."
            )
        self._finish(data, y, float(fit.intercept[0]))
        return self

    @one_thread()
    def path(self, X: Any, y: Any, sample_weight: Any = None) -> Path:
        """The fit at every lambda until it saturates: `.lams`, and `.coef` with a row for each.

        The grid is `lam` if that is given. Of several shapes it takes `fit`'s choice, else the first.
        """
        lams = self._check_parameters()
        data = self._check_data(X, y, sample_weight)
        unpenalised = lams is not None and not lams.any()
        tracer = Tracer(self._design(data, None, unpenalised), self.penalty, np.array([0]))
        if unpenalised:
            return collect(tracer, [tracer.null], np.zeros(1))
        grid, shapes = self._grid(tracer, lams), self.penalty.shapes
        path = trace_path(tracer, grid, self.shape_ if getattr(self, "shape_", None) in shapes else shapes[0])
        return path[grid.wanted[: len(path.lams)]]

    @property
    def cv_results_(self) -> pd.DataFrame:
        check_is_fitted(self)
        curves = self._curves
        repeat, index, shape = reached = np.nonzero(~np.isnan(curves.loss))
        columns = {"repeat": repeat, "lam": curves.lams[index], "shape": np.array(curves.shapes)[shape]}
        return pd.DataFrame(columns | {"loss": curves.loss[reached], "se": curves.se[reached]})

    def _fit_chosen(self, tracer: Tracer, grid: Grid, curves: Curves) -> tuple[Path, float, Curves]:
        """Fit at the chosen lambda, choosing again if the whole-data path ends before it."""
        while True:
            tuned = not np.isnan(curves.loss).all()
            lam, shape = (
                curves.choose(self.rule) if tuned else (grid.lams[grid.wanted][0], self.penalty.shapes[0])
            )
            lams = np.append(grid.lams[grid.lams > lam], lam)
            path = trace_path(tracer, grid._replace(lams=lams), shape, polish=True)
            if len(path.lams) == len(lams):
                return path[-1:], shape, curves
            if not tuned:
                break
            end = lams[len(path.lams)] * (1 + 1e-12)
            curves = curves.without((shape,), below=end)
            if curves.choose(self.rule) == (lam, shape):  # a median between the choices of two shapes
                curves = curves.without(curves.shapes, below=end)
            tracer = Tracer(tracer.design, self.penalty, tracer.fits)
        path = path[-1:] if len(path.lams) else collect(tracer, [tracer.null], lams[:1])
        if self.lam is not None:
            warn(f"The model saturates before lambda {lam:.4g}. It stops at {path.lams[0]:.4g}.")
        return path, shape, curves

    def _design(self, data: Data, folds: Folds | None, unpenalised: bool) -> Design:
        n, p = data.X.shape
        if unpenalised and p > max(n, 1000):
            raise RefusalError(f"{count(p, 'column')} need a penalty on {count(n, 'sample')}. Use lam=None.")
        fold_weights = None if folds is None else folds.train
        free = np.arange(p) if unpenalised else data.covariates
        return Design(data.X, data.samples, fold_weights, free, standardized=self.standardize)

    def _grid(self, tracer: Tracer, lams: np.ndarray | None) -> Grid:
        n, p, top = len(tracer.design.samples.order), tracer.design.n_genes, tracer.largest_lam()
        n_lams, min_ratio, most_genes = (
            (50, 0.02, int(0.4 * n)) if self._kind == ADDITIVE else (100, 1e-4 if n > p else 0.01, p)
        )
        n_lams, min_ratio = self.n_lams or n_lams, self.lam_min_ratio or min_ratio
        ratio = max(min_ratio ** (1 / max(n_lams - 1, 1)), 0.75)
        if lams is not None:
            return grid_through(lams, top, ratio, p)
        lams = automatic_grid(top, n_lams, min_ratio)
        return (
            Grid(lams, np.ones(n_lams, dtype=bool), most_genes)
            if ratio > 0.75
            else grid_through(lams, top, ratio, most_genes)
        )

    def _check_parameters(self) -> np.ndarray | None:
        """Return the lambdas asked for, if any."""
        if not isinstance(self.penalty, Penalty):
            raise RefusalError(
                f"penalty must be one such as survsel.Lasso() or survsel.Scad(), not {self.penalty!r}."
            )
        if self.penalty.kind == MUB and self._kind == ADDITIVE:
            raise RefusalError(
                "MUB needs a likelihood, which the additive hazards model lacks. Use PenalizedCox."
            )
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
        time, event = self._outcome(y)
        values, names = check_genes(X, len(event))
        weight = check_weights(sample_weight, len(event))
        if not weight @ event or (self._kind == LOGISTIC and not weight @ ~event):
            raise TooFewEventsError(
                "sample_weight leaves no events, or one class only. At least 1 of each is needed."
            )
        covariates = find_covariates(self.unpenalized, values, names, weight > 0)
        samples = Samples(self._kind, time, event, weight, efron=self._is_efron())
        return Data(values, names, time, event, weight, covariates, samples)

    def _describe(self) -> list[str]:
        n, events, n_folds = self._sizes
        shape = f", {self.penalty.shape_name} = {self.shape_:g}" * (self.penalty != LASSO)
        penalty = (
            f"{type(self.penalty).__name__} at lambda = {self.lam_:.4g}{shape}" if self.lam_ else "No penalty"
        )
        folds = f"{self.cv_repeats} x {n_folds // self.cv_repeats}-fold"
        tuning = f", chosen by {folds} cross-validation ({self.rule} rule)"
        noun = "positive" if self._kind == LOGISTIC else "event"
        return [
            f"{self._title}: {count(n, 'sample')}, {count(events, noun)}.",
            f"{penalty}{tuning * bool(n_folds)}.",
        ]

    def _is_efron(self) -> bool:
        return False

    def _outcome(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Times and event flags."""
        raise NotImplementedError

    def _finish(self, data: Data, y: Any, intercept: float) -> None:
        """Store what prediction needs beyond the coefficients."""
        raise NotImplementedError
