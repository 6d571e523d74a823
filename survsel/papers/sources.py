"""Where the book's sources are. The wheel's build runs this file, so it imports nothing from survsel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_SOURCES = (
    "_quarto.yml",
    "index.qmd",
    "references.bib",
    "chapters/*.qmd",
    "chapters/style/*",
    "data/published/*.csv",
    "data/results/*.parquet",
    "data/results/*/*.parquet",
    "data/results/*.csv",
    "tests/notebooks/*.ipynb",
)


def source_folder() -> Path:
    """The folder that holds the book's sources: the wheel's copy, or else the checkout."""
    return _PACKAGE / "_sources" if (_PACKAGE / "_sources").is_dir() else _PACKAGE.parent


def source_files() -> dict[Path, Path]:
    """The book's files, by their paths within it. These, and no other data, go in the wheel."""
    origin = source_folder()
    return {path.relative_to(origin): path for pattern in _SOURCES for path in origin.glob(pattern)}


def data_folder() -> Path:
    """``data/`` of the book in the working directory, or else of the book that came with the package."""
    return (Path.cwd() if Path("data/published").is_dir() else source_folder()) / "data"
