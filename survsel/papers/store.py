"""The book's stored results, in ``data/results`` or ``$SURVSEL_RESULTS``. See docs/stored-results.md."""

import os
from pathlib import Path

from survsel.errors import RefusalError
from survsel.papers.sources import data_folder
from survsel.validation.store.folder import Store, recomputing, unchecked
from survsel.validation.store.study import Study, Tables

__all__ = [
    "Study",
    "Tables",
    "load",
    "recompute",
    "recomputing",
    "replicates_from",
    "results_folder",
    "stored",
    "unchecked",
]


def results_folder() -> Path:
    """The folder of the book's stored results."""
    return Path(os.environ.get("SURVSEL_RESULTS") or data_folder() / "results")


def load(study: Study, *, check: bool = True, n_jobs: int = -1) -> Tables:
    """The study's tables by name: the stored ones, after a spot check, or else computed and stored now.

    ``check=False`` is for a page that quotes results which another page of the same render checks.
    """
    return _store().load(study, check=check, n_jobs=n_jobs)


def stored(study: Study) -> Tables | None:
    """The finished tables for this study's data and settings, unchecked, if there are any."""
    return _store().stored(study)


def recompute(study: Study, *, n_jobs: int = -1) -> Tables:
    """Replace the study's tables once the new ones are whole. A default study replaces the committed ones."""
    return _store().recompute(study, n_jobs=n_jobs, displace=True)


def replicates_from(variable: str, default: int) -> int:
    """The number of replicates, which this environment variable can change for a trial."""
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal() or int(text) < 2:
        raise RefusalError(f"{variable} must be a whole number of at least 2, not {text!r}.")
    return int(text)


def _store() -> Store:
    advice = "Recompute them with `make reproduce` (python -m survsel.papers.reproduce)."
    return Store(results_folder(), advice)
