"""The penalties: what users choose, and the two functions of each that the solver calls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from survsel.errors import RefusalError
from survsel.solver.kernels.jit import inner, kernel, scalar
from survsel.solver.kernels.vecmath import log

ELASTIC_NET, SCAD, MCP, SICA, MUB = range(5)
MUB_DROPS_BELOW = 1e-6  # MUB approaches zero without reaching it


@dataclass(frozen=True)
class Penalty:
    """A penalty p(t) on the size t of each standardised coefficient."""

    kind: ClassVar[int] = -1  # the number by which the kernels know it
    shape_name: ClassVar[str] = "a"

    @property
    def shapes(self) -> tuple[float, ...]:
        """The values of the shape parameter among which cross-validation chooses."""
        return tuple(np.atleast_1d(getattr(self, self.shape_name)).astype(float).tolist())

    @property
    def pilot(self) -> tuple[int, float]:
        """The kind and shape whose path is followed. Any other shape is refined from it."""
        return self.kind, self.shapes[0]

    @property
    def has_convex_pilot(self) -> bool:
        return self.pilot[0] == ELASTIC_NET

    def check_formulas(self) -> None:
        """Refuse a penalty whose kind `terms` or `threshold` does not know."""
        kind, shape = self.pilot
        if math.isnan(terms(kind, 1.0, 1.0, shape)[0] + threshold.py_func(kind, 1.0, 1.0, 1.0, shape)):
            raise RefusalError(
                f"{type(self).__name__} has no formula. Add it to `terms` and `threshold` in {__name__}."
            )

    def value(self, coef: ArrayLike, lam: float) -> np.ndarray:
        """The penalty on each of these coefficients. It needs one value of the shape parameter."""
        shape = self._only_shape()
        return np.vectorize(lambda t: self._value(t, lam, shape), otypes=[float])(np.abs(coef))

    def threshold(self, estimate: ArrayLike, lam: float) -> np.ndarray:
        """The thresholding rule: what the penalty makes of each least-squares estimate of variance 1.

        That is the `b` that minimises ``(b - estimate)^2 / 2 + value(b, lam)``.
        """
        shape = self._only_shape()
        sizes = np.vectorize(lambda x: self._threshold(x, lam, shape), otypes=[float])(np.abs(estimate))
        return np.sign(estimate) * sizes

    def _value(self, t: float, lam: float, shape: float) -> float:
        return terms(self.kind, float(t), lam, shape)[0]

    def _threshold(self, x: float, lam: float, shape: float) -> float:
        return threshold.py_func(self.kind, float(x), 1.0, float(lam), shape)

    def _only_shape(self) -> float:
        self.check_formulas()
        self._require(len(self.shapes) == 1, f"one value of {self.shape_name} for this")
        return self.shapes[0]

    def _require(self, holds: bool, condition: str) -> None:
        if not (holds and self.shapes and np.isfinite(self.shapes).all()):
            raise RefusalError(f"{self!r} needs {condition}.")


class SparsePenalty(Penalty):
    """A penalty that sets coefficients to zero.

    It equals "l1", scikit-learn's word for those. `SelectFromModel` then keeps the nonzero coefficients,
    and not just those above the mean.
    """

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            return other == "l1"
        return type(other) is type(self) and other.shapes == self.shapes

    def __hash__(self) -> int:
        return hash((type(self), self.shapes))


@dataclass(frozen=True, eq=False)
class Lasso(SparsePenalty):
    """The Lasso, ``lam t``: convex, and the usual first choice. It shrinks the genes that it keeps."""

    kind = ELASTIC_NET
    shapes = (1.0,)


@dataclass(frozen=True, eq=False)
class ElasticNet(SparsePenalty):
    """The elastic net, ``lam (a t + (1 - a) t^2 / 2)``: it keeps correlated genes together.

    Parameters
    ----------
    l1_ratio : float
        The Lasso's share `a`, above 0 and at most 1.
    """

    l1_ratio: float = 0.5
    kind = ELASTIC_NET
    shape_name = "l1_ratio"

    def __post_init__(self) -> None:
        self._require(len(self.shapes) == 1 and 0 < self.shapes[0] <= 1, "one l1_ratio above 0 and at most 1")


@dataclass(frozen=True)
class Ridge(Penalty):
    """Ridge, ``lam t^2 / 2``: it keeps every gene, and often predicts better than a sparse model.

    Its automatic grid has 50 lambdas. The first leaves the genes almost no effect, and the last is 1e-4 of
    it (1e-6 with more samples than genes).
    """

    kind = ELASTIC_NET
    shapes = (0.0,)


@dataclass(frozen=True, eq=False)
class Scad(SparsePenalty):
    """SCAD, whose slope is `lam` up to ``t = lam`` and falls to 0 at ``a lam``: large effects are not shrunk.

    Parameters
    ----------
    a : float
        Above 2.
    """

    a: float = 3.7
    kind = SCAD

    def __post_init__(self) -> None:
        self._require(len(self.shapes) == 1 and self.shapes[0] > 2, "one a above 2")


@dataclass(frozen=True, eq=False)
class Mcp(SparsePenalty):
    """The minimax concave penalty, with slope ``max(lam - t / a, 0)``.

    Parameters
    ----------
    a : float
        Above 1.
    """

    a: float = 3.0
    kind = MCP

    def __post_init__(self) -> None:
        self._require(len(self.shapes) == 1 and self.shapes[0] > 1, "one a above 1")


@dataclass(frozen=True, eq=False)
class Sica(SparsePenalty):
    """SICA, ``lam (a + 1) t / (a + t)``: between counting genes (small `a`) and the Lasso (large `a`).

    Parameters
    ----------
    a : float or sequence of floats
        Positive. Cross-validation chooses among several. Values below 1 are refined from the fit at 1.
    """

    a: float | Sequence[float] = (1.0, 1e-4)
    kind = SICA

    def __post_init__(self) -> None:
        self._require(all(a > 0 for a in self.shapes), "a above 0")

    @property
    def pilot(self) -> tuple[int, float]:
        return SICA, max(1.0, *self.shapes)


@dataclass(frozen=True, eq=False)
class Mub(SparsePenalty):
    """Lee and Oh's unbounded penalty, with ``sigma = 1 / (n lam)^2``, for Cox and logistic models.

    The objective has no minimum, so the algorithm defines the fit: it starts from the Lasso at the same
    `lam` and can only drop genes. `value` and `threshold` are those of one observation, n = 1.

    Parameters
    ----------
    tau : float or sequence of floats
        At least 2, which is the Lasso itself. Cross-validation chooses among several.
    """

    tau: float | Sequence[float] = tuple(range(4, 31, 2))
    kind = MUB
    shape_name = "tau"

    def __post_init__(self) -> None:
        self._require(all(tau >= 2 for tau in self.shapes), "tau of at least 2")

    @property
    def pilot(self) -> tuple[int, float]:
        return ELASTIC_NET, 1.0

    def _value(self, t: float, lam: float, shape: float) -> float:
        if t == 0:
            return 0.0 if shape == 2 else -math.inf
        return mub_terms(t, 1 / lam**2, shape)[0]

    def _threshold(self, x: float, lam: float, shape: float) -> float:
        """Ridge steps from the Lasso's estimate, as in a fit."""
        t, previous = max(x - lam, 0.0), math.inf
        while t > MUB_DROPS_BELOW and abs(t - previous) > 1e-9:
            t, previous = x / (1 + mub_terms(t, 1 / lam**2, shape)[1]), t
        return t if t > MUB_DROPS_BELOW else 0.0


