"""Run a chapter's code in this process."""

import ast

from matplotlib import pyplot as plt

from scripts.notebooks import chapters, code_of


def execute(chapter):
    """Run every cell and inline expression. Return the variables, the texts shown and how many figures."""
    names, shown, figures = {}, [], 0
    for code in code_of(chapters()[chapter]):
        for statement in ast.parse(code).body:
            if not isinstance(statement, ast.Expr):
                exec(ast.unparse(statement), names)
            elif (value := eval(ast.unparse(statement), names)) is not None:
                shown.append(str(value))
        for number in plt.get_fignums():
            plt.figure(number).canvas.draw()
            figures += 1
        plt.close("all")
    return names, shown, figures
