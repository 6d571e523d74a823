"""The strata of pooled studies: each study is a stratum, and is split further by any strata of its own."""

import numpy as np

from survsel.checks.outcome import unpack

WITHIN = " | "


def stratum_in_study(study: np.ndarray | None, strata: np.ndarray | None) -> np.ndarray | None:
    """Labels such as ``GSE4412 | grade 4``; or whichever of the two there is."""
    if study is None or strata is None:
        return strata if study is None else study
    return np.strings.add(np.strings.add(study, WITHIN), strata)


def across_studies(y: np.ndarray, study: np.ndarray) -> np.ndarray:
    """The outcome without the study in its strata, so that its baselines can serve a new study.

    Strata that are the studies themselves, or that no two studies share, are merged into one.
    """
    outcome = unpack(y)
    if outcome.stratum is None:
        return y
    pairs = list(zip(outcome.stratum.tolist(), study.tolist(), strict=True))
    own = [stratum.removeprefix(name + WITHIN) for stratum, name in pairs]
    are_shared = len(set(own)) < len(set(pairs))
    return outcome._replace(stratum=np.array(own) if are_shared else None).pack()
