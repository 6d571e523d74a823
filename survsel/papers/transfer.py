"""Downloading one file whole, with retries that wait as long as the server asks."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pooch
from rich.console import Console
from rich.progress import DownloadColumn, Progress
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

LONGEST_WAIT = 300  # seconds; asked for more, we stop and say so


class DownloadError(Exception):
    """A file could not be had. The message is the cause."""


class Downloader:
    """Keeps downloads in `folder`, and repeats one that fails up to `retries` times."""

    def __init__(self, folder: Path, retries: int) -> None:
        self.folder, self.retries = folder, retries
        self._not_before: dict[str, float] = {}  # by server, from its Retry-After

    def path(self, url: str) -> Path:
        """Where the file is kept."""
        return self.folder / url.rsplit("/", 1)[1]

    def fetch(self, url: str, check: Callable[[Path], object]) -> Path:
        """The file, downloaded unless it is there. It is put in place only once `check` has not raised."""

        def transfer(url: str, temporary: str, store: Any) -> None:
            self._transfer(url, temporary, store)
            check(Path(temporary))

        name = self.path(url).name
        pooch.get_logger().setLevel(logging.WARNING)
        store = pooch.Pooch(self.folder, "", {name: None}, {name: url}, retry_if_failed=self.retries)
        try:
            store.fetch(name, downloader=transfer)
        except (OSError, ValueError) as error:
            raise DownloadError(_cause(error)) from error
        return self.path(url)

    def _transfer(self, url: str, file: str, store: Any) -> None:
        server = urlsplit(url).netloc
        wait = self._not_before.get(server, 0) - time.time()
        if wait > LONGEST_WAIT:
            raise DownloadError(f"the server asks us to wait {wait / 60:,.0f} minutes")
        time.sleep(max(wait, 0))
        columns = (*Progress.get_default_columns(), DownloadColumn())
        try:
            with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
                bar = _Bar(progress, self.path(url).name)
                pooch.HTTPDownloader(progressbar=bar, timeout=30)(url, file, store)
        except OSError as error:
            self._not_before[server] = time.time() + _retry_after(error)
            raise


class _Bar:
    """A Rich progress bar with the four members that pooch asks for."""

    def __init__(self, progress: Progress, name: str) -> None:
        self.progress, self.task, self.total = progress, progress.add_task(name, total=None), 0

    def update(self, size: int) -> None:
        self.progress.update(self.task, advance=size, total=self.total or None)

    def reset(self) -> None:
        self.progress.reset(self.task)

    def close(self) -> None:
        self.progress.remove_task(self.task)


def _retry_after(error: OSError) -> float:
    """The seconds that the server asked us to wait, whether as a number or as a date."""
    response = getattr(error, "response", None)
    if response is not None:
        with suppress(InvalidHeader):
            return Retry().get_retry_after(response.raw) or 0
    return 0


def _cause(error: Exception) -> str:
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code} {response.reason}"
    if getattr(error, "request", None) is not None:
        return "the server could not be reached"
    if isinstance(error, OSError):
        return error.strerror or "the transfer was interrupted"
    return "what arrived is not a whole file of that kind"
