"""Put the book's sources and stored results in the wheel."""

import runpy
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BookHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version != "editable":  # an editable install reads them from the checkout
            book = runpy.run_path(str(Path(self.root, "survsel", "papers", "sources.py")))
            for name, path in book["source_files"]().items():
                build_data["force_include"][str(path)] = f"survsel/_sources/{name.as_posix()}"
