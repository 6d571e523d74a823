"""A paper's claims beside our results, with verdicts that follow from stated rules."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf, isnan, nan
from typing import Any, NamedTuple, Self

import pandas as pd
from scipy.stats import t as student

import survsel as ss
from survsel.papers.pages import Markdown, escape, listing, number
from survsel.papers.sources import data_folder
from survsel.validation.estimates import overlap_interval, overlap_term

AGREES = "agrees"
UNCERTAIN = "same direction but uncertain"
CONTRADICTED = "contradicted"
NOT_TESTABLE = "not testable here"
# What one reading can show, from the best for the paper to the worst.
_FINDINGS = _AGREES, _UNCERTAIN, _OPEN, _EXCLUDED = range(4)


class Estimate(NamedTuple):
    """A value with its 95% interval. An exact value has neither end."""

    value: float
    low: float = nan
    high: float = nan

    @classmethod
    def mean(cls, replicates: Iterable[float]) -> Self:
        """The mean of independent replicates."""
        values = pd.Series(list(replicates), dtype=float).dropna()
        margin = student.ppf(0.975, len(values) - 1) * values.sem()
        return cls(values.mean(), values.mean() - margin, values.mean() + margin)

    @classmethod
    def score(cls, validation: ss.Validation, model: str, measure: str = "auc") -> Self:
        """A model's mean score out of sample."""
        return cls(*validation.summary.loc[model, [measure, f"{measure}_low", f"{measure}_high"]])

    @classmethod
    def difference(cls, validation: ss.Validation, model: str, reference: str, measure: str = "auc") -> Self:
        """A model's score less that of `reference`, on the same resamples."""
        scores = validation.scores.pivot(index="resample", columns="model", values=measure)
        return cls.over_resamples(validation, scores[model] - scores[reference])

    @classmethod
    def over_resamples(cls, validation: ss.Validation, scores: pd.Series) -> Self:
        """The mean of any score of a validation's resamples, allowing for their overlap."""
        found = overlap_interval(scores.to_frame(), overlap_term(validation.plan.splits))
        return cls(*found[["mean", "low", "high"]].iloc[0])

    def at(self, value: float) -> Self:
        """An interval of the same width about another value."""
        return type(self)(value, value - (self.value - self.low), value + (self.high - self.value))

    def proportion(self) -> str:
        """``0.63 (0.15 to 1.00)``, for an interval too wide to stay between 0 and 1 by itself."""
        return f"{number(self.value)} ({number(max(self.low, 0.0))} to {number(min(self.high, 1.0))})"

    def side(self, above: str, below: str, neither: str) -> str:
        """One of three phrases, by where the whole interval lies from zero."""
        return above if self.low > 0 else below if self.high < 0 else neither

    def text(self, digits: int = 2) -> str:
        """``0.91 ± 0.02``."""
        margin = (self.high - self.low) / 2
        if isnan(margin):
            return number(self.value, digits)
        return f"{number(self.value, digits)} ± {number(margin, digits)}"


Readings = Estimate | Mapping[str, Estimate]
Cases = Sequence[bool] | Mapping[str, Sequence[bool]]
Keys = str | Sequence[str]


def published(paper: str) -> pd.DataFrame:
    """``data/published/<paper>.csv``: ``value`` (as text) and ``section``, indexed by ``key``."""
    path = data_folder() / "published" / f"{paper}.csv"
    table = pd.read_csv(path, dtype=str, keep_default_na=False, index_col="key")
    if table.index.has_duplicates:
        raise ss.RefusalError(f"{path} holds the key {table.index[table.index.duplicated()][0]!r} twice.")
    return table


