"""What every command does: refuse an option given twice, and turn errors into one plain message."""

import sys
import warnings
from collections import Counter
from typing import Any

from typer import Exit, echo
from typer.core import TyperCommand

from survsel.errors import RefusalError, RenderError, WorkerError


class Command(TyperCommand):
    """A refusal ends with status 2, and a failed render of the book with 1. A bug keeps its traceback."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Left alone, the last value would silently replace the others.
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple:
                ctx.fail(f"{option.opts[0]} takes one value, but was given {times} times. Keep one.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            try:
                return super().invoke(ctx)
            except (RefusalError, OSError, MemoryError, WorkerError, RenderError) as error:
                tell(f"Error: {str(error) or 'There is not enough memory.'}")
                raise Exit(1 if isinstance(error, RenderError) else 2) from None


def say(result: object) -> None:
    """Print a result. A terminal or a redirect may lack some characters, such as the true minus sign."""
    text, encoding = str(result).replace("\N{MINUS SIGN}", "-"), sys.stdout.encoding or "utf-8"
    echo(text.encode(encoding, "backslashreplace").decode(encoding))


def tell(line: str) -> None:
    """Print a note or progress, apart from the results."""
    echo(line, err=True)
