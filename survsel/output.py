"""Writing results: whole or not at all, never over earlier ones unasked, and with text kept as text."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from os import PathLike
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, mkdtemp

import pandas as pd

from survsel import renames
from survsel.errors import RefusalError
from survsel.wording import some

# The checksums of the files that `publish` wrote in a folder. They tell those from the user's own.
CHECKSUMS = ".survsel-checksums"


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which an apostrophe keeps a spreadsheet from running a name such as ``=1+1``."""

    def as_text(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r"))
        return f"'{cell}" if is_formula else cell

    return table.map(as_text).rename(columns=as_text).to_csv(index=False, lineterminator="\n")


def check_free(
    folder: Path, names: Collection[str], overwrite: bool, inputs: Iterable[Path | None] = ()
) -> None:
    """Refuse a folder that holds any of `names` or cannot be written to. Call it before long work, too.

    A name may be a pattern, such as ``signature-*.json``.
    """
    taken = _present(folder, names)
    replaced = {(folder / name).resolve() for name in taken}
    if own := [path for path in inputs if path and path.resolve() in replaced]:
        raise RefusalError(f"The results would replace the input {some(own)}. Choose another place with -o.")
    home = _nearest(folder)
    if not home.is_dir():
        raise RefusalError(f"{home} is a file, so it cannot hold results. Choose another place with -o.")
    if taken and not overwrite:
        raise RefusalError(
            f"{folder} already holds {some(taken)}. Choose another place with -o, or replace the earlier "
            "results with --overwrite (overwrite=True)."
        )
    try:
        TemporaryDirectory(prefix=".survsel-", dir=home).cleanup()
    except OSError as error:
        raise RefusalError(
            f"{home} cannot be written to ({error.strerror}). Choose another place with -o."
        ) from None


def write_file(path: str | PathLike[str], text: str, overwrite: bool) -> None:
    """Write one file of text, in a single step."""
    path = Path(path).resolve() if Path(path).is_symlink() else Path(path)
    if path.exists() and not path.is_file():
        raise RefusalError(f"{path} is a folder or a device. Name a file.")
    check_free(path.parent, [path.name], overwrite)
    write_together(path.parent, {path.name: text.encode()})


def publish(folder: Path, files: Mapping[str, bytes], names: Collection[str]) -> Path | None:
    """Replace the earlier results in `folder`, which go by `names`, with `files`.

    Only files that are still as survsel wrote them are deleted. If the user has edited one, or has a file of
    their own in the way, the earlier results all move to a subfolder, which is returned. They stay together
    so that an edited report keeps its own figures.
    """
    checksums = _read_checksums(folder)
    earlier = _present(folder, [*names, *files])
    if checksums:  # then a file that only looks like a result is known to be the user's
        earlier = [name for name in earlier if name in checksums or name in files]
    edited = any(not _unchanged(folder / name, checksums.get(name)) for name in earlier)
    kept_in = None
    if edited:
        candidates = (folder / f"earlier-{number}" for number in count(1))
        kept_in = next(path for path in candidates if not os.path.lexists(path))

    checksums = {name: checksum for name, checksum in checksums.items() if name not in earlier}
    checksums |= {name: _checksum(content) for name, content in files.items()}
    record = {CHECKSUMS: json.dumps(checksums, indent=1).encode()}
    write_together(folder, {**files, **record}, remove=earlier, removed_to=kept_in)
    return kept_in


def write_together(
    folder: Path, files: Mapping[str, bytes], *, remove: Collection[str] = (), removed_to: Path | None = None
) -> None:
    """Put `files` in `folder` and take those in `remove` out of it, all or none.

    Everything is first written to a hidden folder on the same disk, and then renamed into place. The removed
    files are deleted, unless `removed_to` names a folder for them.
    """
    folder = folder.absolute()
    stage = Path(mkdtemp(prefix=".survsel-", dir=_nearest(folder)))
    new, old = stage / "new", stage / "old"
    try:
        for name, content in files.items():
            _write_to_disk(new / name, content)
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)
        elif len(files) == 1 and not remove:
            (name,) = files
            (new / name).replace(folder / name)
        else:
            replaced = [name for name in files if name not in remove and os.path.lexists(folder / name)]
            moves = [(folder / name, (removed_to or old).absolute() / name) for name in remove]
            moves += [(folder / name, old / name) for name in replaced]
            moves += [(new / name, folder / name) for name in files]
            _write_to_disk(stage / renames.LIST, json.dumps(moves, default=str).encode())
    except BaseException:
        shutil.rmtree(stage, ignore_errors=True)
        raise
    if (stage / renames.LIST).exists():
        _rename_in_another_process(stage)
    else:
        shutil.rmtree(stage)


def _rename_in_another_process(stage: Path) -> None:
    # Not subprocess.run, which kills its child on Ctrl-C. In a session of its own, the child also outlives
    # a kill of the whole process group.
    command = [sys.executable, "-I", "-S", renames.__file__, str(stage)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        failure, _ = process.communicate()
    if failure:
        raise OSError(*json.loads(failure))
    if process.returncode:
        raise OSError(f"The results could not be moved into place. Those that were not are in {stage}.")


def _write_to_disk(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _present(folder: Path, names: Iterable[str]) -> list[str]:
    """The files in `folder` that go by these names or patterns."""
    found = []
    for name in names:
        if os.path.lexists(folder / name):
            found.append(name)
        elif "*" in name:
            found += sorted(str(PurePosixPath(name).with_name(path.name)) for path in folder.glob(name))
    return list(dict.fromkeys(found))


def _read_checksums(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / CHECKSUMS).read_bytes()))
    except OSError, ValueError, TypeError:  # with no record, every file counts as the user's
        return {}


def _unchanged(path: Path, checksum: str | None) -> bool:
    return path.is_file() and not path.is_symlink() and _checksum(path.read_bytes()) == checksum


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _nearest(folder: Path) -> Path:
    """The folder, or else the nearest one above it that exists."""
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())
