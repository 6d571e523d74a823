"""Synthetic outcomes on real expression, so that the true and the false genes are both known."""

import numpy as np

import survsel as ss

N_PLANTED = 10


def beside_shuffled(expression: np.ndarray, n: int, n_genes: int, rng: np.random.Generator) -> np.ndarray:
    """`n_genes` real genes of `n` patients, then as many others from patients drawn anew, which are false.

    A profile is used more than once only if the cohort has fewer than `n`.
    """
    n_patients, n_available = expression.shape
    real, shuffled = rng.choice(n_available, (2, n_genes), replace=False)
    patients, others = (rng.choice(n_patients, n, replace=n > n_patients) for _ in range(2))
    return np.hstack([expression[np.ix_(patients, real)], expression[np.ix_(others, shuffled)]])


def up_or_down(effect: float, rng: np.random.Generator) -> np.ndarray:
    """The planted genes' effects: of one size, with random signs."""
    return rng.choice([-effect, effect], N_PLANTED)


def log_hazard(X: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """The first genes of X act, each with its effect per standard deviation."""
    drivers = X[:, : len(effects)] - X[:, : len(effects)].mean(axis=0)
    spread = np.where(np.ptp(drivers, axis=0) > 0, drivers.std(axis=0), 1)
    return drivers / spread @ effects


def follow_up(risk: np.ndarray, n_events: int, rng: np.random.Generator) -> np.ndarray:
    """Exponential survival times for these log hazards, in a study that ends at its last planned event."""
    time = rng.standard_exponential(len(risk)) / np.exp(risk)
    end = np.sort(time)[n_events - 1]
    return ss.surv(np.minimum(time, end), time <= end)
