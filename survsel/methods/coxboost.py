"""Component-wise likelihood-based boosting of the Cox model."""

import numbers
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from survsel.checks.inputs import check_genes, check_same_order, find_covariates
from survsel.errors import RefusalError
from survsel.methods.base import SurvivalModel, describe_samples
from survsel.methods.baseline_hazards import CoxBaseline
from survsel.solver.blocks import BlockSolver
from survsel.solver.families import Cox
from survsel.solver.folds import Folds
from survsel.solver.kernels.losses import hessian_products, new_state, values_at
from survsel.solver.kernels.state import RESIDUAL
from survsel.solver.null_model import fit_null_model
from survsel.solver.standardize import Design
from survsel.solver.threads import one_thread
from survsel.wording import count

_PENALTY_PER_EVENT = 9.0  # so that a step goes about a tenth of the way


class CoxBoost(SurvivalModel):
    """Binder and Schumacher's boosting, with mandatory covariates.

    Each step gives the covariates one Newton step. It then adds ``U / (I + penalty)`` to the gene with the
    largest ``U^2 / (I + penalty)``, where U and I are its score and information at the current fit. Genes
    are z-scored with divisor n - 1, the penalty is 9 times the number of events, and ties are Efron's.
    One Newton step barely moves a covariate with huge outliers, so with such a covariate boosting starts
    from the covariates' exact fit.

    Parameters
    ----------
    n_steps : int, optional
        Fixes the number of steps. Otherwise cross-validation chooses it, as for `PenalizedCox`.
    max_steps : int
        The most steps that cross-validation tries.
    unpenalized : column names or positions
        The mandatory covariates.
    cv : int or list of (train, test) rows
    random_state : int, RandomState or None
        Seeds the folds.

    Attributes
    ----------
    coef_ : array of shape (n_features,)
    signature_ : Series
    n_steps_ : int
    cv_results_ : DataFrame
        Minus the cross-validated log-likelihood (`loss`) at each `n_steps`.
    """

    penalty = "l1"  # tells scikit-learn's SelectFromModel to keep every nonzero coefficient
    n_steps_: int
    _sizes: str

    def __init__(
        self,
        n_steps: int | None = None,
        *,
        max_steps: int = 100,
        unpenalized: Sequence[str | int] = (),
        cv: Any = 10,
        random_state: Any = 0,
    ) -> None:
        self.n_steps, self.max_steps, self.unpenalized = n_steps, max_steps, unpenalized
        self.cv, self.random_state = cv, random_state

    @one_thread()
    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Tune and fit on X of shape (n, n_features)."""
        steps = self.max_steps if self.n_steps is None else self.n_steps
        if not isinstance(steps, numbers.Integral) or steps < 0:
            raise RefusalError(f"n_steps and max_steps must be whole numbers of at least 0, not {steps!r}.")
        check_same_order(X, y=y)
        family = Cox(self._check_outcome(y), np.ones(len(y)))
        values, names = check_genes(X, len(y), keep_single=True)
        covariates = find_covariates(self.unpenalized, values, names)
        folds = Folds(family, values, self.cv, 1, self.random_state) if self.n_steps is None else None
        design = Design(values, family, None if folds is None else folds.train, covariates, standardized=True)

        models, losses = [], []
        for beta, etas, training_values in _Booster(design).run(steps):
            used = np.flatnonzero(beta != 0)
            models.append((used, beta[used]))
            if folds is not None:
                losses.append(folds.criterion(np.arange(len(etas) - 1), etas[1:], training_values[1:]).sum())
        self.n_steps_ = int(np.argmin(losses)) if losses else steps
        self.cv_results_ = pd.DataFrame({"n_steps": np.arange(len(losses)), "loss": np.array(losses)})

        used, beta = models[self.n_steps_]
        self._keep(names, np.zeros(design.n_genes), design.mean[:-1], design.sd[:-1], covariates)
        self.coef_[used] = design.to_original_scale(used, beta[None])[0][0]
        self._separating, self._sizes = used[family.separates(values[:, used])], describe_samples(family)
        self._fit_baseline(CoxBaseline, family, values)
        return self

    def _describe(self) -> list[str]:
        tuning = ", chosen by cross-validation" if self.n_steps is None else ""
        return [f"CoxBoost: {self._sizes}.", f"{count(self.n_steps_, 'step')}{tuning}."]


class _Booster:
    """All of a design's fits, stepped together so that one matrix product gives all their scores."""

    def __init__(self, design: Design) -> None:
        self.design, self.loss = design, design.loss
        self.fits, n = np.arange(len(design.loss.table)), design.loss.weight.sum(axis=1, keepdims=True)
        # A fit's own z-score is the design's times this. The loss is per sample, and so is the penalty.
        self.factor = design.score_scale[:, :-1] * np.sqrt((n - 1) / n)
        self.factor[:, design.covariates] = 0.0
        self.penalty = _PENALTY_PER_EVENT * design.loss.events
        self.beta, self.eta = np.zeros(design.n_genes), np.zeros(design.loss.weight.shape)
        self.states = np.stack([new_state(design.loss) for _ in self.fits])
        if len(design.skewed):
            solver = BlockSolver(design, self.fits)
            self.eta = fit_null_model(solver).eta[:, 0]
            self.beta = solver.beta[0, :-1]
        self._evaluate()

    def run(self, n_steps: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """After each step from 0: the first fit's coefficients, and every fit's eta and loss."""
        rough_factor = self.factor.astype(np.float32)
        for step in range(n_steps + 1):
            if step != 1 and len(self.design.covariates):  # the first step's Newton step is that of step 0
                self._update_covariates()
            if step:
                sizes = np.abs(self.design.scores(self.states[:, RESIDUAL]))
                sizes *= rough_factor
                for fit in self.fits.tolist():
                    self._update_best_gene(fit, sizes[fit])
                self._evaluate()
            yield self.beta, self.eta, self.values

    def _evaluate(self) -> None:
        self.values = values_at(self.loss, self.fits, self.eta, self.states)

    def _derivatives(self, fit: int, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The genes' columns, their scores, and the Hessian times each column."""
        z = self.design.columns[self.design.rows(genes)]
        products = np.empty_like(z)
        hessian_products(self.loss, self.states[fit], z, products)
        return z, z @ self.states[fit, RESIDUAL], products

    def _update_covariates(self) -> None:
        steps, covariates = np.zeros((len(self.fits), len(self.design.covariates))), self.design.covariates
        for fit in self.fits.tolist():
            z, score, products = self._derivatives(fit, covariates)
            # The ridge keeps a level without events finite.
            steps[fit] = (
                np.linalg.solve(z @ products.T + 1e-9 * np.eye(len(z)), score)
                * self.design.score_scale[fit, covariates]
            )
        eta, before = self.eta, self.values
        for _ in range(60):  # halve any step that overshoots
            self.eta = eta + steps @ z
            self._evaluate()
            if not (worse := self.values > before + 1e-12).any():
                break
            steps[worse] /= 2
        self.beta[covariates] += steps[0]

    def _update_best_gene(self, fit: int, sizes: np.ndarray) -> None:
        """U^2 / penalty bounds a gene's gain, so only scores near the largest need their information."""
        genes = np.array([sizes.argmax()])
        if sizes[genes[0]] == 0:
            return
        for exact in (False, True):  # first the highest score alone, whose gain sets the bound
            z, score, products = self._derivatives(fit, genes)
            squares = self.factor[fit, genes] ** 2
            steps = squares * score / (squares * np.einsum("gi,gi->g", z, products) + self.penalty[fit])
            best = np.argmax(steps * score)
            if not exact:
                bound = min(np.sqrt(steps[0] * score[0] * self.penalty[fit]), sizes[genes[0]])
                genes = np.flatnonzero(sizes >= np.float32(0.999 * bound))
        self.eta[fit] += steps[best] * z[best]
        if fit == 0:
            self.beta[genes[best]] += steps[best]
