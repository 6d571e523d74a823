"""Check that today's code still gives a study's stored results."""

from collections import Counter

import numpy as np
import pandas as pd

from survsel.errors import RefusalError
from survsel.validation.store.study import Study, Tables
from survsel.wording import some

REPEATED = 3  # differences that condemn a method; fewer may be near-ties that another CPU flipped
FURTHER_CHECKS = 6  # replicates added once anything has differed
TOLERANCE = 1e-3  # of a column's largest value: a fit converges only so far


class StaleResultsError(RefusalError):
    """The stored results are not what the code computes."""


def spot_check(study: Study, stored: Tables, advice: str) -> None:
    """Recompute a few replicates. If a method differs repeatedly, raise `StaleResultsError` with `advice`."""
    order = np.random.default_rng(0).permutation(study.replicates)[: study.spot_checks + FURTHER_CHECKS]
    differences: Counter[str] = Counter()
    for checked, replicate in enumerate(order.tolist(), start=1):
        fresh = study.run([replicate])
        if set(fresh) != set(stored) or any(set(fresh[name]) - set(stored[name]) for name in fresh):
            raise _stale(study, "its tables or columns have changed", advice)
        differences.update(_methods_that_differ(study, stored, fresh, replicate))
        stale = [method for method, times in differences.items() if times >= min(REPEATED, study.replicates)]
        if stale:
            reason = f"{some(sorted(stale))} differed repeatedly in {checked} recomputed replicates"
            raise _stale(study, reason, advice)
        if checked >= study.spot_checks and not differences:
            return


def _methods_that_differ(study: Study, stored: Tables, fresh: Tables, replicate: int) -> set[str]:
    methods = set()
    for name in fresh.keys() - study.summed.keys() - set(study.unchecked):
        new = fresh[name].drop(columns=list(study.unchecked), errors="ignore")
        old = stored[name].loc[stored[name]["replicate"] == replicate, new.columns]
        for method in {*new["method"], *old["method"]}:
            if not _same(old[old["method"] == method], new[new["method"] == method]):
                methods.add(method)
    return methods


def _same(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    return len(old) == len(new) and all(_same_column(old[name], new[name]) for name in new)


def _same_column(old: pd.Series, new: pd.Series) -> bool:
    if not np.array_equal(old.isna(), new.isna()):
        return False
    old, new = old.dropna(), new.dropna()
    if not old.dtype.kind == new.dtype.kind == "f":
        return old.tolist() == new.tolist()
    largest = np.abs(old[np.isfinite(old)].to_numpy()).max(initial=0)
    return np.allclose(old, new, rtol=0, atol=TOLERANCE * largest)


def _stale(study: Study, reason: str, advice: str) -> StaleResultsError:
    return StaleResultsError(
        f"The stored results of {study.name!r} are not what the code now gives: {reason}. {advice}"
    )
