import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from survsel.caught import caught_warnings


def test_threads_that_overlap_keep_their_own_warnings_and_leave_the_filters_alone():
    before = list(warnings.filters), warnings.showwarning
    came_in, may_leave = ({name: Event() for name in "ab"} for _ in range(2))

    def catch(name):
        with caught_warnings() as caught:
            came_in[name].set()
            may_leave[name].wait(30)
            warnings.warn(name, stacklevel=1)
        return list(map(str, caught))

    with ThreadPoolExecutor(2) as pool:
        running = {}
        for name in "ab":
            running[name] = pool.submit(catch, name)
            came_in[name].wait(30)
        with pytest.raises(UserWarning):  # this thread keeps the tests' own filter
            warnings.warn("neither", stacklevel=1)
        for name in "ab":  # the first in is the first out, which `catch_warnings` cannot undo
            may_leave[name].set()
            assert running[name].result() == [name]
    assert (warnings.filters, warnings.showwarning) == before


def test_an_inner_block_keeps_its_warnings_and_repeats_are_caught_again():
    def warn():
        warnings.warn("again", stacklevel=1)

    with caught_warnings() as outer:
        warn()
        with caught_warnings() as inner:
            warn()
        warn()
    assert (len(outer), len(inner)) == (2, 1)
