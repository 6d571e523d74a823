"""Carry out a list of renames, all or none.

No operating system renames several files in one step. So `survsel.output` runs this file as a process of
its own, which finishes the list even if survsel is killed halfway. It imports only the standard library.
"""

import json
import shutil
import signal
import sys
from pathlib import Path

LIST = "renames.json"


def rename_all(renames: list[tuple[Path, Path]]) -> None:
    """Rename each origin to its target. If one fails, as when Excel holds a file open, undo the others."""
    done = []
    try:
        for origin, target in renames:
            target.parent.mkdir(parents=True, exist_ok=True)
            origin.rename(target)
            done.append((origin, target))
    except OSError:
        for origin, target in reversed(done):
            target.rename(origin)
        raise


def main(stage: Path) -> None:
    """Carry out the list in the folder `stage`, then remove that folder. A failure is printed as JSON."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    renames = [(Path(origin), Path(target)) for origin, target in json.loads((stage / LIST).read_bytes())]
    try:
        rename_all(renames)
    except OSError as error:
        print(json.dumps([error.errno, error.strerror, error.filename]))
        if not all(origin.exists() for origin, _ in renames):
            return  # the undoing may have failed too, and then the stage holds earlier results
    shutil.rmtree(stage, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
