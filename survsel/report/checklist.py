"""Where a report answers each item of TRIPOD+AI (Collins and others 2024). The wording is our own."""

from collections.abc import Collection
from importlib.resources import files

import pandas as pd


def checklist(command: str, sections: Collection[str]) -> pd.DataFrame:
    """A row per `item` that applies: its `topic`, the `sections` on it, and what `authors` must add.

    An item none of whose sections is in this report is left to the authors.
    """
    with (files("survsel.report") / "templates/tripod-ai.csv").open(encoding="utf-8") as source:
        items = pd.read_csv(source, dtype=str, keep_default_na=False)
    items = items[items["only_for"].isin(["", command])].drop(columns="only_for")
    found = ["; ".join(name for name in cell.split("; ") if name in sections) for cell in items["sections"]]
    items = items.assign(sections=found)
    return items.assign(authors=items["authors"].mask(items["sections"] == "", "All of it"))
