"""The account of what was read, left out or recoded."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from shlex import quote

from survsel.wording import count, some


@dataclass
class Notes:
    """Lines for the user, in order. `warnings` repeats those that ask for a decision.

    `exclusions` has the number of samples left out for each reason.
    """

    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    exclusions: dict[str, int] = field(default_factory=dict)

    def add(self, line: str) -> None:
        self.lines.append(line)

    def warn(self, line: str) -> None:
        self.lines.append(line)
        self.warnings.append(line)

    def left_out(self, names: Collection[object], noun: str, why: str) -> None:
        if len(names):
            self.add(f"Left out {count(len(names), noun)} {why}: {some(names)}.")
        if noun == "sample":
            self.count_excluded(len(names), why)

    def count_excluded(self, number: int, why: str) -> None:
        if number:
            self.exclusions[why] = self.exclusions.get(why, 0) + number


def exclude_option(samples: Iterable[object]) -> str:
    """The option that leaves these samples out, ready to paste into a shell."""
    return f"--exclude {quote(','.join(dict.fromkeys(map(str, samples))))} (exclude= in Python)"
