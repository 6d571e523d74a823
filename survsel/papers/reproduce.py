"""Recompute the stored results from nothing. Run it again after an interruption, and it resumes."""

import argparse
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from joblib import parallel_config

from survsel.papers.chapters import chapters_with_analysis, run_analysis
from survsel.papers.store import recomputing


def reproduce(names: Sequence[str], *, scheduler: str | None = None) -> None:
    """Recompute these chapters' results, on this machine or on the Dask cluster at ``scheduler``."""
    with _cluster(scheduler) if scheduler else nullcontext(), recomputing():
        for name in names:
            start = time.perf_counter()
            run_analysis(name)
            print(f"{name}: {time.perf_counter() - start:,.0f} s", flush=True)


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise SystemExit('A scheduler needs Dask: pip install "dask[distributed]"') from None
    with Client(address), parallel_config(backend="dask"):
        yield


def main(arguments: Sequence[str] | None = None) -> None:
    papers = list(chapters_with_analysis())
    parser = argparse.ArgumentParser(prog="python -m survsel.papers.reproduce", description=__doc__)
    parser.add_argument("papers", nargs="*", help=f"any of {', '.join(papers)} (default: all)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler, such as tcp://HOST:8786")
    parser.add_argument("--jobs", type=int, metavar="N", help="the most workers (default: one per core)")
    options = parser.parse_args(arguments)
    if unknown := [paper for paper in options.papers if paper not in papers]:
        parser.error(f"unknown paper {unknown[0]!r}: choose from {', '.join(papers)}")
    if options.jobs is not None and options.jobs > 0:
        os.environ["LOKY_MAX_CPU_COUNT"] = str(options.jobs)  # joblib's limit, which every chapter then obeys
    reproduce(options.papers or papers, scheduler=options.scheduler)


if __name__ == "__main__":
    main()
