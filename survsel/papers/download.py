"""Getting the papers' cohorts from GEO into cohort folders."""

import csv
import gzip
import logging
import re
import zlib
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pooch
from filelock import FileLock
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.output import write_together
from survsel.papers.assembly import BREAST_KEYS, Assembled, Checks, assemble_breast, assemble_opl
from survsel.papers.cohorts import PAPER_NAMES, SYNTHETIC, cohorts_folder
from survsel.tables.clinical import series_field
from survsel.wording import some

GEO_URL = "https://ftp.ncbi.nlm.nih.gov/geo/series"
SERIES = {"opl": ["GSE26549"], "breast": list(BREAST_KEYS)}
ASSEMBLE = {"opl": assemble_opl, "breast": assemble_breast}


def download_cohorts(
    folder: str | PathLike[str] | None = None,
    *,
    cohorts: Iterable[str] = (),
    files: Iterable[str | PathLike[str]] = (),
    base_url: str = GEO_URL,
    retries: int = 3,
    check_counts: bool = True,
    say: Callable[[str], object] = print,
) -> list[Path]:
    """Download the GEO series and write the cohort folders ``opl/`` and ``breast/``.

    Parameters
    ----------
    folder : path, optional
        By default ``$SURVSEL_COHORTS``, or ``data/cohorts``. Downloads are kept, and reused, in its ``geo/``.
    cohorts : list of {"opl", "breast"}
        By default those that `files` belong to, or both if there are no `files`.
    files : list of paths
        Series matrices downloaded by hand, under any name.
    base_url : str
        The address of GEO's ``series`` folder, or of a mirror.
    retries : int
        How often to repeat a failed download.
    check_counts : bool
        Refuse files whose numbers of samples and events are not the known ones.
    say : callable
        Given each line of the account of who was left out, and what was written.

    Returns
    -------
    The folders written. If a cohort fails, the other is still written before the ``ValueError``.
    """
    root = cohorts_folder() if folder is None else Path(folder)
    by_hand = {_accession(Path(file)): Path(file) for file in files}
    wanted = list(cohorts) or [name for name in SERIES if not by_hand or by_hand.keys() & SERIES[name]]
    if unknown := set(wanted) - set(SERIES):
        raise RefusalError(f"There is no cohort {some(unknown)}. Choose from {some(SERIES)}.")
    written, failures = [], []
    for name in wanted:
        try:
            _refuse_foreign(root / name)
            (root / "geo").mkdir(parents=True, exist_ok=True)
            with FileLock(root / "geo" / f"{name}.lock"):
                absent = [series for series in SERIES[name] if series not in by_hand]
                paths = by_hand | _download(absent, root / "geo", base_url, retries)
                paths = {series: paths[series] for series in SERIES[name]}
                checks = Checks(Notes(), check_counts)
                cohort = ASSEMBLE[name](paths, checks)
                source = _source(name, cohort, paths, checks.notes)
                _write(root / name, cohort, source)
        except (ValueError, OSError) as error:
            failures.append(f"{root / name} was not written. {error}")
            continue
        for line in [*checks.notes.lines, f"Wrote {root / name}: {source.splitlines()[0]}"]:
            say(line)
        written.append(root / name)
    if failures:
        raise RefusalError("\n".join(failures))
    return written


def series_url(series: str, base_url: str = GEO_URL) -> str:
    """Where GEO keeps a series' matrix."""
    return f"{base_url.rstrip('/')}/{series[:-3]}nnn/{series}/matrix/{series}_series_matrix.txt.gz"


def _accession(file: Path) -> str:
    series = series_field(file, "geo_accession")
    known = [name for names in SERIES.values() for name in names]
    if series not in known:
        raise RefusalError(f"{file} is {series or 'not a series matrix'}. The papers use {some(known)}.")
    _check_whole(file)
    return series


def _check_whole(file: Path) -> None:
    content = file.read_bytes()
    try:
        content = gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
    except (OSError, EOFError, zlib.error):
        content = b""
    if b"!series_matrix_table_end" not in content:
        raise RefusalError(f"{file.name} is cut short, or is not a series matrix. Download it again.")


