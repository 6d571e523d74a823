"""Time the OPL chapter from nothing, on a synthetic cohort of GSE26549's full size (86 x 33,297).

    python -m benchmarks.opl_chapter [--jobs N]

The outcomes are the real ones if SURVSEL_TEST_DATA names their folder. Nothing is kept.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.chapters import jobs_argument, time_chapter
from tests.mock_geo import mock_cohorts
from tests.papers.chapters import execute


def run() -> str:
    chapter = execute("opl")
    n, p = chapter.genes.shape
    return f"Synthetic cohort of {n} x {p:,}, {chapter.replicates} replicates"


def main(jobs: int = 2) -> None:
    test_data = os.environ.get("SURVSEL_TEST_DATA")
    with TemporaryDirectory() as folder:
        os.environ["SURVSEL_COHORTS"] = folder
        mock_cohorts(folder, Path(test_data) if test_data else None, ["opl"])
        time_chapter(run, jobs, "600 s, and 2 GB a worker")


if __name__ == "__main__":
    main(jobs_argument(__doc__))
