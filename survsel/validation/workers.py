"""Run tasks in worker processes, on this machine or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import psutil
from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.parallel import get_active_backend

from survsel.errors import WorkerError

_KILLED = "A worker was killed, most likely because memory ran out."


def run_tasks[Task, Result](
    function: Callable[[Any, Task], Result], shared: Any, tasks: Sequence[Task], n_jobs: int | None
) -> Iterator[tuple[Task, Result]]:
    """Yield each task with its ``function(shared, task)``, in the order in which they finish.

    Inside ``joblib.parallel_config(backend="dask")`` they run on the cluster, unless `n_jobs` is 1.
    """
    client = _dask_client()
    if client is None or n_jobs == 1:
        return _on_this_machine(function, shared, tasks, n_jobs)
    return _on_cluster(client, function, shared, tasks)


def affordable_workers(n_jobs: int | None, matrix_bytes: int) -> int:
    """Cap `n_jobs` by the free memory: workers share one copy of the matrix, but each copies a part."""
    client = _dask_client()
    if client is not None and n_jobs != 1:  # the memory is not ours, and more workers may yet join
        return max(2, sum(client.nthreads().values()))
    each = 2 * matrix_bytes + 400_000_000
    return max(1, min(effective_n_jobs(n_jobs), (psutil.virtual_memory().available - matrix_bytes) // each))


def _dask_client() -> Any:
    return getattr(get_active_backend()[0], "client", None)


def _on_this_machine(function: Callable, shared: Any, tasks: Sequence, n_jobs: int | None) -> Iterator:
    """joblib writes the large arrays in `shared` to one file, which all workers map into memory."""
    parallel = Parallel(
        n_jobs, return_as="generator_unordered", batch_size=1, initializer=_end_with, initargs=(os.getpid(),)
    )
    try:
        yield from parallel(delayed(_run)(function, shared, task) for task in tasks)
    except TerminatedWorkerError:
        raise WorkerError(f"{_KILLED} Try again with fewer workers: --jobs 1 (n_jobs=1).") from None


def _on_cluster(client: Any, function: Callable, shared: Any, tasks: Sequence) -> Iterator:
    """Dask is called directly, because joblib bypasses a cluster that has one worker."""
    import cloudpickle
    from distributed import KilledWorker, as_completed

    # Sent once, as a task: unlike scattered data, the scheduler can restore that when a worker dies.
    sent = client.submit(cloudpickle.loads, cloudpickle.dumps(shared), pure=False)
    futures = [client.submit(_run, function, sent, task, pure=False) for task in tasks]
    try:
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    except KilledWorker:
        raise WorkerError(f"{_KILLED} Give the cluster's workers more memory.") from None
    finally:
        client.cancel(futures)


def _run(function: Callable, shared: Any, task: Any) -> tuple[Any, Any]:
    return task, function(shared, task)


def _end_with(parent_id: int) -> None:
    """Have this worker end when its parent does. After ``kill -9`` nothing else would tell it to."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
