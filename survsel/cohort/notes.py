"""The account of what was read, left out or recoded."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from shlex import quote

from survsel.wording import count, some


@dataclass
class Notes:
    """Lines for the user, in order. `warnings` repeats those that ask for a decision."""

    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, line: str) -> None:
        self.lines.append(line)

    def warn(self, line: str) -> None:
        self.lines.append(line)
        self.warnings.append(line)

    def left_out(self, names: Collection[object], noun: str, why: str) -> None:
        if len(names):
            self.add(f"Left out {count(len(names), noun)} {why}: {some(names)}.")


def exclude_option(samples: Iterable[object]) -> str:
    """The option that leaves these samples out, ready to paste into a shell."""
    return f"--exclude {quote(','.join(dict.fromkeys(map(str, samples))))} (exclude= in Python)"
