"""How kernels are compiled, and where they are cached."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite.binding import set_option
from numba.core.compiler_lock import global_compiler_lock
from platformdirs import user_cache_dir

ZERO: Any = np.intp(0)  # a literal 0 as an argument would compile the callee a second time
_config: Any = numba.config  # Numba's annotations leave out what is used here
_njit: Any = numba.njit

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
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if b"solver.jit import" in source))
    return os.path.join(_config.CACHE_DIR or user_cache_dir("survsel"), digest.hexdigest()[:16])


_CACHE_FOLDER = _cache_folder()
_compiling = 0


@contextmanager
def _short_loops() -> Iterator[None]:
    """Keep LLVM from unrolling: our loops are short, so they then run and compile faster."""
    global _compiling
    with global_compiler_lock:
        _compiling += 1
        set_option("", "-force-vector-interleave=1")
        set_option("", "-unroll-runtime=false")
        try:
            yield
        finally:
            _compiling -= 1
            if not _compiling:  # other code gets the usual settings back
                set_option("", "-force-vector-interleave=0")
                set_option("", "-unroll-runtime=true")


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, once per machine."""
    compiled = _njit(nogil=True, **_OPTIONS)(function)
    compiled.compile = _short_loops()(compiled.compile)
    usual, _config.CACHE_DIR = _config.CACHE_DIR, _CACHE_FOLDER
    with suppress(RuntimeError):  # with no writable folder, each process compiles for itself
        compiled.enable_caching()
    _config.CACHE_DIR = usual
    return compiled


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return _njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Paste a function into its one caller. Each level of calls compiles all that lies below it again."""
    return _njit(inline="always", **_OPTIONS)(function)


def scalar(function: Callable[..., Any]) -> Any:
    """Compile a function of numbers into the loops that call it, in the order it is written."""
    return numba.extending.register_jitable(**_OPTIONS | {"fastmath": {"contract"}, "forceinline": True})(
        function
    )
