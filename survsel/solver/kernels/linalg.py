"""Products with chosen rows of a matrix, and LAPACK's Cholesky routines, for use inside kernels.

BLAS would need the rows copied together first, which costs as much as a product with a few vectors.
"""

import math
from typing import Any

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from survsel.solver.kernels.jit import inner

ALIGNMENT = 8  # doubles in a cache line
_CHUNK = 640  # doubles of a row that a tile takes at once, so that its rows stay in cache


def aligned(*shape: int) -> np.ndarray:
    """A zeroed array that starts on a cache line."""
    size = math.prod(shape)
    buffer = np.zeros(size + ALIGNMENT)
    start = -buffer.ctypes.data // 8 % ALIGNMENT
    return buffer[start : start + size].reshape(shape)


def padded(length: int) -> int:
    """The next whole number of cache lines."""
    return -(-length // ALIGNMENT) * ALIGNMENT


@inner
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner
def dots(matrix: np.ndarray, rows: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """out[j] = matrix[rows[j]] . vector"""
    last = len(rows) - 1
    for j0 in range(0, len(rows), 4):
        j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
        a, b, c, d = matrix[rows[j0]], matrix[rows[j1]], matrix[rows[j2]], matrix[rows[j3]]
        sa = sb = sc = sd = 0.0
        for i in range(len(vector)):
            v = vector[i]
            sa, sb, sc, sd = sa + a[i] * v, sb + b[i] * v, sc + c[i] * v, sd + d[i] * v
        out[j0], out[j1], out[j2], out[j3] = sa, sb, sc, sd


@inner
def cross_dots(
    matrix: np.ndarray, rows: np.ndarray, vectors: np.ndarray, length: int, out: np.ndarray
) -> None:
    """out[m, j] = matrix[rows[j], :length] . vectors[m], in 3 x 4 tiles that stay in 16 registers."""
    last, last_vector = len(rows) - 1, len(vectors) - 1
    if last_vector == 0:
        dots(matrix, rows, vectors[0, :length], out[0])
        return
    for start in range(0, length, _CHUNK):
        for j0 in range(0, len(rows), 4):
            j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
            a, b, c, d = matrix[rows[j0]], matrix[rows[j1]], matrix[rows[j2]], matrix[rows[j3]]
            for m0 in range(0, len(vectors), 3):
                m1, m2 = min(m0 + 1, last_vector), min(m0 + 2, last_vector)
                u, v, w = vectors[m0], vectors[m1], vectors[m2]
                ua = ub = uc = ud = va = vb = vc = vd = wa = wb = wc = wd = 0.0
                if start:
                    ua, ub, uc, ud = out[m0, j0], out[m0, j1], out[m0, j2], out[m0, j3]
                    va, vb, vc, vd = out[m1, j0], out[m1, j1], out[m1, j2], out[m1, j3]
                    wa, wb, wc, wd = out[m2, j0], out[m2, j1], out[m2, j2], out[m2, j3]
                for i in range(np.uintp(start), np.uintp(min(start + _CHUNK, length))):
                    ua, va, wa = ua + u[i] * a[i], va + v[i] * a[i], wa + w[i] * a[i]
                    ub, vb, wb = ub + u[i] * b[i], vb + v[i] * b[i], wb + w[i] * b[i]
                    uc, vc, wc = uc + u[i] * c[i], vc + v[i] * c[i], wc + w[i] * c[i]
                    ud, vd, wd = ud + u[i] * d[i], vd + v[i] * d[i], wd + w[i] * d[i]
                out[m0, j0], out[m0, j1], out[m0, j2], out[m0, j3] = ua, ub, uc, ud
                out[m1, j0], out[m1, j1], out[m1, j2], out[m1, j3] = va, vb, vc, vd
                out[m2, j0], out[m2, j1], out[m2, j2], out[m2, j3] = wa, wb, wc, wd


@inner
def combine(matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out = sum over j of weights[j] * matrix[rows[j]]"""
    for i in range(len(out)):
        out[i] = 0.0
    add_combination(matrix, rows, weights, out)


@inner
def add_combination(matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    whole = len(rows) - len(rows) % 4
    for j in range(0, whole, 4):
        a, b, c, d = matrix[rows[j]], matrix[rows[j + 1]], matrix[rows[j + 2]], matrix[rows[j + 3]]
        wa, wb, wc, wd = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        for i in range(len(out)):
            out[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
    for j in range(whole, len(rows)):
        add_multiple(out, weights[j], matrix[rows[j]])


@inner
def add_multiple(target: np.ndarray, factor: float, vector: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += factor * vector[i]


@inner
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inner
def copy_rows(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(len(source)):
        copy(source[row], target[row])


def _lapack(name: str, n_arguments: int, library: str = "lapack") -> Any:
    """A routine of SciPy's LAPACK or BLAS, linked by name so that its callers can be cached."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(f"survsel_{name}", address)
    return types.ExternalFunction(f"survsel_{name}", types.void(*[types.uintp] * n_arguments))


_potrf, _potri, _potrs = _lapack("dpotrf", 5), _lapack("dpotri", 5), _lapack("dpotrs", 8)
_gemm = _lapack("dgemm", 13, "blas")
_UPPER = ord("U")  # Fortran's upper triangle is our lower one
_AS_GIVEN, _TRANSPOSED = ord("N"), ord("T")


@inner
def multiply(
    a: np.ndarray,
    transpose_a: bool,
    b: np.ndarray,
    out: np.ndarray,
    width: int,
    factors: np.ndarray,
    integers: np.ndarray,
) -> None:
    """out = factors[0] * a b + factors[1] * out, in the first `width` columns. It needs eight `integers`."""
    integers[0], integers[1] = _AS_GIVEN, _TRANSPOSED if transpose_a else _AS_GIVEN
    integers[2], integers[3], integers[4] = width, len(out), len(b)
    integers[5], integers[6], integers[7] = b.strides[0] // 8, a.strides[0] // 8, out.strides[0] // 8
    at, scale = integers.ctypes.data, factors.ctypes.data
    _gemm(
        at, at + 4, at + 8, at + 12, at + 16, scale, b.ctypes.data, at + 20,
        a.ctypes.data, at + 24, scale + 8, out.ctypes.data, at + 28,
    )  # fmt: skip


@inner
def factorize(matrix: np.ndarray, size: int, integers: np.ndarray) -> bool:
    """Cholesky-factorise the lower triangle in place; False if it is not positive definite.

    Fortran takes its scalars by address, so they go through `integers`: five of 32 bits.
    """
    integers[0], integers[1], integers[2], integers[3], integers[4] = _UPPER, size, matrix.shape[1], 0, 1
    at = integers.ctypes.data
    _potrf(at, at + 4, matrix.ctypes.data, at + 8, at + 12)
    return integers[3] == 0


@inner
def solve_factorized(matrix: np.ndarray, vector: np.ndarray, integers: np.ndarray) -> None:
    at = integers.ctypes.data
    _potrs(at, at + 4, at + 16, matrix.ctypes.data, at + 8, vector.ctypes.data, at + 8, at + 12)


@inner
def invert_factorized(matrix: np.ndarray, integers: np.ndarray) -> None:
    at = integers.ctypes.data
    _potri(at, at + 4, matrix.ctypes.data, at + 8, at + 12)
    for i in range(integers[1]):
        for j in range(i):
            matrix[j, i] = matrix[i, j]