@scalar
def terms(kind: int, t: float, lam: float, a: float) -> tuple[float, float, float]:
    """The penalty's value, slope and second derivative at t >= 0."""
    if kind == ELASTIC_NET:
        return lam * t * (a + (1 - a) * t / 2), lam * (a + (1 - a) * t), lam * (1 - a)
    if kind == SICA:
        inverse = 1 / (a + t)
        slope = lam * a * (a + 1) * inverse * inverse
        return lam * (a + 1) * t * inverse, slope, -2 * slope * inverse
    if SCAD <= kind <= MCP:  # both are straight up to `knot`, curved up to a * lam, and flat beyond
        knot = lam if kind == SCAD else 0.0
        curvature = -1 / (a - 1) if kind == SCAD else -1 / a
        capped = min(t, a * lam)
        curved = max(capped - knot, 0.0)
        value, slope = lam * capped + curvature * curved * curved / 2, lam + curvature * curved
        return value, slope, curvature if knot <= t < a * lam else 0.0
    return math.nan, math.nan, math.nan


@scalar
def mub_terms(t: float, sigma: float, tau: float) -> tuple[float, float, float]:
    """At t > 0 and tau >= 2: the penalty g, the ridge weight g' / t = 1 / (sigma u), and g''."""
    root = math.sqrt(8 * tau * t * t / sigma + (tau - 2) * (tau - 2))
    u = 2 * tau * t * t / (sigma * (root + tau - 2))
    ridge = 1 / (sigma * u)
    return t * t * ridge / 2 + (tau - 2) / (2 * tau) * log(u) + u / tau, ridge, 4 / (sigma * root) - ridge


