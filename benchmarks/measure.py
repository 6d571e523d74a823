"""Timing, and how far a solution is from optimal."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from benchmarks.peers import PATIENCE
from survsel.checks.outcome import unpack
from survsel.solver.families import Additive, Cox, Derivatives, Logistic
from survsel.solver.standardize import Design


def best_time(run: Callable[[], Any]) -> tuple[float, Any]:
    """Timed as the peers are: the best of the runs that start within PATIENCE seconds."""
    seconds: list[float] = []
    while sum(seconds) < PATIENCE and len(seconds) < 20:
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


class Optimality:
    """The elastic net's optimality conditions on z-scored genes, with time in units of its mean."""

    def __init__(self, model: str, X: np.ndarray, y: np.ndarray, ties: str = "breslow") -> None:
        self.X, self.event, self.model = X, y["event"], model
        outcome, event, weight = unpack(y), y["event"], np.ones(len(y))
        self.family = {
            "cox": Cox(outcome, weight, ties),
            "additive": Additive(outcome, weight),
            "logistic": Logistic(event, weight),
        }[model]
        self.gene_weights = np.ones(X.shape[1])
        if model == "additive":
            design = Design(X, self.family, None, np.arange(0), standardized=True)
            self.gene_weights = 1 / design.score_scale[0, :-1]

    def residual(self, coef: np.ndarray, lam: float, l1_ratio: float) -> float:
        """The worst violation, as a share of lambda. The logistic intercept is taken at its best."""
        eta = self.X @ coef
        if self.model == "logistic":
            eta += brentq(
                lambda intercept: expit(eta + intercept).sum() - self.event.sum(), -1e3, 1e3, xtol=1e-14
            )
        samples, derivatives = self.family.samples, Derivatives(self.family.loss())
        derivatives.evaluate(samples.arrange(eta))
        residual = samples.restore(derivatives.residual)
        score = residual @ self.X / self.gene_weights / lam - (1 - l1_ratio) * coef
        return np.where(coef != 0, np.abs(score - l1_ratio * np.sign(coef)), np.abs(score) - l1_ratio).max(
            initial=0.0
        )
