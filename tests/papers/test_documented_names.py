"""The book's code is an example to users, so it may import only what they can look up."""

import ast
import re
from pathlib import Path

import survsel as ss
from survsel.papers.chapters import CELL

ROOT = Path(__file__).parents[2]


def imported(code):
    """The module and name of everything that the code imports from the rest of survsel."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and re.match(r"survsel(?!\.papers)\b", node.module):
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (
                (alias.name, "") for alias in node.names if re.match(r"survsel\.(?!papers)", alias.name)
            )


def is_documented(module, name, pages):
    """A public name, or one that a page of the docs gives with its module."""
    if name in ss.__all__ or (module == "survsel" and name in ("plots", "cli")):
        return True
    return any(module in page and re.search(rf"\b{name}\b", page) for page in pages)


def test_papers_and_chapters_import_only_documented_names():
    pages = [path.read_text(encoding="utf-8") for path in ROOT.glob("docs/*.md")]
    sources = [path.read_text(encoding="utf-8") for path in ROOT.glob("survsel/papers/**/*.py")]
    for chapter in [ROOT / "index.qmd", *ROOT.glob("chapters/*.qmd")]:
        sources += CELL.findall(chapter.read_text(encoding="utf-8"))
    names = {pair for source in sources for pair in imported(source)}
    assert ("survsel.wording", "count") in names
    assert sorted(pair for pair in names if not is_documented(*pair, pages)) == []
    assert not is_documented("survsel.wording", "no_such_name", pages)
