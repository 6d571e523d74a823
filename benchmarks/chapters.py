"""What the chapters' benchmarks share: their argument, the timed run and its report."""

import argparse
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from threading import Event, Thread

import psutil


def jobs_argument(description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=2)
    return parser.parse_args().jobs


def time_chapter(run: Callable[[], str], jobs: int, target: str) -> None:
    """Time ``run()``, which says what it computed, with no stored result to start from."""
    with TemporaryDirectory() as folder, _peak_memory() as peaks:
        os.environ["SURVSEL_RESULTS"] = folder
        os.environ["LOKY_MAX_CPU_COUNT"] = str(jobs)
        start = time.perf_counter()
        computed = run()
        seconds = time.perf_counter() - start
    own = peaks.pop(os.getpid())
    workers = ", ".join(f"{peak / 1e9:.2f} GB" for peak in peaks.values()) or "none started"
    print(computed)
    print(f"Wall time with --jobs {jobs}: {seconds:,.0f} s")
    print(f"Peak memory: main process {own / 1e9:.2f} GB; workers {workers}")
    print(f"Target with 2 jobs: {target}")


@contextmanager
def _peak_memory() -> Iterator[Counter[int]]:
    """The largest resident size of this process and each child, by id, sampled ten times a second."""
    peaks: Counter[int] = Counter()
    done, parent = Event(), psutil.Process()

    def watch() -> None:
        while not done.wait(0.1):
            for process in [parent, *parent.children()]:
                with suppress(psutil.Error):
                    if "resource_tracker" not in " ".join(process.cmdline()):
                        peaks[process.pid] = max(peaks[process.pid], process.memory_info().rss)

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()
