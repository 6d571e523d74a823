"""Time the short run of each paper's notebook, from nothing and with a changed setting.

    python -m benchmarks.short_runs [--jobs N]

Nothing is kept.
"""

from functools import partial

from benchmarks.chapters import jobs_argument, time_chapter
from tests.papers.chapters import execute

CHANGES = {
    "simulation": {"effect": "0.3", "replicates": "20"},
    "opl": {"penalties": '{"Lasso": ss.Lasso(), "MCP": ss.Mcp()}', "replicates": "10"},
    "breast": {"penalty": "ss.Scad()", "bootstraps": "10"},
}


def run(chapter: str) -> str:
    execute(chapter, **CHANGES[chapter])
    return f"{chapter}, with {CHANGES[chapter]}"


def main(jobs: int = 2) -> None:
    for chapter in CHANGES:
        time_chapter(partial(run, chapter), jobs, "120 s")


if __name__ == "__main__":
    main(jobs_argument(__doc__))
