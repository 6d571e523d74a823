"""How large a table may be, and finding out quickly that a file is larger."""

import gzip
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from survsel.errors import RefusalError

MOST_VALUES = 10**9
_BYTES_A_VALUE = 16  # the file's matrix, and the cohort's
_CHUNK = 1 << 20
_READ_AHEAD = 1 << 18  # bytes that gzip may have read and not yet unpacked
_LONGEST_BLANK = 4  # bytes: a carriage return and a line feed, in UTF-16


def most_values() -> int:
    """As many as fit in the free memory, and under any limit on this process's address space."""
    free = psutil.virtual_memory().available
    with suppress(AttributeError):  # only Linux and FreeBSD tell the limit
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            free = min(free, limit - process.memory_info().vms)
    return min(MOST_VALUES, free // _BYTES_A_VALUE)


def too_large(name: str) -> RefusalError:
    """The refusal of a table that cannot be held."""
    return RefusalError(
        f"{name} holds over {MOST_VALUES:,} values, or more than fit in the free memory. "
        "Save fewer genes (the most variable, say) or samples in a new file."
    )


def has_more_lines(path: Path, most: int) -> bool:
    """Whether a text file, gzipped or not, is found to have more lines than this that are not blank.

    Counting stops as soon as the lines so far show the file to be on course for under half of that.
    """
    path, lines = path.expanduser(), 0
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        while lines <= most and (chunk := file.read(_CHUNK)):
            ends = np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n"))
            lines += int(np.sum(np.diff(ends, prepend=-1) > _LONGEST_BLANK))
            if (lines + 1) * path.stat().st_size / max(raw.tell() - _READ_AHEAD, 1) < most / 2:
                return False
    return lines > most
