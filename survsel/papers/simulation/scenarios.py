"""The 17 scenarios of Pintilie and Sykes, and their synthetic data."""

from typing import NamedTuple

import numpy as np

import survsel as ss

EFFECT = 0.45
SIZES = (50, 100, 200)  # patients in case A
BLOCK = 10  # genes in an equicorrelated block
_POSITIVE, _NEGATIVE = {"A": 10, "B": 20, "C": 30}, {"A": 0, "B": 0, "C": 30}
_BLOCK_STARTS = {"A": (), "B": (0,), "C": (0, 30)}
_CANDIDATES = {"A": 50, "B": 60, "C": 120}


class Scenario(NamedTuple):
    case: str
    n: int
    p: int
    rho: float

    @property
    def beta(self) -> np.ndarray:
        """The true genes' coefficients in the paper. They come first; all other genes have none."""
        return np.repeat([EFFECT, -EFFECT], [_POSITIVE[self.case], _NEGATIVE[self.case]])

    @property
    def in_block(self) -> np.ndarray:
        """Which true genes are in a correlated block."""
        return np.isin(np.arange(len(self.beta)) // BLOCK * BLOCK, _BLOCK_STARTS[self.case])

    @property
    def n_candidates(self) -> int:
        return _CANDIDATES[self.case]

    def generator(self, replicate: int) -> np.random.Generator:
        """A stream of its own for each scenario and replicate."""
        return np.random.default_rng([ord(self.case), self.n, self.p, round(10 * self.rho), replicate])

    def simulate(
        self,
        rng: np.random.Generator,
        effect: float = EFFECT,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Standard normal genes, and exponential survival with uniform censoring."""
        X = rng.standard_normal((self.n, self.p))
        for start in _BLOCK_STARTS[self.case]:
            block = X[:, start : start + BLOCK]
            shared = rng.standard_normal((self.n, 1))
            block[:] = np.sqrt(1 - self.rho) * block + np.sqrt(self.rho) * shared
        beta = effect * np.sign(self.beta)
        hazard = 0.2 * np.exp(X[:, : len(beta)] @ beta)
        death = rng.standard_exponential(self.n) / hazard
        end = rng.uniform(2, 5, self.n)
        return X, ss.surv(np.minimum(death, end), death <= end)


SCENARIOS = (
    *(Scenario("A", n, p, 0.0) for n in SIZES for p in (250, 500, 750)),
    *(Scenario(case, 200, 250, rho) for case in "BC" for rho in (0.0, 0.4, 0.6, 0.8)),
)
