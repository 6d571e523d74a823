"""exp and log to double precision, written out so that loops over them vectorise (libm's do not)."""

import math

import numpy as np

from survsel.solver.kernels.jit import scalar

EXP_LIMIT = 600.0
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@scalar
def exp(x: float) -> float:
    """e**x, with x held within EXP_LIMIT of zero."""
    x = min(max(x, -EXP_LIMIT), EXP_LIMIT)
    shifted = x * (1 / math.log(2.0)) + _ROUNDER
    halvings = shifted - _ROUNDER
    r = x - halvings * _LN2_HIGH - halvings * _LN2_LOW
    r2 = r * r
    even = 1 / 2 + r2 * (
        1 / 24 + r2 * (1 / 720 + r2 * (1 / 40320 + r2 * (1 / 3628800 + r2 * (1 / 479001600))))
    )
    odd = 1 + r2 * (1 / 6 + r2 * (1 / 120 + r2 * (1 / 5040 + r2 * (1 / 362880 + r2 * (1 / 39916800)))))
    power = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    return (1 + (r * odd + r2 * even)) * power


@scalar
def log(x: float) -> float:
    """The natural logarithm of a positive, normal x."""
    bits = np.float64(x).view(np.int64)
    doublings = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (doublings << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    tail = 1 / 11 + t * (1 / 13 + t * (1 / 15 + t * (1 / 17 + t * (1 / 19))))
    series = 1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9 + t * tail))))
    return np.int32(doublings) * math.log(2.0) + 2 * s * series
