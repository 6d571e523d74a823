"""Keep each study's tables on disk, and compute those that are missing.

Under ``data/results`` (or ``$SURVSEL_RESULTS``)::

    <name>.parquet, <name>.<table>.parquet      a default study's tables, committed
    local/<name>-<key>/                         ignored by git: any other study's tables, and the lock
    local/<name>-<key>/chunks/<code>/           an unfinished run
"""

import os
import pickle
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd
from filelock import FileLock
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from survsel.errors import RefusalError
from survsel.papers.sources import data_folder
from survsel.papers.spot_check import spot_check
from survsel.papers.study import Study, Tables

__all__ = ["Study", "Tables", "discard_chunks", "load", "recompute", "replicates_from", "stored"]

CHUNKS = 200  # fixed, so that sums do not depend on the number of workers
MANY_VALUES = 4096  # a column with more is measurements, not settings, and is kept in single precision


def load(study: Study, *, check: bool = True, n_jobs: int = -1) -> Tables:
    """The study's tables by name: the stored ones, after a spot check, or else computed and stored now.

    ``check=False`` is for a page that quotes results which another page of the same render checks.
    """
    tables = stored(study)
    if tables is None:
        with _lock(study):
            tables = stored(study)  # another render may have finished while this one waited
            if tables is None:
                vacant = not (_root() / f"{study.name}.parquet").exists()
                tables = _compute(study, _root() if study.default and vacant else _local(study), n_jobs)
                shutil.rmtree(_local(study) / "chunks")
                return tables
    if check:
        spot_check(study, tables)
    return tables


def stored(study: Study) -> Tables | None:
    """The finished tables for this study's data and settings, unchecked, if there are any."""
    homes = [_root(), _local(study)] if study.default else [_local(study), _root()]
    return _read(study, homes[0]) or _read(study, homes[1])


def recompute(study: Study, *, n_jobs: int = -1) -> Tables:
    """Replace the study's tables once the new ones are whole. Until `discard_chunks`, a rerun resumes."""
    with _lock(study):
        return _compute(study, _root() if study.default else _local(study), n_jobs)


def discard_chunks(study: Study) -> None:
    """Make the study's next run start from nothing."""
    with _lock(study):
        shutil.rmtree(_local(study) / "chunks", ignore_errors=True)


def replicates_from(variable: str, default: int) -> int:
    """The number of replicates, which this environment variable can change for a trial."""
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal() or int(text) < 2:
        raise RefusalError(f"{variable} must be a whole number of at least 2, not {text!r}.")
    return int(text)


def _root() -> Path:
    return Path(os.environ.get("SURVSEL_RESULTS") or data_folder() / "results")


def _local(study: Study) -> Path:
    return _root() / "local" / f"{study.name}-{study.key}"


def _lock(study: Study) -> FileLock:
    _local(study).mkdir(parents=True, exist_ok=True)
    return FileLock(_local(study) / "lock")


def _compute(study: Study, home: Path, n_jobs: int) -> Tables:
    folder = _local(study) / "chunks" / study.code
    folder.mkdir(parents=True, exist_ok=True)
    everything, size = range(study.replicates), max(1, study.replicates // CHUNKS)
    files = {everything[start : start + size]: folder / f"{start}.pickle" for start in everything[::size]}
    missing = [chunk for chunk, file in files.items() if not file.exists()]
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        speed_estimate_period=600,
        disable=not sys.stderr.isatty(),
    ) as progress:
        done = study.replicates - sum(map(len, missing))
        bar = progress.add_task(study.name, total=study.replicates, completed=done)
        for chunk, tables in _run_chunks(study, missing, n_jobs):
            _write_together({files[chunk]: pickle.dumps(tables)})
            progress.advance(bar, len(chunk))
    tables = study.combine([pickle.loads(file.read_bytes()) for file in files.values()])
    stamp = {"key": study.key, "code": study.code, "tables": list(tables)}
    paths = _paths(study, home, list(tables))
    _write_together({paths[name]: _to_parquet(table, stamp) for name, table in tables.items()})
    return {name: _from_parquet(path)[0] for name, path in paths.items()}


def _run_chunks(study: Study, chunks: list[range], n_jobs: int) -> Iterator[tuple[range, Tables]]:
    # Local workers map large arrays from one file. On a Dask cluster the study is sent once, as a task:
    # unlike scattered data, the scheduler can restore that when the worker that held it dies.
    client = getattr(get_active_backend()[0], "client", None)
    shared = study if client is None else client.submit(pickle.loads, pickle.dumps(study), pure=False)
    parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    return parallel(delayed(_run_chunk)(shared, chunk) for chunk in chunks)


def _run_chunk(study: Study, chunk: range) -> tuple[range, Tables]:
    return chunk, study.run(chunk)


def _paths(study: Study, home: Path, names: list[str]) -> dict[str, Path]:
    return {name: home / f"{study.name}{'' if name == names[0] else '.' + name}.parquet" for name in names}


def _read(study: Study, home: Path) -> Tables | None:
    """The tables in ``home``, if all are there, and come from one run on the study's data and settings."""
    try:
        main, stamp = _from_parquet(home / f"{study.name}.parquet")
        if stamp.get("key") != study.key:
            return None
        (first, _), *others = _paths(study, home, stamp["tables"]).items()
        found = {first: (main, stamp)} | {name: _from_parquet(path) for name, path in others}
    except FileNotFoundError:
        return None
    whole = all(own_stamp == stamp for _, own_stamp in found.values())
    return {name: table for name, (table, _) in found.items()} if whole else None


def _to_parquet(table: pd.DataFrame, stamp: dict) -> bytes:
    # Parquet stores a column of few values as small codes, so those stay exact at no cost.
    measured = [name for name in table.select_dtypes(float) if table[name].nunique() > MANY_VALUES]
    table = table.astype(dict.fromkeys(measured, "float32"))
    table.attrs = stamp
    return table.to_parquet(
        index=False,
        compression="zstd",
        compression_level=15,
        use_dictionary=[name for name in table if name not in measured],
        use_byte_stream_split=measured,
    )


def _from_parquet(path: Path) -> tuple[pd.DataFrame, dict]:
    try:
        table = pd.read_parquet(path)
    except ValueError as error:
        raise RefusalError(
            f"{path} is damaged. Restore it, or recompute it with `make reproduce`."
        ) from error
    stamp, table.attrs = table.attrs, {}
    return table.astype(dict.fromkeys(table.select_dtypes("float32"), float)), stamp


def _write_together(contents: Mapping[Path, bytes]) -> None:
    """Replace no file until all are safely on disk."""
    drafts = {path: path.with_name(f"{path.name}.{os.getpid()}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            with draft.open("wb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
