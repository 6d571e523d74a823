"""Convert and execute the chapters (all, or those named) into tests/notebooks/.

nbval reruns these notebooks, and readers download them, so they keep the prose.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell

from survsel.papers.pages import INLINE_CODE

ROOT = Path(__file__).resolve().parent.parent
NOTEBOOKS = ROOT / "tests" / "notebooks"
# The reference only repeats docstrings, and the other page prints the machine's versions.
WITHOUT_NOTEBOOK = ("reference", "reproducing")
CELL_OR_FENCE = re.compile(r"(^```\{.*?\n```$|^:::[^\n]*)", re.MULTILINE | re.DOTALL)
CONDITION = re.compile(r"::: \{\.`\{python\} (?:pages\.)?when\((.*)\)`\}")


def chapters() -> dict[str, Path]:
    """The chapters that compute something."""
    paths = [ROOT / "index.qmd", *sorted(ROOT.glob("chapters/*.qmd"))]
    computing = [path for path in paths if "{python}" in path.read_text(encoding="utf-8")]
    return {path.stem: path for path in computing if path.stem not in WITHOUT_NOTEBOOK}


def cells_of(chapter: Path) -> Iterator[nbformat.NotebookNode]:
    """The chapter's code and prose, in order. Prose that depends on the results is a folded code cell."""
    text = re.sub(r"\A---\n.*?\n---\n", "", chapter.read_text(encoding="utf-8"), flags=re.DOTALL)
    conditions: list[str | None] = []  # one for each block that is open
    for part in filter(None, map(str.strip, CELL_OR_FENCE.split(text))):
        if part == ":::":
            conditions.pop()
        elif part.startswith(":::"):
            match = CONDITION.fullmatch(part)
            conditions.append(match[1] if match else None)
        elif part.startswith("```{python}") and "#| eval: false" not in part:
            code = "\n".join(part.splitlines()[1:-1])
            yield new_code_cell(re.sub(r"^#\|.*\n", "", code, flags=re.MULTILINE))
            for caption in re.findall(r"^#\| (?:fig|tbl)-cap: (.*)", code, flags=re.MULTILINE):
                yield new_markdown_cell(plain_markdown(caption.strip("'\"").replace("''", "'")))
        elif not part.startswith("```{"):
            yield prose_cell(plain_markdown(part), [condition for condition in conditions if condition])


def prose_cell(text: str, conditions: list[str]) -> nbformat.NotebookNode:
    if not conditions and not INLINE_CODE.search(text):
        return new_markdown_cell(text)
    code = f"display(pages.prose(r'''\n{text}\n''', globals()))"
    if conditions:
        code = f"if {' and '.join(f'({condition})' for condition in conditions)}:\n    {code}"
    return new_code_cell(code, metadata={"jupyter": {"source_hidden": True}})


def plain_markdown(text: str) -> str:
    """Without what only Quarto understands: labels, citations, references and definition lists."""
    text = re.sub(r" \{[#.][^}\n]*\}$", "", text, flags=re.MULTILINE)
    text = re.sub(r"^(.+)\n:   ", r"**\1.** ", text, flags=re.MULTILINE)
    text = re.sub(r"\]\(\.\./tests/notebooks/", "](", text)
    for prefix, word in {"fig": "figure", "tbl": "table", "sec": "section"}.items():
        text = re.sub(rf"@{prefix}-([\w-]*\w)", rf"{word} *\1*", text)
    return re.sub(r"@([a-z]+)(\d{4})", lambda key: f"{first_author(key[0][1:])} {key[2]}", text)


def first_author(key: str) -> str:
    entry = (ROOT / "references.bib").read_text(encoding="utf-8").split(f"{{{key},")[1]
    authors = re.findall(r"author = \{(.*)\}", entry)[0]
    surname = re.sub(r"[{}\\]", "", authors.split(",")[0])
    return f"{surname} et al." if " and " in authors else surname


def write_notebook(chapter: Path, path: Path) -> None:
    cells = list(cells_of(chapter))
    for number, cell in enumerate(cells):
        cell.id = str(number)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=str(path.parent))
    del notebook.metadata["language_info"]
    for output in (output for cell in cells for output in cell.get("outputs", []) if "data" in output):
        output.data = {kind: value for kind, value in output.data.items() if not kind.startswith("image/")}
        output.metadata = {}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for variable in [name for name in os.environ if name.startswith("SURVSEL_")]:
        del os.environ[variable]  # the notebooks hold the stand-in cohorts' results
    for name in sys.argv[1:] or chapters():
        print(name, flush=True)
        write_notebook(chapters()[name], NOTEBOOKS / f"{name}.ipynb")
