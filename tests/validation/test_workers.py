import subprocess
import sys
import time

import psutil
import pytest

from survsel.errors import WorkerError
from survsel.validation.workers import run_tasks


def test_a_killed_worker_gives_one_plain_message():
    with pytest.raises(WorkerError, match=r"^A worker was killed.*n_jobs=1\)\.$"):
        list(run_tasks(lambda *_: psutil.Process().kill(), None, [0, 1], n_jobs=2))


def test_workers_end_when_their_parent_is_killed():
    code = """import os, time
from survsel.validation.workers import run_tasks
list(run_tasks(lambda *_: (print(os.getpid(), flush=True), time.sleep(90)), None, [0, 1], 2))"""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **streams) as parent:
        assert len({int(parent.stdout.readline()) for _ in range(2)} - {parent.pid}) == 2
        parent.kill()
        started = time.monotonic()
        parent.stdout.read()  # ends when the last process that could write to it has gone
    assert time.monotonic() - started < 45
