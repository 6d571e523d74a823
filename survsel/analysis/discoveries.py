"""The gene list of `select`: `discover` on all patients, beside the signature."""

from collections.abc import Collection

import pandas as pd

from survsel.wording import count, some

FDR = 0.1


def mark_discoveries(tests: pd.DataFrame, signature_genes: Collection[str]) -> pd.DataFrame:
    """The table of `discover`, strongest gene first, with who is on the list and who in the signature."""
    table = tests.sort_values("p_value", kind="stable").reset_index()
    return table.assign(discovery=table["q_value"] <= FDR, in_signature=table["gene"].isin(signature_genes))


def describe_discoveries(table: pd.DataFrame, adjusted: bool) -> str:
    """The verdict's sentence on the list."""
    listed = table[table["discovery"]]
    terms = f"At a false discovery rate of {FDR:.0%}{', and beyond the covariates' if adjusted else ''}"
    if listed.empty:
        return f"{terms}, no single gene stands out. That is a valid answer."
    if len(listed) == 1:
        return f"{terms}, the list has 1 gene: {some(listed['gene'])}."
    groups = count(listed["group"].nunique(), "group")
    return f"{terms}, the list has {len(listed):,} genes in {groups}: {some(listed['gene'])}."
