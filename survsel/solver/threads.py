"""One BLAS thread for a fit.

Its products are too small to gain from more, idle threads spin and slow it many times over on a busy
machine, and sums would depend on the number of cores. Resamples and replicates are what runs in parallel.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # finding the libraries takes longer than a small fit


@contextmanager
def one_thread() -> Iterator[None]:
    with _controller().limit(limits=1):
        yield
