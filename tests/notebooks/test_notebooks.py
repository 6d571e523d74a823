import subprocess
import sys

import nbformat
import pytest

from scripts.notebooks import NOTEBOOKS, cells_of, chapters, write_notebook


@pytest.mark.parametrize("name", sorted({*chapters(), *(path.stem for path in NOTEBOOKS.glob("*.ipynb"))}))
def test_each_notebook_holds_its_chapters_code_and_prose(name):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    expected = [cell.source for cell in cells_of(chapters()[name])]
    assert [cell.source for cell in notebook.cells] == expected, "run `make notebooks`"


def test_prose_follows_the_results_and_a_changed_number_fails(tmp_path):
    chapter, notebook = tmp_path / "chapter.qmd", tmp_path / "chapter.ipynb"
    chapter.write_text(
        "# Title {#sec-title}\n\nAs @cox1972 says.\n\n"
        "```{python}\nfrom survsel.papers import pages\nshare = 1 / 8\npages.Markdown(f'| {share} |')\n```\n"
        "::: {.`{python} when(share < 1)`}\nIt is `{python} share`.\n:::\n"
        "::: {.`{python} when(share > 1)`}\nIt is large.\n:::\n"
    )
    write_notebook(chapter, notebook)
    title, _, small, large = nbformat.read(notebook, as_version=4).cells
    assert title.source == "# Title\n\nAs Cox 1972 says."
    assert (small.outputs[0].data["text/markdown"].strip(), large.outputs) == ("It is 0.125.", [])

    notebook.write_text(notebook.read_text().replace("0.125", "0.126"))
    command = [sys.executable, "-m", "pytest", "--nbval", notebook.name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 failed, 1 passed" in done.stdout
