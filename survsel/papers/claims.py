"""A paper's claims beside our results, with verdicts that follow from stated rules."""

from collections import Counter
from collections.abc import Sequence
from math import isnan, nan
from typing import Literal

import pandas as pd

from survsel.errors import RefusalError
from survsel.papers.pages import listing, mean_se
from survsel.papers.sources import data_folder

ABOUT = 0.05
REPRODUCED, NOT_REPRODUCED = "reproduced", "not reproduced"
NEEDS_COHORT, ALSO_SEEN, NOT_SEEN = "needs the paper's cohort", "also seen", "not seen here"

Kind = Literal["number", "gene", "methods"]
Keys = str | Sequence[str]


def published(paper: str) -> pd.DataFrame:
    """``data/published/<paper>.csv``: ``value`` (as text) and ``section``, indexed by ``key``."""
    path = data_folder() / "published" / f"{paper}.csv"
    table = pd.read_csv(path, dtype=str, keep_default_na=False, index_col="key")
    if table.index.has_duplicates:
        raise RefusalError(f"{path} holds the key {table.index[table.index.duplicated()][0]!r} twice.")
    return table


class Claims:
    """The table that ends a chapter. Each method adds a claim, and returns its verdict.

    Every claim takes its wording and the key (or keys) of what the paper says in `published`.
    Its ``kind`` matters on a stand-in cohort, where only a claim about the ``"methods"`` can be judged.
    """

    def __init__(self, paper: str, *, stand_in: bool) -> None:
        self.published = published(paper)
        self.stand_in = stand_in
        self._rows: list[list[str]] = []

    def value(self, key: str) -> float:
        """A published number."""
        return float(self.published.loc[key, "value"])

    def about(
        self,
        claim: str,
        key: str,
        ours: float,
        se: float = nan,
        *,
        within: float = ABOUT,
        digits: int = 3,
        kind: Kind = "number",
    ) -> str:
        """Our value is about the published one."""
        close = None if isnan(ours) else round(abs(ours - self.value(key)), 12) <= within
        return self.holds(claim, key, close, mean_se(ours, se, digits), f"within {within:g}", kind=kind)

    def exceeds(
        self, claim: str, key: Keys, difference: float, se: float, *, digits: int = 3, kind: Kind = "methods"
    ) -> str:
        """One thing is larger than another: ``difference`` is positive if the paper is right."""
        larger = None if isnan(difference + se) else difference > 2 * se
        return self.holds(
            claim, key, larger, mean_se(difference, se, digits), "difference over 2 SE", kind=kind
        )

    def alike(
        self, claim: str, key: Keys, difference: float, se: float, *, digits: int = 3, kind: Kind = "methods"
    ) -> str:
        """Two things are about equal."""
        close = None if isnan(difference) else round(abs(difference), 12) <= ABOUT
        rule = f"difference within {ABOUT:g}"
        return self.holds(claim, key, close, mean_se(difference, se, digits), rule, kind=kind)

    def holds(self, claim: str, key: Keys, met: bool | None, ours: str, rule: str, *, kind: Kind) -> str:
        """Any other claim: ``met`` is the outcome of ``rule``, or None if this cohort cannot give one."""
        if kind not in ("number", "gene", "methods"):
            raise RefusalError(f"A claim's kind is 'number', 'gene' or 'methods', not {kind!r}.")
        if not self.stand_in:
            verdict = REPRODUCED if met else NOT_REPRODUCED
        elif kind == "methods" and met is not None:
            verdict = ALSO_SEEN if met else NOT_SEEN
        else:
            verdict = NEEDS_COHORT
        values = self.published.loc[[key] if isinstance(key, str) else list(key), "value"]
        self._rows.append([claim, "; ".join(values), ours, rule, verdict])
        return verdict

    def table(self) -> pd.DataFrame:
        """A row per claim, for `pages.table`."""
        return pd.DataFrame(self._rows, columns=["Claim", "Paper", "Ours (SE)", "Rule", "Verdict"])

    def tally(self) -> Counter[str]:
        """How many claims have each verdict."""
        return Counter(self.table()["Verdict"])

    def tally_text(self) -> str:
        """The `tally`, for a sentence."""
        return listing(f"{total} “{verdict}”" for verdict, total in self.tally().most_common())
