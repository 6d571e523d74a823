"""One BLAS thread for a fit, and a way out of its long calls.

Its products are too small to gain from more, idle threads spin and slow it many times over on a busy
machine, and sums would depend on the number of cores. Resamples and replicates are what runs in parallel.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock, _blas_limit, _fits_running = threading.Lock(), ExitStack(), 0
_QUICK = 2e10  # operations: about a second


@cache  # finding the libraries takes longer than a small fit
def _libraries() -> dict[str, ThreadpoolController]:
    found = ThreadpoolController()
    return {api: found.select(user_api=api) for api in ("blas", "openmp")}


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS has one setting for all threads, so the first fit to start sets it and the last restores it."""
    global _fits_running
    with _lock:
        if not _fits_running:
            _blas_limit.enter_context(_libraries()["blas"].limit(limits=1))
        _fits_running += 1
    try:
        with _libraries()["openmp"].limit(limits=1):
            yield
    finally:
        with _lock:
            _fits_running -= 1
            if not _fits_running:
                _blas_limit.close()


def interruptibly[T](call: Callable[[], T], operations: float) -> T:
    """Make a compiled call. One of many `operations` gets a thread, since only Python code heeds Ctrl-C."""
    if operations < _QUICK:
        return call()
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # an executor's thread would hold up the exit
    while wait([outcome], timeout=0.2).not_done:  # without a timeout, Windows would not wake for a signal
        pass
    return outcome.result()
