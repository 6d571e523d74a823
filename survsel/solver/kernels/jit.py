"""How kernels are compiled, and where they are cached."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from platformdirs import user_cache_dir

from survsel.solver.kernels.compiler import KernelCompiler

ZERO: Any = np.intp(0)  # a literal 0 as an argument would compile the callee a second time
_config: Any = numba.config  # Numba's annotations leave out what is used here
_njit: Any = partial(numba.njit, pipeline_class=KernelCompiler)

# Sums may be reordered, so that they vectorise, but infinities and NaN keep their meaning.
# Kernels never allocate, which spares them reference counting.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def _cache_folder() -> str:
    """A folder for this version of all the kernels: Numba misses a change to a callee in another file."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    digest = hashlib.sha256(
        b"".join(source for source in sources if b"kernels.jit import" in source or b"from numba" in source)
    )
    return os.path.join(_config.CACHE_DIR or user_cache_dir("survsel"), digest.hexdigest()[:16])


_CACHE_FOLDER = _cache_folder()


class _ForgivingCache(FunctionCache):
    """A file that a crash or a full disk left unreadable only means compiling again."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise nearly anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, once per machine."""
    compiled = _njit(nogil=True, **_OPTIONS)(function)
    usual, _config.CACHE_DIR = _config.CACHE_DIR, _CACHE_FOLDER
    with suppress(RuntimeError):  # with no writable folder, each process compiles for itself
        compiled._cache = _ForgivingCache(function)
    _config.CACHE_DIR = usual
    return compiled


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return _njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Paste a function into its caller. Each level of calls compiles all that lies below it again."""
    return _njit(inline="always", **_OPTIONS)(function)


def scalar(function: Callable[..., Any]) -> Any:
    """Compile a function of numbers into the loops that call it, in the order it is written."""
    options = _OPTIONS | {"fastmath": {"contract"}, "forceinline": True}
    return numba.extending.register_jitable(**options)(function)
