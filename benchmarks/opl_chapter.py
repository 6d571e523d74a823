"""Time the OPL chapter from nothing, on a synthetic cohort of GSE26549's full size (86 x 33,297).

    python -m benchmarks.opl_chapter [--jobs N]

The outcomes are the real ones if SURVSEL_TEST_DATA names their folder. Nothing is kept.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.chapters import jobs_argument, time_chapter
from survsel.papers.opl import studies
from survsel.papers.opl.claims import judge
from survsel.papers.opl.results import Results
from survsel.papers.reproduce import reproduce
from tests.mock_geo import mock_cohorts


def run(jobs: int) -> str:
    reproduce(studies(), n_jobs=jobs)
    results = Results(check=False)
    judge(results)
    cohort = results.source.cohort
    return f"Synthetic cohort of {len(cohort.y)} x {len(cohort.genes):,}, {results.replicates} replicates"


def main(jobs: int = 2) -> None:
    test_data = os.environ.get("SURVSEL_TEST_DATA")
    with TemporaryDirectory() as folder:
        os.environ["SURVSEL_COHORTS"] = folder
        mock_cohorts(folder, Path(test_data) if test_data else None, ["opl"])
        time_chapter(run, jobs, "600 s, and 2 GB a worker")


if __name__ == "__main__":
    main(jobs_argument(__doc__))
