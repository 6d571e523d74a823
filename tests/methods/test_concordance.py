import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import survsel as ss
from survsel.methods.concordance import concordance
from tests import brute_force as bf


@given(seed=st.integers(0, 10_000), n=st.integers(1, 90), levels=st.sampled_from([1, 2, 7, 10**6]))
def test_concordance_counts_every_pair(seed, n, levels):
    rng = np.random.default_rng(seed)
    time, event, risk = rng.integers(0, 9, n), rng.random(n) < 0.6, rng.integers(0, levels, n)
    outlived = event[:, None] & ((time > time[:, None]) | ((time == time[:, None]) & ~event))
    right = (np.sign(np.subtract.outer(risk, risk))[outlived] + 1) / 2
    expected = right.mean() if len(right) else np.nan
    assert concordance(ss.surv(time, event), risk) == pytest.approx(expected, nan_ok=True)


def test_the_score_does_not_depend_on_the_unit_of_time():
    X, years = bf.synthetic(0, n=120)
    seconds = ss.surv(years["time"] * 3e7, years["event"])
    in_years, in_seconds = (ss.AdditiveHazards().fit(X, y).score(X, y) for y in (years, seconds))
    assert in_seconds == in_years > 0.7