@inner
def threshold(kind: int, x: float, h: float, lam: float, a: float) -> float:
    """The thresholding rule: the global minimiser over t >= 0 of  h (t - x)^2 / 2 + p(t),  for x >= 0."""
    if kind == ELASTIC_NET:
        return max(h * x - lam * a, 0.0) / (h + lam * (1 - a))
    if kind == SICA:
        # The largest root of a cubic, if there is one and it is better than zero.
        s, c = a + x, lam / h * a * (a + 1)
        if 27 * c >= 4 * s * s * s:
            return 0.0
        t = s / 3 * (1 + 2 * math.cos(math.acos(1 - 27 * c / (2 * s * s * s)) / 3)) - a
        return t if t > 0 and t / 2 + lam / h * (a + 1) / (a + t) < x else 0.0
    if SCAD <= kind <= MCP:
        knot = lam if kind == SCAD else 0.0
        curvature = terms(kind, knot, lam, a)[2]
        # The minimisers on the straight piece and on the flat one.
        near, far = min(max(x - lam / h, 0.0), knot), max(x, a * lam)
        if h + curvature > 0:  # the sum is convex
            middle = (h * x - lam + curvature * knot) / (h + curvature)
            return near if middle <= knot else min(middle, far)
        at_near = h * (near - x) * (near - x) / 2 + terms(kind, near, lam, a)[0]
        at_far = h * (far - x) * (far - x) / 2 + terms(kind, far, lam, a)[0]
        return near if at_near <= at_far else far
    return math.nan


@inner
def entry_scores(kind: int, h: float, lam: float, a: float) -> tuple[float, float]:
    """The largest score at which zero is a local minimum for a gene, and at which it is the global one."""
    slope = terms(kind, 0.0, lam, a)[1]
    low, high = 0.0, slope
    if threshold(kind, high * (1 - 1e-9) / h, h, lam, a) == 0:
        return slope, slope
    while high - low > 1e-5 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if threshold(kind, middle / h, h, lam, a) == 0 else (low, middle)
    return slope, low


@kernel
def largest_lam(kind: int, a: float, scores: np.ndarray, curvatures: np.ndarray) -> float:
    """The smallest lambda at which thresholding leaves every gene out."""
    high = 1e-300
    for j in range(len(scores)):
        h, low = curvatures[j], high
        while threshold(kind, scores[j] / h, h, high, a) > 0:
            low, high = high, max(2 * high, scores[j])
        while high - low > 1e-13 * high:
            middle = (low + high) / 2
            low, high = (middle, high) if threshold(kind, scores[j] / h, h, middle, a) > 0 else (low, middle)
    return high
