"""From the text of the options to the values that the library takes."""

import inspect
from pathlib import Path
from typing import Any

from typer import Context

import survsel as ss
from survsel.errors import RefusalError


def reading_options(context: Context) -> dict[str, Any]:
    """The options that were given and that `read_cohort` has a parameter for, under the same names."""
    known = inspect.signature(ss.read_cohort).parameters.keys() - {"expression", "clinical"}
    given = {
        name: value for name, value in context.params.items() if name in known and value not in (None, ())
    }
    lists = {"covariates", "categorical", "numeric", "exclude", "gene_set", "strata"}
    return {name: joined(value) if name in lists else value for name, value in given.items()}


def panel_size(text: str) -> int | None:
    if text.lower() == "all":
        return None
    if not text.isdecimal() or int(text) < 1:
        raise RefusalError(f"--max-genes takes a whole number of at least 1, or all, not {text!r}.")
    return int(text)


def joined(values: list[str] | None) -> str | None:
    """A repeated option adds to its list."""
    return ",".join(values) if values else None


def numbers(times: str | None) -> list[float] | None:
    try:
        return None if times is None else [float(time) for time in times.split(",")]
    except ValueError:
        raise RefusalError(
            f"--times takes numbers with commas between, such as 12,60, not {times!r}."
        ) from None


def signature_in(path: Path) -> ss.Signature:
    """From a file that `select` wrote, whatever it is now called, or else from a table of coefficients."""
    with path.open("rb") as file:
        is_json = path.suffix.lower() == ".json" or b"survsel-signature" in file.read(200)
    return ss.load_signature(path) if is_json else ss.Signature.from_table(path)
