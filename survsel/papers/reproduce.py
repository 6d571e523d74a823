"""Recompute the stored results from nothing. Run it again after an interruption, and it resumes."""

import argparse
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module

from joblib import parallel_config

from survsel.papers.store import Study, recompute, recomputing

PAPERS = ("simulation", "opl", "breast", "comparison")


def find_studies(papers: Sequence[str] = PAPERS) -> list[Study]:
    """The studies behind these chapters, on the cohorts that are present."""
    return [study for paper in papers for study in import_module(f"survsel.papers.{paper}").studies()]


def reproduce(studies: Sequence[Study], *, scheduler: str | None = None, n_jobs: int = -1) -> None:
    """Recompute the studies, on this machine or on the Dask cluster at the address ``scheduler``."""
    with _cluster(scheduler) if scheduler else nullcontext(), recomputing():
        for study in studies:
            start = time.perf_counter()
            recompute(study, n_jobs=n_jobs)
            print(
                f"{study.name}: {study.replicates:,} replicates, {time.perf_counter() - start:,.0f} s",
                flush=True,
            )


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise SystemExit('A scheduler needs Dask: pip install "dask[distributed]"') from None
    with Client(address), parallel_config(backend="dask"):
        yield


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m survsel.papers.reproduce", description=__doc__)
    parser.add_argument("papers", nargs="*", help=f"any of {', '.join(PAPERS)} (default: all)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler, such as tcp://HOST:8786")
    parser.add_argument("--jobs", type=int, default=-1, metavar="N", help="workers (default: one per core)")
    options = parser.parse_args(arguments)
    if unknown := [paper for paper in options.papers if paper not in PAPERS]:
        parser.error(f"unknown paper {unknown[0]!r}: choose from {', '.join(PAPERS)}")
    reproduce(find_studies(options.papers or PAPERS), scheduler=options.scheduler, n_jobs=options.jobs)


if __name__ == "__main__":
    main()
