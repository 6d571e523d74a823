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


def plant(X: np.ndarray, effect: float, rng: np.random.Generator) -> np.ndarray:
    """A log hazard in which each of the first genes has this effect per standard deviation, up or down."""
    drivers = X[:, :N_PLANTED] - X[:, :N_PLANTED].mean(axis=0)
    spread = np.where(np.ptp(drivers, axis=0) > 0, drivers.std(axis=0), 1)
    return drivers / spread @ rng.choice([-effect, effect], N_PLANTED)


def follow_up(log_hazard: np.ndarray, n_events: int, rng: np.random.Generator) -> np.ndarray:
    """Exponential survival times, in a study that ends at its last planned event."""
    time = rng.standard_exponential(len(log_hazard)) / np.exp(log_hazard)
    end = np.sort(time)[n_events - 1]
    return ss.surv(np.minimum(time, end), time <= end)