class Claims:
    """A chapter's verdicts. Each method adds one claim, and returns its verdict.

    A claim takes its wording, the key (or keys) of what the paper says in `published`, our result, and in
    ``see`` the label of the evidence. Where the paper can be read in several ways, our result is a dict with
    one for each, and the reading that suits the paper best decides. With ``decisive=False`` a claim is never
    contradicted.

    Parameters
    ----------
    paper : str
    own_data : bool
        Whether we ran on the paper's own cohort or design. Nothing else can contradict it.
    """

    def __init__(self, paper: str, *, own_data: bool) -> None:
        self.published, self.own_data = published(paper), own_data
        self.untested: list[str] = []
        self._rows: list[dict] = []

    def value(self, key: str) -> float:
        """A published number."""
        return float(self.published.loc[key, "value"])

    def about(
        self, claim: str, key: str, ours: Readings, see: str, within: float = 0.05, **options: Any
    ) -> str:
        """Our value is near the published one."""
        band = self.value(key) - within, self.value(key) + within
        return self.between(claim, key, ours, see, *band, **options)

    def between(
        self,
        claim: str,
        key: Keys,
        ours: Readings,
        see: str,
        low: float = -inf,
        high: float = inf,
        *,
        clearly: bool = False,
        decisive: bool = True,
        digits: int = 3,
    ) -> str:
        """Our value lies in this range. If the paper says `clearly`, our whole interval has to."""
        readings = {"": ours} if isinstance(ours, Estimate) else ours
        found = {
            name: (_compare(estimate, low, high, clearly, digits), estimate.text(digits))
            for name, estimate in readings.items()
        }
        return self._add(claim, key, found, see, decisive)

    def always(self, claim: str, key: Keys, cases: Cases, see: str, **options: bool) -> str:
        """It holds in every case. Holding in most is the same direction."""
        return self._count(claim, key, cases, see, _UNCERTAIN, **options)

    def mostly(self, claim: str, key: Keys, cases: Cases, see: str, **options: bool) -> str:
        """It holds in over half of the cases."""
        return self._count(claim, key, cases, see, _AGREES, **options)

    def typical(self, claim: str, key: str, draws: pd.Series, see: str, *, decisive: bool = True) -> str:
        """The paper's count comes from one random draw, and lies among the middle 95% of ours."""
        low, high = middle_95(draws)
        finding = _AGREES if low <= self.value(key) <= high else _EXCLUDED
        return self._add(claim, key, {"": (finding, f"{low:g} to {high:g}")}, see, decisive)

    def cannot_test(self, *claims: str) -> None:
        """Claims for which we have no result. The chapter lists them in one sentence."""
        self.untested += claims

    def table(self) -> pd.DataFrame:
        """A row per claim that has a result, for `pages.table`."""
        return pd.DataFrame(self._rows, columns=["Claim", "Paper", "Ours", "Verdict", "See"], dtype=object)

    def tally(self) -> dict[str, int]:
        """How many claims have each verdict.

        Of those that agree, ``"by one reading"`` do not under all. Of those that are not testable,
        ``"differ"`` came out otherwise in data that cannot contradict the paper.
        """
        verdicts = [row["verdict"] for row in self._rows] + [NOT_TESTABLE] * len(self.untested)
        counts = {name: verdicts.count(name) for name in (AGREES, UNCERTAIN, CONTRADICTED, NOT_TESTABLE)}
        partly = sum(row["verdict"] == AGREES and row["depends"] for row in self._rows)
        differ = sum(row["verdict"] == NOT_TESTABLE and row["differs"] for row in self._rows)
        return counts | {"by one reading": partly, "differ": differ}

    def _count(
        self,
        claim: str,
        key: Keys,
        cases: Cases,
        see: str,
        if_most: int,
        decisive: bool = True,
    ) -> str:
        found = {}
        for name, flags in (cases if isinstance(cases, Mapping) else {"": cases}).items():
            held, total = int(sum(flags)), len(flags)
            if total:
                finding = _AGREES if held == total else if_most if 2 * held > total else _EXCLUDED
                found[name] = finding, f"{held} of {total}"
        if not found:
            self.cannot_test(f"\N{LEFT DOUBLE QUOTATION MARK}{claim}\N{RIGHT DOUBLE QUOTATION MARK}")
            return NOT_TESTABLE
        return self._add(claim, key, found, see, decisive)

    def _add(
        self, claim: str, key: Keys, found: Mapping[str, tuple[int, str]], see: str, decisive: bool = True
    ) -> str:
        """`found` has each reading's finding and text."""
        best = min(finding for finding, _ in found.values())
        better = [name for name, (finding, _) in found.items() if finding == best]
        worse = [name for name in found if name not in better]
        verdict, note = AGREES if best == _AGREES else UNCERTAIN, ""
        if best == _OPEN:
            verdict, note = NOT_TESTABLE, "our interval covers both sides"
        elif best == _EXCLUDED and self.own_data and decisive:
            verdict = CONTRADICTED
        elif best == _EXCLUDED:
            verdict, note = NOT_TESTABLE, "not so in our data, which are not the paper's"
        elif len(better) > len(worse) > 0:
            note = f"except for: {listing(worse)}"
        elif worse:
            note = f"only for: {listing(better)}"
        lines = [f"{name}: {text}" if name else text for name, (_, text) in found.items()]
        theirs = self.published.loc[[key] if isinstance(key, str) else list(key)]
        self._rows.append(
            {
                "Claim": claim,
                "Paper": f"{', '.join(theirs['value'])} (§{theirs['section'].iloc[0]})",
                "Ours": Markdown("<br>".join(map(escape, lines))),
                "Verdict": Markdown(f"**{verdict}**" + (f" ({escape(note)})" if note else "")),
                "See": Markdown(f"@{see}"),
                "verdict": verdict,
                "depends": bool(worse),
                "differs": best == _EXCLUDED,
            }
        )
        return verdict


def middle_95(counts: pd.Series) -> tuple[float, float]:
    """The ends of the range that holds 95% of these counts."""
    return counts.quantile(0.025, "lower"), counts.quantile(0.975, "higher")


def _compare(ours: Estimate, low: float, high: float, clearly: bool, digits: int) -> int:
    """What one estimate shows of a claim that it lies from `low` to `high`."""
    if isnan(ours.value):
        return _OPEN
    one_sided = low == -inf or high == inf
    value = round(ours.value, digits)  # as the table shows it, so that a lead of 0.000 is no lead
    inside = low < value < high if one_sided else round(low, 9) <= value <= round(high, 9)
    if inside:
        return _UNCERTAIN if clearly and not low < ours.low <= ours.high < high else _AGREES
    if ours.high >= low and ours.low <= high:
        return _OPEN if one_sided else _UNCERTAIN
    return _EXCLUDED
