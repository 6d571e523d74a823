"""The maximising R-squared algorithm."""

import numbers
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survsel.checks.outcome import refuse_designs
from survsel.errors import RefusalError
from survsel.methods.single_gene import SummedScoreModel, run_tests
from survsel.solver.univariate import UnivariateCox

_ERROR_VARIANCE = 1.645  # of the extreme-value distribution, in Kent and O'Quigley's R-squared

Step = tuple[int, float]  # a candidate, and the R-squared once it has left or joined


class Marsa(SummedScoreModel):
    """MARSA: backward then forward selection on the R-squared of a sum of one-gene Cox scores.

    From the candidates it removes the gene that leaves the highest R-squared until one is left. From
    that gene it adds the one that gives the highest, and stops at the first local maximum. The
    coefficients are those of the one-gene models, and are never refitted.

    Parameters
    ----------
    n_candidates : int
        How many of the smallest one-gene p-values to start from.
    ties : {"efron", "breslow"}
    full_curve : bool
        Carry the forward curve on past its first maximum. The selection is the same.

    Attributes
    ----------
    coef_ : array of shape (n_features,)
    signature_ : Series
    r2_ : float
        The signature's R-squared on the training data, which selection has inflated.
    curve_ : DataFrame
        A row per step: its `phase`, the `gene` that left or joined, and then `n_genes` and `r2`.
    """

    designs = ("entry", "competing")  # R-squared would count the variance between strata as explained
    r2_: float
    _candidates: np.ndarray
    _backward: list[Step]

    def __init__(self, n_candidates: int = 50, *, ties: str = "efron", full_curve: bool = False) -> None:
        self.n_candidates, self.ties, self.full_curve = n_candidates, ties, full_curve

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Select among the columns of X, of shape (n, n_features)."""
        if not isinstance(self.n_candidates, numbers.Integral) or self.n_candidates < 1:
            raise RefusalError(
                f"n_candidates must be a whole number of at least 1, not {self.n_candidates!r}."
            )
        refuse_designs(y, "Marsa", self.designs)
        tests = run_tests(X, y, self.ties)
        ranked = np.argsort(-tests.statistic, kind="stable")[: self.n_candidates]
        candidates = self._candidates = ranked[tests.coef[ranked] != 0]
        terms = np.ascontiguousarray(
            (tests.X[:, candidates] - tests.mean[candidates]) * tests.coef[candidates]
        )
        self._backward = list(_search(tests.cox, -terms, terms.sum(axis=1), list(range(len(candidates))), 1))
        self._forward: list[Step] = []
        size, self.r2_ = 0, 0.0
        for step in self._grow(tests.cox, terms):
            if size == len(self._forward) and step[1] > self.r2_:
                size, self.r2_ = size + 1, step[1]
            self._forward.append(step)
            if size < len(self._forward) and not self.full_curve:
                break
        self._keep_genes(
            tests, candidates[[gene for gene, _ in self._forward[:size]]], np.empty(0, dtype=int)
        )
        return self

    @property
    def curve_(self) -> pd.DataFrame:
        check_is_fitted(self)
        genes = self._labels()[self._candidates]
        rows = [
            ("backward", genes[gene], len(genes) - done, r2)
            for done, (gene, r2) in enumerate(self._backward, 1)
        ]
        rows += [("forward", genes[gene], done, r2) for done, (gene, r2) in enumerate(self._forward, 1)]
        return pd.DataFrame(rows, columns=["phase", "gene", "n_genes", "r2"])

    def _grow(self, cox: UnivariateCox, terms: np.ndarray) -> Iterator[Step]:
        removed = sorted(gene for gene, _ in self._backward)
        for survivor in set(range(terms.shape[1])).difference(removed):
            yield from _search(cox, terms, np.zeros(len(terms)), [survivor], 0)
            yield from _search(cox, terms, terms[:, survivor], removed, 0)

    def _describe(self) -> list[str]:
        return [
            f"MARSA: {self._sizes}.",
            f"Training R-squared {self.r2_:.3f}, from {len(self._candidates)} candidates.",
        ]


def _search(
    cox: UnivariateCox, terms: np.ndarray, score: np.ndarray, left: list[int], until: int
) -> Iterator[Step]:
    """Add to the score the term that gives the highest R-squared, again and again, until so many are left."""
    slope, n = 0.0, len(score)
    while len(left) > until:
        scores = terms.take(left, axis=1)
        scores += score[:, None]
        slopes = cox.fit(scores, start=slope, last_step=1e-4).slope
        best = int(np.argmax(np.abs(slopes)))
        slope, score = float(slopes[best]), scores[:, best]
        variance = slope**2 * n / max(n - 1, 1)  # of the fitted score, since the slope is that of its z-score
        yield left.pop(best), variance / (variance + _ERROR_VARIANCE)
