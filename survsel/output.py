"""Writing results: whole or not at all, never over earlier ones unasked, and with text kept as text."""

import shutil
from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from survsel.errors import RefusalError
from survsel.wording import some


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which an apostrophe keeps a spreadsheet from running a name such as ``=1+1``."""
    safe = table.map(
        lambda cell: f"'{cell}" if isinstance(cell, str) and cell[:1] in tuple("=+-@\t\r") else cell
    )
    return safe.to_csv(index=False, lineterminator="\n")


def check_free(
    folder: Path, names: Collection[str], overwrite: bool, inputs: Iterable[Path | None] = ()
) -> None:
    """Refuse a folder that holds any of `names` or cannot be written to. Call it before long work, too."""
    replaced = {(folder / name).resolve() for name in names}
    if own := [path for path in inputs if path and path.resolve() in replaced]:
        raise RefusalError(f"The results would replace the input {some(own)}. Choose another place with -o.")
    home = _nearest(folder)
    if not home.is_dir():
        raise RefusalError(f"{home} is a file, so it cannot hold results. Choose another place with -o.")
    if not overwrite and (taken := [name for name in names if (folder / name).exists()]):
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
    """Write one file in a single step."""
    path = Path(path).resolve() if Path(path).is_symlink() else Path(path)
    if path.exists() and not path.is_file():
        raise RefusalError(f"{path} is a folder or a device. Name a file.")
    check_free(path.parent, [path.name], overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".survsel-", dir=path.parent) as stage:
        Path(stage, path.name).write_bytes(text.encode())
        Path(stage, path.name).replace(path)


def publish(source: Path, folder: Path, names: list[str], overwrite: bool) -> None:
    """Replace all of `names` in `folder` by those that `source` has. Other files there are kept."""
    check_free(folder, names, overwrite)
    with TemporaryDirectory(prefix=".survsel-", dir=_nearest(folder)) as stage:
        new, old = Path(stage, "new"), Path(stage, "old")
        new.mkdir()  # with the user's permissions, not those of a temporary folder
        for path in filter(Path.exists, map(source.joinpath, names)):
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, new / path.name)
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)
            return
        old.mkdir()
        moves = [(folder / name, old / name) for name in names if (folder / name).exists()]
        moves += [(path, folder / path.name) for path in new.iterdir()]
        done = []
        try:
            for origin, target in moves:
                done.append((origin, target))
                origin.rename(target)
        except BaseException:  # such as Ctrl-C, or a file that Excel holds open
            for origin, target in reversed(done):
                if not origin.exists():
                    target.rename(origin)
            raise


def _nearest(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())