class _Bar:
    """A Rich progress bar with the four members that pooch asks for."""

    def __init__(self, progress: Progress, name: str) -> None:
        self.progress, self.task, self.total = progress, progress.add_task(name, total=None), 0

    def update(self, size: int) -> None:
        self.progress.update(self.task, advance=size, total=self.total or None)

    def reset(self) -> None:
        self.progress.reset(self.task)

    def close(self) -> None:
        self.progress.remove_task(self.task)


def _download(wanted: list[str], cache: Path, base_url: str, retries: int) -> dict[str, Path]:
    """pooch writes to a temporary file, and moves it into place only after `transfer` has checked it."""
    urls = {series: series_url(series, base_url) for series in wanted}
    paths = {series: cache / url.rsplit("/", 1)[1] for series, url in urls.items()}
    pooch.get_logger().setLevel(logging.WARNING)

    def transfer(url: str, file: str, store: Any) -> None:
        columns = (*Progress.get_default_columns(), DownloadColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            pooch.HTTPDownloader(progressbar=_Bar(progress, url.rsplit("/", 1)[1]), timeout=30)(
                url, file, store
            )
        _check_whole(Path(file))

    for series, path in paths.items():
        store = pooch.Pooch(cache, "", {path.name: None}, {path.name: urls[series]}, retry_if_failed=retries)
        try:
            store.fetch(path.name, downloader=transfer)
        except (OSError, ValueError) as error:
            steps = "".join(f"\n  {urls[name]}" for name in wanted if not paths[name].exists())
            raise RefusalError(
                f"Could not download {series}: {_cause(error)}. Try again when online, name a mirror with "
                f"--base-url (base_url=), or download these by hand into {cache} and run this again:{steps}"
            ) from error
        if (found := _accession(path)) != series:
            raise RefusalError(f"{path} holds {found}, not {series}. Delete it to download it again.")
    return paths


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code} {response.reason}"
    if getattr(error, "request", None) is not None:
        return "the server could not be reached"
    if isinstance(error, OSError):
        return error.strerror or "the transfer was interrupted"
    return "what arrived is not a whole series matrix"


def _refuse_foreign(target: Path) -> None:
    source = target / "source.txt"
    ours = source.is_file() and source.read_bytes().startswith(f"{PAPER_NAMES[target.name]} (".encode())
    if target.exists() and any(target.iterdir()) and not ours:
        raise RefusalError("It holds another cohort. Move it away, or choose another folder.")


def _source(name: str, cohort: Assembled, paths: dict[str, Path], notes: Notes) -> str:
    """The description that chapters quote, then the files' checksums, then who was left out."""
    titles = {series: series_field(path, "title") for series, path in paths.items()}
    made_up = [series for series, title in titles.items() if re.search(SYNTHETIC, title)]
    caveat = f" The expression of {some(made_up)} is synthetic, not GEO's." if made_up else ""
    files = [
        f"{series} sha256:{pooch.file_hash(str(path))} {titles[series]}" for series, path in paths.items()
    ]
    return "\n".join([f"{PAPER_NAMES[name]} {cohort.summary}{caveat}", "", *files, "", *notes.lines]) + "\n"


def _write(target: Path, cohort: Assembled, source: str) -> None:
    """Write the folder beside its place and rename it, so that it is there whole or not at all."""
    with TemporaryDirectory(dir=target.parent, prefix=".writing-") as scratch:
        new = Path(scratch)
        with gzip.open(
            new / "expression.csv.gz", "wt", compresslevel=1, encoding="utf-8", newline=""
        ) as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["sample", *cohort.expression.columns])
            for sample, row in zip(cohort.expression.index, cohort.expression.to_numpy(), strict=True):
                writer.writerow([sample, *row.tolist()])
        cohort.clinical.to_csv(new / "clinical.csv", index_label="sample")
        (new / "source.txt").write_text(source, encoding="utf-8")
        write_together(target, {path.name: path.read_bytes() for path in new.iterdir()})
