"""Write the book out to a folder, and render it."""

import shutil
from pathlib import Path

import survsel as ss
from survsel.papers.sources import source_files
from survsel.report.quarto import how_to_render, render


def write_book(folder: str | Path, *, overwrite: bool = False) -> None:
    """Copy the book's sources and stored results to ``folder``.

    If a file there differs from the book's, nothing is written unless ``overwrite`` is set.
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise ss.RefusalError(f"{folder} is a file. Name a folder for the book.")
    copies = {folder / name: path for name, path in source_files().items()}
    needed = [to for to, path in copies.items() if not to.exists() or to.read_bytes() != path.read_bytes()]
    edited = [str(to.relative_to(folder)) for to in needed if to.exists()]
    if edited and not overwrite:
        raise ss.RefusalError(
            f"{folder} already holds other versions of {', '.join(sorted(edited))}. Choose another folder, "
            f'replace them with --overwrite, or render them as they are: quarto render "{folder}"'
        )
    for to in needed:
        to.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(copies[to], to)  # without permissions: the installation may be read-only


def make_book(folder: str | Path, *, overwrite: bool = False) -> str:
    """Write the book to ``folder`` and render it. Returns a line that says where it is, or what is left."""
    write_book(folder, overwrite=overwrite)
    if not render(folder):
        return how_to_render(folder)
    return f"The book is at {Path(folder, '_book', 'index.html')} and {Path(folder, '_book', 'survsel.pdf')}."
