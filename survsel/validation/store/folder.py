"""A folder that keeps studies' tables, and computes those that are missing.

::

    <name>.parquet, <name>.<table>.parquet      a default study's tables: the ones to commit
    local/<name>-<key>/                         its tables for any other data or settings, and a lock
    local/<name>-<key>/chunks/<code>/           an unfinished run
"""

import pickle
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from filelock import FileLock
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from survsel.errors import RefusalError
from survsel.output import write_together
from survsel.validation.store.spot_check import spot_check
from survsel.validation.store.study import Study, Tables
from survsel.validation.workers import run_tasks

CHUNKS = 200  # fixed, so that sums do not depend on the number of workers
MANY_VALUES = 4096  # a column with more is measurements, not settings, and is kept in single precision

_recomputed: ContextVar[list[tuple[Store, Study]] | None] = ContextVar("recomputed", default=None)
_is_checking = ContextVar("is_checking", default=True)


@contextmanager
def recomputing() -> Iterator[None]:
    """Inside this block, every store computes afresh what it is asked for, and replaces what it held.

    The chunks are kept until the block ends well, so that a rerun does not repeat what had finished.
    """
    studies: list[tuple[Store, Study]] = []
    token = _recomputed.set(studies)
    try:
        yield
    finally:
        _recomputed.reset(token)
    for store, study in studies:
        store.discard_chunks(study)


@contextmanager
def unchecked() -> Iterator[None]:
    """Inside this block no store spot-checks. It is for a page that quotes what another page checks."""
    token = _is_checking.set(False)
    try:
        yield
    finally:
        _is_checking.reset(token)


@dataclass(frozen=True)
class Store:
    """The studies' tables under `root`. `advice` tells the user what to do about tables that are outdated."""

    root: Path
    advice: str
    progress: bool = True

    def load(self, study: Study, *, check: bool = True, n_jobs: int | None = -1) -> Tables:
        """The study's tables by name: the stored ones, after a spot check, or else computed and stored."""
        if _recomputed.get() is not None:
            return self.recompute(study, n_jobs=n_jobs)
        tables = self.stored(study)
        if tables is None:
            with self._lock(study):
                tables = self.stored(study)  # another process may have finished while this one waited
                if tables is None:
                    tables = self._save(study, self._compute(study, n_jobs), displace=False)
                    shutil.rmtree(self._local(study) / "chunks")
                    return tables
        if check and _is_checking.get():
            spot_check(study, tables, self.advice)
        return tables

    def stored(self, study: Study) -> Tables | None:
        """The finished tables for this study's data and settings, unchecked, if there are any."""
        homes = [self.root, self._local(study)] if study.default else [self._local(study), self.root]
        return _read(study, homes[0]) or _read(study, homes[1])

    def recompute(self, study: Study, *, n_jobs: int | None = -1, displace: bool = False) -> Tables:
        """Replace the study's tables once the new ones are whole. Until `discard_chunks`, a rerun resumes.

        With `displace`, a default study also replaces the tables that other data or settings left in `root`.
        """
        with self._lock(study):
            tables = self._save(study, self._compute(study, n_jobs), displace)
        recomputed = _recomputed.get()
        if recomputed is not None:
            recomputed.append((self, study))
        return tables

    def discard_chunks(self, study: Study) -> None:
        """Make the study's next run start from nothing."""
        with self._lock(study):
            shutil.rmtree(self._local(study) / "chunks", ignore_errors=True)

    def _local(self, study: Study) -> Path:
        return self.root / "local" / f"{study.name}-{study.key}"

    def _lock(self, study: Study) -> FileLock:
        self._local(study).mkdir(parents=True, exist_ok=True)
        return FileLock(self._local(study) / "lock")

    def _compute(self, study: Study, n_jobs: int | None) -> Tables:
        """Run the replicates in chunks, and keep each chunk as it finishes."""
        folder = self._local(study) / "chunks" / study.code
        folder.mkdir(parents=True, exist_ok=True)
        everything, size = range(study.replicates), max(1, study.replicates // CHUNKS)
        files = {everything[start : start + size]: f"{start}.pickle" for start in everything[::size]}
        missing = [chunk for chunk, file in files.items() if not (folder / file).exists()]
        with Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            speed_estimate_period=600,
            disable=not (self.progress and sys.stderr.isatty()),
        ) as progress:
            done = study.replicates - sum(map(len, missing))
            bar = progress.add_task(study.name, total=study.replicates, completed=done)
            for chunk, tables in run_tasks(Study.run, study, missing, n_jobs):
                write_together(folder, {files[chunk]: pickle.dumps(tables)})
                progress.advance(bar, len(chunk))
        return study.combine([pickle.loads((folder / file).read_bytes()) for file in files.values()])

    def _save(self, study: Study, tables: Tables, displace: bool) -> Tables:
        """Store the tables, and return them as a later `load` will."""
        stamp = {"key": study.key, "code": study.code, "tables": list(tables)}
        files = _file_names(study, list(tables))
        contents = {files[name]: _to_parquet(table, stamp) for name, table in tables.items()}
        with FileLock(self.root / "local" / f"{study.name}.lock"):  # runs with other settings look here too
            vacant = not any((self.root / file).exists() for file in contents)
            in_root = study.default and (displace or vacant or _read(study, self.root) is not None)
            home = self.root if in_root else self._local(study)
            write_together(home, contents)
            return {name: _from_parquet(home / file)[0] for name, file in files.items()}


def _file_names(study: Study, tables: list[str]) -> dict[str, str]:
    main, *others = tables
    return {main: f"{study.name}.parquet"} | {name: f"{study.name}.{name}.parquet" for name in others}


def _read(study: Study, home: Path) -> Tables | None:
    """The tables in `home`, if all are there, and come from one run on the study's data and settings."""
    try:
        main, stamp = _from_parquet(home / f"{study.name}.parquet")
        if stamp.get("key") != study.key:
            return None
        (first, _), *others = _file_names(study, stamp["tables"]).items()
        found = {first: (main, stamp)} | {name: _from_parquet(home / file) for name, file in others}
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
        raise RefusalError(f"{path} is damaged. Restore it, or move it away to compute it again.") from error
    stamp, table.attrs = table.attrs, {}
    return table.astype(dict.fromkeys(table.select_dtypes("float32"), float)), stamp
