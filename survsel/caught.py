"""Catch the warnings of one thread.

`warnings.catch_warnings` swaps filters that all threads share, so two threads that use it take each other's
warnings and can leave the filters changed for good. Here the first thread to come in swaps them, the last
to leave puts them back, and the filter that is added applies only in the threads that asked for it.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

_caught: ContextVar[list[Warning] | None] = ContextVar("caught", default=None)
_lock, _swap = threading.Lock(), ExitStack()
_open_blocks = 0


class _MatchesWhileCatching(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _caught.get() is not None


class _AnyWarningOfThisThread(Warning, metaclass=_MatchesWhileCatching):
    """As a filter's category, this matches every warning of a thread that is catching, and no other."""


@contextmanager
def caught_warnings() -> Iterator[list[Warning]]:
    """Collect the warnings that this thread raises in the block, and do not show them."""
    global _open_blocks
    caught: list[Warning] = []
    with _lock:
        if not _open_blocks:
            _swap.enter_context(warnings.catch_warnings())
            _divert_warnings()
        warnings.simplefilter("always", _AnyWarningOfThisThread)
        _open_blocks += 1
    token = _caught.set(caught)
    try:
        yield caught
    finally:
        _caught.reset(token)
        with _lock:
            _open_blocks -= 1
            if not _open_blocks:
                _swap.close()


def _divert_warnings() -> None:
    show = warnings.showwarning

    def keep_or_show(message: Any, *details: Any, **more: Any) -> None:
        caught = _caught.get()
        if caught is None:
            show(message, *details, **more)
        else:
            caught.append(message)

    warnings.showwarning = keep_or_show
