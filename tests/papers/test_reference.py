from typing import Annotated

import typer

import survsel as ss
from survsel.papers import reference


def fit(X: list, *, cv: int = 10):
    """Minimise a*b*c with ``coef_``.

    Parameters
    ----------
    X : array of shape (n, p)
    cv : int
        The number
        of folds.
    a, b
        As before.
    """


def test_a_docstring_becomes_a_call_and_a_list():
    lines = reference.python_entry("fit", fit).splitlines()
    assert "ss.fit(X, *, cv=10)" in lines
    assert "Minimise a&#42;b&#42;c with ``coef_``." in lines
    assert lines[-3:] == [
        "- `X`: array of shape (n, p)",
        "- `cv`: int. The number of folds.",
        "- `a, b`: As before.",
    ]


def test_class_methods_are_listed_and_no_default_is_a_placeholder():
    assert "**`Signature.from_model(" in reference.python_entry("Signature", ss.Signature)
    assert "<factory>" not in reference.python_entry("Cohort", ss.Cohort)


def test_every_command_is_listed_with_its_options():
    app = typer.Typer()
    for name in "select", "predict":

        @app.command(name)
        def command(seed: Annotated[int, typer.Option(help="Seeds the folds.")] = 0):
            """Do the job."""

    text = reference.command_entries(app)
    assert "## survsel select {#survsel-select" in text
    assert "## survsel predict" in text
    assert [text.count(part) for part in ("Do the job.", "- `--seed", "Seeds the folds.")] == [2, 2, 2]


def test_a_validations_tables_are_listed():
    assert "**`Validation.summary`**" in reference.python_entry("Validation", ss.Validation)


def test_every_public_name_has_an_entry():
    for name in filter(lambda name: callable(getattr(ss, name)), ss.__all__):
        assert f"\nss.{name}(" in reference.python_entry(name, getattr(ss, name))
