"""Run a chapter's notebook in this process, as a reader who has edited its first cell would."""

import ast
import re
import warnings
from types import SimpleNamespace

import pandas as pd
from matplotlib import pyplot as plt

from scripts.notebooks import cells_of, chapters


def execute(chapter, given=None, **settings):
    """Return the variables, with `text` for all that is shown and `n_figures`.

    `settings` are the code for the first cell's assignments, which may use the variables in `given`.
    """
    cells = [cell.source for cell in cells_of(chapters()[chapter]) if cell.cell_type == "code"]
    for name, code in settings.items():
        cells[0], edits = re.subn(rf"^{name} = .*", f"{name} = {code}", cells[0], flags=re.MULTILINE)
        assert edits == 1
    shown, figures = [], 0
    variables = {"display": shown.append, **(given or {})}
    plt.switch_backend("agg")
    plt.close("all")  # an earlier test's figures are not the chapter's
    html = pd.option_context("display.notebook_repr_html", True)
    with plt.rc_context(), html, warnings.catch_warnings():
        for cell in cells:
            *statements, last = ast.parse(cell).body
            exec(ast.unparse(statements), variables)
            if isinstance(last, ast.Expr):
                shown.append(eval(ast.unparse(last), variables))
            else:
                exec(ast.unparse(last), variables)
            figures += len(plt.get_fignums())
            plt.close("all")
    text = "\n".join(str(part) for part in shown if part is not None and not str(part).startswith("```"))
    assert not re.search(r"\b(nan|None|inf)\b", text)
    return SimpleNamespace(**variables, text=text, n_figures=figures)
