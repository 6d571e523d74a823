import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import survsel as ss
from survsel.validation.plan import SCHEMES, plan_resamples

RANDOM_SCHEMES = [scheme for scheme in SCHEMES if scheme != "study"]


@given(
    st.sampled_from(RANDOM_SCHEMES),
    st.integers(10, 90),
    st.integers(2, 8),
    st.integers(0, 1000),
)
def test_resamples_divide_the_cohort_as_their_scheme_says(scheme, n, positives, seed):
    y = np.random.default_rng(seed).permutation(n) < positives
    plan = plan_resamples(y, scheme=scheme, repeats=2, random_state=seed)
    for train, test in plan.splits:
        assert sorted([*set(train), *test]) == list(range(n))
        if scheme in ("cv", "split"):
            assert abs(len(test) - n / 5) < 1
            assert abs(y[test].sum() - positives * len(test) / n) <= 1.2
        else:
            assert len(train) == (n if scheme == "bootstrap" else round(0.632 * n))
    if scheme == "cv":
        assert sorted(np.concatenate([test for _, test in plan.splits[:5]])) == list(range(n))


@pytest.mark.parametrize("scheme", RANDOM_SCHEMES)
def test_more_repeats_keep_the_earlier_ones_and_another_seed_does_not(scheme):
    def tests(**settings):
        return [list(test) for _, test in plan_resamples(np.arange(40) % 2, scheme=scheme, **settings).splits]

    assert tests(repeats=3)[:2] == tests(repeats=2)[:2] != tests(repeats=2, random_state=1)[:2]


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), max_size=12))
def test_the_default_grid_ends_before_follow_up_does(patients):
    y = ss.surv(*zip((1, True), (2, True), *patients, strict=True))
    plan = plan_resamples(y, folds=2)
    assert 0 <= plan.times[0] <= plan.horizon <= plan.times[-1] < y["time"].max()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scheme": "loo"}, "one of cv"),
        ({"folds": 1}, "folds must be"),
        ({"repeats": 0}, "at least 1"),
        ({"scheme": "split", "test_fraction": 20}, "side of the split"),
        ({"splits": [([0, 1, 2], [2, 3])]}, "Rows 2 are on both sides"),
        ({"splits": [([0, 1], [9])]}, "from 0 to 5"),
        ({"times": [1, 6]}, "at time 6"),
        ({"horizon": -1}, "at time -1"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        plan_resamples(ss.surv(np.arange(1, 7), [1, 0, 1, 0, 1, 0]), **settings)


def test_one_event_is_refused_with_the_number_needed():
    with pytest.raises(ValueError, match="at least 2 events"):
        plan_resamples(ss.surv(np.arange(6), np.arange(6) == 2))
