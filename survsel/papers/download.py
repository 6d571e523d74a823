"""Getting the papers' cohorts from GEO into cohort folders."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path

import pooch
from filelock import FileLock

import survsel as ss
from survsel.output import write_together
from survsel.papers import assembly
from survsel.papers.assembly import BREAST_KEYS, METAPATH, Assembled, Checks
from survsel.papers.cohorts import COHORT_NAMES, SYNTHETIC, cohorts_folder
from survsel.papers.transfer import Downloader, DownloadError
from survsel.tables.clinical import series_field
from survsel.wording import some

GEO_URL = "https://ftp.ncbi.nlm.nih.gov/geo/series"
METAPATH_URL = "https://raw.githubusercontent.com/cran/MetaPath/1.0/data/MAQC.rda"
SERIES = {"opl": ["GSE26549"], "breast": list(BREAST_KEYS), "maqc": ["GSE20194"]}
ASSEMBLE = {"opl": assembly.assemble_opl, "breast": assembly.assemble_breast, "maqc": assembly.assemble_maqc}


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
    """Download the GEO series and write the cohort folders ``opl/`` and ``breast/``, or ``maqc/``.

    Parameters
    ----------
    folder : path, optional
        By default ``$SURVSEL_COHORTS``, or ``data/cohorts``. Downloads are kept, and reused, in its ``geo/``.
    cohorts : list of {"opl", "breast", "maqc"}
        By default the first two, or those of them that `files` belong to. MAQC-II is a part of "breast".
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
    The folders written. If a cohort fails, the others are still written before the ``ValueError``.
    """
    root = cohorts_folder() if folder is None else Path(folder)
    by_hand = {_accession(Path(file)): Path(file) for file in files}
    wanted = list(cohorts) or [
        name for name in ("opl", "breast") if not by_hand or by_hand.keys() & SERIES[name]
    ]
    if unknown := set(wanted) - set(SERIES):
        raise ss.RefusalError(f"There is no cohort {some(unknown)}. Choose from {some(SERIES)}.")
    written, failures, downloader = [], [], Downloader(root / "geo", retries)
    for name in wanted:
        try:
            _refuse_foreign(root / name)
            (root / "geo").mkdir(parents=True, exist_ok=True)
            with FileLock(root / "geo" / f"{name}.lock"):
                paths = _files_of(name, by_hand, base_url, downloader)
                checks = Checks(check_counts)
                cohort = ASSEMBLE[name](paths, checks)
                source = _source(name, cohort, paths, checks.notes)
                _write(root / name, cohort, source)
        except (ValueError, OSError) as error:
            failures.append(f"{root / name} was not written. {error}")
            continue
        for line in [*checks.notes, f"Wrote {root / name}: {source.splitlines()[0]}"]:
            say(line)
        written.append(root / name)
    if failures:
        raise ss.RefusalError("\n".join(failures))
    return written


def series_url(series: str, base_url: str = GEO_URL) -> str:
    """Where GEO keeps a series' matrix."""
    return f"{base_url.rstrip('/')}/{series[:-3]}nnn/{series}/matrix/{series}_series_matrix.txt.gz"


def _accession(file: Path) -> str:
    series = series_field(file, "geo_accession")
    known = [name for names in SERIES.values() for name in names]
    if series not in known:
        raise ss.RefusalError(f"{file} is {series or 'not a series matrix'}. The papers use {some(known)}.")
    _check_whole(file)
    return series


def _check_whole(file: Path) -> None:
    content = file.read_bytes()
    try:
        content = gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content
    except OSError, EOFError, zlib.error:
        content = b""
    if b"!series_matrix_table_end" not in content:
        raise ss.RefusalError(f"{file.name} is cut short, or is not a series matrix. Download it again.")


def _files_of(
    cohort: str, by_hand: dict[str, Path], base_url: str, downloader: Downloader
) -> dict[str, Path]:
    """The files that a cohort is made from, downloading those that are not there yet."""
    urls = {series: series_url(series, base_url) for series in SERIES[cohort] if series not in by_hand}
    if cohort == "maqc":
        urls[METAPATH] = METAPATH_URL
    paths = {series: by_hand[series] for series in SERIES[cohort] if series in by_hand}
    for name, url in urls.items():
        try:
            paths[name] = downloader.fetch(url, assembly.read_metapath if name == METAPATH else _check_whole)
        except DownloadError as error:
            absent = "".join(f"\n  {url}" for url in urls.values() if not downloader.path(url).exists())
            raise ss.RefusalError(
                f"Could not download {name}: {error}. Try again later, name a mirror of GEO with --base-url "
                f"(base_url=), or download these by hand into {downloader.folder} and run this again:{absent}"
            ) from error
        if name != METAPATH and (found := _accession(paths[name])) != name:
            raise ss.RefusalError(f"{paths[name]} holds {found}, not {name}. Delete it to download it again.")
    return dict(sorted(paths.items()))


def _refuse_foreign(target: Path) -> None:
    source = target / "source.txt"
    ours = source.is_file() and source.read_bytes().startswith(f"{COHORT_NAMES[target.name]} (".encode())
    if target.exists() and any(target.iterdir()) and not ours:
        raise ss.RefusalError("It holds another cohort. Move it away, or choose another folder.")


def _source(name: str, cohort: Assembled, paths: dict[str, Path], notes: list[str]) -> str:
    """The description that chapters quote, then the files' checksums, then who was left out."""
    titles = {series: series_field(path, "title") for series, path in paths.items() if series != METAPATH}
    made_up = [series for series, title in titles.items() if re.search(SYNTHETIC, title)]
    caveat = f" The expression of {some(made_up)} is synthetic, not GEO's." if made_up else ""
    files = [
        f"{file} sha256:{pooch.file_hash(str(path))} {titles.get(file, path.name)}"
        for file, path in paths.items()
    ]
    return "\n".join([f"{COHORT_NAMES[name]} {cohort.summary}{caveat}", "", *files, "", *notes]) + "\n"


def _write(target: Path, cohort: Assembled, source: str) -> None:
    """Write the folder's three files, so that they are there together or not at all."""
    expression = io.BytesIO()
    with gzip.open(expression, "wt", compresslevel=1, encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["sample", *cohort.expression.columns])
        for sample, row in zip(cohort.expression.index, cohort.expression.to_numpy(), strict=True):
            writer.writerow([sample, *row.tolist()])
    contents = {
        "expression.csv.gz": expression.getvalue(),
        "clinical.csv": cohort.clinical.to_csv(index_label="sample").encode(),
        "source.txt": source.encode(),
    }
    write_together(target, contents)
