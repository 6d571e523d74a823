import numpy as np
import pytest

from survsel.checks.separation import separates


def by_definition(x, time, event, strictly):
    if time is None:
        pairs = np.outer(event, ~event)
    else:
        tied = (time == time[:, None]) & (~event | (not strictly))
        pairs = event[:, None] & ((time > time[:, None]) | tied)
    gaps = np.subtract.outer(x, x)[pairs]
    if strictly:
        return len(gaps) > 0 and ((gaps > 0).all() or (gaps < 0).all())
    return gaps.any() and ((gaps >= 0).all() or (gaps <= 0).all())


@pytest.mark.parametrize("strictly", [False, True])
@pytest.mark.parametrize("binary", [False, True])
def test_separation_follows_its_definition(binary, strictly):
    rng, found = np.random.default_rng(0), 0
    for n in [3, 4, 5, 6, 40] * 20:
        time, event = rng.integers(0, 5, n) * 1.0, rng.random(n) < 0.5
        X = np.c_[rng.integers(0, 3, (n, 12)), time, event, 0.5 * event - time, np.ones(n)]
        time = None if binary else time
        expected = [by_definition(x, time, event, strictly) for x in X.T]
        assert separates(X, time, event, strictly=strictly).tolist() == expected
        found += sum(expected)
    assert found > 100
